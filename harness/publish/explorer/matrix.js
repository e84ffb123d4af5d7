// The confusion matrix of a field with a closed set of labels. Each cell opens its cases.

import { own, scoredRuns, unique } from "./data.js";
import { fill, h } from "./dom.js";
import { counted, number } from "./figures.js";
import { shortName } from "./names.js";
import { choice, option, section, table } from "./parts.js";
import { address, casesAddress, go } from "./state.js";

const MOST_LABELS = 30; // with more, a matrix is nearly all blanks, and a list reads better
const NO_LABEL = "no label";

/** @param {Group} group @returns {Live | undefined} */
export function matrix(group) {
  const runs = scoredRuns(group).filter((run) => run.summary.classes);
  const fields = unique(runs.flatMap((run) => Object.keys(run.summary.classes ?? {})));
  if (!fields.length) return undefined;
  const pickRun = choice(
    "matrix",
    "Run of the matrix",
    runs.map((run) => option(run.id, shortName(run))),
  );
  const pickField = choice(
    "field",
    "Field of the matrix",
    fields.map((name) => option(name)),
  );
  const form = h("form.filters", pickRun, pickField);
  const body = h("div");
  const lead =
    "Rows are the expected labels, and columns the answered ones. Choose a count to see its cases.";
  return {
    element: section("matrix", "Confusion matrix", lead, form, body),
    draw({ state }) {
      const run = runs.find(({ id }) => id === state.matrix) ?? runs[0];
      const field = fields.includes(state.field) ? state.field : fields[0];
      form.oninput = () =>
        go(address({ ...state, at: "matrix", matrix: pickRun.value, field: pickField.value }));
      [pickRun.value, pickField.value] = [run.id, field];
      if (body.dataset.shown === run.id + field) return;
      body.dataset.shown = run.id + field;
      const classes = own(run.summary.classes, field);
      fill(body, classes && tables(run, field, classes));
    },
  };
}

/** @param {Run} run @param {string} field @param {Classes} classes */
function tables(run, field, classes) {
  const labels = Object.keys(classes.labels);
  const columns = Object.keys(classes.unanswered).length ? [...labels, null] : labels;
  /** @param {string} expected @param {string | null} answered */
  const count = (expected, answered) =>
    (answered === null
      ? own(classes.unanswered, expected)
      : own(own(classes.confusion, expected), answered)) ?? 0;
  /** @param {string} expected @param {string | null} answered */
  const link = (expected, answered) => {
    const times = count(expected, answered);
    const cell = JSON.stringify([field, expected, answered]);
    const href = casesAddress(run.group, { run: run.id, cell, matrix: run.id, field });
    const mistake = `expected ${expected}, answered ${answered ?? NO_LABEL}`;
    const title = `${counted(times, "answer")}: ${mistake}`;
    const style = `--share:${(100 * times) / classes.labels[expected].expected}%`;
    const kind = expected === answered ? "correct" : "wrong";
    return times > 0 && h(`a.${kind}`, { href, style, title, "aria-label": title }, number(times));
  };
  const { rates, value, interval } = run.words.classes[field];
  const macro = h("p.macro", "Macro-F1 ", h("b", value), interval && ` (95% interval ${interval})`);
  if (labels.length <= MOST_LABELS) {
    const rows = labels.map((label) => [
      named(label),
      ...columns.map((other) => link(label, other)),
      ...rates[label],
    ]);
    return [
      table(
        ["Expected", ...columns.map(named), "Recall", "Precision"],
        rows,
        "table.figures.matrix",
      ),
      macro,
    ];
  }
  const rows = labels.map((label) => {
    const mistaken = columns.filter((other) => other !== label && count(label, other));
    mistaken.sort((one, other) => count(label, other) - count(label, one));
    const mistakes = mistaken.map((other) => h("span.mistake", named(other), link(label, other)));
    return [named(label), link(label, label), ...rates[label], mistakes];
  });
  return [
    table(
      ["Expected", "Right", "Recall", "Precision", "Mistaken for"],
      rows,
      "table.figures.matrix.listed",
    ),
    macro,
  ];
}

/** @param {string | null} label */
const named = (label) => (label ? h("bdi", label) : h("em", label === null ? NO_LABEL : "empty"));
