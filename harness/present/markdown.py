"""A report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from harness.present.blocks import Block, Heading, Items, Note, Table, Verbatim
from harness.present.escape import markdown_text, printable

# Letters, and not HTML, which many blogs strip. Unicode has no q that fonts know.
_RAISED = str.maketrans("abcdefghijklmnoprstuvwxyz", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(part for block in blocks for part in _parts(block) if part) + "\n"


def table_text(columns: list[str], rows: list[list[str]], sides: str) -> str:
    """Of cells that are Markdown already."""
    rule = ["---:" if side == "r" else "---" for side in sides]
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, rule, *rows))


def _parts(block: Block) -> list[str]:
    match block:
        case Heading(text, detail):
            return [f"## {markdown_text(text)}", markdown_text(detail)]
        case Note(text, lead):
            return [f"{_bold(lead)} {markdown_text(text)}".strip()]
        case Items(title, lines):
            return [_bold(title), "\n".join(f"- {markdown_text(line)}" for line in lines)]
        case Verbatim(title, text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return [_bold(title), f"{fence}\n{printable(text)}\n{fence}"]
        case Table(title):
            header, *body = block.cells(markdown_text, _raised)
            notes = (f"{_raised(mark)} {markdown_text(text)}".strip() for text, mark in block.notes)
            listed = "\n".join(f"- {note}" for note in notes)
            return [_bold(title), table_text(header, body, block.sides), listed]


def _raised(mark: str) -> str:
    return mark.translate(_RAISED)


def _bold(text: str) -> str:
    return f"**{markdown_text(text)}**" if text.strip() else ""
