// A suite's variants by the models that ran them, each against the same reference.

import { evidence, groups, isPerplexity, runWithId, siblingsOf } from "./data.js";
import { h } from "./dom.js";
import { changed, fraction, percent, precise, rate } from "./figures.js";
import { runLabel } from "./names.js";
import { flag, section, table } from "./parts.js";
import { address, casesAddress } from "./state.js";

/** @param {Group} group */
export function variants(group) {
  const found = evidence.variants.find((each) =>
    each.variants.some(({ manifest }) => manifest === group.manifest),
  );
  if (!found) return undefined;
  const { reference, cells, comparisons } = found;
  const byModel = [...Map.groupBy(cells, ({ model }) => model).values()];
  const rows = byModel.map((own) => {
    /** @param {string} name */
    const at = (name) => own.find(({ variant }) => variant === name);
    const [first, base] = [own[0], at(reference)].map((cell) => cell && runWithId(cell.run));
    return [first && runLabel(first), ...found.variants.map(({ name }) => figures(at(name), base))];
  });
  const headings = found.variants.map(({ name, manifest }) => {
    const target = groups.find((each) => each.manifest === manifest);
    const href = address({ suite: target?.id, at: "variants" });
    return target === group ? h("b", name) : h("a", { href }, name);
  });
  const lead = [
    `Each variant against ${reference}, paired case by case. Changes are in `,
    isPerplexity(group) ? "percent of perplexity." : "points.",
    comparisons > 1 &&
      ` Verdicts and intervals allow for making ${comparisons} comparisons at once.`,
    " Choose a verdict to see both runs' answers side by side.",
  ];
  return section(
    "variants",
    "Variants",
    lead,
    table(["Model", ...headings], rows, "table.figures.variants"),
  );
}

/** @param {VariantCell | undefined} cell @param {Run | undefined} base */
function figures(cell, base) {
  const run = cell && runWithId(cell.run);
  if (!run) return "not run";
  const { score, perplexity } = run.summary;
  const figure = score
    ? [h("b", percent(rate(score))), " ", h("small", fraction(score))]
    : perplexity && [h("b", precise(perplexity.token_perplexity.value)), h("small", " per token")];
  const change = cell.comparison;
  const [amount, interval] = change ? changed(change, Boolean(perplexity)) : [];
  const beside = base && siblingsOf(base.group).includes(run.group);
  const href = beside && casesAddress(base.group, { run: base.id, against: run.id });
  return [
    figure ?? "no score",
    !run.frozen_first && [" ", flag("not frozen first")],
    change && [
      h(href ? "a.count.under" : "span.under", { href }, `${amount}, ${change.verdict}`),
      h("small.under", interval),
    ],
  ];
}
