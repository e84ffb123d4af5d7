"""Sweeps as grids: one on its own, or several joined for a model card."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.compare import DEFAULT_MARGIN
from harness.analysis.grid import FIGURES, Cell, Column, Grid, Row, column_of, joined
from harness.kinds import headline_of
from harness.legacy.quirks import Quirks
from harness.run.folder import Run, model_name
from harness.run.upgrades import ranked_under
from harness.sweep.assess import compare, with_figures
from harness.sweep.check import shown_sweep
from harness.sweep.document import FILE, Level, Sweep, suite_title


def sweep_grid(sweep: Sweep) -> Grid:
    """Of a complete sweep, from its document alone."""
    column = Column(sweep.title, sweep.manifest, sweep.method, sweep.cases, sweep.subset)
    grid = _grid(column, sweep.levels)
    grid = replace(grid, margin=sweep.margin, planned=sweep.suites or ())
    return replace(grid, smallest=sweep.smallest, chance=sweep.chance)


def sweeps_card(sweeps: Sequence[Sweep], others: Sequence[Grid] = ()) -> Grid:
    grids = list(map(sweep_grid, sweeps))
    return replace(joined([*grids, *others]), sweeps=grids)


def runs_card(runs: Sequence[Run]) -> Grid:
    """The runs of a complete sweep get its figures, and others are compared with their largest."""
    parents = dict.fromkeys(run.folder.resolve().parent for run in runs)
    found = [shown_sweep(folder) for folder in parents if (folder / FILE).exists()]
    asked = {run.info.id for run in runs}
    # A sweep's conclusion is about all its levels, so it is taken whole or not at all.
    sweeps = [sweep for sweep in found if {level.run for level in sweep.levels} <= asked]
    taken = {level.run for sweep in sweeps for level in sweep.levels}
    manifests: dict[str, dict[str, Run]] = {}
    for run, manifest in ranked_under(sorted(runs, key=lambda run: run.info.started)).items():
        if run.info.id not in taken:
            manifests.setdefault(manifest, {}).setdefault(run.info.id, run)
    others = [_unswept(list(group.values()), manifest) for manifest, group in manifests.items()]
    return sweeps_card(sweeps, others)


def _unswept(runs: list[Run], manifest: str) -> Grid:
    runs.sort(key=lambda run: (not run.has_figures, -(run.info.identity.weights_bytes or 0)))
    first, levels = runs[0], []
    for run in runs:
        identity, name = run.info.identity, model_name(run)
        level = Level(name=identity.quantization or name, folder="run", model=name)
        level = with_figures(level.but(weights=identity.weights, bytes=identity.weights_bytes), run)
        if run is not first and run.has_figures:
            level = level.but(comparison=compare(first, run, DEFAULT_MARGIN, Quirks()))
        levels.append(level)
    config = first.suite.config
    return _grid(column_of(first, suite_title(config.name, config.variant), manifest), levels)


def _grid(column: Column, levels: Sequence[Level]) -> Grid:
    reference = _cell(column, levels[0], None)
    cells = [reference, *(_cell(column, level, reference) for level in levels[1:])]
    return Grid([cell.row for cell in cells], [column], cells)


def _cell(column: Column, level: Level, reference: Cell | None) -> Cell:
    work = column.kind.work(level, level.output_tokens, level.stopped_after)
    return Cell(
        Row(level.name, level.model, level.weights, level.bytes),
        column,
        level.run,
        headline_of(level),
        level.model_dump(include=set(FIGURES), exclude_none=True),
        stopped_after=level.stopped_after,
        output_tokens=level.output_tokens,
        speed=work / level.seconds if work is not None and level.seconds else None,
        peak_bytes=level.peak_bytes,
        against=reference if level.comparison else None,
        comparison=level.comparison,
        divergence=level.divergence,
    )
