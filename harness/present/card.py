"""Joined grids as a model card: one table of levels by suites, and the notes that go beside it."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from harness.analysis.grid import Cell, Column, Grid, Row
from harness.present import cells, words
from harness.present.blocks import Block, Heading, Items, Table
from harness.present.sweeps import conclusion
from harness.present.words import NONE


def card_blocks(card: Grid) -> Iterator[Block]:
    sizes = words.count(len(card.rows), "level"), words.count(len(card.columns), "suite")
    name, model = _row_names(card)[card.rows[0]], card.rows[0].model
    yield Heading(" on ".join(sizes), "" if name == model else f"{name} is {model}")
    yield card_table(card)
    yield Items("", card_notes(card))


def card_table(card: Grid) -> Table:
    """Without the columns that no level has a value for."""

    def down(column: Column, text: Callable[[Cell], str]) -> list[str]:
        return [text(cell) if cell else NONE for cell in card.down(column)]

    timed = _timed(card)
    columns = [
        ("Level", list(_row_names(card).values())),
        ("Size", [cells.memory(row.bytes) for row in card.rows]),
        ("Peak memory", [cells.memory(_peak(card, row)) for row in card.rows]),
        (timed.kind.words.speed.capitalize(), down(timed, cells.speed)),
    ]
    for column, name in _column_names(card).items():
        counted = cells.flips(column)
        marks = [] if counted else [column.kind.metric.name]
        marks += ["subset"] if column.subset else []
        columns.append((f"{name} ({', '.join(marks)})" if marks else name, down(column, _figure)))
        if counted:
            columns.append((f"{name} flips", down(column, _flips)))
        columns.append((f"{name} KL", down(column, cells.kl)))
    kept = [(title, texts) for title, texts in columns if set(texts) != {NONE}]
    rows = [list(row) for row in zip(*(texts for _, texts in kept), strict=True)]
    return Table("", [title for title, _ in kept], rows)


def card_notes(card: Grid) -> list[str]:
    legend = ["In brackets is the 95% interval."]
    if any(cell.comparison and cells.flips(cell.column) for cell in card.cells):
        legend.append("Flips are the cases that went from right to wrong (-) and back (+).")
    if any(cell.divergence for cell in card.cells):
        legend.append("KL is the mean divergence in nats.")
    names, timed = _column_names(card), _timed(card)
    if any(cell and cell.speed is not None for cell in card.down(timed)):
        legend.append(f"The speed is that of one run of {names[timed]}.")
    about = (f"{name}: {_about(card, column)}" for column, name in names.items())
    return [" ".join(legend), *about, *_omissions(card)]


def card_document(card: Grid) -> dict[str, Any]:
    rows = _row_names(card)
    suites = [
        _known(
            name=name,
            manifest=column.manifest,
            method=column.method,
            speed_unit=column.kind.words.speed,
            cases=column.cases,
            subset=column.subset and column.subset.plain(),
            conclusions=_conclusions(card, column),
        )
        for column, name in _column_names(card).items()
    ]
    levels = [
        _known(name=name, model=row.model, weights=row.weights, bytes=row.bytes)
        | _known(peak_bytes=_peak(card, row))
        | {"cells": [cell and _cell_document(cell, rows) for cell in card.across(row)]}
        for row, name in rows.items()
    ]
    return {"format": 1, "suites": suites, "levels": levels, "notes": _omissions(card)}


def _cell_document(cell: Cell, names: dict[Row, str]) -> dict[str, Any]:
    return _known(
        run=cell.run,
        **cell.figures,
        stopped_after=cell.stopped_after,
        against=cell.against and names[cell.against.row],
        comparison=cell.comparison and cell.comparison.plain(),
        divergence=cell.divergence and cell.divergence.plain(),
        speed=cell.speed and float(f"{cell.speed:.4g}"),
        peak_bytes=cell.peak_bytes,
    )


def _known(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _row_names(card: Grid) -> dict[Row, str]:
    """Q8_0 alone names a row only where all the rows are levels of one model."""
    rows = card.rows
    swept_together = any(len(sweep.rows) == len(rows) for sweep in card.sweeps)
    sources = {row.model.removesuffix(f":{row.name}") for row in rows}
    if (swept_together or len(sources) == 1) and len({row.name for row in rows}) == len(rows):
        return {row: row.name for row in rows}
    uses = Counter(row.model for row in rows)
    return {row: _told_apart(row.model, row.weights, uses) for row in rows}


def _column_names(card: Grid) -> dict[Column, str]:
    uses = Counter(column.name for column in card.columns)
    return {column: _told_apart(column.name, column.manifest, uses) for column in card.columns}


def _told_apart(name: str, digest: str | None, uses: Counter[str]) -> str:
    return f"{name} {words.short_digest(digest)}" if digest and uses[name] > 1 else name


def _about(card: Grid, column: Column) -> str:
    own, names = [cell for cell in card.down(column) if cell], _row_names(card)
    facts = [f"manifest {words.short_digest(column.manifest)}"]
    if column.cases and not column.subset:
        facts.insert(0, words.count(column.cases, "case"))
    if references := dict.fromkeys(names[cell.against.row] for cell in own if cell.against):
        facts.append(f"compared with {' or '.join(references)}")
    facts += dict.fromkeys(f"KL along {cells.coverage(cell)}" for cell in own if cell.divergence)
    sentences = _conclusions(card, column)  # each names a subset
    if column.subset and column.cases and not sentences:
        sentences = [f"{words.subset_text(column.subset, column.cases)}."]
    return " ".join([f"{'; '.join(facts)}.", *sentences])


def _conclusions(card: Grid, column: Column) -> list[str]:
    return [conclusion(sweep) for sweep in card.sweeps if column in sweep.columns]


def _omissions(card: Grid) -> list[str]:
    """Showing only the suites or attempts that went well would be picking a result."""
    names, notes = _row_names(card), []
    swept = {column.name for sweep in card.sweeps for column in sweep.columns}
    if absent := sorted({name for sweep in card.sweeps for name in sweep.planned} - swept):
        notes.append(f"Swept together with these, but not shown: {words.some(absent, 20)}.")
    for cell in card.left_out:
        notes.append(f"{names[cell.row]} has another run of {cell.column.name}, not shown.")
    return list(dict.fromkeys(notes))


def _timed(card: Grid) -> Column:
    """The column whose speed is shown. People ask how fast a model writes, if any suite tells."""
    return next((cell.column for cell in card.cells if cell.output_tokens), card.columns[0])


def _peak(card: Grid, row: Row) -> int | None:
    return max((c.peak_bytes for c in card.across(row) if c and c.peak_bytes), default=None)


def _figure(cell: Cell) -> str:
    if found := cell.headline:
        ends = f" ({words.interval(found).replace('%', '')})" if found.interval else ""
        return words.value(found) + ends
    if cell.stopped_after:
        return cells.figure(cell) + (f": {cells.verdict(cell)}" if cell.comparison else "")
    return "no score"


def _flips(cell: Cell) -> str:
    found = cell.comparison
    return f"-{found.right_to_wrong:,} +{found.wrong_to_right:,}" if found else NONE
