"""Size against loss, as shapes that a sweep's SVG and the explorer both draw."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from harness.analysis import choosing
from harness.analysis.grid import Cell, Grid, Row
from harness.present import cells, words

WIDTH, NARROW, HEIGHT = 720, 320, 320
_TOP, _BOTTOM = 52, 276
_SIDES = {WIDTH: (72, 560), NARROW: (48, 290)}  # the wide one has room for names on the right
_CHARACTER, _LINE = 6.2, 13  # of a name
_TICKS = 4


class Shape(NamedTuple):
    tag: str
    attributes: dict[str, str | float]
    text: str = ""


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, count: int = _TICKS) -> list[float]:
        steps = (self.low + (self.high - self.low) * n / count for n in range(count + 1))
        return list(dict.fromkeys(steps))


def frontier_shapes(
    grid: Grid, column: int, names: dict[Row, str] | None = None, width: int = WIDTH
) -> list[Shape]:
    """The loss is that of one column: its KL if it has any. No shapes without two sizes to show."""
    rows = {row: own[column] for row, own in choosing.measured(grid).items() if row.bytes}
    by_kl = any(cell.divergence for cell in rows.values())
    losses = {row: loss for row, c in rows.items() if (loss := _loss(c, by_kl=by_kl)) is not None}
    if len(losses) < 2:
        return []
    sizes = [row.bytes or 0 for row in losses]
    unit = words.change_unit(grid.columns[column].kind.metric)
    what = "Mean KL in nats, on a square-root scale," if by_kl else f"Loss in {unit}"
    about = f"{what} on {grid.columns[column].name}."
    if choosing.dominated(grid).keys() & losses.keys():
        about += " A smaller level beats a hollow one."
    lines = [about] if width == WIDTH else textwrap.wrap(about, int(width / _CHARACTER))
    (left, right), top = _SIDES[width], _TOP + _LINE * (len(lines) - 1)
    across = _Scale(min(sizes), max(sizes), left + 16, right)
    up = _Scale(min(losses.values()), max(losses.values()), _BOTTOM, top)
    shapes = [_text(0, 14, "Size against loss", "bold")]
    shapes += (_text(0, 30 + _LINE * place, line) for place, line in enumerate(lines))
    for loss in up.ticks():
        shapes.append(Shape("path", {"class": "rule", "d": f"M{left} {up.at(loss)}H{right}"}))
        label = cells.nats(loss**2) if by_kl else words.points(loss)
        shapes.append(_text(left - 8, up.at(loss) + 4, label, anchor="end"))
    for size in across.ticks(_TICKS if width == WIDTH else 2):
        label = cells.memory(round(size))
        shapes.append(_text(across.at(size), _BOTTOM + 24, label, anchor="middle"))
    places = {row: (across.at(row.bytes or 0), up.at(loss)) for row, loss in losses.items()}
    return [*shapes, *_points(grid, places, names or {row: row.name for row in places}, width)]


def _loss(cell: Cell, *, by_kl: bool) -> float | None:
    """The root of KL, which spans decades and is zero for the reference."""
    if by_kl:
        return None if (kl := choosing.kl_of(cell)) is None else sqrt(kl)
    return 0.0 - cell.gain[0]


def _points(
    grid: Grid, places: dict[Row, tuple[float, float]], names: dict[Row, str], width: int
) -> Iterator[Shape]:
    beaten = choosing.dominated(grid)
    line = "L".join(f"{x} {y}" for row, (x, y) in reversed(places.items()) if row not in beaten)
    yield Shape("path", {"class": "frontier", "d": f"M{line}" if line else ""})
    written: list[tuple[float, float, float]] = []  # each name's left end, right end and line
    for row in sorted(places, key=lambda row: row in beaten):
        (x, y), name = places[row], words.ending(names[row], 24)
        kind = "beaten" if row in beaten else "dot"
        yield Shape("circle", {"class": kind, "cx": x, "cy": y, "r": 4.5})
        length = len(name) * _CHARACTER
        left = x + 8 if x + 8 + length <= width else x - 8 - length
        right = left + length
        # In a crowd, the frontier's names come first. The table has them all.
        for at in (y - 5, y + _LINE - 3, y - 5 - _LINE):
            if not any(a < right and left < b and abs(at - c) < _LINE - 1 for a, b, c in written):
                written.append((left, right, at))
                yield _text(left, at, name)
                break


def _text(x: float, y: float, text: str, kind: str = "quiet", anchor: str = "start") -> Shape:
    place = {"x": round(x, 1), "y": round(y, 1)}
    return Shape("text", {"class": kind, **place, "text-anchor": anchor}, text)
