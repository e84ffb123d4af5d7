"""A report as LaTeX to `\\input`. It needs booktabs alone, and fits the standard article's page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil

from rich.cells import cell_len

from harness.present.blocks import Block, Heading, Items, Note, Table, Verbatim
from harness.present.escape import latex_text, printable
from harness.present.fitting import GAP, folded_headings, rows_of, split
from harness.present.saving import SIGNATURE

# Sizes are in characters and lines of \small type.
_COLUMN, _PAGE = 48, 72
_PAGE_IN_SMALLER_TYPE = 80
_LONGEST_CELL, _LONGEST_CROWDED_NAME = 28, 22  # a longer one folds
_LINES = 42  # of one float
_NOTE_LINE = 80
_BREAK = re.compile(r"[^\s/:-]{20}(?=[^\s/:-])|(?<=\S{3})[/:](?=[^\s\d/])")
_WITH_INTERVAL = re.compile(r"(\S+) \((\S+) to (\S+)\)")
_OPENING = rf"% {SIGNATURE}. It needs \usepackage{{booktabs}}, and XeLaTeX for non-Latin scripts."

_Piece = tuple[int, str]  # of a float, after its height


def latex(blocks: Iterable[Block]) -> str:
    parts, caption = [_OPENING], ""
    for block, following in pairwise([*blocks, None]):
        match block:
            case Heading(text, detail):
                caption = f"{text}. {detail}" if detail else text
                if not isinstance(following, Table):
                    parts += [
                        rf"\subsection*{{\raggedright {_text(text)}}}",
                        _paragraph(_text(detail)),
                    ]
            case Note(text, lead):
                parts.append(_paragraph(f"{_bold(lead)} {_text(text)}".strip()))
            case Items(title, lines):
                parts.append(_paragraph(_bold(title)))
                if lines:
                    items = (rf"\item {_text(line)}" for line in lines)
                    parts.append(_within("itemize", [r"\raggedright", *items]))
            case Verbatim(title, text):
                parts += [_paragraph(_bold(title)), _verbatim(text)]
            case Table(title):
                parts += _floats(block, ". ".join(filter(None, [title, caption])))
    return "\n\n".join(filter(None, parts)) + "\n"


def _floats(table: Table, caption: str) -> Iterator[str]:
    """One, unless it would be higher than a page."""
    headings, widths = _fitted(table, table.rows, _PAGE)
    if crowded := len(split(widths, _PAGE)) > 1:
        rows = [[max(_lines(cell), key=len) for cell in row] for row in table.rows]
        headings, widths = _fitted(table, rows, _PAGE_IN_SMALLER_TYPE)
        widths[0] = min(widths[0], _LONGEST_CROWDED_NAME)
    kind = "table*" if crowded or sum(widths) + GAP * len(widths) > _COLUMN else "table"
    pieces = [
        piece
        for part in split(widths, _PAGE_IN_SMALLER_TYPE if crowded else _PAGE)
        for piece in _tabulars(table, headings, widths, part, stacked=crowded)
    ]
    for text, mark in table.notes:
        note = rf"{{\footnotesize\raggedright {_raised(mark)}{_text(text)}\par}}"
        pieces.append((1 + len(text) // _NOTE_LINE, note))
    pages: list[list[_Piece]] = [[]]
    for piece in pieces:
        if pages[-1] and sum(height for height, _ in pages[-1]) + piece[0] > _LINES:
            pages.append([])
        pages[-1].append(piece)
    for number, page in enumerate(pages):
        opening = r"\emph{Continued}\par\smallskip" if number else _caption(caption)
        size = r"\footnotesize" if crowded else r"\small"
        setup = rf"\centering{size}\setlength{{\tabcolsep}}{{4pt}}"
        yield _within(kind, [setup, opening, *(text for _, text in page)], "[tp]")
        if number and number % 10 == 0:  # LaTeX holds only so many floats
            yield r"\clearpage"


def _fitted(table: Table, rows: list[list[str]], room: int) -> tuple[list[list[str]], list[int]]:
    headings, widths = folded_headings([table.columns, *rows], room)
    return headings, [min(width, _LONGEST_CELL) for width in widths]


def _lines(cell: str) -> list[str]:
    """In a crowded table, an interval stands under its value."""
    found = _WITH_INTERVAL.fullmatch(cell)
    if not found or cell_len(cell) > _LONGEST_CELL:
        return [cell]
    dash = " to " if {found[2][0], found[3][0]} & set("+-") else "\u2013"
    return [found[1], f"({found[2]}{dash}{found[3]})"]


def _stacked(lines: Iterable[str], side: str, aligned: str) -> str:
    text = r"\\".join(lines)
    return rf"\begin{{tabular}}[{aligned}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _caption(text: str) -> str:
    return rf"\caption{{{_text(text.rstrip('.'))}.}}\smallskip" if text else ""


def _tabulars(
    table: Table,
    headings: list[list[str]],
    widths: list[int],
    part: Sequence[int],
    *,
    stacked: bool,
) -> Iterator[_Piece]:
    def cell(row: int, column: int, text: str) -> str:
        first, *under = _lines(text) if stacked and row else [text]
        marked = _text(first) + _raised(table.marks.get((row, column), ""))
        if under:
            return _stacked([marked, *map(_text, under)], table.sides[column], "t")
        if cell_len(text) <= widths[column]:
            return marked
        return rf"\parbox[t]{{{widths[column] / 2:g}em}}{{\raggedright {marked}\strut}}"

    def heading(column: int) -> str:
        lines = headings[column]
        if len(lines) == 1 or max(map(cell_len, lines)) > widths[column]:
            return cell(0, column, table.columns[column])
        *above, last = map(_text, lines)
        last += _raised(table.marks.get((0, column), ""))
        return _stacked([*above, last], table.sides[column], "b")

    head = [r"\toprule", " & ".join(map(heading, part)) + r" \\", r"\midrule"]
    top = 2 + max(len(headings[column]) for column in part)
    shown = set(map(id, rows_of(table.rows, part)))
    chunks: list[list[_Piece]] = [[]]
    for number, row in enumerate(table.rows, 1):
        if table.footer and number == len(table.rows) - table.footer + 1:
            chunks[-1].append((0, r"\midrule"))
        if id(row) in shown:
            lines = (_lines(row[c]) if stacked else [row[c]] for c in part)
            height = max(
                max(len(own), ceil(cell_len(own[0]) / max(widths[c], 1)))
                for c, own in zip(part, lines, strict=True)
            )
            if chunks[-1] and top + sum(each for each, _ in chunks[-1]) + height > _LINES:
                chunks.append([])
            line = " & ".join(cell(number, column, row[column]) for column in part)
            chunks[-1].append((height, line + r" \\"))
    sides = "".join(table.sides[column] for column in part)
    for chunk in chunks:
        body = [line for _, line in chunk]
        if body[-1:] == [r"\midrule"]:
            body.pop()
        text = _within("tabular", [*head, *body, r"\bottomrule"], f"{{@{{}}{sides}@{{}}}}")
        yield top + sum(height for height, _ in chunk), text + r"\par\smallskip"


def _verbatim(text: str) -> str:
    """Not the environment of that name, which the text could end."""
    lines = (
        r"\mbox{}" + re.sub("(?<= ) |^ ", "~", _text(line)) + r"\par"
        for line in printable(text).expandtabs(4).split("\n")
    )
    return _within("quote", [r"\ttfamily\small\raggedright\setlength{\parskip}{0pt}", *lines])


def _text(text: str) -> str:
    """Long names and paths get places to break at."""
    if len(text) <= _LONGEST_CROWDED_NAME:
        return latex_text(text)
    ends = [found.end() for found in _BREAK.finditer(text)]
    pieces = (text[start:end] for start, end in pairwise([0, *ends, len(text)]))
    return r"\allowbreak{}".join(map(latex_text, pieces))


def _paragraph(text: str) -> str:
    """Digests and names cannot be hyphenated."""
    return rf"{{\sloppy {text}\par}}" if text else ""


def _bold(text: str) -> str:
    return rf"\noindent\textbf{{{_text(text)}}}" if text.strip() else ""


def _raised(mark: str) -> str:
    return rf"\textsuperscript{{{mark}}}" if mark else ""


def _within(name: str, lines: Iterable[str], arguments: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{arguments}", *filter(None, lines), rf"\end{{{name}}}"])
