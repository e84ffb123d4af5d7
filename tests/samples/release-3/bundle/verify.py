"""Check this bundle with nothing but Python 3.11 or later:  python3 -I -S verify.py

It checks every hash, that each case has one record, that each grade follows from the raw text and
that each score follows from the grades. It writes nothing, runs no other file and uses no network.
Exit status: 0 if it found nothing wrong, otherwise 1.

This file is the same in every bundle that one release of harness writes. It holds the harness's own
grader, module by module. The checks are in the last part, publish/checker.py: start there.
"""

# ---- harness/core/latex.py ----
"""A formula's tokens, the same whether it is typed in LaTeX, in Unicode or in plain text."""

import re
import unicodedata

_SYMBOLS = {
    "\u2212": "-", "\u00d7": "*", "·": "*", "⋅": "*", "÷": "/", "≤": r"\le ", "≥": r"\ge ",
    "≠": r"\ne ", "±": r"\pm ", "√": r"\sqrt ", "∞": r"\infty ", "π": r"\pi ", "θ": r"\theta ",
    "\u222a": r"\cup ", "∈": r"\in ", "∅": r"\emptyset ", "~": " ",
}  # fmt: skip
_SYNONYMS = {
    r"\cdot": "*", r"\times": "*", "**": "^", r"\div": "/", r"\dfrac": r"\frac",
    r"\tfrac": r"\frac", r"\cfrac": r"\frac", r"\dbinom": r"\binom", r"\tbinom": r"\binom",
    r"\leq": r"\le", r"\leqslant": r"\le", "<=": r"\le", r"\geq": r"\ge", r"\geqslant": r"\ge",
    ">=": r"\ge", r"\neq": r"\ne", r"\lt": "<", r"\gt": ">", r"\%": "%", r"\lbrace": r"\{",
    r"\rbrace": r"\}", r"\varnothing": r"\emptyset", r"\lvert": "|", r"\rvert": "|", r"\vert": "|",
    r"\ldots": r"\dots", r"\cdots": r"\dots", "sqrt": r"\sqrt", "pi": r"\pi",
    "infinity": r"\infty", r"\begin{bmatrix}": r"\begin{pmatrix}",
    r"\end{bmatrix}": r"\end{pmatrix}",
}  # fmt: skip
FUNCTIONS = frozenset(
    "\\" + name
    for name in "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log ln exp".split()  # noqa: SIM905
)
JOINING_WORDS = ("and", "or")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_WRAPPED = re.compile(r"\$\$?([^$]+?)\$\$?|\\\((.+)\\\)|\\\[(.+)\\\]|\*\*(.+)\*\*|`(.+)`", re.S)
_FONT = r"\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf|it)|mbox|operatorname|boxed|fbox)\b"
# What only sets sizes and spaces. A row's `\\` is matched so that its second half starts nothing.
_LAYOUT = re.compile(
    r"(\\\\)|\\(?:left|right)\.|\\(?:left|right|[Bb]igg?[lr]?|displaystyle|q?quad)(?![A-Za-z])"
    r"|\\[ ,;:!]"
)
_GROUPED = r"(?<![\d.])[1-9]\d{0,2}(?:(?:%s)\d{3})+(?!\d)"
# A closed list: `5 million` and `5 squared` are not 5.
_UNIT = re.compile(
    r"(?<![A-Za-z\\])(?:(?:square|cubic|sq\.?) )?(?:unit|inch|inche|foot|feet|ft|yard|mile|mph"
    r"|(?:centi|milli|kilo)?(?:meter|metre|gram|liter|litre)|cm|mm|km|kg|pound|ounce|gallon|cent"
    r"|second|minute|hour|day|week|month|year|radian)s?(?: ?\^ ?\{?[23]\}?)?$|[%°]$"
)
_LATEX_TOKEN = re.compile(
    r"\\(?:begin|end|mathbb)\{\w+\}|\\[A-Za-z]+|\\.|\d+(?::\d+)+|\d*\.\d*\\overline\{\d+\}"
    r"|\d*\.\d+|\d+|[A-Za-z]+|[<>]=|\*\*|\S",
    re.ASCII,
)
_SHORTEST_WORD = 4  # letters; fewer side by side are a product


def formula_tokens(text: str) -> tuple[list[str], str]:
    """Its tokens, and the unit that stood around them."""
    text, unit = _without_unit(_plain_formula(text))
    if re.fullmatch(rf"[-+]?{_GROUPED % '[, ]'}(?:\.\d+)?", text):  # elsewhere a comma lists
        text = re.sub("[, ]", "", text)
    if re.fullmatch("[A-Z][a-z]{2,}(?: [A-Za-z]+)*|No", text):
        text = text.lower()
    tokens: list[str] = []
    for found in _LATEX_TOKEN.findall(text):
        token = "\\" + found if "\\" + found in FUNCTIONS else _SYNONYMS.get(found, found)
        letters = token.isalpha() and len(token) < _SHORTEST_WORD and token not in JOINING_WORDS
        tokens += token if letters else [token]
    return tokens, unit


def _plain_formula(text: str) -> str:
    text = text.strip().removesuffix(".").strip()
    while wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0].strip()
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"^{{{raised[0].translate(_RAISED)}}}", text)
    text = re.sub("[¼-¾⅐-⅞]", _vulgar_fraction, text).translate(str.maketrans(_SYMBOLS))
    thousands = _GROUPED % r",\\! ?|\{,\}|\\,"
    text = re.sub(thousands, lambda number: re.sub(r"\D", "", number[0]), text)
    text = _LAYOUT.sub(lambda mark: mark[1] or " ", text)
    for _ in range(2):  # \boxed{\text{...}}
        text = re.sub(rf"(?<![_^}}]){_FONT}\s*\{{([^{{}}]*)\}}", r" \1 ", text)
    text = " ".join(re.sub(_FONT, "", text).split())
    while text.startswith("{") and _closes_last(text):
        text = text[1:-1].strip()
    text = re.sub(r"\^ ?(?:\\circ\b|\{ ?\\circ ?\})|\\degree\b|\bdegrees?\b", "°", text)
    text = re.sub(r"\\%|\bpercent\b", "%", text)
    text = re.sub(r"\\(?:over)?(?:bar|line) ?(?:(\d)|\{(\d+)\})", r"\\overline{\1\2}", text)
    return re.sub(r"(?<=\d) (\d+)/(\d+)(?![\d.^!])", r"\\frac{\1}{\2}", text).removesuffix(".")


def _vulgar_fraction(sign: re.Match[str]) -> str:
    above, below = unicodedata.normalize("NFKC", sign[0]).split("\u2044")
    return rf"\frac{{{above}}}{{{below}}}"


def _closes_last(text: str) -> bool:
    """Whether the brace that opens it is closed by its last character."""
    depth = 0
    for position, mark in enumerate(text, 1):
        depth += (mark == "{") - (mark == "}")
        if not depth:
            return position == len(text)
    return False


def _without_unit(text: str) -> tuple[str, str]:
    if price := re.fullmatch(r"(-?)\\?\$ ?([\d., ]+)|([\d., -]+) dollars?", text):
        return "".join(part or "" for part in price.groups()).strip(), "$"
    unit = _UNIT.search(text)
    amount = text[: unit.start()].strip() if unit else ""
    # In `\sin 30°` and `x + 5%`, the sign belongs to the last number alone.
    bare = re.sub(r"\\[dt]?frac|\\?sqrt|\\?pi|^[A-Za-z] ?= ?-?|^-", "", amount)
    if unit and re.fullmatch(r"[\d.,/{}() π]*", bare) and amount:
        name = re.sub(r"[ {}]", "", unit[0]).replace("inches", "inch").replace("feet", "foot")
        return amount, re.sub(r"s(?=\^|$)", "", name)
    return text, ""


# ---- harness/core/formulas.py ----
"""compare = "formula": whether two texts spell one formula.

Terms may come in any order, and a number counts by its exact value. Nothing is expanded, cancelled
or worked out, since that is often the very task. What cannot be read in just one way is compared
token by token. So the rule can miss an equality, but does not invent one.
"""

import re
from fractions import Fraction
from typing import NamedTuple


FORMULA_CHARS = 1000  # a longer text is compared as it stands
_FORMULA_DEPTH = 30
_RELATIONS = ("=", "<", ">", r"\le", r"\ge", r"\ne", r"\in")
_MIRRORED = {">": "<", r"\ge": r"\le"}
_SEPARATORS = (",", ";", ":", "&", "\\\\", *JOINING_WORDS)
_SIGNS = ("+", "-", r"\pm", r"\mp")
_CLOSERS = {
    "(": (")", "]"),
    "[": ("]", ")"),
    "{": ("}",),
    r"\{": (r"\}",),
    r"\langle": (r"\rangle",),
    r"\lfloor": (r"\rfloor",),
    r"\lceil": (r"\rceil",),
    r"\begin{pmatrix}": (r"\end{pmatrix}",),
}
_ENDS = {"", r"\cup", *_RELATIONS, *_SEPARATORS, *_SIGNS}.union(*_CLOSERS.values())
_VARIABLE = re.compile(r"[A-Za-z]|\\(?:alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|omega)")
_FORMULA_NUMERAL = re.compile(r"(\d*)(?:\.(\d*)(?:\\overline\{(\d+)\})?)?", re.ASCII)


class Formula(NamedTuple):
    value: str  # equal for all its spellings
    unit: str = ""
    name: str = ""  # of the variable in `x = 5`


def same_formula(want: str, got: str) -> bool:
    """The answer may leave out a unit, and add only ° or $. Either may leave out `x =`."""
    expected, observed = read_formula(want), read_formula(got)
    added = not expected.unit and observed.unit in ("°", "$")
    units = observed.unit in (expected.unit, "") or added
    names = expected.name == observed.name or not (expected.name and observed.name)
    return expected.value == observed.value and units and names


def looks_like_formula(text: str) -> bool:
    """Whether it has LaTeX or arithmetic in it, and so can be typed in several ways."""
    marks = r"\\(?:[A-Za-z]{2,}|[$%!])|[\w)}]\^[\w({-]|[√π]|\d[a-z] ?[-+=] ?\d|^-?\d+/\d+$"
    return len(text) <= FORMULA_CHARS and bool(re.search(marks, text)) and ":\\" not in text


def read_formula(text: str) -> Formula:
    if len(text) > FORMULA_CHARS:
        return Formula(f"text {text.strip()}")
    tokens, unit = formula_tokens(text)
    name, rest = "", tokens[2:]
    solved = rest and _VARIABLE.fullmatch(tokens[0]) and tokens[1] in ("=", r"\in")
    if solved and not {tokens[0], *_RELATIONS} & set(rest):
        name, tokens = tokens[0] + tokens[1], rest
    try:
        return Formula(_FormulaReader(tokens).whole(), unit, name)
    except (_Unclear, ZeroDivisionError):
        return Formula(f"tokens {tokens or text.strip()}", unit, name)


class _Unclear(Exception):
    pass


class _Term(NamedTuple):
    """A number times some factors, over others."""

    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    number: Fraction = Fraction(1)
    has_number: bool = False  # one was written, so a second stays a factor: 2 * 3 is not 6

    @property
    def key(self) -> str:
        if self.number == 1 and len(self.above) == 1 and not self.below:
            return self.above[0]
        return f"term({self.number}:{_in_order(self.above)}:{_in_order(self.below)})"

    def times(self, other: "_Term") -> "_Term":
        if self.has_number and other.has_number:
            return self._replace(above=(*self.above, f"Times({other.key})"))
        above, below = self.above + other.above, self.below + other.below
        return _Term(above, below, self.number * other.number, self.has_number or other.has_number)

    def over(self, other: "_Term") -> "_Term":
        if other.below:
            other = _Term((other.key,))
        numbered = self.has_number or other.has_number
        return _Term(self.above, self.below + other.above, self.number / other.number, numbered)


def _in_order(factors: tuple[str, ...]) -> str:
    """Letters keep their order, as in a word. So does what has a capital: it may be a matrix."""
    fixed = [each for each in factors if _VARIABLE.fullmatch(each) or each != each.lower()]
    return " ".join([*sorted(each for each in factors if each not in fixed), *fixed])


def _factor(kind: str, *parts: str) -> _Term:
    """The kinds that do not commute have a capital."""
    return _Term((f"{kind}({' '.join(parts)})",))


class _FormulaReader:
    def __init__(self, tokens: list[str]) -> None:
        self._left, self._depth = tokens[::-1], 0

    def whole(self) -> str:
        read = self._listed()
        if self._left:
            raise _Unclear
        return read.key

    @property
    def _next(self) -> str:
        return self._left[-1] if self._left else ""

    def _take(self, *tokens: str) -> str:
        return self._left.pop() if self._left and self._next in tokens else ""

    def _listed(self, any_order: bool = False) -> _Term:
        members, marks = [self._related()], []
        while mark := self._take(*_SEPARATORS):
            if self._next != r"\end{pmatrix}":  # a last row may end like the others
                marks.append(mark)
                members.append(self._related())
        if not marks:
            return members[0]
        keys = [member.key for member in members]
        return _factor("List", *marks, *(sorted(keys) if any_order and {*marks} == {","} else keys))

    def _related(self) -> _Term:
        sides, marks = [self._united()], []
        while mark := self._take(*_RELATIONS):
            marks.append(mark)
            sides.append(self._united())
        if not marks:
            return sides[0]
        if _MIRRORED.keys() >= set(marks):
            sides, marks = sides[::-1], [_MIRRORED[mark] for mark in reversed(marks)]
        return _factor("Relation", *marks, *(side.key for side in sides))

    def _united(self) -> _Term:
        parts = [self._sum()]
        while self._take(r"\cup"):
            parts.append(self._sum())
        return _factor("Union", *sorted(p.key for p in parts)) if len(parts) > 1 else parts[0]

    def _sum(self) -> _Term:
        terms = [self._signed()]
        while self._next in _SIGNS:
            terms.append(self._signed())
        if len(terms) == 1:
            return terms[0]
        keys = [term.key for term in terms]
        # Numbers alone may be a date or a score.
        return _factor("sum", *(sorted(keys) if any(t.above or t.below for t in terms) else keys))

    def _signed(self) -> _Term:
        sign, term = self._take(*_SIGNS), self._product()
        if sign in (r"\pm", r"\mp"):
            return _factor(sign, term.key)
        return term._replace(number=-term.number) if sign == "-" else term

    def _product(self) -> _Term:
        term = self._adjacent()
        while mark := self._take("*", "/"):
            negative = self._take("-")
            other = self._adjacent() if mark == "*" else self._power()
            if self._next not in {*_ENDS, "*", "/"}:  # 1/2x
                raise _Unclear
            other = other._replace(number=-other.number) if negative else other
            term = term.times(other) if mark == "*" else term.over(other)
        return term

    def _adjacent(self, stops: frozenset[str] = frozenset()) -> _Term:
        """Factors with no sign between them."""
        whole = self._next.isdigit() and self._left[-2:-1] == [r"\frac"]
        term = self._power()
        while self._next not in _ENDS and self._next not in ("*", "/", *stops):
            if _FORMULA_NUMERAL.fullmatch(self._next):
                raise _Unclear
            other = self._power()
            if whole and not (other.above or other.below):  # a mixed number
                if not 0 < other.number < 1:
                    raise _Unclear
                term = term._replace(number=term.number + other.number)
            else:
                term = term.times(other)
            whole = False
        return term

    def _power(self) -> _Term:
        term = self._atom()
        for mark in ("_", "^"):
            if self._take(mark):
                term = _factor(mark, term.key, self._script().key)
        while mark := self._take("!", "°", "%", "'"):
            term = _factor(mark, term.key)
        # f(x) is no product, but x(x + 1) is.
        named = not term.has_number and _VARIABLE.search(re.sub(r"\w\w+", "", term.key))
        multiplies = term.key.startswith("sum(") or term.key in self._left[-4:-1]
        if self._next == "(" and named and not multiplies:
            return _factor("Of", term.key, self._atom().key)
        return term

    def _script(self) -> _Term:
        negative, term = self._take("-"), self._atom()
        return term._replace(number=-term.number) if negative else term

    def _argument(self) -> _Term:
        """Without braces it is one digit, as in \\frac14."""
        if self._next.isdigit() and len(self._next) > 1:
            digits = self._left.pop()
            self._left += [digits[1:], digits[0]]
        return self._atom()

    def _atom(self) -> _Term:
        self._depth += 1
        if not self._left or self._depth > _FORMULA_DEPTH:
            raise _Unclear
        term = self._opened_by(self._left.pop())
        self._depth -= 1
        return term

    def _opened_by(self, token: str) -> _Term:
        if token != "." and (numeral := _FORMULA_NUMERAL.fullmatch(token)):
            whole, decimals, period = numeral.groups("")
            number = Fraction(int(whole + decimals or 0))
            if period:
                number += Fraction(int(period), 10 ** len(period) - 1)
            return _Term(number=number / 10 ** len(decimals), has_number=True)
        if _VARIABLE.fullmatch(token) or token in (r"\pi", r"\infty", r"\emptyset", r"\mathbb{R}"):
            return _Term((token,))
        if token in _CLOSERS:
            return self._bracketed(token)
        if token == r"\frac":
            return self._argument().over(self._argument())
        if token == r"\binom":
            return _factor(token, self._argument().key, self._argument().key)
        if token == r"\sqrt":
            degree = self._atom().key if self._next == "[" else ""
            return _factor(token, degree, self._atom().key)
        if token in FUNCTIONS:
            return self._applied(token)
        raise _Unclear

    def _bracketed(self, opening: str) -> _Term:
        within = self._listed(any_order=opening == r"\{")
        if not (closing := self._take(*_CLOSERS[opening])):
            raise _Unclear
        if opening == "{" or (opening + closing == "()" and not within.key.startswith("List(")):
            return within
        return _factor("Within", opening, closing, within.key)

    def _applied(self, function: str) -> _Term:
        scripts = [mark + self._script().key for mark in ("_", "^") if self._take(mark)]
        if self._next in ("(", "{"):
            return _factor(function, *scripts, self._atom().key)
        argument = self._adjacent(FUNCTIONS)
        if self._next in ("*", "/") and FUNCTIONS.isdisjoint(self._left[-2:-1]):  # \sin x/2
            raise _Unclear
        return _factor(function, *scripts, argument.key)


# ---- harness/core/texts.py ----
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


