"""A case, and a list of cases that stays on disk so that memory does not grow with the suite."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import Field

from harness.base import limits
from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.base.tools import Tool
from harness.core.digest import fingerprint
from harness.core.strict_json import dumps

Name = Annotated[str, Field(min_length=1, max_length=1000)]


class Case(Model):
    """The parts of a case, as keys of JSON or as columns. A model sees only what it is asked.

    In a table, the columns `input.KEY`, `expected.KEY` and `meta.KEY` build objects, in the order
    of the columns. Any other column is an error, so that a misspelt one is not lost.
    """

    id: Name
    """A distinct name. Without it, cases are numbered from 1."""
    input: Any
    """What the model is asked: text, JSON, or a list of messages."""
    expected: Any
    """The right answer. With choices, a loaded case has an index for likelihood, or else a letter.
    """
    pair: Name | None = None
    """The name that two cases share if they differ only in what decides the answer."""
    family: Name | None = None
    """A type of case, for `--by`, `--where` and `--stratify`."""
    rationale: str | None = None
    """Why the answer is right. `harness show` prints it."""
    meta: dict[str, Any] = Field(default_factory=dict)
    """Anything else. Its keys work like `family`."""
    choices: list[str] | None = None
    """The options of a question. Where the answer is written, there are 2 to 26, lettered from A.
    """
    accept: list[Any] | None = None
    """Other right answers, each a whole answer in the form of `expected`."""
    tools: list[Tool] | None = None
    """The case's own tools, in place of `tools.json`. In a loaded suite every case has them."""
    shots: list[str] | None = None
    """Set by the harness: the ids of its worked examples."""
    salt: str | None = None
    """Set by the harness in a sealed suite. It keeps the case's digests from being guessed."""

    def plain(self, without: Any = None) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True, exclude=without)

    @property
    def right_answers(self) -> list[Any]:
        """The expected answer, and then the accepted ones."""
        return [self.expected, *(self.accept or ())]

    @property
    def question(self) -> bytes:
        """Equal for cases that spell out the same input, choices and tools, key order included."""
        asked = [self.input, self.choices]
        return fingerprint(dumps([*asked, self.tools] if self.tools else asked))

    def group(self, key: str) -> str | None:
        """The value, as text, of `id`, `pair`, `family` or a key of `meta`."""
        if key in ("id", "pair", "family"):
            value = getattr(self, key)
        else:
            value = self.meta.get(key.removeprefix("meta."))
        return value if value is None or isinstance(value, str) else dumps(value)


class CaseList:
    """Cases in their order. `places[n]` says where the nth came from, for messages."""

    def __init__(self, located: Iterable[tuple[str, Case]]) -> None:
        self._file = tempfile.SpooledTemporaryFile(16 * limits.MIB)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._reading = threading.Lock()  # the file has one position, whoever reads
        self._offsets: list[int] = []
        self._by_id: dict[str, int] = {}
        self.places: list[str] = []
        for place, case in located:
            if len(self._offsets) == limits.CASES:
                raise BadInput(
                    f"{place}: a suite can have at most {limits.CASES:,} cases. Split it."
                )
            line = dumps(case.plain()).encode() + b"\n"
            if len(line) > limits.CASE_BYTES:
                most = limits.CASE_BYTES // limits.MIB
                raise BadInput(f"{place}: the case is larger than the limit of {most} MiB.")
            self._offsets.append(self._file.tell())
            self._by_id.setdefault(case.id, self._offsets[-1])
            self.places.append(place)
            self._file.write(line)

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Case]:
        return map(self._read, self._offsets)

    def __contains__(self, case_id: str) -> bool:
        return case_id in self._by_id

    def __getitem__(self, case_id: str) -> Case:
        return self._read(self._by_id[case_id])

    def located(self) -> Iterator[tuple[str, Case]]:
        return zip(self.places, self, strict=True)

    @property
    def ids(self) -> list[str]:
        return list(self._by_id)

    def _read(self, offset: int) -> Case:
        with self._reading:
            self._file.seek(offset)
            line = self._file.readline()
        return Case.model_validate_json(line)
