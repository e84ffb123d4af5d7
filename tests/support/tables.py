"""Write the same cases in each format, and load them back."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
import yaml

from harness.api import load_suite
from harness.base.errors import BadInput
from harness.suite.manifest import freeze
from tests.support.commands import write_suite

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "yaml")


def object_of(**fields):
    """A schema; a field may be given as just its type."""
    properties = {k: v if isinstance(v, dict) else {"type": v} for k, v in fields.items()}
    return {"type": "object", "properties": properties, "required": list(fields)}


def workbook(rows, change=None):
    """XLSX bytes. A cell is a value, or (value, number format); text is never a formula."""
    book = openpyxl.Workbook()
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            value, shown = value if isinstance(value, tuple) else (value, None)
            cell = book.active.cell(number, column, value)
            if isinstance(value, str):
                cell.data_type = "s"
            if shown:
                cell.number_format = shown
    if change:
        change(book)
    book.save(data := io.BytesIO())
    return data.getvalue()


def encode(cases, kind):
    if kind == "jsonl":
        return "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases).encode()
    if kind == "json":
        return json.dumps(cases, indent=1).encode()
    if kind == "yaml":
        return yaml.safe_dump(cases, sort_keys=False).encode()
    flat = [dict(_cells(case)) for case in cases]
    header = list({column: None for row in flat for column in row})
    rows = [header, *([row.get(column, "") for column in header] for row in flat)]
    if kind == "xlsx":
        return workbook(rows)
    csv.writer(text := io.StringIO(), delimiter="," if kind == "csv" else "\t").writerows(rows)
    return text.getvalue().encode()


def _cells(value, prefix=""):
    for key, item in value.items():
        if isinstance(item, dict):
            yield from _cells(item, f"{prefix}{key}.")
        elif item is None:
            yield prefix + key, ""
        else:
            yield prefix + key, item if isinstance(item, str) else json.dumps(item)


class Sheets:
    """Suites around one cases file each."""

    def __init__(self, root):
        self._root, self._count = Path(root), 0

    def folder(self, data, kind="csv", schema=None, options="", toml=""):
        self._count += 1
        toml = f"{toml}\n[cases]\n{options}"
        folder = write_suite(self._root / f"suite{self._count}", None, schema, toml)
        (folder / f"cases.{kind}").write_bytes(data.encode() if isinstance(data, str) else data)
        return folder

    def cases(self, *arguments, **options):
        return [case.plain() for case in load_suite(self.folder(*arguments, **options)).cases]

    def digest(self, *arguments, **options):
        return freeze(load_suite(self.folder(*arguments, **options))).digest

    def refusal(self, *arguments, **options):
        with pytest.raises(BadInput) as caught:
            self.cases(*arguments, **options)
        return str(caught.value)


@pytest.fixture
def sheets(tmp_path):
    return Sheets(tmp_path)
