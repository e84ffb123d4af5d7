"""Read stored runs, compare them, and review their cases."""

from pathlib import Path

from harness.analysis.compare import DEFAULT_MARGIN, Comparison, compare_runs
from harness.analysis.review import Review, review_runs
from harness.api.options import Names, Runs, at_least_one, paths_of
from harness.base.errors import BadInput, InfrastructureError
from harness.base.privacy import Allowed
from harness.present.words import no_score
from harness.run.folder import Run
from harness.verify.contents import find_contents

_MOST_NAMED = 10


def open_run(folder: Run | str | Path) -> Run:
    """The stored run in that folder, or the only one under it."""
    first, *others = runs = open_runs(folder)
    if others:
        raise BadInput(f"{folder} holds {len(runs):,} runs. Name one of them:{_choices(runs)}")
    return first


def open_pair(first: Run | str | Path, second: Run | str | Path | None) -> tuple[Run, Run]:
    """With no `second`, the two runs in the folder `first`, as they were started."""
    if second is not None:
        return open_run(first), open_run(second)
    runs = sorted(open_runs(first), key=lambda run: run.info.started)
    if len(runs) == 1:
        raise BadInput(f"{runs[0].folder} is one run. Name another to compare it with.")
    if len(runs) > 2:
        raise BadInput(
            f"{first} holds {len(runs):,} runs. `harness report` ranks them all. To compare two, "
            f"name them:{_choices(runs)}"
        )
    return runs[0], runs[1]


def _choices(runs: list[Run]) -> str:
    more = [f"and {len(runs) - _MOST_NAMED:,} more"] if len(runs) > _MOST_NAMED else []
    return "".join(f"\n  {line}" for line in (*(run.folder for run in runs[:_MOST_NAMED]), *more))


def open_runs(paths: Runs) -> list[Run]:
    """The runs at or under `paths`, each once."""
    given = at_least_one(paths, "run")
    opened = {run.folder: run for run in given if isinstance(run, Run)}
    return [opened.get(found) or Run(found) for found in find_contents(paths_of(given))[1]]


def explorer(runs: Runs, paths: Names = (), *, allow: Allowed = ()) -> str:
    """The explorer's page for `runs`, with the finished sweeps under `paths`."""
    from harness.publish import bundle

    return bundle.explorer(open_runs(runs), paths_of(paths), allow)


def compare(
    first: Run | str | Path,
    second: Run | str | Path | None = None,
    *,
    margin: float = DEFAULT_MARGIN,
    unpaired: bool = False,
    pair_by_id: bool = False,
) -> Comparison:
    """How `second` does against `first`. They are equivalent if surely within `margin`, a rate.

    Runs are paired on the cases that they share, unless `unpaired` says not to. Their content
    says which those are, or with `pair_by_id` their ids. With no `second`, `first` is a folder of
    two runs.
    """
    runs = open_pair(first, second)
    for run in runs:
        if not run.has_figures:
            state = f"{run.folder} is {run.totals.status}"
            raise InfrastructureError(f"{state}, so it has no score to compare: {no_score(run)}")
    return compare_runs(*runs, margin, unpaired=unpaired, by_id=pair_by_id)


def review(runs: Runs) -> Review:
    """Which cases to look at, going by the runs of at least two models."""
    found = review_runs({run.info.id: run for run in open_runs(runs)}.values())
    if not found.suites:
        raise BadInput(
            "A review needs scored runs of at least two models on the same prompts. Run another "
            "model, or list one run's failures with `harness show`."
        )
    return found
