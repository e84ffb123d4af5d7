"""Which language a text is in, by tables of character n-grams, as langdetect reads a text.

langdetect draws n-grams at random until one language leads. Here all of them count, in whole
numbers, so every machine gives the same verdict. Its flaws are kept, since published scores have
them: of a word in capitals, only the first letter and the end count.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from unicodedata import ucd_3_2_0

from harness.core.strict_json import JsonObject

LANGUAGE_TABLES = "languages.json"  # in a snapshot
GRAM_DIVIDER = "|"

_READ_CHARS = 10_000
_LINK_OR_MAIL = re.compile(r"https?://[\w.?&~;+=/#-]+|[\w.-]{1,64}@[\w-][\w.-]+", re.ASCII)
_PLAIN_LATIN = re.compile("[A-z]")  # with the six marks between Z and a
# The tables were counted with the character on the right in place of each one on the left.
_STAND_INS = {
    "\0-@\\[-`{-\x7f\xa0\xab\xb0\xbb\u2000-\u206f": " ",
    "\u0219": "\u015f",
    "\u021b": "\u0163",
    "\u06cc": "\u064a",
    "\u1ea0-\u1eff": "\u1ec3",
    "\u3040-\u309f": "\u3042",
    "\u30a0-\u30ff": "\u30a2",
    "\u3100-\u312f\u31a0-\u31bf": "\u3105",
    "\uac00-\ud7af": "\uac00",
}


@dataclass(frozen=True)
class NgramDetector:
    tables: JsonObject  # docs/reference/formats.md describes them

    def __call__(self, text: str) -> list[str]:
        """The ISO 639-1 code that fits it best, or every code if none of its n-grams is known."""
        grams = Counter(_grams_in(_as_counted(text).translate(self._folded)))
        scores = {
            code: sum(grams[gram] * weights[gram] for gram in grams.keys() & weights.keys())
            for code, weights in self._weights.items()
        }
        best = [max(scores, key=scores.__getitem__)] if any(scores.values()) else scores
        return [code.partition("-")[0] for code in best]

    @cached_property
    def _folded(self) -> dict[int, str]:
        return {ord(mark): alike[0] for alike in self.tables["alike"] for mark in alike}

    @cached_property
    def _weights(self) -> dict[str, dict[str, int]]:
        return {
            code: {gram: n for n, row in enumerate(rows) for gram in row.split(GRAM_DIVIDER)}
            for code, rows in sorted(self.tables["grams"].items())
        }


def _as_counted(text: str) -> str:
    text = _LINK_OR_MAIL.sub(" ", text[: 2 * _READ_CHARS])[:_READ_CHARS]
    other, latin = _PLAIN_LATIN.subn("", text)
    if 2 * latin < sum(mark >= "\u0300" for mark in text):
        text = other
    for marks, stand_in in _STAND_INS.items():
        text = re.sub(f"[{marks}]", stand_in, text)
    return text


def _grams_in(text: str) -> Iterator[str]:
    """Of one to three characters, within a word and the blanks around it."""
    for found in re.findall("[^ ]+ ?", text):
        word = f" {found}"
        capital = [ucd_3_2_0.category(mark) == "Lu" for mark in word]
        for last in range(1, len(word)):
            if not (capital[last - 1] and capital[last]):
                ending = (word[first : last + 1] for first in range(max(last - 2, 0), last + 1))
                yield from (gram for gram in ending if gram != " ")
