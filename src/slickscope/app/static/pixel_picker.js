// Reports the clicked pixel of a hyperspectral cube to the server, and marks it on every layer.
// Gradio provides `element` and `trigger`.

function toPixelIndex(fraction, pixelCount) {
  return Math.min(Math.max(Math.floor(fraction * pixelCount), 0), pixelCount - 1);
}

// Not "click", whose coordinates are rounded to screen pixels.
element.addEventListener("pointerup", (event) => {
  const layers = event.target.closest(".s-layers");
  const isPrimaryButton = event.button === 0;
  if (!layers || !isPrimaryButton || event.target.tagName !== "IMG") return;

  const bounds = event.target.getBoundingClientRect();
  const xFraction = (event.clientX - bounds.left) / bounds.width;
  const yFraction = (event.clientY - bounds.top) / bounds.height;
  layers.style.setProperty("--marker-x", `${100 * xFraction}%`);
  layers.style.setProperty("--marker-y", `${100 * yFraction}%`);

  const column = toPixelIndex(xFraction, layers.dataset.columnCount);
  const row = toPixelIndex(yFraction, layers.dataset.rowCount);
  trigger("select", { pixel: [column, row] });
});
