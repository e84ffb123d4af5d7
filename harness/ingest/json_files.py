"""JSON and JSON Lines. People give either suffix to either, so the first lines decide."""

from itertools import islice
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.documents import parse_json, placed_lines
from harness.base.errors import BadInput, Finding
from harness.base.files import read_text
from harness.core.strict_json import JsonError, loads
from harness.ingest.source import Located, TableFile


def json_records(file: TableFile) -> Located:
    path, encoding = file.path, file.encoding
    if _is_one_document(path, encoding):
        text = read_text(path, limits.DOCUMENT_BYTES, encoding)
        for number, record in enumerate(records_in(parse_json(text, path.name), path), 1):
            yield f"{path.name}, case {number}", record
        return
    for place, line in placed_lines(path, encoding):
        try:
            yield place, loads(line)
        except JsonError as error:
            yield place, Finding(place, f"it is not valid JSON: {error}")


def records_in(document: Any, path: Path) -> list[Any]:
    """A document is a list of cases, or an object that holds one such list, or a single case."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise BadInput(f"{path.name} should hold a list of cases.")
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    ]
    if "input" in document or not lists:
        return [document]
    if len(lists) > 1 and "cases" not in lists:
        raise BadInput(f"{path.name} holds the lists {', '.join(lists[:9])}. Call one 'cases'.")
    return list(document["cases" if "cases" in lists else lists[0]])


def _is_one_document(path: Path, encoding: str) -> bool:
    lines = [line.strip() for _, line in islice(placed_lines(path, encoding), 2)]
    if not lines:
        return False
    if path.suffix.lower() == ".json":
        return not (len(lines) == 2 and all(line[0] + line[-1] == "{}" for line in lines))
    return lines[0].startswith("[") and (len(lines) == 1 or not lines[0].endswith("]"))