# ---- harness/core/strict_json.py ----
"""Strict JSON: the one way that documents and answers are parsed and written."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, NoReturn, Self

NESTING = 64
NUMBER_DIGITS = 1000

JsonObject = dict[str, Any]

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CAUSES = {
    ("```",): "remove the Markdown code fence",
    ("//", "/*", "#"): "JSON has no comments",
    ("'", "“", "”"): 'JSON has only plain double quotes (")',
    ("\u00a0",): "replace the no-break space with an ordinary one",
}


class JsonError(ValueError):
    """Text that is not strict JSON. `kind` is stable; the message is for people."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def loads(text: str, parse_float: Callable[[str], float] | None = None) -> Any:
    """Parse JSON, refusing duplicate keys, NaN, lone surrogates and what exceeds the limits."""
    try:
        value = _decoder(parse_float or exact_float).decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise JsonError("syntax", f"{_cause(error)} ({place}column {error.colno})") from None
    except RecursionError:
        raise _too_deep() from None
    if text.count("[") + text.count("{") > NESTING or _SURROGATE_ESCAPE.search(text):
        check_value(value)
    return value


def check_value(value: Any, depth: int = 0) -> None:
    """Raise JsonError unless `value` is JSON data that can be stored and hashed."""
    if isinstance(value, str):
        if _SURROGATE.search(value):
            raise JsonError("surrogate", "a string holds half of a surrogate pair")
    elif isinstance(value, dict | list):
        if depth >= NESTING:
            raise _too_deep()
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise JsonError("syntax", "an object has a key that is not a string")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            check_value(item, depth + 1)
    elif isinstance(value, float):
        if not math.isfinite(value):
            _refuse_constant(str(value))
    elif not (value is None or isinstance(value, int)):
        raise JsonError("syntax", f"a {type(value).__name__} is not JSON data")


def exact_float(text: str) -> float:
    """The float that `text` spells, refusing a number whose digits a float would change."""
    number = finite_float(text)
    if Decimal(repr(number)) != Decimal(text) and f"{number:.17g}" != text:
        raise JsonError("number", f"{text[:40]} cannot be kept exactly; write it as a string")
    return number


def finite_float(text: str) -> float:
    exponent = text.lower().partition("e")[2].lstrip("+-0")
    if len(text) > NUMBER_DIGITS or len(exponent) > 3 or not math.isfinite(number := float(text)):
        raise JsonError("number", f"{text[:40]} is out of range")
    return number


class Spelled(float):
    """A number from an answer that remembers its digits, which a float may round."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, finite_float(str(digits)))
        number.digits = str(digits)
        return number


def dumps(value: Any, *, indent: int | None = None) -> str:
    """JSON text with the keys in their own order and non-ASCII text left readable."""
    return _encoder(indent).encode(value)


@cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=indent)


def as_text(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else dumps(value, indent=indent)


def brief(value: Any, width: int = 120) -> str:
    """A value as JSON, shortened to fit in a message."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= width else text[: width - 3] + "..."


def _cause(error: json.JSONDecodeError) -> str:
    """The parser says what it expected; people need to hear what they typed."""
    rest = error.doc[error.pos : error.pos + 3]
    if rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma after the last item"
    if not error.doc.strip():
        return "it is empty"
    return next((cause for start, cause in _CAUSES.items() if rest.startswith(start)), error.msg)


@cache
def _decoder(parse_float: Callable[[str], float]) -> json.JSONDecoder:
    """json.loads would build one for every line."""
    return json.JSONDecoder(
        object_pairs_hook=_unique_keys,
        parse_constant=_refuse_constant,
        parse_float=parse_float,
        parse_int=_bounded_int,
    )


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise JsonError("duplicate_key", f"the key {brief(key)} appears twice")
    return members


def _bounded_int(text: str) -> int:
    if len(text) > NUMBER_DIGITS:
        raise JsonError("number", f"a number has more than {NUMBER_DIGITS} digits")
    return int(text)


def _refuse_constant(name: str) -> NoReturn:
    raise JsonError("number", f"{name} is not a JSON number")


def _too_deep() -> JsonError:
    return JsonError("nesting", f"it is nested more than {NESTING} levels deep")


# ---- harness/core/values.py ----
"""Each rule of [grading], for one value or one list."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any


# For each expected member of a list, the positions in the answer of those that equal it.
Fits = list[list[int]]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:the )?"
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?(?: of)?[-/., ]+(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+"
    r"(\d{1,4})(?:[ t]0?0:00(?::00(?:\.0+)?)?z?)?\.?",
    re.ASCII,
)


@dataclass(frozen=True)
class Rule:
    """How one field is compared, in the words of [grading]."""

    compare: str = "exact"
    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    decimal_mark: str = "."
    day_first: bool | None = None
    absent: str | None = None

    def slack(self, expected: Fraction) -> Fraction:
        """How far a number may lie from the `expected` one."""
        relative = Fraction(str(self.relative_tolerance)) * abs(expected)
        return max(Fraction(str(self.tolerance)), relative)


def same_value(
    want: Any, got: Any, rule: Rule, *, within_words: bool = False, turkish: bool = True
) -> bool:
    """Where a rule does not apply to these two values, they are compared exactly."""
    texts = isinstance(want, str) and isinstance(got, str)
    folds = (fold, _turkish_fold) if turkish else (fold,)
    match rule.compare:
        case "number":
            one, other = (to_number(value, rule.decimal_mark) for value in (want, got))
            if one is not None and other is not None:
                return abs(one - other) <= rule.slack(one)
        case "text" if texts:
            return any(folded(want) == folded(got) for folded in folds)
        case "contains":
            parts = want if isinstance(want, list) else [want]
            if parts and all(isinstance(text, str) and text.strip() for text in [got, *parts]):
                has = str.__contains__ if within_words else has_whole
                said = {folded: folded(got) for folded in folds}
                return all(any(has(said[f], f(part)) for f in folds) for part in parts)
        case "formula":
            if (spelled := as_formula(want)) and (given := as_formula(got)):
                return same_formula(spelled, given)
        case "regex" if texts and want:
            try:
                return bool(re.search(want, got))
            except (re.error, OverflowError, RecursionError):  # `check` names such a pattern
                return False
        case "date" if len(days := to_dates(want, rule.day_first)) == 1:
            return days == to_dates(got, rule.day_first)
    return exact_key(want) == exact_key(got)


def _set_overlap(fits: Fits, answered: int) -> tuple[int, int]:
    return sum(map(bool, fits)), len(fits) + answered - len(set().union(*fits))


def _contained(fits: Fits, answered: int) -> tuple[int, int]:
    return sum(map(bool, fits)), len(fits) or answered


def _multiset_overlap(fits: Fits, answered: int) -> tuple[int, int]:
    paired = len(best_pairs(fits))
    return paired, len(fits) + answered - paired


def best_pairs(fits: Fits) -> dict[int, int]:
    """The most pairs, by augmenting paths: under a tolerance, the first fit may be a poor one."""
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for start in range(len(fits)):
        reached: dict[int, int] = {}
        rows, free = [start], None
        for row in rows:
            new = [column for column in fits[row] if column not in reached]
            reached |= dict.fromkeys(new, row)
            if (free := next((column for column in new if column not in row_of), None)) is not None:
                break
            rows += [row_of[column] for column in new]
        while free is not None:
            row = row_of[free] = reached[free]
            column_of[row], free = free, column_of.get(row)
    return column_of


# The rules that take lists in any order. Each gives the members that are right, and of how many.
UNORDERED: dict[str, Callable[[Fits, int], tuple[int, int]]] = {
    "set": _set_overlap,
    "multiset": _multiset_overlap,
    "contains": _contained,
}


def is_void(value: Any, field: str, nulls: bool, blank: Sequence[str]) -> bool:
    """Whether it counts as a field left out, which is `...`. See `absent` and `blank`."""
    if isinstance(value, dict) and any(name.startswith(f"{field}.") for name in blank):
        return all(is_void(item, f"{field}.{key}", nulls, blank) for key, item in value.items())
    return value in ((..., None, "", [], {}) if field in blank else (..., None if nulls else ...))


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _turkish_fold(text: str) -> str:
    """There, the dot makes another letter, in capitals too."""
    return fold(unicodedata.normalize("NFKC", text).replace("I", "ı").replace("İ", "i"))


def fold_any_i(text: str) -> str:
    """Equal for all texts that are equal in either way of folding."""
    return fold(text).replace("ı", "i").replace("i\u0307", "i")


def as_formula(value: Any) -> str:
    """Text as it is, and a JSON number as a fraction. Anything else is no formula."""
    if isinstance(value, str):
        return value
    return "" if (number := to_number(value)) is None else str(number)


def to_number(value: Any, mark: str = ".") -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _as_spelled(value)
    digits = plain_digits(value, mark) if isinstance(value, str) else None
    return None if digits is None else Fraction(digits)


def plain_digits(text: str, mark: str = ".") -> str | None:
    """`1,250.50` as `1250.50`. None if the text is no number under that decimal mark."""
    if len(text) > NUMBER_DIGITS:
        return None
    text = re.sub("[\u00a0\u202f]", " ", text).strip().replace("\u2212", "-").removesuffix(".")
    group = "[, ]" if mark == "." else "[. ]"
    whole, decimals = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|\d+", rf"[{mark}]\d+"
    if not re.fullmatch(rf"[-+]?(({whole})({decimals})?|{decimals})", text, re.ASCII):
        return None
    return re.sub(group, "", text).replace(",", ".")


def to_dates(value: Any, day_first: bool | None = None) -> set[date]:
    """Each day that a text can mean. Without `day_first`, 3/4/2024 is two."""
    if not (isinstance(value, str) and len(value) < 100 and (m := _DATE.fullmatch(fold(value)))):
        return set()
    first, second, last = m.groups()
    orders = [(last, second, first), (last, first, second)]
    if day_first is not None and (first + second).isdigit():
        orders = orders[:1] if day_first else orders[1:]
    found = set()
    for year, month, day in [(first, second, last), *orders]:
        named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(month)]
        with suppress(ValueError):
            number = named[0] if named and len(month) > 2 else int(month)
            if len(year) == 4:
                found.add(date(int(year), number, int(day)))
    return found


def exact_key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, exact_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(exact_key, value))
    return isinstance(value, bool), _as_spelled(value) if isinstance(value, float) else value


def _as_spelled(number: float | Decimal) -> Fraction:
    return Fraction(Decimal(str(getattr(number, "digits", number))))


# ---- harness/core/answer_words.py ----
"""A short answer as the words that a reader sees in it, however they are spelled."""

import re
import unicodedata
from typing import NamedTuple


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


# ---- harness/core/short_answers.py ----
"""Does a reply give a quiz's answer, and no other? docs/reference/settings.md has the rule."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal


# "near": the rule cannot tell it from a wrong reply, and a reader might accept it.
QuizVerdict = Literal["right", "near", "wrong"]

_QUIZ_REPLY_CHARS = 2000
_ITEM_WORDS = 3  # the most that an item of a list is taken to have
_LINKING_WORDS = re.compile(
    "the|an|and|i|it|its|this|that|there|they|he|she|is|are|was|were|be|has|have|had|do|does|did|"
    "would|of|in|on|at|by|to|for|from|as|with|so|called|named|known|answer|final|correct|think|"
    "believe|sure|course|certainly|well|ok|okay|boxed|text"
)
_DOUBTING_WORDS = re.compile(
    "no|not|never|cannot|neither|nor|or|either|maybe|perhaps|than|except|wrong|incorrect|"
    "nicht|oder|pas|ou|nao|ne|neni|nebo|nie|degil|veya|не|или"
)
_SENTENCE_GAP = re.compile(r"[.!?][\W_]*\s|[\n。।]")
_ITEM_GAP = re.compile(r"[,;/|(、•–—]| - ")


def quiz_verdict(want: str, got: str, question: str, decimal_mark: str) -> QuizVerdict:
    if fold(want) == fold(got):
        return "right"
    answer = answer_words(want, decimal_mark)
    reply = answer_words(got[:_QUIZ_REPLY_CHARS], decimal_mark)
    if not (answer and reply):
        return "right" if not answer and fold(want) == fold(got).removesuffix(".") else "wrong"
    asked = answer_words(question, decimal_mark)
    # A question that has the answer in it may have the wrong ones too.
    asked = [] if _span_of(answer, asked) else asked
    known = {_word_stem(word) for word in asked}
    # To "Which ocean?", `Pacific` is all of `Pacific Ocean`.
    nouns = {_word_stem(word) for word in asked if not word.is_capital}
    telling = [word for word in answer if word.is_number or _word_stem(word) not in nouns]
    if not _span_of(answer, reply) and not all(_word_stem(word) in known for word in telling):
        answer = telling
    verdict = _verdict_on(answer, reply, known)
    if verdict == "wrong" and len(answer) > 1:
        # A surname alone, or a number without its unit.
        part = answer[:1] if answer[0].is_number else answer[-1:]
        return "near" if _verdict_on(part, reply, known) == "right" else "wrong"
    return verdict


def _verdict_on(answer: list[AnswerWord], reply: list[AnswerWord], known: set[str]) -> QuizVerdict:
    """`known` has the stems of the question's words, which any reply may repeat."""
    if not (span := _span_of(answer, reply)):
        return "wrong"
    start, end = span
    stops = [n for n in range(end, len(reply)) if _opens_sentence(reply[n])]
    stop, next_stop, *_ = [*stops, len(reply), len(reply)]
    *earlier, left = _items_of(reply[: start + 1])
    right, *later = _items_of(reply[end - 1 : stop])
    left, right = left[:-1], right[1:]
    later = [item for item in later if item[0].key != "not"]  # "Canberra, not Sydney"
    beside = [word for item in (*earlier, left, right, *later) for word in item]
    following = reply[stop:next_stop]
    # What follows a plain No may well deny something.
    doubted = [*left, *right] if _doubts(answer[0]) else beside
    if any(map(_doubts, doubted)) or any(w.key == "or" for w in beside + following[:1]):
        return "wrong"

    def own(words: list[AnswerWord]) -> list[AnswerWord]:
        return [word for word in words if not (_links(word) or _word_stem(word) in known)]

    short = [item for item in (*earlier, *later, following) if len(item) <= _ITEM_WORDS]
    listed = [item for item in short if any(not _doubts(word) for word in own(item))]
    if len(listed) > 1:
        return "wrong"
    if any(word.is_number for word in answer):
        others = [word for word in own(beside) if word.is_number and word.key != answer[0].key]
        if others and all(word.is_number for word in answer):
            return "wrong"
        if answer[0].is_number:
            rivals = others or any(word.is_number for item in listed for word in own(item))
            return "near" if rivals else "right"
    is_common = len(answer) == 1 and (_doubts(answer[0]) or re.fullmatch("[a-z]", answer[0].key))
    if is_common and own(left + right):  # a letter or a "no" turns up in any sentence
        return "wrong"
    named = [word for word in own(beside) if word.is_capital and word.key != answer[0].key]
    # One more word makes another thing of it: carbon dioxide, sea lion.
    compound = any(len(side) == 1 and own(side) for side in (left, right))
    return "near" if listed or named or compound else "right"


def _span_of(part: list[AnswerWord], words: list[AnswerWord]) -> tuple[int, int] | None:
    """Where it first stands as whole words, however it is divided: `Spider-Man`, `Spiderman`."""
    wanted = _run_together(part)
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            if (so_far := _run_together(words[start:end])) == wanted:
                return start, end
            if not wanted.startswith(so_far):
                break
    return None


def _run_together(words: list[AnswerWord]) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(word.key for word in words))


def _items_of(words: list[AnswerWord]) -> Iterator[list[AnswerWord]]:
    cuts = [
        n
        for n, word in enumerate(words)
        if n and (word.key == "and" or _ITEM_GAP.search(word.gap) or _opens_sentence(word))
    ]
    return (words[start:end] for start, end in pairwise([0, *cuts, len(words)]))


def _opens_sentence(word: AnswerWord) -> bool:
    """After a stop, a small letter shows that it ended an abbreviation."""
    goes_on = word.key.islower() and not word.is_capital and "\n" not in word.gap
    return not goes_on and bool(_SENTENCE_GAP.search(word.gap))


def _word_stem(word: AnswerWord) -> str:
    return word.key if word.is_number else word.key.removesuffix("s")[:5]


def _links(word: AnswerWord) -> bool:
    is_ending = word.gap in ("'", "’") and not word.is_capital
    return is_ending or bool(_LINKING_WORDS.fullmatch(word.key))


def _doubts(word: AnswerWord) -> bool:
    return bool(_DOUBTING_WORDS.fullmatch(word.key)) or word.gap + word.key in ("'t", "’t")


# ---- harness/core/places.py ----
"""The one walk through an answer that says which rule of [grading] holds where.

A field has its own rule or else that of what encloses it. What is ignored is never visited,
nor is a field that every answer leaves out or, as `absent` and `blank` allow, leaves empty.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Protocol, Self


ABSENT: Any = ...  # stands for a field that one answer does not have

Steps = tuple[str | int, ...]  # the keys and list positions that lead to a place
Deadline = Callable[[str], AbstractContextManager[Any]]
_EXACT = {None: Rule(), "null": Rule(absent="null")}


class TextQuirks(Protocol):
    @property
    def compares_code_points(self) -> bool: ...
    @property
    def contains_within_words(self) -> bool: ...
    @property
    def no_turkish_case(self) -> bool: ...


@dataclass(frozen=True)
class Criteria(Rule):
    """What [grading] says of an answer: the rule for the whole, and rules for its fields."""

    fields: Mapping[str, Rule] = dataclasses.field(default_factory=dict)
    extract: str | None = None
    score_unfinished: bool = False
    partial_credit: bool = False
    calls: str | None = None
    blank: Sequence[str] = ()
    checks: Sequence[str] = ()  # those of rules.py
    score: Sequence[str] = ()
    # Entered around each use of a pattern, with words for which one it is.
    deadline: Deadline = nullcontext
    question: str = ""  # of the case in hand, whose words a short answer may repeat
    # Quirks of old grading versions.
    compares_code_points: bool = False
    contains_within_words: bool = False
    no_turkish_case: bool = False

    @property
    def left_to_code(self) -> bool:
        """Nothing is compared, and rules.py is handed the text whatever it is like."""
        return self.score_unfinished and self.compare == "ignore"

    @property
    def rules(self) -> list[Rule]:
        return [self, *self.fields.values()]

    def as_compared(self, value: Any) -> Any:
        return value if self.compares_code_points else composed(value)

    def same(self, want: Any, got: Any, rule: Rule) -> bool:
        if rule.compare == "short_answer" and isinstance(want, str) and isinstance(got, str):
            return quiz_verdict(want, got, self.question, rule.decimal_mark) == "right"
        within_words, turkish = self.contains_within_words, not self.no_turkish_case
        return same_value(want, got, rule, within_words=within_words, turkish=turkish)

    @classmethod
    def of(cls, grading: JsonObject, quirks: TextQuirks, deadline: Deadline = nullcontext) -> Self:
        """From [grading] as a snapshot stores it."""
        grading = grading if quirks.compares_code_points else composed(grading)
        unused = {"labels", "baseline", "as_written", "languages"}
        given = {key: grading[key] for key in grading.keys() - unused}
        given["fields"] = {name: Rule(**rule) for name, rule in grading.get("fields", {}).items()}
        return cls(
            **given,
            deadline=deadline,
            compares_code_points=quirks.compares_code_points,
            contains_within_words=quirks.contains_within_words,
            no_turkish_case=quirks.no_turkish_case,
        )


class Place(NamedTuple):
    """One spot in one answer, or in two that are walked side by side."""

    steps: Steps
    field: str  # as [grading] names it: items.price
    rule: Rule
    values: Sequence[Any]  # what each answer has here
    is_leaf: bool  # it is judged as a whole, and the walk does not enter it

    @property
    def path(self) -> str:
        """For people: items[2].price. Nothing is ever read back from it."""
        parts = (f"[{s}]" if isinstance(s, int) else "." + (s or '""') for s in self.steps)
        return "".join(parts).removeprefix(".")

    @property
    def is_unordered(self) -> bool:
        return self.rule.compare in UNORDERED and all(isinstance(v, list) for v in self.values)


def walk(criteria: Criteria, *answers: Any, field: str = "") -> Iterator[Place]:
    """Every place, each before those within it. With `field`, the answers are values of that."""
    field = criteria.as_compared(field)
    rule = rule_within(criteria, criteria, field) if field else criteria
    return _walk(criteria, (), field, rule, [criteria.as_compared(each) for each in answers])


def walk_members(criteria: Criteria, of: Place, *members: Any) -> Iterator[Place]:
    """The same within members of a set, which are compared exactly but for their fields' rules."""
    return _walk(criteria, (*of.steps, 0), of.field, _EXACT[of.rule.absent], members)


