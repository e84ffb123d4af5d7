// The dialog of one case: its header, and the ways to the next case and back.

import { all, byId, fill, h } from "./dom.js";
import { number } from "./figures.js";
import { pageOf } from "./grid.js";
import { markHits } from "./search.js";
import { sheet } from "./sheet.js";
import { address, go } from "./state.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("detail"));
/** @type {Case | undefined} */
let shown;

/**
 * The header is never replaced, so the focus stays on the button that was pressed.
 * @param {View} view
 */
export function drawDetail(view) {
  const { group, state, open } = view;
  if (!open) return closeDetail();
  const listed = view.cases.includes(open);
  const among = listed ? view.cases : group.cases;
  const position = among.indexOf(open);
  for (const [id, by] of Object.entries({ previous: -1, next: 1 })) {
    const target = among[position + by];
    const page = listed ? pageOf(position + by) : state.page;
    byId(id).setAttribute("aria-disabled", String(!target));
    byId(id).onclick = () => target && go(address({ ...state, case: target.id, page }));
  }
  const close = () => go(address({ ...state, case: "" }));
  byId("close").onclick = close;
  dialog.onclose = () => shown && !dialog.open && close();
  const { run, against } = state;
  byId("link").setAttribute("href", address({ suite: group.id, run, against, case: open.id }));
  fill(byId("link"), "Link to this case");
  fill(byId("detail-title"), open.id);
  const context = [
    `${number(position + 1)} of ${number(among.length)}`,
    open.family && ["family ", h("bdi", open.family)],
    open.pair ? ["pair ", h("bdi", open.pair)] : group.cases.some((c) => c.halves) && "control",
  ];
  fill(
    byId("context"),
    context.filter(Boolean).map((part, at) => [at > 0 && " · ", part]),
  );
  fill(byId("content"), sheet(view, open));
  showHits(view.search);
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) byId("content").focus();
  byId("content").scrollTop = 0;
  for (const box of all(dialog, "pre")) {
    const [mark] = [...all(box, ".hit"), ...all(box, "mark")];
    if (mark) box.scrollTop = mark.offsetTop - box.clientHeight / 2;
  }
  shown = open;
}

function closeDetail() {
  if (!shown) return;
  const row = document.getElementById(`case-${shown.index}`);
  shown = undefined;
  dialog.close();
  fill(byId("content"));
  (row ?? document.getElementById("search"))?.focus();
}

/**
 * Mark what was searched for. If all of it is folded away, unfold the first.
 * @param {Search} search
 */
function showHits(search) {
  const content = byId("content");
  for (const text of all(
    content,
    "pre, .options li > span, .rationale, .choices bdi, .verdict .label",
  )) {
    markHits(search, text);
  }
  const hits = all(content, ".hit");
  if (hits.some((hit) => !hit.closest("details:not([open])"))) return;
  for (const fold of all(content, "details")) {
    if (fold.contains(hits[0] ?? null)) fold.toggleAttribute("open", true);
  }
}

dialog.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const id = { ArrowLeft: "previous", ArrowRight: "next" }[event.key];
  const scrolls = event.target instanceof Element && event.target.closest("[data-wide]");
  if (id && !scrolls) byId(id).click();
});
dialog.addEventListener("mousedown", (event) => event.target === dialog && byId("close").click());

// Where there is no clipboard to write to, the link is followed, which puts it in the address bar.
byId("link").onclick = (event) => {
  const link = /** @type {HTMLAnchorElement} */ (event.currentTarget);
  if (!navigator.clipboard) return;
  event.preventDefault();
  navigator.clipboard.writeText(link.href).then(
    () => fill(link, "Link copied"),
    () => go(link.hash),
  );
};
