// What the runs of one manifest add up to. Every count, interval and tier comes from the evidence.

function heading(group) {
  const { settings, subset } = group;
  const pairs = unique(group.cases.filter((c) => c.halves).map((c) => c.pair)).length;
  const chips = [
    counted(group.cases.length, "case"),
    pairs > 0 && counted(pairs, "contrast pair"),
    settings.repeats > 1 && counted(settings.repeats, "repeat"),
    `temperature ${settings.temperature}`,
  ];
  return h(
    "div.heading",
    h("h1", group.suite),
    group.description && h("p.description", group.description),
    h(
      "ul.chips",
      subset && h("li.flag", `a subset: ${group.cases.length} of ${subset.of} cases`),
      chips.filter(Boolean).map((chip) => h("li", chip)),
      h("li", { title: group.manifest }, "manifest ", h("code", shortDigest(group.manifest))),
    ),
  );
}

function scores(group) {
  const scored = scoredRuns(group);
  const { answer: constant, rules } = scored[0]?.summary.baselines ?? {};
  const tiers = unique(scored.map((run) => run.tier)).map((tier) =>
    h(
      "div.tier",
      scored.length > 1 && h("h3", `Tier ${tier}`),
      scored
        .filter((run) => run.tier === tier)
        .map((run) => scoreRow(modelName(group, run), run.summary.score, constant)),
    ),
  );
  const absent = group.runs.filter((run) => !run.summary.score);
  const lead = [
    "Share of correct answers, with its 95% interval.",
    scored.length > 1 && " Within a tier, these cases cannot tell the runs apart.",
  ];
  return section(
    "scores",
    "Scores",
    lead,
    tiers,
    scored.length > 0 && axis(),
    absent.length > 0 &&
      h(
        "div.tier.absent",
        h("h3", "No score"),
        absent.map((run) => absentRow(group, run)),
      ),
    h(
      "ul.notes",
      constant && h("li", h("i.key"), `The best constant answer passes ${fraction(constant)}.`),
      rules && h("li", `Baseline: ${rules.name} passes ${fraction(rules)}.`),
      group.left_out.map((attempt) => h("li.warning", leftOutNote(attempt))),
    ),
  );
}

function absentRow(group, run) {
  const { answered, planned } = run.summary.cases;
  const reason = run.info.interruptions.at(-1)?.reason;
  const why = [`answered ${answered} of ${planned} cases.`, reason && ` ${reason}`];
  return h("div.row", modelName(group, run), h("p.why", h("b", "Unavailable: "), why));
}

function leftOutNote({ model, started, status, score }) {
  const result = score ? `scored ${fraction(score)}` : status;
  return `Left out: another attempt by ${model}, started ${moment(started)}, ${result}.`;
}

const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;

function failures(group, showCases) {
  const scored = scoredRuns(group);
  const rows = scored.map((run, index) => {
    const { outcomes, labels, score } = run.summary;
    const choose = (outcome) => () => showCases({ run: String(index + 1), outcome });
    const parts = Object.entries(outcomes).map(([outcome, count]) => {
      const title = `${count} ${outcome}`;
      const attributes = { style: `flex-grow:${count}`, title, "aria-label": title };
      const text = count / score.total >= 0.03 && String(count);
      return h(`button.${outcome}`, attributes, { onclick: choose(outcome) }, text);
    });
    const chips = Object.entries(labels)
      .filter(([, count]) => count)
      .sort((one, other) => other[1] - one[1])
      .map(([label, count]) =>
        h("button.label", { onclick: choose(`label:${label}`) }, label, " ", h("b", count)),
      );
    const bars = h("div", h("div.stack", parts), h("div.labels", chips));
    return h("div.failure", h("span.name", runLabel(group, run)), bars);
  });
  const lead = "Choose a bar or a label to see its cases.";
  return section("failures", "Kinds of failure", lead, rows, legend(outcomesIn(group)));
}

function outcomesIn(group) {
  const occurs = (outcome) => group.runs.some((run) => run.summary.outcomes[outcome]);
  return Object.keys(OUTCOMES).filter(occurs);
}

function checks(group) {
  const scored = scoredRuns(group);
  const summaries = scored.map((run) => run.summary);
  const names = (part) => unique(summaries.flatMap((summary) => Object.keys(summary[part])));
  const meter = (count) =>
    count?.total
      ? h("span.meter", { style: `--share:${100 * rate(count)}%` }, fraction(count))
      : null;
  const code = (name) => h("code", breakable(name, "_"));
  const amount = (value, digits) => (typeof value === "number" ? number(value, digits) : null);
  const mean = (measure) => measure && [number(measure.mean, 3), h("small", ` n=${measure.count}`)];
  const rows = [
    ...names("checks").map((name) => [code(name), (s) => meter(own(s.checks, name))]),
    ["Pairs, all halves correct", (s) => meter(s.pairs)],
    ["Controls", (s) => meter(s.controls)],
    ["Cases correct in some repeats only", (s) => s.stability?.sometimes],
    ["Output tokens", (s) => amount(s.usage.output_tokens)],
    ["Seconds", (s) => amount(s.usage.seconds, 1)],
  ]
    .map(([title, cell]) => [title, ...summaries.map(cell)])
    .filter(([, ...cells]) => cells.some((cell) => cell || cell === 0));
  const lead = "An answer that cannot be parsed fails every check.";
  const headings = (first) => [first, ...scored.map((run) => runLabel(group, run))];
  const means = names("measures").map((name) => [
    code(name),
    ...summaries.map((s) => mean(own(s.measures, name))),
  ]);
  const measures =
    means.length > 0 && folded(counted(means.length, "measure"), table(headings("Mean"), means));
  return section("checks", "Checks", lead, table(headings("Check"), rows), measures);
}

