"""The page's first view: all models by all suites. No figure is made across suites."""

from collections import defaultdict
from statistics import fmean

from harness.analysis.names import full_name
from harness.kinds.headline import RATE
from harness.present import words
from harness.present.scores import baselines
from harness.publish.caveats import caveats, drawn_caveats, left_out
from harness.publish.evidence import Json
from harness.publish.publication import Publication, Tab
from harness.run.folder import Run
from harness.suite.relations import connect
from harness.weights import ModelSpec

_Row = dict[int, list[Run]]  # a model's attempts, by the place of their tab


def overview_of(shown: Publication) -> Json:
    """Its columns are the tabs."""
    rows: dict[str, _Row] = defaultdict(lambda: defaultdict(list))
    for place, tab in enumerate(shown.tabs):
        for run in sorted(tab.names, key=lambda run: (not run.has_figures, run.info.started)):
            rows[shown.names[run]][place].append(run)
    suites = len({tab.first.info.suite for tab in shown.tabs})
    sizes = f"{words.count(len(rows), 'model')} on {words.count(suites, 'suite')}"
    named = {run: f"{name} on {tab.title}" for tab in shown.tabs for run, name in tab.names.items()}
    scored = {run: name for run, name in named.items() if run.has_figures}
    return {
        "lead": f"{sizes}, in {words.count(len(shown.folders), 'run')}, with every raw answer.",
        "columns": list(map(_column, shown.tabs)),
        "rows": [_row(shown, title, rows[title]) for title in _in_order(shown, rows)],
        "caveats": drawn_caveats(caveats(scored, "all runs"), left_out(shown.tabs, placed=True)),
    }


def _column(tab: Tab) -> Json:
    found = [run.headline for run in tab.names if run.headline]
    floors, unit = baselines(tab.ranking), None
    # A run records no tokenizer. Where all count as many tokens, a figure per token compares them.
    place = 0 if all(each.sizes == found[0].sizes for each in found) else -1
    if found and found[0].unit != RATE:
        figure = found[0].figures[place]
        unit = f"{figure.title}, {words.better(figure).lower()}"
    return {
        "figure": place,
        "unit": unit,
        "baselines": {name: words.percent(each.rate) for name, each in floors.items()},
    }


def _row(shown: Publication, title: str, row: _Row) -> Json:
    model = full_name(next(iter(row.values()))[0])
    cells = [_cell(tab, row[at]) if at in row else None for at, tab in enumerate(shown.tabs)]
    return {"name": title, "model": model, "cells": cells}


def _cell(tab: Tab, attempts: list[Run]) -> Json:
    """Of the attempts that have a figure it shows the first, so that trying again buys nothing."""
    ranks = {cell.rank for cell in tab.ranking.cells} - {None}
    return {
        "run": attempts[0].info.id,
        "leads": len(ranks) > 1 and tab.ranking.runs[attempts[0]].rank == 1,
        "attempts": f"{len(attempts)} attempts" if len(attempts) > 1 else None,
    }


def _in_order(shown: Publication, rows: dict[str, _Row]) -> list[str]:
    """Those that met stay together, the winners first. So do a model's levels, largest first."""
    merits = {run: run.headline.merit for run in shown.folders if run.headline}
    firsts = {title: next(iter(row.values()))[0].info.identity for title, row in rows.items()}
    sources = {title: ModelSpec.parse(identity.model).name for title, identity in firsts.items()}
    wins: dict[str, list[bool]] = {source: [] for source in sources.values()}
    for place in range(len(shown.tabs)):
        here = {title: row[place][0] for title, row in rows.items() if place in row}
        scored = [(sources[title], merits[run]) for title, run in here.items() if run in merits]
        for source, merit in scored:
            wins[source] += (merit > theirs for other, theirs in scored if other != source)

    circles = connect({title: [*row, sources[title]] for title, row in rows.items()})

    def order(title: str) -> tuple[int, float, str, int, str]:
        source, size = sources[title], firsts[title].weights_bytes or 0
        return circles[title], -fmean(wins[source] or [-1]), source, -size, title

    return sorted(rows, key=order)
