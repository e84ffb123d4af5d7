// Each run's outcomes and labels, as links to their cases, and what they mean.

import { own, scoredRuns, unique, wording } from "./data.js";
import { h } from "./dom.js";
import { counted, number } from "./figures.js";
import { runLabel } from "./names.js";
import { facts, folded, legend, outcomesOf, SIGNS, section } from "./parts.js";
import { casesAddress } from "./state.js";

/** @param {string} label */
export const meaning = (label) =>
  own(wording.guidance.labels, label) ?? "Given by this suite's own rules.py.";

/**
 * Those that occur.
 * @param {Run[]} runs
 */
export function labelsOf(runs) {
  const counts = runs.flatMap((run) => Object.entries(run.summary.labels));
  return unique(counts.filter(([, count]) => count).map(([label]) => label));
}

/** @param {Group} group */
export function failures(group) {
  const scored = scoredRuns(group);
  if (!scored.length) return undefined;
  const labels = labelsOf(scored);
  const lead = [
    "Counts of answers. Choose one to see its cases.",
    labels.length > 0 && " Labels say more about a failure, and one answer can have several.",
  ];
  const meanings = facts([
    ...outcomesOf(scored).map((name) => term(name, own(wording.outcomes, name))),
    ...labels.map((name) => term(h("code", name), meaning(name))),
  ]);
  const explained = folded("What these mean", meanings);
  return section("failures", "Kinds of failure", lead, scored.map(bars), legend(scored), explained);
}

/** @param {Child} name @param {Child} text @returns {[Child, Child]} */
const term = (name, text) => [name, text];

/** @param {Run} run */
function bars(run) {
  const { outcomes, labels } = run.summary;
  /** @param {string} outcome */
  const link = (outcome) => ({ href: casesAddress(run.group, { run: run.id, outcome }) });
  const parts = Object.entries(outcomes).map(([outcome, count]) => {
    const title = counted(count, `${outcome} answer`);
    const attributes = { style: `flex-grow:${count}`, title, "aria-label": title };
    return h(`a.${outcome}`, attributes, link(outcome), own(SIGNS, outcome), ` ${number(count)}`);
  });
  const chips = Object.entries(labels)
    .filter(([, count]) => count)
    .sort((one, other) => other[1] - one[1])
    .map(([label, count]) =>
      h(
        "a.label",
        { title: meaning(label) },
        link(`label:${label}`),
        label,
        " ",
        h("b", number(count)),
      ),
    );
  return h(
    "div.failure",
    h("span.name", runLabel(run)),
    h("div.stack", parts),
    h("div.labels", chips),
  );
}
