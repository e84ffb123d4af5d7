// The one state of the page. It lives in the address, so a link, a reload and Back all restore it.

// In place of a manifest.
export const OVERVIEW = "overview";
export const CARD = "card";

export const NO_FILTERS = {
  q: "",
  family: "",
  outcome: "",
  run: "",
  against: "",
  flip: "",
  disagree: "",
  cell: "",
  look: "",
  page: "",
};

/** @type {State} */
export const EMPTY = { suite: "", at: "", ...NO_FILTERS, case: "", matrix: "", field: "" };

export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.keys(EMPTY).map((key) => [key, given.get(key) ?? ""]);
  return /** @type {State} */ (Object.fromEntries(pairs));
}

/** @param {Partial<State>} state */
export function address(state) {
  const pairs = Object.entries({ ...EMPTY, ...state }).filter(([, value]) => value);
  return `#${new URLSearchParams(pairs)}`;
}

/**
 * The address of some cases of a manifest.
 * @param {Group} group @param {Partial<State>} filters
 */
export const casesAddress = (group, filters) =>
  address({ suite: group.id, at: "cases", ...filters });

/**
 * One step, which Back undoes. With `amend` it joins the step before, as a typed letter does.
 * @param {string} hash
 */
export function go(hash, amend = false) {
  if (hash !== location.hash) history[amend ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new Event("hashchange"));
}
