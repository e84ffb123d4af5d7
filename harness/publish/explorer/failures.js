// Each run's outcomes and labels, as links to their cases, and what they mean.

import { own, scoredRuns, unique, wording } from "./data.js";
import { h } from "./dom.js";
import { counted, number } from "./figures.js";
import { runLabel } from "./names.js";
import { facts, folded, legend, outcomesOf, SIGNS, section } from "./parts.js";
import { casesAddress } from "./state.js";

const LABELS = {
  code_fence: "The JSON is inside a code fence.",
  cut_off: "The reply ended before the answer was whole.",
  duplicate_key: "An object has the same key twice.",
  empty: "The reply is empty.",
  extra_argument: "A call has an argument that was not expected.",
  extra_call: "There are more calls than were expected.",
  extra_field: "The answer has a field that was not expected.",
  extra_text: "There is other text around the JSON.",
  invalid_number: "It has NaN, an infinity or a number out of range.",
  malformed_call: "A tool call cannot be read.",
  missing_argument: "A call lacks an expected argument.",
  missing_call: "There are fewer calls than were expected.",
  no_answer: "The suite's pattern finds no answer in the text.",
  no_call: "A call was expected, and the model made none.",
  no_logprobs: "A scored text has no log-probability.",
  not_json: "The reply is not JSON.",
  over_limit: "The reply is too long, or nested too deeply.",
  refusal: "The model declines in prose.",
  repetition: "The runtime stopped a model that was looping.",
  right_if_lenient: "The answer would be right under a more lenient reading. That earns nothing.",
  schema_violation: "The JSON breaks the answer's schema.",
  thinking_used_cap: "Thinking used up the output tokens.",
  unclosed_json: "The model stopped inside its JSON.",
  unknown_tool: "It calls a tool that was not offered.",
  wrong_argument: "It calls the right tool, and an argument has the wrong value.",
  wrong_tool: "It calls another tool than the expected one.",
};

/** @param {string} label */
export const meaning = (label) => own(LABELS, label) ?? "Given by this suite's own rules.py.";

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
