"""Read the answer out of raw text, or say why there is none.

Reasons are worded here, not by a library, so that a stored grade verifies under any version.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal, Protocol

from harness.core.places import Criteria
from harness.core.strict_json import JsonError, JsonObject, Spelled, loads

RESPONSE_CHARS = 4 * 2**20

Validator = Callable[[Any], str | None]  # says how a value breaks a schema, if it does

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


class Reply(Protocol):
    """What is graded of a generation."""

    @property
    def text(self) -> str: ...
    @property
    def finish(self) -> str: ...
    @property
    def thinking(self) -> str | None: ...
    @property
    def choices(self) -> Sequence[Any] | None: ...  # each has `logprob` and `tokens`
    @property
    def tool_calls(self) -> Sequence[Any] | None: ...  # each has `name` and `arguments`


def as_reply(generation: JsonObject) -> Reply:
    """From a generation as it is stored."""
    given = {"finish": "stop", "thinking": None} | generation
    for key in ("choices", "tool_calls"):
        given[key] = [SimpleNamespace(**each) for each in generation.get(key, ())]
    return SimpleNamespace(**given)


@dataclass(frozen=True)
class Unparsed:
    outcome: Literal["malformed", "refused", "truncated"]
    label: str
    reason: str


def parse_json_answer(reply: Reply, validator: Validator) -> Any:
    """The answer, or Unparsed."""
    if len(reply.text) > RESPONSE_CHARS:
        return _TOO_LONG
    try:
        answer = loads(reply.text, Spelled)
    except JsonError as error:
        return cut_short(reply) or _why_not_json(reply, error)
    # Grammars allow trailing blanks, so whole JSON can end at the cap. Only a number has no end
    # mark to show that it is whole.
    if reply.text[-1].isdigit() and (cut := cut_short(reply)):
        return cut
    if reason := validator(answer):
        return Unparsed("malformed", "schema_violation", reason)
    return answer


def parse_text_answer(reply: Reply, criteria: Criteria, first_group_only: bool) -> Any:
    """What `extract` finds last, or without that the whole text; or Unparsed."""
    text, extract, cut = reply.text, criteria.extract, cut_short(reply)
    if len(text) > RESPONSE_CHARS:
        return _TOO_LONG
    if cut and not criteria.score_unfinished:
        return cut  # a later match, or more digits, might have followed
    if not text.strip():
        return cut or _EMPTY
    if extract is None:
        return text.strip()
    # A pattern such as (.*) also matches the nothing at the very end, which is no answer.
    with criteria.deadline("[grading] extract"):
        found = re.finditer(extract, criteria.as_compared(text))
        matches = [match for match in found if match[0]]
    if matches:
        groups = matches[-1].groups()[: 1 if first_group_only else None]
        return next((group for group in groups if group is not None), "").strip()
    declined = None if criteria.score_unfinished else refusal(text)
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


def cut_short(reply: Reply) -> Unparsed | None:
    if reply.finish == "repetition":
        return Unparsed("truncated", "repetition", "the runtime stopped a model that was looping")
    if reply.finish != "length":
        return None
    if reply.thinking and not reply.text.strip():
        return Unparsed("truncated", "thinking_used_cap", "thinking used up the output cap")
    return Unparsed("truncated", "cut_off", "the output cap ended it")


def _why_not_json(reply: Reply, error: JsonError) -> Unparsed:
    text = reply.text.strip()
    if not text:
        return _EMPTY
    if text[0] in "{[" or _is_json(text):
        if error.kind in _JSON_FAULTS:
            return Unparsed("malformed", *_JSON_FAULTS[error.kind])
        bare = _STRING.sub("", text)
        if bare.count("{") + bare.count("[") > bare.count("}") + bare.count("]"):
            if reply.finish == "unknown":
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
