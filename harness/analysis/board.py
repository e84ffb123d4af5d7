"""Models by suites: a row for each name, and a column for each manifest."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from harness.analysis.grid import Cell, Column, Grid, Row, cell_of, column_of, rankings
from harness.core.strict_json import brief
from harness.run.folder import Run
from harness.run.upgrades import ranked_under
from harness.suite.config import BASE


def scoreboard(runs: Iterable[Run], names: Mapping[Run, str]) -> Grid:
    """Of a model's attempts the first that has a figure is shown, and never the best.

    Ranks are within a column. The rows are in the order of their mean place, if all models met
    all suites, and otherwise of their names.
    """
    given = list({run.info.id: run for run in sorted(runs, key=_is_whole)}.values())
    manifests = ranked_under(given)
    columns = _columns({digest: run for run, digest in manifests.items()})
    rows: dict[str, Row] = {}
    cells: dict[Run, Cell] = {}
    shown: dict[tuple[str, str], Run] = {}
    for run in sorted(given, key=lambda run: (not run.has_figures, run.info.started, run.info.id)):
        name, identity = names[run], run.info.identity
        row = rows.setdefault(name, Row(name, identity.model, identity.weights, attempt=name))
        cells[run] = cell_of(run, row, columns[manifests[run]])
        shown.setdefault((name, manifests[run]), run)
    places: dict[str, list[float]] = {name: [] for name in rows}
    ranked = []
    for digest in columns:
        own = [run for (_, manifest), run in shown.items() if manifest == digest]
        found = [pair for grid in rankings(own) for pair in grid.runs.items()]
        for place, (run, cell) in enumerate(found):
            places[names[run]].append((place + 0.5) / len(found) if cell.rank else 1)
            ranked.append(replace(cells.pop(run), rank=cell.rank))
    order = sorted(rows, key=lambda name: sum(places[name]) / len(places[name]))
    if len(shown) < len(rows) * len(columns):
        order.sort(key=str.casefold)
    left_out = sorted(cells, key=lambda run: run.info.started)
    return Grid(
        [rows[name] for name in order],
        list(columns.values()),
        ranked,
        left_out=[cells[run] for run in left_out],
    )


def _is_whole(run: Run) -> bool:
    """Of two copies of a run, the one that finished is kept."""
    return run.has_figures


def _columns(runs: Mapping[str, Run]) -> dict[str, Column]:
    """A suite's manifests stand together, the whole suite first."""

    def order(digest: str) -> tuple[str, bool, str]:
        config = runs[digest].suite.config
        return config.name, bool(config.subset), config.variant or ""

    varied = {run.info.suite for run in runs.values() if run.suite.config.variant}
    marks = {}
    for digest in sorted(runs, key=order):
        config = runs[digest].suite.config
        variant = config.variant or (BASE if config.name in varied else None)
        marks[digest] = config.name, *filter(None, [variant, "subset" if config.subset else None])
    for own in set(marks.values()):
        twins = {digest: runs[digest] for digest in marks if marks[digest] == own}
        if len(twins) > 1:
            marks |= {digest: (*own, mark) for digest, mark in _told_apart(twins).items()}
    titles = {
        digest: f"{name} ({', '.join(own)})" if own else name
        for digest, (name, *own) in marks.items()
    }
    return {digest: column_of(runs[digest], title, digest) for digest, title in titles.items()}


def _told_apart(twins: Mapping[str, Run]) -> dict[str, str]:
    """By the one setting or param that differs, or else by their digests."""
    values = [dict(run.manifest.settings) | run.manifest.params for run in twins.values()]
    shown = [[f"{key} {brief(own.get(key))}" for own in values] for key in values[0]]
    differing = [marks for marks in shown if len(set(marks)) > 1]
    if len(differing) == 1 and len(set(differing[0])) == len(twins):
        return dict(zip(twins, differing[0], strict=True))
    return {digest: digest.removeprefix("sha256:")[:6] for digest in twins}
