"""The cases in a file, in any supported format. docs/cases.md is the reference.

A format's module yields records: column names with cells. `assemble` makes cases of them in one
way for all formats, so the same cases have the same digest in each. A faulty row is yielded as a
Finding, so that all can be listed at once; a fault of the whole file raises BadInput.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.suite.config import SuiteConfig
from harness.suite.readers.assemble import Seen, assemble
from harness.suite.readers.columns import is_known
from harness.suite.readers.delimited import delimited_records
from harness.suite.readers.json_files import json_records
from harness.suite.readers.table import Known
from harness.suite.source import CaseSource

SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml", ".parquet")
WORKBOOKS = (".xlsx", ".xlsm")
DELIMITED = (".csv", ".tsv", ".txt")
TABLES = (*DELIMITED, *WORKBOOKS)  # which may lack a header
PARQUET = (".parquet", ".pq")


def read_cases(
    path: Path, config: SuiteConfig, schema: dict[str, Any] | None, seen: Seen | None = None
) -> Iterator[tuple[str, Any]]:
    """(place, case as JSON data or a Finding) for each case in the file."""
    records = read_records(path, config.cases, lambda name: is_known(name, config.cases))
    return assemble(records, config, schema, seen or Seen())


def read_records(path: Path, source: CaseSource, known: Known) -> Iterator[tuple[str, Any]]:
    """(place, record or a Finding). `known` helps to tell a table's header from its title."""
    suffix = path.suffix.lower()
    if source.header is not True:
        known = _no_name
    if suffix in (".jsonl", ".ndjson", ".json"):
        return json_records(path, source)
    if suffix in DELIMITED:
        return delimited_records(path, source, known)
    if suffix in (".yaml", ".yml"):
        from harness.suite.readers.yaml_files import yaml_records

        return yaml_records(path, source)
    if suffix in WORKBOOKS:
        from harness.suite.readers.workbook import workbook_records

        return workbook_records(path, source, known)
    if suffix in PARQUET:
        from harness.suite.readers.parquet import parquet_records

        return parquet_records(path, source)
    kinds = ", ".join(SUFFIXES)
    raise BadInput(f"{path} is not a kind of file that holds cases. Save it as {kinds}.")


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (*WORKBOOKS, *PARQUET)


def _no_name(_: str) -> bool:
    return False
