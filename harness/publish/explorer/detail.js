// One case, beside the other half of its pair: inputs, expected answers and every raw response.

function caseDetail(group, chosen, { previous, next, close, address }) {
  const halves = (chosen.halves ?? [chosen.index]).map((index) => group.cases[index]);
  const across = (title, cell) => [
    h("h3", title),
    h(
      "div.halves",
      { style: `--columns:${halves.length}` },
      halves.map((c) =>
        h(
          c === chosen ? "div.half.chosen" : "div.half",
          halves.length > 1 && h("h4", c.id),
          cell(c),
        ),
      ),
    ),
  ];
  const step = (onclick, label, text) =>
    h("button", { onclick, disabled: !onclick, "aria-label": label, title: label }, text);
  const context = [
    chosen.family && `family ${chosen.family}`,
    chosen.pair && `pair ${chosen.pair}`,
    !chosen.pair && group.cases.some((c) => c.halves) && "control",
  ];
  return [
    h(
      "header",
      h(
        "div",
        h("h2", { id: "detail-title" }, chosen.id),
        h("p.lead", context.filter(Boolean).join(" · ")),
      ),
      h("a", { href: address, onclick: copyLink }, "Link to this case"),
      step(previous, "Previous case", "←"),
      step(next, "Next case", "→"),
      step(close, "Close", "✕"),
    ),
    h(
      "div.content",
      { tabindex: -1 },
      across(["Input", halves.length > 1 && h("small", "what differs is marked")], (c) => [
        h("pre.input", markedInput(c)),
        c.prompt && folded("Prompt as sent", h("pre", c.prompt)),
        c.meta && folded("Meta", h("pre", c.meta)),
      ]),
      across("Expected", (c) => [h("pre", c.expected), c.rationale && h("p.lead", c.rationale)]),
      scoredRuns(group).map((run) =>
        across(modelName(group, run), (c) => run.answers[c.index].map(response)),
      ),
    ),
  ];
}

// Where there is no clipboard to write to, the link is followed, which puts it in the address bar.
function copyLink(event) {
  const link = event.target;
  if (!navigator.clipboard) return;
  event.preventDefault();
  navigator.clipboard.writeText(link.href).then(
    () => (link.textContent = "Link copied"),
    () => location.assign(link.href),
  );
}

function markedInput({ input, marks }) {
  let done = 0;
  const parts = marks.map(([start, end]) => {
    const before = input.slice(done, start);
    done = end;
    return [before, h("mark", input.slice(start, end))];
  });
  return [parts, input.slice(done)];
}

function response(answer, repeat, repeats) {
  const { outcome, labels, reason, turns, thinking, failed, differences, measures } = answer;
  const value = (text) => (text === undefined ? h("em", "absent") : h("code", text));
  const rows = differences.map(({ path, expected, observed, shared }) => [
    [h("code", path), shared > 0 && h("small", ` without ${counted(shared, "shared item")}`)],
    value(expected),
    value(observed),
  ]);
  const measured = Object.entries(measures).map(([name, amount]) => `${name} ${amount}`);
  return h(
    "article.response",
    h(
      "p.verdict",
      outcomeMark(outcome),
      h("b", outcome),
      repeats.length > 1 && h("small", `repeat ${repeat}`),
      labels.map((label) => h("span.label", label)),
    ),
    thinking && folded("Thinking", h("pre", thinking)),
    turns.map((text) => (text ? h("pre.raw", text) : h("p.lead", "The reply is empty."))),
    reason && h("p.lead", `Not compared: ${reason}.`),
    rows.length > 0 && table(["Field", "Expected", "Answered"], rows),
    failed.length > 0 && h("p.lead", `Failed checks: ${failed.join(", ")}`),
    measured.length > 0 && folded("Measures", h("p.lead", measured.join(" · "))),
  );
}