function sweepConclusion({ levels: [reference, ...levels], margin, smallest }) {
  const bar = `to lose at most ${number(100 * margin, 2)} points against ${reference.name}`;
  const unsettled = levels.filter(({ comparison }) => comparison.verdict === "inconclusive");
  const larger = levels.slice(
    0,
    Math.max(
      0,
      levels.findIndex(({ name }) => name === smallest),
    ),
  );
  const failed = larger.filter(({ comparison: c }) => !c.within_margin && c.verdict !== "better");
  const names = (some) => some.map((level) => level.name).join(", ");
  return [
    smallest
      ? `${smallest} is the smallest level shown ${bar}.`
      : `No other level is shown ${bar}.`,
    failed.length > 0 && ` Treat that with care: the larger ${names(failed)} did not hold.`,
    unsettled.length > 0 && ` This suite is too small to tell for ${names(unsettled)}.`,
  ];
}

function sweep(found, index) {
  const { levels } = found;
  const size = (level) => level.bytes && `${number(level.bytes / 2 ** 20)} MiB`;
  const name = (level) => h("span.model", h("span.name", level.name), h("small", size(level)));
  const chart = levels.map((level) => scoreRow(name(level), level.score));
  const rows = levels.map(({ name, comparison, divergence, output_tokens, seconds }) => [
    name,
    comparison?.verdict ?? "reference",
    comparison?.right_to_wrong,
    comparison?.wrong_to_right,
    comparison?.wrong_to_other_wrong,
    divergence?.kl_mean.toPrecision(2),
    divergence && `${number(100 * divergence.top_token_agreement, 1)}%`,
    output_tokens && seconds ? number(output_tokens / seconds, 1) : null,
  ]);
  const headings = ["Level", "Verdict", "Right → wrong", "Wrong → right", "Wrong → other wrong"];
  return section(
    `sweep-${index}`,
    "What quantization costs",
    sweepConclusion(found),
    h("div.tier", chart),
    axis(),
    table([...headings, "Mean KL, nats", "Same top token", "Tokens a second"], rows),
  );
}

function method(group) {
  const published = group.runs[0].folder !== null;
  const { subset } = group;
  const listed = (values) =>
    Object.entries(values)
      .map(([k, v]) => `${k} ${v}`)
      .join(", ");
  const selection = subset && [listed(subset.where), subset.limit && `the first ${subset.limit}`];
  const commands = "python3 -I -S verify.py\nharness verify .";
  return section(
    "method",
    "Method",
    "The cases, prompts, grading and settings are frozen under one digest.",
    facts([
      ["Manifest", h("code", group.manifest)],
      ["Settings", listed(group.settings)],
      ["Params", listed(group.params)],
      ["Subset", selection?.filter(Boolean).join(", ")],
      ["Chosen in advance", group.chosen.join(", ")],
      ["Correct if it passes", group.score.join(" and ") || "comparison with the expected answer"],
    ]),
    group.instructions && folded("Instructions", h("pre", group.instructions)),
    group.schema && folded("Answer schema", h("pre", group.schema)),
    group.runs.map((run) => folded(["Run of ", run.name], runFacts(run))),
    h("h3", published ? "Check it yourself" : "Not a published bundle"),
    published
      ? [h("p", "In this page's folder, with no model and no network:"), h("pre", commands)]
      : h("p", "Nothing here was regraded. ", h("code", "harness verify"), " does that."),
    h(
      "p.lead",
      "Hashes show that the files are consistent. Only a replay shows that a model wrote the ",
      "text, and only a signature shows who published it.",
    ),
  );
}

function runFacts({ info, folder }) {
  const { identity, preflight } = info;
  const digest = (value) => value && h("code", value);
  const address = (name) => `./${`${folder}/${name}`.split("/").map(encodeURIComponent).join("/")}`;
  const file = (name) => [h("a", { href: address(name) }, name), " "];
  return facts([
    ["Runtime", [identity.runtime, identity.runtime_version].filter(Boolean).join(" ")],
    ["Device", identity.device],
    ["Quantization", identity.quantization],
    ["Weights", digest(identity.weights)],
    ["Chat template", digest(identity.chat_template)],
    ["Started", moment(info.started)],
    ["Unconfirmed", preflight.unconfirmed.join(", ")],
    ["Checked only after generation", preflight.unenforced.join(", ")],
    ["Warnings", preflight.warnings.join(" ")],
    ["Interruptions", info.interruptions.map((stop) => stop.reason).join(" ")],
    ["Files", folder && ["run.json", "records.jsonl", "manifest.json"].map(file)],
  ]);
}
