// Names as the page is given them, and the caveats that go wherever a run's name goes.

import { h } from "./dom.js";
import { breakable, flag } from "./parts.js";

/**
 * What sets a manifest apart from the others of its suite.
 * @param {Group} group
 */
export const distinction = (group) => group.words.distinction;

/** @param {Run} run */
export const shortName = (run) => run.name;

/**
 * Among runs of several manifests, each also says which is its own.
 * @param {Run} run @param {Run[]} among
 */
export function nameAmong(run, among) {
  const mixed = among.some((other) => other.group !== run.group);
  return run.name + (mixed ? ` (${distinction(run.group)})` : "");
}

/** @param {Run} run */
export const marksOf = (run) => run.words.marks.map(({ text }) => text);

/**
 * For a column or a bar, which has no room for whole caveats.
 * @param {Run} run @param {Run[]} among
 */
export function runLabel(run, among = []) {
  const notes = run.words.marks.map(({ brief }) => brief).join(", ");
  const name = h("bdi", breakable(nameAmong(run, among), ":"));
  return h("span", { title: run.words.model }, name, notes && [" ", flag(notes)]);
}

/** @param {Run} run @param {Run[]} among */
export function modelName(run, among = []) {
  const name = h("bdi.name", { title: run.words.model }, nameAmong(run, among));
  return h("span.model", name, marksOf(run).map(flag));
}