def inside(criteria: Criteria, place: Place) -> Iterator[Place]:
    """The fields of objects, or the items at the positions that all the lists have."""
    steps, field, rule, values, _ = place
    if isinstance(values[0], list):
        for index, items in enumerate(zip(*values, strict=False)):
            yield _place((*steps, index), field, rule, items)
        return
    for key in dict.fromkeys(chain(*values)):
        name = f"{field}.{key}" if field else key
        own = rule_within(criteria, rule, name)
        items = tuple([value.get(key, ABSENT) for value in values])
        nulls, blank = bool(own.absent), criteria.blank
        void = (nulls or blank) and all(is_void(item, name, nulls, blank) for item in items)
        if own.compare != "ignore" and not void:
            yield _place((*steps, key), name, own, items)


def rule_within(criteria: Criteria, around: Rule, field: str) -> Rule:
    rule = criteria.fields.get(field, around)
    return replace(rule, absent=around.absent) if around.absent and not rule.absent else rule


def _place(steps: Steps, field: str, rule: Rule, values: Sequence[Any]) -> Place:
    first, last = values[0], values[-1]
    objects = isinstance(first, dict) and isinstance(last, dict)
    lists = isinstance(first, list) and isinstance(last, list)
    in_step = lists and rule.compare not in UNORDERED and len(first) == len(last)
    return Place(steps, field, rule, values, not (objects or in_step))


def _walk(
    criteria: Criteria, steps: Steps, field: str, rule: Rule, values: Sequence[Any]
) -> Iterator[Place]:
    pending = [] if rule.compare == "ignore" else [_place(steps, field, rule, values)]
    while pending:
        yield (place := pending.pop())
        if not place.is_leaf:
            pending += reversed([*inside(criteria, place)])


# ---- harness/core/fields.py ----
"""Compare an answer with the expected one, field by field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import fsum
from typing import Any



def differences(expected: Any, observed: Any, criteria: Criteria) -> list[Place]:
    """Every place where `observed` fails its rule. Empty means that it is right."""
    return [place for place in walk(criteria, expected, observed) if _differs(place, criteria)]


def credit(expected: Any, observed: Any, criteria: Criteria) -> float:
    """How much of `observed` is right, from 0 to 1. It is 1 only where there is no difference."""
    return next((_credit(whole, criteria) for whole in walk(criteria, expected, observed)), 1.0)


def canonical(value: Any, criteria: Criteria, field: str = "") -> str:
    """Text that is equal for values which the grader cannot tell apart, tolerances aside."""
    return _spelled(walk(criteria, value, field=field), criteria)


def graded_values(answer: Any, criteria: Criteria) -> Iterator[tuple[str, Rule, Any]]:
    """(field, rule, value) for an answer and all within it, but for what is ignored."""

    def visit(places: Iterable[Place]) -> Iterator[tuple[str, Rule, Any]]:
        for place in places:
            yield place.field, place.rule, place.values[0]
            for member in place.values[0] if place.is_unordered else ():
                yield from visit(walk_members(criteria, place, member))

    return visit(walk(criteria, answer))


def as_free_text(expected: Any, criteria: Criteria) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    if isinstance(expected, list) and criteria.compare == "contains":
        return list(map(as_text, expected))
    return expected if criteria.compare == "number" else as_text(expected)


def _differs(place: Place, criteria: Criteria) -> bool:
    expected, observed = place.values
    if place.is_unordered:
        right, of = _overlap(place, criteria)
        return right < of
    if place.rule.compare == "regex":
        with criteria.deadline(f"The expected pattern {brief(expected, 60)}"):
            return place.is_leaf and not criteria.same(expected, observed, place.rule)
    return place.is_leaf and not criteria.same(expected, observed, place.rule)


def _overlap(place: Place, criteria: Criteria) -> tuple[int, int]:
    """The members of a list in any order that are right, and of how many."""
    compare, within = place.rule.compare, place.field and f"{place.field}."
    ruled = place.rule.absent or any(name.startswith(within) for name in criteria.fields)
    plain = not (ruled and any(isinstance(member, dict | list) for member in place.values[0]))
    if plain and compare == "multiset":
        wanted, given = (Counter(map(exact_key, members)) for members in place.values)
        return (wanted & given).total(), (wanted | given).total()
    expected, observed = place.values
    if compare != "multiset":
        expected, observed = ({exact_key(m): m for m in members} for members in place.values)
        if plain:
            positions = {key: [n] for n, key in enumerate(observed)}
            return UNORDERED[compare]([positions.get(key, []) for key in expected], len(observed))
        expected, observed = expected.values(), observed.values()

    def same(*members: Any) -> bool:
        return not any(_differs(p, criteria) for p in walk_members(criteria, place, *members))

    fits = [[n for n, other in enumerate(observed) if same(one, other)] for one in expected]
    return UNORDERED[compare](fits, len(observed))


def _credit(place: Place, criteria: Criteria) -> float:
    """An object's fields count equally, and so do a list's items. A surplus one counts as wrong."""
    expected, observed = place.values
    right: float
    if place.is_unordered:
        right, of = _overlap(place, criteria)
    elif not place.is_leaf or (isinstance(expected, list) and isinstance(observed, list)):
        parts = [_credit(part, criteria) for part in inside(criteria, place)]
        right = fsum(parts)
        of = len(parts) if isinstance(expected, dict) else max(len(expected), len(observed))
    elif place.rule.compare == "contains" and isinstance(expected, list) and expected:
        right = sum(criteria.same([part], observed, place.rule) for part in expected)
        of = len(expected)
    else:
        right, of = not _differs(place, criteria), 1
    return right / of if of else 1.0


def _spelled(places: Iterable[Place], criteria: Criteria) -> str:
    spellings = []
    for place in places:
        (value,), rule = place.values, place.rule
        if place.is_unordered:
            members = [_spelled(walk_members(criteria, place, m), criteria) for m in value]
            value = sorted(members if rule.compare == "multiset" else set(members))
        elif not place.is_leaf:
            value = dict if isinstance(value, dict) else list
        elif rule.compare == "formula" and (spelled := as_formula(value)):
            value = tuple(read_formula(spelled))
        elif isinstance(value, float) or rule.compare == "number":
            if (number := to_number(value, rule.decimal_mark)) is not None:
                value = number.numerator if number.denominator == 1 else number
        elif isinstance(value, str) and rule.compare in ("text", "contains", "short_answer"):
            value = fold(value) if criteria.no_turkish_case else fold_any_i(value)
        elif rule.compare == "date" and len(days := to_dates(value, rule.day_first)) == 1:
            value = days.pop()
        spellings.append(f"{place.steps!a}{value!a}")
    return "".join(sorted(spellings))


# ---- harness/core/prose.py ----
"""The words and sentences of a reply, counted alike under every version of Python.

Each Python has its own Unicode tables, and all have those of Unicode 3.2 too. So a character that
came later is no letter here, and has no case. The counts follow the Punkt and Treebank conventions,
as IFEval's scorer does, with small tables in place of trained ones.
"""

import re
from itertools import pairwise
from unicodedata import ucd_3_2_0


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


# ---- harness/core/languages.py ----
"""Which language a text is in: by its script, and within a script by common words and spellings.

The tables decide grades, so once released, a change to them needs a new grading version.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache


Detector = Callable[[str], list[str]]  # the languages that a text counts as being in

# The letters of each script, and its languages.
_SCRIPTS = {
    "a-z\u00df-\u024f\u1e00-\u1eff": "en es pt fr de it pl vi sw fi nl sv da id tl tr ro cs hu",
    "\u0400-\u04ff": "ru uk bg sr",
    "\u0600-\u06ff\ufb50-\ufdff\ufe70-\ufefc": "ar fa ur",
    "\u0900-\u097f": "hi mr ne",
    "\u3040-\u30ff\u3400-\u9fff": "zh ja",
    "\u1100-\u11ff\uac00-\ud7af": "ko",
    "\u0370-\u03ff": "el",
    "\u0590-\u05ff": "he",
    "\u0980-\u09ff": "bn",
    "\u0a00-\u0a7f": "pa",
    "\u0a80-\u0aff": "gu",
    "\u0b80-\u0bff": "ta",
    "\u0c00-\u0c7f": "te",
    "\u0c80-\u0cff": "kn",
    "\u0d00-\u0d7f": "ml",
    "\u0e00-\u0e7f": "th",
}
LANGUAGES = sorted(code for codes in _SCRIPTS.values() for code in codes.split())

_COMMON_WORDS = {
    "en": """the of and to a in is it you that was for on are with as i his her they be at have this
        from or had by but not what all were we when your can there an which she he do how their if
        will my me no so our has been would about more one who its them than then these some into
        just out up am us may should here let s t don now over new any please very also yes""",
    "es": """el la los las de del que y en un una es por con no para se su sus al lo como más pero
        le ya o este esta sí porque muy sin sobre también me hay donde todo nos ser son está a tu mi
        puede tiene cuando fue yo ha eso gracias hola""",
    "pt": """o a os as de do da dos das que e em um uma é por com não para se seu sua ao na no nas
        nos como mais mas ou este esta porque muito sem sobre também me há onde ser são está você
        pode tem quando foi eu isso pelo pela meu minha à obrigado""",
    "fr": """le la les de des du un une et est en que qui dans pour pas ne sur au aux avec ce cette
        il elle nous vous je se son sa ses par plus mais ou sont être a à d l qu n c y on votre très
        été tout comme merci""",
    "de": """der die das und ist in den von zu mit sich des auf für nicht ein eine einer einen dem
        im als auch es an werden aus er hat dass sie nach wird bei um am sind noch wie über so zum
        war haben nur oder aber ich du wir ihr kann was wenn diese mein bitte""",
    "it": """il lo la i gli le di del della dei delle che e è in un una per con non si da al alla
        nel nella come più ma o questo questa sono anche mi ti ha ho essere suo sua a l molto tutto
        quando può io se ci ed grazie""",
    "pl": """i w na z się nie do to że jest o a jak ale po co tak za od przez dla czy są być ten ta
        tego jego jej już tylko może oraz lub który które bardzo jestem ma""",
    "vi": """và của là có không được trong cho một những các với người này đã để tôi bạn khi từ
        trên như sẽ cũng rất ra anh em""",
    "sw": """na ya wa kwa ni za la katika cha kuwa kama hii huo hiyo hili huu yake wake yako yangu
        lakini au pia sana kila kwamba ili hata bila baada kutoka watu mimi wewe sisi yeye hapa vya
        kwenye ambayo tafadhali habari asante""",
    "fi": """ja on ei se että oli hän mutta kun niin myös ovat tai jos kuin joka tämä sen ole olla
        minä sinä me he voi vain kanssa mukaan sekä jo nyt mitä ne hyvin olen kiitos""",
    "nl": """de het een en van is dat in te op voor met niet zijn aan er ook als maar om bij ik je
        we ze dit deze wordt naar uit heeft kan geen uw""",
    "sv": """och att det som en är på av för med till den har inte om ett de i jag vi du kan men
        från var sig så""",
    "da": """og at det som en er på af av for med til den har ikke om et de i jeg vi du kan men fra
        var sig så""",
    "id": """yang dan di ini itu dengan untuk tidak dari dalam akan pada juga saya ke karena ada
        adalah atau kami anda bisa dapat oleh sudah""",
    "tl": "ang ng sa na mga ay at ako ka siya ito hindi para may ko mo kung nang niya kami isang",
    "tr": "ve bir bu da de için ile çok ne daha gibi ama olarak en var ben sen değil veya olan her",
    "ro": "și şi în de la cu un o este nu că pe din pentru se care mai sau sunt a al să fi acest",
    "cs": "a v se na je že s z do to o k ale jako pro by jsem jsou nebo není tak po od být který",
    "hu": "a az és hogy nem is egy van meg de ez csak már volt vagy mint még kell el nagyon",
    "ru": """и в не на я что с он как это по но они к у из за от о так для мы вы она его все был
        была было или если когда только уже бы же вот есть очень может при чтобы""",
    "uk": """і в не на я що з він як це по але вони до у із за від про так для ми ви вона його
        був була було або якщо коли та й є дуже може при щоб""",
    "bg": """и в не на аз че с той как това по но те към от за да се е са ще си със във като този
        тази който която което или ако само много може при трябва има бе ли ви до""",
    "sr": "и у не на да се је са су од за као али што то ће из који која во ќе со",
    "ar": "في من على إلى أن عن مع هذا هذه التي الذي ما لا هو هي كان أو ثم كل قد لم إن بين و",
    "fa": "و در به از که این را با است برای آن یک می ها های هم تا شد بود من ما شما کرد خود یا شود",
    "ur": "اور کے کی کا میں ہے ہیں سے کو نے پر یہ وہ کہ ایک بھی نہیں تھا آپ ہم کر یا ہو",
    "hi": """है हैं और के की का में से को ने पर यह वह कि एक भी नहीं था थे थी लिए आप हम मैं इस हो कर
        तो या जो अपने करने किया गया बहुत साथ""",
    "mr": """आहे आहेत आणि व हे ही हा या ते तो ती मी तू आम्ही तुम्ही नाही होते होता एक पण किंवा
        म्हणून मध्ये साठी काय खूप केले असे आपण त्या करा तर का""",
    "ne": """छ छन् छु हो र पनि यो त्यो म हामी तपाईं एक लागि थियो भने गर्न गरेको भएको हुन्छ छैन तर वा
        धेरै के को मा ले लाई मेरो उनी अनि भयो""",
}
# What a word that is not listed may show of its language.
_SPELLINGS = {
    "en": r"th|wh|ght|[aeo]w|ou[ln]d|ea[dkmrst]|ee[dpt]|sh$|(ing|ed|ly|[^aeiou]y|ness|ful|tions?)$",
    "es": r"ñ|ción|[áíóú]|ue[nrsv]|(dad|[ai]d[oa]s?|[^aeiou][oa]s|mente|ar|iento)$",
    "pt": r"[ãõçêáíóú]|[nl]h[aeo]|(dade|[ai]d[oa]s?|[^aeiou][oa]s|mente|ar|eir[oa]|vel)$",
    "fr": r"[éèêàçùûîôœ]|eau|oi[rst]|(eux|aux|ez|ique|eurs?|ait|aire|tions?)$",
    "de": r"[äöüß]|sch|cht|tz|ei[nt]|(ung|ungen|lich|ig|[bgh]en|ieren)$",
    "it": r"zion|zz|gli|cch|[àòùì]$|(tt[aeio]|ll[aio]|[aie]re|[ai]t[oi]|ssi|mente|[cnrl][io])$",
    "pl": r"[ąćęłńśźż]|[scr]z|(ych|ego|nie|owa|owy)$",
    "vi": r"[ăđơưĩũ\u1ea0-\u1ef9]|[àáâèéêìíòóôùúý](ng|nh|ch|[cimnoptuy])?$",
    "sw": r"^(ku|wa|ki|vi|m[bcfjkptwz]|ny|nd|ali|ina|una|ana|ili|hu).*[aeiou]$|[kmlt]w[ae]|sh[ai]$",
    "fi": r"[äö]|aa|ii|uu|yy|kk|(ss[aä]|ll[ae]|st[aä]|inen|ksi|ist|ta)$",
    "nl": r"ij|aa|oe[dkr]|ui[dkt]|sch|(heid|[bgk]en)$",
    "sv": r"[åäö]|(arna|erna|ande)$",
    "da": r"[åæø]|(erne|else)$",
    "id": r"^(me[mn]|ber|pe[mn]|ter).*(an|i)$|(kan|nya|ah)$",
    "tl": r"^([mnp]ag|pina)|ng$",
    "tr": r"[ığşçöü]|(l[ae]r|yor)$",
    "ro": r"[ăîșțţ]|(ul|ului|lor)$",
    "cs": r"[ěřůčšžýáí]",
    "hu": r"[őűáéöü]|sz|gy",
    "ru": r"[ыэё]|(ть|тся|ого|ие|ая|ой|ий|ии|ую)$",
    "uk": r"[іїєґ]|(ти|ння|ться|ого|ий)$",
    "bg": r"ъ[^еёюя]|(ата|ето|ото|ите|ият|ане|ята|ва)$",
    "sr": r"[јљњћђџѓќѕ]",
    "ar": r"[ةيكىإأ]|^ال",
    "fa": r"[پچژگکی]",
    "ur": r"[ٹڈڑںھہے]|[پچژگکی]",
    "hi": r"़|(ों|ें|ाएं|एँ|ना|ता)$",
    "mr": r"[ळॅ]|्या|(च[ाीे]|ात|ून|ल[ाी]|ांन[ाी]|णे|साठी|मध्ये)$",
    "ne": r"हरू|हरु|न्छ|र्छ|(को|मा|ले|लाई|बाट|होस्|छन्|यो|नु)$",
    "zh": r"[的是了这们我]",
    "ja": r"[\u3040-\u30ff]",
}
_ADDRESS = re.compile(r"https?://\S+")
_WORD_WEIGHT = 3  # of a listed word, where a spelling has 1
_DENSE = ("zh ja", "ko")  # one of their characters says as much as two letters
_TELLING_CHARS = 20_000


