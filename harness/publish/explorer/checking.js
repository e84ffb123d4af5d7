// How a reader checks the page: the hashes, the grades, the signature and a replay of each run.

import { answeredRuns, wording } from "./data.js";
import { h } from "./dom.js";
import { file } from "./method.js";
import { shortName } from "./names.js";
import { section } from "./parts.js";
import { block } from "./texts.js";

/** @param {Group} group */
export function checking(group) {
  const published = group.runs[0].folder !== null;
  const replays = answeredRuns(group).map(replayStep);
  const lead =
    "Hashes show that the files are consistent. Only a replay shows that a model wrote the " +
    "text, and only a signature shows who published it.";
  return section(
    "checking",
    "Check it yourself",
    lead,
    published
      ? bundleSteps()
      : step(
          "Not a published bundle",
          "Nothing here was regraded. In place of RUN, give a run's folder.",
          "harness verify RUN",
        ),
    group.parts.rules &&
      step(
        "The suite's own code",
        "If harness does not know this suite's rules.py, read it and add --trust-code.",
      ),
    replays.length > 0 && [h("h3", "Replay the answers"), h("ul.replays", replays)],
  );
}

function bundleSteps() {
  return [
    step(
      "Hashes, grades and scores",
      [
        "In this page's folder, with Python 3.11 or later alone. Read ",
        file("verify.py"),
        " first.",
      ],
      "python3 -I -S verify.py",
    ),
    step(
      "Prompts, statistics and this page's data",
      "With harness, and no model or network.",
      "harness verify .",
    ),
    wording.signed
      ? step(
          "The signature",
          [
            "This bundle is signed, in ",
            file("signature.dsse"),
            ". Get the publisher's public key from somewhere that you trust, not from here.",
          ],
          "harness verify . --key KEY",
        )
      : step("The signature", "This bundle is not signed, so nothing shows who published it."),
  ];
}

/** @param {string} title @param {Child} text @param {string} [command] */
function step(title, text, command) {
  return [h("h3", title), h("p.lead", text), command && block(command, [], "pre.command")];
}

/** @param {Run} run */
function replayStep(run) {
  const [title, text, options] = replayOf(run);
  const anywhere = run.arithmetic === "portable" && run.info.origin === "harness";
  return h(
    "li",
    h(
      "span.model",
      h("bdi.name", shortName(run)),
      h(anywhere ? "span.label.correct" : "span.label", title),
    ),
    h("p.lead", text),
    block(`harness verify ${run.folder ?? "RUN"} --replay${options}`, [], "pre.command"),
  );
}

/** @param {Run} run */
function replayOf({ info, arithmetic }) {
  // A name with no scheme was a file on the publisher's machine.
  const weights = /^[a-z-]+:/.test(info.identity.model) ? "" : " -m FILE.gguf";
  if (info.origin === "elsewhere") {
    return [
      "may not repeat",
      "The text was produced elsewhere. Name the model to try.",
      " -m MODEL",
    ];
  }
  if (arithmetic === "portable") {
    return [
      "replays anywhere",
      "In portable arithmetic, every token and log-probability must repeat on any machine.",
      weights,
    ];
  }
  if (arithmetic) {
    return [
      "replays on a like machine",
      "It used llama.cpp's own arithmetic. Elsewhere, a replay can show only " +
        "that each token is within rounding.",
      ` --allow-rounding${weights}`,
    ];
  }
  const text = "A server wrote it, and a server need not repeat itself.";
  return info.identity.weights
    ? [
        "may not repeat",
        `${text} With its weights, a replay can show that each token is within rounding.`,
        " --allow-rounding -m FILE.gguf",
      ]
    : ["may not repeat", `${text} It did not record its weights.`, " --host URL"];
}
