// Finding words however they are spelled: in either case, with or without marks, or as escapes.

import { h } from "./dom.js";

// JSON within JSON doubles the backslashes. `\n` and its like stay: they may be a path or a formula.
const ESCAPE = /\\{1,4}(?:u[0-9a-fA-F]{4}|["/])/g;
const ESCAPES = new RegExp(`(?:${ESCAPE.source})+`, "g");
const CHARACTER = new RegExp(`\\\\{1,4}u[dD][89abAB]..${ESCAPE.source}|${ESCAPE.source}|.`, "gsu");
// Accents, and the vowel marks of Hebrew and Arabic. In other scripts a mark is a letter.
const UNSPOKEN =
  /(?=\p{M})[\u0300-\u036f]|(?=\p{M})[\u0591-\u08ff]|\u0640|\p{Default_Ignorable_Code_Point}/gu;
/** @type {Record<string, string>} */
const SAME_LETTER = {
  "\u03c2": "\u03c3", // final sigma
  "\u0671": "\u0627", // alef wasla
  "\u06a9": "\u0643", // kaf and yeh, as a Persian keyboard has them
  "\u06cc": "\u064a",
};
const VARIANT = new RegExp(`[${Object.keys(SAME_LETTER).join("")}]`, "g");

/** @param {string} text */
export const unescaped = (text) =>
  text.replace(ESCAPES, (run) => JSON.parse(`"${run.replace(/\\{2,}/g, "\\")}"`));

/**
 * Each character folds by itself, so that a hit can be traced back to its place.
 * @param {string} text
 */
function folded(text) {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  const plain = text.normalize("NFKD").toUpperCase().toLowerCase();
  return plain.replace(UNSPOKEN, "").replace(VARIANT, (letter) => SAME_LETTER[letter]);
}

/** @param {string} text */
const read = (text) => folded(unescaped(text));

/**
 * Whoever types a backslash is looking for the escapes themselves.
 * @param {string} query @returns {Search}
 */
export function searchFor(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  return { words, fold: query.includes("\\") ? folded : read };
}

/** @type {Map<Search["fold"], Map<Case | Answer[], string>>} */
const searchable = new Map();

/**
 * Whether each word is somewhere in these.
 * @param {Search} search @param {(Case | Answer[])[]} parts
 */
export function mentioned({ words, fold }, parts) {
  const known = searchable.get(fold) ?? new Map();
  searchable.set(fold, known);
  return words.every((word) =>
    parts.some((part) => {
      if (!known.has(part)) known.set(part, fold(Object.values(textsOf(part)).join("\n")));
      return known.get(part).includes(word);
    }),
  );
}

/**
 * All that is searched, by what it is called.
 * @param {Case | Answer[]} part @returns {Record<string, string>}
 */
export function textsOf(part) {
  if (Array.isArray(part)) {
    return {
      answer: part.flatMap(({ turns }) => turns).join("\n"),
      thinking: part.map(({ thinking }) => thinking).join("\n"),
      label: part.flatMap(({ labels }) => labels).join("\n"),
    };
  }
  const { id, pair, family, input, expected, rationale, meta, choices = [], accept = [] } = part;
  return {
    case: `${id}\n${family ?? ""}`,
    input,
    options: choices.join("\n"),
    expected: [expected, ...accept].join("\n"),
    rationale: rationale ?? "",
    meta: meta ?? "",
    pair: pair ?? "",
  };
}

/**
 * Where the words stand in `text`, in order, each with the marks on its last letter.
 * @param {Search} search @param {string} text @returns {Generator<Span>}
 */
function* hits({ words, fold }, text) {
  /** @param {string} some */
  const has = (some) => words.some((word) => some.includes(word));
  if (!has(fold(text))) return;
  for (const { 0: token, index } of text.matchAll(/\S+/g)) {
    if (!has(fold(token))) continue;
    const characters = token.match(CHARACTER) ?? [];
    const folds = characters.map(fold);
    const whole = folds.join("");
    const within = new Uint8Array(whole.length);
    for (const word of words) {
      for (let at = whole.indexOf(word); at >= 0; at = whole.indexOf(word, at + word.length)) {
        within.fill(1, at, at + word.length);
      }
    }
    let [place, at, start] = [index, 0, -1];
    for (const [n, { length }] of folds.entries()) {
      const hit = length ? within.subarray(at, at + length).includes(1) : start >= 0;
      if (!hit && start >= 0) yield [start, place];
      if (!hit) start = -1;
      else if (start < 0) start = place;
      place += characters[n].length;
      at += length;
    }
    if (start >= 0) yield [start, place];
  }
}

/** @param {Search} search @param {string} text @returns {Span | undefined} */
export const firstHit = (search, text) => hits(search, text).next().value;

/**
 * Mark the words in a text that is already drawn, in however many pieces.
 * @param {Search} search @param {HTMLElement} element
 */
export function markHits(search, element) {
  if (!search.words.length) return element;
  const spans = [...hits(search, element.textContent ?? "")];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (spans.length && walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  let [from, next] = [0, 0];
  for (const node of nodes) {
    const { data } = node;
    const pieces = new DocumentFragment();
    let done = 0;
    for (; next < spans.length && spans[next][0] < from + data.length; next += 1) {
      const [start, end] = spans[next].map((edge) => Math.max(0, edge - from));
      pieces.append(data.slice(done, start), h("mark.hit", data.slice(start, end)));
      done = end;
      if (end > data.length) break; // it goes on in the next piece
    }
    pieces.append(data.slice(done));
    if (done) node.replaceWith(pieces);
    from += data.length;
  }
  return element;
}
