"""Each thing that the cell of a grid has, as text. Every table and chart of a grid takes these."""

from collections.abc import Callable, Mapping, Sequence

from rich.filesize import decimal

from harness.analysis.grid import Cell, Column, Row
from harness.kinds.headline import RATE
from harness.present import words
from harness.present.blocks import Table
from harness.present.words import NONE

Fields = Mapping[str, Callable[[Cell], str]]  # by the heading of each one's column

FLIPS = ("right_to_wrong", "wrong_to_right", "wrong_to_other_wrong")


def table(title: str, cells: Sequence[Cell], texts: Fields, align: str = "") -> Table:
    rows = [[cell.row.name, *(text(cell) for text in texts.values())] for cell in cells]
    return Table(title, ["Level", *texts], rows, align)


def sparse(table: Table) -> Table:
    """Without the columns that no row has a value for."""
    kept = [n for n in range(len(table.columns)) if any(row[n] != NONE for row in table.rows)]
    columns, *rows = ([row[n] for n in kept] for row in (table.columns, *table.rows))
    return Table(table.title, columns, rows, "".join(table.sides[n] for n in kept))


def memory(amount: int | None) -> str:
    return decimal(amount) if amount else NONE


def size(cell: Cell) -> str:
    return memory(cell.row.bytes)


def bits(cell: Cell) -> str:
    return f"{cell.row.bits:.2f}" if cell.row.bits else NONE


def imatrix(cell: Cell) -> str:
    return {True: "yes", False: "no", None: NONE}[cell.row.imatrix]


def source(cell: Cell) -> str:
    return origin(cell.row)


def origin(row: Row) -> str:
    """Without the level, which may have been made from this and need not be a file there."""
    return row.model.removesuffix(f":{row.name}")


def unlike(cell: Cell) -> str:
    return ", ".join(cell.row.unlike) or NONE


def speed(cell: Cell) -> str:
    return NONE if cell.speed is None else f"{cell.speed:,.1f}"


def figure(cell: Cell) -> str:
    if cell.headline:
        return words.figure(cell.headline)
    return f"stopped after {cell.stopped_after:,}" if cell.stopped_after else NONE


def interval(cell: Cell) -> str:
    return words.interval(cell.headline) if cell.headline else NONE


def change(cell: Cell) -> str:
    return words.points(cell.change[0], "+") if cell.change else NONE


def change_interval(cell: Cell) -> str:
    if not cell.change or (cell.comparison and not cell.comparison.has_interval):
        return NONE
    return " to ".join(words.points(end, "+") for end in cell.change[1])


def verdict(cell: Cell) -> str:
    return cell.corrected.verdict if cell.corrected else cell.standing or NONE


def change_and_verdict(cell: Cell) -> str:
    if not cell.change:
        return "no verdict: never thought" if cell.never_thought else NONE
    return f"{change(cell)}{words.change_sign(cell.column.kind.metric)}, {verdict(cell)}"


def cases_needed(cell: Cell) -> str:
    needed = cell.comparison.cases_needed if cell.comparison else None
    return f"{needed:,}" if needed else NONE


def flips(column: Column) -> Fields:
    """One for each of FLIPS; or none, where no case passes or fails."""

    def text(flip: str) -> Callable[[Cell], str]:
        return lambda cell: str(getattr(cell.comparison, flip, NONE))

    counted = FLIPS if column.kind.metric.unit == RATE else ()
    return {flip.replace("_", " ").capitalize(): text(flip) for flip in counted}


def nats(amount: float) -> str:
    return f"{amount:.4f}"


def kl(cell: Cell, which: str = "kl_mean") -> str:
    return nats(getattr(cell.divergence, which)) if cell.divergence else NONE


def kl_interval(cell: Cell) -> str:
    ends = cell.divergence.kl_interval if cell.divergence else None
    return " to ".join(map(nats, ends)) if ends else NONE


def same_top_token(cell: Cell) -> str:
    return words.percent(cell.divergence.top_token_agreement) if cell.divergence else NONE


def coverage(cell: Cell) -> str:
    """What its divergence was measured along."""
    if not (found := cell.divergence):
        return NONE
    text = f"{words.count(found.tokens, 'token')} of the {cell.column.kind.words.passages}"
    return f"{text} of {words.count(found.cases, 'case')}" if found.cases else text
