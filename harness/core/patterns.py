"""A schema's regular expressions are ECMA-262 with Unicode. This spells them for Python's `re`.

What only Python has, such as (?i), passes through.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import groupby

Test = Callable[[str], object]

_TOKEN = re.compile(
    r"\\[pP]\{[^}]*\}|\\u\{\w+\}|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\k<\w+>|\\c[A-Za-z]"
    r"|\\.|\(\?<(?![=!])|\[\^?\]?|.",
    re.DOTALL | re.ASCII,
)
_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_OUTSIDE_A_CLASS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "(?<": "(?P<",
    r"\B": r"(?!\b)",  # Python's own does not match in an empty text
    "[]": "(?!)",
    "[^]": "(?s:.)",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
}
_LONGEST_PATTERN = 2**21  # characters, of which each property takes up to some 15,000
_ONLY_ASCII = {r"\d", r"\D", r"\w", r"\W", r"\b", r"\B"}


def general_category(name: str) -> Test:
    """The test for a property such as L or Lu. Raises re.error for any other."""
    if not re.fullmatch(
        "[LMNPSZC]|L[ultmo]|M[nce]|N[dlo]|P[cdseifo]|S[mcko]|Z[slp]|C[cfson]", name
    ):
        raise re.error(f"unknown property {name}")
    return lambda character: unicodedata.category(character).startswith(name)


@cache
def python_pattern(pattern: str, properties: Callable[[str], Test] = general_category) -> str:
    """Raises re.error for a Unicode property that `properties` does not know."""
    parts, in_class = [], False
    tokens = _TOKEN.findall(pattern)
    for token in tokens:
        if token[:3] in (r"\p{", r"\P{"):
            members = _members(properties, token[3:-1], token[1] == "p")
            parts.append(members if in_class else f"[{members}]" if members else "(?!)")
        elif token[:2] in (r"\u", r"\c", r"\k") and len(token) > 2:
            parts.append(_escape(token))
        elif not in_class:
            parts.append(_OUTSIDE_A_CLASS.get(token, token))
            in_class = token in ("[", "[^")
        else:
            spaces = _members(_spaces, "", token == r"\s") if token in (r"\s", r"\S") else ""
            parts.append(spaces or (f"\\{token}" if token[0] in "[&~|" else token))
            in_class = token not in ("]", "[]", "[^]")
    if sum(map(len, parts)) > _LONGEST_PATTERN:
        raise re.error("it is too long")
    return ("(?a)" if _ONLY_ASCII & set(tokens) else "") + "".join(parts)


def pattern_fault(pattern: str, properties: Callable[[str], Test] = general_category) -> str | None:
    """Why it cannot be read, if it cannot."""
    try:
        re.compile(python_pattern(pattern, properties))
    except re.error as error:
        return error.msg
    except (RecursionError, OverflowError):
        return "it is nested too deeply or repeats too often"
    return None


def _spaces(_: str) -> Test:
    return re.compile(f"[{_SPACES}]").match


@cache
def _members(properties: Callable[[str], Test], name: str, having: bool) -> str:
    """The characters that have a property, or lack it, as the inside of a class."""
    test = properties(name)
    runs = groupby(range(0x110000), lambda point: bool(test(chr(point))))
    spans = ([*points] for has, points in runs if has == having)
    return "".join(rf"\U{span[0]:08x}-\U{span[-1]:08x}" for span in spans)


def _escape(token: str) -> str:
    if token[1] == "k":
        return f"(?P={token[3:-1]})"
    if token[1] == "c":
        return rf"\x{ord(token[2]) % 32:02x}"
    if token[2] == "{":
        return rf"\U{token[3:-1].lstrip('0'):0>8}"
    try:
        return bytes.fromhex(token.replace(r"\u", "")).decode("utf-16be")
    except ValueError:
        raise re.error(f"bad escape {token}") from None
