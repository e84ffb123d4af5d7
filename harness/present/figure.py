"""A scoreboard as a figure: a row for each model, and a panel for each suite or group of cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from harness.analysis.grid import Grid
from harness.base.errors import InfrastructureError
from harness.kinds.headline import RATE, Headline
from harness.present import scores, words
from harness.present.blocks import bracketed
from harness.present.drawing import Figure, Panel, Point
from harness.present.footnotes import Footnotes, board_legend
from harness.run.folder import Run

_BASELINES = scores.CONSTANT, scores.OWN_BASELINE


def score_figure(board: Grid, found: Footnotes, by: Sequence[str] = ()) -> Figure:
    if not any(cell.headline for cell in board.cells):
        raise InfrastructureError("No run has a score to draw. The report says why.")
    names = {row: row.name + bracketed(found.at(row)) for row in board.rows}
    labels = {run: names[cell.row] for run, cell in board.runs.items()}
    heading, several = scores.board_heading(board), len(board.columns) > 1
    panels: list[Panel] = []
    for column in board.columns:
        own = scores.one_column(board, column)
        title = column.name + bracketed(found.at(column)) if several else ""
        panels += _panels(own, found, labels, title, by)
    rows, title = list(names.values()), heading.text
    if len(rows) == 1 and len({panel.unit for panel in panels}) == 1 < len(panels) and not several:
        title, (rows, panels) = f"{title}: {rows[0]}", _turned(panels)
    notes = [*(scores.suite_sentences if several else scores.baseline_sentence)(board)]
    for text, mark in (*found.notes, *board_legend(board)):
        notes.append(f"{bracketed(mark)} {text}".strip())
    return Figure(title, heading.detail, rows, panels, _key(board, by), notes)


def _panels(
    board: Grid, found: Footnotes, labels: Mapping[Run, str], title: str, by: Sequence[str]
) -> Iterator[Panel]:
    """Of one column: the whole suite and then its groups, all on one scale."""
    whole = {run: cell.headline for run, cell in board.runs.items()}
    case = next(iter(whole)).suite.kind.words.case
    parts = []
    for key in (key for key in by if scores.has_groups(board, key)):
        sizes, groups = scores.groups_of(board, key)
        for name, own in groups.items():
            named = f"{key} {name}" if len(by) > 1 else name
            parts.append((f"{title}: {named}" if title else named, sizes[name], own))
    figures = [
        each.comparable for own in (whole, *(p[2] for p in parts)) for each in own.values() if each
    ]
    rate = not figures or figures[0].unit == RATE
    scale = 100 if rate else 1
    unit = "score (%)" if rate else f"{figures[0].title}; {words.better(figures[0]).lower()}"
    ends = (0, 100) if rate else _reach(figures)

    def panel(name: str, size: int | None, own: Mapping[Run, Headline | None]) -> Panel:
        points = {labels[run]: _point(own.get(run), scale, found.at(run)) for run in whole}
        return Panel(name, words.count(size, case) if name and size else "", points, unit, ends)

    first = panel(title or ("All" if parts else ""), board.columns[0].cases, whole)
    floors = scores.baselines(board).items()
    yield replace(first, baselines={_BASELINES.index(n): 100 * c.rate for n, c in floors})
    yield from (panel(*part) for part in parts)


def _point(found: Headline | None, scale: int, mark: str) -> Point:
    if found is None:
        return Point("no score" + bracketed(mark))
    own = found.comparable
    ends = own.interval and [scale * end for end in own.interval]
    return Point(words.value(own).removesuffix("%"), scale * own.value, ends, bracketed(mark))


def _reach(figures: Iterable[Headline]) -> tuple[float, float]:
    ends = [end for each in figures for end in (each.value, *(each.interval or ()))]
    return min(ends), max(ends)


def _turned(panels: Sequence[Panel]) -> tuple[list[str], list[Panel]]:
    """One model's groups are rows of one panel."""
    points: dict[str, Point] = {}
    for panel in panels:
        name = f"{panel.title} ({panel.detail})"
        while name in points:
            name += " "
        [points[name]] = panel.points.values()
    return list(points), [replace(panels[0], title="", detail="", points=points)]


def _key(board: Grid, by: Sequence[str]) -> list[str]:
    floors = [scores.baselines(scores.one_column(board, column)) for column in board.columns]
    names = (
        name + (", over all cases" if by else "") if any(name in own for own in floors) else ""
        for name in _BASELINES
    )
    return ["Result, with its 95% interval", *names]
