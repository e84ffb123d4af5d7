// The cases that flip between two picked runs.

import { caseOf, isMeasured } from "./data.js";
import { h } from "./dom.js";
import { counted, number } from "./figures.js";
import { nameAmong } from "./names.js";
import { flipOf } from "./selection.js";
import { address } from "./state.js";

/** @type {[Flip, string][]} */
export const FLIPS = [
  ["right_to_wrong", "Right to wrong"],
  ["wrong_to_right", "Wrong to right"],
  ["wrong_to_other_wrong", "Wrong to other wrong"],
];

/**
 * Counted over all cases, whatever the other filters are.
 * @param {View} view
 */
export function flips({ group, picked, state }) {
  if (picked.length < 2 || isMeasured(group)) return undefined;
  const found = Map.groupBy(group.cases, (c) => flipOf(picked, c));
  const links = FLIPS.map(([flip, title]) => {
    const chosen = state.flip === flip;
    const href = address({ ...state, at: "", page: "", flip: chosen ? "" : flip });
    const count = h("b", number(found.get(flip)?.length ?? 0));
    return h("a.label", { href, id: flip, "aria-current": chosen }, title, " ", count);
  });
  const [from, to] = picked.map((run) => h("bdi.name", nameAmong(run, picked)));
  const folders = picked.map((run) => run.summary.score && run.folder);
  const apart = group.cases.filter((c) => !caseOf(picked[1], c, "paired")).length;
  return [
    h("p", "Cases that flip from ", from, " to ", to, ":"),
    h("div.labels.large", links),
    apart > 0 &&
      h(
        "p.lead",
        `This leaves out ${counted(apart, "case")} that the second run did not have in this form.`,
      ),
    folders.every(Boolean) &&
      h("p.lead", "For a paired verdict: ", h("code", `harness compare ${folders.join(" ")}`)),
  ];
}
