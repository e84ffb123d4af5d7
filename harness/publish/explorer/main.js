// Draw what the address says, and again whenever it changes.

import { modelCard } from "./card.js";
import { checking } from "./checking.js";
import { checks } from "./checks.js";
import { groups, wording } from "./data.js";
import { drawDetail } from "./detail.js";
import { all, byId, fill, h } from "./dom.js";
import { failures } from "./failures.js";
import { grid } from "./grid.js";
import { heading, plainHeading, tabs } from "./heading.js";
import { matrix } from "./matrix.js";
import { method } from "./method.js";
import { advice, overview } from "./overview.js";
import { review } from "./review.js";
import { scores } from "./scores.js";
import { select } from "./selection.js";
import { address, CARD, EMPTY, go, OVERVIEW, readState } from "./state.js";
import { sweep } from "./sweeps.js";
import { restoreTheme, switchTheme } from "./theme.js";
import { variants } from "./variants.js";
import { versions } from "./versions.js";

/** @type {{ tab: string, live: Live[] } | undefined} */
let shown;

function draw() {
  const state = readState();
  const general = generalTab(state);
  const view = select(general ? EMPTY : state);
  const tab = general ?? view.group.id;
  if (shown?.tab !== tab) {
    const page = tab === CARD ? cardPage : general ? overviewPage : pageOf;
    const { content, live } = page(view.group);
    fill(byId("page"), content);
    markTab(tab);
    shown = { tab, live };
  }
  byId("stale").hidden = !view.stale;
  byId("skip").hidden = Boolean(general);
  for (const part of shown.live) part.draw(view);
  drawDetail(view);
}

/**
 * The tab of no one manifest that a state names. With a single manifest, that is the overview.
 * @param {State} state
 */
function generalTab(state) {
  if (state.suite === CARD && wording.cards.length) return CARD;
  const first = state.suite === OVERVIEW || address(state) === address({});
  return first && groups.length > 1 ? OVERVIEW : undefined;
}

function overviewPage() {
  // The answers of many cards would push the table off the first screen.
  const first = wording.cards.length > 2 ? [overview(), ...advice()] : [...advice(), overview()];
  const sections = [...first, ...versions(groups), checking(groups)];
  const top = plainHeading(OVERVIEW, "Results", wording.overview.lead, sections);
  return { content: [top, h("div.sections", sections)], live: [] };
}

function cardPage() {
  const swept = groups.filter(({ sweeps }) => sweeps.length);
  const sections = [...wording.cards.map(modelCard), checking(swept)];
  const about = "What each level of quantization costs, on every suite that was swept.";
  const top = plainHeading(CARD, "Model card", about, sections);
  return { content: [top, h("div.sections", sections)], live: [] };
}

/** @param {Group} group */
function pageOf(group) {
  const [ranking, cases, confusion] = [scores(group), grid(group), matrix(group)];
  const beside = [failures(group), checks(group)].filter((part) => part !== undefined);
  const body = h(
    "div.sections",
    ranking.element,
    versions([group]),
    variants(group),
    group.sweeps.map(sweep),
    beside.length > 0 && h("div.beside", beside),
    confusion?.element,
    review(group),
    cases.element,
    method(group),
    checking([group]),
  );
  const live = confusion ? [ranking, cases, confusion] : [ranking, cases];
  return { content: [heading(group, all(body, "section")), body], live };
}

/** @param {string} suite */
function markTab(suite) {
  const bar = byId("suites");
  for (const tab of all(bar, "a")) {
    const current = tab.getAttribute("href") === address({ suite });
    tab.setAttribute("aria-current", String(current));
    if (!current) continue;
    bar.scrollLeft = tab.offsetLeft - (bar.clientWidth - tab.offsetWidth) / 2;
    bar.scrollTop = tab.offsetTop;
  }
}

/** Show the section that the address names, and let the keyboard go on from there. */
function reveal() {
  const { at, case: open } = readState();
  const title = document.getElementById(`${at}-title`);
  title?.closest("section")?.scrollIntoView();
  if (!open) title?.focus({ preventScroll: true });
}

/**
 * A link within the page is one step. One that is drawn again keeps the focus.
 * @param {MouseEvent} event
 */
function follow(event) {
  const link = event.target instanceof Element && event.target.closest('a[href^="#"]');
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!(link instanceof HTMLAnchorElement) || modified || event.defaultPrevented) return;
  event.preventDefault();
  const before = shown?.tab;
  go(link.hash);
  if (shown?.tab !== before) scrollTo(0, 0);
  if (readState().case) return;
  reveal();
  document.getElementById(link.dataset.then ?? link.id)?.focus();
}

restoreTheme();
byId("private").hidden = !wording.guidance.private;
fill(byId("suites"), tabs());
byId("theme").onclick = switchTheme;
byId("skip").onclick = () => document.getElementById("search")?.focus();
addEventListener("click", follow);
addEventListener("hashchange", draw);
draw();
// After a reload or Back, the browser itself returns to where the reader was.
const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
  performance.getEntriesByType("navigation")
);
if (visit?.type === "navigate") reveal();
