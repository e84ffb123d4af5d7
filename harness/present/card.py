"""Joined grids as a model card: levels by suites, their files, the notes, and which to take."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from harness.analysis import choosing
from harness.analysis.grid import Cell, Column, Grid, Row
from harness.present import cells, words
from harness.present.answers import about_files, answer
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.present.sweeps import conclusion
from harness.present.words import NONE

_Columns = list[tuple[str, list[str]]]  # each heading, with a text for every row


def card_blocks(card: Grid, *, narrow: bool = False) -> Iterator[Block]:
    sizes = words.count(len(card.rows), "level"), words.count(len(card.columns), "suite")
    reference = choosing.reference_of(card)
    yield Heading(" on ".join(sizes) + (f", against {reference.model}" if reference else ""))
    tables = _narrow_tables(card) if narrow else [card_table(card), files_table(card)]
    yield from (table for table in tables if len(table.columns) > 1)
    yield Items("", card_notes(card))
    if said := card_answer(card):
        yield Note(said, "Which to take.")


def card_answer(card: Grid) -> str:
    return " ".join(answer(card, row_names(card)))


def card_table(card: Grid) -> Table:
    """Without the columns that no level has a value for."""
    columns = _overall(card)
    for column, name in column_names(card).items():
        texts = {_title(column, name): _figure, f"{name} change": _change}
        texts |= {f"{name} flips": _flips, f"{name} verdict": cells.verdict}
        columns += _down(card, column, texts)
    return _table(card, columns)


def files_table(card: Grid) -> Table:
    return _table(card, _files(card))


def _narrow_tables(card: Grid) -> Iterator[Table]:
    """For a terminal, each suite has a table of its own."""
    yield _table(card, _overall(card))
    for column, name in column_names(card).items():
        metric = column.kind.metric
        texts = {metric.name.capitalize(): _value, "Change": cells.change}
        texts |= {"95% interval": cells.change_interval, "Flips": _flips, "Verdict": cells.verdict}
        title = _title(column, name)
        if any(cell and cell.change for cell in card.down(column)):
            title += f", with the change in {metric.change_unit}"
        else:
            texts["95% interval"] = cells.interval
        yield replace(_table(card, _down(card, column, texts)), title=title)
    sources, *facts = _files(card)
    yield _table(card, facts)
    yield _table(card, [sources])


def _overall(card: Grid) -> _Columns:
    texts = {"Mean KL": cells.kl, "Same top token": cells.same_top_token}
    return [
        ("Size", [cells.memory(row.bytes) for row in card.rows]),
        ("Differs in", _of_rows(card, cells.unlike)),
        *_down(card, card.columns[kl_column(card)], texts),
    ]


def _files(card: Grid) -> _Columns:
    names = row_names(card).items()
    return [
        (
            "From",
            [NONE if name.startswith(row.model) else cells.origin(row) for row, name in names],
        ),
        ("Imatrix", _of_rows(card, cells.imatrix)),
        ("Bits/weight", _of_rows(card, cells.bits)),
        ("Peak memory", [cells.memory(peak(card, row)) for row in card.rows]),
        ("SHA-256", [words.short_digest(row.weights or NONE) for row in card.rows]),
    ]


def _down(card: Grid, column: Column, texts: cells.Fields) -> _Columns:
    own = card.down(column)
    return [(title, [text(c) if c else NONE for c in own]) for title, text in texts.items()]


def _title(column: Column, name: str) -> str:
    figure = column.kind.metric.name
    marks = [] if cells.flips(column) or name == figure else [figure]
    marks += ["subset"] if column.subset else []
    return f"{name} ({', '.join(marks)})" if marks else name


def card_notes(card: Grid) -> list[str]:
    legend, names = ["Intervals are 95%."], column_names(card)
    if any(cell.comparison for cell in card.cells):
        legend.append("A change is paired case by case, and its verdict holds it to the margin.")
    if any(cell.comparison and cells.flips(cell.column) for cell in card.cells):
        legend.append("Flips are the cases that went from right to wrong (-) and back (+).")
    measured = card.columns[kl_column(card)]
    if cell := next((cell for cell in card.down(measured) if cell and cell.divergence), None):
        legend.append(f"KL is in nats, along {cells.coverage(cell)} of {names[measured]}.")
    about = (f"{name}: {_about(card, column)}" for column, name in names.items())
    return [" ".join([*legend, *about_files(card)]), *about, *omissions(card)]


def kl_column(card: Grid) -> int:
    """The one whose KL is shown, which rests on the most tokens."""
    tokens = [
        max((c.divergence.tokens for c in card.down(column) if c and c.divergence), default=0)
        for column in card.columns
    ]
    return tokens.index(max(tokens))


def row_names(card: Grid) -> dict[Row, str]:
    """Q8_0 alone names a row only where the rows were swept together, or are of one model."""
    rows = card.rows
    kinds = {(row.model, row.weights) for row in rows}
    swept_together = any(len(sweep.rows) == len(kinds) for sweep in card.sweeps)
    sources = set(map(cells.origin, rows))
    names = {row: row.name for row in rows}
    if not (swept_together or len(sources) == 1) or len(set(names.values())) != len(kinds):
        uses = Counter(model for model, _ in kinds)
        names = {row: _told_apart(row.model, row.weights, uses) for row in rows}
    mixed = len({row.arithmetic for row in rows} - {None}) > 1
    for row in rows:
        marks = row.arithmetic if mixed else None, row.attempt and f"run {row.attempt}"
        if any(marks):
            names[row] += f" ({', '.join(filter(None, marks))})"
    return names


def column_names(card: Grid) -> dict[Column, str]:
    uses = Counter(column.name for column in card.columns)
    return {column: _told_apart(column.name, column.manifest, uses) for column in card.columns}


def run_names(card: Grid) -> dict[str | None, str]:
    """By each run's id."""
    rows, columns = row_names(card), column_names(card)
    if len(columns) == 1:
        return {cell.run: rows[cell.row] for cell in card.cells}
    return {cell.run: f"{rows[cell.row]} on {columns[cell.column]}" for cell in card.cells}


