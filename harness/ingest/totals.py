"""The row of totals that ends many a spreadsheet."""

import logging
import re
from typing import Any

from harness.core.values import fold
from harness.ingest.cells import Broken, Retyped, is_empty, number_readings
from harness.ingest.source import Located, TableFile

log = logging.getLogger(__name__)

_LABEL = re.compile(
    r"(?:(?:grand |sub ?)?totals?|sum|average|summe|gesamt|totaal|totale|celkem|razem|toplam|"
    r"итого|合計|合计) ?:?"
)


def names_totals(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 30 and bool(_LABEL.fullmatch(fold(cell)))


def without_totals(records: Located, file: TableFile) -> Located:
    """A last row that has such a label, and otherwise only numbers, is left out."""
    last, count = None, 0
    for located in records:
        if last:
            yield last
        last, count = located, count + 1
    if not last:
        return
    if count == 1 or file.source.totals is False or not _is_totals(last[1], file):
        yield last
        return
    file.totals_at = last[0]
    if file.source.totals is None:
        log.warning(
            f"{last[0]} is a row of totals, and is left out. If it is a case, say so in "
            "suite.toml: [cases] totals = false"
        )


def _is_totals(record: Any, file: TableFile) -> bool:
    if not isinstance(record, dict):
        return False
    of_id = fold(file.source.id or "id")
    words = {name: cell for name, cell in record.items() if not _is_figure(cell)}
    others = [name for name, cell in words.items() if not names_totals(cell)]
    return len(words) - len(others) == 1 and all(fold(name) == of_id for name in others)


def _is_figure(cell: Any) -> bool:
    if isinstance(cell, str) and not is_empty(cell):
        return not cell or bool(number_readings(cell.strip().removesuffix("%")))
    return cell is None or isinstance(cell, str | Retyped | Broken) or type(cell) in (int, float)