def languages_of(text: str) -> list[str]:
    """The ISO 639-1 code that fits it best, or all that fit equally; none if it has no letters.

    Too many languages share the Latin script for that, so there a tie goes to the first.
    """
    words = Counter(words_in(lowered(_ADDRESS.sub(" ", text[:_TELLING_CHARS]))))
    joined = "".join(words.elements())
    sizes = {
        letters: len(re.findall(f"[{letters}]", joined)) * (2 if codes in _DENSE else 1)
        for letters, codes in _SCRIPTS.items()
    }
    script = max(sizes, key=sizes.__getitem__)
    if not sizes[script]:
        return []
    evidence = {code: _evidence_for(code, words) for code in _SCRIPTS[script].split()}
    best = [code for code in evidence if evidence[code] == max(evidence.values())]
    return best[:1] if "en" in evidence else best


def _evidence_for(code: str, words: Counter[str]) -> int:
    common, spelling = _signs_of(code)
    return sum(
        count * (_WORD_WEIGHT if word in common else bool(spelling.search(word[:40])))
        for word, count in words.items()
    )


@cache
def _signs_of(code: str) -> tuple[frozenset[str], re.Pattern[str]]:
    return frozenset(_COMMON_WORDS.get(code, "").split()), re.compile(_SPELLINGS.get(code, "(?!)"))


# ---- harness/core/ngrams.py ----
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


# ---- harness/core/replies.py ----
"""Read the answer out of raw text, or say why there is none.

Reasons are worded here, not by a library, so that a stored grade verifies under any version.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal, Protocol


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


# ---- harness/core/unthought.py ----
"""A reply without its thoughts, wherever in it they stand. The stored text is left as it came.

These marks decide grades, so a change to them needs a new grading version.
"""

import re

# How a thought opens and closes, and whether that closing mark closes nothing else.
_THOUGHTS = (
    (r"<(?:\w+[:|])?think(?:_\w+|:\w+)?>", r"</(?:\w+[:|])?think(?:_\w+|:\w+)?>", True),
    (r"\[THINK\]", r"\[/THINK\]", True),
    (r"<\|channel>thought", r"<channel\|>", True),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>", True),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>", True),
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>", True),
    (r"<\|channel\|>analysis<\|message\|>|<\|think\|>", r"<\|end\|>", False),
    (r"<\|content_thinking\|>", r"<\|end_message\|>", False),
    (r"to=self<\|message\|>", r"<\|eom\|>", False),
    (r"(?!)", r"\[BEGIN FINAL RESPONSE\]", True),  # Apriel opens with ordinary words
)


def without_thoughts(text: str, expected: str) -> str:
    """A thought that is never closed runs to the end, and one never opened from the start.

    Marks that the `expected` answer holds are the case's subject, and mark nothing.
    """
    for opens, closes, unmistakable in _THOUGHTS:
        marks = re.compile(f"({opens})|{closes}")
        if marks.search(expected):
            continue
        kept: list[str] = []
        start: int | None = 0  # of the text since the last thought; None inside one
        for mark in marks.finditer(text):
            if mark[1] and start is not None:
                kept.append(text[start : mark.start()])
                start = None
            elif not mark[1] and start is None:
                start = mark.end()
            elif not mark[1] and unmistakable:
                kept, start = [], mark.end()
        text = "\n".join(filter(None, [*kept, "" if start is None else text[start:]]))
    return text


# ---- harness/core/grader.py ----
"""The grade of a case's replies: read the answer, compare it, then add what rules.py says.

A grader does no I/O and knows no suite: all that it needs is handed to it. Each kind of answer has
a subclass, which says how an answer is read and which checks it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar


Outcome = Literal["correct", "wrong", "malformed", "refused", "truncated", "measured"]
WHOLE_ANSWER = "answer"  # the one check of an answer that is not an object
PARTIAL_CREDIT = "partial_credit"
LENIENT = "right_if_lenient"
DECIMALS = 6

G = TypeVar("G")  # a grade, in the type that the caller wants it


class GradingQuirks(TextQuirks, Protocol):
    """What old versions did otherwise. legacy/quirks.py says what each one means."""

    @property
    def drops_bracketed_rules(self) -> bool: ...
    @property
    def dots_enclose(self) -> bool: ...
    @property
    def first_group_only(self) -> bool: ...
    @property
    def python_patterns(self) -> bool: ...
    @property
    def ignores_draft(self) -> bool: ...
    @property
    def json_as_text(self) -> bool: ...
    @property
    def grades_later_thoughts(self) -> bool: ...
    @property
    def loose_formats(self) -> bool: ...
    @property
    def checks_absent_fields(self) -> bool: ...
    @property
    def no_lenient_label(self) -> bool: ...


class Question(Protocol):
    """What is graded of a case."""

    @property
    def input(self) -> Any: ...
    @property
    def expected(self) -> Any: ...
    @property
    def right_answers(self) -> list[Any]: ...
    @property
    def choices(self) -> list[str] | None: ...
    @property
    def tools(self) -> list[JsonObject] | None: ...


@dataclass(frozen=True, kw_only=True)
class Grader(ABC, Generic[G]):
    criteria: Criteria
    quirks: GradingQuirks
    schema: JsonObject | None
    validators: Sequence[Validator]  # one for each turn that has a schema
    fills_blank: bool  # the choices stand for a blank in the prompt
    nested: Callable[[Any], Iterable[str]]  # the checks of fields within an expected answer's own
    # For a case, its answer and its built-in checks: the checks, labels and measures of rules.py.
    assess: Callable[[Any, Any, dict[str, bool]], JsonObject]
    new_grade: Callable[..., G]  # takes a grade's stored keys
    language_tables: JsonObject | None = None

    # The checks that it has in any suite. A case may lack some, and then the score skips those.
    CHECKS: ClassVar[tuple[str, ...]] = ()
    # Checks that count the parts of answers: a name, and the measures that sum to passed and total.
    RATIOS: ClassVar[tuple[tuple[str, str, str], ...]] = ()

    @abstractmethod
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The answer in the replies of all turns; or Unparsed."""

    @cached_property
    def detect(self) -> Detector:
        return NgramDetector(self.language_tables) if self.language_tables else languages_of

    def last_reply(self, case: Question, replies: Sequence[Reply]) -> Reply:
        """Without its thoughts, so that no draft in one can score."""
        reply = replies[-1]
        if self.quirks.grades_later_thoughts or len(reply.text) > RESPONSE_CHARS:
            return reply
        text = without_thoughts(reply.text, str(case.right_answers))
        if text == reply.text:
            return reply
        said = {"text": text, "finish": reply.finish, "thinking": reply.thinking or reply.text}
        return SimpleNamespace(**said, choices=None, tool_calls=reply.tool_calls)

    def field_names(self, case: Question) -> list[str]:
        """Its built-in checks."""
        return list(self.CHECKS)

    def right_answers(self, case: Question) -> list[Any]:
        """The expected answer and then the accepted ones, as they are compared."""
        return case.right_answers

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        answer = self.answer(case, replies)
        if isinstance(answer, Unparsed):
            return self.grade_unparsed(case, answer, replies)
        return self.grade_answer(case, answer, replies)

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        wrong = self.differences(case, answer)
        checks = self._checks(case, wrong)
        added = self.assess(case, answer, checks)
        labels = set(added.get("labels", ()))
        if wrong and all(checks.values()):
            labels.add("extra_field")
        checks |= added.get("checks", {})
        correct = self._passes(checks) if self.criteria.score else not wrong
        if not correct and (declined := self._declined(answer)):
            return self.grade_unparsed(case, declined)
        if wrong and not correct and self._right_if_lenient(case, answer, replies):
            labels.add(LENIENT)
        measures = {name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()}
        if self.criteria.partial_credit:
            criteria = self._applied_to(case)
            share = max(credit(right, answer, criteria) for right in self.right_answers(case))
            measures[PARTIAL_CREDIT] = min(round(share, DECIMALS), 0.999999 if wrong else 1.0)
        outcome = "correct" if correct else "wrong"
        return self.new_grade(
            outcome=outcome, checks=checks, labels=sorted(labels), measures=measures
        )

    def grade_unparsed(self, case: Question, why: Unparsed, replies: Sequence[Reply] = ()) -> G:
        """It fails every check, so that no denominator shrinks."""
        labels = [why.label, LENIENT] if self._right_if_lenient(case, why, replies) else [why.label]
        return self.new_grade(
            outcome=why.outcome,
            checks=dict.fromkeys([*self.field_names(case), *self.criteria.checks], False),
            labels=sorted(labels),
            measures={PARTIAL_CREDIT: 0.0} if self.criteria.partial_credit else {},
            reason=why.reason,
        )

    def differences(self, case: Question, answer: Any) -> list[Place]:
        """From the nearest right answer: one that scores, then the one with the fewest."""
        criteria = self._applied_to(case)
        found = [differences(right, answer, criteria) for right in self.right_answers(case)]
        if len(found) == 1:
            return found[0]
        return min(found, key=lambda at: (not self._passes(self._checks(case, at)), len(at)))

    @cached_property
    def _applied(self) -> Criteria:
        """The criteria by which answers are compared."""
        if not self.quirks.drops_bracketed_rules:
            return self.criteria
        kept = {name: rule for name, rule in self.criteria.fields.items() if not name.endswith("]")}
        return replace(self.criteria, fields=kept)

    def _applied_to(self, case: Question) -> Criteria:
        if all(rule.compare != "short_answer" for rule in self.criteria.rules):
            return self._applied
        return replace(self._applied, question=as_text(case.input).replace("\\n", " "))

    def _passes(self, checks: dict[str, bool]) -> bool:
        return all(checks.get(name, True) for name in self.criteria.score)

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        return dict.fromkeys(self.field_names(case), not wrong)

    def _declined(self, answer: Any) -> Unparsed | None:
        """Why an answer that is not correct is no answer at all, if so."""
        return None

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        """Whether a wrong or Unparsed answer would be right to a reader who forgives its form."""
        return False


# ---- harness/core/patterns.py ----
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


# ---- harness/core/string_formats.py ----
"""The values of a schema's `format` that are checked, each as its RFC has it."""

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]++"
_HOST_LABEL = r"(?!-)[A-Za-z0-9-]++(?<!-)"
_MAILBOX = re.compile(
    rf'(?:{_ATOM}(?:\.{_ATOM})*+|"(?:[ !#-\[\]-~]|\\[ -~])*+")'
    rf"@(?:{_HOST_LABEL}(?:\.{_HOST_LABEL})*+|\[(?i:(IPv6:))?([^\]]+)\])"
)
_UUID = re.compile(r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")


def _reads(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True


def _is_email(text: str) -> bool:
    if not (mailbox := _MAILBOX.fullmatch(text)):
        return False
    return not mailbox[2] or STRING_FORMATS["ipv6" if mailbox[1] else "ipv4"](mailbox[2])


STRING_FORMATS: dict[str, Callable[[str], bool]] = {
    "date": lambda text: _reads(date.fromisoformat, text) and str(date.fromisoformat(text)) == text,
    "email": _is_email,
    "ipv4": lambda text: _reads(IPv4Address, text),
    "ipv6": lambda text: _reads(IPv6Address, text) and "%" not in text,
    "uuid": lambda text: bool(_UUID.fullmatch(text)),
}


# ---- harness/core/assertions.py ----
"""JSON Schema where no library is at hand. The harness itself validates with jsonschema."""

import math
import operator
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote


_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "null": type(None)}
_SIZED: dict[str, Any] = {"Length": str, "Items": list, "Properties": dict}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_KNOWN_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[\w.-]+)?")
_UNKNOWN = re.compile(
    r"contains|dependent.+|if|multipleOf|patternProperties|propertyNames|unevaluated.+|\$dynamicRef"
)


def unknown_keywords(schema: Any, quirks: GradingQuirks, depth: int = 0) -> set[str]:
    """The keywords in `schema` that the harness asserts and this grader does not."""
    if not isinstance(schema, dict):
        return set()
    unknown = set(filter(_UNKNOWN.fullmatch, schema)) | ({"$id"} & set(schema if depth else ()))
    if quirks.loose_formats and schema.get("format") in ("ipv4", "ipv6", "uuid"):
        unknown.add("format")
    # The standard library knows Unicode's general categories, but not its scripts.
    if not quirks.python_patterns and pattern_fault(schema.get("pattern", "")):
        unknown.add("pattern")
    if not _KNOWN_REFERENCE.fullmatch(schema.get("$ref", "#")):
        unknown.add("$ref")
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    for key in ("prefixItems", "allOf", "anyOf", "oneOf"):
        parts += schema.get(key, [])
    return unknown.union(*(unknown_keywords(part, quirks, depth + 1) for part in parts))


def only_fields(schema: JsonObject, fields: list[str]) -> JsonObject:
    """The schema of an object that has just these top-level fields."""
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def valid(value: Any, schema: Any, root: JsonObject, quirks: GradingQuirks) -> bool:
    """Where the answer rests on `unknown_keywords`, it is True."""
    if isinstance(schema, dict):
        return all(_assertions(value, schema, root, quirks))
    return schema is not False


def _assertions(
    value: Any, schema: JsonObject, root: JsonObject, quirks: GradingQuirks
) -> Iterator[Any]:
    """Draft 2020-12, but for `unknown_keywords`: one truth value for each assertion."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    whole = number and value == math.floor(value)
    whole &= type(value) is int or not has_strict_integers(root, quirks)
    for key, rule in schema.items():
        if key == "type":
            kinds = {name: isinstance(value, kind) for name, kind in _TYPES.items()}
            kinds |= {"number": number, "integer": whole}
            yield any(kinds[name] for name in ([rule] if isinstance(rule, str) else rule))
        elif key in ("enum", "const"):
            yield exact_key(value) in map(exact_key, rule if key == "enum" else [rule])
        elif key == "oneOf" and any(_uncertain(part, root, quirks) for part in rule):
            yield any(valid(value, part, root, quirks) for part in rule)
        elif key in ("allOf", "anyOf", "oneOf"):
            met = sum(valid(value, part, root, quirks) for part in rule)
            yield {"allOf": met == len(rule), "anyOf": met > 0, "oneOf": met == 1}[key]
        elif key == "not":
            yield not valid(value, rule, root, quirks) or _uncertain(rule, root, quirks)
        elif key == "$ref":
            yield valid(value, follow(root, rule), root, quirks)
        elif key in _BOUNDS and number:
            yield _BOUNDS[key](value, rule)
        elif key[:3] in ("min", "max") and isinstance(value, _SIZED.get(key[3:], ())):
            yield len(value) >= rule if key[:3] == "min" else len(value) <= rule
    if isinstance(value, dict):
        yield all(key in value for key in schema.get("required", ()))
        named = schema.get("properties", {})
        other = "patternProperties" in schema or schema.get("additionalProperties", True)
        yield all(valid(item, named.get(key, other), root, quirks) for key, item in value.items())
    elif isinstance(value, list):
        parts = schema.get("prefixItems", []) + [schema.get("items", True)] * len(value)
        yield all(valid(*pair, root, quirks) for pair in zip(value, parts, strict=False))
        yield not schema.get("uniqueItems") or len(set(map(exact_key, value))) == len(value)
    elif isinstance(value, str):
        pattern = schema.get("pattern", "")
        yield re.search(pattern if quirks.python_patterns else _translated(pattern), value)
        named_format = schema.get("format")
        if quirks.loose_formats and named_format != "date":
            yield named_format != "email" or "@" in value
        elif named_format in STRING_FORMATS:
            yield STRING_FORMATS[named_format](value)


def follow(root: Any, reference: str) -> Any:
    """What a pointer within `root` leads to, if anything."""
    anchor, *steps = unquote(reference).split("/")
    node = root if anchor == "#" else None
    for step in steps:
        members = {str(n): item for n, item in enumerate(node)} if isinstance(node, list) else node
        if not isinstance(members, dict):
            return None
        node = members.get(step.replace("~1", "/").replace("~0", "~"))
    return node


def _uncertain(schema: Any, root: JsonObject, quirks: GradingQuirks) -> bool:
    """Whether `valid` may pass a value that `schema` refuses. A `$ref` may lead anywhere."""
    return bool(unknown_keywords(root if "$ref" in str(schema) else schema, quirks))


def _translated(pattern: str) -> str:
    return "" if pattern_fault(pattern) else python_pattern(pattern)


def has_strict_integers(root: JsonObject, quirks: GradingQuirks) -> bool:
    """In draft 4, 1.0 is not an integer."""
    translated = re.match(r"Translated from draft 4(?!\d)", str(root.get("$comment")))
    return bool(translated) and not quirks.ignores_draft


# ---- harness/core/digest.py ----
"""Content digests: SHA-256 over RFC 8785, after a rewrite that makes it lossless.

RFC 8785 alone would refuse integers from 2^53 up and erase key order, which changes what a model
generates. docs/reference/formats.md defines the exact bytes.
"""

import hashlib
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

_SAFE_INTEGER = 2**53
_COMPACT = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))
_BEYOND_BMP = re.compile("[\ud800-\udfff\U00010000-\U0010ffff]")


def digest_of(value: Any, *, ordered: bool = False) -> str:
    """The digest of a JSON value. With `ordered`, the order of every object's keys counts."""
    # With no floats left, json writes the bytes of RFC 8785, except that it sorts keys by code
    # point and not as UTF-16.
    text = _COMPACT.encode(_lossless(value, ordered))
    if _BEYOND_BMP.search(text):
        resorted = json.loads(text, object_pairs_hook=_in_utf16_order)
        text = json.dumps(resorted, ensure_ascii=False, separators=(",", ":"))
    return digest_text(text)


