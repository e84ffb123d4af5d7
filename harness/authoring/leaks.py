"""Signs that a prompt gives its answer away.

An answer may rightly stand in a prompt: a label that the instructions name, or a value to be
copied from the input. Those are the rule in their suites, so only the exception is reported.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from harness.authoring.advice import warning
from harness.documents import as_text, brief
from harness.errors import BadInput, Finding
from harness.grading.fields import graded_values
from harness.suite.cases import Case
from harness.suite.model import Suite
from harness.suite.readers.columns import folded
from harness.suite.shape import Shape

_CUE = re.compile(r"\b(?:answer|label|expected|solution|gold)\b\W{0,3}(?:is\b|[:=])\W{0,4}$")
_SHORTEST_VALUE = 4  # characters; shorter text turns up anywhere by chance
_SHORTEST_PASSAGE = 12
_EXCEPTION = 1 / 3  # the largest share of a family, and of all cases, that is still an exception


def leaks(suite: Suite) -> Iterator[Finding]:
    instructions = folded(suite.instructions)
    shape = Shape(suite.schema)
    # By place and field: how many values of each family could be there, and those that are.
    eligible: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    seen = defaultdict(list)
    for case in suite.cases:
        try:
            prompt = folded("\n".join(m.content for m in suite.own_messages(case)))
        except BadInput:
            continue  # already an error
        if problem := _outright(suite, case, prompt, instructions):
            yield warning(f"case {case.id}", problem)
            continue
        copied = set(map(_spelled, case.input.values())) if isinstance(case.input, dict) else ()
        for field, text in _values(suite, case):
            if len(text) < _SHORTEST_VALUE or text in ("true", "false", "null"):
                continue
            if _choices(shape, field) or text in copied:
                continue
            for place, haystack in (("the instructions", instructions), ("its input", prompt)):
                eligible[place, field][case.family] += 1
                if any(_occurrences(text, haystack)):
                    seen[place, field].append((case.id, case.family, text))
                    break  # what the instructions name is a label, which an input may mention
    for (place, field), found in seen.items():
        families, texts = Counter(f for _, f, _ in found), Counter(t for _, _, t in found)
        among = eligible[place, field]
        for case_id, family, text in found if len(found) <= _EXCEPTION * among.total() else ():
            label = place == "the instructions" and texts[text] > 1
            if families[family] <= _EXCEPTION * among[family] and not label:
                problem = f"{field or 'its answer'}, {brief(text, 60)}, leaks: it is in {place}"
                yield warning(f"case {case_id}", f"{problem}, unlike in most cases")
    yield from _answer_columns(suite)


def _outright(suite: Suite, case: Case, prompt: str, instructions: str) -> str | None:
    rationale = folded(case.rationale or "")
    if len(rationale) >= _SHORTEST_PASSAGE and (rationale in prompt or rationale in instructions):
        return "its rationale leaks: it is in the prompt"
    if len(prompt) >= _SHORTEST_PASSAGE and prompt in instructions:
        return "its input leaks: it is also in the instructions, as an example would be"
    if isinstance(case.expected, dict) and case.expected:
        squeezed = re.sub(r"[\s\\]", "", prompt)
        if re.sub(r"[\s\\]", "", _spelled(case.expected)) in squeezed:
            return "its expected answer leaks: the whole of it is in its input"
    for _, text in _values(suite, case):
        for end in _occurrences(text, prompt):
            start = end - len(text)
            if _CUE.search(prompt[max(start - 30, 0) : start]) and " or" not in prompt[end:][:4]:
                return f"its input leaks the answer: {brief(prompt[max(start - 30, 0) : end], 90)}"
    return None


def _answer_columns(suite: Suite) -> Iterator[Finding]:
    """A key of the input that always equals the answer is a column that was mapped by mistake."""
    keys: set[str] | None = None
    answers = set()
    for case in suite.cases:
        if not isinstance(case.input, dict) or suite.template is not None:
            return
        values = [text for _, text in _values(suite, case)]
        equal = {key for key, value in case.input.items() if [_spelled(value)] == values}
        keys = equal if keys is None else keys & equal
        if not keys:
            return
        answers.add(values[0])
    for key in sorted(keys or ()) if len(answers) > 1 else ():
        yield warning(f"input.{key}", "it leaks the answer: it equals it in every case")


def _values(suite: Suite, case: Case) -> Iterator[tuple[str, str]]:
    for field, _, value in graded_values(case.expected, suite.config.grading):
        if not isinstance(value, dict | list) and (text := _spelled(value)):
            yield field, text


def _spelled(value: Any) -> str:
    return folded(as_text(value))


def _choices(shape: Shape, field: str) -> list[Any]:
    inner = shape.at(field) if field else shape
    return inner.choices or inner.item(0).choices if inner else []


def _occurrences(text: str, haystack: str) -> Iterator[int]:
    """Where `text` ends, wherever it stands as whole words."""
    start = haystack.find(text)
    while start >= 0:
        end = start + len(text)
        if not (haystack[start - 1 : start].isalnum() or haystack[end : end + 1].isalnum()):
            yield end
        start = haystack.find(text, end)
