// The case-by-model grid and its filters. It draws one page at a time, so size costs little.

const PAGE = 100;
const NO_FILTERS = { q: "", family: "", run: "", outcome: "", disagree: "", page: "" };

function matchingCases(group, state) {
  const scored = scoredRuns(group);
  const runs = scored[state.run - 1] ? [scored[state.run - 1]] : scored;
  const words = state.q.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = ({ outcome, labels }) =>
    state.outcome === outcome ||
    (state.outcome === "failed" && outcome !== "correct") ||
    labels.some((label) => state.outcome === `label:${label}`);
  const correct = (answers) => answers.filter((answer) => answer.outcome === "correct").length;
  return group.cases.filter(
    (c) =>
      (!state.family || c.family === state.family) &&
      (!state.outcome || runs.some((run) => run.answers[c.index].some(wanted))) &&
      (!state.disagree || unique(scored.map((run) => correct(run.answers[c.index]))).length > 1) &&
      words.every((word) => searchText(c, scored).includes(word)),
  );
}

function searchText(c, runs) {
  const answers = () =>
    runs.flatMap((run) => run.answers[c.index]).flatMap((a) => [a.turns, a.labels]);
  return (c.searchText ??= [
    c.id,
    c.pair,
    c.family,
    c.input,
    c.expected,
    c.rationale,
    c.meta,
    answers(),
  ]
    .flat(Infinity)
    .join("\n")
    .toLowerCase());
}

// Returns the section, and the function that redraws it for a state.
function caseGrid(group, change, link) {
  const scored = scoredRuns(group);
  const families = unique(group.cases.map((c) => c.family).filter(Boolean));
  const labels = unique(
    scored.flatMap((run) =>
      Object.entries(run.summary.labels)
        .filter(([, n]) => n)
        .map(([l]) => l),
    ),
  );
  const option = (value, text = value) => h("option", { value }, text);
  const select = (name, title, ...options) => h("select", { name, "aria-label": title }, options);
  const form = h(
    "form.filters",
    { role: "search", onsubmit: (event) => event.preventDefault() },
    { oninput: () => change({ ...NO_FILTERS, ...Object.fromEntries(new FormData(form)) }) },
    h("input", {
      type: "search",
      name: "q",
      "aria-label": "Search",
      placeholder: "Search cases and responses",
    }),
    families.length > 0 &&
      select(
        "family",
        "Family",
        option("", "All families"),
        families.map((name) => option(name)),
      ),
    select(
      "outcome",
      "Outcome",
      option("", "Any outcome"),
      option("failed", "not correct"),
      outcomesIn(group).map((outcome) => option(outcome)),
      labels.length > 0 &&
        h(
          "optgroup",
          { label: "Labels" },
          labels.map((l) => option(`label:${l}`, l)),
        ),
    ),
    scored.length > 1 && [
      select(
        "run",
        "Whose outcome",
        option("", "in any run"),
        scored.map((run, index) => option(index + 1, `in ${shortName(group, run)}`)),
      ),
      h("label", h("input", { type: "checkbox", name: "disagree", value: "1" }), "Runs disagree"),
    ],
  );
  const names = scored.map((run) => h("th.run", { scope: "col" }, runLabel(group, run)));
  const head = h(
    "tr",
    h("th", { scope: "col" }, "Case"),
    h("th.snippet", { scope: "col" }, "Input"),
    names,
  );
  const body = h("tbody");
  const count = h("span", { role: "status" });
  const clear = h("button", { onclick: () => change(NO_FILTERS) }, "Clear filters");
  const [previous, next] = ["Previous", "Next"].map((text) => h("button", text));
  const grid = h(`table.grid${scored.length > 6 ? ".many" : ""}`, h("thead", head), body);
  const footer = h("div.pager", count, clear, previous, next, legend(outcomesIn(group)));

  function draw(state, cases) {
    for (const field of form.elements) {
      if (field.type === "checkbox") field.checked = Boolean(state[field.name]);
      else if (field.value !== state[field.name]) field.value = state[field.name];
    }
    const pages = Math.max(1, Math.ceil(cases.length / PAGE));
    const page = Math.min(pages, Math.max(1, Number.parseInt(state.page) || 1));
    const shown = cases.slice((page - 1) * PAGE, page * PAGE);
    body.replaceChildren(...shown.map((c, at) => caseRow(c, shown[at + 1], scored, link(c))));
    count.textContent = `${number(cases.length)} of ${counted(group.cases.length, "case")}`;
    if (pages > 1) count.textContent += `, page ${page} of ${pages}`;
    clear.hidden = cases.length === group.cases.length;
    for (const [button, target] of [
      [previous, page - 1],
      [next, page + 1],
    ]) {
      button.hidden = pages === 1;
      button.disabled = target < 1 || target > pages;
      button.onclick = () => {
        change({ page: String(target) });
        body.querySelector("a").focus();
      };
    }
  }
  const lead = "Open a case for its input and every raw response.";
  return [section("cases", "Cases", lead, form, h("div.scroll", grid), footer), draw];
}

function caseRow(c, following, runs, href) {
  const anchor = h("a", { href, "data-case": c.index }, c.id);
  const cells = runs.map((run) => {
    const answers = run.answers[c.index];
    const failure = answers.find((answer) => answer.outcome !== "correct");
    const passed = answers.filter((answer) => answer.outcome === "correct").length;
    const title = unique(answers.flatMap((answer) => [answer.outcome, ...answer.labels])).join(
      ", ",
    );
    const mark = outcomeMark(
      failure && passed ? "mixed" : (failure?.outcome ?? "correct"),
      answers.length > 1 ? `${passed}/${answers.length}` : undefined,
    );
    return h("td", { title }, mark, h("span.spoken", title));
  });
  return h(
    c.halves && c.pair === following?.pair ? "tr.paired" : "tr",
    {
      onclick: (event) => event.target === anchor || !getSelection().isCollapsed || anchor.click(),
    },
    h("th", { scope: "row" }, anchor, c.family && h("small", c.family)),
    h("td.snippet", snippet(c)),
    cells,
  );
}

// The start of the input; or, in a pair, the place where it differs from the other half.
function snippet(c) {
  const [start, end] = c.marks[0] ?? [0, 0];
  const from = Math.max(0, start - 48);
  const flat = (a, b) => c.input.slice(a, b).replace(/\s+/g, " ");
  const before = from ? `…${flat(from, start).replace(/^\S*/, "")}` : flat(0, start);
  return [
    before,
    end > start && h("mark", flat(start, Math.min(end, start + 200))),
    flat(end, end + 200),
  ];
}
