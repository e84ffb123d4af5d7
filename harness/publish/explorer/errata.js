// What the versions of a suite changed in one case, and the reasons that its author gave.

import { caseIn, evidence, groups } from "./data.js";
import { h } from "./dom.js";
import { directed } from "./texts.js";

/** @type {Record<string, string>} */
const CHANGES = {
  added: "added this case",
  removed: "removed this case",
  input: "changed the input",
  expected: "changed the expected answer",
  details: "changed its details",
};

/**
 * The oldest first. Ids may shift between versions, so each is asked for its own.
 * @param {Case} c
 */
export function changesTo(c) {
  /** @param {Version} version */
  const isOwn = ({ manifests }) => manifests.includes(c.group.manifest);
  const versions = evidence.versions?.find((each) => each.versions.some(isOwn))?.versions ?? [];
  const own = versions.findIndex(isOwn);
  const ids = versions.map(({ manifests }, at) => {
    const group = at === own ? c.group : groups.find((g) => g.manifest === manifests[0]);
    return group && caseIn(group, c)?.id;
  });
  return versions.flatMap(({ name, changes, errata }, at) => {
    const later = at > own;
    const id = ids[later ? at - 1 : at];
    if (!id) return [];
    if (at > 0) {
      const found = changes.filter((each) => (later ? each.was : each.case) === id);
      return found.map(({ what, reasons }) => ({ name, what, reasons }));
    }
    // With no version before it, there are only its author's words.
    const told = errata.filter((each) => each.case === id);
    return told.map(({ reason }) => ({ name, what: [], reasons: [reason ?? null] }));
  });
}

/** @param {Case} c */
export function errata(c) {
  return changesTo(c).map(({ name, what, reasons }) => {
    const done = what.map((each) => CHANGES[each]).join(" and ") || "has an erratum for this case";
    const why = reasons.map((reason) =>
      h("p", reason ? ["Erratum: ", h("bdi", directed(reason))] : "Its erratum is sealed."),
    );
    return h(
      "div.erratum",
      h("b", `Version ${name} ${done}.`),
      why.length ? why : h("p", "It gives no erratum."),
    );
  });
}
