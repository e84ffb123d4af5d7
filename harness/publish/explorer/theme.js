// Light or dark. It is the reader's choice and no part of a link, so the browser keeps it.

const KEY = "harness-theme";
const { style } = document.documentElement;

export function restoreTheme() {
  style.colorScheme = storage()?.getItem(KEY) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  storage()?.setItem(KEY, style.colorScheme);
}

/** A browser that blocks site data throws here. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}
