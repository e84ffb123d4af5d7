// People's and models' text: each in its own direction, with what differs made visible.

import { h, scrolling } from "./dom.js";

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const QUOTED = /"([^"\\]*(?:\\.[^"\\]*)*)"?/gs;
const SNIPPET = { before: 48, length: 240 };

/**
 * A box of text.
 * @param {string} text @param {Span[]} marks
 */
export function block(text, marks = [], selector = "pre") {
  return scrolling(h(selector, directed(text, marks)));
}

/**
 * One line: the start of the input or, in a pair, where it differs from the other half.
 * @param {Case} c
 */
export function snippet({ input, marks }) {
  const changed = marks[0]?.[0] ?? 0;
  const near = Math.max(0, changed - SNIPPET.before);
  // At the start of a word, or in a script without blanks, of a character.
  const from = near && near + input.slice(near, changed).search(/(?<=\s)|$/);
  const start = from < changed || !near ? from : Math.max(0, changed - 12);
  const text = input.slice(0, start + SNIPPET.length);
  const parts = directed(
    text,
    marks.slice(0, 1),
    start - Number(!text.slice(start).isWellFormed()),
  );
  return h("div", { dir: "auto" }, start > 0 && "…", parts);
}

/**
 * Two values that the grader tells apart. Where they look alike, the culprits are spelled out.
 * @param {string} one @param {string} other @returns {Child[]}
 */
export function contrasted(one, other) {
  const sides = [[...one], [...other]];
  const head = commonLength(sides[0], sides[1]);
  const [a, b] = sides.map((side) => side.slice(head).reverse());
  const tail = commonLength(a, b);
  const middles = sides.map((side) => side.slice(head, side.length - tail));
  if (skeleton(one) !== skeleton(other) && !mixesScripts(middles)) {
    return [directed(one), directed(other)];
  }
  const counts = middles.map((middle) => Map.groupBy(middle, (character) => character));
  /** @param {string} character */
  const odd = (character) => counts[0].get(character)?.length !== counts[1].get(character)?.length;
  const reordered = !middles.flat().some(odd);
  return sides.map((side, at) => [
    side.slice(0, head).join(""),
    middles[at].map((character) => (reordered || odd(character) ? spelled(character) : character)),
    side.slice(side.length - tail).join(""),
  ]);
}

/**
 * JSON runs from left to right, and each string in it in its own direction.
 * @param {string} text @param {Span[]} marks @returns {Child}
 */
export function directed(text, marks = [], from = 0) {
  if (!RIGHT_TO_LEFT.test(text)) return marked(text, marks, from, text.length);
  const prose = RIGHT_TO_LEFT.test(text.replace(QUOTED, ""));
  if (prose) return h("span.joined", marked(text, marks, from, text.length));
  let done = from;
  const parts = [...text.matchAll(QUOTED)].map((found) => {
    const start = Math.max(done, found.index + 1);
    const end = Math.max(done, found.index + 1 + found[1].length);
    const before = marked(text, marks, done, start);
    done = end;
    return [before, h("bdi", marked(text, marks, start, end))];
  });
  return h("span.joined", { dir: "ltr" }, parts, marked(text, marks, done, text.length));
}

/** @param {string} text @param {Span[]} marks @param {number} from @param {number} to */
function marked(text, marks, from, to) {
  let done = from;
  const within = marks.filter(([start, end]) =>
    start === end ? from <= start && (start < to || to === text.length) : start < to && end > from,
  );
  const parts = within.map(([start, end]) => {
    const before = text.slice(done, Math.max(start, from));
    done = Math.min(end, to);
    return [before, h("mark", text.slice(Math.max(start, from), done))];
  });
  return [parts, text.slice(done, to)];
}

/** @param {string[]} one @param {string[]} other */
function commonLength(one, other) {
  const unequal = one.findIndex((character, at) => character !== other[at]);
  return unequal < 0 ? one.length : unequal;
}

/**
 * What is left of a text to the eye.
 * @param {string} text
 */
function skeleton(text) {
  return text
    .normalize("NFKC")
    .replace(/[\s\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/\p{Dash}/gu, "-");
}

/**
 * A Latin letter or two against Greek or Cyrillic ones, many of which have the same shape.
 * @param {string[][]} middles
 */
function mixesScripts(middles) {
  const texts = middles.map((middle) => middle.join(""));
  const scripts = [/^[a-z]{1,2}$/i, /^[\p{sc=Greek}\p{sc=Cyrillic}]{1,2}$/u];
  return scripts.every((script) => texts.some((text) => script.test(text)));
}

/** @param {string} character */
function spelled(character) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return h("mark.spelled", { dir: "ltr" }, character === " " ? "space" : `U+${code}`);
}
