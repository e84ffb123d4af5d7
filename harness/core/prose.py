"""The words and sentences of a reply, counted alike under every version of Python.

Each Python has its own Unicode tables, and all have those of Unicode 3.2 too. So a character that
came later is no letter here, and has no case. The counts follow the Punkt and Treebank conventions,
as IFEval's scorer does, with small tables in place of trained ones.
"""

import re
from itertools import pairwise
from unicodedata import ucd_3_2_0

from harness.core.texts import UNSPACED

_RECLASSED = "\u0295\u10fc"  # whether these are lower case has changed since Unicode 14
_CLOSING = "\"')]}‘’“”«»"
_APART = re.escape(_CLOSING + "([{;:*@?!")  # these end a word even with no blank
_STOP = re.compile(rf"[.?!](?=[{_APART}]|\Z)")
_LAST_PART = re.compile(rf"[{_APART}]|--")
_FIGURE = re.compile(r"[.,]?\d[\d,.-]*+")
_ABBREVIATIONS = """
    mr mrs ms messrs dr prof st jr sr gen col lt maj adm sen rep reps vs v inc corp co cos ltd bros
    ave ft mg a.m p.m u.s u.s.a u.k u.n u.s.s.r d.c l.a n.y n.j n.c ph.d m.b.a calif fla
    jan feb aug sep sept oct nov dec tues wed fri
"""
# After an abbreviation or an ellipsis, one of these with a capital opens a sentence.
_OPENERS = """
    the this these there he it they i in if but yet so since thus however moreover meanwhile
    nevertheless nonetheless instead indeed although though while when even despite among under
    according both many most some similarly additionally furthermore therefore
"""
_SHORTENED, _OPENING = frozenset(_ABBREVIATIONS.split()), frozenset(_OPENERS.split())
_BETWEEN_TOKENS = re.compile(
    r"""[\s«»“”‘’„`"?!*;@#$%&<>(){}\[\]\u2012-\u2015]|[:,](?!\d)|\.\.+|--"""
)
_CLITIC = re.compile(
    r"(?<=[^'])(?=(?:'(?:[sSmMdD]|ll|LL|re|RE|ve|VE)|n't|N'T)\Z)"
    r"|(?i:(?<=\Acan)(?=not\Z)|(?<=\A(?:gon|wan))(?=na\Z)|(?<=\Agot)(?=ta\Z))"
)


def _is_settled(mark: str) -> bool:
    return ucd_3_2_0.category(mark) != "Cn" and mark not in _RECLASSED


def settled(text: str) -> str:
    """With U+FFFD for each character whose class Pythons may disagree on."""
    return text.translate({ord(mark): "\ufffd" for mark in set(text) if not _is_settled(mark)})


def settled_form(text: str) -> str:
    return ucd_3_2_0.normalize("NFC", text)


def lowered(text: str) -> str:
    lower = {ord(mark): mark.lower() for mark in set(text) if _is_settled(mark)}
    return text.translate(lower).replace("ς", "σ")


def words_in(text: str) -> list[str]:
    """Runs of letters, digits and `_`, with their accents and vowel signs."""
    text = settled(text)
    signs = "".join(sorted(mark for mark in set(text) if ucd_3_2_0.category(mark)[0] == "M"))
    return re.findall(rf"\w[\w{signs}]*", text)


def has_word(text: str, word: str) -> bool:
    """Whether it is there other than as a piece of a longer word."""
    joining = sorted(mark for mark in {*text, *word} if _joins(mark))
    within = f"[_{''.join(joining)}]"
    before = f"(?<!{within})" if _joins(word[0]) else ""
    after = f"(?!{within})" if _joins(word[-1]) else ""
    return re.search(before + re.escape(word) + after, text) is not None


def _joins(mark: str) -> bool:
    return _is_settled(mark) and mark.isalnum() and not UNSPACED.match(mark)


def capital_words(text: str) -> int:
    """WELL-KNOWN is one, and DON'T is two."""
    tokens = (token.rstrip(".'") for token in _BETWEEN_TOKENS.split(settled(text)))
    return sum(part.isupper() for token in tokens for part in _CLITIC.split(token))


def sentence_count(text: str) -> int:
    """A line break alone ends no sentence, and the `1.` of a list is one."""
    lines = settled(text).split("\n")
    chunks = [(chunk, n == 0) for line in lines for n, chunk in enumerate(line.split())]
    pairs = pairwise([*chunks, ("", False)])
    ends = sum(_ends_sentence(chunk, after, first) for (chunk, first), (after, _) in pairs)
    return ends + 1 if chunks else 0


def _ends_sentence(chunk: str, after: str, opens_line: bool) -> bool:
    """Whether one ends within or after this run of non-blanks, and another follows."""
    stops = [stop.end() for stop in _STOP.finditer(chunk) if after or stop.end() < len(chunk)]
    if not stops:
        return False
    head, rest = chunk[: stops[-1]], chunk[stops[-1] :]
    if not (after or rest.strip(_CLOSING)):
        return False
    if "?" in head or "!" in head or len(stops) > 1:
        return True
    word, following = _LAST_PART.split(head)[-1].lstrip("`&#,-")[:-1].lower(), rest or after
    opener = following[0].isupper() and following.rstrip(",.:;").lower() in _OPENING
    if word.endswith(".") or word.rpartition("-")[2] in _SHORTENED:
        return opener
    is_initial = len(word) == 1 and word.isalpha()
    if is_initial and following[0].isupper():
        return opener or (opens_line and word in "abcdefivx")  # in an outline, and not in a name
    if is_initial or _FIGURE.fullmatch(word):
        return not (following[0].islower() or following[0] in ";:,.!?")
    return True
