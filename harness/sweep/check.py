"""Hold sweep.json against the runs beside it, which are verified as ordinary runs."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.analysis.against import Divergence
from harness.base.documents import value_findings
from harness.base.errors import Finding, Mismatch
from harness.base.files import inside, read_text
from harness.base.generation import IN_PROCESS
from harness.base.stored import Basis
from harness.kinds import headline_of
from harness.run.checksums import check_checksums
from harness.run.folder import Run, find_runs, runs_in
from harness.run.info import Plan
from harness.suite.config import Stopping
from harness.sweep.assess import as_a_level, assess, with_chance, with_choice, with_smallest
from harness.sweep.document import CHART, FILE, OF_THE_FILE, Sweep, read_sweep
from harness.sweep.plan import plan_sweep
from harness.sweep.stopping import Order

_GIVEN = "cases_file", "max_size", "kl_tokens"  # by the user, and in no run
_ROUNDING = 2e-6  # KL is stored to six decimals


def sweep_findings(sweep: Sweep, folder: Path) -> Iterator[Finding]:
    yield from plan_findings(sweep, folder)
    if sweep.status != "complete":
        concluded = sweep.smallest or sweep.best or sweep.chance is not None
        if concluded or any(headline_of(v) or v.comparison or v.dominated_by for v in sweep.levels):
            yield Finding(FILE, "it is incomplete, yet it holds results")
        return
    runs, listed = level_runs(sweep, folder), {level.folder for level in sweep.levels}
    for name in (path.relative_to(folder).as_posix() for path in find_runs(folder)):
        if name not in listed:
            yield Finding(name, f"it is a run that {FILE} leaves out")
    rule = runs[0].manifest.stopping
    for level, run in zip(sweep.levels, runs, strict=True):
        ends = ("complete", "stopped") if rule and run is not runs[0] else ("complete",)
        if run.info.manifest != sweep.manifest or run.info.status not in ends:
            yield Finding(level.folder, f"it is not a complete run of the manifest in {FILE}")
            return
        runtimes = {run.info.identity.runtime, runs[0].info.identity.runtime}
        if level.divergence and (runtimes != {IN_PROCESS} or run is runs[0]):
            problem = "it has KL figures, which take another level and the in-process engine"
            yield Finding(f"{FILE}, {level.name}", problem)
        told = any(getattr(level, name) is not None for name in OF_THE_FILE)
        if told and run.info.identity.runtime != IN_PROCESS:
            yield Finding(f"{FILE}, {level.name}", "it quotes a header, which no server shows")
    yield from _kl_findings(sweep)
    if rule and (findings := list(_stop_findings(sweep, runs, rule))):
        yield from findings
        return
    identities = [run.info.identity for run in runs]
    suites = sweep.suites or [sweep.title]
    labels = {level.key: level.label for level in sweep.levels}
    plan = plan_sweep(runs[0].manifest, identities, labels, sweep.margin, suites, sweep.quirks)
    # What was added is held against the runs' plans, and the rest is for a replay.
    given = "added", "divergence", *OF_THE_FILE
    levels = [
        planned.but(**{name: getattr(stored, name) for name in given})
        for planned, stored in zip(plan.levels, sweep.levels, strict=True)
    ]
    plan = plan.but(levels=levels, added_suites=sweep.added_suites)
    plan = plan.but(**{name: getattr(sweep, name) for name in _GIVEN})
    due = assess(plan, runs).plain()
    yield from value_findings(FILE, "it does not follow from the runs", due, sweep.plain())


def _kl_findings(sweep: Sweep) -> Iterator[Finding]:
    """Only a replay measures KL again, but its figures must agree with each other."""
    measured = {level.name: level.divergence for level in sweep.levels if level.divergence}
    for name, found in measured.items():
        yield from (Finding(f"{FILE}, {name}", problem) for problem in _contradictions(found))
    if len({(found.tokens, found.cases) for found in measured.values()}) > 1:
        yield Finding(FILE, "its levels' KL figures do not cover the same tokens and cases")


def _contradictions(found: Divergence) -> Iterator[str]:
    mean, ends = found.kl_mean, found.kl_interval
    if ends and not ends[0] - _ROUNDING <= mean <= ends[1] + _ROUNDING:
        yield f"its mean KL, {mean}, is outside its own interval, {ends[0]} to {ends[1]}"
    if max(mean, found.kl_p99) > found.kl_max + _ROUNDING:
        yield f"its mean KL or its 99th percentile is above its largest KL, {found.kl_max}"
    for by, portions in (("position", found.by_position), ("family", found.by_family)):
        if portions is None:
            continue
        tokens = sum(each.tokens for each in portions)
        nats = sum(each.tokens * each.kl_mean for each in portions)
        if tokens != found.tokens:
            yield f"its KL by {by} covers {tokens} tokens, and its mean {found.tokens}"
        elif abs(nats - tokens * mean) > tokens * _ROUNDING:
            yield f"its KL by {by} averages {nats / tokens:.6f}, and not its mean, {mean}"


def _stop_findings(sweep: Sweep, runs: list[Run], rule: Stopping) -> Iterator[Finding]:
    if (sweep.stopping, sweep.margin) != (rule, rule.margin):
        yield Finding(FILE, "its margin or its rule for stopping is not that of the manifest")
    order = Order(runs[0], rule)
    for level, run in zip(sweep.levels[1:], runs[1:], strict=True):
        yield from order.findings(run, level.folder)


def plan_findings(sweep: Sweep, folder: Path) -> Iterator[Finding]:
    for run in runs_in(folder):
        if run.info.sweep:  # a run of format 1 records none
            problem = f"{FILE} is not the plan under which it began"
            plans = _as_grown(run.info.sweep, sweep).plain(), sweep.plan.plain()
            yield from value_findings(run.folder.name, problem, *plans)


def _as_grown(begun: Plan, sweep: Sweep) -> Plan:
    """What a run's plan is today, if the sweep has only gained levels and suites since."""
    now = sweep.plan
    before, after = (
        Counter([*each.levels, *(each.suites or [sweep.title])]) for each in (begun, now)
    )
    if not (now.added and before < after):
        return begun
    added = sorted([*(begun.added or ()), *(after - before).elements()])
    return now.but(margin=begun.margin, added=added)


