// The form that narrows the grid, and the sentence that says what is left.

import { answeredRuns, comparableRuns, isMeasured, own, unique } from "./data.js";
import { h } from "./dom.js";
import { labelsOf } from "./failures.js";
import { counted, number } from "./figures.js";
import { nameAmong, shortName } from "./names.js";
import { choice, option, outcomesOf } from "./parts.js";
import { LOOKS } from "./review.js";
import { answerFilter } from "./selection.js";
import { address, go } from "./state.js";

/** @param {Group} group @returns {Live} */
export function filters(group) {
  const runs = answeredRuns(group);
  const comparable = runs.length ? comparableRuns(group) : [];
  const families = unique(group.cases.flatMap((c) => c.family ?? []));
  const labels = labelsOf(runs).map((label) => option(`label:${label}`, label));
  const graded = runs.length > 0 && !isMeasured(group);
  const placeholder = "Search cases, answers and thinking";
  const against = choice(
    "against",
    "Compare with",
    option("", "Compare with…"),
    comparable.map((run) => option(run.id, nameAmong(run, comparable))),
  );
  const form = h(
    "form.filters",
    { role: "search", onsubmit: (event) => event.preventDefault() },
    h("input", {
      type: "search",
      id: "search",
      name: "q",
      dir: "auto",
      "aria-label": "Search",
      placeholder,
    }),
    families.length > 0 &&
      choice(
        "family",
        "Family",
        option("", "All families"),
        families.map((name) => option(name)),
      ),
    graded &&
      choice(
        "outcome",
        "Outcome",
        option("", "Any outcome"),
        option("failed", "not correct"),
        outcomesOf(runs).map((outcome) => option(outcome)),
        labels.length > 0 && h("optgroup", { label: "Labels" }, labels),
      ),
    comparable.length > 1 && [
      choice(
        "run",
        "Run",
        option("", "All runs"),
        runs.map((run) => option(run.id, shortName(run))),
      ),
      against,
      graded && h("label", h("input", { type: "checkbox", name: "disagree" }), "Runs disagree"),
    ],
  );
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);

  /** @param {View} view */
  function draw({ state }) {
    for (const field of fields) {
      const value = state[/** @type {keyof State} */ (field.name)];
      if (field.type === "checkbox") field.checked = Boolean(value);
      else if (field.value !== value) field.value = value;
    }
    for (const each of against.options)
      each.disabled = Boolean(state.run) && each.value === state.run;
    form.oninput = ({ target }) => {
      const { name, type, checked, value } = /** @type {HTMLInputElement} */ (target);
      const next = {
        ...state,
        at: "cases",
        page: "",
        [name]: type === "checkbox" ? (checked ? "1" : "") : value,
      };
      if (name === "against" && !next.run)
        next.run = runs.find(({ id }) => id !== value)?.id ?? value;
      if (!next.run || next.run === next.against) Object.assign(next, { against: "", flip: "" });
      go(address(next), name === "q" && Boolean(state.q && value));
    };
  }
  return { element: form, draw };
}

/**
 * A case can have several answers, so both are counted where they could be confused.
 * @param {View} view
 */
export function status({ group, state, cases, columns, picked }) {
  let text = `${number(cases.length)} of ${counted(group.cases.length, "case")}`;
  if (state.outcome || state.cell) {
    const answers = cases.flatMap((c) => columns.flatMap((run) => run.answers[c.index]));
    const count = answers.filter(answerFilter(state)).length;
    if (count !== cases.length) text += `, with ${counted(count, "such answer")}`;
  }
  if (state.cell && cases.length) {
    const [field, expected, answered] = JSON.parse(state.cell);
    const given = answered === null ? "no label" : `“${answered}”`;
    text += `, where ${field} should be “${expected}” and is ${given}`;
  }
  if (state.look) text += `, where ${own(LOOKS, state.look)?.toLowerCase() ?? state.look}`;
  if (state.disagree && picked.length === 1) text += ", where this run differs from most others";
  return text;
}
