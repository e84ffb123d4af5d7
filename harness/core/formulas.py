"""compare = "formula": whether two texts spell one formula.

Terms may come in any order, and a number counts by its exact value. Nothing is expanded, cancelled
or worked out, since that is often the very task. What cannot be read in just one way is compared
token by token. So the rule can miss an equality, but does not invent one.
"""

import re
from fractions import Fraction
from typing import NamedTuple

from harness.core.latex import FUNCTIONS, JOINING_WORDS, formula_tokens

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
