"""The page's model cards: one for each set of levels that was swept, as `harness sweep` has it."""

from collections import defaultdict
from collections.abc import Sequence

from harness.analysis.grid import Grid
from harness.present import words
from harness.present.blocks import Block, Items, Table
from harness.present.card import (
    card_answer,
    card_blocks,
    card_notes,
    card_table,
    column_names,
    files_table,
    kl_column,
    row_names,
    run_names,
)
from harness.present.markdown import markdown
from harness.publish import drawn
from harness.publish.caveats import caveats, drawn_caveats, left_out
from harness.publish.evidence import Json
from harness.publish.publication import Publication
from harness.sweep.document import LevelKey, Sweep
from harness.sweep.grids import sweeps_card


def cards_of(shown: Publication) -> list[Json]:
    """A recommendation takes every level on every suite, so other levels make another card."""
    together: dict[tuple[LevelKey, ...], list[Sweep]] = defaultdict(list)
    for sweep in (sweep for tab in shown.tabs for sweep in tab.sweeps):
        together[tuple(level.key for level in sweep.levels)].append(sweep)
    groups = sorted(together.values(), key=lambda group: (-len(group), group[0].reference.model))
    return [_card(shown, group) for group in groups]


def _card(shown: Publication, sweeps: Sequence[Sweep]) -> Json:
    card, runs = sweeps_card(sweeps), {run.info.id: run for run in shown.folders}
    named = {runs[id]: name for id, name in run_names(card).items() if id}
    manifests = {column.manifest for column in card.columns}
    models = {run.info.identity.model for run in named}
    tabs = [tab for tab in shown.tabs if tab.first.info.manifest in manifests]
    about, absent = caveats(named, "all levels"), left_out(tabs, placed=True, of=models)
    blocks: list[Block] = [*card_blocks(card), *about, Items("", absent)]
    reference = sweeps[0].reference
    model = runs[reference.run or ""]
    name = shown.names[model].removesuffix(f" {model.info.identity.quantization}")
    suites = words.count(len(card.columns), "suite") if len(sweeps) > 1 else sweeps[0].title
    return _levels(card) | {
        "title": f"{name}: {len(card.rows)} levels on {suites}",
        "reference": f"The reference is {reference.model}.",
        "files": drawn.table(files_table(card)),
        "answer": card_answer(card),
        "plots": drawn.plots(card, kl_column(card), row_names(card)),
        "notes": card_notes(card),
        "caveats": drawn_caveats(about, absent),
        "markdown": markdown(blocks),
    }


def _levels(card: Grid) -> Json:
    """The terminal's table, with all its columns on one suite stacked in a cell."""
    whole, names = card_table(card), list(column_names(card).values())
    suites = [
        max((name for name in names if f"{title} ".startswith(f"{name} ")), key=len, default=None)
        for title in whole.columns
    ]

    def part(suite: str | None) -> Table:
        kept = [place for place, each in enumerate(suites) if each == suite]
        columns, *rows = ([row[place] for place in kept] for row in (whole.columns, *whole.rows))
        return Table("", columns, rows)

    return {
        "table": drawn.table(part(None)),
        "suites": [
            {"manifest": column.manifest, "runs": [c and c.run for c in card.down(column)]}
            | drawn.table(part(name))
            for column, name in column_names(card).items()
        ],
    }
