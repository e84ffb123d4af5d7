// Which cases deserve a second look, going by what several models did with them.

import { h } from "./dom.js";
import { number } from "./figures.js";
import { section, table } from "./parts.js";
import { address, casesAddress } from "./state.js";
import { directed } from "./texts.js";

const MOST_SHOWN = 5;

/** @type {Record<Look, string>} */
export const LOOKS = {
  suspect: "Most models agree on another answer",
  all_fail: "Every model fails",
  all_pass: "Every model passes",
  telling: "Models differ",
};

/** @param {Group} group */
export function review(group) {
  const found = group.review;
  if (!found) return undefined;
  const links = Object.entries(LOOKS).map(([look, title]) => {
    const count = number(found.cases[/** @type {Look} */ (look)].length);
    return h("a.label", { href: casesAddress(group, { look }) }, title, " ", h("b", count));
  });
  const rows = found.suspects.slice(0, MOST_SHOWN).map((suspect) => suspectRow(group, suspect));
  const more = found.suspects.length - rows.length;
  return section(
    "review",
    "Cases to look at",
    `These are hints, not proof. ${group.words.review}`,
    h("div.labels.large", links),
    rows.length > 0 &&
      table(
        ["Suspect case", "Expected", "Agreed answer", "Models"],
        rows,
        "table.figures.suspects",
      ),
    more > 0 &&
      h(
        "p.lead",
        h("a", { href: casesAddress(group, { look: "suspect" }) }, `And ${number(more)} more`),
      ),
  );
}

/** @param {Group} group @param {Suspect} suspect */
function suspectRow(group, { case: id, models, of, habit, differences }) {
  const choices = (group.words.indexed && group.cases.find((c) => c.id === id)?.choices) || [];
  /** @param {"expected" | "observed"} side */
  const values = (side) =>
    differences.map(({ path, [side]: text }) => {
      const worded = choices[Number(text)] ?? text;
      const value = worded === undefined ? h("em", "absent") : h("code", directed(worded));
      return h("div", path !== "answer" && h("small", `${path} `), value);
    });
  const href = address({ suite: group.id, at: "review", look: "suspect", case: id });
  return [
    h("a", { href, dir: "auto" }, id),
    values("expected"),
    differences.length ? values("observed") : "one that the rules reject",
    [`${models.length} of ${of}`, habit && h("small.under", "their answer to nearly every case")],
  ];
}
