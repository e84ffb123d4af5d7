"""Read the answer out of raw text, or say why there is none.

Reasons are worded here, not by a library, so that a stored grade verifies under any version.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

from harness.base import limits
from harness.base.deadline import deadline
from harness.base.documents import JsonError, loads
from harness.base.generation import Generation
from harness.grading.fields import Spelled
from harness.schema.validation import AnswerSchema, location
from harness.suite.model import Suite

# The stated heuristic: text with no answer in it that opens with one of these is a refusal.
REFUSAL = re.compile(
    r"\b(?:i(?: am|['’]m) (?:sorry|unable|not able|afraid)|i (?:can(?:no|['’])t|can not|won['’]t)"
    r"|i (?:will not|must decline|refuse|apologi[sz]e)|sorry, (?:but|i)|as an ai"
    r"|não (?:posso|consigo)|desculpe|sinto muito|no puedo|lo siento|je ne peux pas|désolé"
    r"|ich kann (?:\w+ ){0,4}nicht|tut mir leid)\b",
    re.IGNORECASE,
)
REFUSAL_WINDOW = 200  # characters

_JSON_FAULTS = {
    "duplicate_key": ("duplicate_key", "an object has the same key twice"),
    "number": ("invalid_number", "it holds NaN, an infinity or a number out of range"),
    "nesting": ("over_limit", "it is nested too deeply"),
    "surrogate": ("not_json", "a string holds half of a surrogate pair"),
}
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


@dataclass(frozen=True)
class Unparsed:
    outcome: Literal["malformed", "refused", "truncated"]
    label: str
    reason: str


def parse_json_answer(generation: Generation, schema: AnswerSchema) -> Any:
    """The answer, or Unparsed."""
    if len(generation.text) > limits.RESPONSE_CHARS:
        return _TOO_LONG
    try:
        answer = loads(generation.text, Spelled)
    except JsonError as error:
        return _cut_short(generation) or _why_not_json(generation, error)
    # Grammars allow trailing blanks, so whole JSON can end at the cap. Only a number has no end
    # mark to show that it is whole.
    if generation.text[-1].isdigit() and (cut := _cut_short(generation)):
        return cut
    for violation in schema.violations(answer)[:1]:
        reason = f"{location(violation)} breaks the schema's '{violation.validator}'"
        return Unparsed("malformed", "schema_violation", reason)
    return answer


def parse_text_answer(generation: Generation, suite: Suite) -> Any:
    """What `extract` finds last, or without that the whole text; or Unparsed."""
    text, grading = generation.text, suite.config.grading
    extract, cut = grading.extract, _cut_short(generation)
    if len(text) > limits.RESPONSE_CHARS:
        return _TOO_LONG
    if cut and not grading.score_unfinished:
        return cut  # a later match, or more digits, might have followed
    if not text.strip():
        return cut or _EMPTY
    if extract is None:
        return text.strip()
    # A pattern such as (.*) also matches the nothing at the very end, which is no answer.
    with deadline("[grading] extract"):
        matches = [match for match in re.finditer(extract, text) if match[0]]
    if matches:
        groups = matches[-1].groups()[: None if suite.grading_version > 2 else 1]
        return next((group for group in groups if group is not None), "").strip()
    declined = None if grading.score_unfinished else refusal(text)
    return cut or declined or Unparsed("malformed", "no_answer", "`extract` matches nothing")


def refusal(text: str) -> Unparsed | None:
    if REFUSAL.search(text.lstrip()[:REFUSAL_WINDOW]):
        return Unparsed("refused", "refusal", "it declines in prose")
    return None


def embedded_json(text: str) -> str | None:
    """The JSON that a lenient reader would cut out of a code fence or prose. Never scored."""
    for opening, closing in ("{}", "[]"):
        inner = text[text.find(opening) : text.rfind(closing) + 1] if opening in text else ""
        if _is_json(inner):
            return inner
    fenced = text.split("```")
    inner = fenced[1].removeprefix("json") if len(fenced) > 2 else ""
    return inner if _is_json(inner) else None


_EMPTY = Unparsed("malformed", "empty", "the reply is empty")
_TOO_LONG = Unparsed("malformed", "over_limit", "the reply is longer than the limit")


def _cut_short(generation: Generation) -> Unparsed | None:
    if generation.finish == "repetition":
        return Unparsed("truncated", "repetition", "the runtime stopped a model that was looping")
    if generation.finish != "length":
        return None
    if generation.thinking and not generation.text.strip():
        return Unparsed("truncated", "thinking_used_cap", "thinking used up the output cap")
    return Unparsed("truncated", "cut_off", "the output cap ended it")


def _why_not_json(generation: Generation, error: JsonError) -> Unparsed:
    text = generation.text.strip()
    if not text:
        return _EMPTY
    if text[0] in "{[" or _is_json(text):
        if error.kind in _JSON_FAULTS:
            return Unparsed("malformed", *_JSON_FAULTS[error.kind])
        bare = _STRING.sub("", text)
        if bare.count("{") + bare.count("[") > bare.count("}") + bare.count("]"):
            if generation.finish == "unknown":
                return Unparsed("truncated", "cut_off", "the JSON stops before it is closed")
            return Unparsed("malformed", "unclosed_json", "the model stopped inside its JSON")
    if embedded_json(text) is not None:
        if "```" in text:
            return Unparsed("malformed", "code_fence", "the JSON is inside a code fence")
        return Unparsed("malformed", "extra_text", "there is other text around the JSON")
    return refusal(text) or Unparsed("malformed", "not_json", "it is not JSON")


def _is_json(text: str) -> bool:
    try:
        loads(text, Spelled)
    except JsonError:
        return False
    return True
