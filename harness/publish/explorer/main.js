// Draw what the address says, and again whenever it changes.

import { modelCard } from "./card.js";
import { checking } from "./checking.js";
import { checks } from "./checks.js";
import { wording } from "./data.js";
import { drawDetail } from "./detail.js";
import { all, byId, fill, h } from "./dom.js";
import { failures } from "./failures.js";
import { grid } from "./grid.js";
import { heading, tabs } from "./heading.js";
import { matrix } from "./matrix.js";
import { method } from "./method.js";
import { review } from "./review.js";
import { scores } from "./scores.js";
import { select } from "./selection.js";
import { address, CARD, EMPTY, go, readState } from "./state.js";
import { sweep } from "./sweeps.js";
import { restoreTheme, switchTheme } from "./theme.js";
import { variants } from "./variants.js";

/** @type {{ tab: string, live: Live[] } | undefined} */
let shown;

function draw() {
  const state = readState();
  const card = state.suite === CARD && wording.card;
  const view = select(card ? EMPTY : state);
  const tab = card ? CARD : view.group.id;
  if (shown?.tab !== tab) {
    const { content, live } = card ? { content: modelCard(card), live: [] } : pageOf(view.group);
    fill(byId("page"), content);
    markTab(tab);
    shown = { tab, live };
  }
  byId("stale").hidden = !view.stale;
  byId("skip").hidden = Boolean(card);
  for (const part of shown.live) part.draw(view);
  drawDetail(view);
}

/** @param {Group} group */
function pageOf(group) {
  const [cases, confusion] = [grid(group), matrix(group)];
  const beside = [failures(group), checks(group)].filter((part) => part !== undefined);
  const body = h(
    "div.sections",
    scores(group),
    variants(group),
    group.sweeps.map(sweep),
    beside.length > 0 && h("div.beside", beside),
    confusion?.element,
    review(group),
    cases.element,
    method(group),
    checking(group),
  );
  const live = confusion ? [cases, confusion] : [cases];
  return { content: [heading(group, all(body, "section")), body], live };
}

/** @param {string} suite */
function markTab(suite) {
  const bar = byId("suites");
  for (const tab of all(bar, "a")) {
    const current = tab.getAttribute("href") === address({ suite });
    tab.setAttribute("aria-current", String(current));
    if (current) bar.scrollLeft = tab.offsetLeft - (bar.clientWidth - tab.offsetWidth) / 2;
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
  go(link.hash);
  if (readState().case) return;
  reveal();
  document.getElementById(link.dataset.then ?? link.id)?.focus();
}

restoreTheme();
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
