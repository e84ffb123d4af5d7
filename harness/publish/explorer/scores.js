// Each run's score or perplexity, and why a run has none. Every figure comes from the evidence.

import { isPerplexity, scoredRuns } from "./data.js";
import { h } from "./dom.js";
import { counted, fraction, moment, number, percent, precise, range, rate } from "./figures.js";
import { modelName, shortName } from "./names.js";
import { axis, folded, scoreRow, section, table } from "./parts.js";
import { block } from "./texts.js";

/** @type {[PerplexityUnit, string][]} */
const UNITS = [
  ["token_perplexity", "Per token"],
  ["word_perplexity", "Per word"],
  ["byte_perplexity", "Per byte"],
  ["bits_per_byte", "Bits per byte"],
];

/** @param {Group} group */
export function scores(group) {
  const absent = group.runs.filter((run) => run.tier === null);
  const ranked = group.runs.length - absent.length > 1;
  const { repeats } = group.settings;
  const title = isPerplexity(group) ? "Perplexity" : "Scores";
  const lead = [
    isPerplexity(group)
      ? "Lower is better. Under each figure is its 95% interval. " +
        "Per token, it compares only models with the same tokenizer."
      : "Share of correct answers, with its 95% interval.",
    repeats > 1 && ` Each case is answered ${repeats} times, and each answer counts.`,
    ranked && " These cases cannot tell runs of the same rank apart.",
    group.subset && h("span.warning", " This is a subset: its figures are not the whole suite's."),
  ];
  return section(
    "scores",
    group.subset ? `${title} on a subset` : title,
    lead,
    isPerplexity(group) ? perplexities(group) : plotted(group),
    absent.length > 0 && h("div.rank.absent", h("h3", "No score"), absent.map(absentRow)),
    h(
      "ul.notes",
      baselines(group),
      group.runs.filter((run) => !run.frozen_first).map(editedNote),
      group.left_out.map(leftOutNote),
    ),
  );
}

/** @param {Group} group */
function plotted(group) {
  const scored = scoredRuns(group);
  const ranks = [...Map.groupBy(scored, (run) => run.tier)].map(([rank, runs]) =>
    h(
      "div.rank",
      scored.length > 1 && h("h3", `Rank ${rank}`),
      runs.map((run) => {
        const { score, baselines } = run.summary;
        return score && scoreRow(modelName(run), score, baselines?.answer);
      }),
    ),
  );
  return scored.length > 0 && [ranks, axis()];
}

/** @param {Group} group */
function perplexities(group) {
  const rows = group.runs.flatMap((run) => {
    const found = run.summary.perplexity;
    return found
      ? [[modelName(run), run.tier, ...UNITS.map(([unit]) => estimate(found[unit]))]]
      : [];
  });
  return rows.length > 0 && table(["Model", "Rank", ...UNITS.map(([, name]) => name)], rows);
}

/** @param {Estimate} found */
export function estimate({ value, interval }) {
  return [h("b", precise(value)), h("small.under", interval && range(interval, precise))];
}

/** @param {Group} group */
function baselines(group) {
  const { answer, rules } = scoredRuns(group)[0]?.summary.baselines ?? {};
  /** @param {Count} count */
  const passes = (count) =>
    `passes ${number(count.passed)} of ${counted(count.total, "case")} (${percent(rate(count))}).`;
  const constant = group.settings.method
    ? "Always picking the best single position"
    : "The best constant answer";
  return [
    answer && h("li", h("i.key"), `${constant} ${passes(answer)}`),
    rules && h("li", `Baseline: ${rules.name} ${passes(rules)}`),
  ];
}

/** @param {Run} run */
function absentRow(run) {
  const { answered, planned } = run.summary.cases;
  const part = `${number(answered)} of ${counted(planned, "case")}`;
  const reason = run.info.interruptions.at(-1)?.reason;
  const [title, why] = {
    stopped: [
      "Stopped early",
      `a sweep ended it after ${part}, when its verdict was certain. ` +
        "Those cases give no score for the whole suite.",
    ],
    complete: ["No figure", "a text has no log-probability."],
    unavailable: ["Unavailable", "the model never started."],
  }[run.info.status] ?? ["Unavailable", `it answered ${part} and did not finish.`];
  const recorded = reason && folded("What the run recorded", block(reason));
  return h("div.row", modelName(run), h("div.why", h("b", `${title}: `), why, recorded));
}

/** @param {Run} run */
function editedNote(run) {
  const regraded = run.summary.reused?.regraded;
  const dropped = (run.info.reuse ?? []).reduce((sum, earlier) => sum + earlier.dropped, 0);
  const changes = [
    regraded && `the expected answer or the rules changed for ${counted(regraded, "answer")}`,
    dropped && `the suite lost ${counted(dropped, "answered case")}`,
  ];
  const what = changes.filter(Boolean).join(" and ");
  return h("li.warning", `Not frozen first: after ${shortName(run)} had answered, ${what}.`);
}

/** @param {LeftOut} attempt */
function leftOutNote({ model, started, status, score }) {
  const result = score ? `scored ${fraction(score)}` : status;
  const note = `Left out: another attempt by ${model}, started ${moment(started)}, ${result}.`;
  return h("li.warning", note);
}
