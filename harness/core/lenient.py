"""Would a wrong answer be right without its decoration? This gives a label, and never a point."""

import re
import unicodedata
from dataclasses import replace

from harness.core.places import Criteria, Place
from harness.core.short_answers import quiz_verdict
from harness.core.values import fold, same_value, to_dates, to_number

_MARKUP = re.compile(
    r"\*\*+|(?<!\d)\*|\*(?!\d)|`|__+|"
    r"\\(?:boxed|fbox|text\w*|math\w+)\s*\{|\\[()\[\],!;]|\\(?=[$%])|[{}]"
)
_AROUND = " .!:;,\"'“”‘’()[]<>_"
_NUMBER = re.compile(r"(?<![\w.,])[-+\u2212]?[.,]?\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}\b)*", re.ASCII)
_LETTER = re.compile(r"\(?([A-Z])[.):]\s")
_LONGEST_DECORATED = 1000  # characters; more is an essay, and not a decorated answer


def undecorated(text: str) -> str:
    """Without Markdown's and LaTeX's marks, and without currency signs."""
    signs = {ord(mark): None for mark in set(text) if unicodedata.category(mark) == "Sc"}
    return _MARKUP.sub("", text).translate(signs)


def forgiven(wrong: Place, criteria: Criteria, free_text: bool, choices: list[str] | None) -> bool:
    """In JSON, only a number or a date can be decorated: other text may be the very task."""
    (want, got), rule = wrong.values, wrong.rule
    if not isinstance(got, str) or len(got) > _LONGEST_DECORATED:
        return False
    bare = undecorated(got).strip()
    if rule.compare == "date":
        days = to_dates(bare.strip(_AROUND), rule.day_first)
        return bool(days & to_dates(want, rule.day_first))
    if not (free_text or rule.compare == "number"):
        return False
    if rule.compare == "short_answer" and isinstance(want, str):
        return quiz_verdict(want, bare, criteria.question, rule.decimal_mark) != "wrong"
    if rule.compare in ("contains", "regex"):
        return criteria.same(want, bare.strip(_AROUND), rule)
    if rule.compare == "formula":  # without its marks it would be another
        return False
    if to_number(want, rule.decimal_mark) is not None:
        numbers = _NUMBER.findall(bare.rpartition("=")[2])
        as_number = replace(rule, compare="number")
        return len(numbers) == 1 and same_value(want, numbers[0], as_number)
    if not (free_text and isinstance(want, str) and (core := _core(bare))):
        return False
    named = [chr(ord("A") + n) for n, choice in enumerate(choices or ()) if _core(choice) == core]
    marked = _LETTER.match(bare) if choices else None
    return core == _core(want) or want in (*named, marked and marked[1])


def _core(text: str) -> str:
    return fold(undecorated(text)).strip(_AROUND)
