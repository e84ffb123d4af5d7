// A suite's variants by the models that ran them, each against the same reference.

import { across } from "./across.js";
import { caveats, notes } from "./caveats.js";
import { evidence, groups, runWithId, siblingsOf, wording } from "./data.js";
import { h } from "./dom.js";
import { distinction, marksOf } from "./names.js";
import { flag, folded, section } from "./parts.js";
import { address, casesAddress } from "./state.js";

/** @param {Group} group */
export function variants(group) {
  const place = evidence.variants.findIndex(
    (each, at) =>
      each.variants.some(({ manifest }) => manifest === group.manifest) ||
      wording.variants[at].others.some((id) => runWithId(id)?.group === group),
  );
  if (place < 0) return undefined;
  const [found, words] = [evidence.variants[place], wording.variants[place]];
  const cells = found.cells.map((cell, at) => ({
    ...cell,
    name: words.models[at],
    change: words.changes[at],
  }));
  const rows = [...Map.groupBy(cells, ({ name }) => name)].map(([model, own]) => {
    /** @param {string} name */
    const at = (name) => own.find(({ variant }) => variant === name);
    const base = runWithId(at(found.reference)?.run ?? "");
    return {
      heading: h("bdi.name", model),
      cells: found.variants.map(({ name }) => figures(at(name), base)),
    };
  });
  const columns = found.variants.map(({ name, manifest }) => {
    const target = groups.find((each) => each.manifest === manifest);
    const href = address({ suite: target?.id, at: "variants" });
    return { heading: target === group ? h("b", name) : h("a", { href }, name), title: name };
  });
  const changes = found.variants.flatMap(({ name }, at) =>
    words.differences[at].length ? [[h("b", `${name}: `), words.differences[at].join("; ")]] : [],
  );
  const others = words.others.flatMap((id) => runWithId(id) ?? []).map(otherRun);
  return section(
    "variants",
    "Variants",
    `${words.lead} Choose a verdict to see both runs' answers side by side.`,
    across("Model", columns, rows, "table.across.variants"),
    others.length > 0 && notes(others, "li.warning"),
    caveats(words.caveats),
    changes.length > 0 && folded("What each variant changes", notes(changes)),
  );
}

/**
 * A further attempt, or one at an older manifest of a variant.
 * @param {Run} run
 */
function otherRun(run) {
  const href = address({ suite: run.group.id, at: "scores" });
  const figure = run.words.figures[0]?.value ?? "no score";
  const link = h("a.count", { href }, `${run.name} at ${distinction(run.group)}`);
  return ["Not in this table: ", link, `, ${figure}.`, marksOf(run).map((m) => [" ", flag(m)])];
}

/**
 * @param {(VariantCell & { change: (string | null)[] | null }) | undefined} cell
 * @param {Run | undefined} base
 */
function figures(cell, base) {
  const run = cell && runWithId(cell.run);
  if (!run) return { content: h("small", "not run") };
  const [figure] = run.words.figures;
  const [change, interval] = cell.change ?? [];
  const beside = base && siblingsOf(base.group).includes(run.group);
  const href = beside && casesAddress(base.group, { run: base.id, against: run.id });
  const content = [
    figure ? [h("b", figure.value), " ", h("small", figure.count ?? figure.title)] : "no score",
    change && [
      h(href ? "a.count.under" : "span.under", { href }, change),
      h("small.under", interval),
    ],
  ];
  return { run, content };
}