def conclusions(card: Grid, column: Column) -> list[str]:
    return [conclusion(sweep) for sweep in card.sweeps if column in sweep.columns]


def omissions(card: Grid) -> list[str]:
    """Showing only the suites or attempts that went well would be picking a result."""
    names, notes = row_names(card), []
    swept = {column.name for sweep in card.sweeps for column in sweep.columns}
    if absent := sorted({name for sweep in card.sweeps for name in sweep.planned} - swept):
        notes.append(f"Swept together with these, but not shown: {words.some(absent, 20)}.")
    for cell in card.left_out:
        notes.append(f"{names[cell.row]} has another run of {cell.column.name}, not shown.")
    return list(dict.fromkeys(notes))


def peak(card: Grid, row: Row) -> int | None:
    return max((c.peak_bytes for c in card.across(row) if c and c.peak_bytes), default=None)


def _table(card: Grid, columns: _Columns) -> Table:
    columns = [("Level", list(row_names(card).values())), *columns]
    rows = [list(row) for row in zip(*(texts for _, texts in columns), strict=True)]
    worded = ("Level", "Differs in", "From", "Imatrix", "SHA-256", " verdict", "Verdict")
    sides = "".join("l" if title.endswith(worded) else "r" for title, _ in columns)
    return cells.sparse(Table("", [title for title, _ in columns], rows, sides))


def _of_rows(card: Grid, text: Callable[[Cell], str]) -> list[str]:
    """What any of a row's cells knows of it."""
    found = ((text(cell) for cell in card.across(row) if cell) for row in card.rows)
    return [next((each for each in texts if each != NONE), NONE) for texts in found]


def _told_apart(name: str, digest: str | None, uses: Counter[str]) -> str:
    return f"{name} {words.short_digest(digest)}" if digest and uses[name] > 1 else name


def _about(card: Grid, column: Column) -> str:
    own, names = [cell for cell in card.down(column) if cell], row_names(card)
    facts = [f"manifest {words.short_digest(column.manifest)}"]
    if column.cases_file:
        facts.insert(0, f"from {column.cases_file}")
    if column.cases and not column.subset:
        facts.insert(0, words.count(column.cases, "case"))
    if references := dict.fromkeys(names[cell.against.row] for cell in own if cell.against):
        facts.append(f"compared with {' or '.join(references)}")
    margins = (words.change(cell.margin, column.kind.metric) for cell in own if cell.against)
    facts += dict.fromkeys(f"the margin is {margin}" for margin in margins)
    sentences = conclusions(card, column)  # each names a subset
    if column.subset and column.cases and not sentences:
        sentences = [f"{words.subset_text(column.subset, column.cases)}."]
    return " ".join([f"{'; '.join(facts)}.", *sentences])


def _figure(cell: Cell) -> str:
    """Beside a paired change, its own interval would only overlap all the others."""
    if (found := cell.headline) and found.interval and not cell.comparison:
        return f"{_value(cell)} ({words.interval(found).replace('%', '')})"
    return _value(cell)


def _value(cell: Cell) -> str:
    if cell.headline:
        return words.value(cell.headline)
    return cells.figure(cell) if cell.stopped_after else "no score"


def _change(cell: Cell) -> str:
    sign = words.change_sign(cell.column.kind.metric)
    ends = "" if (interval := cells.change_interval(cell)) == NONE else f" ({interval})"
    return f"{cells.change(cell)}{sign}{ends}" if cell.change else NONE


def _flips(cell: Cell) -> str:
    found = cell.comparison if cells.flips(cell.column) else None
    return f"-{found.right_to_wrong:,} +{found.wrong_to_right:,}" if found else NONE
