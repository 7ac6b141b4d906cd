// Uploads files one at a time to the routes in routes.py, then requests the updated file list.
// Gradio provides `element` and `trigger`. An item is {name, file}: a relative path and its File,
// which is null if the browser cannot read it.

function getUploadUrl() {
  return element.querySelector(".s-upload").dataset.url;
}

function setStatus(text) {
  element.querySelector(".s-status").textContent = text;
}

// Network errors are ignored: the file list request that follows reports a lost connection.
function postJson(route, content) {
  return fetch(`${getUploadUrl()}/${route}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(content),
  }).catch(() => {});
}

// Returns whether the server accepted the file.
async function uploadItem({ name, file }) {
  if (!file) return false;
  const url = `${getUploadUrl()}?${new URLSearchParams({ name })}`;
  const response = await fetch(url, { method: "PUT", body: file }).catch(() => null);
  return response?.ok ?? false;
}

async function uploadBatch(items) {
  if (items.length === 0) return;
  const failedNames = [];
  await postJson("begin");
  for (const [index, item] of items.entries()) {
    setStatus(`Uploading ${index + 1} of ${items.length}…`);
    if (!(await uploadItem(item))) failedNames.push(item.name);
  }
  await postJson("end", failedNames);
  trigger("upload");
}

// Returns the items of a dropped file or directory, recursively.
async function listItems(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    const file = await new Promise((resolve) => entry.file(resolve, () => resolve(null)));
    return [{ name, file }];
  }
  const reader = entry.createReader();
  const items = [];
  // Each readEntries call returns at most 100 entries.
  while (true) {
    const children = await new Promise((resolve) => reader.readEntries(resolve, () => resolve(null)));
    if (children === null) return [...items, { name, file: null }];
    if (children.length === 0) return items;
    for (const child of children) items.push(...(await listItems(child)));
  }
}

function handleFileSelection({ target }) {
  const items = [...target.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
  target.value = ""; // so that selecting the same files again fires another event
  uploadBatch(items);
}

async function handleDrop(event) {
  event.preventDefault();
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const acceptsMultiple = element.querySelector("input").multiple;
  if (!acceptsMultiple && (entries.length > 1 || entries[0]?.isDirectory)) {
    setStatus("Expected a single file.");
    return;
  }
  const itemLists = await Promise.all(entries.map(listItems));
  uploadBatch(itemLists.flat());
}

async function handleClearClick({ target }) {
  if (!target.closest("button")) return;
  await fetch(getUploadUrl(), { method: "DELETE" });
  trigger("upload");
}

element.addEventListener("change", handleFileSelection);
element.addEventListener("dragover", (event) => event.preventDefault());
element.addEventListener("drop", handleDrop);
element.addEventListener("click", handleClearClick);
