"""What the runs of a sweep add up to."""

from collections.abc import Sequence

from harness.analysis import choosing
from harness.analysis.against import Change, computed
from harness.analysis.compare import Flips, compare_runs, flips, joint_interval
from harness.base.errors import BadInput
from harness.base.generation import IN_PROCESS
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.statistics.intervals import rounded
from harness.statistics.significance import Verdict
from harness.sweep.document import Level, ShortPerplexity, Sweep
from harness.sweep.grids import sweep_grid
from harness.sweep.stopping import Order


def assess(sweep: Sweep, runs: Sequence[Run]) -> Sweep:
    """`sweep` with every figure of its format that follows from `runs`, one for each level."""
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
    sweep = with_smallest(sweep.but(status="complete", levels=levels))
    if not sweep.quirks.names_level_at_chance:
        sweep = with_chance(sweep, runs[0])
    return sweep if sweep.quirks.no_choosing else with_choice(sweep, runs)


def with_smallest(sweep: Sweep) -> Sweep:
    good = [v.name for v in sweep.levels if v.comparison and v.comparison.good_enough]
    return sweep.but(smallest=good[-1] if good else None)


def with_chance(sweep: Sweep, reference: Run) -> Sweep:
    rate = chance(reference, sweep.margin)
    return sweep.but(chance=rate, smallest=sweep.smallest if rate is None else None)


def with_choice(sweep: Sweep, runs: Sequence[Run]) -> Sweep:
    """With what sets each level apart, and with all that choosing one of them takes."""
    first, others = runs[0], runs[1:]
    order = sweep.stopping and Order(first, sweep.stopping)
    sweep = sweep.but(arithmetic=computed(first.info.identity))
    for place, run in enumerate(others, 1):
        if order and run.info.status == "stopped":
            ends = order.joint_interval(run, len(others))
        else:
            ends = joint_interval(first, run, len(others))
        joint = [rounded(end) for end in ends]
        sweep = sweep.with_level(place, joint_interval=joint, **unlike(first, run))
    beaten = {row.name: by.name for row, by in choosing.dominated(sweep_grid(sweep)).items()}
    levels = [level.but(dominated_by=beaten.get(level.name)) for level in sweep.levels]
    return under(sweep.but(levels=levels), sweep.max_size)


def under(sweep: Sweep, max_size: int | None) -> Sweep:
    """With the best level of at most that size."""
    best = choosing.best(sweep_grid(sweep := sweep.but(max_size=max_size)))
    return sweep.but(best=best and best.name)


def unlike(reference: Run, run: Run) -> dict[str, object]:
    """The fields of a level that say what, besides its weights, is not as the reference's."""
    one, other = reference.info.identity, run.info.identity
    templates = one.chat_template, other.chat_template
    # Each server writes a template in its own way, and may not tell it.
    known = one.runtime == other.runtime and (one.runtime == IN_PROCESS or all(templates))
    return {
        "arithmetic": None if computed(one) == computed(other) else computed(other),
        "other_template": known and templates[0] != templates[1],
    }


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
    change = Change.model_validate(kept | _counts(found.flips))
    return change if quirks.any_fall_is_better else as_a_level(change, reference)


def as_a_level(found: Change, reference: Run) -> Change:
    """Between two models a lower perplexity is better, but not between two levels of one."""
    gained = found.verdict == "better" and not found.within_margin
    return found.but(verdict="changed") if gained and not reference.suite.kind.can_gain else found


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
