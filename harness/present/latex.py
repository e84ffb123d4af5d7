"""A report as LaTeX to `\\input`. It needs booktabs alone, and fits the standard article's page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len

from harness.present.blocks import Block, Heading, Items, Note, Table, Verbatim
from harness.present.escape import latex_text, printable
from harness.present.fitting import GAP, folded_headings, rows_of, split
from harness.present.saving import SIGNATURE

# Sizes are in characters and lines of \small type.
_COLUMN, _PAGE = 48, 72
_LONGEST_CELL = 28  # a longer one folds
_LINES = 38  # of one float
_NOTE_LINE = 80
_LONGEST_WORD = 16  # a longer one may break
_OPENING = rf"% {SIGNATURE}. It needs \usepackage{{booktabs}}, and XeLaTeX for non-Latin scripts."

_Piece = tuple[int, str]  # of a float, after its height


def latex(blocks: Iterable[Block]) -> str:
    parts, caption = [_OPENING], ""
    for block, following in pairwise([*blocks, None]):
        match block:
            case Heading(text, detail):
                caption = f"{text}. {detail}" if detail else text
                if not isinstance(following, Table):
                    parts += [rf"\subsection*{{{_text(text)}}}", _paragraph(_text(detail))]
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
    headings, widths = folded_headings([table.columns, *table.rows], _PAGE)
    widths = [min(width, _LONGEST_CELL) for width in widths]
    kind = "table" if sum(widths) + GAP * len(widths) <= _COLUMN else "table*"
    pieces = [
        piece for part in split(widths, _PAGE) for piece in _tabulars(table, headings, widths, part)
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
        setup = r"\centering\small\setlength{\tabcolsep}{4pt}"
        yield _within(kind, [setup, opening, *(text for _, text in page)], "[tp]")
        if number and number % 10 == 0:  # LaTeX holds only so many floats
            yield r"\clearpage"


def _caption(text: str) -> str:
    return rf"\caption{{{_text(text.rstrip('.'))}.}}\smallskip" if text else ""


def _tabulars(
    table: Table, headings: list[list[str]], widths: list[int], part: Sequence[int]
) -> Iterator[_Piece]:
    def cell(row: int, column: int, text: str) -> str:
        marked = _text(text) + _raised(table.marks.get((row, column), ""))
        if cell_len(text) <= _LONGEST_CELL:
            return marked
        return rf"\parbox[t]{{{widths[column] / 2:g}em}}{{\raggedright {marked}\strut}}"

    def heading(column: int) -> str:
        lines = headings[column]
        if len(lines) == 1 or max(map(cell_len, lines)) > _LONGEST_CELL:
            return cell(0, column, table.columns[column])
        text = r"\\".join(map(_text, lines)) + _raised(table.marks.get((0, column), ""))
        return rf"\begin{{tabular}}[b]{{@{{}}{table.sides[column]}@{{}}}}{text}\end{{tabular}}"

    head = [r"\toprule", " & ".join(map(heading, part)) + r" \\", r"\midrule"]
    top = 2 + max(len(headings[column]) for column in part)
    shown = set(map(id, rows_of(table.rows, part)))
    chunks: list[list[_Piece]] = [[]]
    for number, row in enumerate(table.rows, 1):
        if table.footer and number == len(table.rows) - table.footer + 1:
            chunks[-1].append((0, r"\midrule"))
        if id(row) in shown:
            height = max(1 + (cell_len(row[column]) - 1) // _LONGEST_CELL for column in part)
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
    words = []
    for word in text.split(" "):
        pieces = re.findall(r"[^/:_]{1,16}[/:_]*|[/:_]+", word)
        long = len(word) > _LONGEST_WORD and len(text) > _LONGEST_CELL
        words.append(r"\allowbreak{}".join(map(latex_text, pieces)) if long else latex_text(word))
    return " ".join(words)


def _paragraph(text: str) -> str:
    """Digests and names cannot be hyphenated."""
    return rf"{{\sloppy {text}\par}}" if text else ""


def _bold(text: str) -> str:
    return rf"\noindent\textbf{{{_text(text)}}}" if text.strip() else ""


def _raised(mark: str) -> str:
    return rf"\textsuperscript{{{mark}}}" if mark else ""


def _within(name: str, lines: Iterable[str], arguments: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{arguments}", *filter(None, lines), rf"\end{{{name}}}"])
