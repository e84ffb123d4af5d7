"""The grid of a suite's variants by models, as a table and as JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.analysis.compare import compare_runs
from harness.analysis.grid import FIGURES, Cell, Grid
from harness.present import cells, tables, words
from harness.present.attempts import place_of
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.present.footnotes import legend
from harness.run.folder import Run

_LONGEST_COLUMN_NAME = 24


def variant_blocks(
    grid: Grid, names: Mapping[Run, str], *, narrow: bool = False, caveats: bool = True
) -> Iterator[Block]:
    """With `narrow`, long names give way to letters."""
    first, reference = next(iter(grid.runs)), grid.columns[0]
    size = f"{len(grid.columns)} variants by {words.count(len(grid.rows), 'model')}"
    yield Heading(f"{first.info.suite}: {size}", words.cases_line(first))
    titles = [  # a mark on any of a model's runs makes its name longer
        max((tables.marked(r, names[r]) for r, c in grid.runs.items() if c.row == row), key=len)
        for row in grid.rows
    ]
    if narrow and len(titles) > 1 and max(map(len, titles)) > _LONGEST_COLUMN_NAME:
        yield Items("", tables.lettered(titles, narrow=False)[0])
        titles = list(map(tables.letter, range(len(titles))))
    rows = []
    for column in grid.columns:
        found = grid.down(column)
        rows.append([column.name, *map(_figure, found)])
        if column != reference:
            changes = (cells.change_and_verdict(cell) if cell else words.NONE for cell in found)
            rows.append([f"  against {reference.name}", *changes])
    yield Table("", ["Variant", *titles], rows)
    yield Note(" ".join(variant_sentences(grid, names)))
    if any(cell.never_thought for cell in grid.cells):
        yield Note(words.TO_THINK)
    lines = [
        f"{column.name} (manifest {words.short_digest(column.manifest)}): "
        + ("; ".join(column.changes) or ("the reference" if column == reference else "nothing"))
        for column in grid.columns
    ]
    yield Items("What each variant changes", lines)
    if others := [cell.opened for cell in grid.left_out if cell.opened]:
        places = [place_of(run, shared=not narrow) for run in others]
        yield Items("Further attempts and older manifests, left out", places)
    if caveats:
        whose = dict(zip(grid.rows, titles, strict=True))
        named = [(f"{whose[c.row]} at {c.column.name}", run) for run, c in grid.runs.items()]
        yield from tables.caveat_blocks(named, everyone="these runs", shared=not narrow)
        yield from (Note(text) for text, _ in legend({run: names[run] for run in grid.runs}))


def variant_sentences(grid: Grid, names: Mapping[Run, str]) -> Iterator[str]:
    def named(cell: Cell) -> str:
        model = names[cell.opened] if cell.opened else cell.row.name
        return f"{model} at {cell.column.name}"

    reference = grid.columns[0]
    verdicts = [cell.corrected.verdict for cell in grid.cells if cell.corrected]
    if untried := [named(cell) for cell in grid.cells if cell.never_thought]:
        yield f"There is no verdict on {words.some(untried, 5)}: every thought is empty."
    if not verdicts:
        if not untried:
            yield f"No model has figures on the same cases at {reference.name} and at another."
        return
    unit, margin = words.change_unit(reference.kind.metric), words.points(grid.margin)
    yield f"Changes are in {unit}, paired case by case; equivalent means within {margin}."
    if len(verdicts) > 1:
        yield f"The verdicts allow for making {len(verdicts)} comparisons at once."
        if alone := [f"{named(cell)} is {verdict}" for cell, verdict in _other_verdicts(grid)]:
            yield (
                f"Tested alone, as `harness compare` does, {words.some(alone, 5)}. That counts "
                "only for a comparison that was chosen before the scores were seen."
            )
    if "better" in verdicts:
        yield "A variant that is chosen for its score here may score less on new cases."
    elif "worse" not in verdicts:
        yield f"No {'other ' if untried else ''}variant is shown to differ from {reference.name}."


def _other_verdicts(grid: Grid) -> Iterator[tuple[Cell, str]]:
    """Those of a comparison made on its own, where that differs."""
    for run, cell in grid.runs.items():
        if cell.corrected and cell.against and cell.against.opened:
            verdict = compare_runs(cell.against.opened, run, grid.margin).verdict
            if verdict != cell.corrected.verdict:
                yield cell, "given no verdict" if verdict == "none" else verdict


def variants_document(grid: Grid) -> dict[str, Any]:
    return {
        "suite": next(iter(grid.runs)).info.suite,
        "reference": grid.columns[0].name,
        "variants": [
            {"name": c.name, "manifest": c.manifest, "changes": c.changes} for c in grid.columns
        ],
        "models": [row.model for row in grid.rows],
        "cells": [
            {"variant": cell.column.name, "model": cell.row.model, "run": cell.run}
            | {"status": run.totals.status}
            | {key: cell.figures.get(key) for key in FIGURES}
            | {"comparison": cell.corrected and cell.corrected.model_dump()}
            for run, cell in grid.runs.items()
        ],
        "margin": grid.margin,
        "comparisons": sum(cell.corrected is not None for cell in grid.cells),
        "left_out": [cell.run for cell in grid.left_out],
    }


def _figure(cell: Cell | None) -> str:
    if not (cell and cell.opened):
        return "not run"
    if cell.headline:
        return words.brief_figure(cell.headline)
    return f"no score: {cell.opened.totals.status}"
