"""What `compare` prints: the verdict in words, the flipped cases, and how the failures differ."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.analysis.compare import Comparison
from harness.analysis.revision import right_answers
from harness.base.documents import flat
from harness.kinds.headline import RATE
from harness.present import words
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.present.footnotes import legend
from harness.present.tables import (
    caveat_blocks,
    figure_cells,
    figure_columns,
    lettered,
    marked,
    side_by_side,
)
from harness.present.versions import changes_between
from harness.run.folder import Run

_TESTS = {
    "mcnemar": "McNemar's exact test",
    "sign-flip": "exact sign-flip test",
    "fisher": "Fisher's exact test, unpaired",
    "t": "Student's paired test over the texts",
}
_NO_VERDICT = {
    "same answers": "The answers are the same, word for word. Only their grading has changed.",
    "never thought": f"Every thought is empty, so thinking was not tested. {words.TO_THINK}",
}
_MOST_IDS = 20


def comparison_blocks(
    first: Run,
    second: Run,
    found: Comparison,
    names: Mapping[Run, str],
    *,
    narrow: bool = False,
    unpaired: bool = False,
) -> Iterator[Block]:
    runs = {"A": first, "B": second}
    suites = " and ".join(dict.fromkeys(run.info.suite for run in runs.values()))
    same = first.info.manifest == second.info.manifest
    yield Heading(f"{suites}: B against A", words.manifest_line(first) if same else "")
    if not same:
        yield Items("", [f"{name}: {words.manifest_line(run)}" for name, run in runs.items()])
    sides = found.first, found.second
    titles, letters = lettered([marked(run, names[run]) for run in runs.values()], narrow=narrow)
    rows = [
        [title, *figure_cells(side.headline)] for title, side in zip(titles, sides, strict=True)
    ]
    yield from letters
    bars = [words.bar(side.headline) for side in sides]
    notes = legend(names)
    yield Table("", ["Run", *figure_columns(found.first.headline)], rows, "lrrr", bars, notes=notes)
    if found.no_verdict:
        yield Note(_NO_VERDICT[found.no_verdict], "No verdict.")
    else:
        sentences = _verdict(found, first.suite.kind.words.case)
        yield Note(" ".join(sentences), f"{found.verdict.capitalize()}.")
    if first.manifest.version != second.manifest.version and first.info.suite == second.info.suite:
        yield from changes_between(first, second)
    elif found.relabelled:
        yield Items("Expected answers that changed", _relabelled(first, second, found.relabelled))
    if not same:
        basis = (
            f"paired on the {words.count(found.cases, 'case')} that they share"
            if found.paired
            else "unpaired"
        )
        yield Items(f"The manifests differ, so the runs are {basis}", found.manifest_differences)
        if not found.paired and not unpaired and first.graded.keys() & second.graded.keys():
            yield Note(
                "Some ids match, but their cases do not. If an id does name the same case in "
                "other words, add `pair_by_id=True`."
            )
    if found.paired and found.first.headline.unit == RATE:
        rows = [
            [direction.replace("_", " "), str(len(cases)), words.some(cases, _MOST_IDS)]
            for direction, cases in found.flips.plain().items()
        ]
        yield Table("", ["From A to B", "Cases", ""], rows, "lrl")
    yield from side_by_side(list(runs), sides)
    yield from caveat_blocks(runs.items())


def _relabelled(first: Run, second: Run, cases: dict[str, str]) -> list[str]:
    shown = list(cases.items())[:_MOST_IDS]
    lines = [
        f"case {one}: {right_answers(first.suite, one)}, then {right_answers(second.suite, two)}"
        for one, two in shown
    ]
    return [*lines, f"and {len(cases) - len(shown):,} more"] if len(cases) > len(shown) else lines


def _verdict(found: Comparison, case: str) -> Iterator[str]:
    first, second = found.first.headline, found.second.headline
    moved, ends = first.change(found.difference, found.interval)
    gap, margin = (words.change(amount, first) for amount in (abs(moved), found.margin))
    than = f"{gap} {'higher' if moved > 0 else 'lower'} than A"
    if first.unit == RATE:
        yield f"B scores {than}" if moved else "The scores are equal"
    else:
        yield f"B's {first.name} is {than}'s" if moved else f"A and B have the same {first.name}"
        if first.sizes.get(unit := first.unit.removeprefix("per ")) != second.sizes.get(unit):
            yield f"when both are counted per {unit} of A, since they split the {case} differently"
        if found.clusters < 2:
            yield f"on this one {case}, which gives no interval."
            yield "Split it into several to get a verdict."
            return
    p_value = "p < 0.0001" if found.p_value < 0.0001 else f"p = {found.p_value:.4g}"
    test = _TESTS[found.test]
    if found.test == "sign-flip":  # three flips in one cluster are one piece of evidence
        test += f"; they differ in {found.differing:,} of {words.groups(found.clusters)}"
    yield f"({p_value}, {test})."
    zero = "0"
    if found.verdict in ("better", "worse"):
        zero = "just above 0" if moved > 0 else "just below 0"
    low, high = (words.points(end, "+") if end else zero for end in ends)
    if sign := words.change_sign(first):
        yield f"The true change could be anywhere from {low}{sign} to {high}{sign}."
    else:
        yield f"The true difference could be anywhere from {low} to {high} {first.change_unit}."
    if found.verdict == "equivalent":
        yield f"All of that is within the margin of {margin}."
    elif found.within_margin:
        yield f"So the difference is real, but within the margin of {margin}."
    elif found.verdict == "inconclusive":
        yield f"That shows neither a difference nor equivalence within {margin}."
        yield (
            f"If the pattern continues, about {found.cases_needed:,} cases like these would settle "
            f"it; there are {found.cases:,}."
            if found.cases_needed
            else f"Add more {case}s."
        )


def comparison_row(found: Comparison) -> dict[str, Any]:
    row = found.model_dump(exclude={"format", "interval", "first", "second", "flips"})
    row["relabelled"] = len(found.relabelled)
    row |= dict(zip(("low", "high"), found.interval, strict=True))
    row |= {direction: len(cases) for direction, cases in found.flips.plain().items()}
    for name, side in (("first", found.first), ("second", found.second)):
        row |= flat(side.plain({"classes"}), name)
        for field, classes in (side.classes or {}).items():
            row[f"{name}.{field}.macro_f1"] = classes.macro_f1.value
    return row
