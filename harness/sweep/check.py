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
from harness.sweep.plan import level_names


def sweep_findings(sweep: Sweep, folder: Path) -> Iterator[Finding]:
    yield from plan_findings(sweep, folder)
    if sweep.status != "complete":
        if sweep.smallest or any(level.score or level.comparison for level in sweep.levels):
            yield Finding(FILE, "it is incomplete, yet it holds results")
        return
    runs = level_runs(sweep, folder)
    if findings := list(_level_findings(sweep, runs, folder)):
        yield from findings
    else:
        due = _by_name(assess(sweep, runs))
        yield from value_findings(FILE, "it does not follow from the runs", due, _by_name(sweep))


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


def _level_findings(sweep: Sweep, runs: list[Run], folder: Path) -> Iterator[Finding]:
    listed = {level.folder for level in sweep.levels}
    for name in (path.relative_to(folder).as_posix() for path in find_runs(folder)):
        if name not in listed:
            yield Finding(name, f"it is a run that {FILE} leaves out")
    head = {"suite": sweep.suite, "manifest": sweep.manifest, "status": "complete"}
    names = level_names([run.info.identity for run in runs])
    for level, run, name in zip(sweep.levels, runs, names, strict=True):
        identity = run.info.identity
        stated = head | {"model": level.model, "weights": level.weights, "bytes": level.bytes}
        observed = run.info.model_dump(include=set(head))
        observed |= {
            "model": identity.model,
            "weights": identity.weights,
            "bytes": identity.weights_bytes,
        }
        yield from value_findings(level.folder, f"it is not as {FILE} says", stated, observed)
        if level.name != name:
            yield Finding(FILE, "a level is misnamed", name, level.name)
        runtimes = {identity.runtime, runs[0].info.identity.runtime}
        if level.divergence and (runtimes != {IN_PROCESS} or run is runs[0]):
            problem = "it has KL figures, which take another level and the in-process engine"
            yield Finding(f"{FILE}, {level.name}", problem)
    sizes = [level.bytes or 0 for level in sweep.levels]
    if all(sizes) and sizes != sorted(sizes, reverse=True):
        yield Finding(FILE, "its levels do not go from largest to smallest")


def _by_name(sweep: Sweep) -> dict[str, object]:
    return sweep.plain() | {"levels": {level.name: level.plain() for level in sweep.levels}}
