"""The table of a suite's variants by models."""

from collections.abc import Iterator, Sequence

from harness.analysis.variants import Cell, VariantTable
from harness.present import tables, words
from harness.present.blocks import Block, Heading, Items, Note, Table
from harness.run.folder import Run

_LONGEST_COLUMN_NAME = 24


def variant_blocks(
    table: VariantTable, runs: Sequence[Run], *, narrow: bool = False, caveats: bool = True
) -> Iterator[Block]:
    """`runs` has at least those of the table. With `narrow`, long names give way to letters."""
    by_id = {run.info.id: run for run in runs}
    shown = {(cell.variant, cell.model): cell for cell in table.cells}
    first = by_id[table.cells[0].run]
    size = f"{len(table.variants)} variants by {words.count(len(table.models), 'model')}"
    yield Heading(f"{table.suite}: {size}", words.cases_line(first))
    titles = [  # a mark on any of a model's runs makes its name longer
        max((words.model_name(by_id[c.run]) for c in table.cells if c.model == model), key=len)
        for model in table.models
    ]
    if narrow and len(titles) > 1 and max(map(len, titles)) > _LONGEST_COLUMN_NAME:
        yield Items("", tables.lettered(titles, narrow=False)[0])
        titles = list(map(tables.letter, range(len(titles))))
    rows = []
    for column in table.variants:
        cells = [shown.get((column.name, model)) for model in table.models]
        rows.append([column.name, *map(_figure, cells)])
        if column.name != table.reference:
            rows.append([f"  against {table.reference}", *map(_verdict, cells)])
    yield Table("", ["Variant", *titles], rows)
    yield from _conclusion(table, first)
    lines = [
        f"{column.name} (manifest {words.short_digest(column.manifest)}): "
        + ("; ".join(column.changes) or ("the reference" if n == 0 else "nothing"))
        for n, column in enumerate(table.variants)
    ]
    yield Items("What each variant changes", lines)
    if table.left_out:
        folders = [str(by_id[run].folder) for run in table.left_out]
        yield Items("Further attempts and older manifests, left out", folders)
    if caveats:
        names = dict(zip(table.models, titles, strict=True))
        named = [(f"{names[c.model]} at {c.variant}", by_id[c.run]) for c in table.cells]
        yield from tables.caveat_blocks(named, everyone="these runs")


def _figure(cell: Cell | None) -> str:
    if cell is None:
        return "not run"
    if cell.score:
        return words.fraction_and_percent(cell.score)
    if cell.perplexity:
        return f"{words.precise(cell.perplexity.bits_per_byte.value)} bits per byte"
    return f"no score: {cell.status}"


def _verdict(cell: Cell | None) -> str:
    if not (cell and (found := cell.comparison)):
        return words.NONE
    if cell.perplexity:
        return f"{words.points(-found.difference, '+')}%, {found.verdict}"
    return f"{words.points(found.difference, '+')}, {found.verdict}"


def _conclusion(table: VariantTable, first: Run) -> Iterator[Block]:
    if not table.comparisons:
        yield Note(f"No model has figures on the same cases at {table.reference} and at another.")
        return
    texts = first.suite.settings.method == "perplexity"
    unit, margin = "percent of perplexity" if texts else "points", words.points(table.margin)
    sentences = [f"Changes are in {unit}, paired case by case; equivalent means within {margin}."]
    if table.comparisons > 1:
        sentences.append(f"The verdicts allow for making {table.comparisons} comparisons at once.")
    verdicts = {cell.comparison.verdict for cell in table.cells if cell.comparison}
    if not verdicts & {"better", "worse"}:
        sentences.append(f"No variant is shown to differ from {table.reference}.")
    if "better" in verdicts:
        sentences.append("A variant that is chosen for its score here may score less on new cases.")
    yield Note(" ".join(sentences))
