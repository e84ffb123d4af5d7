// A table with a run in each cell. On a phone each row is a list, so nothing hides off the side.

import { runWithId } from "./data.js";
import { h } from "./dom.js";
import { marksOf } from "./names.js";
import { flag, scroller } from "./parts.js";

/**
 * No run is shown without its marks. Those of all a row's runs stand once, beside its name.
 * @param {string} corner
 * @param {{ heading: Child, title: string }[]} columns
 * @param {{ heading: Child, cells: ({ run?: Run, content: Child } | null)[] }[]} rows
 */
export function across(corner, columns, rows, selector = "table.across") {
  const head = columns.map(({ heading }) => h("th", { scope: "col" }, heading));
  const body = rows.map(({ heading, cells }) => {
    const [first = [], ...others] = cells.flatMap((cell) => (cell?.run ? [marksOf(cell.run)] : []));
    const shared = first.filter((mark) => others.every((marks) => marks.includes(mark)));
    const drawn = cells.map((cell, at) => {
      if (!cell) return h("td.none");
      const own = cell.run ? marksOf(cell.run).filter((mark) => !shared.includes(mark)) : [];
      return h("td", { "data-title": columns[at].title }, h("div", cell.content, own.map(flag)));
    });
    return h("tr", h("th", { scope: "row" }, heading, shared.map(flag)), drawn);
  });
  const top = h("tr", h("th", { scope: "col" }, corner), head);
  return scroller(h(selector, h("thead", top), h("tbody", body)));
}

/**
 * One of plain texts.
 * @param {Table} table @param {(string | null)[][]} runs the id of the run in each cell, if any
 */
export function plainAcross({ columns, rows }, selector = "table.across", runs = []) {
  const [corner, ...titles] = columns;
  const headings = titles.map((title) => ({ heading: title, title }));
  const drawn = rows.map(([heading, ...texts], row) => ({
    heading,
    cells: texts.map((content, at) =>
      content === null ? null : { run: runWithId(runs[row]?.[at] ?? ""), content },
    ),
  }));
  return across(corner, headings, drawn, selector);
}
