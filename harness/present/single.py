"""The report on one run: its score, how little that proves, and how it failed."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.base.generation import Arithmetic
from harness.kinds.figures import Score
from harness.kinds.headline import Headline
from harness.present import words
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.present.classes import class_blocks
from harness.present.tables import RELATED, STABILITY, figure_cells, figure_columns
from harness.run.folder import Run, model_name
from harness.run.summary import Baselines, Summary
from harness.statistics.ratios import FEWEST_GROUPS

NEAR_TIE = 0.2  # in logits: about the most that rounding has been seen to move a choice

_LONGEST_CONSTANT = 18
_LONGEST_EXAMPLES = 44
_MOST_TIED = 12
ADVICE = {
    "right_if_lenient": "right but for its form, which does not score",
    "cut_off": "cut off, by max_tokens or in a loop",
    "thinking_used_cap": "all thinking, until it was cut off",
}


def run_heading(run: Run) -> Heading:
    return Heading(f"{run.info.suite}: {model_name(run)}", words.manifest_line(run))


def unscored(run: Run, *, shared: bool = False) -> Note:
    """Why a run stopped may name a path or a host, and is left out of what is `shared`."""
    return Note(
        words.shortcoming(run) if shared else words.no_score(run), f"No score: {run.totals.status}."
    )


def run_blocks(run: Run, *, labels: bool = False, shared: bool = False) -> Iterator[Block]:
    yield run_heading(run)
    if (found := run.headline) is None:
        yield unscored(run, shared=shared)
    elif found.count:
        yield from _counted(run, found, labels)
    else:
        yield from _measured(run, found)
    if notes := [*(_effort(run) if found else ()), *words.caveats(run)]:
        yield Items("About this run", notes)


def score_blocks(run: Run) -> Iterator[Block]:
    """Its figure and what that proves, without how it came about."""
    yield run_heading(run)
    if (found := run.headline) is None:
        yield unscored(run)
    elif score := run.totals.score:
        yield _score_table(found)
        chance = "On more cases like these, the rate could be anywhere in that interval."
        yield Note(" ".join([chance, *_against_baselines(run, score)]))
    else:
        yield from _measured(run, found)


def baseline_sentences(baselines: Baselines | None) -> Iterator[str]:
    if baselines and (rules := baselines.rules):
        yield f"Baseline: {rules.name} gets {words.fraction(rules)}."
    if baselines and (constant := baselines.answer):
        yield f"The best constant answer gets {words.fraction(constant)}."


def _counted(run: Run, found: Headline, labels: bool) -> Iterator[Block]:
    totals = run.totals
    yield _score_table(found)
    yield Note(" ".join(_certainty(totals, found)))
    if totals.score and (against := " ".join(_against_baselines(run, totals.score))):
        yield Note(against)
    if run.suite.kind.has_margins(run.info.identity):
        yield from _fragility(run)
    yield _checks(run)
    yield from class_blocks(run, everything=labels)
    yield from _failures(run)
    if totals.measures:
        yield _measures(totals)
    if totals.stability:
        yield _stability(run)


def _score_table(found: Headline) -> Table:
    return Table("", figure_columns(found), [figure_cells(found)], "rrr", [words.bar(found)])


def _measured(run: Run, found: Headline) -> Iterator[Block]:
    rows = [[each.title, words.value(each), words.interval(each)] for each in found.figures]
    yield Table("", [words.better(found), "Value", "95% interval"], rows)
    totals, case = run.totals, run.suite.kind.words.case
    sizes = ", ".join(words.count(amount, unit) for unit, amount in found.sizes.items())
    in_blocks = any(row.blocks for rows in run.graded.values() for row in rows)
    if not found.interval:
        spread = f"One {case} gives no interval"
    elif in_blocks and totals.clusters < FEWEST_GROUPS:
        spread = "The interval comes from how blocks of a few hundred tokens differ"
    else:
        spread = f"Each {case} is one observation"
    yield Note(f"Over {words.count(totals.cases.planned, case)}: {sizes}. {spread}. {found.caveat}")


def _certainty(totals: Summary, found: Headline) -> Iterator[str]:
    yield f"On more cases like these, the rate could be anywhere from {words.interval(found)}."
    if totals.clusters < totals.cases.planned:
        yield "Cases that share a pair or an input count together, as one group."
    yield words.resolution(totals)


def _against_baselines(run: Run, score: Score) -> Iterator[str]:
    totals = run.totals
    yield from baseline_sentences(totals.baselines)
    constant = totals.baselines.answer if totals.baselines else None
    free = constant.rate if constant else 0
    if constant and score.rate <= free:
        yield "This model did no better."
    elif constant and score.interval[0] <= free:
        yield "This model did better, but its interval reaches down to that."
    answers = Counter(row.answer for rows in run.graded.values() for row in rows)
    same = max(answers.values())
    if same > max(totals.repeats, score.total * max(0.5, 1.5 * free)):
        yield f"It gave one and the same answer {same:,} times out of {score.total:,}."


def _fragility(run: Run) -> Iterator[Block]:
    tied: dict[bool, list[str]] = {True: [], False: []}
    suite, unit = run.suite, run.suite.kind.words.step
    for record in run.records():
        margins = suite.kind.margins(suite, record.case, record.generations)
        if record.grade and min(margins, default=NEAR_TIE) < NEAR_TIE:
            tied[record.grade.outcome == "correct"].append(record.case)
    if not (tied[True] or tied[False]):
        yield Note(f"No answer hung on a near-tie: every {unit} led by at least {NEAR_TIE}.")
        return
    kinds = [
        f"{len(cases):,} {kind} ({words.some(sorted(set(cases)), _MOST_TIED)})"
        for kind, cases in (("correct", tied[True]), ("not correct", tied[False]))
        if cases
    ]
    yield Note(
        f"Answers that hung on a near-tie, where a {unit} led by less than {NEAR_TIE} and other "
        f"rounding may choose otherwise: {'; '.join(kinds)}."
    )


def _checks(run: Run) -> Table:
    totals = run.totals
    constants = totals.baselines.fields if totals.baselines else {}
    scored = run.suite.config.grading.score
    rows = []
    for name, counts in totals.checks.items():
        remarks = ["needed for the score"] if name in scored else []
        if constant := constants.get(name):
            value = constant.text
            always = f"always {value}" if 0 < len(value) <= _LONGEST_CONSTANT else "a constant"
            remarks.append(f"{always} gets {words.fraction(constant)}")
        rows.append([name, words.fraction(counts), words.percent(counts.rate), "; ".join(remarks)])
    for key, name in RELATED.items():
        if (counts := getattr(totals, key)).total:
            rows.append([name, words.fraction(counts), words.percent(counts.rate), ""])
    return Table("", ["Check", "Passed", "Rate", ""], rows, "lrrl")


def _failures(run: Run) -> Iterator[Block]:
    totals = run.totals
    if set(totals.outcomes) != {"correct"}:
        rows = [[name, str(n), words.OUTCOMES[name]] for name, n in totals.outcomes.items()]
        yield Table("", ["Outcome", "Answers", ""], rows, "lrl")
    if not totals.labels:
        return
    cases: dict[str, dict[str, None]] = defaultdict(dict)
    for case, repeats in run.graded.items():
        for label in (label for row in repeats for label in row.labels):
            cases[label][case] = None
    rows = [
        [label, str(amount), ADVICE.get(label) or _examples(list(cases[label]))]
        for label, amount in Counter(totals.labels).most_common()
    ]
    yield Table("", ["Label", "Answers", ""], rows, "lrl")


def _examples(cases: list[str]) -> str:
    """As many as fit on the line."""
    texts = [words.some(cases, most) for most in (3, 2, 1)]
    return next((text for text in texts if len(text) <= _LONGEST_EXAMPLES), texts[-1])


def _measures(totals: Summary) -> Table:
    rows = [
        [name, *map(words.number, (m.mean, m.min, m.max, m.count))]
        for name, m in totals.measures.items()
    ]
    return Table("", ["Measure", "Mean", "Min", "Max", "Answers"], rows)


def _stability(run: Run) -> Table:
    repeats = run.totals.repeats
    unstable = [
        f"{case} ({run.passed(case)}/{repeats})"
        for case in run.graded
        if 0 < run.passed(case) < repeats
    ]
    examples = {"sometimes": _examples(unstable)}
    rows = [
        [name, str(getattr(run.totals.stability, key)), examples.get(key, "")]
        for key, name in STABILITY.items()
    ]
    return Table("", ["Stability", "Cases", ""], rows, "lrl")


def _effort(run: Run) -> Iterator[str]:
    totals, identity = run.totals, run.info.identity
    cases, usage = totals.cases, totals.usage
    yield (
        f"{cases.answered:,} of {words.count(cases.planned, 'planned case')} answered, "
        f"{totals.blocked} unanswered."
    )
    spent = [
        f"{words.number(amount)} {key.replace('_', ' ')}"
        for key, amount in usage
        if amount is not None
    ]
    if spent:
        yield ", ".join(spent) + "."
    if run.info.origin == "harness":
        runtime = f"{identity.runtime} {identity.runtime_version or ''}".strip()
        weights = identity.weights and f"weights {words.short_digest(identity.weights)}"
        arithmetic = identity.arithmetic is Arithmetic.PORTABLE and "portable arithmetic"
        parts = (runtime, arithmetic, identity.device, identity.quantization, weights)
        yield ", ".join(part for part in parts if part) + "."
