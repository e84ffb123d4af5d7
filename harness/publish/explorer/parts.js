// The parts that every view is built from.

import { own } from "./data.js";
import { h, scrolling } from "./dom.js";

/** Each outcome's sign, so that none is told by colour alone. */
export const SIGNS = { correct: "✓", wrong: "✕", malformed: "!", refused: "⊘", truncated: "…" };

/** @param {string} outcome @param {number} times */
export function outcomeMark(outcome, times = 0) {
  const sign = own(SIGNS, outcome);
  return sign && h(`span.mark.${outcome}`, { "aria-hidden": true }, sign, times > 0 && times);
}

/** @param {Run[]} runs */
export function outcomesOf(runs) {
  /** @param {string} outcome */
  const occurs = (outcome) =>
    runs.some(({ summary, answers }) =>
      summary.score ? summary.outcomes[outcome] : answers.flat().some((a) => a.outcome === outcome),
    );
  return Object.keys(SIGNS).filter(occurs);
}

/** @param {Run[]} runs */
export function legend(runs) {
  const items = outcomesOf(runs).map((outcome) => h("li", outcomeMark(outcome), outcome));
  return h("ul.legend", items);
}

/** @param {string} id @param {string} title @param {Child} lead @param {...Child} content */
export function section(id, title, lead, ...content) {
  const heading = h("h2", { id: `${id}-title`, tabindex: -1 }, title);
  const attributes = { id, "aria-labelledby": heading.id };
  return h("section.card", attributes, heading, lead && h("p.lead", lead), content);
}

/**
 * A table that is wider than its box says so.
 * @param {HTMLElement} content
 */
export function scroller(content) {
  const hint = h("p.sideways", { "aria-hidden": true }, "Scroll sideways for more →");
  return h("div.scroller", hint, scrolling(h("div.scroll", content)));
}

/** @param {Child[]} headings @param {Child[][]} rows each starts with its heading */
export function table(headings, rows, selector = "table.figures") {
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  const body = rows.map(([first, ...rest]) => {
    const cells = rest.map((cell) => h("td", cell ?? "–"));
    return h("tr", h("th", { scope: "row" }, first), cells);
  });
  return scroller(h(selector, h("thead", h("tr", head)), h("tbody", body)));
}

/**
 * A table without the columns in which no row has anything.
 * @param {Child[]} headings @param {Child[][]} rows
 */
export function sparseTable(headings, rows) {
  /** @param {Child[]} cells */
  const kept = (cells) => cells.filter((_, at) => rows.some((row) => row[at] || row[at] === 0));
  return table(kept(headings), rows.map(kept));
}

/**
 * Without the terms that have no value.
 * @param {[Child, Child][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  const entries = known.map(([term, value]) => [h("dt", term), h("dd", value)]);
  return h("dl.facts", entries);
}

/** @param {Child} title @param {...Child} content */
export const folded = (title, ...content) => h("details", h("summary", title), content);

/** @param {Child} text */
export const flag = (text) => h("span.flag", text);

/**
 * A cell that is filled in proportion.
 * @param {number} share @param {Child} text
 */
export const meter = (share, text) => h("span.meter", { style: `--share:${100 * share}%` }, text);

/** @param {string} value @param {string} text */
export const option = (value, text = value) => h("option", { value }, text);

/** @param {string} name @param {string} title @param {...Child} options */
export function choice(name, title, ...options) {
  return /** @type {HTMLSelectElement} */ (h("select", { name, "aria-label": title }, options));
}

/**
 * A long name may wrap after each `mark`.
 * @param {string} name @param {string} mark
 */
export function breakable(name, mark) {
  return name.split(mark).map((piece, at) => (at ? [mark, h("wbr"), piece] : piece));
}

/**
 * A score as a dot on its interval, on a scale from 0 to 1.
 * @param {Child} name @param {Figure} figure @param {Count | null} [baseline]
 */
export function scoreRow(name, { value, interval, count, bar }, baseline) {
  const [low, rate, high] = (bar ?? []).map((share) => 100 * share);
  const label = `${value}, 95% interval ${interval}`;
  const plot = h(
    "div.plot",
    { role: "img", "aria-label": label, title: label },
    baseline && h("i.baseline", { style: `left:${(100 * baseline.passed) / baseline.total}%` }),
    h("i.interval", { style: `left:${low}%;right:${100 - high}%` }),
    h("i.dot", { style: `left:${rate}%` }),
  );
  const details = h("small", h("span", count), h("span", interval));
  return h("div.row", name, plot, h("div.figure", h("b", value), details));
}

export function axis() {
  const ticks = [0, 25, 50, 75, 100].map((at) => h("span", { style: `left:${at}%` }, `${at}%`));
  return h("div.row.axis", { "aria-hidden": true }, h("div.ticks", ticks));
}
