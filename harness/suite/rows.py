"""Where a suite's cases and shots come from, and how a row becomes a case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput, Finding
from harness.base.files import inside
from harness.suite import readers, shots, texts
from harness.suite.cases import Case, CaseList
from harness.suite.choices import with_mark
from harness.suite.config import Selection, SuiteConfig
from harness.suite.datasets import PublishedRows
from harness.suite.readers.assemble import Seen
from harness.suite.rules import Rules

Located = Iterable[tuple[str, Any]]


@dataclass
class Rows:
    """Reads rows as `config` says. `published` is there if the suite names a data set."""

    config: SuiteConfig
    schema: dict[str, Any] | None
    rules: Rules | None = None
    published: PublishedRows | None = None
    seen: Seen = field(default_factory=Seen)

    def cases(self, folder: Path, selection: Selection) -> Located:
        config, rules = self.config, self.rules
        if path := cases_file(folder, config, selection, rules):
            return self._varied(self._read([path]))
        if config.dataset and self.published:
            return self._varied(self._read(self.published.files(config.dataset.cases)))
        if rules and not config.resolved:
            return self._varied(rules.generate(config.params))
        return read_json_lines(inside(folder, "cases.jsonl"))

    def shots(self, folder: Path, selection: Selection) -> Located:
        config = self.config
        if config.resolved:
            return read_json_lines(inside(folder, shots.FILE))
        if config.shots.file:
            return self._varied(self._read([inside(folder, config.shots.file)]))
        for place in [*([Path(selection.cases).parent] if selection.cases else []), folder]:
            if path := _table_named("shots", place, readers.SUFFIXES):
                return self._varied(self._read([path]))
        if config.dataset and config.dataset.shots and self.published:
            return self._varied(self._read(self.published.files(config.dataset.shots)))
        raise BadInput(
            f"shots = {config.settings.shots} needs worked examples. Put them beside the cases, in "
            f"{shots.FILE} or another table called shots, with the same columns."
        )

    def sorted_out(self, rows: Located, *, stored: bool = False) -> tuple[CaseList, list[Finding]]:
        """The cases, and the rows that are none. `stored` rows are a snapshot's, and stay as is."""
        faults: list[Finding] = []

        def valid() -> Iterator[tuple[str, Case]]:
            for place, row in rows:
                try:
                    if isinstance(row, Finding):
                        faults.append(row)
                    else:
                        yield place, self._case(row, place, stored)
                except BadInput as error:
                    faults.append(Finding(place, str(error).removeprefix(f"{place}: ").rstrip(".")))
                if len(faults) == limits.FAULTY_ROWS:
                    faults.append(
                        Finding(place, f"reading stopped after {len(faults):,} faulty rows")
                    )
                    return

        return CaseList(valid()), faults

    def _case(self, row: Any, place: str, stored: bool) -> Case:
        rules, method = self.rules, self.config.settings.method
        if isinstance(row, dict) and method == "perplexity":
            row = texts.with_size(row)
        elif isinstance(row, dict) and "expected" not in row and rules and rules.get("expected"):
            derived = rules.call("expected", place, row)
            row = row if derived is NotImplemented else row | {"expected": derived}
        case = Case.parse(row, place)
        return case if stored and method == "generate" else with_mark(case, method, self.schema)

    def _read(self, paths: list[Path]) -> Located:
        config, path = self.config, paths[0]
        if config.settings.method == "perplexity" and path.suffix.lower() in texts.SUFFIXES:
            return texts.passages(path, config.cases.encoding)
        if self.rules and self.rules.get("read_row"):
            tables = (readers.read_records(path, config.cases, lambda _: False) for path in paths)
            return _through(self.rules, chain.from_iterable(tables))
        return chain.from_iterable(
            readers.read_cases(p, config, self.schema, self.seen) for p in paths
        )

    def _varied(self, rows: Located) -> Located:
        rules, params = self.rules, self.config.params
        if not (rules and rules.get("vary")) or self.config.resolved:
            return rows
        return (
            (at, row if isinstance(row, Finding) else rules.call("vary", at, row, params))
            for at, row in rows
        )


def cases_file(
    folder: Path, config: SuiteConfig, selection: Selection, rules: Rules | None
) -> Path | None:
    """The author's file; None for a snapshot, which is read exactly, and for other sources."""
    if selection.cases:
        return Path(selection.cases)
    if config.resolved:
        return None
    if config.cases.file:
        return inside(folder, config.cases.file)
    if config.dataset or (rules and rules.get("generate")):
        return None
    if config.settings.method == "perplexity":
        if path := _table_named("cases", folder, (*readers.SUFFIXES, *texts.SUFFIXES)):
            return path
        raise BadInput(f"{config.name} has no text to score. Name yours: --cases FILE.txt")
    if path := _table_named("cases", folder, readers.SUFFIXES):
        return path
    names = ", ".join(f"cases{suffix}" for suffix in readers.SUFFIXES)
    raise BadInput(f"{folder} has no cases. Add one of: {names}.")


def _table_named(stem: str, folder: Path, suffixes: Iterable[str]) -> Path | None:
    names = [stem + suffix for suffix in suffixes]
    found = sorted(path.name for path in folder.iterdir() if path.name.lower() in names)
    # Parquet is often what the other file was made from.
    found = [name for name in found if not name.lower().endswith(".parquet")] or found
    if len(found) > 1:
        raise BadInput(
            f"{folder} has {' and '.join(found)}. Keep one, or name it in suite.toml: "
            f'[{stem}] file = "{found[0]}"'
        )
    return inside(folder, found[0]) if found else None


def _through(rules: Rules, records: Located) -> Located:
    """Cases are numbered unless `read_row` names them. It refuses a row by returning why."""
    for number, (place, record) in enumerate(records, 1):
        row = record if isinstance(record, Finding) else rules.call("read_row", place, record)
        if isinstance(row, str):
            row = Finding(place, row)
        yield place, {"id": str(number)} | row if isinstance(row, dict) else row
