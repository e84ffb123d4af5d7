"""The model writes JSON that fits schema.json, and each field is a check."""

from harness.base.cases import Case
from harness.base.documents import dumps
from harness.base.generation import Method
from harness.kinds.kind import Schema
from harness.kinds.written import Written


class JsonAnswer(Written):
    def fits(self, method: Method, schema: Schema) -> bool:
        return method == self.method and schema is not None

    def answer_text(self, case: Case) -> str:
        return dumps(case.expected)
