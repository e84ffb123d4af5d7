"""A cursor over a model's text, which reads JSON and the looser literals of some call formats.

Nothing is ever evaluated: what is not a plain literal is a Misread.
"""

import json
import re
from typing import Any

from harness.core.strict_json import NESTING, JsonError, Spelled, check_value, loads

_BLANKS = re.compile(r"\s*")
_EXTENT = json.JSONDecoder(parse_int=str, parse_float=str)
_QUOTED = re.compile(r""""((?:[^"\\]++|\\.)*+)"|'((?:[^'\\]++|\\.)*+)'""", re.DOTALL)
_FENCED = re.compile(r'<\|"\|>(.*?)<\|"\|>', re.DOTALL)  # Gemma 4's quotes, which escape nothing
_ESCAPED = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_LITERAL_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
_WORD = re.compile("|".join(_WORDS))
_BARE_KEY = re.compile(r"[^\s:=,(){}\[\]<'\"]+")


class Misread(ValueError):
    """The text is not what its format has there. The message is a grade's reason."""


class Cursor:
    """Each read skips the blanks before what it reads."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text, self.at = text, at

    def sees(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        self.at = blanks.end() if (blanks := _BLANKS.match(self.text, self.at)) else self.at
        compiled = re.compile(pattern, re.DOTALL) if isinstance(pattern, str) else pattern
        return compiled.match(self.text, self.at)

    def takes(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self.at = found.end()
        return found

    def needs(self, pattern: re.Pattern[str] | str, what: str) -> re.Match[str]:
        if found := self.takes(pattern):
            return found
        raise Misread(f"a call lacks {what}")

    def json(self) -> Any:
        self.sees("")
        try:
            end = _EXTENT.raw_decode(self.text, self.at)[1]
            value = loads(self.text[self.at : end], Spelled)
        except (ValueError, RecursionError):
            raise Misread("a call is not strict JSON") from None
        self.at = end
        return value

    def literal(self, depth: int = 0) -> Any:
        """A value as Python, JSON or Gemma 4 spells it."""
        if depth > NESTING:
            raise Misread("a call is nested too deeply")
        if opening := self.takes(r"[\[(]"):
            closing, items = r"\]" if opening[0] == "[" else r"\)", list[Any]()
            while self.goes_on(closing, first=not items):
                items.append(self.literal(depth + 1))
            return items
        if self.takes(r"\{"):
            return self.members(":", r"\}", depth + 1)
        if word := self.takes(_WORD):
            return _WORDS[word[0]]
        if numeral := self.takes(_LITERAL_NUMBER):
            return Cursor(numeral[0]).json()
        if (text := self._string()) is None:
            raise Misread("an argument is not a plain value")
        return text

    def members(self, separator: str, closing: str, depth: int = 0) -> dict[str, Any]:
        members: dict[str, Any] = {}
        while self.goes_on(closing, first=not members):
            if (key := self._string()) is None:
                key = self.needs(_BARE_KEY, "the name of an argument")[0]
            self.needs(separator, "the name of an argument")
            add_once(members, key, self.literal(depth))
        return members

    def goes_on(self, closing: str, *, first: bool) -> bool:
        """Whether a list has another item. If not, its end is read."""
        if self.takes(closing):
            return False
        if not first:
            self.needs(",", "a comma or a closing bracket")
        return not self.takes(closing)

    def _string(self) -> str | None:
        if fenced := self.takes(_FENCED):
            return fenced[1]
        if not (quoted := self.takes(_QUOTED)):
            return None
        text = _ESCAPED.sub(_unescaped, quoted[1] or quoted[2] or "")
        try:
            check_value(text)
        except JsonError:
            raise Misread("a string holds half of a surrogate pair") from None
        return text


def add_once(members: dict[str, Any], key: str, value: Any) -> None:
    if key in members:
        raise Misread("a call has the same key twice")
    members[key] = value


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[0]) == 2:
        return _ESCAPES.get(escape[0][1], escape[0])
    return str(json.loads('"' + escape[0].replace("\\x", "\\u00") + '"'))
