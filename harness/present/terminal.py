"""A report for a terminal. Every string goes in as rich's Text, so none is read as markup."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich import box
from rich import table as rich_table
from rich.console import Console
from rich.text import Text

from harness.base.arguments import as_flags
from harness.present.blocks import Bar, Block, Heading, Items, Note, Table, Verbatim, bracketed
from harness.present.escape import one_line, printable
from harness.present.fitting import GAP, folded_headings, rows_of, split

_WIDEST = 100  # longer lines are hard to read, however wide the window is
_MOST_ROWS = 200
_BAR_WIDTHS = range(11, 42)
_LONGEST_NUMBER = 32
_ASCII_BOX = box.Box(str(box.SIMPLE_HEAD).replace("─", "-"), ascii=True)


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console()
    if console.legacy_windows:  # it would print the styles' escape codes as text
        console = Console(color_system=None)
    console.file.write(terminal_text(blocks, console))
    console.file.flush()


def terminal_text(blocks: Iterable[Block], console: Console | None = None) -> str:
    """As `console` would show it; without one, 80 columns of plain text."""
    console = console or Console(width=80, color_system=None, force_terminal=False)
    console.width = min(max(console.width, 40), _WIDEST)
    return "\n\n".join("\n".join(_lines(block, console)) for block in blocks) + "\n"


def _lines(block: Block, console: Console) -> Iterator[str]:
    match block:
        case Heading(text, detail):
            yield from _paragraph(console, text, style="bold cyan")
            yield from _paragraph(console, detail, style="dim")
        case Note(text, lead):
            yield from _paragraph(console, f"{lead} {text}".strip(), bold=len(lead))
        case Items(title, lines):
            yield from _paragraph(console, title, style="bold")
            for line in lines:
                yield from _paragraph(console, line, indent="  ")
        case Verbatim(title, text, quoted):
            yield from _paragraph(console, title, style="bold")
            margin = "  " if not quoted else "| " if console.options.ascii_only else "│ "
            # Only for the eye: a pipe gets whole lines, and so does a command that is to be copied.
            width = console.width - len(margin) if quoted and console.is_terminal else None
            for line in printable(text).split("\n"):
                pieces = textwrap.wrap(line, width, drop_whitespace=False) if width else [line]
                yield from (margin + piece for piece in pieces or [""])
        case Table(title):
            yield from _paragraph(console, title, style="bold")
            yield from _table(block, console)
            yield from [""] if block.notes else []
            for text, mark in block.notes:
                yield from _paragraph(console, f"{bracketed(mark)} {text}".strip(), hang="  ")


def _paragraph(
    console: Console, text: str, *, style: str = "", bold: int = 0, indent: str = "", hang: str = ""
) -> Iterator[str]:
    """Wrapped between words only, so that an id or a path can be copied."""
    for line in textwrap.wrap(
        one_line(text),
        console.width,
        initial_indent=indent,
        subsequent_indent=indent * 2 + hang,
        break_long_words=False,
        break_on_hyphens=False,
    ):
        styled = Text(line, style)
        styled.stylize("bold", 0, max(0, bold))
        bold -= len(line) + 1
        with console.capture() as captured:
            console.print(styled, soft_wrap=True, end="")
        yield captured.get()


def _table(table: Table, console: Console) -> Iterator[str]:
    cells = replace(table, rows=table.rows[:_MOST_ROWS]).cells(one_line, bracketed)
    headings, widths = folded_headings(cells, console.width if table.notes else None)
    parts = [list(range(len(widths)))] if table.align else split(widths, console.width)
    for part in parts:
        grid = rich_table.Table(
            box=_ASCII_BOX if console.options.ascii_only else box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 0, 0, GAP - 1),
            border_style="dim",
        )
        for index in part:
            number = table.sides[index] == "r"
            grid.add_column(
                Text("\n".join(headings[index])),
                justify="right" if number else "left",
                no_wrap=number and widths[index] < _LONGEST_NUMBER,
                overflow="fold",
            )
        rows = [[Text(row[index]) for index in part] for row in rows_of(cells[1:], part)]
        room = min(console.width - sum(widths) - GAP * len(widths), _BAR_WIDTHS[-1])
        if any(table.bars) and room in _BAR_WIDTHS:
            grid.add_column(Text("0%".ljust(room - 4) + "100%"), no_wrap=True)
            for row, bar in zip(rows, table.bars, strict=False):
                row.append(_bar(bar, room, console.options.ascii_only) if bar else Text())
        for row in rows:
            grid.add_row(*row)
        with console.capture() as captured:
            console.print(grid)
        if part is not parts[0]:
            yield ""
        yield from (line.rstrip() for line in captured.get().splitlines())
    if len(table.rows) > _MOST_ROWS:
        more = len(table.rows) - _MOST_ROWS
        yield as_flags(f"and {more:,} more rows; `format='csv'` gives them all")


def _bar(bar: Bar, width: int, ascii_only: bool) -> Text:
    outside, inside, mark = ".=O" if ascii_only else "·━●"
    low, rate, high = (round(value * (width - 1)) for value in bar)
    return Text.assemble(
        (outside * low, "dim"),
        (inside * (rate - low) + mark + inside * (high - rate), "cyan"),
        (outside * (width - 1 - high), "dim"),
    )
