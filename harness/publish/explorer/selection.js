// From a state to what it selects: a manifest, some of its runs and some of its cases.

import {
  answeredRuns,
  answersTo,
  caseOf,
  comparableRuns,
  groups,
  own,
  passes,
  unique,
} from "./data.js";
import { mentioned, searchFor } from "./search.js";
import { EMPTY } from "./state.js";

/**
 * What the page does not have is dropped, so that no later step carries it along.
 * @param {State} asked @returns {View}
 */
export function select(asked) {
  const named = groups.find(({ id }) => id === asked.suite);
  const group = named ?? groups[0];
  const state = { ...(named || !asked.suite ? asked : EMPTY), suite: group.id };
  const first = answeredRuns(group).find(({ id }) => id === state.run);
  const second = comparableRuns(group).find((run) => run.id === state.against && run !== first);
  const picked = first ? (second ? [first, second] : [first]) : [];
  const open = group.cases.find(({ id }) => id === state.case);
  const found = { run: first?.id ?? "", against: picked[1]?.id ?? "", case: open?.id ?? "" };
  Object.assign(state, found, picked.length < 2 && { flip: "" });
  const keys = /** @type {const} */ (["suite", "run", "against", "case"]);
  const stale = keys.some((key) => asked[key] && asked[key] !== state[key]);
  const columns = picked.length ? picked : answeredRuns(group);
  const search = searchFor(state.q);
  const cases = matching(group, state, columns, search);
  return { state, stale, group, picked, columns, search, open, cases };
}

/**
 * Whether an answer is one of those that the filters ask for.
 * @param {State} state
 */
export function answerFilter({ outcome, cell }) {
  return (/** @type {Answer} */ answer) =>
    (!outcome ||
      outcome === answer.outcome ||
      (outcome === "failed" && answer.outcome !== "correct") ||
      answer.labels.some((label) => outcome === `label:${label}`)) &&
    (!cell || (answer.classes ?? []).some((found) => JSON.stringify(found) === cell));
}

/**
 * As `harness compare` counts it.
 * @param {Run[]} runs @param {Case} c @returns {Flip | undefined}
 */
export function flipOf(runs, c) {
  const [before, after] = runs.map((run) => answersTo(run, c));
  if (!before.length || !after.length || !caseOf(runs[1], c, "paired")) return undefined;
  const gain = passes(after) * before.length - passes(before) * after.length;
  if (gain) return gain < 0 ? "right_to_wrong" : "wrong_to_right";
  const [one, other] = [before, after].map((answers) => {
    const wrong = answers.filter(({ outcome }) => outcome !== "correct");
    return String(unique(wrong.map(telling(runs, c))).sort());
  });
  return one === other ? undefined : "wrong_to_other_wrong";
}

/**
 * What tells these runs' answers apart. `same` is numbered by id, so it fails a renumbered case.
 * @param {Run[]} runs @param {Case} c @returns {(answer: Answer) => string}
 */
function telling(runs, c) {
  if (runs.every((run) => caseOf(run, c)?.id === c.id)) return ({ same }) => String(same);
  return ({ outcome, differences, turns }) =>
    outcome === "correct" ? "" : JSON.stringify(differences.length ? differences : turns);
}

/**
 * All that a search looks at for one row of the grid.
 * @param {Case} c @param {Run[]} runs
 */
export function partsOf(c, runs) {
  const twins = runs.flatMap((run) => (run.group !== c.group && caseOf(run, c)) || []);
  return [c, ...twins, ...runs.map((run) => answersTo(run, c))];
}

/** @param {Group} group @param {State} state @param {Run[]} columns @param {Search} search */
function matching(group, state, columns, search) {
  const wanted = answerFilter(state);
  const all = answeredRuns(group);
  const listed = new Set(own(group.review?.cases, state.look));
  return group.cases.filter(
    (c) =>
      (!state.family || c.family === state.family) &&
      (!(state.outcome || state.cell) || columns.some((run) => answersTo(run, c).some(wanted))) &&
      (!state.look || listed.has(c.id)) &&
      (!state.flip || flipOf(columns, c) === state.flip) &&
      (!state.disagree ||
        (columns.length > 1 ? disagree(columns, c) : standsOut(columns[0], all, c))) &&
      (!search.words.length || mentioned(search, partsOf(c, columns))),
  );
}

/**
 * A run that was not asked disagrees with none.
 * @param {Run[]} runs @param {Case} c
 */
function disagree(runs, c) {
  const told = telling(runs, c);
  const said = runs.map((run) => answersTo(run, c).map((answer) => answer.outcome + told(answer)));
  return unique(said.map((answers) => String(answers.sort())).filter(Boolean)).length > 1;
}

/**
 * Whether it differs from most of the other runs.
 * @param {Run} run @param {Run[]} all @param {Case} c
 */
function standsOut(run, all, c) {
  const others = all.filter((other) => other !== run && answersTo(other, c).length);
  return 2 * others.filter((other) => disagree([run, other], c)).length > others.length;
}
