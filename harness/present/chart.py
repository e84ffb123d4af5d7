"""A complete sweep as one SVG: a row for each level, a panel for each figure, and the frontier."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from math import ceil

from harness.analysis.grid import Grid, Row
from harness.kinds.headline import RATE
from harness.present import cells, frontier, words
from harness.present.answers import about_files, answer
from harness.present.escape import one_line
from harness.present.sweeps import conclusion, extent, or_unknown
from harness.sweep.document import Sweep
from harness.sweep.grids import sweep_grid

_EDGE, _GAP, _PANEL, _ROW, _TOP = 24, 44, 176, 44, 104
_CHARACTER = 7.6  # about the width of one, since a file cannot measure its reader's fonts
_LONGEST_NAME = 32
_STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2430}.title{font-size:17px;font-weight:600}"
    ".bold{font-weight:600}.quiet{font-size:11px;fill:#5b6472}.grid{stroke:#dfe3e8}"
    ".band{fill:#dff3e6}.bar{fill:#9db8dc}.range{stroke:#2b5fa8;stroke-width:2}.dot{fill:#2b5fa8}"
    ".rule{stroke:#dfe3e8}.frontier{fill:none;stroke:#9db8dc;stroke-width:2}"
    ".beaten{fill:#fff;stroke:#2b5fa8}"
)


@dataclass(frozen=True)
class _Axis:
    left: float
    low: float
    high: float

    def x(self, value: float) -> float:
        return round(self.left + _PANEL * (value - self.low) / (self.high - self.low or 1), 1)


def sweep_chart(sweep: Sweep, caveats: Sequence[str] = ()) -> str:
    grid = sweep_grid(sweep)
    panels = [_figures, _changes]
    if any(row.bytes for row in grid.rows):
        panels.insert(0, _sizes)
    if any(cell.divergence for cell in grid.cells):
        panels.append(_divergences)
    names = [words.ending(row.name, _LONGEST_NAME) for row in grid.rows]
    marks = list(map(_marks, grid.rows))
    left = _EDGE + max(map(len, [*names, *marks])) * _CHARACTER + _GAP / 2
    width = round(left + len(panels) * (_PANEL + _GAP))
    title = f"{sweep.reference.model} on {sweep.title}"
    parts = [_text(_EDGE, 36, title, "title")]
    parts += [_text(_EDGE, 52, text, "quiet") for text in extent(grid.columns[0])]
    parts += [_text(_EDGE, _y(row) + 4, name, "bold") for row, name in enumerate(names)]
    parts += [_text(_EDGE, _y(row) + 17, text, "quiet") for row, text in enumerate(marks) if text]
    for index, panel in enumerate(panels):
        parts += panel(grid, left + index * (_PANEL + _GAP))
    y = _y(len(names)) + 28
    if shapes := frontier.frontier_shapes(grid, 0):
        parts += [f'<g transform="translate({_EDGE} {y})">', *map(_drawn, shapes), "</g>"]
        y, width = y + frontier.HEIGHT + 12, max(width, frontier.WIDTH + 2 * _EDGE)
    said = " ".join([conclusion(grid), *answer(grid), *about_files(grid), *caveats])
    for line in textwrap.wrap(said, int((width - 2 * _EDGE) / 6.8)):
        parts.append(_text(_EDGE, y, line))
        y += 19
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{y + 4}" '
            f'viewBox="0 0 {width} {y + 4}">',
            f"<title>{_escaped(title)}</title><desc>{_escaped(said)}</desc>",
            f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _marks(row: Row) -> str:
    return ", ".join([*(["imatrix"] if row.imatrix else []), *(f"other {x}" for x in row.unlike)])


def _sizes(grid: Grid, left: float) -> Iterator[str]:
    axis = _Axis(left, 0, max(row.bytes or 0 for row in grid.rows))
    yield from _heading(left, "Size", "of the weights")
    for row, cell in enumerate(grid.cells):
        yield from _bar(axis, row, cell.row.bytes or 0, or_unknown(cells.size)(cell))


def _figures(grid: Grid, left: float) -> Iterator[str]:
    """A rate is drawn on its whole scale, and any other figure on the range of its intervals."""
    metric = grid.columns[0].kind.metric
    found = {row: cell.headline for row, cell in enumerate(grid.cells) if cell.headline}
    ranges = {row: each.interval or [each.value] * 2 for row, each in found.items()}
    if metric.unit == RATE:
        ticks, detail = {rate: f"{rate:.0%}" for rate in (0, 0.5, 1)}, ""
    else:
        ends = [end for both in ranges.values() for end in both]
        ticks = {end: words.number(end) for end in (min(ends), max(ends))}
        detail = f"{metric.unit}, "
    axis = _Axis(left, min(ticks), max(ticks))
    yield from _heading(left, metric.name.capitalize(), f"{detail}with its 95% interval")
    yield from _ticks(axis, grid, ticks)
    for row, cell in enumerate(grid.cells):
        if each := cell.headline:
            label = words.fraction(each.count) if each.count else words.number(each.value)
            yield from _range(axis, row, each.value, ranges[row], label)
        else:
            yield _text(axis.x(0.5), _y(row) + 4, cells.figure(cell), "quiet", "middle")


def _changes(grid: Grid, left: float) -> Iterator[str]:
    margin, unit = grid.margin, grid.columns[0].kind.metric.change_unit
    ranges = {
        row: cell.change[1] if cells.change_interval(cell) != words.NONE else [cell.change[0]] * 2
        for row, cell in enumerate(grid.cells)
        if cell.change
    }
    reach = ceil(10 * max([2 * margin, *(abs(x) for ends in ranges.values() for x in ends)])) / 10
    axis = _Axis(left, -reach, reach)
    yield from _heading(left, f"Change in {unit}", "95% interval; the margin is shaded")
    yield _rectangle(axis.x(-margin), axis.x(margin), _y(-0.5), _ROW * len(grid.rows), "band")
    yield from _ticks(axis, grid, {end: words.points(end, "+") for end in (-reach, 0, reach)})
    for row, cell in enumerate(grid.cells):
        if cell.change:
            yield from _range(axis, row, cell.change[0], ranges[row], cells.verdict(cell))
        else:
            yield _text(axis.x(0), _y(row) + 4, "reference", "quiet", "middle")


def _divergences(grid: Grid, left: float) -> Iterator[str]:
    found = {row: cell.divergence for row, cell in enumerate(grid.cells) if cell.divergence}
    axis = _Axis(left, 0, max(max(each.kl_interval or [each.kl_mean]) for each in found.values()))
    yield from _heading(left, "Mean KL divergence", "in nats; same top token")
    for row, divergence in found.items():
        label = f"{cells.kl(grid.cells[row])}; {cells.same_top_token(grid.cells[row])}"
        yield from _bar(axis, row, divergence.kl_mean, label)
        if divergence.kl_interval:
            yield _line(axis, row, divergence.kl_interval)


def _heading(left: float, title: str, detail: str) -> Iterator[str]:
    yield _text(left, _TOP - 32, title, "bold")
    yield _text(left, _TOP - 16, detail, "quiet")


def _ticks(axis: _Axis, grid: Grid, labels: dict[float, str]) -> Iterator[str]:
    top, bottom = _y(-0.5), _y(len(grid.rows) - 0.5)
    for value, label in labels.items():
        yield f'<path class="grid" d="M{axis.x(value)} {top}V{bottom}"/>'
        yield _text(axis.x(value), bottom + 15, label, "quiet", "middle")


def _bar(axis: _Axis, row: int, value: float, label: str) -> Iterator[str]:
    yield _rectangle(axis.x(0), max(axis.x(value), axis.x(0) + 1), _y(row) - 2, 12, "bar")
    yield _text(axis.left, _y(row) - 7, label, "quiet")


def _range(axis: _Axis, row: int, value: float, ends: list[float], label: str) -> Iterator[str]:
    y = _y(row) + 4
    yield _line(axis, row, ends)
    yield f'<circle class="dot" cx="{axis.x(value)}" cy="{y}" r="4.5"/>'
    yield _text(axis.x(value), y - 11, label, "quiet", "middle")


def _line(axis: _Axis, row: int, ends: list[float]) -> str:
    return f'<path class="range" d="M{axis.x(ends[0])} {_y(row) + 4}H{axis.x(ends[1])}"/>'


def _rectangle(start: float, end: float, top: float, height: float, kind: str) -> str:
    width = f"{end - start:.1f}"
    return f'<rect class="{kind}" x="{start}" y="{top}" width="{width}" height="{height}"/>'


def _text(x: float, y: float, text: str, kind: str = "", anchor: str = "start") -> str:
    return f'<text class="{kind}" x="{x:g}" y="{y}" text-anchor="{anchor}">{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape(one_line(text))


def _drawn(shape: frontier.Shape) -> str:
    attributes = " ".join(f'{name}="{value}"' for name, value in shape.attributes.items())
    return f"<{shape.tag} {attributes}>{_escaped(shape.text)}</{shape.tag}>"


def _y(row: float) -> int:
    return round(_TOP + _ROW * (row + 0.5))
