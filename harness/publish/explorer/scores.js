// Each run's figure, and why a run has none.

import { caveats, notes } from "./caveats.js";
import { isMeasured, scoredRuns } from "./data.js";
import { all, h } from "./dom.js";
import { modelName } from "./names.js";
import { axis, folded, scoreRow, section, table } from "./parts.js";
import { block } from "./texts.js";

/** @param {Group} group @returns {Live} */
export function scores(group) {
  const { words, subset, settings } = group;
  const absent = group.runs.filter((run) => run.tier === null);
  const ranked = group.runs.filter((run) => run.tier !== null);
  const lead = [
    words.lead,
    settings.repeats > 1 &&
      ` Each case is answered ${settings.repeats} times, and each answer counts.`,
    subset && h("span.warning", " This is a subset: its figures are not the whole suite's."),
  ];
  // The constant answer comes last, and is the one that is marked on each scale.
  const marked = scoredRuns(group)[0]?.summary.baselines?.answer && words.baselines.at(-1);
  const element = section(
    "scores",
    subset ? `${words.title} on a subset` : words.title,
    lead,
    ranked.length > 0 && (isMeasured(group) ? listed(ranked) : plotted(ranked)),
    absent.length > 0 && h("div.rank.absent", h("h3", "No score"), absent.map(absentRow)),
    notes([
      ...words.baselines.map((text) => [text === marked && h("i.key"), text]),
      ...words.notes,
    ]),
    caveats(words.caveats),
  );
  return {
    element,
    draw({ picked }) {
      for (const name of all(element, "[data-run]")) {
        name.classList.toggle("picked", name.dataset.run === picked[0]?.id);
      }
    },
  };
}

/** @param {Run[]} ranked */
function plotted(ranked) {
  const ranks = [...Map.groupBy(ranked, (run) => run.tier)].map(([rank, runs]) =>
    h(
      "div.rank",
      ranked.length > 1 && h("h3", `Rank ${rank}`),
      runs.map((run) => scoreRow(named(run), run.words.figures[0], run.summary.baselines?.answer)),
    ),
  );
  return [ranks, axis()];
}

/** @param {Run[]} ranked */
function listed(ranked) {
  /** @param {Figure} figure */
  const estimate = ({ value, interval }) => [h("b", value), h("small.under", interval)];
  const rows = ranked.map((run) => [named(run), run.tier, ...run.words.figures.map(estimate)]);
  return table(["Model", "Rank", ...ranked[0].words.figures.map(({ title }) => title)], rows);
}

/** @param {Run} run */
function absentRow(run) {
  const { status, interruptions } = run.info;
  const title = { stopped: "Stopped early", complete: "No figure" }[status] ?? "Unavailable";
  const why = status === "unavailable" ? "The model never started." : run.words.shortcoming;
  const reason = interruptions.at(-1)?.reason;
  const recorded = reason && folded("What the run recorded", block(reason));
  return h("div.row", named(run), h("div.why", h("b", `${title}. `), why, recorded));
}

/** @param {Run} run */
function named(run) {
  const name = modelName(run);
  name.dataset.run = run.id;
  return name;
}
