// Each run's checks, measures, tokens and time, side by side.

import { own, scoredRuns, unique } from "./data.js";
import { h } from "./dom.js";
import { counted, fraction, number, percent, rate } from "./figures.js";
import { runLabel } from "./names.js";
import { breakable, folded, meter, section, sparseTable, table } from "./parts.js";

/** @type {[string, (summary: Summary) => Child][]} */
const TOTALS = [
  ["Pairs with every half correct", ({ pairs }) => share(pairs)],
  ["Controls (cases in no pair)", ({ controls }) => share(controls)],
  ["Cases correct in some repeats only", ({ stability }) => amount(stability?.sometimes)],
  ["Output tokens", ({ usage }) => amount(usage.output_tokens || null)],
  ["Seconds", ({ usage }) => amount(usage.seconds)],
];

/** @param {Group} group */
export function checks(group) {
  const scored = scoredRuns(group);
  if (!scored.length) return undefined;
  const summaries = scored.map((run) => run.summary);
  /** @param {"checks" | "measures"} part */
  const names = (part) => unique(summaries.flatMap((summary) => Object.keys(summary[part])));
  const constants = summaries[0].baselines?.fields ?? {};
  const rows = [
    ...names("checks").map((name) => {
      const constant = own(constants, name);
      const counts = summaries.map((summary) => share(own(summary.checks, name)));
      return [code(name), ...counts, constant && percent(rate(constant))];
    }),
    ...TOTALS.map(([title, cell]) => [title, ...summaries.map(cell), undefined]),
  ].filter(([, ...cells]) => cells.some(Boolean));
  const means = names("measures").map((name) => [
    code(name),
    ...summaries.map((summary) => mean(own(summary.measures, name))),
  ]);
  const lead = [
    group.settings.method
      ? "acc takes the likeliest choice, and acc_norm the likeliest for its length."
      : "Answers that pass each check. One that cannot be parsed fails them all.",
    names("checks").some((name) => own(constants, name)) &&
      " “Constant” is what always giving a field's best single value would pass.",
  ];
  const models = () => scored.map((run) => runLabel(run));
  return section(
    "checks",
    "Checks",
    lead,
    sparseTable(["Check", ...models(), "Constant"], rows),
    means.length > 0 &&
      folded(counted(means.length, "measure"), table(["Mean", ...models()], means)),
  );
}

/** @param {string} name */
const code = (name) => h("code", breakable(name, "_"));

/** @param {Count | null | undefined} count */
const share = (count) => (count?.total ? meter(rate(count), fraction(count)) : undefined);

/** @param {number | null | undefined} value */
const amount = (value) => (typeof value === "number" ? number(value) : undefined);

/** @param {{ mean: number, count: number }} [measure] */
const mean = (measure) =>
  measure && [number(measure.mean), h("small.under", counted(measure.count, "answer"))];
