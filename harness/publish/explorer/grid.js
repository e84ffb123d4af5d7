// The case-by-run grid. It draws one page at a time, so size costs little.

import { answeredRuns, answersTo, caseOf, comparableRuns, isMeasured, unique } from "./data.js";
import { all, fill, h, scrolling } from "./dom.js";
import { changesTo } from "./errata.js";
import { number } from "./figures.js";
import { filters, status } from "./filters.js";
import { flips } from "./flips.js";
import { runLabel } from "./names.js";
import { flag, legend, outcomeMark, scroller, section } from "./parts.js";
import { markHits } from "./search.js";
import { partsOf } from "./selection.js";
import { address, NO_FILTERS } from "./state.js";
import { snippet } from "./texts.js";
import { askedIn, expectedIn } from "./twins.js";

const PAGE = 100;

/**
 * The page that has the case at `position`, as the address names it.
 * @param {number} position
 */
export const pageOf = (position) =>
  position < PAGE ? "" : String(1 + Math.floor(position / PAGE));

/** @param {Group} group @returns {Live} */
export function grid(group) {
  const form = filters(group);
  const compared = h("div.flips");
  const count = h("span", { role: "status" });
  const clear = h("span");
  const pager = h("nav.pager", { "aria-label": "Pages of cases" });
  const table = h(isMeasured(group) ? "table.grid.measured" : "table.grid", {
    onkeydown: moveFocus,
  });
  const box = scroller(table);
  let drawn = "";

  /** @param {View} view */
  function draw(view) {
    const { cases, columns } = view;
    const state = { ...view.state, at: "", case: "" };
    form.draw(view);
    if (drawn === address(state)) return; // so that opening a case keeps the focus and the scroll
    drawn = address(state);
    const pages = Math.max(1, Math.ceil(cases.length / PAGE));
    const page = Math.min(pages, Math.max(1, Number.parseInt(state.page, 10) || 1));
    const shown = cases.slice((page - 1) * PAGE, page * PAGE);
    /** @param {string} text @param {number} target */
    const step = (text, target) => {
      const href = address({ ...state, page: pageOf((Math.min(target, pages) - 1) * PAGE) });
      const off = target < 1 || target > pages;
      const onclick = () => requestAnimationFrame(() => box.scrollIntoView({ block: "nearest" }));
      return h("a.button", { href, id: `${text}-page`, "aria-disabled": off, onclick }, text);
    };
    const cleared = address({ ...state, ...NO_FILTERS });
    fill(compared, flips(view));
    fill(count, status(view), pages > 1 && `; page ${page} of ${pages}`);
    fill(
      clear,
      address({ ...state, page: "" }) !== cleared &&
        h("a.button", { href: cleared, "data-then": "search" }, "Clear filters"),
    );
    const rest = `${number((page - 1) * PAGE + 1)} to ${number((page - 1) * PAGE + shown.length)}`;
    fill(pager, pages > 1 && [step("Previous", page - 1), h("span", rest), step("Next", page + 1)]);
    const head = h(
      "tr",
      h("th", { scope: "col" }, "Case"),
      h("th.snippet", { scope: "col" }, "Input"),
      columns.map((run) => h("th.run", { scope: "col" }, runLabel(run, columns))),
    );
    const rows = shown.map((c, at) => row(c, shown[at + 1], view, state));
    table.style.setProperty("--runs", String(Math.max(1, columns.length)));
    table.classList.toggle("single", columns.length < 2);
    table.classList.toggle("many", columns.length > 6);
    table.classList.toggle("several", columns.length > 4);
    fill(table, h("thead", head), h("tbody", rows));
    scrolling(all(box, ".scroll")[0]).scrollTop = 0;
  }
  const lead = isMeasured(group)
    ? `Each text's ${group.words.figure.toLowerCase()}. Open one to read it.`
    : [
        "Open a case for its input and every raw answer.",
        comparableRuns(group).length > 1 && " Pick two runs to see the cases that flip.",
      ];
  const tally = h("div.tally", count, clear, legend(answeredRuns(group)));
  // The pager is drawn under the rows, and the keyboard reaches it before them.
  const rows = h("div.paged", pager, box);
  return { element: section("cases", "Cases", lead, form.element, compared, tally, rows), draw };
}

/** @param {Case} c @param {Case | undefined} following @param {View} view @param {State} state */
function row(c, following, { columns, search }, state) {
  const href = address({ ...state, at: "cases", case: c.id });
  const anchor = h("a", { href, id: `case-${c.index}`, dir: "auto" }, c.id);
  /** @param {Event} event */
  const onclick = (event) =>
    anchor.contains(/** @type {Node} */ (event.target)) ||
    getSelection()?.toString() ||
    anchor.click();
  const expectations = unique(columns.map((run) => expectedIn(caseOf(run, c) ?? c)));
  const notes = changesTo(c).map(
    ({ name, reasons }) => `${reasons.length ? "erratum" : "edited"} in version ${name}`,
  );
  if (columns.some((run) => askedIn(caseOf(run, c) ?? c) !== askedIn(c))) {
    notes.push("asked in other words");
  }
  if (expectations.length > 1) notes.push("expected answers differ");
  return h(
    c.halves && c.pair === following?.pair ? "tr.paired" : "tr",
    { onclick },
    h(
      "th",
      { scope: "row" },
      markHits(search, anchor),
      c.family && markHits(search, h("small", c.family)),
      unique(notes).map((note) => [" ", flag(note)]),
    ),
    h("td.snippet", snippet(c, search, partsOf(c, columns))),
    columns.map((run) => h("td.result", verdicts(run, c))),
  );
}

/**
 * A run's answers to one case, in the room of a cell.
 * @param {Run} run @param {Case} c
 */
export function verdicts(run, c) {
  const figure = run.words.cases[caseOf(run, c)?.index ?? -1];
  if (figure) return figure;
  const answers = answersTo(run, c);
  const kinds = [...Map.groupBy(answers, ({ outcome }) => outcome)].sort();
  /** @param {Answer[]} some */
  const times = (some) => (answers.length > 1 ? some.length : 0);
  const words = kinds.map(([outcome, some]) => `${times(some) || ""} ${outcome}`.trim());
  const title =
    [...words, ...unique(answers.flatMap(({ labels }) => labels))].join(", ") || "not asked";
  const marks = kinds.map(([outcome, some]) => outcomeMark(outcome, times(some)));
  return h("span.marks", { role: "img", title, "aria-label": title }, marks.length ? marks : "–");
}

/** @param {Event} event */
function moveFocus(event) {
  const { key, target } = /** @type {KeyboardEvent & { target: HTMLElement }} */ (event);
  const here = target.closest("tr");
  const there = { ArrowUp: here?.previousElementSibling, ArrowDown: here?.nextElementSibling }[key];
  if (!there) return;
  event.preventDefault();
  all(there, "a")[0].focus();
}
