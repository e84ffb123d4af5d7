"""The report on one run: its score, how little that proves, and how it failed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from harness.documents import dumps
from harness.report import words
from harness.report.blocks import Block, Heading, Items, Note, Table
from harness.report.results import Result
from harness.report.tables import RELATED, SCORE_COLUMNS, STABILITY, score_cells

_LONGEST_CONSTANT = 18
_LONGEST_EXAMPLES = 44
_ADVICE = {
    "right_if_lenient": "right inside a code fence or prose, which does not score",
    "cut_off": "cut off; a higher max_tokens may help",
    "thinking_used_cap": "all thinking; a higher max_tokens may help",
}


def run_heading(result: Result) -> Heading:
    return Heading(f"{result.info.suite}: {words.model_name(result)}", words.manifest_line(result))


def unscored(result: Result) -> Note:
    return Note(words.no_score(result), f"No score: {result.summary['status']}.")


def run_blocks(result: Result) -> Iterator[Block]:
    summary, score = result.summary, result.summary["score"]
    yield run_heading(result)
    if score is None:
        yield unscored(result)
    else:
        yield Table("", SCORE_COLUMNS, [score_cells(score)], "rrr", [words.bar(score)])
        yield Note(" ".join(_certainty(summary)))
        if against := " ".join(_against_baselines(result)):
            yield Note(against)
        yield _checks(result)
        yield from _failures(result)
        if summary["measures"]:
            yield _measures(summary)
        if summary["stability"]:
            yield _stability(result)
    if notes := [*(_effort(result) if score else ()), *words.caveats(result)]:
        yield Items("About this run", notes)


def baseline_sentences(baselines: dict[str, Any]) -> Iterator[str]:
    if rules := baselines["rules"]:
        yield f"Baseline: {rules['name']} gets {words.fraction(rules)}."
    if constant := baselines["answer"]:
        yield f"The best constant answer gets {words.fraction(constant)}."


def _certainty(summary: dict[str, Any]) -> Iterator[str]:
    yield (
        "On more cases like these, the rate could be anywhere from "
        f"{words.interval(summary['score'])}."
    )
    if summary["clusters"] < summary["cases"]["planned"]:
        yield "Cases that share a pair or an input count together, as one cluster."
    yield words.resolution(summary)


def _against_baselines(result: Result) -> Iterator[str]:
    summary = result.summary
    yield from baseline_sentences(summary["baselines"])
    constant, score = summary["baselines"]["answer"], summary["score"]
    free = constant["passed"] / constant["total"] if constant else 0
    if constant and (result.rate or 0) <= free:
        yield "This model did no better."
    elif constant and score["interval"][0] <= free:
        yield "This model did better, but its interval reaches down to that."
    answers = Counter(row.answer for rows in result.grades.rows.values() for row in rows)
    same = max(answers.values())
    if same > max(summary["repeats"], score["total"] * max(0.5, 1.5 * free)):
        yield f"It gave one and the same answer {same:,} times out of {score['total']:,}."


def _checks(result: Result) -> Table:
    summary = result.summary
    constants, scored = summary["baselines"]["fields"], result.grades.suite.config.grading.score
    rows = []
    for name, counts in summary["checks"].items():
        remarks = ["needed for the score"] if name in scored else []
        if constant := constants.get(name):
            value = dumps(constant["value"]) if "value" in constant else ""
            always = f"always {value}" if 0 < len(value) <= _LONGEST_CONSTANT else "a constant"
            remarks.append(f"{always} gets {words.fraction(constant)}")
        rows.append([name, words.fraction(counts), words.share(counts), "; ".join(remarks)])
    for key, name in RELATED.items():
        if summary[key]["total"]:
            rows.append([name, words.fraction(summary[key]), words.share(summary[key]), ""])
    return Table("", ["Check", "Passed", "Rate", ""], rows, "lrrl")


def _failures(result: Result) -> Iterator[Block]:
    summary = result.summary
    if set(summary["outcomes"]) != {"correct"}:
        rows = [[name, str(n), words.OUTCOMES[name]] for name, n in summary["outcomes"].items()]
        yield Table("", ["Outcome", "Answers", ""], rows, "lrl")
    if not summary["labels"]:
        return
    cases: dict[str, dict[str, None]] = defaultdict(dict)
    for case, repeats in result.grades.rows.items():
        for label in (label for row in repeats for label in row.labels):
            cases[label][case] = None
    rows = [
        [label, str(amount), _ADVICE.get(label) or _examples(list(cases[label]))]
        for label, amount in Counter(summary["labels"]).most_common()
    ]
    yield Table("", ["Label", "Answers", ""], rows, "lrl")


def _examples(cases: list[str]) -> str:
    """As many as fit on the line."""
    texts = [words.some(cases, most) for most in (3, 2, 1)]
    return next((text for text in texts if len(text) <= _LONGEST_EXAMPLES), texts[-1])


def _measures(summary: dict[str, Any]) -> Table:
    rows = [
        [name, *(words.number(measure[key]) for key in ("mean", "min", "max", "count"))]
        for name, measure in summary["measures"].items()
    ]
    return Table("", ["Measure", "Mean", "Min", "Max", "Answers"], rows)


def _stability(result: Result) -> Table:
    grades = result.grades
    unstable = [
        f"{case} ({grades.passed(case)}/{grades.repeats})"
        for case in grades.rows
        if 0 < grades.passed(case) < grades.repeats
    ]
    rows = [
        [name, str(result.summary["stability"][key]), _examples(unstable) * (key == "sometimes")]
        for key, name in STABILITY.items()
    ]
    return Table("", ["Stability", "Cases", ""], rows, "lrl")


def _effort(result: Result) -> Iterator[str]:
    summary, identity = result.summary, result.info.identity
    cases, usage = summary["cases"], summary["usage"]
    yield (
        f"{cases['answered']:,} of {words.count(cases['planned'], 'planned case')} answered, "
        f"{summary['blocked']} blocked."
    )
    spent = [
        f"{words.number(usage[key])} {key.replace('_', ' ')}"
        for key in ("prompt_tokens", "output_tokens", "seconds")
        if usage[key] is not None
    ]
    if spent:
        yield ", ".join(spent) + "."
    if result.info.origin == "harness":
        runtime = f"{identity.runtime} {identity.runtime_version or ''}".strip()
        weights = identity.weights and f"weights {words.short_digest(identity.weights)}"
        parts = (runtime, identity.device, identity.quantization, weights)
        yield ", ".join(part for part in parts if part) + "."
