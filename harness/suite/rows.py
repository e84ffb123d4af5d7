"""Where a suite's cases and shots come from, and how a row becomes a case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.cases import Case, CaseList
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings, inside
from harness.ingest.assemble import Seen, Wanted, assemble
from harness.ingest.columns import is_known
from harness.ingest.formats import SUFFIXES, read_records
from harness.ingest.messages import is_chat
from harness.ingest.source import Located, TableFile
from harness.kinds.kind import Kind
from harness.legacy.quirks import Quirks
from harness.suite import shots
from harness.suite.choices import with_tidy_choices
from harness.suite.config import Selection, SuiteConfig
from harness.suite.datasets import PublishedRows
from harness.suite.rules import Rules
from harness.suite.tools import Offer


@dataclass
class Rows:
    """Reads rows as `config` says. `published` is there if the suite names a data set."""

    config: SuiteConfig
    schema: dict[str, Any] | None
    rules: Rules | None = None
    published: PublishedRows | None = None
    encodings: Encodings = field(default_factory=Encodings)
    seen: Seen = field(default_factory=Seen)
    quirks: Quirks = Quirks()  # noqa: RUF009

    @cached_property
    def kind(self) -> Kind:
        return self.config.kind(self.schema)

    @cached_property
    def tools(self) -> Offer:
        return Offer(self.config)

    def cases(self, folder: Path, selection: Selection) -> Located:
        config, rules = self.config, self.rules
        self.tools.read_shared(folder, self.encodings)
        if selection.cases:
            return self.read([Path(selection.cases)])
        if config.cases.file:
            return self.read([inside(folder, config.cases.file)], own=True)
        if config.dataset and self.published:
            files, answers = map(
                self.published.files, (config.dataset.cases, config.dataset.answers)
            )
            return self.read(files, answers=answers)
        if rules and rules.get("generate"):
            return self._varied(rules.generate(config.params))
        if path := _table_named("cases", folder, (*SUFFIXES, *self.kind.readers)):
            return self.read([path], own=True)
        if self.kind.no_cases:
            raise BadInput(f"{config.name} {self.kind.no_cases}. Name yours: `cases='FILE.txt'`")
        names = ", ".join(f"cases{suffix}" for suffix in SUFFIXES)
        raise BadInput(f"{folder} has no cases. Add one of: {names}.")

    def shots(self, folder: Path, selection: Selection) -> Located:
        config = self.config
        if config.resolved:
            return read_json_lines(inside(folder, shots.FILE))
        if config.shots.file:
            return self.read([inside(folder, config.shots.file)])
        for place in [*([Path(selection.cases).parent] if selection.cases else []), folder]:
            if path := _table_named("shots", place, SUFFIXES):
                return self.read([path])
        if config.dataset and config.dataset.shots and self.published:
            return self.read(self.published.files(config.dataset.shots))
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

    def imply_conversation(self, cases: CaseList, folder: Path) -> bool:
        """The inputs are lists of messages, and nothing in the suite says how to send them."""
        config, prompt = self.config, self.config.prompt
        said = "conversation" in prompt.model_fields_set or prompt.template
        if said or config.resolved or self.quirks.flattens_conversations:
            return False
        if not config.settings.chat or (folder / "prompt.j2").exists():
            return False
        return bool(cases) and all(is_chat(case.input) for case in cases)

    def _case(self, row: Any, place: str, stored: bool) -> Case:
        rules = self.rules
        underived = isinstance(row, dict) and "expected" not in row
        if underived and "expected" in self.kind.takes and rules and rules.get("expected"):
            derived = rules.call("expected", place, row)
            row = row if derived is NotImplemented else row | {"expected": derived}
        if not (stored or self.config.dataset or self.quirks.choices_as_typed):
            row = with_tidy_choices(row)
        return self.kind.case(self.tools.added_to(row), place, self.schema, stored)

    def read(
        self, paths: list[Path], *, own: bool = False, answers: Sequence[Path] = ()
    ) -> Located:
        """`header_row` and `spaced` describe only the suite's `own` file of cases."""
        source, rules = self.config.cases, self.rules
        if not own:
            source = source.but(header_row=None, spaced=None)
        if self.quirks.totals_are_cases or self.config.dataset:
            source = source.but(totals=False)
        files = [TableFile(path, source, encodings=self.encodings) for path in paths]
        if reader := self.kind.readers.get(paths[0].suffix.lower()):
            return self._varied(reader(paths[0], files[0].encoding, self.config.settings))
        more = (read_records(TableFile(path, encodings=self.encodings)) for path in answers)
        joined = partial(_joined, {r["id"]: r for _, r in chain.from_iterable(more) if _has_id(r)})
        if rules and rules.get("read_row"):
            records = joined(chain.from_iterable(map(read_records, files)))
            return self._varied(_through(rules, records))
        build = partial(assemble, source=source, wanted=self._wanted(), seen=self.seen)
        tables = (joined(read_records(replace(f, known=partial(is_known, source)))) for f in files)
        return self._varied(chain.from_iterable(self.tools.beside(t, build) for t in tables))

    def _wanted(self) -> Wanted:
        grading = self.config.grading
        return Wanted(
            self.schema,
            needs_choices=self.kind.needs_choices,
            conversation=self.config.prompt.conversation,
            keeps_blanks=self.quirks.keeps_cell_blanks or self.config.dataset is not None,
            labels_as_typed=self.quirks.labels_as_typed or self.config.dataset is not None,
            compare=grading.compare,
            decimal_mark=grading.decimal_mark,
            ignored=frozenset(n for n, rule in grading.fields.items() if rule.compare == "ignore"),
        )

    def _varied(self, rows: Located) -> Located:
        rules, params = self.rules, self.config.params
        if not (rules and rules.get("vary")) or self.config.resolved:
            return rows
        return (
            (at, row if isinstance(row, Finding) else rules.call("vary", at, row, params))
            for at, row in rows
        )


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


def _has_id(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("id"), str | int)


def _joined(more: dict[Any, Any], records: Located) -> Located:
    for place, record in records:
        yield place, record | more.get(record["id"], {}) if more and _has_id(record) else record


def _through(rules: Rules, records: Located) -> Located:
    """Cases are numbered unless `read_row` names them. It refuses a row by returning why."""
    for number, (place, record) in enumerate(records, 1):
        row = record if isinstance(record, Finding) else rules.call("read_row", place, record)
        if isinstance(row, str):
            row = Finding(place, row)
        yield place, {"id": str(number)} | row if isinstance(row, dict) else row
