// One model at several levels of quantization, each against the first.

import { runWithId } from "./data.js";
import { h } from "./dom.js";
import { changed, counted, fixed, number, percent } from "./figures.js";
import { FLIPS } from "./flips.js";
import { axis, scoreRow, section, sparseTable } from "./parts.js";
import { estimate } from "./scores.js";
import { casesAddress } from "./state.js";

/** @param {Sweep} found @param {number} index */
export function sweep({ levels, words }, index) {
  const [reference] = levels;
  const texts = Boolean(reference.perplexity);
  const chart = levels.flatMap(({ name, score }, at) => {
    const title = h("span.model", h("span.name", name), h("small", words.sizes[at]));
    return score ? [scoreRow(title, score)] : [];
  });
  const changes = levels.map(({ name, comparison: change, stopped_after }, at) => [
    [name, stopped_after && h("small.under", `stopped after ${counted(stopped_after, "case")}`)],
    change && words.verdicts[at],
    ...(change ? changed(change, texts) : []),
    change?.cases_needed && number(change.cases_needed),
    ...FLIPS.map(([flip]) => !texts && flipLink(reference, levels[at], flip)),
  ]);
  const costs = levels.map(({ name, perplexity, divergence, output_tokens, seconds }, at) => [
    name,
    words.sizes[at] || undefined,
    perplexity && estimate(perplexity.token_perplexity),
    divergence && fixed(divergence.kl_mean, 4),
    divergence && percent(divergence.top_token_agreement),
    output_tokens && seconds ? number(output_tokens / seconds) : undefined,
  ]);
  const compared = [
    "Verdict",
    texts ? "Change in perplexity" : "Change in points",
    "95% interval",
    "Cases needed",
  ];
  return section(
    `sweep-${index}`,
    "What quantization costs",
    [h("b", reference.model), ` is the reference. ${words.conclusion}`],
    chart.length > 0 && [h("div.rank", chart), axis()],
    sparseTable(["Level", ...compared, ...FLIPS.map(([, title]) => title)], changes.slice(1)),
    costs.some(([, ...cells]) => cells.some(Boolean)) &&
      sparseTable(
        [
          "Level",
          "Size",
          "Perplexity per token",
          "Mean KL in nats",
          "Same top token",
          "Tokens a second",
        ],
        costs,
      ),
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
