// Size against loss. Its shapes come laid out, as a sweep's own chart has them.

import { h } from "./dom.js";

/**
 * The style sheet shows the one that fits.
 * @param {Plot[]} plots
 */
export function lossPlot(plots) {
  const drawings = plots.map(({ width, height, shapes }) => {
    const frame = { viewBox: `0 0 ${width} ${height}`, width };
    const drawing = drawn("svg", { ...frame, role: "img", "aria-label": shapes[0][2] }, "");
    drawing.append(...shapes.map((shape) => drawn(...shape)));
    return drawing;
  });
  return drawings.length > 0 && h("div.losses", drawings);
}

/** @param {string} tag @param {Shape[1]} attributes @param {string} text */
function drawn(tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  // Through `h`, which shows invisible characters.
  element.textContent = h("span", text).textContent;
  return element;
}