def digest_text(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(text: str) -> bytes:
    """Stands in for text that is only ever tested for equality, so that it need not be kept."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _in_utf16_order(members: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(sorted(members, key=lambda member: member[0].encode("utf-16be")))


def _lossless(value: Any, ordered: bool) -> Any:
    # Every array carries a tag, so no input can imitate a rewritten number or object.
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int) and abs(value) < _SAFE_INTEGER:
        return value
    if isinstance(value, dict):
        members = {key: _lossless(item, ordered) for key, item in value.items()}
        return ["object", *map(list, members.items())] if ordered else members
    if isinstance(value, list | tuple):
        return ["array", *(_lossless(item, ordered) for item in value)]
    number = Decimal(repr(value))
    if number != number.to_integral_value():
        return ["number", format(number, "f")]
    whole = int(number)
    return whole if abs(whole) < _SAFE_INTEGER else ["number", str(whole)]


# ---- harness/core/errata.py ----
"""What changed between two versions of a suite, and which erratum gives the reason.

Invariants:
- Cases are matched by what they ask before their ids count, since an id may be a row's number.
- Only an erratum that the earlier version lacks explains a change. An old one excuses nothing new.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


# The `part` that an erratum names, by the keys of a manifest's `parts`.
ERRATUM_PARTS = {
    **dict.fromkeys(("instructions", "template", "steps", "shots"), "prompt"),
    **dict.fromkeys(("schema", "grading", "rules", "languages"), "grading"),
}
NO_ERRATUM, SEALED_REASON = "no erratum", "(sealed)"  # in place of a reason
_DETAILS = ("pair", "family", "rationale", "meta")


class CaseOutline(NamedTuple):
    """Digests. One that is None cannot be compared."""

    input: str | None
    expected: str | None
    details: str | None


class Outline(NamedTuple):
    """As much of a version as it takes to tell what changed."""

    cases: dict[str, CaseOutline]
    parts: dict[str, str]
    settings: JsonObject  # and params
    subset: JsonObject | None  # how its cases were chosen
    errata: list[JsonObject]


class Amendment(NamedTuple):
    """A change to a case, or else to a `part`."""

    case: str | None  # its id in the later version
    was: str | None  # in the earlier one
    part: str | None
    what: list[str]  # added, removed, or which fields of the case; of a part, the file or setting
    reasons: list[str | None]  # of its errata, or None for one that is sealed
    regrades: bool  # an earlier answer is now graded by something else, or no longer counts


class Versioned(NamedTuple):
    """A run, as the checks of versions see it."""

    info: JsonObject  # its run.json
    name: str | None  # of its suite's version
    outline: Outline


def version_order(name: str | None) -> tuple[int, ...]:
    """A suite that names no version comes before any that does."""
    return tuple(map(int, re.findall("[0-9]+", name or "")))


def frozen_erratum(erratum: JsonObject) -> JsonObject:
    """As a manifest has it. A reason may give an answer away, so a sealed one is only a digest."""
    if "salt" not in erratum:
        return erratum
    named = {key: erratum[key] for key in ("case", "part") if key in erratum}
    return named | {"digest": digest_of([erratum["salt"], erratum["reason"]])}


def outline_of(config: JsonObject, cases: Iterable[JsonObject], parts: dict[str, str]) -> Outline:
    """Of a snapshot's suite.toml and cases, whose digests depend on no seal."""
    # The baseline is counted from the cases, and grades nothing.
    grading = {key: v for key, v in config.get("grading", {}).items() if key != "baseline"}
    outlines = {
        case["id"]: CaseOutline(
            digest_of([case.get(key) for key in ("input", "choices", "tools")], ordered=True),
            digest_of([case["expected"], case.get("accept")]),
            digest_of([case.get(key) for key in _DETAILS]),
        )
        for case in cases
    }
    return outline_with(config, outlines, parts | {"grading": digest_of(grading)})


def outline_with(
    heading: JsonObject, cases: dict[str, CaseOutline], parts: dict[str, str]
) -> Outline:
    """`heading` is a suite.toml or a manifest, which have these keys in common."""
    params = {f"params.{key}": value for key, value in heading.get("params", {}).items()}
    subset = {key: v for key, v in heading.get("subset", {}).items() if v and key != "of"}
    errata = [each | frozen_erratum(each) for each in heading.get("errata", ())]
    return Outline(cases, parts, heading["settings"] | params, subset or None, errata)


def matched_cases(earlier: Outline, later: Outline) -> dict[str, str]:
    """For each earlier case that the later version still has, its id there."""
    before, after = earlier.cases, later.cases
    pairs = {id: id for id, case in before.items() if id in after and after[id].input == case.input}
    waiting: dict[str | None, deque[str]] = defaultdict(deque)
    for id, case in after.items():
        if id not in pairs and case.input:
            waiting[case.input].append(id)
    for id, case in before.items():
        if id not in pairs and waiting.get(case.input):
            pairs[id] = waiting[case.input].popleft()
    taken = set(pairs.values())
    return pairs | {id: id for id in before if id in after and id not in pairs and id not in taken}


def new_errata(earlier: list[JsonObject], later: list[JsonObject]) -> list[JsonObject]:
    known, new = defaultdict(list), []
    for erratum in earlier:
        known[erratum_subject(erratum)].append(erratum)
    for erratum in later:
        olds = known[erratum_subject(erratum)]
        if old := next((each for each in olds if _same_reason(each, erratum)), None):
            olds.remove(old)
        else:
            new.append(erratum)
    return new


def erratum_subject(erratum: JsonObject) -> tuple[Any, Any]:
    return erratum.get("case"), erratum.get("part")


def _same_reason(one: JsonObject, other: JsonObject) -> bool:
    key = next((key for key in ("reason", "digest") if key in one and key in other), None)
    return key is None or bool(one[key] == other[key])


def amendments(earlier: Outline, later: Outline) -> list[Amendment]:
    """Without the cases that come and go only because another subset was chosen."""
    other = earlier.subset != later.subset

    def by_choice(change: Amendment) -> bool:
        came, went = change.what == ["added"], change.what == ["removed"]
        return other and bool((came and earlier.subset) or (went and later.subset))

    return [each for each in _every_change(earlier, later) if not by_choice(each)]


def errata_explain(earlier: Outline, later: Outline) -> bool:
    """Whether there is an erratum for all that makes the earlier answers count otherwise."""
    return all(each.reasons for each in _every_change(earlier, later) if each.regrades)


def false_claims(run: Versioned, here: dict[str, Versioned]) -> Iterator[str]:
    """The runs, by id, since which `run` says that every change has an erratum, and one has none.

    One that it may have from another is passed over: ids can shift at each step between them.
    """
    earlier = run.info.get("reuse", ())
    if all(each["run"] in here for each in earlier):
        behind = {e["run"] for each in earlier for e in here[each["run"]].info.get("reuse", ())}
        for id in (each["run"] for each in earlier if each.get("explained")):
            if id not in behind and not errata_explain(here[id].outline, run.outline):
                yield id


def _every_change(earlier: Outline, later: Outline) -> Iterator[Amendment]:
    reasons = defaultdict(list)
    for erratum in new_errata(earlier.errata, later.errata):
        reasons[erratum_subject(erratum)].append(erratum.get("reason"))
    cases = list(_changed_cases(earlier, later))
    # Where rows have moved, an erratum may have either number. It then counts for one case only.
    claimed = {was for _, was, _ in cases}
    for case, was, what in cases:
        given = reasons[was, None] if was else []
        if not given and case and case not in claimed:
            given = reasons[case, None]
        # rules.py sees all of a case, and the built-in graders only its answers.
        regrades = was is not None and (what != ["details"] or "rules" in later.parts)
        yield Amendment(case, was, None, what, given, regrades)
    for name, part in ERRATUM_PARTS.items():
        if earlier.parts.get(name) != later.parts.get(name):
            yield Amendment(None, None, part, [name], reasons[None, part], part == "grading")
    for name in sorted(earlier.settings | later.settings):
        if earlier.settings.get(name) != later.settings.get(name):
            yield Amendment(None, None, "settings", [name], reasons[None, "settings"], False)


def _changed_cases(
    earlier: Outline, later: Outline
) -> Iterator[tuple[str | None, str | None, list[str]]]:
    pairs = matched_cases(earlier, later)
    for was, before in earlier.cases.items():
        if was not in pairs:
            yield None, was, ["removed"]
            continue
        sides = zip(CaseOutline._fields, before, later.cases[pairs[was]], strict=True)
        if what := [name for name, one, other in sides if one and other and one != other]:
            yield pairs[was], was, what
    kept = set(pairs.values())
    yield from ((case, None, ["added"]) for case in later.cases if case not in kept)


# ---- harness/core/lenient.py ----
"""Would a wrong answer be right without its decoration? This gives a label, and never a point."""

import re
import unicodedata
from dataclasses import replace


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


# ---- harness/core/answers.py ----
"""The graders of what a model writes: JSON under a schema, and free text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any



class _WrittenGrader(Grader[G]):
    def field_names(self, case: Question) -> list[str]:
        return [] if self.criteria.left_to_code else [WHOLE_ANSWER]

    @cached_property
    def _forgives(self) -> bool:
        """Where code decides the score, the built-in rules cannot tell what would be right."""
        by_code = set(self.criteria.score) & set(self.criteria.checks)
        return not (by_code or self.quirks.no_lenient_label)

    def _forgiven(self, case: Question, readings: Iterable[Any], free_text: bool) -> bool:
        criteria = self._applied_to(case)
        for reading in (each for each in readings if not isinstance(each, Unparsed)):
            for right in self.right_answers(case):
                wrong = differences(right, reading, criteria)
                with self.criteria.deadline("An expected pattern"):
                    if all(forgiven(at, criteria, free_text, case.choices) for at in wrong):
                        return True
        return False


def merged(parts: list[Any]) -> Any:
    """The one answer of all turns; or Unparsed, as is that of the first turn that has none."""
    for part in parts:
        if isinstance(part, Unparsed):
            return part
    if len(parts) == 1:
        return parts[0]
    if not all(isinstance(part, dict) for part in parts):
        return Unparsed("malformed", "schema_violation", "a turn's answer is not an object")
    # Last turn first: a later turn cannot replace what an earlier one committed to.
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _fields_in(value: Any, field: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _fields_in(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (name := f"{field}.{key}" if field else key)
            yield from _fields_in(item, name)


class JsonGrader(_WrittenGrader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        return merged(list(map(parse_json_answer, replies, self.validators)))

    def field_names(self, case: Question) -> list[str]:
        """The fields that the case expects, nested ones too, and those that the score names."""
        if self.criteria.left_to_code or not isinstance(case.expected, dict):
            return super().field_names(case)
        expected = self.criteria.as_compared(case.expected)
        return self._asked_for(expected, self._known_fields(expected))

    def _asked_for(self, expected: JsonObject, names: list[str]) -> list[str]:
        if self.quirks.checks_absent_fields or expected.keys() >= set(names):
            return names
        criteria = self.criteria
        had = {*_fields_in(expected), *criteria.score, *criteria.blank}
        nulls = [f"{name}." for name, rule in criteria.fields.items() if rule.absent]
        # Where a field that is left out counts as null, every case expects something of it.
        return [n for n in names if n in had or criteria.absent or f"{n}.".startswith((*nulls,))]

    def _known_fields(self, expected: JsonObject) -> list[str]:
        rules = self.criteria.fields
        nested = [name for name in self.nested(expected) if name not in self.criteria.checks]
        names = dict.fromkeys([*self._properties, *expected, *rules, *nested])
        return [name for name in names if name not in rules or rules[name].compare != "ignore"]

    @cached_property
    def _properties(self) -> list[str]:
        return [self.criteria.as_compared(key) for key in (self.schema or {}).get("properties", ())]

    @cached_property
    def _decorable(self) -> bool:
        """In JSON, only a number or a date can be forgiven its decoration."""
        return self._forgives and any(r.compare in ("number", "date") for r in self.criteria.rules)

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        if not (wrong and isinstance(case.expected, dict)) or self.criteria.left_to_code:
            return super()._checks(case, wrong)
        known = self._known_fields(expected := self.criteria.as_compared(case.expected))
        # A field that the answer makes up fails its check too.
        counted = {*self._asked_for(expected, known), *(at.field for at in wrong)}
        names = (name for name in known if name in counted)
        return {name: not any(self._fails(name, at) for at in wrong) for name in names}

    def _fails(self, check: str, wrong: Place) -> bool:
        """The check is of the field that is wrong, of one around it, or of one within it."""
        field = wrong.field
        around, within = f"{field}.".startswith(f"{check}."), check.startswith(f"{field}.")
        if not self.quirks.dots_enclose:
            keys = [step for step in wrong.steps if isinstance(step, str)]
            around = check in accumulate(keys, "{}.{}".format)
            within = within and check not in self._properties
        return not field or around or within

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        if not isinstance(answer, Unparsed):
            return self._decorable and self._forgiven(case, [answer], free_text=False)
        if answer.label not in ("code_fence", "extra_text"):
            return False
        cut_out = [as_reply({"text": embedded_json(reply.text) or ""}) for reply in replies]
        inner = self.answer(case, cut_out)
        return not isinstance(inner, Unparsed) and not self.differences(case, inner)


class TextGrader(_WrittenGrader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        reply = self.last_reply(case, replies)
        answer = parse_text_answer(reply, self.criteria, self.quirks.first_group_only)
        return self._respelled(case, answer) if isinstance(answer, str) else answer

    def _respelled(self, case: Question, answer: str) -> str:
        """JSON that equals an expected list or object, in the layout in which that is compared."""
        wanted = [right for right in case.right_answers if isinstance(right, dict | list)]
        if wanted and self.criteria.compare in ("exact", "text") and not self.quirks.json_as_text:
            with suppress(JsonError):
                given = exact_key(self.criteria.as_compared(loads(answer, Spelled)))
                for right in wanted:
                    if exact_key(self.criteria.as_compared(right)) == given:
                        return as_text(right)
        return answer

    def right_answers(self, case: Question) -> list[Any]:
        return [as_free_text(right, self.criteria) for right in case.right_answers]

    def _declined(self, answer: Any) -> Unparsed | None:
        """Without `extract`, any prose is an answer, so a refusal shows only by being wrong."""
        return None if self.criteria.extract or self.criteria.score_unfinished else refusal(answer)

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        if not self._forgives or (isinstance(answer, Unparsed) and answer.label != "no_answer"):
            return False
        readings = [answer]
        if replies:  # decoration may also have led `extract` astray
            text = undecorated(self.last_reply(case, replies).text)
            readings.append(self.answer(case, [as_reply({"text": text})]))
        return self._forgiven(case, readings, free_text=True)


# ---- harness/core/literals.py ----
"""A cursor over a model's text, which reads JSON and the looser literals of some call formats.

Nothing is ever evaluated: what is not a plain literal is a Misread.
"""

import json
import re
from typing import Any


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


# ---- harness/core/call_formats.py ----
"""How model families write tool calls, and the reader of them all.

The text alone says which format it is in, so nothing that a run merely states decides a grade.
Text outside the marks is prose. A call that is faulty is reported, and never repaired.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any


MOST_CALLS = 200

Call = JsonObject  # its `name` and its `arguments`
Functions = dict[str, JsonObject]  # the parameters' schema of each tool, by name
_Calls = Iterator[Call]
_TOOL = r"([^\s<>()\[\]{},=\"']+)"


class NoCall(Misread):
    """It is JSON, but not a name with an object of arguments."""


def functions_of(tools: Sequence[JsonObject] | None) -> Functions:
    functions = (tool.get("function", tool) for tool in tools or ())
    return {function["name"]: function.get("parameters") or {} for function in functions}


def _call(name: Any, arguments: Any) -> Call:
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise NoCall("a call needs a name, and an object as its arguments")
    return {"name": name, "arguments": arguments}


def _json_calls(cursor: Cursor, functions: Functions) -> _Calls:
    value = cursor.json()
    for each in value if isinstance(value, list) else [value]:
        call = each if isinstance(each, dict) else {}
        arguments = call.get("arguments", call.get("parameters"))
        yield _call(call.get("name", call.get("tool_name")), arguments)


def _json_after(header: str) -> Callable[[Cursor, Functions], _Calls]:
    def read(cursor: Cursor, functions: Functions) -> _Calls:
        yield _call(cursor.needs(header, "its name")[1], cursor.json())

    return read


def _python_calls(cursor: Cursor, functions: Functions) -> _Calls:
    cursor.needs(r"\[", "its opening bracket")
    first = True
    while cursor.goes_on(r"\]", first=first):
        yield _call(cursor.needs(rf"{_TOOL}\(", "its name")[1], cursor.members("=", r"\)"))
        first = False


def _gemma_call(cursor: Cursor, functions: Functions) -> _Calls:
    yield _call(cursor.needs(rf"call:{_TOOL}", "its name")[1], cursor.literal())


def _tagged(header: str, argument: str, end: str) -> Callable[[Cursor, Functions], _Calls]:
    """Each argument is bare text between tags, so only its schema says what type it has."""

    def read(cursor: Cursor, functions: Functions) -> _Calls:
        name, arguments = cursor.needs(header, "its name")[1], dict[str, Any]()
        properties = functions.get(name, {}).get("properties", {})
        while found := cursor.takes(argument):
            add_once(arguments, found[1], _typed_by(properties.get(found[1]), found[2]))
        cursor.needs(end, "its closing tag")
        yield _call(name, arguments)

    return read


def _typed_by(schema: Any, text: str) -> Any:
    types = schema_types(schema)
    if "string" in types and not ("null" in types and text in ("null", "None")):
        return text
    for read in (Cursor.json, Cursor.literal):
        with suppress(Misread):
            value = read(cursor := Cursor(text))
            if cursor.sees(r"\Z"):
                return value
    return text


def schema_types(schema: Any) -> set[str]:
    """Those that a schema names itself, or in its alternatives."""
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    types = {named} if isinstance(named, str) else set(named)
    if any(isinstance(value, str) for value in schema.get("enum", ())):
        types.add("string")
    return types.union(*map(schema_types, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]))


@dataclass(frozen=True)
class CallFormat:
    opens: str  # empty: the call is the whole reply
    begins: str  # a pattern for what follows, which tells apart formats with one mark
    read: Callable[[Cursor, Functions], _Calls]
    closes: str = ""


