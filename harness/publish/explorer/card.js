// For each set of levels that was swept, its levels by suites, ready for a model card.

import { across, plainAcross } from "./across.js";
import { caveats, notes } from "./caveats.js";
import { copyButton } from "./copy.js";
import { groups, runWithId } from "./data.js";
import { h } from "./dom.js";
import { suiteTitle } from "./heading.js";
import { folded, section } from "./parts.js";
import { lossPlot } from "./plot.js";
import { address } from "./state.js";
import { block } from "./texts.js";

/** @param {Card} card @param {number} index */
export function modelCard(card, index) {
  const source = block(card.markdown);
  return section(
    `card-${index}`,
    card.title,
    card.reference,
    card.answer && h("p.answer", card.answer),
    levels(card),
    lossPlot(card.plots),
    card.files.columns.length > 1 && plainAcross(card.files),
    notes(card.notes),
    caveats(card.caveats),
    h("p.actions", copyButton("Copy as Markdown", card.markdown, source)),
    folded("The Markdown, to paste into a model card", source),
  );
}

/** @param {Card} card */
function levels({ table, suites }) {
  const [corner, ...titles] = table.columns;
  const swept = suites.map(({ manifest, runs, columns: [title] }) => {
    const group = /** @type {Group} */ (groups.find((each) => each.manifest === manifest));
    const at = group.sweeps.findIndex(({ levels }) =>
      levels.every(({ run }) => runs.includes(run)),
    );
    const href = address({ suite: group.id, at: `sweep-${Math.max(0, at)}` });
    return { heading: h("a", { href, title: suiteTitle(group) }, title), title };
  });
  const rows = table.rows.map(([name, ...facts], at) => ({
    heading: h("bdi.name", name),
    cells: [
      ...facts.map((content) => (content === null ? null : { content })),
      ...suites.map(({ runs, columns, rows }) => stacked(runs[at], columns, rows[at])),
    ],
  }));
  return across(corner, [...titles.map((title) => ({ heading: title, title })), ...swept], rows);
}

/** @param {string | null} id @param {string[]} titles @param {(string | null)[]} texts */
function stacked(id, [, ...titles], [figure, ...others]) {
  if (!id) return null;
  const under = others.map((text, at) => {
    const what = titles[at].split(" ").at(-1);
    return text && (what === "verdict" ? h("span.under", text) : h("small.under", what, " ", text));
  });
  return { run: runWithId(id), content: [h("b", figure), under] };
}
