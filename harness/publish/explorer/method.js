// What a manifest froze, and what each run recorded about its model and runtime.

import { isMeasured } from "./data.js";
import { h } from "./dom.js";
import { counted, moment } from "./figures.js";
import { facts, folded, section } from "./parts.js";
import { block } from "./texts.js";

/**
 * A link to a file of the bundle.
 * @param {string} path
 */
export function file(path, text = path.split("/").at(-1)) {
  return h("a", { href: `./${path.split("/").map(encodeURIComponent).join("/")}` }, text);
}

/** @param {Group} group */
export function method(group) {
  const rule = group.score.join(" and ") || "comparison with the expected answer";
  const { folder } = group.runs[0];
  return section(
    "method",
    "Method",
    "The cases, prompts, grading and settings are frozen under one digest.",
    facts([
      ["Manifest", [h("code", group.manifest), group.sealed && " (sealed)"]],
      ["Settings", listed(group.settings)],
      ["Params", listed(group.params)],
      ["Subset", group.words.subset],
      ["Chosen in advance", group.chosen.join(", ")],
      ["Correct if it passes", !isMeasured(group) && rule],
      ["The suite's own rules", group.parts.rules && folder && file(`${folder}/suite/rules.py`)],
    ]),
    group.instructions && folded("Instructions", block(group.instructions)),
    group.schema && folded("Answer schema", block(group.schema)),
    group.runs.map((run) => folded(["Run of ", h("bdi", run.name)], runFacts(run))),
  );
}

/** @param {object} values */
function listed(values) {
  return Object.entries(values)
    .map((pair) => pair.join(" "))
    .join(", ");
}

/** @param {Run} run */
function runFacts({ info, summary, folder, arithmetic }) {
  const { identity, preflight, reuse = [] } = info;
  /** @param {string} [value] */
  const digest = (value) => value && h("code", value);
  const sources = reuse.map(({ run }) => run).join(", ");
  const files = ["run.json", "records.jsonl", "manifest.json"];
  return facts([
    ["Model", identity.model],
    ["Hub commit", digest(identity.commit)],
    ["Runtime", [identity.runtime, identity.runtime_version].filter(Boolean).join(" ")],
    ["Arithmetic", arithmetic],
    ["Device", identity.device],
    ["Quantization", identity.quantization],
    ["Cache type", identity.cache_type],
    ["Weights", digest(identity.weights)],
    ["Chat template", digest(identity.chat_template)],
    ["Started", moment(info.started)],
    ["Reused", summary.reused && `${counted(summary.reused.records, "answer")} of run ${sources}`],
    ["Unconfirmed", preflight.unconfirmed.join(", ")],
    ["Checked only after generation", preflight.unenforced.join(", ")],
    ["Warnings", preflight.warnings.join(" ")],
    ["Interruptions", info.interruptions.map((stop) => stop.reason).join(" ")],
    ["Files", folder && files.map((name) => [file(`${folder}/${name}`), " "])],
  ]);
}
