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
