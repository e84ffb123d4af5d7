"""Hold sweep.json against the runs beside it, which are verified as ordinary runs."""

from collections.abc import Iterator
from pathlib import Path

from harness.documents import value_findings
from harness.errors import Finding
from harness.files import inside, read_text
from harness.generation import IN_PROCESS
from harness.run.folder import Run, find_runs, runs_in
from harness.sweep.assess import assess
from harness.sweep.chart import sweep_chart
from harness.sweep.document import CHART, FILE, Sweep
from harness.sweep.plan import plan_sweep


def sweep_findings(sweep: Sweep, folder: Path) -> Iterator[Finding]:
    yield from plan_findings(sweep, folder)
    if sweep.status != "complete":
        if sweep.smallest or any(level.score or level.comparison for level in sweep.levels):
            yield Finding(FILE, "it is incomplete, yet it holds results")
        return
    runs, listed = level_runs(sweep, folder), {level.folder for level in sweep.levels}
    for name in (path.relative_to(folder).as_posix() for path in find_runs(folder)):
        if name not in listed:
            yield Finding(name, f"it is a run that {FILE} leaves out")
    for level, run in zip(sweep.levels, runs, strict=True):
        if run.info.manifest != sweep.manifest or run.info.status != "complete":
            yield Finding(level.folder, f"it is not a complete run of the manifest in {FILE}")
            return
        runtimes = {run.info.identity.runtime, runs[0].info.identity.runtime}
        if level.divergence and (runtimes != {IN_PROCESS} or run is runs[0]):
            problem = "it has KL figures, which take another level and the in-process engine"
            yield Finding(f"{FILE}, {level.name}", problem)
    plan = plan_sweep(runs[0].manifest, [run.info.identity for run in runs], sweep.margin)
    levels = zip(plan.levels, sweep.levels, strict=True)
    measured = [planned.but(divergence=stored.divergence) for planned, stored in levels]
    due = assess(plan.but(levels=measured), runs).plain()
    yield from value_findings(FILE, "it does not follow from the runs", due, sweep.plain())


def plan_findings(sweep: Sweep, folder: Path) -> Iterator[Finding]:
    for run in runs_in(folder):
        if run.info.sweep:  # a run of format 1 records none
            problem = f"{FILE} is not the plan under which it began"
            plans = run.info.sweep.plain(), sweep.plan.plain()
            yield from value_findings(run.folder.name, problem, *plans)


def on_trust(sweep: Sweep, folder: Path) -> dict[str, list[str]]:
    infos = [run.info for run in runs_in(folder)]
    fields = [] if any(info.sweep for info in infos) else ["margin"]
    if sweep.status != "complete" or any(info.identity.runtime == IN_PROCESS for info in infos):
        fields += Sweep.on_trust()
    # A later release may draw the same figures otherwise.
    drawn = sweep.status != "complete" or read_text(inside(folder, CHART)) == sweep_chart(sweep)
    return {FILE: fields, CHART: [] if drawn else ["the drawing"]}


def level_runs(sweep: Sweep, folder: Path) -> list[Run]:
    return [Run(inside(folder, level.folder)) for level in sweep.levels]
