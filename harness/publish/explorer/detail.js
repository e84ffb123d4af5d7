// The dialog of one case, beside the rest of its pair: inputs, expected answers and every response.

import { comparableRuns, isMeasured, own, unique } from "./data.js";
import { all, byId, fill, h } from "./dom.js";
import { counted, number } from "./figures.js";
import { pageOf, verdicts } from "./grid.js";
import { modelName } from "./names.js";
import { folded } from "./parts.js";
import { responses } from "./response.js";
import { address, go } from "./state.js";
import { block } from "./texts.js";

const MOST_HALVES = 3;
const MOST_OPEN = 12; // responses; with more, each run is one line until it is opened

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
  byId("link").setAttribute("href", address({ suite: group.id, case: open.id }));
  fill(byId("link"), "Link to this case");
  fill(byId("detail-title"), open.id);
  const context = [
    `${number(position + 1)} of ${number(among.length)}`,
    open.family && `family ${open.family}`,
    open.pair ? `pair ${open.pair}` : group.cases.some((c) => c.halves) && "control",
  ];
  fill(byId("context"), context.filter(Boolean).join(" · "));
  fill(byId("content"), content(view, open));
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) byId("content").focus();
  byId("content").scrollTop = 0;
  for (const input of all(dialog, ".input")) {
    input.scrollTop = (all(input, "mark")[0]?.offsetTop ?? 0) - input.clientHeight / 2;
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

/** @param {View} view @param {Case} open */
function content({ group, picked }, open) {
  const others = (open.halves ?? []).filter((c) => c !== open).slice(0, MOST_HALVES - 1);
  const halves = [open, ...others].sort((one, other) => one.index - other.index);
  /** @param {(c: Case) => Child} cell */
  const across = (cell, selector = "div.halves") =>
    h(
      selector,
      { style: `--columns:${halves.length}` },
      halves.map((c) =>
        h(
          c === open ? "span.half.chosen" : "span.half",
          others.length > 0 && h("bdi.which", c.id),
          cell(c),
        ),
      ),
    );
  const runs = unique([...picked, ...comparableRuns(group)]);
  const few = runs.length * halves.length * group.settings.repeats <= MOST_OPEN;
  /** @param {Run} run @param {number} at */
  const answered = (run, at) =>
    h(
      "details.answered",
      { open: picked.length ? picked.includes(run) : few || at === 0 },
      h(
        "summary",
        modelName(run, runs),
        across((c) => verdicts(run, c), "span.halves"),
      ),
      across((c) => responses(run, c.index)),
    );
  return [
    others.length > 0 && across((c) => c === open && h("small", "this case"), "div.halves.names"),
    h("h3", "Input", others.length > 0 && h("small", "what differs is marked")),
    across((c) => question(group, c)),
    !isMeasured(group) && [h("h3", "Expected"), across((c) => expected(group, c))],
    runs.length > 0 && h("h3", isMeasured(group) ? group.words.figure : "Answers"),
    runs.map(answered),
  ];
}

/** @param {Group} group @param {Case} c */
function question(group, c) {
  const shots = (c.shots ?? []).flatMap((id) => own(group.shots, id) ?? []);
  const examples = shots.map(({ input, expected }) => block(`${input}\n→ ${expected}`));
  return [
    block(c.input, c.marks, "pre.input"),
    c.tools && folded(counted(c.tools.length, "tool"), block(c.tools.join("\n"))),
    c.prompt && folded("As the prompt words it", block(c.prompt)),
    shots.length > 0 && folded(`${counted(shots.length, "worked example")} before it`, examples),
    c.meta && folded("Meta", block(c.meta)),
  ];
}

/** @param {Group} group @param {Case} c */
function expected(group, c) {
  /** @param {string} answer */
  const worded = (answer) => (group.words.indexed && c.choices?.[Number(answer)]) || answer;
  return [
    block(worded(c.expected), [], "pre.expected"),
    c.accept && [h("p.lead", "Also accepted:"), c.accept.map((answer) => block(worded(answer)))],
    c.rationale && h("p.lead", c.rationale),
  ];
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
