// The address holds the whole view (suite, filters, open case), so any view can be linked to.

const byId = (id) => document.getElementById(id);
const evidence = JSON.parse(byId("evidence").textContent);
const dialog = byId("detail");
let view; // the manifest on the page: {group, drawGrid}
let opened; // the case in the dialog

JSON.parse(byId("marks").textContent).forEach((marks, at) => {
  const { cases } = evidence.groups[at];
  const pairs = new Map();
  cases.forEach((c, index) => {
    Object.assign(c, { index, marks: marks[index] });
    if (c.pair && !pairs.get(c.pair)?.push(index)) pairs.set(c.pair, [index]);
  });
  for (const c of cases) if (pairs.get(c.pair)?.length > 1) c.halves = pairs.get(c.pair);
});

function readState() {
  return { ...NO_FILTERS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

function address(group, state = {}) {
  const named = { ...state, suite: shortDigest(group.manifest) };
  return `#${new URLSearchParams(Object.entries(named).filter(([, value]) => value))}`;
}

function change(changes) {
  history.replaceState(null, "", address(view.group, { ...readState(), ...changes }));
  draw();
}

function draw() {
  const state = readState();
  const named = evidence.groups.find((group) => shortDigest(group.manifest) === state.suite);
  const group = named ?? evidence.groups[0];
  if (view?.group !== group) drawGroup(group);
  const cases = matchingCases(group, state);
  view.drawGrid(state, cases);
  // A link into another manifest must not open a case here that only shares its id.
  const chosen = (named || !state.suite) && group.cases.find((c) => c.id === state.case);
  byId("stale").hidden = Boolean((named || !state.suite) && (chosen || !state.case));
  if (chosen) drawCase(group, chosen, cases.includes(chosen) ? cases : group.cases);
  else if (opened) closeCase();
}

function drawGroup(group) {
  const link = (c) => address(group, { ...readState(), case: c.id });
  const [grid, drawGrid] = caseGrid(group, change, link);
  const showCases = (filters) => {
    change({ ...NO_FILTERS, ...filters });
    grid.scrollIntoView();
    grid.querySelector("[name=outcome]").focus({ preventScroll: true });
  };
  const scored = scoredRuns(group).length > 0;
  const parts = [
    h("p.flag", { id: "stale" }, "That link names a suite or case which this page does not hold."),
    heading(group),
    scores(group),
    scored && h("div.beside", failures(group, showCases), checks(group)),
    ...group.sweeps.map(sweep),
    grid,
    method(group),
  ];
  byId("main").replaceChildren(...parts.filter(Boolean));
  for (const [index, tab] of [...byId("suites").children].entries()) {
    tab.setAttribute("aria-current", evidence.groups[index] === group);
    if (evidence.groups[index] === group)
      tab.scrollIntoView({ block: "nearest", inline: "center" });
  }
  view = { group, drawGrid };
}

function drawCase(group, chosen, among) {
  const step = (by) => {
    const target = among[among.indexOf(chosen) + by];
    return target && (() => change({ case: target.id }));
  };
  const moves = { previous: step(-1), next: step(1), close: () => change({ case: "" }) };
  dialog.replaceChildren(
    ...caseDetail(group, chosen, { ...moves, address: address(group, { case: chosen.id }) }),
  );
  dialog.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    ({ ArrowLeft: moves.previous, ArrowRight: moves.next })[event.key]?.();
  };
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".content").focus();
  for (const input of dialog.querySelectorAll(".input")) {
    input.scrollTop = (input.querySelector("mark")?.offsetTop ?? 0) - input.clientHeight / 2;
  }
  opened = chosen;
}

function closeCase() {
  const row = document.querySelector(`[data-case="${opened.index}"]`);
  opened = undefined;
  dialog.close();
  dialog.replaceChildren();
  row?.focus();
}

function suiteTab(group) {
  const twin = evidence.groups.some((other) => other !== group && other.suite === group.suite);
  const note = [group.subset && "subset", twin && shortDigest(group.manifest).slice(0, 6)];
  return h("a", { href: address(group) }, group.suite, h("small", note.filter(Boolean).join(" ")));
}

byId("suites").append(...evidence.groups.map(suiteTab));
byId("theme").onclick = () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
};
dialog.onclose = () => opened && !dialog.open && change({ case: "" });
dialog.onmousedown = (event) => event.target === dialog && dialog.close();
addEventListener("hashchange", draw);
draw();
