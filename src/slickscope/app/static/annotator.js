// Draws boxes, points and brush strokes over a downscaled photo.
// Gradio provides `element`, `props` and `watch`. `props.value` is null, or
// {url, width, height, shapes}, where each shape is {tool, width, points: [x0, y0, x1, y1, ...]}.
// All sizes and coordinates are in pixels of the upright photo at full resolution.

// Line widths, as fractions of the photo's longer side.
const BOX_LINE_FRACTION = 1 / 300;
const POINT_DIAMETER_FRACTION = 1 / 50;
// Minimum distance between a stroke's vertices, as a fraction of the brush width.
const VERTEX_SPACING_FRACTION = 1 / 4;

let activeTool = "box";
let pendingShape = null; // the shape that is being dragged

function getLongerSide() {
  return Math.max(props.value.width, props.value.height);
}

function isStrokeTool(tool) {
  return tool === "brush" || tool === "eraser";
}

function renderShape({ tool, width, points }) {
  const [x0, y0] = points;
  if (tool === "box") {
    const [x1, y1] = points.slice(-2);
    const lineWidth = BOX_LINE_FRACTION * getLongerSide();
    return `<path class="s-tool-box" d="M${x0} ${y0}H${x1}V${y1}H${x0}Z" stroke-width="${lineWidth}"/>`;
  }
  const lineWidth = isStrokeTool(tool) ? width : POINT_DIAMETER_FRACTION * getLongerSide();
  return `<path class="s-tool-${tool}" d="M${x0} ${y0}L${points}" stroke-width="${lineWidth}"/>`;
}

function redrawOverlay() {
  for (const button of element.querySelectorAll("[data-tool]")) {
    button.setAttribute("aria-pressed", button.dataset.tool === activeTool);
  }
  if (!props.value) return;
  const { width, height, shapes } = props.value;
  const visibleShapes = pendingShape ? [...shapes, pendingShape] : shapes;
  const svg = element.querySelector("svg");
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.innerHTML = visibleShapes.map(renderShape).join("");
}

function setShapes(shapes) {
  props.value = { ...props.value, shapes };
  setTimeout(redrawOverlay); // runs after Gradio has re-rendered the template
}

function toPixelIndex(fraction, pixelCount) {
  return Math.min(Math.max(Math.floor(fraction * pixelCount), 0), pixelCount - 1);
}

function getPointerPixel(event) {
  const bounds = element.querySelector("img").getBoundingClientRect();
  return [
    toPixelIndex((event.clientX - bounds.left) / bounds.width, props.value.width),
    toPixelIndex((event.clientY - bounds.top) / bounds.height, props.value.height),
  ];
}

function handleToolbarClick({ target }) {
  activeTool = target.dataset.tool ?? activeTool;
  if (target.dataset.action === "undo") setShapes(props.value.shapes.slice(0, -1));
  if (target.dataset.action === "reset") setShapes([]);
  redrawOverlay();
}

function startShape(event) {
  const canvas = event.target.closest(".s-canvas");
  const isPrimaryButton = event.button === 0;
  if (!canvas || !isPrimaryButton) return;
  canvas.setPointerCapture(event.pointerId);
  const widthFraction = element.querySelector("input").value / 100;
  const width = Math.ceil(widthFraction * getLongerSide());
  pendingShape = { tool: activeTool, width, points: getPointerPixel(event) };
  redrawOverlay();
}

function extendShape(event) {
  if (!pendingShape) return;
  const { tool, width, points } = pendingShape;
  const [x, y] = getPointerPixel(event);
  if (tool === "box") {
    pendingShape.points = [...points.slice(0, 2), x, y];
  } else if (isStrokeTool(tool)) {
    const [lastX, lastY] = points.slice(-2);
    if (Math.hypot(x - lastX, y - lastY) > VERTEX_SPACING_FRACTION * width) points.push(x, y);
  }
  redrawOverlay();
}

function finishShape() {
  const shape = pendingShape;
  pendingShape = null;
  const isBox = shape?.tool === "box";
  if (!shape || (isBox && shape.points.length < 4)) {
    redrawOverlay();
    return;
  }
  // A new box replaces the previous one.
  const otherShapes = props.value.shapes.filter(({ tool }) => !(isBox && tool === "box"));
  setShapes([...otherShapes, shape]);
}

element.addEventListener("click", handleToolbarClick);
element.addEventListener("pointerdown", startShape);
element.addEventListener("pointermove", extendShape);
element.addEventListener("pointerup", finishShape);
watch("value", redrawOverlay);
redrawOverlay();
