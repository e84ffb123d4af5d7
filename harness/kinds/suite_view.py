"""What a kind may see of a suite. `Suite` is the one class that has it all."""

from collections.abc import Sequence
from typing import Any, Protocol

from harness.base.cases import Case, CaseList
from harness.base.documents import Model
from harness.base.generation import Generation, Message, Settings
from harness.base.grade import Grade
from harness.core.grader import Grader
from harness.legacy.quirks import Quirks

SchemaOrNone = dict[str, Any] | None
Said = Sequence[Generation]  # by the model, in each turn of one record


class Hooks(Protocol):
    """Of rules.py."""

    def get(self, name: str) -> Any: ...
    def call(self, hook: str, subject: str, *arguments: Any) -> Any: ...


class SuiteView(Protocol):
    @property
    def settings(self) -> Settings: ...
    @property
    def grading(self) -> Model: ...
    @property
    def schema(self) -> SchemaOrNone: ...
    @property
    def cases(self) -> CaseList: ...
    @property
    def blank(self) -> str | None: ...
    @property
    def shows_expected(self) -> bool: ...
    @property
    def rules(self) -> Hooks | None: ...
    @property
    def quirks(self) -> Quirks: ...
    @property
    def grader(self) -> Grader[Grade]: ...
    def gap_after_blank(self, case: Case) -> str: ...
    def opening(self, case: Case) -> list[Message]: ...
