// Size against loss. Its shapes come laid out, as a sweep's own chart has them.

import { h } from "./dom.js";
import { scroller } from "./parts.js";

/** @param {Plot | null} found */
export function lossPlot(found) {
  if (!found) return null;
  const { width, height, shapes } = found;
  const frame = { viewBox: `0 0 ${width} ${height}`, width, height };
  const drawing = drawn("svg", { ...frame, role: "img", "aria-label": shapes[0][2] }, "");
  drawing.append(...shapes.map((shape) => drawn(...shape)));
  return scroller(h("div.losses", drawing));
}

/** @param {string} tag @param {Shape[1]} attributes @param {string} text */
function drawn(tag, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  // Through `h`, which shows invisible characters.
  element.textContent = h("span", text).textContent;
  return element;
}
