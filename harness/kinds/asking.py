"""Whether the instructions ask for another form of answer than the one that is graded."""

import re
from collections.abc import Iterator

from harness.base.errors import Finding
from harness.core.strict_json import brief, dumps
from harness.kinds.suite_view import SuiteView
from harness.schema.shape import Shape

_WHERE = "instructions.md"
_ASKS_FOR_JSON = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:reply|respond|answer) (?:only )?(?:with|in|as) "
    r"(?:a |one )?JSON\b",
    re.IGNORECASE,
)
_FIELD = re.compile(r'(?:\b(?:whose|field|key) |\{\s*)"(\w+)"|"(\w+)"(?::| field\b| key\b)')
_WHOLE_REPLY = ("exact", "text", "short_answer")


def other_field_asked(suite: SuiteView) -> Iterator[Finding]:
    """Only where no real field is named, and the name is no label and no key of an input."""
    told, fields = suite.instructions, Shape(suite.schema).fields
    if not fields or any(f'"{field}"' in told or f"`{field}`" in told for field in fields):
        return
    named = dict.fromkeys(before or after for before, after in _FIELD.findall(told))
    schema = dumps(suite.schema)
    for name in (name for name in named if f'"{name}"' not in schema):
        if not any(re.search(rf"{name}\W{{0,2}}:", dumps(case.input)) for case in suite.cases):
            problem = (
                f"it names a field {brief(name)}, but the answer in schema.json has "
                f"{', '.join(map(brief, fields))}. Use the schema's name"
            )
            yield Finding(_WHERE, problem, severity="warning")
            return


def json_asked(suite: SuiteView) -> Iterator[Finding]:
    """Only where the whole reply is compared, with answers that are not JSON themselves."""
    grading = dict(suite.grading)
    if grading["compare"] not in _WHOLE_REPLY or grading["extract"] or suite.rules:
        return
    answers = (case.expected for case in suite.cases)
    plain = (isinstance(each, str) and not each.startswith(("{", "[", '"')) for each in answers)
    if _ASKS_FOR_JSON.search(suite.instructions) and all(plain):
        problem = (
            "it asks for JSON, but the suite has no schema.json, so the reply is graded as plain "
            "text. Ask for the answer alone, or add a schema"
        )
        yield Finding(_WHERE, problem, severity="warning")
