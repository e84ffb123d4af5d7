"""One suite's variants by the models that ran them, each against the same reference."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.analysis.changes import manifest_changes
from harness.analysis.compare import compare_together, thinking_untried
from harness.analysis.grid import Cell, Column, Grid, Row, cell_of, column_of
from harness.analysis.pairing import pair_cases
from harness.core.strict_json import dumps
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.run.upgrades import ranked_under
from harness.suite.config import BASE


def variant_grids(
    runs: Iterable[Run],
    *,
    exact: bool = False,
    quirks: Quirks = Quirks(),  # noqa: B008
) -> list[Grid]:
    """One for each suite, or subset of one, of which `runs` has at least two variants.

    The first column is the reference: `base` if that was run, or else the first that was.
    With `exact`, no run stands in the column of a later grading version. `quirks` are a bundle's.
    """
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.info.started, run.info.id)):
        config = run.suite.config
        subset = config.subset and config.subset.plain()
        groups[config.name, config.version, dumps(subset), run.suite.kind.metric.name].append(run)
    varied = (group for group in groups.values() if len(set(map(_name, group))) > 1)
    return [_grid(group, exact, quirks) for group in varied]


def _name(run: Run) -> str:
    return run.suite.config.variant or BASE


def _grid(runs: Sequence[Run], exact: bool, quirks: Quirks) -> Grid:
    # Of a variant's manifests the last counts, since it was mended. Of a model's attempts at that
    # one the first counts, so that trying again cannot buy a verdict.
    latest = {_name(run): run for run in runs}
    names = sorted(latest, key=lambda name: name != BASE)
    manifests = {run: run.info.manifest for run in runs} if exact else ranked_under(runs)
    cells = {run: _cell(run, manifest) for run, manifest in manifests.items()}
    columns = [
        replace(cells[latest[name]].column, changes=_changes(latest[names[0]], latest[name]))
        for name in names
    ]
    current = [run for run in runs if cells[run].column in columns]
    rows = list(dict.fromkeys(cells[run].row for run in current))
    chosen: dict[tuple[Row, Column], Run] = {}
    for run in sorted(current, key=lambda run: not run.has_figures):
        chosen.setdefault((cells[run].row, cells[run].column), run)
    matches = [
        (first, run)
        for (row, _), run in chosen.items()
        if (first := chosen.get((row, columns[0]), run)) is not run
        and first.has_figures
        and run.has_figures
    ]
    for first, run in list(matches):
        if thinking_untried(first, run) and not quirks.verdict_without_thought:
            cells[run] = replace(cells[run], never_thought=True)
            matches.remove((first, run))
    for (first, run), found in zip(matches, compare_together(matches), strict=True):
        cells[run] = replace(cells[run], against=cells[first], corrected=found)
    shown = [cells[chosen[row, c]] for c in columns for row in rows if (row, c) in chosen]
    left_out = [cells[run] for run in runs if run not in chosen.values()]
    return Grid(rows, columns, shown, left_out=left_out)


def _changes(reference: Run, run: Run) -> list[str]:
    lines = [] if run is reference else manifest_changes(reference, run, pair_cases(reference, run))
    return [line for line in lines if not line.startswith("the variant:")]


def _cell(run: Run, manifest: str) -> Cell:
    model, cache = run.info.identity.model, run.info.identity.cache_type
    name = f"{model} ({cache} cache)" if cache else model
    return cell_of(run, Row(name, model), column_of(run, _name(run), manifest))
