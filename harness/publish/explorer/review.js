// Which cases deserve a second look, going by what several models did with them.

import { groups } from "./data.js";
import { h } from "./dom.js";
import { counted, number } from "./figures.js";
import { folded, section, table } from "./parts.js";
import { address, casesAddress } from "./state.js";
import { directed } from "./texts.js";

const MOST_OPEN = 10;
const OPENING = 200; // characters of an input

/** @type {Record<Look, string>} */
export const LOOKS = {
  suspect: "Most models agree on another answer",
  all_fail: "Every model fails",
  all_pass: "Every model passes",
  telling: "Models differ",
};

/**
 * A suite has one review, which lies with the manifest whose cases it names.
 * @param {Group} shown
 */
export function review(shown) {
  const group = groups.find(({ suite, review }) => review && suite === shown.suite);
  if (!group?.review) return undefined;
  const { cases, suspects } = group.review;
  const links = Object.entries(LOOKS).map(([look, title]) => {
    const count = number(cases[/** @type {Look} */ (look)].length);
    return h("a.label", { href: casesAddress(group, { look }) }, title, " ", h("b", count));
  });
  const rest = suspects.slice(MOST_OPEN);
  const more = folded(counted(rest.length, "more suspect case"));
  // There may be thousands.
  more.addEventListener("toggle", () => more.append(suspectTable(group, rest)), { once: true });
  return section(
    "review",
    "Cases to look at",
    group.words.review,
    h("div.labels.large", links),
    suspects.length > 0 && suspectTable(group, suspects.slice(0, MOST_OPEN)),
    rest.length > 0 && more,
  );
}

/** @param {Group} group @param {Suspect[]} suspects */
function suspectTable(group, suspects) {
  const cases = new Map(group.cases.map((c) => [c.id, c]));
  const rows = suspects.map((each) =>
    suspectRow(group, /** @type {Case} */ (cases.get(each.case)), each),
  );
  const headings = ["Suspect case", "Expected", "Agreed answer", "Models"];
  return table(headings, rows, "table.figures.suspects");
}

/** @param {Group} group @param {Case} c @param {Suspect} suspect */
function suspectRow(group, c, { models, of, habit, differences }) {
  const choices = (group.words.indexed && c.choices) || [];
  /** @param {"expected" | "observed"} side */
  const values = (side) =>
    differences.map(({ path, [side]: text }) => {
      const worded = choices[Number(text)] ?? text;
      const value = worded === undefined ? h("em", "absent") : h("code", directed(worded));
      return h("div", path !== "answer" && h("small", `${path} `), value);
    });
  const opening = c.input.slice(0, OPENING).toWellFormed();
  const href = address({ suite: group.id, at: "review", look: "suspect", case: c.id });
  return [
    [h("a", { href, dir: "auto" }, c.id), h("div.asked", directed(opening))],
    values("expected"),
    differences.length ? values("observed") : "one that the rules reject",
    [
      h("span", { title: models.join(", ") }, `${models.length} of ${of}`),
      habit && h("small.under", "their answer to nearly every case"),
    ],
  ];
}