_PARAMETERS = _tagged(
    rf"<function={_TOOL}>", r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", "</function>"
)
_KEYS_AND_VALUES = _tagged(_TOOL, r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>", "")
_HARMONY = _json_after(rf"{_TOOL}(?:[\w ]|<\|(?:channel|constrain)\|>)*+<\|message\|>")
_MISTRAL = _json_after(rf"{_TOOL}(?:\[CALL_ID\]\w*)?\[ARGS\]")
_LLAMA = r'\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"parameters":'

CALL_FORMATS = {
    "Hermes": CallFormat("<tool_call>", r"[{\[]", _json_calls, "</tool_call>"),
    "Qwen3-Coder": CallFormat("<tool_call>", "<function=", _PARAMETERS, "</tool_call>"),
    "GLM": CallFormat("<tool_call>", "", _KEYS_AND_VALUES, "</tool_call>"),
    "Seed-OSS": CallFormat("<seed:tool_call>", "", _PARAMETERS, "</seed:tool_call>"),
    "Granite 3": CallFormat("<|tool_call|>", "", _json_calls),
    "Gemma 4": CallFormat("<|tool_call>", "", _gemma_call, "<tool_call|>"),
    "LFM2": CallFormat("<|tool_call_start|>", "", _python_calls, "<|tool_call_end|>"),
    "Mistral Nemo": CallFormat("[TOOL_CALLS]", r"\[", _json_calls),
    "Mistral": CallFormat("[TOOL_CALLS]", "", _MISTRAL),
    "gpt-oss": CallFormat("to=functions.", "", _HARMONY),
    "Command R": CallFormat("<|START_ACTION|>", "", _json_calls, "<|END_ACTION|>"),
    "Nemotron": CallFormat("<TOOLCALL>", "", _json_calls, "</TOOLCALL>"),
    "Apriel": CallFormat("<tool_calls>", "", _json_calls, "</tool_calls>"),
    "Llama 3, tagged": CallFormat("<|python_tag|>", "", _json_calls),
    "Llama 3": CallFormat("", _LLAMA, _json_calls),
    "Python": CallFormat("", r"\[\s*[A-Za-z_][\w.-]*\((?:\)|\s*\w+\s*=)", _python_calls),
}
_MARKS = re.compile("|".join(re.escape(each.opens) for each in CALL_FORMATS.values() if each.opens))
# No server would take this for a call, so no application would get one.
_UNMARKED = re.compile(r'\s*(?:```\w*\s*)?\[?\s*\{\s*"name":\s*"[^"]*",\s*"arguments":')


@dataclass
class Reading:
    calls: list[Call] = field(default_factory=list)  # those that are sound
    faults: list[Misread] = field(default_factory=list)
    format: str | None = None  # of the first call


def read_calls(reply: Reply, functions: Functions) -> Reading:
    """What a server has parsed, if it has; or else what the text holds."""
    if not reply.tool_calls:
        return calls_in(reply.text, functions)
    reading = Reading()
    for call in reply.tool_calls:
        try:
            cursor = Cursor(call.arguments.strip() or "{}")  # some servers send none as ""
            arguments = cursor.json()
            cursor.needs(r"\Z", "an end after its arguments")
            reading.calls.append(_call(call.name, arguments))
        except Misread as fault:
            reading.faults.append(fault)
    return reading


def calls_in(text: str, functions: Functions) -> Reading:
    reading, cursor = Reading(), Cursor(text)
    if len(text) > RESPONSE_CHARS:
        return Reading(faults=[Misread("the reply is longer than the limit")])
    while _read_one("", cursor, functions, reading) and cursor.takes(";"):
        pass
    while mark := _MARKS.search(text, cursor.at):
        if len(reading.calls) + len(reading.faults) >= MOST_CALLS:
            reading.faults.append(Misread(f"it has more than {MOST_CALLS} calls"))
            break
        cursor.at = mark.end()
        _read_one(mark[0], cursor, functions, reading)
    if not (reading.calls or reading.faults) and _UNMARKED.match(text):
        reading.faults.append(Misread("a call lacks the marks of its format"))
    return reading


def _read_one(mark: str, cursor: Cursor, functions: Functions, reading: Reading) -> bool:
    """Whether any format begins there."""
    for name, form in CALL_FORMATS.items():
        if form.opens == mark and cursor.sees(form.begins):
            reading.format = reading.format or name
            try:
                calls = list(form.read(cursor, functions))
                cursor.needs(re.escape(form.closes), "its closing tag")
                reading.calls += calls
            except Misread as fault:
                reading.faults.append(fault)
            return True
    return False


# ---- harness/core/calls.py ----
"""The grader of tool calls: were they well formed, to the right tools, with the right arguments?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any


SHAPE, TOOL, ARGUMENTS = "shape", "tool", "arguments"
_BREAKS_SCHEMA = "(what the tool's schema allows)"


class CallsGrader(Grader[G]):
    """An answer is a list of calls. Prose is no call, and prose beside calls is not graded."""

    CHECKS = (SHAPE, TOOL, ARGUMENTS)

    def field_names(self, case: Question) -> list[str]:
        return [SHAPE, TOOL, ARGUMENTS] if case.expected else [SHAPE, TOOL]

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        reading = read_calls(self.last_reply(case, replies), functions_of(case.tools))
        return self._flaw(replies[-1], reading) or reading.calls

    def _flaw(self, reply: Reply, reading: Reading) -> Unparsed | None:
        if cut := cut_short(reply):  # another call might have followed
            return cut
        if reading.faults:
            return Unparsed("malformed", "malformed_call", str(reading.faults[0]))
        return None

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        return self._graded(case, answer, None)

    def _graded(self, case: Question, calls: list[Call], flaw: Unparsed | None) -> G:
        wrong = self.differences(case, calls)
        checks = self._checks(case, wrong) | {SHAPE: flaw is None}
        added = self.assess(case, calls, checks)
        checks |= added.get("checks", {})
        labels = {*added.get("labels", ()), *self._labels(case, calls, wrong)}
        correct = self._passes(checks) if self.criteria.score else not wrong
        return self.new_grade(
            outcome="correct" if correct else flaw.outcome if flaw else "wrong",
            checks=checks,
            labels=sorted(labels if flaw is None else [flaw.label]),
            measures={name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()},
            reason=flaw.reason if flaw and not correct else None,
        )

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        passed = {SHAPE: True, TOOL: not _misnamed(wrong), ARGUMENTS: not wrong}
        return {name: passed[name] for name in self.field_names(case)}

    def _labels(self, case: Question, calls: list[Call], wrong: list[Place]) -> Iterator[str]:
        if not _misnamed(wrong):
            yield from map(_fault_of, wrong)
            return
        expected, called = wrong[0].values
        if not called:
            yield "no_call"
        elif set(called) - functions_of(case.tools).keys():
            yield "unknown_tool"
        elif len(called) == len(expected):
            yield "wrong_tool"
        else:
            yield "extra_call" if len(called) > len(expected) else "missing_call"

    def differences(self, case: Question, answer: Any) -> list[Place]:
        found = (self._against(case, right, answer) for right in self.right_answers(case))
        return min(found, key=lambda wrong: (_misnamed(wrong), len(wrong)))

    def _against(self, case: Question, right: list[Call], calls: list[Call]) -> list[Place]:
        """One place for the tools' names, if those differ; or else one for each wrong argument."""
        names = [[call["name"] for call in side] for side in (right, calls)]
        in_order = self.criteria.calls == "in_order"
        if names[0] != names[1] and (in_order or sorted(names[0]) != sorted(names[1])):
            return [Place((TOOL,), "", Rule(), names, True)]
        wrong = {
            (row, column): self._arguments(case, want, call)
            for row, want in enumerate(right)
            for column, call in enumerate(calls)
            if want["name"] == call["name"] and (row == column or not in_order)
        }
        rows = range(len(right))
        paired = self._paired([[c for c in rows if wrong.get((r, c)) == []] for r in rows])
        places = []
        for row in rows:
            if row not in paired:
                free = (c for c in rows if (row, c) in wrong and c not in paired.values())
                paired[row] = min(free, key=lambda column: len(wrong[row, column]))
                call = (names[0][row], row) if len(right) > 1 else (names[0][row],)
                places += [at._replace(steps=call + at.steps) for at in wrong[row, paired[row]]]
        return places

    def _paired(self, fits: list[list[int]]) -> dict[int, int]:
        """Each expected call that has a right one, and which."""
        return best_pairs(fits)

    def _arguments(self, case: Question, want: Call, call: Call) -> list[Place]:
        criteria, given = self.criteria_of(call["name"]), call["arguments"]
        if wrong := differences(want["arguments"], given, criteria):
            return wrong
        # A lenient rule must not pass what the application could not take.
        schema = criteria.as_compared(functions_of(case.tools).get(call["name"], {}))
        given = criteria.as_compared(given)
        with criteria.deadline("A pattern in a tool's schema"):
            fits = criteria.compare == "ignore" or valid(given, schema, schema, self.quirks)
        return [] if fits else [Place((), "", Rule(), (_BREAKS_SCHEMA, given), True)]

    def criteria_of(self, name: str) -> Criteria:
        """A rule is for an argument of any tool, as `city`, or of one, as `weather.city`."""
        rules, prefix = self.criteria.fields, f"{name}."
        own = {key.removeprefix(prefix): rules[key] for key in rules if key.startswith(prefix)}
        return replace(self.criteria, fields={**rules, **own})


def _misnamed(wrong: list[Place]) -> bool:
    return bool(wrong) and wrong[0].steps == (TOOL,) and isinstance(wrong[0].values[0], list)


def _fault_of(wrong: Place) -> str:
    expected, observed = wrong.values
    if expected is _BREAKS_SCHEMA:
        return "schema_violation"
    if expected is ...:
        return "extra_argument"
    return "missing_argument" if observed is ... else "wrong_argument"


# ---- harness/core/bfcl.py ----
"""Tool calls as the Berkeley Function Calling Leaderboard judges them, oddities included.

A case's one accepted answer lists each parameter's possible values, where "" means that it may be
left out. They are kept as JSON text, since 1 and 1.0 are judged apart and have the same digest.
"""

from collections.abc import Sequence
from typing import Any


ANY_TOOL = "*"  # as the name of the one expected call: any calls are right

_PYTHON_TYPES = {"integer": int, "float": float, "boolean": bool, "dict": dict}
_PYTHON_TYPES |= {"string": str, "any": str, "array": list, "tuple": list}
_UNSEEN = str.maketrans("'", '"', " ,./-_*^")


class BfclGrader(CallsGrader[G]):
    """Only the calls that can be read count, so a faulty one passes where none is expected."""

    def field_names(self, case: Question) -> list[str]:
        return [n for n in super().field_names(case) if n != ARGUMENTS or not _takes_any(case)]

    def right_answers(self, case: Question) -> list[Any]:
        return case.right_answers[-1:]

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        return _counted(read_calls(self.last_reply(case, replies), functions_of(case.tools)))

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        reading = read_calls(self.last_reply(case, replies), functions_of(case.tools))
        return self._graded(case, _counted(reading), self._flaw(replies[-1], reading))

    def _against(self, case: Question, right: list[Call], calls: list[Call]) -> list[Place]:
        return [] if calls and _takes_any(case) else super()._against(case, right, calls)

    def _paired(self, fits: list[list[int]]) -> dict[int, int]:
        """Each takes the first that fits, even if a later one needs it."""
        paired: dict[int, int] = {}
        for row, columns in enumerate(fits):
            if free := [column for column in columns if column not in paired.values()]:
                paired[row] = free[0]
        return paired

    def _arguments(self, case: Question, want: Call, call: Call) -> list[Place]:
        possible, given = want["arguments"], call["arguments"]
        if isinstance(possible, str):
            possible = loads(possible)
        else:
            possible = {key: [value] for key, value in possible.items()}
        schema = functions_of(case.tools)[call["name"]]
        required, declared = schema.get("required", []), schema.get("properties", {})
        wrong = []
        for key in dict.fromkeys([*possible, *required, *given]):
            if key in given:
                known = key in possible and key in declared
                passes = known and _is_possible(given[key], possible[key], declared[key])
            else:
                passes = key not in required and "" in possible[key]
            if not passes:
                values = [each for each in possible.get(key, ()) if each != ""] or [ABSENT]
                shown = values[0] if len(values) == 1 else {"any of": values}
                wrong.append(Place((key,), key, Rule(), (shown, given.get(key, ABSENT)), True))
        return wrong


def _takes_any(case: Question) -> bool:
    return [call["name"] for call in case.expected] == [ANY_TOOL]


def _counted(reading: Reading) -> list[Call]:
    """What is not JSON is passed over, but JSON that is no call voids the reply."""
    return [] if any(isinstance(fault, NoCall) for fault in reading.faults) else reading.calls


def _type_of(value: Any) -> type:
    return float if isinstance(value, float) else type(value)


def _listed_type(possible: list[Any]) -> type | None:
    return next((_type_of(each) for each in possible if each != ""), None)


def _is_possible(value: Any, possible: list[Any], schema: JsonObject) -> bool:
    declared, listed = _PYTHON_TYPES.get(schema.get("type", "any")), _listed_type(possible)
    inner = _PYTHON_TYPES.get(schema.get("items", {}).get("type")) if declared is list else None
    given = float if declared is float and type(value) is int else _type_of(value)
    if given is not declared or (inner and not _items_fit(value, possible, inner)):
        # Where the listed values are not of the declared type, they are the names of variables.
        return given is listed and given is not declared and value in possible
    if listed not in (None, declared):
        return value in possible
    if declared is dict:
        return any(_has_members(value, each) for each in possible)
    if declared is not list:
        return _blurred(value) in map(_blurred, possible)
    lists = [each for each in possible if isinstance(each, list | str) and len(each) == len(value)]
    if inner is dict:
        return any(all(map(_has_members, value, each)) for each in lists)
    return any(list(map(_blurred, value)) == list(map(_blurred, each)) for each in lists)


def _items_fit(items: list[Any], possible: list[Any], declared: type) -> bool:
    """Within a list, an integer does not pass for a float. Any list passes where "" is listed."""
    types = set(map(_type_of, items))
    return any(
        not isinstance(each, list) or types <= {declared, _listed_type(each)} for each in possible
    )


def _has_members(value: Any, possible: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(possible, dict)):
        return False
    listed = {key: each if isinstance(each, list | str) else [] for key, each in possible.items()}
    return all(key in value or "" in listed[key] for key in listed) and all(
        _blurred(item) in map(_blurred, listed.get(key, ())) for key, item in value.items()
    )


def _blurred(value: Any) -> Any:
    return value.translate(_UNSEEN).lower() if isinstance(value, str) else value


# ---- harness/core/instructions.py ----
"""The 25 kinds of instruction of IFEval (Zhou et al., 2023), under their published names.

Each takes a reply and then its arguments. An argument is text, never a pattern, and the time that
a check takes grows only as the reply does.
"""

import json
import re
from collections.abc import Callable
from itertools import accumulate


RELATIONS = ("at least", "less than")

_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}
_JSON_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_JSON_DEPTH = 200  # far below the depth at which any Python's parser gives up


def _within(count: int, relation: str, bound: int) -> bool:
    return count >= bound if relation == "at least" else count < bound


def _has_keywords(text: str, keywords: list[str]) -> bool:
    """Has each of them, in any case, even within a word."""
    lower = lowered(text)
    return all(lowered(keyword) in lower for keyword in keywords)


def _keyword_count(text: str, keyword: str, relation: str, frequency: int) -> bool:
    """Has the keyword so often, in any case, even within a word."""
    return _within(lowered(text).count(lowered(keyword)), relation, frequency)


def _avoids(text: str, forbidden_words: list[str]) -> bool:
    """Has none of them as a whole word, in any case."""
    lower = lowered(text)
    return not any(has_word(lower, lowered(word)) for word in forbidden_words)


