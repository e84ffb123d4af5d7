"""What the page has beside its data: figures and sentences as the terminal words them.

Its words may change between releases, and its figures only with the edition.
"""

from harness.analysis.grid import Grid
from harness.kinds.headline import RATE, Headline
from harness.present import cells, frontier, tables, words
from harness.present.answers import about_files, answer
from harness.present.blocks import Table
from harness.present.card import (
    card_answer,
    card_blocks,
    card_notes,
    card_table,
    files_table,
    kl_column,
    row_names,
)
from harness.present.markdown import markdown
from harness.present.review_text import caution
from harness.present.single import baseline_sentences
from harness.present.sweeps import conclusion
from harness.present.variants import variant_sentences
from harness.publish.evidence import Json
from harness.publish.publication import Publication, Tab
from harness.publish.versions import versions_wording
from harness.run.counting import tally_by
from harness.run.folder import Run
from harness.run.summary import Classes
from harness.sweep.grids import sweep_grid, sweeps_card


def wording_of(shown: Publication) -> Json:
    """Its lists are in the order of the data's."""
    sweeps = [sweep for tab in shown.tabs for sweep in tab.sweeps]
    return {
        "outcomes": words.OUTCOMES,
        "groups": list(map(_tab, shown.tabs)),
        "variants": list(map(_variants, shown.variants)),
        "card": _card(sweeps_card(sweeps)) if sweeps else None,
        **versions_wording(shown),
    }


def _tab(tab: Tab) -> Json:
    first, ranked = tab.first, {run: tab.names[run] for run in tab.ranked}
    kind, settings, subset = first.suite.kind, first.suite.settings, first.suite.config.subset
    metric = kind.metric
    caveat = first.headline.caveat if first.headline else ""
    measured = f"{words.better(metric)}. Under each figure is its 95% interval. {caveat}"
    counted = metric.unit == RATE
    return {
        "counted": counted,
        "indexed": kind.needs_choices,
        "how": kind.how(settings),
        "title": "Scores" if counted else metric.name.capitalize(),
        "figure": metric.title.capitalize(),
        "lead": "Share of correct answers, with its 95% interval." if counted else measured,
        "size": words.count(len(first.graded), kind.words.case),
        "subset": subset and words.subset_text(subset, len(first.graded)),
        "credit": list(words.whose_rows(first)),
        "baselines": list(baseline_sentences(first.totals.baselines)),
        "edited": [words.edited(r, name) for r, name in tab.names.items() if not r.frozen_first],
        "details": list(map(_table, tables.run_details(ranked))) if ranked else [],
        "review": tab.review and caution(tab.review),
        "runs": list(map(_run, tab.names)),
        "sweeps": [_sweep(sweep_grid(sweep)) for sweep in tab.sweeps],
    }


def _run(run: Run) -> Json:
    return {
        "figures": _figures(run.headline),
        "cases": _case_figures(run),
        "shortcoming": None if run.has_figures else words.shortcoming(run),
        "classes": {name: _classes(found) for name, found in (run.totals.classes or {}).items()},
    }


def _case_figures(run: Run) -> list[str]:
    """Of cases that are measured. One that passes or fails has its outcome."""
    if run.suite.kind.metric.unit == RATE:
        return []
    found = (each.headline for each in tally_by(run.suite, run.graded, "id").values())
    return [words.value(headline) if headline else "" for headline in found]


def _figures(headline: Headline | None) -> list[Json]:
    return [
        {
            "title": each.title.capitalize(),
            "value": words.value(each),
            "interval": words.interval(each) if each.interval else None,
            "count": each.count and words.fraction(each.count),
            "bar": list(words.bar(each) or ()) or None,
        }
        for each in (headline.figures if headline else ())
    ]


def _classes(found: Classes) -> Json:
    rates = {
        name: [None if r is None else words.percent(r) for r in (label.recall, label.precision)]
        for name, label in found.labels.items()
    }
    value, interval = words.rate_estimate(found.macro_f1)
    return {"rates": rates, "value": value, "interval": found.macro_f1.interval and interval}


def _sweep(grid: Grid) -> Json:
    [column] = grid.columns
    changes = {
        "Verdict": cells.verdict,
        f"Change in {words.change_unit(column.kind.metric)}": cells.change,
        "95% interval": cells.change_interval,
        "Cases needed": cells.cases_needed,
        "Differs in": cells.unlike,
    }
    costs = {
        "Size": cells.size,
        column.kind.metric.title.capitalize(): cells.figure,
        "Mean KL in nats": cells.kl,
        "Same top token": cells.same_top_token,
        column.kind.words.speed.capitalize(): cells.speed,
        "Bits/weight": cells.bits,
        "Imatrix": cells.imatrix,
    }
    return {
        "conclusion": " ".join([conclusion(grid), *answer(grid), *about_files(grid)]),
        "plot": _plot(frontier.frontier_shapes(grid, 0)),
        "levels": [
            {"size": _known(cells.size(c)), "figures": _figures(c.headline)} for c in grid.cells
        ],
        "changes": _table(cells.table("", grid.cells[1:], changes)),
        "costs": _table(cells.table("", grid.cells, costs)),
    }


def _variants(grid: Grid) -> Json:
    changes = [
        c.change and [cells.change_and_verdict(c), cells.change_interval(c)] for c in grid.cells
    ]
    return {"lead": " ".join(variant_sentences(grid)), "changes": changes}


def _card(card: Grid) -> Json:
    return {
        "table": _table(card_table(card)),
        "files": _table(files_table(card)),
        "answer": card_answer(card),
        "plot": _plot(frontier.frontier_shapes(card, kl_column(card), row_names(card))),
        "notes": card_notes(card),
        "markdown": markdown(card_blocks(card)),
    }


def _plot(shapes: list[frontier.Shape]) -> Json | None:
    frame = {"width": frontier.WIDTH, "height": frontier.HEIGHT}
    return {**frame, "shapes": list(map(list, shapes))} if shapes else None


def _table(table: Table) -> Json:
    rows = [[name, *map(_known, others)] for name, *others in table.rows]
    return {"columns": table.columns, "rows": rows}


def _known(text: str) -> str | None:
    return None if text in ("", words.NONE) else text
