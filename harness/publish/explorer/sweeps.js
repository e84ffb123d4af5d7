// One model at several levels of quantization, each against the first.

import { runWithId } from "./data.js";
import { h } from "./dom.js";
import { number } from "./figures.js";
import { FLIPS } from "./flips.js";
import { marksOf } from "./names.js";
import { axis, flag, scoreRow, section, sparseTable } from "./parts.js";
import { lossPlot } from "./plot.js";
import { casesAddress } from "./state.js";

/** @param {Sweep} found @param {number} index */
export function sweep({ levels, words }, index) {
  const [reference, ...others] = levels;
  const { changes, costs } = words;
  /** @param {number} at */
  const marks = (at) => marksOf(/** @type {Run} */ (runWithId(levels[at].run))).map(flag);
  const chart = words.levels.flatMap(({ size, figures: [figure] }, at) => {
    const title = h("span.model", h("span.name", levels[at].name), h("small", size), marks(at));
    return figure?.bar ? [scoreRow(title, figure)] : [];
  });
  const flips = chart.length ? FLIPS : [];
  return section(
    `sweep-${index}`,
    "What quantization costs",
    [h("b", reference.model), ` is the reference. ${words.conclusion}`],
    chart.length > 0 && [h("div.rank", chart), axis()],
    sparseTable(
      [...changes.columns, ...flips.map(([, title]) => title)],
      others.map((level, at) => [
        ...changes.rows[at],
        ...flips.map(([flip]) => flipLink(reference, level, flip)),
      ]),
    ),
    sparseTable(
      costs.columns,
      // A level that has no row in the chart has its marks here.
      costs.rows.map(([name, ...cells], at) => [
        h("span.model", name, !words.levels[at].figures[0]?.bar && marks(at)),
        ...cells,
      ]),
    ),
    lossPlot(words.plots),
  );
}

/** @param {Level} reference @param {Level} level @param {Flip} flip */
function flipLink(reference, level, flip) {
  const count = level.comparison?.[flip];
  const run = runWithId(reference.run);
  if (!count || !run) return count;
  const href = casesAddress(run.group, { run: run.id, against: level.run, flip });
  return h("a.count", { href }, number(count));
}
