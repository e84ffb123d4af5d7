"""--min-score: hold runs against the least score, or the least of any other figure by its name."""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite

from harness.documents import suggest
from harness.errors import BadInput
from harness.report import words
from harness.run.folder import Run
from harness.run.summary import Count, Summary

MACRO_F1 = "macro_f1"

# The name None is the score, and so is a bare number.
Gates = Mapping[str | None, float] | Mapping[str, float] | float | None


def as_gates(given: Gates) -> dict[str | None, float]:
    gates: dict[str | None, float] = {}
    if given is not None:
        gates.update(given.items() if isinstance(given, Mapping) else [(None, given)])
    for name, least in gates.items():
        if name is None and not 0 <= least <= 1:
            raise BadInput(f"min_score is a rate from 0 to 1, not {least}.")
        if not isfinite(least):
            raise BadInput(f"The least {name} cannot be {least}. Give a number.")
    return gates


def shortfalls(
    runs: Sequence[Run], gates: dict[str | None, float], option: str = "--min-score "
) -> Iterator[str]:
    """A sentence for each gate that a run fails. A name applies to the suites that have it."""
    figures = {run: _figures(run.totals) for run in runs if run.has_figures}
    for name, least in gates.items() if figures else ():
        suites = {run.info.suite for run, found in figures.items() if name in found}
        if not suites:
            known = sorted({key for found in figures.values() for key in found if key})
            raise BadInput(_unknown(name, known))
        gate = f"{option}{'' if name is None else f'{name}='}{least:g}"
        for run, found in figures.items():
            who = run.totals.model + (f" on {run.info.suite}" if len(suites) > 1 else "")
            if name in found:
                value, text, is_rate = found[name]
                if is_rate and not 0 <= least <= 1:
                    raise BadInput(
                        f"{name} is a rate from 0 to 1, so its least cannot be {least:g}."
                    )
                if value < least:
                    where = "" if name is None else f" in {name}"
                    yield f"{who} scored {text}{where}, which is below {gate}."
            elif run.info.suite in suites:  # a measure, where no answer was parsed
                yield f"{who} has no {name}, so it does not reach {gate}."


def _figures(totals: Summary) -> dict[str | None, tuple[float, str, bool]]:
    """Each figure's value, how it is shown, and whether it is a rate."""
    figures: dict[str | None, tuple[float, str, bool]] = {
        name: (measure.mean, f"a mean of {measure.mean:g}", False)
        for name, measure in totals.measures.items()
    }
    classes = totals.classes or {}
    for field, found in classes.items():
        names = [f"{field}.{MACRO_F1}", *[MACRO_F1] * (len(classes) == 1)]
        figures.update(
            dict.fromkeys(names, (found.macro_f1.value, f"{found.macro_f1.value:g}", True))
        )
    counts: list[tuple[str | None, Count | None]] = [(None, totals.score), *totals.checks.items()]
    for name, count in counts:
        if count:
            text = f"{words.fraction(count)} ({words.percent(count.rate)})"
            figures[name] = count.rate, text, True
    return figures


def _unknown(name: str | None, known: list[str]) -> str:
    if name is None:
        return "A perplexity run has no score to gate on. Use `harness compare --fail-if-worse`."
    if name == MACRO_F1 and (fields := [key for key in known if key.endswith(f".{MACRO_F1}")]):
        return f"Several fields have a {MACRO_F1}. Name one: {', '.join(fields)}."
    return f"There is no check or measure '{name}' to gate on ({suggest(name, known)})."
