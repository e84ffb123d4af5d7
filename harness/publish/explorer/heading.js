// The top of a manifest's page: what was asked, whose rows they are, and the way to each section.

import { groups, unique, wording } from "./data.js";
import { all, h } from "./dom.js";
import { counted, number } from "./figures.js";
import { distinction } from "./names.js";
import { address, CARD } from "./state.js";

/** @param {Group} group @param {string} at */
export const suiteLink = (group, at = "") =>
  h(
    "a",
    { href: address({ suite: group.id, at }) },
    group.suite,
    " ",
    h("small", distinction(group)),
  );

export function tabs() {
  const suites = groups.map((group) => suiteLink(group));
  return [suites, wording.card && h("a", { href: address({ suite: CARD }) }, "Model card")];
}

/** @param {Group} group @param {HTMLElement[]} sections */
export function heading(group, sections) {
  const { settings, subset, cases } = group;
  const pairs = unique(cases.filter((c) => c.halves).map((c) => c.pair)).length;
  const chips = [
    group.variant && `variant ${group.variant}`,
    !subset && group.words.size,
    pairs > 0 && counted(pairs, "contrast pair"),
    settings.repeats > 1 && counted(settings.repeats, "repeat"),
    settings.shots && counted(settings.shots, "shot"),
    group.words.how,
  ];
  const links = sections.map((part) =>
    h("a", { href: address({ suite: group.id, at: part.id }) }, all(part, "h2")[0].textContent),
  );
  return h(
    "div.heading",
    h("h1", group.suite),
    group.description && h("p.description", group.description),
    h(
      "ul.chips",
      subset && h("li.flag", `a subset: ${number(cases.length)} of ${counted(subset.of, "case")}`),
      chips.filter(Boolean).map((chip) => h("li", chip)),
      h("li", { title: group.manifest }, "manifest ", h("code", group.id)),
    ),
    credit(group),
    h("nav.contents", { "aria-label": "On this page" }, links),
  );
}

/** @param {Group} group */
function credit({ words }) {
  const [whose, ...warnings] = words.credit;
  return whose && h("p.lead.credit", whose, " ", h("span.warning", warnings.join(" ")));
}
