"""A model card from whatever runs there are: those of sweeps, and plain ones."""

from collections.abc import Sequence

from harness.analysis.against import computed
from harness.analysis.compare import DEFAULT_MARGIN
from harness.analysis.grid import Grid, column_of
from harness.analysis.versions import version_labels
from harness.legacy.quirks import Quirks
from harness.run.folder import Run, model_name
from harness.run.upgrades import ranked_under
from harness.sweep.assess import compare, unlike, with_figures
from harness.sweep.check import shown_sweep
from harness.sweep.document import FILE, Level, suite_title, with_cache
from harness.sweep.grids import levels_grid, sweeps_card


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
    labels = version_labels(runs)
    others = [_unswept([*group.values()], digest, labels) for digest, group in manifests.items()]
    return sweeps_card(sweeps, others)


def _unswept(runs: list[Run], manifest: str, versions: dict[Run, str]) -> Grid:
    def precision(run: Run) -> tuple[bool, int, bool]:
        identity = run.info.identity
        return not run.has_figures, -(identity.weights_bytes or 0), bool(identity.cache_type)

    runs.sort(key=precision)
    first, levels = runs[0], []
    for run in runs:
        identity, model = run.info.identity, model_name(run)
        name = (
            with_cache(identity.quantization, identity.cache_type)
            if identity.quantization
            else model
        )
        level = Level(name=name, folder="run", model=model)
        level = with_figures(level.but(weights=identity.weights, bytes=identity.weights_bytes), run)
        if run is not first:
            level = level.but(**unlike(first, run))
        if run is not first and run.has_figures:
            level = level.but(comparison=compare(first, run, DEFAULT_MARGIN, Quirks()))
        levels.append(level)
    config = first.suite.config
    title = suite_title(config.name, config.variant)
    column = column_of(
        first, f"{title} ({versions[first]})" if first in versions else title, manifest
    )
    return levels_grid(column, levels, computed(first.info.identity), DEFAULT_MARGIN)
