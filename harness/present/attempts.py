"""Other attempts at the same manifest by the same model, so that a best-of cannot hide."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from harness.base.errors import HarnessError, Mismatch
from harness.present import words
from harness.present.blocks import Block, Items
from harness.run.folder import Run, runs_in

# A score is shown only after a recount. Beyond this many records, waiting for it is not worth it.
_RECOUNTED_RECORDS = 1500
_SWEEP = "sweep.json"


def other_attempts(runs: Sequence[Run]) -> dict[Run, list[Run]]:
    """For each run, those left out of `runs`: beside it or in results/<suite>, sweeps too."""
    shown = {run.info.id for run in runs}
    neighbours = cache(lambda folder: [run for place in _places(folder) for run in runs_in(place)])
    found = {}
    for run in runs:
        folder, identity = run.folder, run.info.identity
        beside = folder.resolve().parent if folder.name in ("", "..") else folder.parent
        around = [beside.resolve().parent] if (beside / _SWEEP).exists() else []
        others = {
            other.info.id: other
            for place in (beside, *around, Path("results", run.suite.name))
            for other in neighbours(place)
            if other.info.id not in shown
            and other.info.manifest == run.info.manifest
            and (
                other.info.identity.model == identity.model
                or (identity.weights and other.info.identity.weights == identity.weights)
            )
        }
        found[run] = sorted(others.values(), key=lambda other: other.info.started)
    return found


def _places(folder: Path) -> list[Path]:
    """`folder` and the sweeps in it. A sweep of several suites has a folder for each."""
    sweeps = (path for depth in ("*", "*/*") for path in sorted(folder.glob(f"{depth}/{_SWEEP}")))
    return [folder, *(path.parent for path in sweeps)]


def attempt_blocks(attempts: dict[Run, list[Run]]) -> Iterator[Block]:
    listed: set[str] = set()
    budget = _RECOUNTED_RECORDS
    for run, others in attempts.items():
        lines = []
        for other in (other for other in others if other.info.id not in listed):
            listed.add(other.info.id)
            budget -= len(run.graded) * run.totals.repeats
            lines.append(f"{other.folder}: {_state(other, recount=budget >= 0)}")
        if lines:
            title = f"{words.count(len(lines), 'other attempt')} of {run.info.identity.model}"
            yield Items(f"{title} at this manifest", lines)


def _state(run: Run, *, recount: bool) -> str:
    if run.info.status != "complete" or not recount:
        return "incomplete" if run.info.status == "running" else run.info.status
    try:
        if found := run.totals.perplexity:
            return f"{words.precise(found.bits_per_byte.value)} bits per byte"
        return words.fraction(run.totals.score)
    except Mismatch:
        return "changed after it was sealed"
    except (HarnessError, OSError):
        return "unreadable"
