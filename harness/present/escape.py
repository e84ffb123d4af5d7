"""Keep users' and models' text as text, wherever it is shown."""

import re

# Control characters but for newline and tab, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore inside a word is no markup. The rest would start a link, an emoji or a list.
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.|^[-+=]", re.IGNORECASE
)
# Where a spreadsheet may start a cell: some locales split at semicolons, whatever the quotes.
_FORMULA = re.compile(r"^(?=\s*[-=+@＝＋－＠]|[\t\n])|(?<=[;\t\n])(?==)")
_LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"{\ttfamily\char34}",  # the default encoding has a straight one in no other font
    # After the end of a row these would be its arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")


def printable(text: str) -> str:
    """`text` with whatever a terminal would act on spelled out, as JSON would spell it."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    """For a name or a cell, which must not start a line that looks like one of ours."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def markdown_text(text: str) -> str:
    """`text` on one line, with nothing that Markdown or HTML would act on."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def latex_text(text: str) -> str:
    """`text` on one line, with nothing that TeX would act on or join."""
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(str.maketrans(_LATEX)))


def spreadsheet_text(text: str) -> str:
    """`text` with an apostrophe wherever a spreadsheet would start a formula."""
    return _FORMULA.sub("'", printable(text))
