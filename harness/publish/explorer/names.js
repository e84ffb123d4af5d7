// What manifests and runs are called, and the caveats that go wherever a run's name goes.

import { groups, own, unique } from "./data.js";
import { h } from "./dom.js";
import { counted } from "./figures.js";
import { breakable, flag } from "./parts.js";

/**
 * What sets a manifest apart from the others of its suite.
 * @param {Group} group
 */
export function distinction(group) {
  const twins = groups.filter(({ suite }) => suite === group.suite);
  const part = group.subset && `subset of ${counted(group.cases.length, "case")}`;
  const alike = twins.filter((g) => g.variant === group.variant && !g.subset === !group.subset);
  const variant = group.variant ?? (twins.some((twin) => twin.variant) && "base");
  const words = differences(group, alike);
  const same = alike.filter((twin) => String(differences(twin, alike)) === String(words));
  const sized = same.filter((twin) => twin.cases.length === group.cases.length);
  const size = sized.length < same.length && counted(group.cases.length, "case");
  const digest = sized.length > 1 && `manifest ${group.id.slice(0, 6)}`;
  return [variant, ...words, part || size, digest].filter(Boolean).join(", ");
}

/**
 * Settings and params by their values; texts by a number for each wording.
 * @param {Group} group @param {Group[]} twins
 */
function differences(group, twins) {
  /** @param {(twin: Group) => Record<string, unknown>} of @param {boolean} numbered */
  const told = (of, numbered) =>
    unique(twins.flatMap((twin) => Object.keys(of(twin)))).flatMap((key) => {
      /** @param {Group} twin */
      const value = (twin) => String(own(of(twin), key) ?? "default");
      const values = unique(twins.map(value));
      const shown = numbered ? values.indexOf(value(group)) + 1 : value(group).slice(0, 24);
      return values.length > 1 ? [`${key} ${shown}`] : [];
    });
  const params = told((twin) => twin.params, false);
  // A param rewrites the texts that use it, so it is the better name for the change.
  const texts = params.length ? [] : told((twin) => ({ ...twin.parts, settings: "" }), true);
  return [...params, ...told((twin) => twin.settings, false), ...texts];
}

/**
 * Without its hub and owner, unless two runs would then look alike.
 * @param {Run} run
 */
export function shortName(run) {
  /** @param {Run} other */
  const short = (other) => other.name.replace(/^hf:[^/]+\//, "");
  const twin = run.group.runs.some((other) => other !== run && short(other) === short(run));
  return twin ? run.name : short(run);
}

/**
 * Among runs of several manifests, each also says which is its own.
 * @param {Run} run @param {Run[]} among
 */
export function nameAmong(run, among) {
  const mixed = among.some((other) => other.group !== run.group);
  return shortName(run) + (mixed ? ` (${distinction(run.group)})` : "");
}

/**
 * For a column or a bar, which has no room for whole caveats.
 * @param {Run} run @param {Run[]} among
 */
export function runLabel(run, among = []) {
  const notes = [
    run.info.origin === "elsewhere" && "elsewhere",
    !run.frozen_first && "not frozen first",
    !!run.info.identity.cache_type && `${run.info.identity.cache_type} cache`,
    run.info.status === "stopped" && "stopped",
  ].filter(Boolean);
  const name = h("bdi", breakable(nameAmong(run, among), ":"));
  return h("span", { title: run.name }, name, notes.length > 0 && [" ", flag(notes.join(", "))]);
}

/** @param {Run} run @param {Run[]} among */
export function modelName(run, among = []) {
  const { origin, preflight } = run.info;
  const unconfirmed = preflight.unconfirmed.join(", ");
  return h(
    "span.model",
    h("bdi.name", { title: run.name }, nameAmong(run, among)),
    origin === "elsewhere"
      ? flag("produced elsewhere, settings unconfirmed")
      : unconfirmed && flag(`unconfirmed: ${unconfirmed}`),
    !run.frozen_first && flag("not frozen first"),
    !!run.info.identity.cache_type && flag(`${run.info.identity.cache_type} cache`),
    run.info.status === "stopped" && flag("stopped early"),
  );
}
