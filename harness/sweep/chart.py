"""A complete sweep as one SVG: a row for each level, and a panel for each thing measured."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from math import ceil

from harness.present import words
from harness.present.escape import one_line
from harness.sweep.document import Level, Sweep
from harness.sweep.tables import change, conclusion, extent, size, stop, verdict

_EDGE, _GAP, _PANEL, _ROW, _TOP = 24, 44, 176, 44, 104
_CHARACTER = 7.6  # about the width of one, since a file cannot measure its reader's fonts
_LONGEST_NAME = 32
_STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2430}.title{font-size:17px;font-weight:600}"
    ".bold{font-weight:600}.quiet{font-size:11px;fill:#5b6472}.grid{stroke:#dfe3e8}"
    ".band{fill:#dff3e6}.bar{fill:#9db8dc}.range{stroke:#2b5fa8;stroke-width:2}.dot{fill:#2b5fa8}"
)


@dataclass(frozen=True)
class _Axis:
    left: float
    low: float
    high: float

    def x(self, value: float) -> float:
        return round(self.left + _PANEL * (value - self.low) / (self.high - self.low or 1), 1)


def sweep_chart(sweep: Sweep) -> str:
    levels = sweep.levels
    panels = [_perplexities if sweep.method == "perplexity" else _scores, _changes]
    if any(level.bytes for level in levels):
        panels.insert(0, _sizes)
    if any(level.divergence for level in levels):
        panels.append(_divergences)
    names = [_shortened(level.name) for level in levels]
    left = _EDGE + max(map(len, names)) * _CHARACTER + _GAP / 2
    width = round(left + len(panels) * (_PANEL + _GAP))
    title = f"{sweep.reference.model} on {sweep.title}"
    parts = [_text(_EDGE, 36, title, "title")]
    parts += [_text(_EDGE, 52, text, "quiet") for text in extent(sweep)]
    parts += [_text(_EDGE, _y(row) + 4, name, "bold") for row, name in enumerate(names)]
    for index, panel in enumerate(panels):
        parts += panel(sweep, left + index * (_PANEL + _GAP))
    y = _y(len(levels)) + 28
    for line in textwrap.wrap(conclusion(sweep), int((width - 2 * _EDGE) / 6.8)):
        parts.append(_text(_EDGE, y, line))
        y += 19
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{y + 4}" '
            f'viewBox="0 0 {width} {y + 4}">',
            f"<title>{_escaped(title)}</title><desc>{_escaped(conclusion(sweep))}</desc>",
            f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _sizes(sweep: Sweep, left: float) -> Iterator[str]:
    axis = _Axis(left, 0, max(level.bytes or 0 for level in sweep.levels))
    yield from _heading(left, "Size", "of the weights")
    for row, level in enumerate(sweep.levels):
        yield from _bar(axis, row, level.bytes or 0, size(level))


def _scores(sweep: Sweep, left: float) -> Iterator[str]:
    axis = _Axis(left, 0, 1)
    yield from _heading(left, "Score", "with its 95% interval")
    yield from _ticks(axis, sweep.levels, {rate: f"{rate:.0%}" for rate in (0, 0.5, 1)})
    for row, level in enumerate(sweep.levels):
        if score := level.score:
            yield from _range(axis, row, score.rate, score.interval, words.fraction(score))
        else:
            yield _text(axis.x(0.5), _y(row) + 4, stop(level), "quiet", "middle")


def _perplexities(sweep: Sweep, left: float) -> Iterator[str]:
    found = [level.perplexity.token_perplexity for level in sweep.levels if level.perplexity]
    ranges = [each.interval or [each.value] * 2 for each in found]
    axis = _Axis(left, min(low for low, _ in ranges), max(high for _, high in ranges))
    yield from _heading(left, "Perplexity", "per token, with its 95% interval")
    yield from _ticks(axis, sweep.levels, {end: words.number(end) for end in (axis.low, axis.high)})
    for row, (each, ends) in enumerate(zip(found, ranges, strict=True)):
        yield from _range(axis, row, each.value, ends, words.number(each.value))


def _changes(sweep: Sweep, left: float) -> Iterator[str]:
    levels, margin = sweep.levels, sweep.margin
    ends = [abs(end) for level in levels if level.comparison for end in level.comparison.interval]
    reach = ceil(10 * max([2 * margin, *ends])) / 10
    axis = _Axis(left, -reach, reach)
    unit = "percent" if sweep.method == "perplexity" else "points"
    yield from _heading(left, f"Change in {unit}", "95% interval; the margin is shaded")
    yield _rectangle(axis.x(-margin), axis.x(margin), _y(-0.5), _ROW * len(levels), "band")
    yield from _ticks(axis, levels, {end: words.points(end, "+") for end in (-reach, 0, reach)})
    for row, level in enumerate(levels):
        if found := level.comparison:
            yield from _range(axis, row, *change(sweep, found), verdict(found))
        else:
            yield _text(axis.x(0), _y(row) + 4, "reference", "quiet", "middle")


def _divergences(sweep: Sweep, left: float) -> Iterator[str]:
    found = {row: level.divergence for row, level in enumerate(sweep.levels) if level.divergence}
    axis = _Axis(left, 0, max(max(each.kl_interval or [each.kl_mean]) for each in found.values()))
    yield from _heading(left, "Mean KL divergence", "in nats; same top token")
    for row, divergence in found.items():
        label = f"{divergence.kl_mean:.4f}; {words.percent(divergence.top_token_agreement)}"
        yield from _bar(axis, row, divergence.kl_mean, label)
        if divergence.kl_interval:
            yield _line(axis, row, divergence.kl_interval)


def _heading(left: float, title: str, detail: str) -> Iterator[str]:
    yield _text(left, _TOP - 32, title, "bold")
    yield _text(left, _TOP - 16, detail, "quiet")


def _ticks(axis: _Axis, levels: list[Level], labels: dict[float, str]) -> Iterator[str]:
    top, bottom = _y(-0.5), _y(len(levels) - 0.5)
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


def _shortened(name: str) -> str:
    """A level is named at the end of a model's name, so the end is kept."""
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def _y(row: float) -> int:
    return round(_TOP + _ROW * (row + 0.5))
