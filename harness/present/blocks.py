"""What a report is made of. The text is plain: each renderer escapes it for its own medium."""

from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Table:
    """`align` has an `l` or `r` for each column; without it, all but the first are numbers."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    align: str = ""
    bars: list[Bar | None] = field(default_factory=list)  # one a row, where there is room

    @property
    def sides(self) -> str:
        return self.align or "l" + "r" * (len(self.columns) - 1)


Block = Heading | Note | Items | Verbatim | Table
