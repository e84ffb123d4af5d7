"""Sweeps as grids: one on its own, or several joined for a model card."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.against import Computed
from harness.analysis.grid import FIGURES, Cell, Column, Grid, Row, joined
from harness.kinds import headline_of
from harness.sweep.document import Level, Sweep


def sweep_grid(sweep: Sweep) -> Grid:
    """Of a complete sweep, from its document alone."""
    column = Column(sweep.title, sweep.manifest, sweep.method, sweep.cases, sweep.subset)
    added = sweep.title in (sweep.added_suites or ())
    column = replace(column, cases_file=sweep.cases_file, added=added)
    grid = levels_grid(column, sweep.levels, sweep.arithmetic, sweep.margin)
    grid = replace(grid, planned=sweep.suites or (), max_size=sweep.max_size)
    return replace(grid, smallest=sweep.smallest, chance=sweep.chance)


def sweeps_card(sweeps: Sequence[Sweep], others: Sequence[Grid] = ()) -> Grid:
    grids = list(map(sweep_grid, sweeps))
    max_size = min((sweep.max_size for sweep in sweeps if sweep.max_size), default=None)
    return replace(joined([*grids, *others]), sweeps=grids, max_size=max_size)


def levels_grid(
    column: Column, levels: Sequence[Level], arithmetic: Computed | None, margin: float
) -> Grid:
    """The first level is the reference, and `arithmetic` is its."""
    cells: list[Cell] = []
    for level in levels:
        cell = _cell(_row(level, levels[0], arithmetic), column, level)
        cells.append(replace(cell, margin=margin, against=cells[0] if level.comparison else None))
    return Grid([cell.row for cell in cells], [column], cells, margin)


def _row(level: Level, reference: Level, arithmetic: Computed | None) -> Row:
    tokenizers = level.tokenizer, reference.tokenizer
    unlike = {
        "template": level.other_template,
        "tokenizer": all(tokenizers) and level.tokenizer != reference.tokenizer,
        "arithmetic": level.arithmetic,
    }
    return Row(
        level.name,
        level.title,
        level.weights,
        level.bytes,
        arithmetic=level.arithmetic or arithmetic,
        cache_type=level.cache_type,
        imatrix=level.imatrix,
        bits=8 * level.bytes / level.parameters if level.bytes and level.parameters else None,
        unlike=[name for name, differs in unlike.items() if differs],
        added=level.added,
    )


def _cell(row: Row, column: Column, level: Level) -> Cell:
    work = column.kind.work(level, level.output_tokens, level.stopped_after)
    return Cell(
        row,
        column,
        level.run,
        headline_of(level),
        level.model_dump(include=set(FIGURES), exclude_none=True),
        stopped_after=level.stopped_after,
        output_tokens=level.output_tokens,
        speed=work / level.seconds if work is not None and level.seconds else None,
        peak_bytes=level.peak_bytes,
        comparison=level.comparison,
        divergence=level.divergence,
        joint_interval=level.joint_interval,
    )
