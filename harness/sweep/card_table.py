"""A card as one table of text, and the notes that a reader needs beside it."""

from collections.abc import Iterator

from rich.filesize import decimal

from harness.present import words
from harness.present.blocks import Block, Heading, Items, Table
from harness.present.words import NONE
from harness.sweep.card import Card, Cell, Column, Row
from harness.sweep.tables import coverage, verdict


def card_blocks(card: Card) -> Iterator[Block]:
    sizes = words.count(len(card.levels), "level"), words.count(len(card.suites), "suite")
    largest = card.levels[0]
    yield Heading(
        " on ".join(sizes),
        "" if largest.name == largest.model else f"{largest.name} is {largest.model}",
    )
    yield card_table(card)
    yield Items("", card_notes(card))


def card_table(card: Card) -> Table:
    """Without the columns that no level has a value for."""
    timed = _timed(card)
    columns = [
        ("Level", [row.name for row in card.levels]),
        ("Size", [_bytes(row.bytes) for row in card.levels]),
        ("Peak memory", [_bytes(row.peak_bytes) for row in card.levels]),
        (card.suites[timed].speed_unit.capitalize(), [_speed(row, timed) for row in card.levels]),
    ]
    for place, suite in enumerate(card.suites):
        cells = [row.cells[place] for row in card.levels]
        marks = ["perplexity"] * (suite.method == "perplexity") + ["subset"] * bool(suite.subset)
        title = f"{suite.name} ({', '.join(marks)})" if marks else suite.name
        columns.append((title, list(map(_figure, cells))))
        if suite.method != "perplexity":
            columns.append((f"{suite.name} flips", list(map(_flips, cells))))
        columns.append((f"{suite.name} KL", list(map(_divergence, cells))))
    kept = [(title, texts) for title, texts in columns if set(texts) != {NONE}]
    rows = [list(row) for row in zip(*(texts for _, texts in kept), strict=True)]
    return Table("", [title for title, _ in kept], rows)


def card_notes(card: Card) -> list[str]:
    cells = [cell for row in card.levels for cell in row.cells if cell]
    legend = ["In brackets is the 95% interval."]
    if any(cell.comparison and not cell.perplexity for cell in cells):
        legend.append("Flips are the cases that went from right to wrong (-) and back (+).")
    if any(cell.divergence for cell in cells):
        legend.append("KL is the mean divergence in nats.")
    timed = _timed(card)
    if any(_speed(row, timed) != NONE for row in card.levels):
        legend.append(f"The speed is that of one run of {card.suites[timed].name}.")
    about = (
        _about(suite, [cell for row in card.levels if (cell := row.cells[place])])
        for place, suite in enumerate(card.suites)
    )
    return [" ".join(legend), *about, *card.notes]


def _about(suite: Column, cells: list[Cell]) -> str:
    facts = [f"manifest {words.short_digest(suite.manifest)}"]
    if suite.cases and not suite.subset:
        facts.insert(0, words.count(suite.cases, "case"))
    if references := list(dict.fromkeys(cell.against for cell in cells if cell.against)):
        facts.append(f"compared with {' or '.join(references)}")
    covered = (coverage(cell.divergence, suite.method) for cell in cells if cell.divergence)
    facts += [f"KL along {text}" for text in dict.fromkeys(covered)]
    sentences = suite.conclusions  # each names a subset
    if suite.subset and suite.cases and not sentences:
        sentences = [f"{words.subset_text(suite.subset, suite.cases)}."]
    return " ".join([f"{suite.name}: {'; '.join(facts)}.", *sentences])


def _timed(card: Card) -> int:
    """The column whose speed is shown. People ask how fast a model writes, if any suite tells."""
    return next((n for n, suite in enumerate(card.suites) if suite.method == "generate"), 0)


def _bytes(size: int | None) -> str:
    return decimal(size) if size else NONE


def _speed(row: Row, place: int) -> str:
    cell = row.cells[place]
    return NONE if cell is None or cell.speed is None else f"{cell.speed:,.1f}"


def _figure(cell: Cell | None) -> str:
    if cell is None:
        return NONE
    if cell.score:
        ends = (words.percent(end).removesuffix("%") for end in cell.score.interval)
        return f"{words.percent(cell.score.rate)} ({' to '.join(ends)})"
    if cell.perplexity:
        value, interval = words.estimate(cell.perplexity.token_perplexity)
        return value if interval == NONE else f"{value} ({interval})"
    if cell.stopped_after:
        found = f": {verdict(cell.comparison)}" if cell.comparison else ""
        return f"stopped after {cell.stopped_after:,}{found}"
    return "no score"


def _flips(cell: Cell | None) -> str:
    found = cell.comparison if cell else None
    return f"-{found.right_to_wrong:,} +{found.wrong_to_right:,}" if found else NONE


def _divergence(cell: Cell | None) -> str:
    return f"{cell.divergence.kl_mean:.4f}" if cell and cell.divergence else NONE