def on_trust(sweep: Sweep, folder: Path, draw: Callable[[Sweep], str]) -> dict[str, list[str]]:
    infos = [run.info for run in runs_in(folder)]
    fields = [] if any(info.sweep for info in infos) else ["margin"]
    if sweep.status != "complete" or any(info.identity.runtime == IN_PROCESS for info in infos):
        fields += replayed(sweep)
    if any(level.label for level in sweep.levels):
        fields.append("levels.label")
    fields += (name for name in _GIVEN if getattr(sweep, name) is not None)
    # A later release may draw the same figures otherwise.
    drawn = sweep.status != "complete" or read_text(inside(folder, CHART)) == draw(sweep)
    return {FILE: fields, CHART: [] if drawn else ["the drawing"]}


def replayed(sweep: Sweep) -> list[str]:
    """The fields that a replay gives again."""
    names = [name for name, basis in Sweep.bases() if basis is Basis.REPLAYED]
    lacking = [f"levels.{name}" for name in OF_THE_FILE] if sweep.quirks.no_choosing else []
    return [name for name in names if name not in lacking]


def level_runs(sweep: Sweep, folder: Path) -> list[Run]:
    return [Run(inside(folder, level.folder)) for level in sweep.levels]


def shown_sweep(folder: Path) -> Sweep:
    """The sweep in `folder`, for a reader. Raises Mismatch if it does not follow from its runs."""
    sweep = read_sweep(folder)
    sealed = check_checksums(folder) if sweep.status == "complete" else ()
    if findings := [*sealed, *sweep_findings(sweep, folder)]:
        raise Mismatch.over(findings, f"{folder} was changed after it was written", most=5)
    return with_extent(sweep, folder)


def with_extent(sweep: Sweep, folder: Path) -> Sweep:
    """With what its runs say and an old format does not, such as a reference at chance."""
    if sweep.status != "complete":
        return sweep
    quirks, runs = sweep.quirks, level_runs(sweep, folder)
    if quirks.any_fall_is_better:
        for place, level in enumerate(sweep.levels):
            if level.comparison:
                sweep = sweep.with_level(place, comparison=as_a_level(level.comparison, runs[0]))
        sweep = with_smallest(sweep)
    if quirks.names_level_at_chance:
        sweep = with_chance(sweep, runs[0])
    if quirks.no_extent:
        sweep = sweep.but(cases=len(runs[0].manifest.cases), subset=runs[0].manifest.subset)
    return with_choice(sweep, runs) if quirks.no_choosing else sweep
