// Small parts that every view uses. Text reaches the page only as text nodes, never as markup.

const OUTCOMES = { correct: "✓", wrong: "✕", malformed: "!", refused: "⊘", truncated: "…" };
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// h("a.link", {href}, child, [children]...). Empty attributes and children are left out.
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node) element.append(part);
    else if (part && typeof part === "object") setAttributes(element, part);
    else if (part || part === 0) element.append(printable(part));
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
}

function printable(text) {
  const spell = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(INVISIBLE, spell);
}

const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const fraction = ({ passed, total }) => `${passed}/${total}`;
const rate = ({ passed, total }) => passed / total;
const shortDigest = (digest) => digest.replace("sha256:", "").slice(0, 12);
const unique = (values) => [...new Set(values)];
const own = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const scoredRuns = (group) => group.runs.filter((run) => run.summary.score);

// Never rounds to 0% or 100% what is not.
function percent(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${Math.min(Math.max(100 * share, 0.1), 99.9).toFixed(1)}%`;
}

// A long name may wrap after each `mark`.
function breakable(name, mark) {
  return name.split(mark).map((piece, at) => (at ? [mark, h("wbr"), piece] : piece));
}

// A name without its hub and owner, unless that would make two runs look alike.
function shortName(group, run) {
  const short = (other) => other.name.replace(/^hf:[^/]+\//, "");
  return group.runs.some((o) => o !== run && short(o) === short(run)) ? run.name : short(run);
}

// For a column or a bar, which has no room for the whole caveat.
function runLabel(group, run) {
  const imported = run.info.origin === "elsewhere";
  const name = breakable(shortName(group, run), ":");
  return h("span", { title: run.name }, name, imported && [" ", h("span.flag", "elsewhere")]);
}

function modelName(group, run) {
  const imported = run.info.origin === "elsewhere";
  const unconfirmed = run.info.preflight.unconfirmed;
  const title = unconfirmed.length ? `Unconfirmed: ${unconfirmed.join(", ")}` : undefined;
  return h(
    "span.model",
    h("span.name", { title: run.name }, shortName(group, run)),
    imported && h("span.flag", { title }, "produced elsewhere, settings unconfirmed"),
    !imported && title && h("span.flag", `unconfirmed: ${unconfirmed.join(", ")}`),
  );
}

function outcomeMark(outcome, text = OUTCOMES[outcome]) {
  return h(`span.mark.${outcome}`, { "aria-hidden": true }, text);
}

function legend(outcomes) {
  return h(
    "ul.legend",
    outcomes.map((outcome) => h("li", outcomeMark(outcome), outcome)),
  );
}

function section(id, title, lead, ...content) {
  const heading = h("h2", { id: `${id}-title` }, title);
  const attributes = { id, "aria-labelledby": heading.id };
  return h("section.card", attributes, heading, lead && h("p.lead", lead), content);
}

// Each row is [heading, ...cells].
function table(headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map(([first, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      cells.map((cell) => h("td", cell ?? "–")),
    ),
  );
  return h("div.scroll", h("table.figures", h("thead", head), h("tbody", body)));
}

// Pairs of [term, value], without those that have no value.
function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

function folded(title, ...content) {
  return h("details", h("summary", title), content);
}

// A score as a dot on its interval, on a scale from 0 to 1.
function intervalPlot(score, baseline) {
  const [low, high] = score.interval;
  const label = `${percent(rate(score))}, 95% interval ${percent(low)} to ${percent(high)}`;
  return h(
    "div.plot",
    { role: "img", "aria-label": label, title: label },
    baseline && h("i.baseline", { style: `left:${100 * rate(baseline)}%` }),
    h("i.interval", { style: `left:${100 * low}%;right:${100 - 100 * high}%` }),
    h("i.dot", { style: `left:${100 * rate(score)}%` }),
  );
}

function scoreRow(name, score, baseline) {
  const range = score.interval.map(percent).join(" to ");
  const details = h("small", h("span", fraction(score)), h("span", range));
  const figure = h("div.figure", h("b", percent(rate(score))), details);
  return h("div.row", name, intervalPlot(score, baseline), figure);
}

function axis() {
  const ticks = [0, 25, 50, 75, 100].map((at) => h("span", { style: `left:${at}%` }, `${at}%`));
  return h("div.row.axis", { "aria-hidden": true }, h("div.ticks", ticks));
}
