"""When two texts are the same, and when one stands in another."""

import re
import unicodedata
from typing import Any

# Scripts that put no blank between words, or none before a word's endings: Thai, Lao, Tibetan,
# Burmese, Khmer, Chinese, Japanese and Korean.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
_NUMBER_BEGUN = re.compile(r"(?:\d[.,/]?|(?<![\w.])\.|(?<![\w)%-])[-\u2212][$€£]?)\Z")
_NUMBER_GOES_ON = re.compile(r"\d|[,/]\d|\.0*[1-9]")


def composed(value: Any) -> Any:
    """JSON data with all its text in NFC, so that what Unicode calls equivalent is equal."""
    if isinstance(value, str):
        return value if value.isascii() else unicodedata.normalize("NFC", value)
    if isinstance(value, list):
        return [composed(item) for item in value]
    if isinstance(value, dict):
        joined = {composed(key): composed(item) for key, item in value.items()}
        return joined if len(joined) == len(value) else value  # no key may hide another
    return value


def has_whole(text: str, part: str) -> bool:
    """Whether `part` is in `text` other than as a piece of a longer word or number."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        before, after = text[max(0, start - 3) : start], text[end : end + 40]
        if not (_joins_before(before, part[0]) or _joins_after(part[-1], after)):
            return True
        start = text.find(part, start + 1)
    return False


def _joins_before(before: str, first: str) -> bool:
    if first.isdecimal() and _NUMBER_BEGUN.search(before):
        return True
    if first == "-":  # the -5 of 3-5 is no negative number
        return before[-1:].isdecimal()
    # A unit may follow its number at once.
    return _in_word(first) and _in_word(before[-1:]) and not before[-1].isdecimal()


def _joins_after(last: str, after: str) -> bool:
    if last.isdecimal():
        return bool(_NUMBER_GOES_ON.match(after))
    return _in_word(last) and (_in_word(after[:1]) or bool(re.match(r"['’]t\b", after)))


def _in_word(mark: str) -> bool:
    return bool(mark) and unicodedata.category(mark)[0] in "LMN" and not UNSPACED.match(mark)
