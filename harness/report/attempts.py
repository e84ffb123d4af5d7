"""Other attempts at the same manifest by the same model, so that a best-of cannot hide."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from harness.errors import HarnessError, Mismatch
from harness.report import words
from harness.report.blocks import Block, Items
from harness.report.results import Result, read_result
from harness.store.reader import StoredRun, runs_in

# A score is shown only after a recount. Beyond this many records, waiting for it is not worth it.
_RECOUNTED_RECORDS = 1500


def other_attempts(results: Sequence[Result]) -> dict[Result, list[StoredRun]]:
    """For each run, those left out of `results`: from beside it, and from results/<suite>."""
    shown = {result.info.id for result in results}
    neighbours = cache(lambda folder: list(runs_in(folder)))
    found = {}
    for result in results:
        info, folder = result.info, result.stored.folder
        beside = folder.resolve().parent if folder.name in ("", "..") else folder.parent
        others = {
            run.info.id: run
            for place in (beside, Path("results", result.grades.suite.name))
            for run in neighbours(place)
            if run.info.id not in shown
            and run.info.manifest == info.manifest
            and (
                run.info.identity.model == info.identity.model
                or (info.identity.weights and run.info.identity.weights == info.identity.weights)
            )
        }
        found[result] = sorted(others.values(), key=lambda run: run.info.started)
    return found


def attempt_blocks(attempts: dict[Result, list[StoredRun]]) -> Iterator[Block]:
    listed: set[str] = set()
    budget = _RECOUNTED_RECORDS
    for result, others in attempts.items():
        lines = []
        for run in (run for run in others if run.info.id not in listed):
            listed.add(run.info.id)
            budget -= len(result.grades.rows) * result.grades.repeats
            lines.append(f"{run.folder}: {_state(run, recount=budget >= 0)}")
        if lines:
            model = result.info.identity.model
            yield Items(
                f"{words.count(len(lines), 'other attempt')} of {model} at this manifest", lines
            )


def _state(run: StoredRun, *, recount: bool) -> str:
    if run.info.status != "complete" or not recount:
        return "incomplete" if run.info.status == "running" else run.info.status
    try:
        return words.fraction(read_result(run).summary["score"])
    except Mismatch:
        return "changed after it was sealed"
    except (HarnessError, OSError):
        return "unreadable"
