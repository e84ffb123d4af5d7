"""The attempts that a report leaves out, each with its figure."""

from collections.abc import Iterator

from harness.base.errors import HarnessError, Mismatch
from harness.present import words
from harness.present.blocks import Block, Items
from harness.run.folder import Run

# A score is shown only after a recount. Beyond this many records, waiting for it is not worth it.
RECOUNTED_RECORDS = 1500


def attempt_blocks(attempts: dict[Run, list[Run]], *, shared: bool) -> Iterator[Block]:
    listed: set[str] = set()
    budget = RECOUNTED_RECORDS
    for run, others in attempts.items():
        lines = []
        for other in (other for other in others if other.info.id not in listed):
            listed.add(other.info.id)
            budget -= len(run.graded) * run.totals.repeats
            name = place_of(other, shared=shared)
            lines.append(f"{name}: {attempt_state(other, recount=budget >= 0)}")
        if lines:
            title = f"{words.count(len(lines), 'other attempt')} of {run.info.identity.model}"
            yield Items(f"{title} at this manifest", lines)


def place_of(run: Run, *, shared: bool) -> str:
    """Where the report is to be `shared`, a run is named by its id and not by its folder."""
    return f"run {run.info.id} of {run.info.started[:10]}" if shared else str(run.folder)


def attempt_state(run: Run, *, recount: bool) -> str:
    if run.info.status != "complete" or not recount:
        return "incomplete" if run.info.status == "running" else run.info.status
    try:
        found = run.headline
    except Mismatch:
        return "changed after it was sealed"
    except (HarnessError, OSError):
        return "unreadable"
    if found is None:
        return words.NONE
    return words.fraction(found.count) if found.count else words.brief_figure(found)
