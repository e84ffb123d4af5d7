"""What the runs of a sweep add up to."""

from collections import Counter
from collections.abc import Sequence

from harness.analysis.compare import compare_runs
from harness.base.errors import BadInput
from harness.run.folder import Run
from harness.statistics.intervals import rounded
from harness.sweep.document import Comparison, Level, Perplexity, Sweep
from harness.sweep.stopping import Order

_FLIPS = ("right_to_wrong", "wrong_to_right", "wrong_to_other_wrong")


def assess(sweep: Sweep, runs: Sequence[Run]) -> Sweep:
    """`sweep` with every figure that follows from `runs`, which are in the order of its levels."""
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
            found = compare(runs[0], run, sweep.margin, sweep.format)
        levels[place] = levels[place].but(comparison=found)
    good = [level.name for level in levels if level.comparison and level.comparison.good_enough]
    return sweep.but(status="complete", levels=levels, smallest=good[-1] if good else None)


def with_figures(level: Level, run: Run) -> Level:
    """`level` with what its own run says."""
    totals, perplexity = run.totals, None
    if totals.perplexity:
        kept = totals.perplexity.model_dump(include=set(Perplexity.model_fields))
        perplexity = Perplexity.model_validate(kept)
    return level.but(
        run=run.info.id,
        peak_bytes=run.info.peak_bytes,
        score=totals.score,
        perplexity=perplexity,
        stopped_after=totals.cases.answered if run.info.status == "stopped" else None,
        comparison=None,
        **totals.usage.model_dump(include={"seconds", "output_tokens"}),
    )


def compare(reference: Run, level: Run, margin: float, edition: int = 2) -> Comparison:
    found = compare_runs(reference, level, margin, edition=edition)
    flips = {direction: len(cases) for direction, cases in found.flips}
    return Comparison.model_validate(found.model_dump(include=set(Comparison.model_fields)) | flips)


def _by_rule(order: Order, reference: Run, level: Run, margin: float) -> Comparison:
    found, needed = order.estimate(level), None
    if found.differs:
        verdict = "better" if found.difference > 0 else "worse"
    elif found.within_margin:
        verdict = "equivalent"
    else:
        verdict = "inconclusive"
        needed = compare(reference, level, margin).cases_needed if level.complete else None
    flips = Counter(_flip(reference, level, case) for case, rows in level.graded.items() if rows)
    return Comparison.model_validate(
        {
            "verdict": verdict,
            "difference": rounded(found.difference, 6),
            "interval": [rounded(end) for end in found.interval],
            "p_value": float(f"{found.p_value:.6g}"),
            "within_margin": found.within_margin,
            "cases_needed": needed,
        }
        | {direction: flips[direction] for direction in _FLIPS}
    )


def _flip(reference: Run, level: Run, case: str) -> str | None:
    if gain := level.passed(case) - reference.passed(case):
        return _FLIPS[gain > 0]
    before, after = (
        {r.answer for r in run.graded[case] if not r.correct} for run in (reference, level)
    )
    return _FLIPS[2] if before != after else None
