// How a reader checks the page: the hashes, the grades, the signature and a replay of each run.

import { copyButton } from "./copy.js";
import { groups, wording } from "./data.js";
import { h } from "./dom.js";
import { suiteTitle } from "./heading.js";
import { file } from "./method.js";
import { folded, section } from "./parts.js";
import { block } from "./texts.js";

const { guidance } = wording;

/**
 * The steps are the same in every view.
 * @param {Group[]} shown those whose replays it lists
 */
export function checking(shown) {
  const lists = shown.flatMap((group) => {
    const found = guidance.replays[groups.indexOf(group)];
    const list = h("ul.replays", found.map(replay));
    if (!found.length) return [];
    return shown.length > 1 ? folded(suiteTitle(group), list) : list;
  });
  const steps = guidance.steps.map(step);
  steps.at(-1)?.append(...lists);
  return section("checking", "Check it yourself", guidance.limits, h("ol.checks", steps));
}

/** @param {Step} found */
function step({ title, text, command, files }) {
  const links = files.map((path) => [" ", file(path, path)]);
  return h(
    "li",
    h("h3", title),
    h("p.lead", text, links.length > 0 && [" See", links, "."]),
    command && commandBox(command),
  );
}

/** @param {Replay} found */
function replay({ name, promise, exact, text, command }) {
  return h(
    "li",
    h("span.model", h("bdi.name", name), h(exact ? "span.label.correct" : "span.label", promise)),
    h("p.lead", text),
    commandBox(command),
  );
}

/** @param {string} command */
function commandBox(command) {
  const box = block(command, [], "pre.command");
  return h("div.copyable", box, copyButton("Copy", command, box));
}
