"""A sweep that grows from an earlier one, whose runs it takes as they are.

Invariants:
- Its runs are only read. They keep their ids, and the plan under which they began.
- Every earlier level stays, and so does the margin. What is new is marked as added.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.base.errors import BadInput
from harness.base.files import drafted
from harness.base.places import results_around
from harness.run.folder import Run
from harness.run.info import WHOLE
from harness.sweep.document import OF_THE_FILE, LevelKey, Sweep, key_of, read_sweep
from harness.sweep.plan import outgrows
from harness.sweep.survey import Surveyed


@dataclass(frozen=True)
class Earlier:
    """A sweep of one suite, verified."""

    sweep: Sweep
    folder: Path

    @cached_property
    def runs(self) -> dict[LevelKey, Run]:
        folders = (self.folder / level.folder for level in self.sweep.levels)
        runs = (Run(folder) for folder in folders if (folder / "run.json").exists())
        return {key_of(run.info.identity): run for run in runs}


def with_earlier_levels(named: Sequence[Surveyed], earlier: Sequence[Earlier]) -> list[Surveyed]:
    """The earlier levels in their order, with their labels unless they get others; then the new."""
    levels: dict[LevelKey, Surveyed] = {}
    again = {key_of(each.identity): each for each in named}
    for before in earlier:
        for level in before.sweep.levels:
            if found := again.get(level.key):
                levels[level.key] = replace(found, label=found.label or level.label)
            elif run := before.runs.get(level.key):
                levels[level.key] = Surveyed(run.info.identity, level.label)
            else:
                raise BadInput(
                    f"The sweep in {before.folder} planned {level.title}, which has not run. "
                    "Name it with the other levels: none can be dropped once scores are known."
                )
    return [*levels.values(), *(each for each in named if key_of(each.identity) not in levels)]


def earlier_suites(earlier: Sequence[Earlier]) -> set[str]:
    return {title for each in earlier for title in each.sweep.suites or [each.sweep.title]}


def grown(plan: Sweep, earlier: Sequence[Earlier], own: Earlier | None) -> Sweep:
    """`plan`, with what is added marked, and with what was measured of the other levels."""
    if not earlier:
        return plan
    if own and own.sweep.manifest != plan.manifest:
        raise BadInput(
            f"The sweep in {own.folder} has other cases or settings of {plan.title}. Give the "
            "options that it had, or leave `reuse=` out."
        )
    if own and own.sweep.margin != plan.margin:
        raise BadInput(
            f"The sweep in {own.folder} has another margin, which cannot be chosen once scores are "
            f"known. Give `margin={own.sweep.margin}`."
        )
    before = (own or earlier[0]).sweep
    known = {level.key: level for level in before.levels}
    alike = own and before.reference.key == plan.reference.key and before.quirks == plan.quirks
    alike = alike and before.kl_tokens == plan.kl_tokens
    levels = []
    for level in plan.levels:
        if was := known.get(level.key):
            kept = ("added", *OF_THE_FILE, *(["divergence"] if alike else []))
            levels.append(level.but(**{name: getattr(was, name) for name in kept}))
        else:
            levels.append(level.but(added=True))
    first = set(before.suites or [before.title]) - set(before.added_suites or ())
    plan = plan.but(max_size=plan.max_size or before.max_size)
    return plan.but(levels=levels, added_suites=sorted(set(plan.suites or ()) - first) or None)


def grows_in_place(plan: Sweep, folder: Path) -> bool:
    """Whether the complete sweep in `folder` can become `plan`, with every run left as it is."""
    before = read_sweep(folder)
    owners = {level.folder.casefold(): level.key for level in before.levels}
    return (
        before.status == "complete"
        and outgrows(plan, before)
        and all(owners.get(v.folder.casefold(), v.key) == v.key for v in plan.levels)
        and (not plan.stopping or before.reference.key == plan.reference.key)
        and not results_around(folder)  # a bundle, which may be signed
    )


def take_runs(sweep: Sweep, folder: Path, own: Earlier) -> None:
    """Copy the whole ones. Where a run stopped early, that holds only beside its reference."""
    same_reference = own.sweep.reference.key == sweep.reference.key
    for level in sweep.levels:
        run, place = own.runs.get(level.key), folder / level.folder
        whole = run and run.info.status in WHOLE and (same_reference or not sweep.stopping)
        if run and whole and not place.exists():
            with drafted(place) as draft:
                shutil.copytree(run.folder, draft, ignore=shutil.ignore_patterns(".lock"))
