"""What a reply has in place of what an instruction asks for. It is shown, and decides nothing."""

import json
from collections.abc import Callable
from typing import Any

from harness.core import instructions as checks
from harness.core.following import follows, short_name
from harness.core.languages import Detector
from harness.core.prose import (
    capital_words,
    has_word,
    lowered,
    sentence_count,
    settled_form,
    words_in,
)
from harness.core.strict_json import JsonObject
from harness.kinds.instruction_cases import spelled

_SHOWN = 30  # characters of a reply
# For the instructions that take no argument.
_ASKED = {
    "constrained_response": "My answer is yes., no. or maybe.",
    "json_format": "only JSON",
    "title": "a title in << >>",
    "two_responses": "two different replies, with ****** between them",
    "quotation": "double quotes around it all",
    "english_capital": "English in capitals",
    "english_lowercase": "English in lower case",
    "no_comma": "no comma",
}


def difference(instruction: JsonObject, answer: str, detect: Detector) -> JsonObject:
    """Of an instruction that `answer` does not follow."""
    name, wanted = short_name(instruction), spelled(instruction).partition(": ")[2]
    if name == "response_language":
        observed = " or ".join(detect(answer)) or "no language"
    elif not answer.strip():
        observed = "nothing"
    elif follows(answer, instruction, lambda _: ["en"]):  # its case is right
        observed = f"taken for {' or '.join(detect(answer)) or 'no language'}"
    else:
        observed = _FOUND[name](settled_form(answer), instruction["arguments"])
    return {"path": name, "expected": wanted or _ASKED[name], "observed": observed}


def _start(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"


def _end(text: str) -> str:
    return _start(text[::-1])[::-1]


def _missing(text: str, given: JsonObject) -> str:
    lower = lowered(text)
    return "lacks " + ", ".join(word for word in given["keywords"] if lowered(word) not in lower)


def _forbidden(text: str, given: JsonObject) -> str:
    lower = lowered(text)
    return "has " + ", ".join(w for w in given["forbidden_words"] if has_word(lower, lowered(w)))


def _parts(text: str, divider: str) -> str:
    if not (parts := checks.divided(text, divider)):
        return f"nothing between two {divider}"
    if len(parts) == 1:
        return f"1 part, with no {divider} inside it"
    return f"{len(parts)} {'equal ' if len(set(parts)) == 1 else ''}parts between {divider}"


def _opening(text: str, given: JsonObject) -> str:
    count, word = checks.opening(text, nth := given["nth_paragraph"])
    opens = f"number {nth} is not there" if word is None else f"number {nth} starts with {word}"
    return f"{count} paragraph{'' if count == 1 else 's'}, and {opens}"


def _not_json(text: str, _: JsonObject) -> str:
    text = checks.unfenced(text)
    try:
        json.loads(text, parse_int=str, parse_constant=int)
    except json.JSONDecodeError as error:
        rest = _start(text[error.pos :])
        return f"no JSON from: {rest}" if rest else "JSON that is not closed"
    except ValueError:
        return "NaN or Infinity"
    except RecursionError:
        pass
    return "JSON that is nested too deeply"


def _parting(text: str, given: JsonObject) -> str:
    text, prompt = text.strip(), given["prompt_to_repeat"]
    pairs = enumerate(zip(text, prompt, strict=False))
    same = next((n for n, (a, b) in pairs if lowered(a) != lowered(b)), len(text))
    if not same:
        return f"starts with {_start(text)}"
    return f"after {_end(text[:same])} comes {_start(text[same:]) or 'nothing'}"


def _word_with(text: str, is_other: Callable[[str], bool]) -> str:
    word = next((word for word in text.split() if any(map(is_other, word))), None)
    return f"has {_start(word)}" if word else "no letter of that case"


def _commas(text: str, _: JsonObject) -> str:
    count, first = text.count(","), _end(text[: text.index(",") + 1])
    return f"one, in {first}" if count == 1 else f"{count} of them, the first in {first}"


_FOUND: dict[str, Callable[[str, JsonObject], Any]] = {
    "existence": _missing,
    "frequency": lambda text, given: lowered(text).count(lowered(given["keyword"])),
    "forbidden_words": _forbidden,
    "letter_frequency": lambda text, given: lowered(text).count(lowered(given["letter"])),
    "number_sentences": lambda text, _: sentence_count(text),
    "number_words": lambda text, _: len(words_in(text)),
    "number_paragraphs": lambda text, _: _parts(text, "***"),
    "nth_paragraph_first_word": _opening,
    "number_placeholders": lambda text, _: checks.placeholder_count(text),
    "postscript": lambda text, given: f"no {given['postscript_marker']}",
    "number_bullet_lists": lambda text, _: checks.bullet_count(text),
    "constrained_response": lambda text, _: _start(text),
    "number_highlighted_sections": lambda text, _: checks.highlight_count(text),
    "multiple_sections": lambda text, given: checks.section_count(text, given["section_spliter"]),
    "json_format": _not_json,
    "title": lambda text, _: f"starts with {_start(text)}",
    "two_responses": lambda text, _: _parts(text, "******"),
    "repeat_prompt": _parting,
    "end_checker": lambda text, _: f"ends with {_end(text)}",
    "quotation": lambda text, _: (
        f"starts with {text.strip()[:1]} and ends with {text.strip()[-1:]}"
    ),
    "capital_word_frequency": lambda text, _: capital_words(text),
    "english_capital": lambda text, _: _word_with(text, str.islower),
    "english_lowercase": lambda text, _: _word_with(text, str.isupper),
    "no_comma": _commas,
}
