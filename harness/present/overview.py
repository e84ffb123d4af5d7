"""The report on any number of runs. Runs of different manifests never share a ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence

from harness.analysis.attempts import missing_models
from harness.analysis.grid import Grid, rankings
from harness.analysis.variants import variant_grids
from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.present import tables, words
from harness.present.blocks import Block, Heading, Note, Table
from harness.present.classes import class_blocks
from harness.present.scores import tier_sentence
from harness.present.single import baseline_sentences, run_blocks
from harness.present.tables import figure_cells, figure_columns, side_by_side
from harness.present.variants import variant_blocks
from harness.run.counting import tally_by
from harness.run.folder import Run
from harness.run.summary import Tally

_MOST_GROUPS = 12  # that still get a column each
_LONGEST_COLUMN_NAME = 14


def report_blocks(
    runs: Sequence[Run],
    by: Sequence[str] = (),
    *,
    narrow: bool = False,
    labels: bool = False,
    brief: bool = False,
) -> list[Block]:
    """`by` adds a breakdown for each key, and `labels` every label's figures.

    With `narrow`, long names give way to letters. With `brief`, a table of variants stands in for
    the reports on its runs.
    """
    variants = variant_grids(runs)
    tabled = {cell.run for grid in variants for cell in grid.cells}
    blocks: list[Block] = []
    ranked = rankings([run for run in runs if not (brief and run.info.id in tabled)])
    for grid in ranked:
        blocks += _manifest_blocks(grid, by, narrow, labels)
    for grid in variants:
        blocks += variant_blocks(grid, narrow=narrow, caveats=brief)
    for missing in () if brief else missing_models(runs):
        blocks.append(Note(str(missing)))
    suites = [g.columns[0].name for g in ranked if any(cell.run not in tabled for cell in g.cells)]
    if len(suites) > len(set(suites)):
        blocks.append(
            Note(
                "Runs of different manifests are not ranked together. "
                "The compare command says how two of them differ."
            )
        )
    return blocks


def _manifest_blocks(grid: Grid, by: Sequence[str], narrow: bool, labels: bool) -> Iterator[Block]:
    group = list(grid.runs)
    titles = columns = _names(grid)
    if len(group) == 1:
        yield from run_blocks(group[0], labels=labels)
    else:
        yield Heading(group[0].info.suite, words.manifest_line(*group))
        if narrow and max(map(len, titles.values())) > _LONGEST_COLUMN_NAME:
            rows, legend = tables.lettered(list(titles.values()), narrow=True)
            titles = dict(zip(group, rows, strict=True))
            columns = {run: tables.letter(place) for place, run in enumerate(group)}
            yield from legend
        yield from _ranking(grid, titles, columns)
        for run in group if labels else ():
            yield from class_blocks(run, everything=True, who=f"The labels of {titles[run]}")
    for key in by:
        yield from _breakdown({run: columns[run] for run in group if run.has_figures}, key)


def check_keys(runs: Sequence[Run], keys: Sequence[str]) -> None:
    """Refuse a key of `by` that no case has."""
    for key in keys:
        known = {"id"}
        for case in (case for run in runs for case in run.suite.cases):
            if case.group(key) is not None:
                break
            known.update(name for name in ("pair", "family", *case.meta) if case.group(name))
        else:
            raise BadInput(f"No case has a '{key}' to group by ({suggest(key, sorted(known))}).")


def _names(grid: Grid) -> dict[Run, str]:
    """Two attempts of one model are told apart by their folders."""
    uses = Counter(row.name for row in grid.rows)
    return {
        run: name if uses[name := cell.row.name] == 1 else f"{name} in {run.folder.resolve().name}"
        for run, cell in grid.runs.items()
    }


def _ranking(grid: Grid, titles: dict[Run, str], columns: dict[Run, str]) -> Iterator[Block]:
    ranks = {run: cell.rank for run, cell in grid.runs.items() if cell.rank}
    rows = [
        [str(cell.rank), titles[run], *figure_cells(cell.headline)]
        if cell.rank
        else ["", titles[run], "", "", run.totals.status]
        for run, cell in grid.runs.items()
    ]
    bars = [words.bar(cell.headline) for cell in grid.cells]
    yield Table("", ["Rank", "Model", *figure_columns(grid.cells[0].headline)], rows, "rlrrr", bars)
    scored = list(ranks)
    if len(scored) > 1:
        yield Note(tier_sentence(ranks, titles))
    if scored:
        if sentences := " ".join(baseline_sentences(scored[0].totals.baselines)):
            yield Note(sentences)
        yield from tables.run_details({run: columns[run] for run in scored})
    yield from tables.caveat_blocks((columns[run], run) for run in grid.runs)


def _breakdown(columns: dict[Run, str], key: str) -> Iterator[Block]:
    found = {run: tally_by(run.suite, run.graded, key) for run in columns}
    groups = list(next(iter(found.values()), [None]))
    if groups == [None]:
        return  # the key belongs to another suite in this report
    values = ["(none)" if value is None else value for value in groups]
    if len(columns) > 1 and len(groups) > _MOST_GROUPS:
        cells = [map(_short_figure, tallies.values()) for tallies in found.values()]
        rows = [list(row) for row in zip(values, *cells, strict=True)]
        yield Table(f"By {key}", [key, *columns.values()], rows)
        return
    for run, name in columns.items():
        tallies = list(found[run].values())
        rows = [[v, *figure_cells(t.headline)] for v, t in zip(values, tallies, strict=True)]
        title = f"By {key}" + (f": {name}" if len(columns) > 1 else "")
        bars = [words.bar(tally.headline) for tally in tallies]
        yield Table(title, [key, *figure_columns(run.headline)], rows, "lrrr", bars)
        if len(groups) <= _MOST_GROUPS:
            yield from side_by_side(values, tallies)


def _short_figure(tally: Tally) -> str:
    return words.brief_figure(tally.headline) if tally.headline else words.NONE
