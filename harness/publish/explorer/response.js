// What one run said to one case: raw text, thinking, each choice's probability, and the grade.

import { h } from "./dom.js";
import { meaning } from "./failures.js";
import { counted, number } from "./figures.js";
import { flag, folded, meter, outcomeMark, table } from "./parts.js";
import { unescaped } from "./search.js";
import { block, contrasted, directed } from "./texts.js";

/**
 * Repeats that say the same are shown once.
 * @param {Run} run @param {number} index of the case
 */
export function responses(run, index) {
  const answers = run.answers[index];
  if (!answers.length) return h("p.lead", "The run was stopped before this case.");
  const alike = Map.groupBy(answers.keys(), (repeat) => JSON.stringify(answers[repeat]));
  return [...alike.values()].map((repeats) => {
    const which = `${repeats.length > 1 ? "repeats" : "repeat"} ${repeats.join(", ")}`;
    return response(answers[repeats[0]], run.group.cases[index], answers.length > 1 && which);
  });
}

/** @param {Answer} answer @param {Case} c @param {Child} repeats */
function response(answer, c, repeats) {
  const { outcome, labels, reason, failed, reused } = answer;
  const measures = Object.entries(answer.measures);
  const measured = h("p.lead", measures.map(([name, n]) => `${name} ${number(n)}`).join(" · "));
  if (outcome === "measured") return h("div.response", measured);
  return h(
    "div.response",
    h(
      "p.verdict",
      outcomeMark(outcome),
      h("b", outcome),
      repeats && h("small", repeats),
      labels.map((label) => h("span.label", { title: meaning(label) }, label)),
      reused && flag(`reused from run ${reused}`),
    ),
    answer.choices ? probabilities(answer, c) : written(answer),
    reason && h("p.lead", `Not compared: ${reason}.`),
    failed.length > 0 &&
      h(
        "p.lead",
        "Failed checks: ",
        failed.map((name, at) => [at > 0 && ", ", h("bdi", name)]),
      ),
    measures.length > 0 && folded("Measures", measured),
  );
}

/** @param {Answer} answer */
function written({ thinking, turns, differences }) {
  return [
    thinking &&
      folded(
        `Thinking, ${counted([...thinking].length, "character")}`,
        block(thinking, [], "pre.thinking"),
      ),
    turns.map((text) => (text ? reply(text) : h("p.lead", "The reply is empty."))),
    differences.length > 0 &&
      table(["Field", "Expected", "Answered"], differences.map(difference), "table.figures.fields"),
  ];
}

/**
 * As it came, and also legibly if it spells letters as escapes.
 * @param {string} text
 */
function reply(text) {
  const legible = unescaped(text);
  const hidden = /\\u(?!00[0-7])[0-9a-fA-F]{4}/.test(text);
  return [
    block(text, [], "pre.raw"),
    hidden && [h("p.lead", "With its escapes read:"), block(legible, [], "pre.legible")],
  ];
}

/** @param {Difference} found */
function difference({ path, expected, observed, shared }) {
  const sides =
    expected !== undefined && observed !== undefined
      ? contrasted(expected, observed)
      : [expected, observed].map((text) => text && directed(text));
  const steps = path.split(/([.[\]])/).map((step) => step && h("bdi", step));
  return [
    [h("code", steps), shared > 0 && h("small", ` without ${counted(shared, "shared item")}`)],
    ...sides.map((side) => (side ? h("code", side) : h("em", "absent"))),
  ];
}

/** @param {Answer} answer @param {Case} c */
function probabilities({ choices = [], chosen }, c) {
  const rows = choices.map(([logprob, tokens, share], at) => [
    [
      h("bdi", c.choices?.[at]),
      at === chosen && [" ", h("span.label", "chosen")],
      [c.expected, ...(c.accept ?? [])].includes(String(at)) && [
        " ",
        h("span.label.correct", "expected"),
      ],
    ],
    meter(share, likelihood(share, choices.length)),
    [logprob.toFixed(3), " ", h("small", counted(tokens, "token"))],
  ]);
  const likelier =
    chosen !== undefined && choices.some(([logprob]) => logprob > choices[chosen][0]);
  return [
    rows.length > 0 &&
      table(["Choice", "Share of probability", "Log-probability"], rows, "table.figures.choices"),
    likelier && h("p.lead", "The score takes the choice that is likeliest for its length."),
  ];
}

/** @param {number} share @param {number} among how many choices */
function likelihood(share, among) {
  if (among === 1) return "100%";
  return share < 0.001 ? "under 0.1%" : `${Math.min(100 * share, 99.9).toFixed(1)}%`;
}
