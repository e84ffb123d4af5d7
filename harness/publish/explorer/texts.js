// People's and models' text: each in its own direction, with what differs made visible.

import { inDirections } from "./direction.js";
import { h, scrolling } from "./dom.js";
import { firstHit, markHits, textsOf, unescaped } from "./search.js";

const SNIPPET = { before: 48, beforeHit: 20, length: 240 };

/**
 * A box of text.
 * @param {string} text @param {Span[]} marks
 */
export function block(text, marks = [], selector = "pre") {
  return scrolling(h(selector, directed(text, marks)));
}

/**
 * The start of the input or, in a pair, where it differs from the other half. Then the search's
 * first hit, if this shows none.
 * @param {Case} c @param {Search} search @param {(Case | Answer[])[]} searched
 */
export function snippet(c, search, searched) {
  const hit = firstHit(search, c.input);
  const input = hit
    ? excerpt(c.input, hit[0], SNIPPET.beforeHit, c.marks)
    : excerpt(c.input, c.marks[0]?.[0] ?? 0, SNIPPET.before, c.marks.slice(0, 1));
  markHits(search, input);
  if (hit || !search.words.length) return input;
  for (const [name, raw] of searched.flatMap((part) => Object.entries(textsOf(part)))) {
    if (!firstHit(search, raw)) continue;
    if (name === "case") break; // the row's heading shows it
    const text = firstHit(search, unescaped(raw)) ? unescaped(raw) : raw;
    const found = excerpt(text, firstHit(search, text)?.[0] ?? 0, SNIPPET.beforeHit);
    return [input, h("div.found", h("small", name), markHits(search, found))];
  }
  return input;
}

/** @param {string} whole @param {number} place @param {number} before @param {Span[]} marks */
function excerpt(whole, place, before, marks = []) {
  const near = Math.max(0, place - before);
  // At the start of a word, or in a script without blanks, of a character.
  const from = near && near + whole.slice(near, place).search(/(?<=\s)|$/);
  const start = from < place || !near ? from : Math.max(0, place - 12);
  const text = whole.slice(0, start + SNIPPET.length);
  const parts = directed(text, marks, start - Number(!text.slice(start).isWellFormed()));
  const line = h("div.excerpt", parts);
  line.dir = line.querySelector(".line")?.getAttribute("dir") ?? "ltr";
  if (start > 0) line.prepend("…");
  return line;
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
  return [one, other].map((text, at) => {
    let end = sides[at].slice(0, head).join("").length;
    const culprits = middles[at].flatMap((character) => {
      end += character.length;
      return reordered || odd(character)
        ? [/** @type {Span} */ ([end - character.length, end])]
        : [];
    });
    return inDirections(text, (from, to) => marked(text, culprits, from, to, spelled));
  });
}

/**
 * Each line, structure and string in its own direction.
 * @param {string} text @param {Span[]} marks @returns {Child}
 */
export function directed(text, marks = [], from = 0) {
  return inDirections(text, (start, end) => marked(text, marks, start, end), from);
}

/**
 * @param {string} text @param {Span[]} marks @param {number} from @param {number} to
 * @param {(text: string) => Child} mark
 */
function marked(text, marks, from, to, mark = (piece) => h("mark", piece)) {
  if (from === to && text) return undefined;
  let done = from;
  const within = marks.filter(([start, end]) =>
    start === end
      ? from <= start && (start < to || (start === to && to === text.length))
      : start < to && end > from,
  );
  const parts = within.map(([start, end]) => {
    const before = text.slice(done, Math.max(start, from));
    done = Math.min(end, to);
    return [before, mark(text.slice(Math.max(start, from), done))];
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
