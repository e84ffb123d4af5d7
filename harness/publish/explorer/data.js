// The embedded evidence and its wording, with their parts linked to each other.

import { byId } from "./dom.js";
import { twinsIn } from "./twins.js";

/** @type {Evidence} */
export const evidence = JSON.parse(byId("evidence").textContent ?? "");
/** @type {Wording} */
export const wording = JSON.parse(byId("wording").textContent ?? "");
export const groups = evidence.groups;

for (const [at, group] of groups.entries()) {
  group.words = wording.groups[at];
  const { runs, sweeps } = group.words;
  const pairs = Map.groupBy(group.cases, (c) => c.pair);
  group.id = group.manifest.replace("sha256:", "").slice(0, 12);
  for (const [index, c] of group.cases.entries()) {
    const halves = (c.pair && pairs.get(c.pair)) || [];
    const marks = wording.marks[at][index];
    Object.assign(c, { group, index, marks }, halves.length > 1 && { halves });
  }
  for (const [index, run] of group.runs.entries()) {
    Object.assign(run, { id: run.info.id, group, words: runs[index] });
  }
  for (const [index, sweep] of group.sweeps.entries()) sweep.words = sweeps[index];
}

/** @template T @param {T[]} values */
export const unique = (values) => [...new Set(values)];

/**
 * A name such as "constructor" is found only if it is there.
 * @type {<T>(table: Record<string, T> | undefined, key: string) => T | undefined}
 */
export const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);

/** @param {string} id */
export const runWithId = (id) => groups.flatMap((group) => group.runs).find((run) => run.id === id);

/** @param {Group} group */
export const scoredRuns = (group) => group.runs.filter((run) => run.summary.score);

/**
 * Those too that a sweep stopped, which have answers and no score.
 * @param {Group} group
 */
export const answeredRuns = (group) => group.runs.filter((run) => run.answers.length);

/**
 * Whether its cases have a measure each, and neither pass nor fail.
 * @param {Group} group
 */
export const isMeasured = (group) => !group.words.counted;

/** @param {Answer[]} answers */
export const passes = (answers) => answers.filter(({ outcome }) => outcome === "correct").length;

/** @type {Map<Group, Map<Group, Twins>>} */
const siblings = new Map();

/**
 * The suite's other manifests that have some of the same cases, however they ask or grade them.
 * @param {Group} group
 */
function twinsOf(group) {
  /** @param {Group} other */
  const related = (other) =>
    other !== group &&
    other.suite === group.suite &&
    !other.subset === !group.subset &&
    isMeasured(other) === isMeasured(group);
  const found =
    siblings.get(group) ??
    new Map(groups.filter(related).map((other) => [other, twinsIn(group, other)]));
  siblings.set(group, found);
  return found;
}

/** @param {Group} group */
export const siblingsOf = (group) =>
  [...twinsOf(group)].filter(([, { beside }]) => beside.size).map(([other]) => other);

/**
 * The runs that can be set beside each other, case by case.
 * @param {Group} group
 */
export const comparableRuns = (group) => [group, ...siblingsOf(group)].flatMap(answeredRuns);

/** @param {Group} group @param {Case} c @param {keyof Twins} how */
export const caseIn = (group, c, how = "beside") =>
  group === c.group ? c : twinsOf(c.group).get(group)?.[how].get(c);

/**
 * A case as this run was asked it and graded on it.
 * @param {Run} run @param {Case} c @param {keyof Twins} [how]
 */
export const caseOf = (run, c, how) => caseIn(run.group, c, how);

/** @type {Answer[]} */
const NOT_ASKED = [];

/** @param {Run} run @param {Case} c */
export const answersTo = (run, c) => run.answers[caseOf(run, c)?.index ?? -1] ?? NOT_ASKED;
