"""Rows of a cases file, in any supported format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.suite.config import SuiteConfig
from harness.suite.text import read_json_lines

SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml")


def read_cases(
    path: Path, config: SuiteConfig, schema: dict[str, Any] | None
) -> Iterator[tuple[str, Any]]:
    """(place, case as JSON data) for each case in the file."""
    return read_json_lines(path)
