"""What a report is made of. The text is plain: each renderer escapes it for its own medium."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

Bar = tuple[float, float, float]  # the interval's low end, the rate, and its high end


@dataclass(frozen=True)
class Heading:
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Note:
    """A paragraph. `lead` is its first words, in bold."""

    text: str
    lead: str = ""


@dataclass(frozen=True)
class Items:
    title: str
    lines: list[str]


@dataclass(frozen=True)
class Verbatim:
    """A prompt, an output or commands, with the lines as they are."""

    title: str
    text: str
    quoted: bool = True  # it is someone else's text, and is marked off from ours


class Footnote(NamedTuple):
    text: str
    mark: str = ""  # a letter; none where it is about the whole table


@dataclass(frozen=True)
class Table:
    """`align` has an `l` or `r` for each column; without it, all but the first are numbers."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    align: str = ""
    bars: list[Bar | None] = field(default_factory=list)  # one a row, where there is room
    marks: dict[tuple[int, int], str] = field(default_factory=dict)  # the headings are row 0
    notes: list[Footnote] = field(default_factory=list)
    footer: int = 0  # how many of the last rows are baselines or totals

    @property
    def sides(self) -> str:
        return self.align or "l" + "r" * (len(self.columns) - 1)

    def cells(self, escaped: Callable[[str], str], raised: Callable[[str], str]) -> list[list[str]]:
        """The headings and then the rows, each cell with the marks of its footnotes."""
        return [
            [
                escaped(cell) + (raised(mark) if (mark := self.marks.get((row, column))) else "")
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate((self.columns, *self.rows))
        ]


def bracketed(mark: str) -> str:
    """A footnote's mark, where nothing can be raised."""
    return f" [{mark}]" if mark else ""


Block = Heading | Note | Items | Verbatim | Table


def texts_of(parts: Iterable[object]) -> Iterator[str]:
    """Every text in some blocks, before any renderer escapes it."""
    for part in parts:
        if isinstance(part, str):
            yield part
        elif isinstance(part, list | tuple):
            yield from texts_of(part)
        elif isinstance(part, Block):
            yield from texts_of(vars(part).values())
