"""Lists in a cell, a case's choices, and which of them an answer names."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.core.strict_json import as_text, brief
from harness.core.values import fold
from harness.ingest.cells import Unreadable, json_in_cell, split_items

SPELLINGS = {
    "text": "a choice's text",
    "index": "an index from 0",
    "number": "a number from 1",
    "letter": "a letter",
    "mark": "one of its marks",
    "flags": "a 0 or 1 for each choice",
}
_BRACKETED = re.compile(r"\(?(\w+)[.)]?")
_DIGITS = re.compile(r"([0-9]{1,9})(?:\.0)?")  # pandas writes 1.0 in a column with a gap
FLAGS = {"0": False, "1": True, "0.0": False, "1.0": True, "false": False, "true": True}
_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
# As pandas writes a list of texts into a cell; or, with no commas, an array of them.
_PRINTED = re.compile(rf"\[(?:(?:{_QUOTED.pattern})(?:,?\s++|,|(?=\])))++\]")
_OWN_MARK = re.compile(r"\(?([A-Za-z]) ?[.):]\s*(\S.*)", re.DOTALL)
_OPTION = '[cases] expected_as = "text", "index" (from 0), "number" (from 1) or "letter"'


def items_in(text: str, separator: str | None, *, several: bool) -> list[Any]:
    """The list that a cell holds. Unless it must have `several` items, a comma may be in one."""
    if text.lstrip().startswith(("[", "{")):
        try:
            value = data_in(text.strip())
            return value if isinstance(value, list) else [value]
        except Unreadable:
            if not separator:
                raise
    advice = '; or say what is between them in suite.toml: [cases] separator = ";"'
    return split_items(text, separator, at_commas=several, advice=advice)


def data_in(word: str) -> Any:
    """JSON, or a list of texts as Python prints it."""
    try:
        return json_in_cell(word)
    except Unreadable:
        if _PRINTED.fullmatch(word):
            with warnings.catch_warnings(action="ignore"), suppress(ValueError, SyntaxError):
                return [ast.literal_eval(quoted) for quoted in _QUOTED.findall(word)]
        raise


def without_letters(texts: list[str]) -> list[str]:
    """Choices that each start with their own letter, as in `B) saw`, would show it twice."""
    found = [match for text in texts if (match := _OWN_MARK.fullmatch(text))]
    letters = [ord(match[1].upper()) - ord("A") for match in found]
    return [match[2] for match in found] if letters == list(range(len(texts))) else texts


@dataclass(frozen=True)
class Choices:
    texts: list[str]
    marks: Sequence[str] = ()  # what the file calls each, where it says

    def readings(self, answer: Any) -> dict[str, list[int]]:
        """The choices that `answer` names under each spelling that it could be in."""
        count = len(self.texts)
        if isinstance(answer, list):
            flags = len(answer) == count and all(as_text(flag) in FLAGS for flag in answer)
            chosen = [n for n, flag in enumerate(answer) if flags and FLAGS[as_text(flag)]]
            return {"flags": chosen} if chosen else {}
        text = as_text(answer)
        bare = unicodedata.normalize("NFKC", text).strip()
        bare = found[1] if (found := _BRACKETED.fullmatch(bare)) else bare
        readings = {
            "text": _positions(text, self.texts),
            "mark": _positions(text, self.marks) or _positions(bare, self.marks),
        }
        if digits := _DIGITS.fullmatch(bare):
            readings |= {"index": [int(digits[1])], "number": [int(digits[1]) - 1]}
        elif len(bare) == 1 and bare.isascii() and bare.isalpha():
            readings["letter"] = [ord(bare.upper()) - ord("A")]
        return {how: at for how, at in readings.items() if at and 0 <= at[0] < count}

    def named_by(self, answer: Any, spelling: str | None) -> list[int]:
        """Indexes from 0. There are several only for flags, or for a text that is there twice."""
        readings = self.readings(answer)
        if spelling and spelling in readings:
            return readings[spelling]
        if self.marks and not spelling and "mark" in readings:
            return readings["mark"]
        shown = brief(answer, 60)
        if spelling:
            raise Unreadable(
                f"as {SPELLINGS[spelling]}, {shown} names none of the {len(self.texts)} "
                f"choices. Correct it, or change {_OPTION}"
            )
        readings.pop("number", None)  # no single cell could tell it from an index
        if type(answer) is int:
            readings.pop("text", None)
        if not readings:
            raise Unreadable(
                f"{shown} names none of the {len(self.texts)} choices, as a text, a letter or an "
                f"index from 0. Correct it, or say how the file spells answers: {_OPTION}"
            )
        first, *others = readings.values()
        if any(other != first for other in others):
            ways = " or ".join(SPELLINGS[how] for how in readings)
            raise Unreadable(f"{shown} could be {ways}. Say which in suite.toml: {_OPTION}")
        return first


def _positions(text: str, among: Sequence[str]) -> list[int]:
    """Case and spacing count only where they tell two choices apart."""
    exact = [n for n, other in enumerate(among) if other == text]
    loose = fold(text)
    return exact or [n for n, other in enumerate(among) if loose and fold(other) == loose]
