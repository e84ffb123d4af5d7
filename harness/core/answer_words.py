"""A short answer as the words that a reader sees in it, however they are spelled."""

import re
import unicodedata
from typing import NamedTuple

from harness.core.texts import UNSPACED
from harness.core.values import fold, plain_digits

# Python's \w lacks the vowel signs of Hebrew, Arabic and the scripts of India.
_VOWEL_SIGNS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_SPACED_LETTER = rf"(?:(?!{UNSPACED.pattern})[^\W_]|[{_VOWEL_SIGNS}])"
_ANSWER_WORD = re.compile(
    r"(?P<number>(?:(?<![\w)%-])[-.])?(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,]\d+)*)"
    rf"|{_SPACED_LETTER}+(?:[+#]+(?![^\W\d])|(?<=\b[ABO])-(?!\w))?"  # C++, C# and O-
    rf"|(?![\u3000-\u3004\u3008-\u3020\u30fb]){UNSPACED.pattern}"
)
_DOTTED_INITIALS = re.compile(r"(?<![\w'’])(?:[^\W\d]\. ?)+[^\W\d](?!\w)")
_ARTICLE = re.compile(
    r"(?<![\w'’-])(?:(?i:the|an)|a|(?<!\w )A)(?= (?!(?:is|was|or|and)\b)[*\"“]*\w)"
)
_LATIN_ACCENTS = re.compile("(?<=[a-z\u03b1-\u03c9])[\u0300-\u036f]+")
_STROKED_LETTERS = str.maketrans("ıłøđ", "ilod")
_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_NAMES = {name: n for n, name in enumerate(_SMALL_NUMBERS.split())}
_NUMBER_NAMES |= {name: 10 * n for n, name in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}


class AnswerWord(NamedTuple):
    key: str  # equal for two spellings of one word
    gap: str  # what stands between it and the word before
    is_capital: bool
    is_number: bool


def answer_words(text: str, decimal_mark: str) -> list[AnswerWord]:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("&", " and ")
    text = _DOTTED_INITIALS.sub(lambda initials: re.sub("[. ]", "", initials[0]), text)
    text = _ARTICLE.sub("", text)
    words: list[AnswerWord] = []
    end = 0
    for found in _ANSWER_WORD.finditer(text):
        gap, end, key = text[end : found.start()], found.end(), _unaccented(found[0])
        if found["number"]:
            key = plain_digits(key, decimal_mark) or key
            key = re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", key) if key.count(".") == 1 else key
        elif words and gap in (" ", "-") and (whole := _continued(words[-1].key, key)):
            words[-1] = words[-1]._replace(key=whole)
            continue
        named = _NUMBER_NAMES.get(key, _SCALES.get(key))
        is_number = bool(found["number"]) or named is not None or key in ("minus", "half")
        key = key if named is None else str(named)
        words.append(AnswerWord(key, gap, found[0][0].isupper(), is_number))
    return words


def _unaccented(word: str) -> str:
    apart = unicodedata.normalize("NFD", fold(word))
    return _LATIN_ACCENTS.sub("", apart.translate(_STROKED_LETTERS))


def _continued(number: str, word: str) -> str | None:
    """The one number that the two make, as in `twenty-one` and `3 million`."""
    if re.fullmatch("[0-9]{1,3}", number) and word in _SCALES:
        return str(int(number) * _SCALES[word])
    if re.fullmatch("[2-9]0", number) and 0 < _NUMBER_NAMES.get(word, 0) < 10:
        return str(int(number) + _NUMBER_NAMES[word])
    return None
