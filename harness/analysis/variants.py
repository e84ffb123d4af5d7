"""One suite's variants by the models that ran them, each against the same reference."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness.analysis.changes import manifest_changes
from harness.analysis.compare import DEFAULT_MARGIN, Corrected, compare_together
from harness.analysis.pairing import pair_cases
from harness.base.documents import Model, dumps
from harness.run.folder import Run
from harness.run.summary import Perplexity, Score
from harness.suite.config import BASE


class Cell(Model):
    """The run of one model at one variant."""

    variant: str
    model: str
    run: str  # its id
    status: str
    score: Score | None
    perplexity: Perplexity | None
    comparison: Corrected | None  # with that model's run of the reference, if both have figures


class Column(Model):
    name: str
    manifest: str
    changes: list[str]  # how its manifest differs from the reference's


class VariantTable(Model):
    suite: str
    reference: str  # `base` if that was run, or else the variant that was run first
    variants: list[Column]  # the reference first
    models: list[str]
    cells: list[Cell]  # none for a model that never ran a variant
    margin: float
    comparisons: int  # for which the verdicts allow
    left_out: list[str]  # the ids of further attempts, and of runs at a variant's older manifests


def variant_tables(runs: Iterable[Run], margin: float = DEFAULT_MARGIN) -> list[VariantTable]:
    """A table for each suite, or subset of one, of which `runs` has at least two variants."""
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.info.started, run.info.id)):
        config = run.suite.config
        subset = config.subset and config.subset.plain()
        groups[config.name, dumps(subset), config.settings.method == "perplexity"].append(run)
    return [_table(group, margin) for group in groups.values() if len(set(map(_name, group))) > 1]


def _name(run: Run) -> str:
    return run.suite.config.variant or BASE


def _table(runs: Sequence[Run], margin: float) -> VariantTable:
    # Of a variant's manifests the last counts, since it was mended. Of a model's attempts at that
    # one the first counts, so that trying again cannot buy a verdict.
    latest = {_name(run): run for run in runs}
    names = sorted(latest, key=lambda name: name != BASE)
    reference = latest[names[0]]
    current = [run for run in runs if run.info.manifest == latest[_name(run)].info.manifest]
    models = list(dict.fromkeys(run.info.identity.model for run in current))
    chosen: dict[tuple[str, str], Run] = {}
    for run in sorted(current, key=lambda run: not run.has_figures):
        chosen.setdefault((_name(run), run.info.identity.model), run)
    matches = [
        (first, run)
        for (_, model), run in chosen.items()
        if (first := chosen.get((names[0], model), run)) is not run
        and first.has_figures
        and run.has_figures
    ]
    found = dict(zip((run for _, run in matches), compare_together(matches, margin), strict=True))
    return VariantTable(
        suite=reference.info.suite,
        reference=names[0],
        variants=[_column(reference, latest[name]) for name in names],
        models=models,
        cells=[
            _cell(cell, found.get(cell))
            for name in names
            for model in models
            if (cell := chosen.get((name, model)))
        ],
        margin=margin,
        comparisons=sum(each is not None for each in found.values()),
        left_out=[run.info.id for run in runs if run not in chosen.values()],
    )


def _column(reference: Run, run: Run) -> Column:
    lines = [] if run is reference else manifest_changes(reference, run, pair_cases(reference, run))
    changes = [line for line in lines if not line.startswith("the variant:")]
    return Column(name=_name(run), manifest=run.info.manifest, changes=changes)


def _cell(run: Run, comparison: Corrected | None) -> Cell:
    return Cell(
        variant=_name(run),
        model=run.info.identity.model,
        run=run.info.id,
        status=run.totals.status,
        score=run.totals.score,
        perplexity=run.totals.perplexity,
        comparison=comparison,
    )
