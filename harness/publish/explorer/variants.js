// A suite's variants by the models that ran them, each against the same reference.

import { evidence, groups, runWithId, siblingsOf, wording } from "./data.js";
import { h } from "./dom.js";
import { runLabel } from "./names.js";
import { flag, section, table } from "./parts.js";
import { address, casesAddress } from "./state.js";

/** @param {Group} group */
export function variants(group) {
  const place = evidence.variants.findIndex((each) =>
    each.variants.some(({ manifest }) => manifest === group.manifest),
  );
  if (place < 0) return undefined;
  const [found, words] = [evidence.variants[place], wording.variants[place]];
  const { reference } = found;
  const cells = found.cells.map((cell, at) => ({ ...cell, change: words.changes[at] }));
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
  return section(
    "variants",
    "Variants",
    `${words.lead} Choose a verdict to see both runs' answers side by side.`,
    table(["Model", ...headings], rows, "table.figures.variants"),
  );
}

/** @param {(VariantCell & { change: string[] | null }) | undefined} cell @param {Run | undefined} base */
function figures(cell, base) {
  const run = cell && runWithId(cell.run);
  if (!run) return "not run";
  const [figure] = run.words.figures;
  const [change, interval] = cell.change ?? [];
  const beside = base && siblingsOf(base.group).includes(run.group);
  const href = beside && casesAddress(base.group, { run: base.id, against: run.id });
  return [
    figure ? [h("b", figure.value), " ", h("small", figure.count ?? figure.title)] : "no score",
    !run.frozen_first && [" ", flag("not frozen first")],
    !!run.info.identity.cache_type && [" ", flag(`${run.info.identity.cache_type} cache`)],
    change && [
      h(href ? "a.count.under" : "span.under", { href }, change),
      h("small.under", interval),
    ],
  ];
}