def _letter_count(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    """Has that character so often."""
    return _keyword_count(text, letter, let_relation, let_frequency)


def _in_language(text: str, language: str, *, detect: Detector) -> bool:
    """Is mostly in the language with that code, such as `de`. A few words may not tell."""
    return language in detect(text)


def _sentences(text: str, relation: str, num_sentences: int) -> bool:
    """Has so many sentences. A line break ends none, and a list's `1.` is one."""
    return _within(sentence_count(text), relation, num_sentences)


def _word_count(text: str, relation: str, num_words: int) -> bool:
    """Has so many runs of letters and digits. `It's` is two."""
    return _within(len(words_in(text)), relation, num_words)


def divided(text: str, divider: str) -> list[str]:
    """The parts between dividers; none at all if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _paragraphs(text: str, num_paragraphs: int) -> bool:
    """Has exactly so many parts between `***`."""
    return len(divided(text, "***")) == num_paragraphs


def opening(text: str, nth_paragraph: int) -> tuple[int, str | None]:
    """How many paragraphs there are, and the first word of that one, if it is there."""
    parts = [part.strip() for part in text.split("\n\n")]
    if not any(parts[nth_paragraph - 1 : nth_paragraph]):
        return sum(map(bool, parts)), None
    word = parts[nth_paragraph - 1].split()[0].lstrip("'").lstrip('"')
    return sum(map(bool, parts)), re.split("[.,?!'\"]", word)[0]


def _paragraph_opens(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    """Has so many paragraphs between empty lines, and the nth opens with that word."""
    count, word = opening(text, nth_paragraph)
    return count == num_paragraphs and word is not None and lowered(word) == lowered(first_word)


def placeholder_count(text: str) -> int:
    return re.findall(r"\[[^\]\n]*+(\]?)", text).count("]")


def _placeholders(text: str, num_placeholders: int) -> bool:
    """Has at least so many `[placeholders]`."""
    return placeholder_count(text) >= num_placeholders


def _postscript(text: str, postscript_marker: str) -> bool:
    """Has that marker, such as `P.S.`."""
    pattern = _POSTSCRIPTS.get(postscript_marker) or re.escape(lowered(postscript_marker))
    return re.search(pattern, lowered(text)) is not None


def bullet_count(text: str) -> int:
    starts = (re.findall(rf"(?m)^[^\S\n]*+{mark}.*", text) for mark in (r"\*[^*]", "-"))
    return sum(map(len, starts))


def _bullets(text: str, num_bullets: int) -> bool:
    """Has exactly so many lines that open with `-` or a single `*`."""
    return bullet_count(text) == num_bullets


def _gives_verdict(text: str) -> bool:
    """Has `My answer is yes.`, or the same with `no` or `maybe`."""
    return any(verdict in text for verdict in _VERDICTS)


def highlight_count(text: str) -> int:
    spans = (re.findall(rf"{stars}([^\n*]*+){stars}", text) for stars in (r"\*", r"\*\*"))
    return sum(bool(span.strip()) for found in spans for span in found)


def _highlights(text: str, num_highlights: int) -> bool:
    """Has at least so many `*highlights*`."""
    return highlight_count(text) >= num_highlights


def section_count(text: str, heading: str) -> int:
    return len(re.findall(re.escape(settled(heading)) + r"\s?\d+", settled(text)))


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    """Has at least so many headings of that word and a number, such as `Day 1`."""
    return section_count(text, section_spliter) >= num_sections


def unfenced(text: str) -> str:
    return re.sub(r"\A```(?:json|Json|JSON)?", "", text.strip()).removesuffix("```").strip()


def _is_all_json(text: str) -> bool:
    """Is all JSON, in a code fence or not."""
    text = unfenced(text)
    brackets = re.findall(r"[\[\]{}]", _JSON_TEXT.sub("", text))
    if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > _JSON_DEPTH:
        return False
    try:
        json.loads(text, parse_int=str, parse_constant=int)  # int() refuses NaN and Infinity
    except ValueError:
        return False
    return True


def _has_title(text: str) -> bool:
    """Has a `<<title>>`."""
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def _two_responses(text: str) -> bool:
    """Is two different texts with `******` between them."""
    parts = divided(text, "******")
    return len(parts) == len(set(parts)) == 2


def _repeats(text: str, prompt_to_repeat: str) -> bool:
    """Starts with that text, in any case."""
    return lowered(text.strip()).startswith(lowered(prompt_to_repeat))


def _ends_with(text: str, end_phrase: str) -> bool:
    """Ends with that text, in any case."""
    return lowered(text.strip().strip('"')).endswith(lowered(end_phrase))


def _is_quoted(text: str) -> bool:
    """Is all within double quotes."""
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


def _capitals(text: str, capital_relation: str, capital_frequency: int) -> bool:
    """Has so many words in capitals."""
    return _within(capital_words(text), capital_relation, capital_frequency)


def _upper_english(text: str, *, detect: Detector) -> bool:
    """Is in English, and all in capitals."""
    return settled(text).isupper() and "en" in detect(text)


def _lower_english(text: str, *, detect: Detector) -> bool:
    """Is in English, and all in lower case."""
    return settled(text).islower() and "en" in detect(text)


def _no_comma(text: str) -> bool:
    """Has no comma."""
    return "," not in text


BY_LANGUAGE = (_in_language, _upper_english, _lower_english)  # these take a detector too
INSTRUCTIONS: dict[str, Callable[..., bool]] = {
    "keywords:existence": _has_keywords,
    "keywords:frequency": _keyword_count,
    "keywords:forbidden_words": _avoids,
    "keywords:letter_frequency": _letter_count,
    "language:response_language": _in_language,
    "length_constraints:number_sentences": _sentences,
    "length_constraints:number_words": _word_count,
    "length_constraints:number_paragraphs": _paragraphs,
    "length_constraints:nth_paragraph_first_word": _paragraph_opens,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:constrained_response": _gives_verdict,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:json_format": _is_all_json,
    "detectable_format:title": _has_title,
    "combination:two_responses": _two_responses,
    "combination:repeat_prompt": _repeats,
    "startend:end_checker": _ends_with,
    "startend:quotation": _is_quoted,
    "change_case:capital_word_frequency": _capitals,
    "change_case:english_capital": _upper_english,
    "change_case:english_lowercase": _lower_english,
    "punctuation:no_comma": _no_comma,
}


# ---- harness/core/following.py ----
"""The grader of replies that have no one right text, and must follow a case's instructions."""

from collections.abc import Sequence
from typing import Any



def short_name(instruction: JsonObject) -> str:
    """Without the group that IFEval puts it in."""
    return str(instruction["name"]).partition(":")[2]


def follows(text: str, instruction: JsonObject, detect: Detector = languages_of) -> bool:
    check, arguments = INSTRUCTIONS[instruction["name"]], instruction["arguments"]
    if check in BY_LANGUAGE:
        arguments = arguments | {"detect": detect}
    return bool(text.strip()) and check(settled_form(text), **arguments)


def follows_loosely(text: str, instruction: JsonObject, detect: Detector = languages_of) -> bool:
    """Also without its first line, its last or both, and each of those without its `*`."""
    lines = text.split("\n")
    cut = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    readings = (each for whole in (text, *cut) for each in (whole, whole.replace("*", "")))
    return any(follows(reading, instruction, detect) for reading in dict.fromkeys(readings))


class InstructionsGrader(Grader[G]):
    """A case expects a list of instructions, each with a `name` and `arguments`."""

    CHECKS = ("prompt_strict", "prompt_loose")
    RATIOS = (
        ("instruction_strict", "followed_strict", "instructions"),
        ("instruction_loose", "followed_loose", "instructions"),
    )

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """With the blanks around it, which count for its lines, but not those after a thought."""
        reply = self.last_reply(case, replies)
        read = parse_text_answer(reply, self.criteria, first_group_only=False)
        if isinstance(read, Unparsed) or self.criteria.extract or reply.thinking:
            return read
        return reply.text

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        broken = [each for each in case.expected if not follows(answer, each, self.detect)]
        loosely = [each for each in broken if not follows_loosely(answer, each, self.detect)]
        checks = {"prompt_strict": not broken, "prompt_loose": not loosely}
        added = self.assess(case, answer, checks)
        checks |= added.get("checks", {})
        correct = self._passes(checks) if self.criteria.score else not broken
        measures = {name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()}
        return self.new_grade(
            outcome="correct" if correct else "wrong",
            checks=checks,
            labels=sorted({*added.get("labels", ()), *map(short_name, broken)}),
            measures=measures | _followed(case.expected, broken, loosely),
        )

    def grade_unparsed(self, case: Question, why: Unparsed, replies: Sequence[Reply] = ()) -> G:
        """It follows none of its instructions, and they all count."""
        return self.new_grade(
            outcome=why.outcome,
            checks=dict.fromkeys([*self.CHECKS, *self.criteria.checks], False),
            labels=[why.label],
            measures=_followed(case.expected, case.expected, case.expected),
            reason=why.reason,
        )


def _followed(asked: list[Any], broken: list[Any], loosely: list[Any]) -> dict[str, int]:
    return {
        "instructions": len(asked),
        "followed_strict": len(asked) - len(broken),
        "followed_loose": len(asked) - len(loosely),
    }


# ---- harness/core/scores.py ----
"""The graders of log-probabilities: the likeliest choice, and how likely a text is."""

from collections.abc import Sequence
from typing import Any


SIZES = ("words", "bytes")
UNSCORED = Unparsed("malformed", "no_logprobs", "it lacks a log-probability for each scored text")


class ChoiceGrader(Grader[G]):
    CHECKS = ("acc", "acc_norm")

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The index of the choice that the score picks."""
        scored = self.scores(case, replies[-1])
        return self.chosen(case, scored) if scored else UNSCORED

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        if not (scored := self.scores(case, replies[-1])):
            return self.grade_unparsed(case, UNSCORED)
        right = case.right_answers
        checks = {name: self.chosen(case, scored, name) in right for name in self.CHECKS}
        outcome = "correct" if checks[self.deciding_check] else "wrong"
        return self.new_grade(outcome=outcome, checks=checks, labels=[], measures={})

    @property
    def deciding_check(self) -> str:
        return "acc_norm" if "acc_norm" in self.criteria.score else "acc"

    def scores(self, case: Question, reply: Reply) -> Sequence[Any] | None:
        """One for each choice. None if the reply has any other number."""
        scored = reply.choices
        return scored if scored and len(scored) == len(case.choices or ()) else None

    def merits(self, case: Question, scored: Sequence[Any], check: str) -> list[float]:
        """What `check` ranks the choices by. After a blank, one ending is scored for them all."""
        if check == "acc" or self.fills_blank:
            return [each.logprob for each in scored]
        lengths = (max(1, len(choice)) for choice in case.choices or ())
        return [each.logprob / length for each, length in zip(scored, lengths, strict=True)]

    def chosen(self, case: Question, scored: Sequence[Any], check: str = "") -> int:
        """The index that `check` picks, or else the score. A tie goes to the first."""
        ranked = self.merits(case, scored, check or self.deciding_check)
        return ranked.index(max(ranked))


class PerplexityGrader(Grader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """The score of the text."""
        scored = replies[-1].choices or ()
        return scored[0] if len(scored) == 1 else UNSCORED

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        if not is_size(scored := getattr(answer, "size", None) or case.expected):
            return self.grade_unparsed(case, UNSCORED)
        measures = {"logprob": round(answer.logprob, DECIMALS), "tokens": answer.tokens}
        measures |= {size: scored[size] for size in SIZES}
        if unscored := getattr(answer, "unscored", None):
            measures |= {size: max(1, scored[size] - unscored.get(size, 0)) for size in SIZES}
        return self.new_grade(outcome="measured", checks={}, labels=[], measures=measures)


def is_size(expected: Any) -> bool:
    """Whether it is what a perplexity case expects: the words and bytes of its text."""
    return (
        isinstance(expected, dict)
        and expected.keys() == set(SIZES)
        and all(type(size) is int and 0 <= size < 2**53 for size in expected.values())
    )


# ---- harness/core/standalone.py ----
"""The grader where the harness is not installed: from a suite's stored tables, with no library."""

from functools import partial
from types import SimpleNamespace
from typing import Any


# By a suite's method, and whether it has a schema.
GRADERS: dict[tuple[str, bool], type[Grader[Any]]] = {
    ("generate", True): JsonGrader,
    ("generate", False): TextGrader,
    ("likelihood", False): ChoiceGrader,
    ("perplexity", False): PerplexityGrader,
}
# By `form_of`, where a suite has one.
FORM_GRADERS: dict[str | None, type[Grader[Any]]] = {
    "any_order": CallsGrader,
    "in_order": CallsGrader,
    "bfcl": BfclGrader,
    "instructions": InstructionsGrader,
}


def form_of(grading: JsonObject) -> str | None:
    """What [grading] says that the answer is, where the method and the schema do not tell."""
    return "instructions" if grading.get("compare") == "instructions" else grading.get("calls")


def method_of(config: JsonObject) -> str:
    return str(config.get("settings", {}).get("method", "generate"))


def standalone_grader(
    config: JsonObject,
    schema: JsonObject | None,
    quirks: GradingQuirks,
    language_tables: JsonObject | None = None,
) -> Grader[JsonObject]:
    """`config` is a snapshot's suite.toml. It has no nested checks, and runs no rules.py."""
    prompt = config.get("prompt", {})
    schemas = [] if schema is None else [schema]
    if schema and prompt.get("steps"):
        schemas = [only_fields(schema, step["fields"]) for step in prompt["steps"]]
    of_form = FORM_GRADERS.get(form_of(config.get("grading", {})))
    return (of_form or GRADERS[method_of(config), bool(schemas)])(
        criteria=Criteria.of(config.get("grading", {}), quirks),
        quirks=quirks,
        schema=schema,
        validators=[partial(_fault, each, quirks) for each in schemas],
        fills_blank=bool(prompt.get("blank")),
        nested=lambda expected: (),
        assess=lambda case, answer, checks: {},
        new_grade=dict,
        language_tables=language_tables,
    )


def as_question(case: JsonObject) -> Any:
    """From a case as it is stored."""
    right = [case["expected"], *case.get("accept", ())]
    offered = {key: case.get(key) for key in ("input", "choices", "tools")}
    return SimpleNamespace(expected=right[0], right_answers=right, **offered)


def _fault(schema: JsonObject, quirks: GradingQuirks, value: Any) -> str | None:
    if not quirks.compares_code_points:
        schema, value = composed(schema), composed(value)
    return None if valid(value, schema, schema, quirks) else "the answer breaks the schema"


# ---- harness/legacy/quirks.py ----
"""What was done otherwise under each old version. Standard library only: verify.py holds it too.

Stored files count their versions. Code looks a count up here once, and then asks for a quirk by
its name. Today's behaviour is `Quirks()`, in which every quirk is off.
"""

from math import inf
from typing import NamedTuple

GRADING_VERSION = 4  # of a new manifest
GRADING_VERSIONS = range(1, GRADING_VERSION + 1)
DIAGNOSTICS = 2  # of a new run: the labels and checks that change no outcome
DIAGNOSTIC_VERSIONS = range(1, DIAGNOSTICS + 1)


class Quirks(NamedTuple):
    # A manifest's grading version.
    drops_bracketed_rules: bool = False  # the rule of a field such as `weight [kg]` is lost
    dots_enclose: bool = False  # the field `No. of items` is taken for a part of `No`
    first_group_only: bool = False  # `extract` reads its first group, even if that took no part
    python_patterns: bool = False  # a schema's patterns are Python's, and not ECMA-262
    ignores_draft: bool = False  # every schema is read as 2020-12, where 1.0 is an integer
    requires_blank_fields: bool = False  # an optional field must be there, though its cell is blank
    keeps_cell_blanks: bool = False  # those around an answer's cell are a part of the answer
    totals_are_cases: bool = False  # a last row of "Total" and numbers is put to the model
    flattens_conversations: bool = False  # without conversation = true, messages go as JSON text
    compares_code_points: bool = False  # an accent as a character of its own makes another text
    contains_within_words: bool = False  # `contains` finds 18 in 180
    no_turkish_case: bool = False  # I folds only to i, and a dotted capital to no plain i
    checks_absent_fields: bool = False  # a case without a field passes that field's check
    grades_later_thoughts: bool = False  # only a thought that opens a reply is set aside
    loose_formats: bool = False  # `@` is an e-mail address, and a UUID may have more hyphens
    json_as_text: bool = False  # with no schema, an expected list must match to the last blank
    choices_as_typed: bool = False  # their blanks stay, and of two equal ones only one is right
    labels_as_typed: bool = False  # an expected `Spam` is not the schema's `spam`
    blank_adds_space: bool = False  # `_flower` is scored as `Sun flower`
    default_cap: bool = False  # a suite that names no max_tokens cuts answers off at 256
    always_starts: bool = False  # a scored text follows a start token, though the model has none
    rare_strata_first: bool = False  # a stratified sample takes one case of each value, at any size
    ignores_tools: bool = False  # tools.json, or a column of tools, makes no suite of tool calls
    # A run's diagnostics.
    no_lenient_label: bool = False  # for an answer that is right but for its decoration
    no_nested_checks: bool = False
    # A sweep's format.
    no_extent: bool = False  # it does not say which cases and suites it covers
    no_peak_memory: bool = False
    no_kl_interval: bool = False  # nor the number of cases behind the divergence
    rough_cases_needed: bool = False  # see power.py
    names_level_at_chance: bool = False  # even where the reference may be guessing
    any_fall_is_better: bool = False  # of a level's perplexity, however far below the reference's
    no_choosing: bool = False  # nothing about its files, its arithmetic, or which level to take
    # A bundle's edition.
    fewer_page_keys: bool = False  # see pages.py
    rank_is_tier: bool = False  # in the README's heading
    subset_unsaid: bool = False  # the heading of a score does not say that it is a subset's
    short_sweep_table: bool = False  # without the change, its interval and the cases needed
    verdict_without_thought: bool = False  # on a thinking variant whose thoughts are all empty
    missing_models_unsaid: bool = False  # those chosen in advance, of which it has no run
    sweeps_as_stored: bool = False  # an old one may name a level though its reference is at chance
    no_versions: bool = False  # it does not say that a suite was edited between two manifests
    tabs_by_digest: bool = False  # and not by when each manifest was first run
    numbered_by_rank: bool = False  # a model's attempts; and its name is never shortened
    review_by_manifest: bool = False  # and not over all the runs of a suite
    reused_votes_again: bool = False  # in a review, an answer counts in each run that has it
    no_data_document: bool = False  # the README's tables are a format too: see readmes.py


def quirks_of(
    *,
    grading_version: float = inf,
    diagnostics: float = inf,
    sweep_format: float = inf,
    edition: float = inf,
) -> Quirks:
    """Each quirk with the last version that had it. A counter left out is the newest."""
    return Quirks(
        drops_bracketed_rules=grading_version <= 1,
        dots_enclose=grading_version <= 1,
        first_group_only=grading_version <= 2,
        python_patterns=grading_version <= 2,
        ignores_draft=grading_version <= 2,
        requires_blank_fields=grading_version <= 2,
        keeps_cell_blanks=grading_version <= 3,
        totals_are_cases=grading_version <= 3,
        flattens_conversations=grading_version <= 3,
        compares_code_points=grading_version <= 3,
        contains_within_words=grading_version <= 3,
        no_turkish_case=grading_version <= 3,
        checks_absent_fields=grading_version <= 3,
        grades_later_thoughts=grading_version <= 3,
        loose_formats=grading_version <= 3,
        json_as_text=grading_version <= 3,
        choices_as_typed=grading_version <= 3,
        labels_as_typed=grading_version <= 3,
        blank_adds_space=grading_version <= 3,
        default_cap=grading_version <= 3,
        always_starts=grading_version <= 3,
        rare_strata_first=grading_version <= 3,
        ignores_tools=grading_version <= 3,
        no_lenient_label=diagnostics <= 1,
        no_nested_checks=diagnostics <= 1,
        no_extent=sweep_format <= 1,
        no_peak_memory=sweep_format <= 1,
        no_kl_interval=sweep_format <= 1,
        rough_cases_needed=sweep_format <= 1,
        names_level_at_chance=sweep_format <= 2,
        any_fall_is_better=sweep_format <= 2,
        no_choosing=sweep_format <= 2,
        fewer_page_keys=edition <= 1,
        rank_is_tier=edition <= 1,
        subset_unsaid=edition <= 1,
        short_sweep_table=edition <= 1,
        verdict_without_thought=edition <= 2,
        missing_models_unsaid=edition <= 2,
        sweeps_as_stored=edition <= 2,
        no_versions=edition <= 2,
        tabs_by_digest=edition <= 2,
        numbered_by_rank=edition <= 2,
        review_by_manifest=edition <= 2,
        reused_votes_again=edition <= 2,
        no_data_document=edition <= 2,
    )


# ---- harness/publish/errata_checks.py ----
"""That a bundle shows its suites' versions and errata as its runs hold them. It is in verify.py."""

import re
from collections.abc import Iterable, Iterator
from typing import Any



def check_histories(runs: list[Versioned], histories: list[JsonObject]) -> Iterator[str]:
    """`histories` is what the page's data says of versions."""
    held = {run.info["manifest"]: run for run in runs}
    versions = [version for history in histories for version in history["versions"]]
    listed = {digest for each in versions for digest in each["manifests"] + each["drafts"]}
    for digest, run in held.items():
        if run.name and digest not in listed:
            yield f"index.html does not show version {run.name} of {run.info['suite']}"
    for history in histories:
        before: Versioned | None = None
        for version in history["versions"]:
            first, *others = (held[digest] for digest in version["manifests"])
            names = {run.name or "1" for run in (first, *others)}
            late = before and version_order(before.name) > version_order(first.name)
            drafts = (amendments(held[d].outline, first.outline) for d in version["drafts"])
            if late or any(drafts) or names != {version["name"].partition(" ")[0]}:
                yield f"index.html misplaces version {version['name']} of {history['suite']}"
            if any(version[key] != due for key, due in _since(before, first).items()):
                yield f"index.html misstates the changes or errata of version {version['name']}"
            before = first
        if history["current"] != history["versions"][-1]["name"]:
            yield f"index.html misstates which version of {history['suite']} is current"


def _since(before: Versioned | None, run: Versioned) -> JsonObject:
    changes = amendments(before.outline, run.outline) if before else []
    errata = new_errata(before.outline.errata if before else [], run.outline.errata)
    return {
        "changes": [{k: v for k, v in c._asdict().items() if k != "regrades"} for c in changes],
        "errata": [{k: e[k] for k in ("case", "part", "reason") if k in e} for e in errata],
    }


def check_overview(history: JsonObject, scores: dict[str, str], readme: str) -> Iterator[str]:
    """The README's word on which version is current, and its table of `scores`, given by run."""
    if len(history["versions"]) < 2:
        return
    text = readme.replace("\\", "")
    if f"\nVersion {history['current']} is " not in text:
        yield f"README.md does not say that version {history['current']} is current"
    # A figure that is no count of cases is left to `harness verify`.
    rows = (
        (re.escape(scores.get(id, "")) + "[^|]*" if id else "-" for id in row["runs"])
        for row in history["scores"]
    )
    if not re.search("".join(rf"\n\| .* \| {' [|] '.join(cells)} \|" for cells in rows), text):
        yield f"README.md does not show the scores of each version of {history['suite']}"


def check_reasons(histories: list[JsonObject], readme: str, wording: Any) -> Iterator[str]:
    """Whatever the words around them, the README's and the page's tables give each reason."""
    lines = (line for line in readme.split("\n") if line.startswith("| "))
    tables = (table for each in wording.get("versions", ()) for table in each["tables"])
    shown = {
        "README.md": _ends(line[2:-2].split(" | ") for line in lines),
        "index.html": _ends(row for table in tables for row in table["rows"]),
    }
    for version in (version for history in histories for version in history["versions"]):
        due = [(e.get("case"), e.get("part"), e.get("reason")) for e in version["errata"]]
        lacking = (each for each in version["changes"] if not each["reasons"])
        due += [(c["was"] or c["case"], c["part"], NO_ERRATUM) for c in lacking]
        for case, part, reason in due:
            about, said = case or f"({part})", reason or SEALED_REASON
            for file, ends in shown.items():
                if (_bare(about), _bare(said)) not in ends:
                    yield f"{file} does not give the erratum of {about} as: {said}"


def _ends(rows: Iterable[list[str]]) -> set[tuple[str, str]]:
    """Each row's case and its last cell. A case that has moved has two ids."""
    return {
        (_bare(case), _bare(row[-1])) for row in rows for case in (row[0], *row[0].split(", now "))
    }


def _bare(text: str) -> str:
    """The same with and without Markdown's escapes."""
    spelled = text.replace("\n", "n").replace("\t", "t")
    return "".join(filter(str.isprintable, re.sub(r"\\+(u[0-9a-f]{4})?", "", spelled))).strip()


# ---- harness/publish/checker.py ----
"""Check this bundle with nothing but Python 3.11 or later:  python3 -I -S verify.py

It checks every hash, that each case has one record, that each grade follows from the raw text and
that each score follows from the grades. It writes nothing, runs no other file and uses no network.
Exit status: 0 if it found nothing wrong, otherwise 1.
"""

import json
import os
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import exp, fsum, isclose, log
from pathlib import Path
from typing import Any


LEFT = [
    "intervals, ranks, sweeps, the reason given for each failure and the rest of each summary",
    "confusion matrices, and which nested fields have a check",
    "that each prompt renders its case and shots; each request's schema; each repeat's seed",
    "everything in README.md and index.html but the scores, the versions and the errata",
    "the signature, if there is one",
]


def main(bundle: Path) -> int:
    findings: list[str] = []
    left = list(LEFT)

    def collect(where: str, problems: Iterator[str]) -> None:
        try:
            findings.extend(f"{where}: {problem}" for problem in problems)
        except Exception as error:  # a damaged file is a finding, whatever it breaks
            findings.append(f"{where}: it cannot be checked: {type(error).__name__}: {error}")

    runs = sorted(path.parent.relative_to(bundle).as_posix() for path in bundle.glob("**/run.json"))
    collect("the bundle", check_hashes(bundle, unlisted="signature.dsse"))
    collect("the bundle", check_listing(bundle, runs))
    collect("the bundle", check_versions(bundle, runs))
    for run in runs:
        collect(run, check_run(bundle / run, left))
    lines = [*findings, "Left to `harness verify`:", *(f"  - {x}" for x in dict.fromkeys(left))]
    lines.append("FAILED" if findings else f"OK: hashes, grades and scores of {len(runs)} run(s).")
    for line in lines:
        print(line.encode("unicode_escape").decode())  # no control sequence reaches the terminal
    return 1 if findings else 0


def check_hashes(folder: Path, unlisted: str = "") -> Iterator[str]:
    sums = re.findall(r"([0-9a-f]{64}) [ *](.+)", read(folder / "SHA256SUMS"))
    listed, present = {name: f"sha256:{value}" for value, name in sums}, {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        for path in (Path(parent, name) for name in (*folders, *files) if name[0] != "."):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                yield f"{name} is a link"
            elif path.is_file() and path.name not in ("Thumbs.db", "desktop.ini"):
                present[name] = digest_file(path)
    for name in sorted((listed | present).keys() - {"SHA256SUMS", unlisted}):
        yield from differs(f"the hash of {name}", listed.get(name), present.get(name))


def check_listing(bundle: Path, runs: list[str]) -> Iterator[str]:
    """bundle.json, the page and the README name the runs that are here, with their scores."""
    listing = load(bundle / "bundle.json")
    yield from differs("the format", 3, listing["format"])
    here = {run: load(bundle / run / "run.json")["id"] for run in runs}
    yield from differs("the list of runs", here, listing["runs"])
    groups = embedded(bundle, "evidence")["groups"]
    shown = {run["folder"]: run["summary"] for group in groups for run in group["runs"]}
    yield from differs("the runs in index.html", runs, sorted(shown))
    for run in runs:
        status = load(bundle / run / "run.json")["status"]
        summary = load(bundle / run / "summary.json") if status == "complete" else {}
        score, cell = summary.get("score"), "stopped" if status == "stopped" else "unavailable"
        yield from differs(f"the score of {run} in index.html", score, shown[run]["score"])
        cell = "{passed}/{total}".format(**score) if score else cell
        figures, page = summary.get("perplexity"), shown[run].get("perplexity")
        yield from differs(f"the perplexity of {run} in index.html", figures, page)
        cell = figures["token_perplexity"]["value"] if figures else cell
        if f"]({run}) | {cell} " not in read(bundle / "README.md"):
            yield f"README.md does not show {run} as {cell}"


def check_versions(bundle: Path, runs: list[str]) -> Iterator[str]:
    """What changed between a suite's versions, and why, is shown as the snapshots have it."""
    histories, here, scores = embedded(bundle, "evidence").get("versions", []), {}, {}
    for folder in map(bundle.joinpath, runs):
        info, config = load(folder / "run.json"), tomllib.loads(read(folder / "suite/suite.toml"))
        if "version" in config or any(each["suite"] == info["suite"] for each in histories):
            cases, parts = (
                rows(folder / "suite/cases.jsonl"),
                load(folder / "manifest.json")["parts"],
            )
            here[info["id"]] = Versioned(
                info, config.get("version"), outline_of(config, cases, parts)
            )
            if info["status"] == "complete" and (score := load(folder / "summary.json")["score"]):
                scores[info["id"]] = "{passed}/{total} ".format(**score)
    for history in histories:
        yield from check_overview(history, scores, read(bundle / "README.md"))
    yield from check_histories(list(here.values()), histories)
    yield from check_reasons(histories, read(bundle / "README.md"), embedded(bundle, "wording"))
    listed = [each for each in load(bundle / "bundle.json")["left_out"] if "suite" in each]
    shown = [each for history in histories for each in history["left_out"]]
    ordered = ({each["id"]: each for each in side} for side in (listed, shown))
    yield from differs("the other versions that are left out", *ordered)
    for id, run in here.items():
        for earlier in false_claims(run, here):
            yield f"run {id} says that every change since run {earlier} has an erratum"


def check_run(folder: Path, left: list[str]) -> Iterator[str]:
    info, manifest = load(folder / "run.json"), load(folder / "manifest.json")
    if info["status"] != "running":  # a killed run was never sealed
        yield from check_hashes(folder)
    fixed = pick(info, "manifest", "origin", "identity", "started", "sweep", "reuse")
    yield from differs("the run's id", digest_of(fixed)[-16:], info["id"])
    outside = {"format", "digest", "source", "encodings"}
    content = digest_of(pick(manifest, *manifest.keys() - outside))
    yield from differs("the manifest's digest", content, manifest["digest"])
    yield from differs("the run's manifest", content, info["manifest"])

    suite = folder / "suite"
    config = tomllib.loads(read(suite / "suite.toml"))
    schema = load(suite / "schema.json") if (suite / "schema.json").exists() else None
    cases = rows(suite / "cases.jsonl")
    yield from check_suite(suite, config, schema, cases, manifest)

    diagnostics = info.get("diagnostics", 1)
    quirks = quirks_of(grading_version=manifest["grading_version"], diagnostics=diagnostics)
    unknown = ", ".join(sorted(unknown_keywords(schema, quirks)))
    if unknown:
        left.append(f"whether an answer to {info['suite']} breaks the schema's {unknown}")
    if "rules" in manifest["parts"]:
        left.append(f"the checks, labels and measures from the rules.py of {info['suite']}")
    tables = load(suite / LANGUAGE_TABLES) if "languages" in manifest["parts"] else None
    grader = standalone_grader(config, schema, quirks, tables)
    prompts = {case["id"]: case["request"] for case in manifest["cases"]}
    by_id = {case["id"]: case for case in cases}
    records = []
    with (folder / "records.jsonl").open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or info["status"] == "complete":
                record = json.loads(line)
                problems = [*check_record(record, info["id"], prompts[record["case"]], manifest)]
                if "grade" in record:
                    own = _as_told(grader, record["grade"], "rules" in manifest["parts"])
                    problems += check_grade(record, by_id[record["case"]], own, bool(unknown))
                yield from (f"case {record['case']}: {problem}" for problem in problems)
                records.append(pick(record, "case", "repeat", "grade"))
    if info["status"] == "complete":
        summary = load(folder / "summary.json")
        yield from check_ratios(records, summary, grader)
        yield from check_counts(records, cases, manifest, summary)


def check_suite(
    suite: Path,
    config: JsonObject,
    schema: JsonObject | None,
    cases: list[JsonObject],
    manifest: JsonObject,
) -> Iterator[str]:
    """The snapshot is what the manifest froze."""
    grading, steps = config.get("grading", {}), config.get("prompt", {}).get("steps", [])
    salts = sorted(case["salt"] for case in cases if "salt" in case)
    told = config.get("prompt", {}).get("instructions", True)
    parts = {
        "instructions": told and digest_text(read(suite / "instructions.md").removesuffix("\n")),
        "schema": schema is not None and digest_of(schema, ordered=True),
        "steps": steps and digest_of(steps),
        "shots": (suite / "shots.jsonl").exists() and digest_of(rows(suite / "shots.jsonl")),
        "languages": "languages" in grading and digest_of(load(suite / LANGUAGE_TABLES)),
        "grading": digest_of([salts, grading] if salts else grading),
        "settings": digest_of(config["settings"]),
    }
    for part, name in (("template", "prompt.j2"), ("rules", "rules.py")):
        parts[part] = (suite / name).exists() and digest_file(suite / name)
    for part, value in parts.items():
        yield from differs(f"the suite's {part}", manifest["parts"].get(part), value or None)
    yield from differs("the suite's version", manifest.get("version"), config.get("version"))
    errata = list(map(frozen_erratum, config.get("errata", ())))
    yield from differs("the suite's errata", manifest.get("errata", []), errata)
    for frozen, case in zip(manifest["cases"], cases, strict=True):
        details = digest_of(pick(case, *case.keys() - {"expected"}))
        yield from differs(f"case {frozen['id']}", frozen["details"], details)
        answer = [case["salt"], case["expected"]] if "salt" in case else case["expected"]
        yield from differs(f"{case['id']}'s answer", frozen["expected"], digest_of(answer))


def check_record(record: JsonObject, run: str, prompt: str, manifest: JsonObject) -> Iterator[str]:
    turns = [*record.get("earlier", ()), record]
    said = [turn["generation"] for turn in turns]
    content = [run, record["case"], record["repeat"], said, *pick(record, "reused").values()]
    if first := record.get("reused"):
        original = digest_of([first["run"], first["case"], first["repeat"], said])
        yield from differs("the digest of the output that it reuses", original, first["digest"])
    yield from differs("its run", run, record["run"])
    yield from differs("the digest of its output", digest_of(content), record["digest"])
    messages = list(record["request"]["messages"])
    for turn in range(1, len(turns)):  # the manifest leaves the model's earlier answers empty
        messages[-2 * turn] = {"role": "assistant", "content": ""}
    settings, request = manifest["settings"], record["request"]
    scored = [request.get("choices"), request.get("ending")]
    asked = [messages, *scored] if any(scored) else messages
    if "tools" in request:
        asked = [messages, request["tools"]]
    held = "tools" in request and settings["constrain"]
    yield from differs("its constrain_calls", held, request.get("constrain_calls", False))
    yield from differs("its prompt", prompt, digest_of(asked, ordered=True))
    others = {"constrain", "repeats", "system_role", "shots", "allow_duplicates", "uncapped"}
    if settings.get("uncapped") and request["max_tokens"] > settings["max_tokens"]:
        others.add("max_tokens")
    others |= {"messages", "answer_schema", "choices", "ending", "tools", "constrain_calls"}
    for key in sorted({*settings, *request} - others - ({"seed"} if record["repeat"] else set())):
        yield from differs(f"its {key}", settings.get(key), request.get(key))


def check_grade(
    record: JsonObject, case: JsonObject, grader: Grader[JsonObject], loose: bool
) -> Iterator[str]:
    """`loose`: a keyword of the schema that this file does not know may have failed the answer."""
    grade, question = {"measures": {}} | record["grade"], as_question(case)
    replies = [as_reply(turn["generation"]) for turn in (*record.get("earlier", ()), record)]
    if loose and grade["outcome"] == "malformed":
        due = grader.grade_unparsed(question, Unparsed("malformed", "schema_violation", ""))
    else:
        due = grader.grade(question, replies)
    correct = (each["outcome"] == "correct" for each in (due, grade))
    yield from differs("whether it is correct", *correct)
    for key in ("outcome", "checks", "measures", "labels"):
        if not (loose and key == "labels"):
            yield from differs(f"its grade: its {key}", due[key], grade[key])


def _as_told(grader: Grader[JsonObject], grade: JsonObject, has_rules: bool) -> Grader[JsonObject]:
    """The grader, taking from a stored grade its nested checks' names and what rules.py added."""
    criteria, stated = grader.criteria, grade["checks"]

    def assess(case: Any, answer: Any, built_in: dict[str, bool]) -> JsonObject:
        # A check of the score that a record leaves out must not count as passed.
        missing = {*criteria.score} - {*built_in, *grader.CHECKS}
        checks = dict.fromkeys(missing, False)
        checks |= {name: stated.get(name, False) for name in criteria.checks}
        added = pick(grade, "labels", "measures") if has_rules else {}
        return added | {"checks": checks}

    return replace(grader, nested=lambda _: [name for name in stated if "." in name], assess=assess)


def check_ratios(
    records: list[JsonObject], summary: JsonObject, grader: Grader[JsonObject]
) -> Iterator[str]:
    """Takes them out of the summary's checks, and so leaves those that count whole answers."""
    for name, *measures in grader.RATIOS:
        passed, total = (sum(r["grade"]["measures"][key] for r in records) for key in measures)
        stated = summary["checks"].pop(name, None)
        yield from differs(f"the check {name}", {"passed": passed, "total": total}, stated)


def check_counts(
    records: list[JsonObject], cases: list[JsonObject], manifest: JsonObject, summary: JsonObject
) -> Iterator[str]:
    planned = Counter((c["id"], n) for c in cases for n in range(manifest["settings"]["repeats"]))
    found = Counter((record["case"], record["repeat"]) for record in records)
    for case, repeat in (planned - found) + (found - planned):
        yield f"case {case}, repeat {repeat} has {found[case, repeat]} records"
    outcomes = Counter(record["grade"]["outcome"] for record in records)
    yield from differs("the outcomes", dict(outcomes), dict(+Counter(summary["outcomes"])))
    yield from _FIGURES.get(method_of(manifest), _check_score)(records, cases, summary)


def _check_score(
    records: list[JsonObject], cases: list[JsonObject], summary: JsonObject
) -> Iterator[str]:
    yield from differs("the perplexity", None, summary.get("perplexity"))
    correct = [record for record in records if record["grade"]["outcome"] == "correct"]
    score = {"passed": len(correct), "total": len(records)}
    yield from differs("the score", score, pick(summary["score"], *score))
    halves = Counter(case["pair"] for case in cases if "pair" in case)
    pair = {case["id"]: case.get("pair") for case in cases}
    right = Counter((pair[record["case"]], record["repeat"]) for record in correct)
    whole = sum(count == halves[name] > 1 for (name, _), count in right.items())
    yield from differs("the pairs passed", whole, summary["pairs"]["passed"])
    passed = Counter(name for r in records for name, ok in r["grade"]["checks"].items() if ok)
    stated = Counter({name: check["passed"] for name, check in summary["checks"].items()})
    yield from differs("the checks passed", dict(passed), dict(+stated))


def _check_perplexity(
    records: list[JsonObject], cases: list[JsonObject], summary: JsonObject
) -> Iterator[str]:
    yield from differs("the score", None, summary["score"])
    grades = [record["grade"] for record in records]
    if any(grade["outcome"] != "measured" for grade in grades):
        yield from differs("the perplexity", None, summary.get("perplexity"))
        return
    stated, sums = summary["perplexity"], ("logprob", "tokens", "words", "bytes")
    totals = {name: fsum(grade["measures"][name] for grade in grades) for name in sums}
    due = {"bits_per_byte": -totals["logprob"] / totals["bytes"] / log(2)}
    for unit in ("token", "word", "byte"):
        due[f"{unit}_perplexity"] = exp(min(690, -totals["logprob"] / totals[f"{unit}s"]))
    for name, total in totals.items():
        yield from differs(f"the sum of {name}", round(total, 6), stated[name])
    for name, value in due.items():  # each is stored to six digits
        if not isclose(value, stated[name]["value"], rel_tol=6e-6):
            yield from differs(name, value, stated[name]["value"])


_FIGURES = {"perplexity": _check_perplexity}  # by method, where the figure is not a score


def differs(what: str, expected: Any, observed: Any) -> Iterator[str]:
    if expected != observed:
        yield f"{what}: expected {expected}, observed {observed}"


def pick(table: JsonObject, *keys: str) -> JsonObject:
    return {key: table[key] for key in keys if key in table}


def read(path: Path) -> str:
    return path.read_bytes().decode()


def embedded(bundle: Path, name: str) -> Any:
    (block,) = re.findall(f'id="{name}">(.*?)</script>', read(bundle / "index.html"))
    return json.loads(block)


def rows(path: Path) -> list[JsonObject]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def load(path: Path) -> Any:
    return json.loads(read(path))


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
