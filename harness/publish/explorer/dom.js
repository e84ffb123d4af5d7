// Elements from data. Text reaches the page only as text nodes, never as markup.

// Control characters, and those that would reorder the text around them.
const INVISIBLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/**
 * h("a.link", {href}, child, [children]). Empty attributes and children are left out.
 * @param {string} selector
 * @param {...(Child | Attributes)} parts
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  add(element, parts);
  return element;
}

/** @param {HTMLElement} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren();
  add(element, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {ParentNode} parent @param {string} selector @returns {HTMLElement[]} */
export function all(parent, selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector))];
}

// Whatever scrolls must be in reach of the keyboard, and whatever does not must cost it no stop.
const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const wide = target.scrollWidth > target.clientWidth + 1;
    target.toggleAttribute("data-wide", wide);
    if (wide || target.scrollHeight > target.clientHeight + 1) target.setAttribute("tabindex", "0");
    else target.removeAttribute("tabindex");
  }
});

/**
 * Call it again when the content changes.
 * @param {HTMLElement} element
 */
export function scrolling(element) {
  overflow.unobserve(element);
  overflow.observe(element);
  return element;
}

/** @param {HTMLElement} element @param {(Child | Attributes)[]} parts */
function add(element, parts) {
  for (const part of parts) {
    if (Array.isArray(part)) add(element, part);
    else if (part instanceof Node) element.append(part);
    else if (part && typeof part === "object") setAttributes(element, part);
    else if (part || part === 0) element.append(String(part).replace(INVISIBLE, escaped));
  }
}

/** @param {HTMLElement} element @param {Attributes} attributes */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
}

/** @param {string} character */
function escaped(character) {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
