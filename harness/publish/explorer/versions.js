// A suite's versions: which is current, the scores in each, what changed and why.

import { plainAcross } from "./across.js";
import { wording } from "./data.js";
import { h } from "./dom.js";
import { section } from "./parts.js";

/**
 * A section for each suite that has more than a first version.
 * @param {Group[]} shown
 */
export function versions(shown) {
  return (wording.versions ?? []).flatMap(({ title, lead, tables, suite, runs }, at) => {
    if (!shown.some((group) => group.suite === suite)) return [];
    const drawn = tables.map((table) => [
      table.title && h("h3", table.title),
      plainAcross(table, "table.across.versions", table.title ? [] : runs),
    ]);
    return section(`versions-${at}`, title, lead, drawn);
  });
}
