"""What `review` prints."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from harness.analysis.review import Review, SuiteReview, Suspect, Telling
from harness.base.cases import Case, CaseList
from harness.core.strict_json import as_text
from harness.present import words
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.present.cases import difference_text
from harness.present.excerpts import LINE, input_lines, input_text, shortened
from harness.present.tables import letter
from harness.run.folder import Run

_MOST_CASES = 10
_SHORTEST_INPUT = 25
_COLUMN = 7  # of a model's mark, with its gap
_MOST_DIFFERENCES = 4
_FEW_MODELS = 5
_REASONS = {"no score": "it has no score", "no other model": "no other model answered its cases"}


def review_blocks(
    review: Review, runs: Sequence[Run], *, everything: bool = False
) -> Iterator[Block]:
    by_id = {run.info.id: run for run in runs}
    for suite in review.suites:
        yield from _suite_blocks(suite, by_id, everything)
    if review.left_out:
        lines = [f"{by_id[each.run].folder}: {_REASONS[each.reason]}" for each in review.left_out]
        yield Items("Left out", lines)


def caution(suite: SuiteReview) -> str:
    """How little the agreement of these models proves."""
    few = "only " if len(suite.models) < _FEW_MODELS else ""
    return (
        f"This rests on {few}{len(suite.models)} models, of which the best scores "
        f"{words.percent(max(suite.models.values()))}. Small models make the same mistakes, and "
        "so do the sizes and quantizations of one model. With few labels, wrong answers also agree "
        "by chance. So read each case before you change it. Dropping the cases that these models "
        "fail flatters them, and a case that they all pass may still stop another model."
    )


def _reviewed_cases(suite: SuiteReview, runs: Sequence[Run]) -> CaseList:
    return next(run.suite.cases for run in runs if run.info.manifest == suite.manifest)


def review_rows(review: Review, runs: Sequence[Run]) -> Iterator[dict[str, Any]]:
    """A row for each case and each list that has it."""
    for suite in review.suites:
        cases = _reviewed_cases(suite, runs)
        for row in _rows(suite):
            yield {"suite": suite.suite} | row | {"input": as_text(cases[row["case"]].input)}


def review_inputs(suite: SuiteReview, runs: Sequence[Run]) -> dict[str, Any]:
    cases = _reviewed_cases(suite, runs)
    return {row["case"]: cases[row["case"]].input for row in _rows(suite)}


def _rows(suite: SuiteReview) -> Iterator[dict[str, Any]]:
    for suspect in suite.suspect:
        yield {"kind": "suspect"} | suspect.model_dump()
    for kind, cases in (("all_fail", suite.all_fail), ("all_pass", suite.all_pass)):
        yield from ({"kind": kind, "case": case} for case in cases)
    for telling in suite.telling:
        rates = {f"rates.{model}": rate for model, rate in telling.rates.items()}
        yield {"kind": "telling", "case": telling.case, "gap": telling.gap} | rates


def _suite_blocks(suite: SuiteReview, runs: dict[str, Run], everything: bool) -> Iterator[Block]:
    letters = {model: letter(place) for place, model in enumerate(suite.models)}
    most = suite.cases if everything else _MOST_CASES
    known = _reviewed_cases(suite, list(runs.values()))
    sizes = [words.count(suite.cases, "case"), words.count(len(suite.runs), "run")]
    detail = f"{sizes[0]} in {sizes[1]}; manifest {words.short_digest(suite.manifest)}"
    yield Heading(f"{suite.suite}: cases to look at", detail)
    rows = [[f"{letters[m]}: {m}", words.percent(rate)] for m, rate in suite.models.items()]
    yield Table("", ["Model", "Correct"], rows)
    title = f"Most models agree on another answer: {words.count(len(suite.suspect), 'case')}"
    lines = []
    for each in suite.suspect[:most]:
        lines += input_lines(each.case, known[each.case])
        lines.append(f"  {_suspect_line(each, runs[each.run], letters)}")
    yield Items(title, lines)
    for title, cases in (
        ("Every model fails", suite.all_fail),
        ("Every model passes", suite.all_pass),
    ):
        listed = [_asked(known[case], LINE) for case in cases[:most]]
        yield Items(f"{title}: {words.count(len(cases), 'case')}", listed)
    yield from _telling_blocks(suite.telling, known, letters, most)
    if max(len(suite.suspect), len(suite.all_fail), len(suite.all_pass), len(suite.telling)) > most:
        yield Note(
            f"Only the first {most} of a list are shown. `everything=True` shows every case."
        )
    if suite.outdated:
        yield Note(
            f"{words.count(suite.outdated, 'answer')} of other runs had to be left out: the "
            "newest run lacks their cases, or asks or grades them otherwise."
        )
    yield Note(caution(suite), "These are hints, not proof.")


def _suspect_line(suspect: Suspect, run: Run, letters: dict[str, str]) -> str:
    spelled = partial(run.suite.kind.spelled, run.suite.cases[suspect.run_case])
    differences = [
        {key: value if key == "path" else spelled(value) for key, value in difference.items()}
        for difference in suspect.differences[:_MOST_DIFFERENCES]
    ]
    said = "; ".join(map(difference_text, differences)) or "an answer that the rules reject"
    who = ", ".join(letters[model] for model in letters if model in suspect.models)
    habit = " They say this to nearly every case." if suspect.habit else ""
    return f"{said} ({len(suspect.models)} of {suspect.of}: {who}).{habit}"


def _asked(case: Case, width: int) -> str:
    """Its id stays whole, since `show` needs it."""
    room = max(width - len(f"{case.id}: "), _SHORTEST_INPUT)
    return f"{case.id}: {shortened(input_text(case), room)}"


def _telling_blocks(
    telling: list[Telling], known: CaseList, letters: dict[str, str], most: int
) -> Iterator[Block]:
    title = f"Tell models apart: {words.count(len(telling), 'case')}"
    if not telling:
        yield Items(title, [])
        return

    def mark(rate: float | None) -> str:
        return "" if rate is None else {0.0: "fail", 1.0: "pass"}.get(rate, words.percent(rate))

    room = LINE - _COLUMN * (len(letters) + 1)
    rows = [
        [
            _asked(known[each.case], room),
            *(mark(each.rates.get(model)) for model in letters),
            words.points(each.gap, "+"),
        ]
        for each in telling[:most]
    ]
    yield Table(title, ["Case", *letters.values(), "Gap"], rows)
    text = "The gap is by how many points the models that pass it lead on the other cases."
    if odd := [each.case for each in reversed(telling) if each.gap < 0]:
        text += f" The weaker models do better on {words.some(odd, most)}."
    yield Note(text)
