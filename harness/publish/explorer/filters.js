// The form that narrows the grid, and the sentence that says what is left.

import { answeredRuns, answersTo, comparableRuns, isMeasured, own, unique } from "./data.js";
import { h } from "./dom.js";
import { labelsOf } from "./failures.js";
import { counted, number } from "./figures.js";
import { nameAmong, shortName } from "./names.js";
import { choice, option, outcomesOf } from "./parts.js";
import { LOOKS } from "./review.js";
import { answerFilter } from "./selection.js";
import { address, go } from "./state.js";

const PAUSE = 1500; // milliseconds without a key, after which typing is a new step

/** @param {Group} group @returns {Live} */
export function filters(group) {
  const runs = answeredRuns(group);
  const comparable = runs.length ? comparableRuns(group) : [];
  const families = unique(group.cases.flatMap((c) => c.family ?? []));
  const labels = labelsOf(runs).map((label) => option(`label:${label}`, label));
  const graded = runs.length > 0 && !isMeasured(group);
  const search = h("input", {
    type: "search",
    id: "search",
    name: "q",
    dir: "auto",
    "aria-label": "Search",
    placeholder: "Search cases and answers",
    autocomplete: "off",
    autocapitalize: "off",
  });
  const against = choice(
    "against",
    "Compare with",
    option("", "Compare with…"),
    comparable.map((run) => option(run.id, nameAmong(run, comparable))),
  );
  const form = h(
    "form.filters",
    { role: "search", onsubmit: (event) => event.preventDefault() },
    search,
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
  /** @type {{ time: number, deleted: boolean } | undefined} The last step, if it was typed. */
  let typed;
  search.onchange = () => {
    typed = undefined;
  };

  /** @param {View} view */
  function draw({ state }) {
    typed = undefined;
    for (const field of fields) {
      const value = state[/** @type {keyof State} */ (field.name)];
      if (field.type === "checkbox") field.checked = Boolean(value);
      else if (field.value !== value) field.value = value;
    }
    for (const each of against.options)
      each.disabled = Boolean(state.run) && each.value === state.run;
    form.oninput = (event) => {
      const { name, type, checked, value } = /** @type {HTMLInputElement} */ (event.target);
      const next = {
        ...state,
        at: "cases",
        page: "",
        [name]: type === "checkbox" ? (checked ? "1" : "") : value,
      };
      if (name === "against" && !next.run)
        next.run = runs.find(({ id }) => id !== value)?.id ?? value;
      if (!next.run || next.run === next.against) Object.assign(next, { against: "", flip: "" });
      // As an editor undoes: letters in a row are one step, and taking some back starts another.
      const composing = event instanceof InputEvent && event.isComposing;
      const now = {
        time: Date.now(),
        deleted: value.length < state.q.length && state.q.startsWith(value),
      };
      const goesOn = composing || value.startsWith(state.q) || (now.deleted && typed?.deleted);
      go(address(next), Boolean(name === "q" && typed && goesOn && now.time - typed.time < PAUSE));
      if (name === "q") typed = now;
    };
  }
  return { element: form, draw };
}

/**
 * A case can have several answers, so both are counted where they could be confused.
 * @param {View} view
 */
export function status({ group, state, cases, columns, picked }) {
  /** @type {Child[]} */
  const text = [`${number(cases.length)} of ${counted(group.cases.length, "case")}`];
  if (state.outcome || state.cell) {
    const answers = cases.flatMap((c) => columns.flatMap((run) => answersTo(run, c)));
    const count = answers.filter(answerFilter(state)).length;
    if (count !== cases.length) text.push(`, with ${counted(count, "such answer")}`);
  }
  if (state.cell && cases.length) {
    const [field, expected, answered] = JSON.parse(state.cell);
    const given = answered === null ? "no label" : ["“", h("bdi", answered), "”"];
    text.push(", where ", h("bdi", field), " should be “", h("bdi", expected), "” and is ", given);
  }
  if (state.look) text.push(`, where ${own(LOOKS, state.look)?.toLowerCase() ?? state.look}`);
  if (state.disagree && picked.length === 1) text.push(", where this run differs from most others");
  return text;
}
