// The first view: all models by all suites. Each figure leads to its run.

import { across } from "./across.js";
import { caveats, notes } from "./caveats.js";
import { groups, runWithId, unique, wording } from "./data.js";
import { h } from "./dom.js";
import { suiteTitle } from "./heading.js";
import { distinction } from "./names.js";
import { flag, section } from "./parts.js";
import { address, CARD } from "./state.js";

const { overview: found } = wording;

export function overview() {
  const models = found.rows.map(({ name, model, cells }) => ({
    heading: h("bdi.name", { title: model }, name),
    cells: cells.map((cell, at) => cell && figureCell(cell, found.columns[at].figure)),
  }));
  const kinds = unique(found.columns.flatMap(({ baselines }) => Object.keys(baselines)));
  const baselines = kinds.map((kind) => ({
    heading: h("span.lead", kind),
    cells: found.columns.map(({ baselines: { [kind]: rate } }) =>
      rate ? { content: h("span.lead", rate) } : null,
    ),
  }));
  const legend = [
    groups.some(({ runs }) => runs[0].summary.baselines?.answer) &&
      "A dotted line marks the best constant answer.",
    found.rows.some(({ cells }) => cells.some((cell) => cell?.leads)) &&
      "A shaded figure has rank 1 on its suite: no other run there is shown to beat it.",
    found.rows.some(({ cells }) => cells.some((cell) => cell?.attempts)) &&
      "Of a model's attempts, the first that has a figure is shown, and not the best.",
    "Figures of different columns cannot be compared, so the order of the rows is no ranking.",
  ];
  const renamed = found.rows.filter(({ name, model }) => name !== model);
  const full = renamed.map(({ name, model }) => [h("b", name), " is ", h("bdi", model)]);
  return section(
    "overview",
    "All models by all suites",
    "Under each figure is its 95% interval, unless too little was measured. " +
      "Choose one to see that run and its answers.",
    h("p.lead.reading", legend.filter(Boolean).join(" ")),
    across("Model", groups.map(column), [...models, ...baselines], "table.across.overview"),
    caveats(found.caveats),
    full.length > 0 && h("details", h("summary", "The models in full"), notes(full)),
  );
}

/** The highest score among a model's levels may be chance, so each card's answer is here too. */
export function advice() {
  const answers = wording.cards.flatMap(({ title, answer }, at) => {
    const link = h("a", { href: address({ suite: CARD, at: `card-${at}` }) }, title);
    return answer ? [h("p.answer", link, ". ", answer)] : [];
  });
  if (!answers.length) return [];
  const lead = "Each model's card has the sizes of its levels, and what each one loses.";
  return [section("advice", "Which level to use", lead, answers)];
}

/** @param {Group} group @param {number} at */
function column(group, at) {
  const { unit } = found.columns[at];
  const about = [distinction(group), !group.subset && group.words.size, unit];
  const details = unique(about.flatMap((text) => (text ? text.split(", ") : []))).join(", ");
  return {
    heading: [
      h("a", { href: address({ suite: group.id }) }, group.suite),
      h("small.under", details),
    ],
    title: [suiteTitle(group), unit].filter(Boolean).join(": "),
  };
}

/** @param {OverviewCell} cell @param {number} place of its column's figure among the run's */
function figureCell({ run: id, leads, attempts }, place) {
  const run = /** @type {Run} */ (runWithId(id));
  const figure = run.words.figures.at(place);
  const href = address({ suite: run.group.id, at: "scores", run: run.answers.length ? id : "" });
  const content = figure
    ? [h("b", figure.value), gauge(figure, run), h("small", figure.interval)]
    : h("small", "no score");
  const link = h(leads ? "a.result.leads" : "a.result", { href }, content);
  if (leads) link.append(h("span.unseen", "rank 1"));
  return { run, content: [link, attempts && flag(attempts)] };
}

/** @param {Figure} figure @param {Run} run */
function gauge({ bar }, { summary }) {
  if (!bar) return undefined;
  const [low, rate, high] = bar.map((share) => 100 * share);
  const constant = summary.baselines?.answer;
  return h(
    "span.gauge",
    h("i.interval", { style: `left:${low}%;right:${100 - high}%` }),
    constant && h("i.baseline", { style: `left:${(100 * constant.passed) / constant.total}%` }),
    h("i.dot", { style: `left:${rate}%` }),
  );
}
