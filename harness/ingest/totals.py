"""The row of totals that ends many a spreadsheet."""

import logging
import re
from collections import defaultdict
from decimal import Decimal
from statistics import fmean
from typing import Any, Literal

from harness.core.values import fold
from harness.ingest.cells import Broken, CellText, Retyped, is_empty, number_readings
from harness.ingest.source import Located, TableFile

log = logging.getLogger(__name__)

_WORD = (
    r"(?:sub ?)?totals?|sum|summe|gesamt(?:summe)?|totaal|totale|celkem|součet|spolu|razem|"
    r"toplam|összesen|yhteensä|итого|всего|合計|合计"
)
_LABEL = re.compile(rf"(?:(?:grand |genel |celkový )?(?:{_WORD})|average) ?:?")
_IN_LABEL = re.compile(rf"\b(?:{_WORD})\b")
_UNIT = re.compile(r"(?<=\d) ?(?:%|[^\W\d]{1,3})$")
_LABEL_WORDS = 4
_MOST_CELLS = 1_000_000  # that are kept to be added up; a longer table goes by its label alone
_Above = dict[str, list[Any]]  # each column's cells


def names_totals(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 30 and bool(_LABEL.fullmatch(fold(cell)))


def without_totals(records: Located, file: TableFile) -> Located:
    """A last row that its label or its sum shows to be one of totals is left out."""
    if file.source.totals is False:
        yield from records
        return
    last, count, kept = None, 0, 0
    above: _Above = defaultdict(list)
    for located in records:
        if last:
            yield last
            if kept <= _MOST_CELLS and isinstance(last[1], dict):
                kept += len(last[1])
                for name, cell in last[1].items():
                    if isinstance(cell, CellText | Retyped):
                        above[name].append(cell[:100] if isinstance(cell, str) else cell)
        last, count = located, count + 1
    if not last:
        return
    place, row = last
    verdict = None
    if count > 1 and isinstance(row, dict):
        verdict = _verdict(row, above if kept <= _MOST_CELLS else {}, file)
    if verdict == "totals":
        file.totals_at = place
        said = "is a row of totals, and is left out"
    else:
        yield last
        file.sum_at = place if verdict else None
        said = "is kept, though it has the sum of the rows above. If it is their total, delete it"
    if verdict and file.source.totals is None:
        log.warning(
            f"{place} {said}. If it is a case, say so in suite.toml: [cases] totals = false"
        )


def _verdict(
    row: dict[str, Any], above: _Above, file: TableFile
) -> Literal["totals", "doubtful"] | None:
    of_id = fold(file.source.id or "id")
    words = {name: cell for name, cell in row.items() if not _is_figure(cell)}
    others = [name for name, cell in words.items() if not names_totals(cell)]
    if len(words) - len(others) == 1 and all(fold(name) == of_id for name in others):
        return "totals"
    cells = {name: cell for name, cell in row.items() if name in above and not is_empty(cell)}
    labels = {n: fold(c) for n, c in cells.items() if isinstance(c, str) and not _amounts(c)}
    labels = {n: text for n, text in labels.items() if fold(n) != of_id} or labels
    named = any(_IN_LABEL.search(text) for text in labels.values())
    short = all(len(text.split()) <= _LABEL_WORDS for text in labels.values())
    said = " ".join(labels.values())
    if "?" in said or not (named or (short and not re.search(r"\d", said))):
        return None  # it reads as a question
    sums = [_addends(cells[name], above[name]) for name in cells.keys() - labels.keys()]
    if not (terms := max(sums, key=len, default=[])):
        return None
    if not labels:  # in a table of numbers, a case fills its row
        emptied = any(is_empty(cell) and above.get(name, [""])[-1] for name, cell in row.items())
        return "totals" if emptied and all(sums) else None
    if len(labels) > 1 or not short:
        return "doubtful" if named else None
    [name] = labels
    stands_out = 2 * len(said) < fmean(len(str(cell)) for cell in above[name])
    # Small or round numbers add up by chance.
    no_chance = len(sum(terms, Decimal()).normalize().as_tuple().digits) > 2
    return "totals" if named or (len(terms) > 2 and (stands_out or no_chance)) else "doubtful"


def _addends(cell: Any, column: list[Any]) -> list[Decimal]:
    """The numbers of `column` if `cell` is their sum. Rows that count 1, 2, 3 are no sum."""
    for mark in ".,":
        if total := _amounts(cell, mark).get(mark):
            terms = [term for each in column if (term := _amounts(each, mark).get(mark))]
            exact = abs(sum(terms) - total) <= abs(total) / 10**12  # a workbook holds floats
            if exact and len(terms) > 1 and terms != [1, 2]:
                return terms
    return []


def _amounts(cell: Any, marks: str = ".,") -> dict[str, Decimal]:
    """By decimal mark."""
    if isinstance(cell, Retyped) and type(cell.value) in (int, float):
        number = Decimal(str(cell.value))
        return dict.fromkeys(marks, number) if number.is_finite() else {}
    return number_readings(_UNIT.sub("", cell.strip()), marks) if isinstance(cell, str) else {}


def _is_figure(cell: Any) -> bool:
    if isinstance(cell, str) and not is_empty(cell):
        return not cell or bool(number_readings(cell.strip().removesuffix("%")))
    return cell is None or isinstance(cell, str | Retyped | Broken) or type(cell) in (int, float)
