"""Which tools each case is offered: its own, or else those of tools.json."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.base.documents import parse_json
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings, inside
from harness.base.tools import Tool
from harness.core.values import fold
from harness.ingest.cells import UNTYPED, CellReader, Unreadable, is_empty
from harness.ingest.columns import mappings
from harness.ingest.source import Located
from harness.kinds.call_cases import standard_tools
from harness.suite.config import SuiteConfig

FILE = "tools.json"


class Offer:
    """For one reading of a suite's rows."""

    def __init__(self, config: SuiteConfig) -> None:
        self._wanted = config.takes("tools")
        self._taken = {*(column for _, _, column in mappings(config.cases)), *config.cases.ignore}
        self._shared: Any = None
        self.unwanted = False  # there are tools, and suite.toml does not speak of calls

    def read_shared(self, folder: Path, encodings: Encodings) -> None:
        if self._wanted and (folder / "schema.json").exists():
            raise BadInput(
                f"{folder} has tools, which have their own schemas, and a schema.json. Remove that "
                f"to grade calls. To grade JSON, rename {FILE} or the cases' `tools`."
            )
        if not (folder / FILE).exists():
            return
        if not self._wanted:
            self.unwanted = True
            return
        self._shared = parse_json(encodings.read(inside(folder, FILE)), str(folder / FILE))
        try:
            standard_tools(self._shared)
        except BadInput as error:
            raise BadInput(f"{folder / FILE}: {str(error).rstrip('.')}.") from None

    def beside(self, records: Located, assemble: Callable[[Located], Located]) -> Located:
        """Each record's `tools` goes around `assemble`, which takes one record at a time."""
        aside: list[Any] = []

        def without_tools() -> Located:
            for place, record in records:
                aside.clear()
                if column := self._column(record):
                    self.unwanted |= not self._wanted and _are_tools(record[column])
                    if self._wanted:
                        aside.append(record[column])
                        record = {key: item for key, item in record.items() if key != column}
                yield place, record

        for place, row in assemble(without_tools()):
            if aside and isinstance(row, dict) and (aside[0] == [] or not is_empty(aside[0])):
                try:
                    row = row | {"tools": CellReader(None, None).read(aside[0], UNTYPED)}
                except Unreadable as error:
                    row = Finding(place, f"its tools: {error}")
            yield place, row

    def added_to(self, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        if row.get("tools") is None:
            return row if self._shared is None else row | {"tools": self._shared}
        if not self._wanted:
            self.unwanted = True
            raise BadInput('it has tools, which need no schema, and [grading] calls = "any_order"')
        return row

    def _column(self, record: Any) -> str | None:
        columns = record if isinstance(record, dict) else ()
        return next((c for c in columns if fold(c) == "tools" and c not in self._taken), None)


def _are_tools(value: Any) -> bool:
    """And not the cell of some other column of that name."""
    tools: list[Tool] = []
    with suppress(BadInput, Unreadable):
        tools = standard_tools(CellReader(None, None).read(value, UNTYPED), bare=True)
    return bool(tools)
