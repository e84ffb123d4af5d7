// A button that copies a text.

import { fill, h } from "./dom.js";

/**
 * Where there is no clipboard to write to, it selects the text in `source`.
 * @param {string} title @param {string} text @param {HTMLElement} source
 */
export function copyButton(title, text, source) {
  const button = h("button.copy", { type: "button", "aria-live": "polite" }, title);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      fill(button, "Copied");
    } catch {
      source.closest("details")?.setAttribute("open", "");
      getSelection()?.selectAllChildren(source);
      fill(button, "Selected");
    }
  };
  button.onblur = () => fill(button, title);
  return button;
}
