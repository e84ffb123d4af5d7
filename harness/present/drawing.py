"""Panels of points with intervals, as an SVG for print: black on white, in 8 point type.

It is as wide as one column of a paper, or as both where it would otherwise be too high for a page.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10

from harness.base.errors import BadInput
from harness.present.lettering import FONTS, LINE, SIZE, folded, width, written, xml_text

COLUMN, PAGE = 240, 500

_HIGHEST_COLUMN, _HIGHEST = 620, 4000
_EDGE, _GAP, _DOT = 3, 9, 2.2
_BESIDE, _BETWEEN = 5, 16  # a value stands nearer to its own plot than to the next
_NARROWEST_PLOT = 56
_DASHES = ("3 2", "0.8 1.6")  # of each kind of baseline
_FAINT = 'stroke="#c8c8c8" stroke-width="0.4"'


@dataclass(frozen=True)
class Point:
    label: str  # its value in words, or why it has none
    value: float | None = None
    interval: Sequence[float] | None = None
    mark: str = ""  # of its footnotes


@dataclass(frozen=True)
class Panel:
    title: str
    detail: str
    points: Mapping[str, Point]  # by row
    unit: str  # under its axis
    ends: tuple[float, float]  # that its axis must reach
    baselines: Mapping[int, float] = field(default_factory=dict)  # by their place in the key


@dataclass(frozen=True)
class Figure:
    title: str
    detail: str
    rows: Sequence[str]
    panels: Sequence[Panel]
    key: Sequence[str]  # what a point is, and then each kind of baseline; "" for one not drawn
    notes: Sequence[str]


class _Sheet:
    """Shapes, and how far down they reach."""

    def __init__(self, across: int) -> None:
        self.across, self.y = across, float(_EDGE)
        self.shapes: list[str] = []

    def paragraph(self, text: str, *, bold: bool = False, left: float = _EDGE) -> None:
        lines = folded(text, self.across - _EDGE - left, bold=bold)
        self.shapes += _stack(left, self.y, lines, bold=bold)
        self.y += LINE * len(lines)


def figure_svg(figure: Figure) -> str:
    sheet = _laid_out(figure, COLUMN)
    if sheet.y > _HIGHEST_COLUMN:
        sheet = _laid_out(figure, PAGE)
    across, down = sheet.across, ceil(sheet.y + _EDGE)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{across}pt" '
            f'height="{down}pt" viewBox="0 0 {across} {down}" font-family="{FONTS}" '
            f'font-size="{SIZE}">',
            f"<title>{xml_text(figure.title)}</title>",
            f'<rect width="{across}" height="{down}" fill="#fff"/>',
            *sheet.shapes,
            "</svg>\n",
        ]
    )


def _laid_out(figure: Figure, across: int) -> _Sheet:
    sheet = _Sheet(across)
    sheet.paragraph(figure.title, bold=True)
    sheet.paragraph(figure.detail)
    names = min(max(map(width, figure.rows)), 100 if across == COLUMN else 150)
    labels = max(sum(_label_widths(panel)) for panel in figure.panels)
    if across == PAGE and len(figure.panels) == 1:
        names = min(max(map(width, figure.rows)), PAGE / 2)
    room = across - 2 * _EDGE - names - _GAP + _BETWEEN  # the last panel has no neighbour
    most = (
        max(1, int(room // (_NARROWEST_PLOT + labels + _BESIDE + _BETWEEN)))
        if across == PAGE
        else 1
    )
    abreast = ceil(len(figure.panels) / ceil(len(figure.panels) / most))
    for start in range(0, len(figure.panels), abreast):
        panels = figure.panels[start : start + abreast]
        _band(sheet, figure.rows, panels, names, room / abreast, labels)
        if sheet.y > _HIGHEST:
            break
    if across == PAGE and sheet.y > _HIGHEST:
        raise BadInput(
            "This figure would be over five pages high. Draw fewer runs, or `by=` a key with fewer "
            "values. A CSV file has every number."
        )
    sheet.y += 4
    _key(sheet, figure.key)
    sheet.y += 3
    for note in figure.notes:
        sheet.paragraph(note)
        sheet.y += 1.5
    return sheet


def _label_widths(panel: Panel) -> tuple[float, float]:
    """Of its values, and of the marks after them."""
    points = [point for point in panel.points.values() if point.value is not None]
    return (
        max((width(point.label) for point in points), default=SIZE),
        max((width(point.mark) for point in points), default=0),
    )


def _band(
    sheet: _Sheet,
    rows: Sequence[str],
    panels: Sequence[Panel],
    names: float,
    each: float,
    labels: float,
) -> None:
    """Panels side by side, after the names of the rows that any of them has."""
    lefts = [_EDGE + names + _GAP + each * place for place in range(len(panels))]
    sheet.y += 6
    headings = []
    for panel, left in zip(panels, lefts, strict=True):
        start, room = left, each - _BETWEEN
        if sheet.across == COLUMN:
            start, room = _EDGE, COLUMN - 2 * _EDGE
        title, detail = folded(panel.title, room, bold=True), folded(panel.detail, room)
        headings.append((start, title, detail))
    sheet.y += LINE * max(len(title) + len(detail) for _, title, detail in headings)
    for start, title, detail in headings:
        sheet.shapes += _stack(start, sheet.y - LINE * len(title + detail), title, bold=True)
        sheet.shapes += _stack(start, sheet.y - LINE * len(detail), detail)
    top, middles = sheet.y + 1, {}
    sheet.y += 2
    for row in rows:
        if any(row in panel.points for panel in panels):
            lines = folded(row, names + 0.1)
            sheet.shapes += _stack(_EDGE, sheet.y, lines)
            middles[row] = sheet.y + LINE * len(lines) / 2
            sheet.y += LINE * len(lines) + 2
    units = 0
    for panel, left in zip(panels, lefts, strict=True):
        right = left + each - _BETWEEN - labels - _BESIDE
        sheet.shapes += _plot(panel, left, right, top, sheet.y, middles)
        lines = folded(panel.unit, each - _BETWEEN)
        for number, line in enumerate(lines):
            middle = max((left + right) / 2, left - 3 + width(line) / 2)
            sheet.shapes.append(written(middle, sheet.y + 21 + LINE * number, line, "middle"))
        units = max(units, len(lines))
    sheet.y += 13 + LINE * units


def _plot(
    panel: Panel,
    left: float,
    right: float,
    top: float,
    bottom: float,
    middles: Mapping[str, float],
) -> Iterator[str]:
    ticks = _ticks(*panel.ends, right - left)
    low, high = min(ticks), max(ticks)
    edge = right + _BESIDE + _label_widths(panel)[0]

    def x(value: float) -> float:
        return round(left + (right - left) * (value - low) / (high - low), 2)

    for tick, label in ticks.items():
        yield f'<path d="M{x(tick)} {top}V{bottom}" {_FAINT}/>'
        yield _line(f"M{x(tick)} {bottom}v2.5", 0.5)
        inward = max(0, width(label) / 2 - _GAP + 2) if tick == low else 0
        yield written(x(tick) + inward, bottom + 11, label, "middle")
    yield _line(f"M{left:.2f} {bottom}H{right:.2f}", 0.5)
    for kind, value in panel.baselines.items():
        yield _line(f"M{x(value)} {top}V{bottom}", 0.8, _DASHES[kind])
    for row, y in middles.items():
        if (point := panel.points.get(row)) is None:
            yield written(edge, y + 2.8, "-", "end")
            continue
        if point.value is None:
            box = f'x="{left + 1:.1f}" y="{y - 5}" width="{width(point.label) + 3:.1f}" height="10"'
            yield f'<rect {box} fill="#fff"/>'  # no line strikes it through
            yield written(left + 2, y + 2.8, point.label)
            continue
        ends = [x(end) for end in point.interval or ()]
        yield from _point(x(point.value), y, ends)
        yield written(edge, y + 2.8, point.label, "end")
        if point.mark:
            yield written(edge + 2, y + 2.8, point.mark.strip())


def _ticks(low: float, high: float, room: float) -> dict[float, str]:
    """Round numbers that take in both ends: as many as have room for their labels."""
    if high <= low:
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    power = 10.0 ** floor(log10((high - low) / 5))
    for step in (factor * power for factor in (1, 2, 2.5, 5, 10, 20, 25, 50, 100)):
        places = range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)
        ticks = {place * step: f"{place * step:.7g}" for place in places}
        needed = (max(map(width, ticks.values())) + 8) * (len(ticks) - 1)
        if len(ticks) <= 6 and needed <= room:
            break
    return ticks


def _point(x: float, y: float, ends: Sequence[float]) -> Iterator[str]:
    if ends:
        caps = "".join(f"M{end} {y - 2}v4" for end in ends)
        yield _line(f"M{ends[0]} {y}H{ends[1]}{caps}", 0.8)
    yield f'<circle cx="{x}" cy="{y}" r="{_DOT}"/>'


def _key(sheet: _Sheet, entries: Sequence[str]) -> None:
    for place, text in enumerate(entries):
        if not text:
            continue
        y = sheet.y + LINE / 2
        if place:
            sheet.shapes.append(_line(f"M{_EDGE} {y}h18", 0.8, _DASHES[place - 1]))
        else:
            sheet.shapes += _point(_EDGE + 9, y, [_EDGE + 0.5, _EDGE + 17.5])
        sheet.paragraph(text, left=_EDGE + 23)


def _stack(x: float, top: float, lines: Sequence[str], *, bold: bool = False) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield written(x, top + LINE * number + 7.8, line, bold=bold)


def _line(path: str, thickness: float, dashes: str = "") -> str:
    dashed = f' stroke-dasharray="{dashes}"' if dashes else ""
    return f'<path d="{path}" fill="none" stroke="#000" stroke-width="{thickness}"{dashed}/>'
