"""The layout of a table, told from its first rows, for the keys that [cases] leaves out.

`init` writes the answers into suite.toml. Suites without those keys are frozen under these very
guesses, so a change here changes their digests.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from harness.base import limits
from harness.ingest.cells import CellText, extent, is_empty
from harness.ingest.source import Known

SAMPLE_ROWS = 100


def find_header(rows: Sequence[Sequence[Any]], known: Known) -> tuple[int, int]:
    """(how many known names it has, its index) for the header among rows that are not empty.

    It is the row with the most known names. Failing that, it is the first that spans the table.
    """
    counts = [
        sum(isinstance(cell, str) and known(cell) for cell in row[: limits.COLUMNS]) for row in rows
    ]
    if max(counts) >= 2 or counts[0] == extent(rows[0]):
        return max(counts), counts.index(max(counts))
    usual = Counter(map(extent, reversed(rows))).most_common(1)[0][0]
    spanning = (
        index
        for index, row in enumerate(rows)
        if extent(row) >= usual and sum(not is_empty(cell) for cell in row) >= min(usual, 2)
    )
    return 0, next(spanning, 0)


def find_delimiter(lines: list[str], candidates: str, quoting: Any, known: Known) -> str:
    """The right one shows known names, or else gives most rows the header's width."""

    def fit(delimiter: str) -> tuple[int, int]:
        if not (rows := _sample(lines, delimiter, quoting)):
            return 0, 0
        names, index = find_header(rows, lambda name: known(name.strip().strip('"')))
        width = len(rows[index])
        return names, Counter(map(len, rows))[width] if width > 1 else 0

    return max(candidates, key=fit)


def is_spaced(lines: list[str], delimiter: str, quoting: Any, known: Known) -> bool:
    """A space after every delimiter, header included, is layout. Anywhere else it is data."""
    # A quoted cell shows nothing either way, and in `a, "b,c"` it would be split at its comma.
    bare = re.sub(r'"[^"]*"', "", "".join(lines))
    rows = _sample(bare.split("\n"), delimiter, quoting)
    table = rows[find_header(rows, known)[1] :] if rows else []
    spaced = [[cell.startswith(" ") for cell in row[1:] if cell] for row in table]
    return bool(spaced and spaced[0]) and all(map(all, spaced))


def _sample(lines: list[str], delimiter: str, quoting: Any) -> list[list[CellText]]:
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting)
    rows: list[list[CellText]] = []
    with suppress(csv.Error):
        filled = (row for row in reader if "".join(row).strip())
        rows += ([CellText(cell) for cell in row] for row in islice(filled, SAMPLE_ROWS))
    return rows
