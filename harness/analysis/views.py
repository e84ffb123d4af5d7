"""A run's answers, each with how it differs from the expected one, as `show --json` has them."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.run.folder import Run
from harness.run.record import Record
from harness.suite.model import Suite

View = dict[str, Any]

_SHOWN = {"text", "finish", "thinking", "tool_calls"}


def failed_cases(run: Run) -> list[str]:
    """Empty for a run that is not complete: its score could be read off their number."""
    failed = (case for case in run.graded if run.passed(case) < run.totals.repeats)
    return [] if run.rate is None else list(failed)


def record_views(run: Run, cases: Collection[str]) -> dict[str, list[View]]:
    """For each of `cases`, its records with how each answer differs from the expected one."""
    suite = run.suite
    views: dict[str, list[View]] = {case: [] for case in cases}
    wanted = (record for record in run.records() if record.case in views)
    for record in islice(wanted, len(views) * suite.settings.repeats):
        if record.digest != record.content_digest():
            run.refuse_edited([Finding(record.name, "the output was edited")])
        views[record.case].append(_record_view(suite, record))
    return {case: sorted(found, key=lambda view: view["repeat"]) for case, found in views.items()}


def case_view(run: Run, case_id: str) -> View:
    """A case with its prompt and records, and under `others` the rest of its pair."""
    suite = run.suite
    if case_id not in suite.cases:
        hint = suggest(case_id, suite.cases.ids[:2000])[:200]
        raise BadInput(f"{run.folder} has no case '{case_id}' ({hint}).")
    halves = run.suite.relations.halves.get(case_id, [])
    records = record_views(run, [case_id, *halves])
    own, *others = (
        {
            "case": suite.cases[case].plain(),
            "messages": [message.plain() for message in suite.messages(suite.cases[case])],
            "records": views,
        }
        for case, views in records.items()
    )
    return own | {"others": others}


def output_of(turn: View) -> str:
    """Its text, and then a line for each call that a server took out of that."""
    calls = [f"{call['name']}({call['arguments']})" for call in turn.get("tool_calls", ())]
    return "\n".join(filter(None, [turn["text"], *calls]))


def _record_view(suite: Suite, record: Record) -> View:
    case = suite.cases[record.case]
    turns = [
        generation.model_dump(include=_SHOWN, exclude_none=True)
        for generation in record.generations
    ]
    view: View = {"case": case.id, "repeat": record.repeat, "outcome": None}
    view |= {"checks": {}, "labels": [], "measures": {}, "reason": None}
    view |= record.grade.plain() if record.grade else {}
    view |= {"turns": turns, "differences": []}
    view |= {"reused": record.reused.run} if record.reused else {}
    return view | suite.kind.view(suite, case, record.generations)
