"""Runs in a grid: a row for whoever answered, a column for what was asked, a run in each cell.

A ranking is one column of ranks, and a sweep one column whose cells are each set against the first.
Variants are set against the first column of their row. A model card is several grids, joined.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from harness.analysis.against import Change, Computed, Divergence
from harness.analysis.compare import DEFAULT_MARGIN, Corrected
from harness.analysis.ranking import standings
from harness.base.generation import CacheType, Method
from harness.kinds import kind_of
from harness.kinds.headline import Headline
from harness.kinds.kind import Kind
from harness.run.folder import Run, model_name
from harness.suite.config import Subset

FIGURES = ("score", "perplexity")  # the stored fields that a headline is read from

Standing = Literal["better", "within margin", "beyond margin", "not yet known"]


@dataclass(frozen=True)
class Row:
    """Who answered. Joined grids share a row where the fields that are compared agree."""

    name: str = field(compare=False)
    model: str
    weights: str | None = None
    bytes: int | None = field(default=None, compare=False)
    attempt: str = ""  # where each run has a row of its own: in a ranking, or from a server
    arithmetic: Computed | None = None
    cache_type: CacheType | None = field(default=None, compare=False)  # `model` names it too
    imatrix: bool | None = field(default=None, compare=False)
    bits: float | None = field(default=None, compare=False)  # of the file, for each weight
    unlike: Sequence[str] = field(default=(), compare=False)  # what else is not as its reference
    added: bool = field(default=False, compare=False)  # after other rows' scores were known


@dataclass(frozen=True)
class Column:
    """What was asked: one manifest."""

    name: str = field(compare=False)
    manifest: str
    method: Method = field(compare=False)
    cases: int | None = field(compare=False)
    subset: Subset | None = field(compare=False)
    changes: Sequence[str] = field(default=(), compare=False)  # from the first column's manifest
    cases_file: str | None = field(default=None, compare=False)
    added: bool = field(default=False, compare=False)  # after other columns' scores were known

    @property
    def kind(self) -> Kind:
        return kind_of(self.method)


@dataclass(frozen=True)
class Cell:
    row: Row
    column: Column
    run: str | None  # its id
    headline: Headline | None
    figures: dict[str, Any]  # those of FIGURES, as they are stored
    opened: Run | None = field(default=None, compare=False)  # a sweep's grid needs no runs
    rank: int | None = None
    stopped_after: int | None = None
    output_tokens: int | None = None
    speed: float | None = None  # in the unit of its column's kind
    peak_bytes: int | None = None
    against: "Cell | None" = None  # the reference of the next three
    comparison: Change | None = None  # made on its own
    corrected: Corrected | None = None  # made as one of the grid's many
    divergence: Divergence | None = None
    margin: float = DEFAULT_MARGIN  # of its comparison
    joint_interval: Sequence[float] | None = None  # of that, allowing for a choice among the rows
    never_thought: bool = False  # it or its reference was to think and did not, so none was made

    @property
    def change(self) -> tuple[float, list[float]] | None:
        """With its interval, as the figure itself moves: a perplexity that is worse has gone up."""
        found = self.comparison or self.corrected
        return self.column.kind.metric.change(found.difference, found.interval) if found else None

    @property
    def gain(self) -> tuple[float, float, float]:
        """On its reference, and the interval's ends. Where none can be had, any move loses."""
        if not (found := self.comparison):
            return 0, 0, 0
        low, high = found.interval
        if found.difference > 0 and not self.column.kind.can_gain:
            return -found.difference, -high, -low
        return found.difference, low, high

    @property
    def standing(self) -> Standing | None:
        """Its loss against the margin. One that is real may yet be on either side of that."""
        if not (found := self.comparison):
            return None
        if found.good_enough:
            return "within margin" if found.within_margin else "better"
        return "beyond margin" if self.gain[2] < -self.margin else "not yet known"


@dataclass(frozen=True)
class Grid:
    rows: Sequence[Row]
    columns: Sequence[Column]
    cells: Sequence[Cell]  # none where a row never met a column
    margin: float = DEFAULT_MARGIN
    left_out: Sequence[Cell] = ()  # further attempts, so that none can hide
    smallest: str | None = None  # of a sweep: the name of its smallest row that is good enough
    chance: float | None = None  # of a sweep: what guessing scores, if the reference is near that
    planned: Sequence[str] = ()  # of a sweep: the names of all the columns that were swept with it
    sweeps: Sequence["Grid"] = ()  # of a model card: those that it shows
    max_size: int | None = None  # in bytes, where the best row under it is asked for

    def at(self, row: Row, column: Column) -> Cell | None:
        return self._places.get((row, column))

    def down(self, column: Column) -> list[Cell | None]:
        return [self.at(row, column) for row in self.rows]

    def across(self, row: Row) -> list[Cell | None]:
        return [self.at(row, column) for column in self.columns]

    @cached_property
    def runs(self) -> dict[Run, Cell]:
        return {cell.opened: cell for cell in self.cells if cell.opened}

    @cached_property
    def _places(self) -> dict[tuple[Row, Column], Cell]:
        return {(cell.row, cell.column): cell for cell in self.cells}


def column_of(run: Run, name: str, manifest: str) -> Column:
    """`manifest` may be of a later grading version than the run's own: see `ranked_under`."""
    config = run.suite.config
    cases = run.totals.cases.planned
    return Column(name, manifest, config.settings.method, cases, config.subset)


def cell_of(run: Run, row: Row, column: Column) -> Cell:
    figures = run.totals.model_dump(include=set(FIGURES))
    return Cell(row, column, run.info.id, run.headline, figures, opened=run)


def rankings(runs: Sequence[Run]) -> list[Grid]:
    """One for each manifest, best first. A run with no figure has no rank."""
    grids = []
    for ranks in standings(runs):
        first = next(iter(ranks))
        column, cells = column_of(first, first.info.suite, first.info.manifest), []
        for run, rank in ranks.items():
            row = Row(model_name(run), run.info.identity.model, attempt=str(run.folder))
            cells.append(replace(cell_of(run, row, column), rank=rank))
        grids.append(Grid([cell.row for cell in cells], [column], cells))
    return grids


def joined(grids: Iterable[Grid]) -> Grid:
    """The largest row comes first. Of two runs in one place the first is shown, not the better.

    A server does not tell all that it was started with, so each of its runs gets a row.
    """
    shown: dict[tuple[Row, Column], Cell] = {}
    placed: dict[str | None, Cell] = {}  # by run
    left_out = []
    for cell in (cell for grid in grids for cell in grid.cells):
        if cell.against:
            cell = replace(cell, against=placed.get(cell.against.run, cell.against))
        number = 1
        while cell.row.arithmetic == "server" and (
            shown.get((cell.row, cell.column), cell).run != cell.run
        ):
            number += 1
            cell = replace(cell, row=replace(cell.row, attempt=str(number)))
        placed[cell.run] = cell
        if shown.setdefault((cell.row, cell.column), cell).run != cell.run:
            left_out.append(cell)
    rows = sorted(dict.fromkeys(row for row, _ in shown), key=lambda row: -(row.bytes or 0))
    columns = list(dict.fromkeys(column for _, column in shown))
    return Grid(rows, columns, list(shown.values()), left_out=left_out)
