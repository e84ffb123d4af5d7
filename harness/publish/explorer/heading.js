// The tabs, and the top of a view: what was asked, whose rows they are, and the way to each section.

import { groups, unique, wording } from "./data.js";
import { all, h } from "./dom.js";
import { counted, number } from "./figures.js";
import { distinction } from "./names.js";
import { address, CARD, OVERVIEW } from "./state.js";

/** @param {Group} group */
export const suiteTitle = (group) =>
  distinction(group) ? `${group.suite} (${distinction(group)})` : group.suite;

export function tabs() {
  /** @param {string} suite @param {...Child} name */
  const tab = (suite, ...name) => h("a", { href: address({ suite }) }, name);
  return [
    groups.length > 1 && tab(OVERVIEW, "Overview"),
    wording.cards.length > 0 && tab(CARD, "Model card"),
    groups.map((group) => tab(group.id, group.suite, " ", h("small", distinction(group)))),
  ];
}

/**
 * The top of a view that is of no one manifest.
 * @param {string} suite @param {string} title @param {string} description
 * @param {HTMLElement[]} sections
 */
export function plainHeading(suite, title, description, sections) {
  return h(
    "div.heading",
    h("h1", title),
    h("p.description", description),
    contents(suite, sections),
  );
}

/** @param {string} suite @param {HTMLElement[]} sections */
function contents(suite, sections) {
  const links = sections.map((part) =>
    h("a", { href: address({ suite, at: part.id }) }, all(part, "h2")[0].textContent),
  );
  return h("nav.contents", { "aria-label": "On this page" }, links);
}

/** @param {Group} group @param {HTMLElement[]} sections */
export function heading(group, sections) {
  const { settings, subset, cases } = group;
  const { version, description } = group.words;
  const pairs = unique(cases.filter((c) => c.halves).map((c) => c.pair)).length;
  const chips = [
    group.variant && `variant ${group.variant}`,
    !subset && group.words.size,
    pairs > 0 && counted(pairs, "contrast pair"),
    settings.repeats > 1 && counted(settings.repeats, "repeat"),
    settings.shots && counted(settings.shots, "shot"),
    group.words.how,
  ];
  return h(
    "div.heading",
    h("h1", group.suite),
    description && h("p.description", description),
    h(
      "ul.chips",
      version && h(version.current ? "li" : "li.flag", version.label),
      subset && h("li.flag", `a subset: ${number(cases.length)} of ${counted(subset.of, "case")}`),
      chips.filter(Boolean).map((chip) => h("li", chip)),
      h("li", { title: group.manifest }, "manifest ", h("code", group.id)),
    ),
    credit(group),
    contents(group.id, sections),
  );
}

/** @param {Group} group */
function credit({ words }) {
  const [whose, ...warnings] = words.credit;
  return whose && h("p.lead.credit", whose, " ", h("span.warning", warnings.join(" ")));
}
