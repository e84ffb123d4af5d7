// Every sweep in one table of levels by suites, ready for a model card.

import { groups } from "./data.js";
import { h } from "./dom.js";
import { suiteLink } from "./heading.js";
import { folded, section, table } from "./parts.js";
import { lossPlot } from "./plot.js";
import { block } from "./texts.js";

/** @param {Card} card */
export function modelCard({ table: { columns, rows }, files, answer, plot, notes, markdown }) {
  const links = groups.filter(({ sweeps }) => sweeps.length).map((g) => suiteLink(g, "sweep-0"));
  return [
    h(
      "div.heading",
      h("h1", "Model card"),
      h("p.description", "What each level of quantization costs, on every suite that was swept."),
      h("nav.contents", { "aria-label": "Sweeps" }, links),
    ),
    section(
      "card",
      "Levels by suites",
      answer,
      table(columns, rows),
      lossPlot(plot),
      files.columns.length > 1 && table(files.columns, files.rows),
      h(
        "ul.notes",
        notes.map((note) => h("li", note)),
      ),
      folded("As Markdown, to paste into a model card", block(markdown)),
    ),
  ];
}
