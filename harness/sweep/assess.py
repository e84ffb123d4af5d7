"""What the runs of a sweep add up to."""

from collections.abc import Sequence

from harness.analysis.against import Change
from harness.analysis.compare import Flips, compare_runs, flips
from harness.base.errors import BadInput
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.statistics.intervals import rounded
from harness.statistics.significance import Verdict
from harness.sweep.document import Level, ShortPerplexity, Sweep
from harness.sweep.stopping import Order


def assess(sweep: Sweep, runs: Sequence[Run], stored: Quirks = Quirks()) -> Sweep:  # noqa: B008
    """`sweep` with every figure that follows from `runs`, which are in the order of its levels.

    `stored` has the quirks of a finished sweep that is worked out again.
    """
    for run in runs:
        if run.complete and not run.has_figures:
            raise BadInput(f"A text in {run.folder} has no log-probability, so nothing compares.")
    levels = [with_figures(*both) for both in zip(sweep.levels, runs, strict=True)]
    if sweep.quirks.no_peak_memory:
        levels = [level.but(peak_bytes=None) for level in levels]
    order = sweep.stopping and Order(runs[0], sweep.stopping)
    for place, run in enumerate(runs[1:], 1):
        if order:
            found = _by_rule(order, runs[0], run, sweep.margin)
        else:
            found = compare(runs[0], run, sweep.margin, sweep.quirks)
        levels[place] = levels[place].but(comparison=found)
    good = [level.name for level in levels if level.comparison and level.comparison.good_enough]
    smallest = good[-1] if good else None
    sweep = sweep.but(status="complete", levels=levels, smallest=smallest, chance=None)
    rate = chance(runs[0], sweep.margin)
    if rate is None or stored.names_level_at_chance or sweep.quirks.no_extent:
        return sweep
    return sweep.at_chance(rate)


def chance(reference: Run, margin: float) -> float | None:
    """What guessing scores, if a level that only guessed could pass for as good as `reference`."""
    score, baselines = reference.totals.score, reference.totals.baselines
    if score is None:
        return None
    constant = baselines.answer if baselines else None
    # Where all cases expect one answer, such as a refusal, giving it is the task and no guess.
    rate = constant.rate if constant and constant.rate < 1 else 0.0
    return rounded(rate, 6) if score.interval[0] <= rate or score.rate <= rate + margin else None


def with_figures(level: Level, run: Run) -> Level:
    """`level` with what its own run says."""
    totals = run.totals
    figures = totals.model_dump(
        include={"score": True, "perplexity": set(ShortPerplexity.model_fields)}
    )
    return Level.model_validate(
        dict(level)
        | figures
        | totals.usage.model_dump(include={"seconds", "output_tokens"})
        | {"run": run.info.id, "peak_bytes": run.info.peak_bytes, "comparison": None}
        | {"stopped_after": totals.cases.answered if run.info.status == "stopped" else None}
    )


def compare(reference: Run, level: Run, margin: float, quirks: Quirks) -> Change:
    found = compare_runs(reference, level, margin, quirks=quirks)
    kept = found.model_dump(include=set(Change.model_fields))
    return Change.model_validate(kept | _counts(found.flips))


def _by_rule(order: Order, reference: Run, level: Run, margin: float) -> Change:
    found, needed = order.estimate(level), None
    verdict: Verdict
    if found.differs:
        verdict = "better" if found.difference > 0 else "worse"
    elif found.within_margin:
        verdict = "equivalent"
    else:
        verdict = "inconclusive"
        if level.complete:
            needed = compare(reference, level, margin, Quirks()).cases_needed
    answered = {case: case for case, rows in level.graded.items() if rows}
    return Change(
        verdict=verdict,
        difference=rounded(found.difference, 6),
        interval=[rounded(end) for end in found.interval],
        p_value=float(f"{found.p_value:.6g}"),
        within_margin=found.within_margin,
        cases_needed=needed,
        **_counts(flips(reference, level, answered)),
    )


def _counts(found: Flips) -> dict[str, int]:
    return {direction: len(cases) for direction, cases in found}
