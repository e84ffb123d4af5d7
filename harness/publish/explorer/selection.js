// From a state to what it selects: a manifest, some of its runs and some of its cases.

import { answeredRuns, comparableRuns, groups, own, passes, unique } from "./data.js";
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
  return { state, stale, group, picked, columns, open, cases: matching(group, state, columns) };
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
  const [before, after] = runs.map((run) => run.answers[c.index]);
  if (!before.length || !after.length) return undefined;
  const gain = passes(after) * before.length - passes(before) * after.length;
  if (gain) return gain < 0 ? "right_to_wrong" : "wrong_to_right";
  const [one, other] = [before, after].map((answers) => {
    const wrong = answers.filter(({ outcome }) => outcome !== "correct");
    return String(unique(wrong.map(({ same }) => same)).sort());
  });
  return one === other ? undefined : "wrong_to_other_wrong";
}

/** @param {Group} group @param {State} state @param {Run[]} columns */
function matching(group, state, columns) {
  const words = folded(state.q).split(/\s+/).filter(Boolean);
  const wanted = answerFilter(state);
  const all = answeredRuns(group);
  const listed = new Set(own(group.review?.cases, state.look));
  return group.cases.filter(
    (c) =>
      (!state.family || c.family === state.family) &&
      (!(state.outcome || state.cell) ||
        columns.some((run) => run.answers[c.index].some(wanted))) &&
      (!state.look || listed.has(c.id)) &&
      (!state.flip || flipOf(columns, c) === state.flip) &&
      (!state.disagree ||
        (columns.length > 1 ? disagree(columns, c) : standsOut(columns[0], all, c))) &&
      words.every((word) => mentions(c, columns, word)),
  );
}

/**
 * Empty where a stopped run was not asked.
 * @param {Run} run @param {Case} c
 */
function said(run, c) {
  return String(run.answers[c.index].map(({ outcome, same }) => outcome + same).sort());
}

/** @param {Run[]} runs @param {Case} c */
function disagree(runs, c) {
  return unique(runs.map((run) => said(run, c)).filter(Boolean)).length > 1;
}

/**
 * Whether it differs from most of the other runs.
 * @param {Run} run @param {Run[]} all @param {Case} c
 */
function standsOut(run, all, c) {
  const others = all.filter((other) => other !== run && said(other, c));
  return 2 * others.filter((other) => disagree([run, other], c)).length > others.length;
}

/** @param {string} text */
const folded = (text) => text.normalize("NFKC").toLowerCase();

/** @type {Map<Case | Answer[], string>} */
const searchable = new Map();

/** @param {Case} c @param {Run[]} runs @param {string} word */
function mentions(c, runs, word) {
  /** @param {Case | Answer[]} part */
  const has = (part) => {
    if (!searchable.has(part)) searchable.set(part, folded(textsOf(part).join("\n")));
    return searchable.get(part)?.includes(word);
  };
  return has(c) || runs.some((run) => has(run.answers[c.index]));
}

/** @param {Case | Answer[]} part */
function textsOf(part) {
  if (Array.isArray(part)) return part.flatMap((a) => [a.thinking, ...a.turns, ...a.labels]);
  const { id, pair, family, input, expected, rationale, meta, choices = [], accept = [] } = part;
  return [id, pair, family, input, expected, rationale, meta, ...choices, ...accept];
}
