"""Gates: the least that a run must reach in its score, or in any other figure by its name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.kinds.figures import Count
from harness.run.folder import Run
from harness.run.summary import Classes, Summary

MACRO_F1 = "macro_f1"

# The name None is the score, and so is a bare number.
Gates = Mapping[str | None, float] | Mapping[str, float] | float | None

_MOST_KNOWN = 300  # characters of an error that lists the names


@dataclass(frozen=True)
class Reached:
    value: float
    count: Count | None = None  # where it is a share of cases
    is_rate: bool = True


@dataclass(frozen=True)
class Shortfall:
    run: Run
    name: str | None
    least: float
    reached: Reached | None  # None: the run has no such figure


def as_gates(given: Gates) -> dict[str | None, float]:
    gates: dict[str | None, float] = {}
    if given is not None:
        gates.update(given.items() if isinstance(given, Mapping) else [(None, given)])
    for name, least in gates.items():
        if name is None and not 0 <= least <= 1:
            raise BadInput(f"min_score is a rate from 0 to 1, not {least}.")
        if name is None and least == 0:
            raise BadInput("This gate could never fail: every score reaches 0. Give a higher rate.")
        if not isfinite(least):
            raise BadInput(f"The least {name} cannot be {least}. Give a number.")
    return gates


def failed_gates(runs: Sequence[Run], gates: dict[str | None, float]) -> Iterator[Shortfall]:
    """A name applies to the suites that have it."""
    if not (gates and any(run.has_figures for run in runs)):
        return
    figures = {run: _figures(run.totals) for run in runs if run.has_figures}
    for name, least in gates.items():
        suites = {run.info.suite for run, found in figures.items() if name in found}
        # Measures come from parsed answers, so a run that has none cannot show which exist.
        suites = suites or {run.info.suite for run in figures if name and _all_unparsed(run.totals)}
        if not suites:
            known = dict.fromkeys(key for found in figures.values() for key in found if key)
            raise BadInput(_unknown(name, list(known)))
        for run, found in figures.items():
            reached = found.get(name)
            if reached and reached.is_rate and not 0 <= least <= 1:
                raise BadInput(f"{name} is a rate from 0 to 1, so its least cannot be {least:g}.")
            if reached and reached.is_rate and least == 0:
                raise BadInput(f"This gate could never fail: {name} is never below 0.")
            if run.info.suite in suites and (reached is None or reached.value < least):
                yield Shortfall(run, name, least, reached)


def _all_unparsed(totals: Summary) -> bool:
    return not totals.outcomes.keys() & {"correct", "wrong", "measured"}


def _figures(totals: Summary) -> dict[str | None, Reached]:
    """By each of their names. Where two share one, a check has it, and then a measure."""
    figures: dict[str | None, Reached] = {}
    if totals.score:
        figures[None] = figures["score"] = _counted(totals.score)
    for name, count in (("pairs", totals.pairs), ("controls", totals.controls)):
        if count and count.total:
            figures[name] = _counted(count)
    classes = totals.classes or {}
    for field, found in classes.items():
        for name, rate in _rates(found):
            figures[f"{field}.{name}"] = Reached(rate)
            if len(classes) == 1:
                figures[name] = figures[f"{field}.{name}"]
    for name, measure in totals.measures.items():
        mean = Reached(measure.mean, is_rate=False)
        figures[name] = figures[f"measures.{name}"] = mean
    for name, count in totals.checks.items():
        figures[name] = figures[f"checks.{name}"] = _counted(count)
    return figures


def _counted(count: Count) -> Reached:
    return Reached(count.rate, count)


def _rates(found: Classes) -> Iterator[tuple[str, float]]:
    """A label that was never answered has no precision, which must not pass a gate."""
    yield MACRO_F1, found.macro_f1.value
    for name, label in found.labels.items():
        for kind in ("precision", "recall", "f1"):
            yield f"{kind}.{name}", getattr(label, kind) or 0.0


def _unknown(name: str | None, known: list[str]) -> str:
    if name is None:
        return "A perplexity run has no score to gate on. Use `harness compare --fail-if-worse`."
    if fields := [key for key in known if key.endswith(f".{name}")]:
        return f"Several fields have a {name}. Name one: {', '.join(fields)}."
    plain = [key for key in known if not key.startswith(("checks.", "measures."))]
    hint = suggest(name, sorted(plain, key=lambda key: key.count(".")))
    return (
        f"There is no check or measure '{name}' to gate on ({hint[:_MOST_KNOWN]}). The run is "
        "kept: `harness report RUN --min-score NAME=RATE` gates it again."
    )
