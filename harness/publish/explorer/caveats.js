// What a reader should know about the figures of a table, under that table.

import { h } from "./dom.js";
import { counted } from "./figures.js";

const MOST_OPEN = 6; // sentences

/** @param {Caveats} found */
export function caveats({ left_out, about }) {
  const count = about.flatMap(([, lines]) => lines).length;
  const entries = about.map(([who, lines]) => h("li", h("b", `${who}. `), lines.join(" ")));
  return h(
    "div.caveats",
    left_out.length > 0 && notes(left_out, "li.warning"),
    count > 0 &&
      h(
        "details",
        { open: count <= MOST_OPEN },
        h("summary", counted(count, "caveat")),
        h("ul.notes", entries),
      ),
  );
}

/** @param {Child[]} texts */
export const notes = (texts, selector = "li") =>
  h(
    "ul.notes",
    texts.map((text) => h(selector, text)),
  );
