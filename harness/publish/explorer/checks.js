// Each run's checks, measures, tokens and time, side by side.

import { scoredRuns } from "./data.js";
import { runLabel } from "./names.js";
import { breakable, folded, meter, section, table } from "./parts.js";

/** @param {Group} group */
export function checks(group) {
  const scored = scoredRuns(group);
  const [passes, ...others] = group.words.details;
  if (!scored.length) return undefined;
  /** @param {Table} found */
  const drawn = ({ columns, rows }) =>
    table(
      columns.map((title, at) => (scored[at - 1] ? runLabel(scored[at - 1]) : title)),
      rows.map(([name, ...cells]) => [breakable(name ?? "", "_"), ...cells.map(filled)]),
    );
  const lead = [
    group.words.indexed
      ? "acc takes the likeliest choice, and acc_norm the likeliest for its length."
      : "Answers that pass each check. One that cannot be parsed fails them all.",
    passes.columns.length > scored.length + 1 &&
      " “Best constant” is what always giving a field's best single value would pass.",
  ];
  const more = folded("Outcomes, measures, tokens and time", others.map(drawn));
  return section("checks", "Checks", lead, drawn(passes), more);
}

/** @param {string | null} text */
function filled(text) {
  const [passed, total] = (text ?? "").split("/").map(Number);
  return total ? meter(passed / total, text) : text;
}
