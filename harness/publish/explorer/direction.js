// Structure runs from left to right, and each text in it or around it in its own direction.
// Left to itself, a browser would turn a list around for standing beside Arabic or Hebrew.

import { h } from "./dom.js";

const SCRIPTS = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc";
const RIGHT_TO_LEFT = new RegExp(`[${SCRIPTS}]`);
// In double quotes, which a reply may break off, or in Python's single ones.
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"?|(?<!\w)'[^'\\\n]*(?:\\.[^'\\\n]*)*'/gs;
const INSIDE = new RegExp(`${STRING.source}|[[\\]{}${SCRIPTS}]`, "gs");
const OPENING = /[[{]/g;
// What keeps its order within a sentence: escapes, and a list of numbers or Latin words.
const ISLAND = new RegExp(`(?:\\\\u[0-9a-fA-F]{4}|\\\\[nrt])+|\\[[^[\\]\\n${SCRIPTS}]*\\]`, "g");

/**
 * `text` from `from` on. Each piece that has one direction is drawn by `piece`.
 * @param {string} text @param {(start: number, end: number) => Child} piece @returns {Child}
 */
export function inDirections(text, piece, from = 0) {
  if (!RIGHT_TO_LEFT.test(text)) return piece(from, text.length);
  /** @typedef {(start: number, end: number) => Child} Draw */
  /** @type {Draw} */
  const plain = (start, end) => end > from && piece(Math.max(start, from), end);
  /** @param {Span} whole @param {Span[]} spans within it @param {Draw} inside @param {Draw} between */
  const divided = ([start, end], spans, inside, between) => [
    spans.map(([low, high], at) => [
      between(spans[at - 1]?.[1] ?? start, low),
      high > from && inside(low, high),
    ]),
    between(spans.at(-1)?.[1] ?? start, end),
  ];
  /** @param {RegExp} pattern @param {number} start @param {number} end @returns {Span[]} */
  const matches = (pattern, start, end) =>
    [...text.slice(start, end).matchAll(pattern)].map(({ index, 0: { length } }) => [
      start + index,
      start + index + length,
    ]);
  /** @type {Draw} */
  const island = (start, end) => h("span", { dir: "ltr" }, plain(start, end));
  /** @type {Draw} */
  const prose = (start, end) => divided([start, end], matches(ISLAND, start, end), island, plain);
  /** @type {Draw} */
  const string = (start, end) => {
    const said = text.slice(start, end);
    if (!RIGHT_TO_LEFT.test(said)) return plain(start, end);
    return h("span.string.joined", { dir: directionOf(said) }, prose(start, end));
  };
  /** @type {Draw} */
  const structure = (start, end) =>
    h(
      text.slice(start, end).includes("\n") ? "span.structure.tall" : "span.structure",
      { dir: "ltr" },
      divided([start, end], matches(STRING, start, end), string, plain),
    );
  return linesOf(text).map(({ whole, structures }) => {
    if (whole[1] <= from) return undefined;
    const said = [whole[0], ...structures.flat(), whole[1]]
      .map((edge, at, edges) => (at % 2 ? "" : text.slice(edge, edges[at + 1])))
      .join(" ");
    const selector = RIGHT_TO_LEFT.test(said) ? "span.line.joined" : "span.line";
    return h(selector, { dir: directionOf(said) }, divided(whole, structures, structure, prose));
  });
}

/**
 * That of its first word, unless this is only a name at the start of a sentence in the other one.
 * @param {string} said
 */
function directionOf(said) {
  const words = said.replace(ISLAND, " ").match(/\p{L}[\p{L}\p{M}]*:?/gu) ?? [];
  const ways = words.map((word) => (RIGHT_TO_LEFT.test(word) ? "rtl" : "ltr"));
  const turn = ways.findIndex((way) => way !== ways[0]);
  const others = ways.filter((way) => way !== ways[0]).length;
  const introduces = words[turn - 1]?.endsWith(":");
  return (!introduces && others > 2 * (ways.length - others) ? ways[turn] : ways[0]) ?? "ltr";
}

/**
 * A line goes on through the breaks within a structure.
 * @param {string} text
 */
function linesOf(text) {
  const waiting = structuresOf(text).reverse();
  const lines = [];
  for (let start = 0; start < text.length; ) {
    const structures = [];
    let end = text.indexOf("\n", start) + 1 || text.length;
    for (let next = waiting.at(-1); next && next[0] < end; next = waiting.at(-1)) {
      structures.push(next);
      waiting.pop();
      if (next[1] >= end) end = text.indexOf("\n", next[1]) + 1 || text.length;
    }
    lines.push({ whole: /** @type {Span} */ ([start, end]), structures });
    start = end;
  }
  return lines;
}

/**
 * The outermost brackets that have right-to-left letters only in strings. The last may be unclosed.
 * @param {string} text
 */
function structuresOf(text) {
  /** @type {Span[]} */
  const found = [];
  let [start, at, depth] = [0, 0, 0];
  while (true) {
    const pattern = depth ? INSIDE : OPENING;
    pattern.lastIndex = at;
    const token = pattern.exec(text);
    if (!token) break;
    at = pattern.lastIndex;
    if (!depth) start = token.index;
    if ("[{".includes(token[0])) depth += 1;
    else if ("]}".includes(token[0])) depth -= 1;
    else if (!/^["']/.test(token[0])) depth = 0;
    if (!depth && "]}".includes(token[0])) found.push([start, at]);
  }
  if (depth) found.push([start, text.length]);
  return found;
}
