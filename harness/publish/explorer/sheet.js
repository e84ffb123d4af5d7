// All about one case, beside the rest of its pair: inputs, expected answers and every response.
// Where manifests word it or grade it differently, each run stands under its own version of it.

import { caseOf, comparableRuns, isMeasured, own, unique } from "./data.js";
import { h } from "./dom.js";
import { errata } from "./errata.js";
import { counted } from "./figures.js";
import { verdicts } from "./grid.js";
import { distinction, modelName } from "./names.js";
import { flag, folded } from "./parts.js";
import { responses } from "./response.js";
import { block, directed } from "./texts.js";
import { askedIn, expectedIn } from "./twins.js";

const MOST_HALVES = 3;
const MOST_OPEN = 12; // responses; with more, each run is one line until it is opened
const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];

/** @param {View} view @param {Case} open */
export function sheet({ group, picked }, open) {
  const others = (open.halves ?? []).filter((c) => c !== open).slice(0, MOST_HALVES - 1);
  const halves = [open, ...others].sort((one, other) => one.index - other.index);
  const runs = unique([...picked, ...comparableRuns(group)]).filter((run) => caseOf(run, open));
  const few = runs.length * halves.length * group.settings.repeats <= MOST_OPEN;
  /** @param {Run | undefined} run */
  const halvesOf = (run) => halves.map((c) => (run ? caseOf(run, c) : c));
  /** @param {Run | undefined} run @param {(c: Case) => string} part */
  const keyOf = (run, part) => JSON.stringify(halvesOf(run).map((c) => c && part(c)));
  /** @param {Run | undefined} run @param {(c: Case, at: number) => Child} cell */
  const across = (run, cell, selector = "div.halves") =>
    h(
      selector,
      { style: `--columns:${halves.length}` },
      halvesOf(run).map((c, at) =>
        h(
          halves[at] === open ? "span.half.chosen" : "span.half",
          others.length > 0 && h("bdi.which", (c ?? halves[at]).id),
          c ? cell(c, at) : h("p.lead", "This manifest does not have the case."),
        ),
      ),
    );
  /** @param {Run | undefined} run */
  const inputs = (run) => [
    h("h3", "Input", others.length > 0 && h("small", "what differs is marked")),
    across(run, question),
  ];
  /** @param {Run} run @param {Run | undefined} first the one whose prompt is shown above */
  const answered = (run, first) =>
    h(
      "details.answered",
      { open: picked.length ? picked.includes(run) : few || run === first },
      h(
        "summary",
        modelName(run, runs),
        across(run, (c) => verdicts(run, c), "span.halves"),
      ),
      across(run, (c, at) => [
        askedOtherwise(c, halvesOf(reworded ? first : undefined)[at] ?? c),
        responses(run, c.index),
      ]),
    );
  // The manifest's own version comes first, also if no run has answered it.
  const versions = [
    ...Map.groupBy(
      [undefined, ...runs],
      (run) => keyOf(run, askedIn) + keyOf(run, expectedIn),
    ).values(),
  ];
  const reworded = unique(versions.map(([first]) => keyOf(first, askedIn))).length > 1;

  /** @param {(Run | undefined)[]} members */
  function version(members) {
    const [first] = members;
    const its = members.filter((run) => run !== undefined);
    const all = its.map((run) => answered(run, first ?? its[0]));
    const two = versions.length === 1 && its.filter((run) => picked.includes(run)).length === 2;
    return [
      h("div", !isMeasured(group) && [h("h3", "Expected"), across(first, expected)]),
      h(
        "div",
        its.length > 0 && h("h3", isMeasured(group) ? group.words.figure : "Answers"),
        two ? [h(others.length ? "div" : "div.sides", all.slice(0, 2)), all.slice(2)] : all,
      ),
    ];
  }

  /** @param {(Run | undefined)[]} members */
  function titled(members) {
    const manifests = unique(members.map((run) => run?.group ?? group));
    const twin = (members[0] && caseOf(members[0], open)) ?? open;
    const title = h(
      "div.title",
      h("h3", manifests.map((each) => distinction(each) || each.suite).join("; ")),
      twin === open && h("small", "this tab"),
      twin.id !== open.id && h("small", "as case ", h("bdi", twin.id)),
      expectedIn(twin) !== expectedIn(open) && flag("graded against another answer"),
    );
    return h("div.version", title, h("div", reworded && inputs(members[0])), version(members));
  }

  return [
    errata(open),
    others.length > 0 &&
      versions.length === 1 &&
      across(undefined, (c) => c === open && h("small", "this case"), "div.halves.names"),
    !reworded && inputs(undefined),
    versions.length > 1 ? h("div.sides", versions.map(titled)) : version(versions[0]),
  ];
}

/** @param {Case} c */
function question(c) {
  const shots = (c.shots ?? []).flatMap((id) => own(c.group.shots, id) ?? []);
  const examples = shots.map(({ input, expected }) => block(`${input}\n→ ${expected}`));
  return [
    block(c.input, c.marks, "pre.input"),
    options(c),
    c.tools && folded(counted(c.tools.length, "tool"), block(c.tools.join("\n"))),
    c.prompt && folded("As the prompt words it", block(c.prompt)),
    shots.length > 0 && folded(`${counted(shots.length, "worked example")} before it`, examples),
    c.meta && folded("Meta", block(c.meta)),
  ];
}

/**
 * Choices that are only letters stand in the input itself.
 * @param {Case} c
 */
function options({ choices = [], group }) {
  if (choices.every((choice, at) => choice === LETTERS[at])) return undefined;
  const items = choices.map((choice, at) =>
    h(
      "li",
      h("b", group.words.indexed ? "•" : `${LETTERS[at]}.`),
      " ",
      h("span", directed(choice)),
    ),
  );
  return h("ul.options", { "aria-label": "Options" }, items);
}

/**
 * The instructions and the prompt of a run, where they are not those of the case above it.
 * @param {Case} c @param {Case} above
 */
function askedOtherwise({ group, prompt, input }, above) {
  return [
    group.instructions !== above.group.instructions &&
      folded("Its other instructions", group.instructions ? block(group.instructions) : "None."),
    prompt !== above.prompt && folded("Its other prompt", block(prompt ?? input)),
  ];
}

/** @param {Case} c */
function expected({ group, choices = [], expected, accept, rationale }) {
  /** @param {string} answer @param {string} [selector] */
  function worded(answer, selector) {
    if (group.words.indexed) return block(choices[Number(answer)] ?? answer, [], selector);
    // A letter, bare or as the answer's only field.
    const letter = answer.match(/(?:^|: ")([A-Z])(?:"})?$/)?.[1] ?? "";
    const choice = choices[LETTERS.indexOf(letter)];
    return [
      block(answer, [], selector),
      choice && choice !== letter && h("p.lead.option", `${letter} is `, h("bdi", choice)),
    ];
  }
  return [
    worded(expected, "pre.expected"),
    accept && [h("p.lead", "Also accepted:"), accept.map((answer) => worded(answer))],
    rationale && h("p.lead.rationale", directed(rationale)),
  ];
}
