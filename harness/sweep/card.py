"""The figures for a model card: a row for each level, and a column for each suite.

Where one model met one manifest twice, the first attempt is shown, never the better one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.analysis.compare import DEFAULT_MARGIN
from harness.base.documents import Model
from harness.base.generation import Method
from harness.present import words
from harness.run.folder import Run
from harness.run.summary import Score
from harness.suite.config import Subset
from harness.sweep.assess import compare, with_figures
from harness.sweep.check import shown_sweep
from harness.sweep.document import (
    FILE,
    Comparison,
    Divergence,
    Level,
    Perplexity,
    Sweep,
    suite_title,
)
from harness.sweep.tables import SPEED_UNITS, conclusion, speed


class Cell(Model):
    """One level on one suite. It has a score, a perplexity, or stopped early, or else no figure."""

    run: str | None
    score: Score | None
    perplexity: Perplexity | None
    stopped_after: int | None
    against: str | None  # the row with which `comparison` and `divergence` compare it
    comparison: Comparison | None
    divergence: Divergence | None
    speed: float | None  # in its column's unit
    peak_bytes: int | None


class Column(Model):
    name: str
    manifest: str
    method: Method
    speed_unit: str
    cases: int | None
    subset: Subset | None
    conclusions: list[str]  # of its sweeps


class Row(Model):
    name: str
    model: str
    weights: str | None
    bytes: int | None
    peak_bytes: int | None  # the highest of its cells
    cells: list[Cell | None]  # one for each column


class Card(Model):
    format: Literal[1] = 1
    suites: list[Column]
    levels: list[Row]
    notes: list[str]


@dataclass(frozen=True)
class _Series:
    """Levels on one manifest. Those that have a comparison have it with the first."""

    column: Column
    levels: list[Level]


_Key = tuple[str, str | None]  # a model's name and its weights


def sweeps_card(sweeps: Sequence[Sweep]) -> Card:
    """Of complete sweeps, from their documents alone."""
    return _card(list(map(_swept, sweeps)), list(_absent_suites(sweeps)))


def runs_card(runs: Sequence[Run]) -> Card:
    """The runs of a complete sweep get its figures, and others are compared with their largest."""
    parents = dict.fromkeys(run.folder.resolve().parent for run in runs)
    found = [shown_sweep(folder) for folder in parents if (folder / FILE).exists()]
    asked = {run.info.id for run in runs}
    # A sweep's conclusion is about all its levels, so it is taken whole or not at all.
    sweeps = [sweep for sweep in found if {level.run for level in sweep.levels} <= asked]
    taken = {level.run for sweep in sweeps for level in sweep.levels}
    manifests: dict[str, dict[str, Run]] = {}
    for run in sorted(runs, key=lambda run: run.info.started):
        if run.info.id not in taken:
            manifests.setdefault(run.info.manifest, {}).setdefault(run.info.id, run)
    plain = [_unswept(list(group.values())) for group in manifests.values()]
    return _card([*map(_swept, sweeps), *plain], list(_absent_suites(sweeps)))


def _swept(sweep: Sweep) -> _Series:
    column = Column(
        name=sweep.title,
        speed_unit=SPEED_UNITS[sweep.method],
        conclusions=[conclusion(sweep)],
        **{key: getattr(sweep, key) for key in ("manifest", "method", "cases", "subset")},
    )
    return _Series(column, sweep.levels)


def _unswept(runs: list[Run]) -> _Series:
    runs.sort(key=lambda run: (not run.has_figures, -(run.info.identity.weights_bytes or 0)))
    first, levels = runs[0], []
    for run in runs:
        identity, name = run.info.identity, words.model_name(run)
        level = Level(name=identity.quantization or name, folder="run", model=name)
        level = with_figures(level.but(weights=identity.weights, bytes=identity.weights_bytes), run)
        if run is not first and run.has_figures:
            level = level.but(comparison=compare(first, run, DEFAULT_MARGIN))
        levels.append(level)
    config = first.suite.config
    column = Column(
        name=suite_title(config.name, config.variant),
        manifest=first.info.manifest,
        method=config.settings.method,
        speed_unit=SPEED_UNITS[config.settings.method],
        cases=first.totals.cases.planned,
        subset=config.subset,
        conclusions=[],
    )
    return _Series(column, levels)


def _card(series: list[_Series], notes: list[str]) -> Card:
    levels = {_key(level): level for each in series for level in each.levels}
    names = _row_names(levels, series)
    columns: dict[str, Column] = {}
    cells: dict[tuple[_Key, str], Cell] = {}
    for each in series:
        column = each.column
        earlier = columns.setdefault(column.manifest, column.but(conclusions=[]))
        columns[column.manifest] = earlier.but(conclusions=earlier.conclusions + column.conclusions)
        for level in each.levels:
            cell = _cell(level, column, names[_key(each.levels[0])])
            if cells.setdefault((_key(level), column.manifest), cell).run != cell.run:
                notes.append(f"{names[_key(level)]} has another run of {column.name}, not shown.")
    rows = []
    for key, level in sorted(levels.items(), key=lambda item: -(item[1].bytes or 0)):
        own = [cells.get((key, manifest)) for manifest in columns]
        peak = max((cell.peak_bytes for cell in own if cell and cell.peak_bytes), default=None)
        known = level.model_dump(include={"model", "weights", "bytes"})
        rows.append(Row(name=names[key], peak_bytes=peak, cells=own, **known))
    titles = Counter(column.name for column in columns.values())
    suites = [
        column.but(name=f"{column.name} {words.short_digest(manifest)}")
        if titles[column.name] > 1
        else column
        for manifest, column in columns.items()
    ]
    return Card(suites=suites, levels=rows, notes=list(dict.fromkeys(notes)))


def _key(level: Level) -> _Key:
    return level.model, level.weights


def _cell(level: Level, column: Column, reference: str) -> Cell:
    rate = speed(level, column.method)
    return Cell(
        against=reference if level.comparison else None,
        speed=None if rate is None else float(f"{rate:.4g}"),
        **{key: value for key, value in level if key in Cell.model_fields},
    )


def _row_names(levels: dict[_Key, Level], series: list[_Series]) -> dict[_Key, str]:
    """Q8_0 alone names a row only where all the rows are levels of one model."""
    swept_together = any(
        each.column.conclusions and len(each.levels) == len(levels) for each in series
    )
    sources = {level.model.removesuffix(f":{level.name}") for level in levels.values()}
    names = {key: level.name for key, level in levels.items()}
    if (swept_together or len(sources) == 1) and len(set(names.values())) == len(names):
        return names
    models = Counter(model for model, _ in levels)
    return {
        (model, weights): f"{model} {words.short_digest(weights)}"
        if weights and models[model] > 1
        else model
        for model, weights in levels
    }


def _absent_suites(sweeps: Sequence[Sweep]) -> Iterator[str]:
    """Showing only the suites on which a level did well would be picking a result."""
    shown = {sweep.title for sweep in sweeps}
    if absent := sorted({title for sweep in sweeps for title in sweep.suites or ()} - shown):
        yield f"Swept together with these, but not shown: {words.some(absent, 20)}."
