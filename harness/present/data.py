"""Reports for programs and spreadsheets: JSON documents, flat rows and CSV."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from harness.analysis.grid import rankings
from harness.analysis.variants import variant_grids
from harness.base.documents import flat
from harness.core.strict_json import dumps
from harness.present.escape import spreadsheet_text
from harness.present.variants import variants_document
from harness.present.versions import versions_document
from harness.run.counting import tally_by
from harness.run.folder import Run

_TALLIED = ("pairs", "controls", "checks", "outcomes", "labels", "measures", "stability")


def run_document(run: Run, by: Sequence[str] = ()) -> dict[str, Any]:
    """summary.json, what a reader must not miss beside it, and the tallies of the groups `by`."""
    config = run.suite.config
    marks = {
        "subset": config.subset and config.subset.plain(),
        "variant": config.variant,
        "frozen_first": None if run.frozen_first else False,
        "by": {key: _groups(run, key) for key in by} or None,
    }
    return run.summary | {key: mark for key, mark in marks.items() if mark is not None}


def runs_document(attempts: dict[Run, list[Run]], by: Sequence[str]) -> dict[str, Any]:
    runs = [
        run_document(run, by)
        | _context(run, cell.rank)
        | {"id": run.info.id, "other_attempts": [str(other.folder) for other in attempts[run]]}
        for grid in rankings(list(attempts))
        for run, cell in grid.runs.items()
    ]
    variants = list(map(variants_document, variant_grids(attempts)))
    return {
        "format": 1,
        "runs": runs,
        "variants": variants,
        "versions": versions_document(list(attempts)),
    }


def summary_rows(
    runs: Mapping[Run, dict[str, Any]], by: Sequence[str] = ()
) -> Iterator[dict[str, Any]]:
    """A row for each run, with the columns given for it, and then one for each of its groups."""
    for run, given in runs.items():
        summary, context = run.totals.plain(), _context(run, given["rank"]) | given
        head = {key: summary[key] for key in ("suite", "manifest", "model", "status")} | context
        group = dict.fromkeys(["by", "group"] if by else [])
        sizes = summary["cases"] | {k: summary[k] for k in ("blocked", "repeats", "clusters")}
        constant = run.totals.baselines and run.totals.baselines.answer
        sizes |= {"cases": sizes["planned"], "baseline": constant and round(constant.rate, 6)}
        yield head | group | sizes | _figures(summary) | flat(summary["baselines"], "baselines")
        for key in by:
            cases = Counter(case.group(key) for case in run.suite.cases)
            for tally in _groups(run, key):
                group = {"rank": None, "tier": None, "by": key, "group": tally["group"]}
                yield head | group | {"cases": cases[tally["group"]]} | _figures(tally)


def label_rows(folders: Mapping[Run, str]) -> Iterator[dict[str, Any]]:
    """A row for each label of each field that has a closed set of them."""
    for run, folder in folders.items():
        head = {"suite": run.info.suite, "model": run.totals.model, "folder": folder}
        for field, found in (run.totals.classes or {}).items():
            for name, label in found.labels.items():
                row = head | {"field": field, "label": name} | label.model_dump()
                row["answered_as"] = found.confusion.get(name, {})
                yield row | {"unanswered": found.unanswered.get(name, 0)}


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> str:
    """What is unknown stays an empty cell, and text never becomes a formula."""
    lines = [{name: _cell(value) for name, value in row.items()} for row in rows]
    names = list(dict.fromkeys(chain(columns, *lines)))
    writer = csv.DictWriter(text := io.StringIO(), names, lineterminator="\n")
    writer.writerows([{name: spreadsheet_text(name) for name in names}, *lines])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        value = dumps(value)
    return spreadsheet_text(value) if isinstance(value, str) else value


def _groups(run: Run, key: str) -> list[dict[str, Any]]:
    groups = {} if not run.has_figures else tally_by(run.suite, run.graded, key)
    return [{"group": value} | tally.plain() for value, tally in groups.items()]


def _context(run: Run, tier: int | None) -> dict[str, Any]:
    """What summary.json leaves to run.json and the manifest, and a reader of many runs needs."""
    info, subset = run.info, run.suite.config.subset
    return {
        "folder": str(run.folder),
        "tier": tier,
        "origin": info.origin,
        "subset": subset and subset.plain(),
        "unconfirmed": info.preflight.unconfirmed,
        "unenforced": info.preflight.unenforced,
        "warnings": info.preflight.warnings,
        "interruptions": [stop.reason for stop in info.interruptions],
        "variant": run.suite.config.variant,
        "frozen_first": run.frozen_first,
    }


def _figures(tally: dict[str, Any]) -> dict[str, Any]:
    figures = dict.fromkeys(["passed", "total", "rate", "low", "high"])
    if score := tally["score"]:
        rate = round(score["passed"] / score["total"], 6)
        values = score["passed"], score["total"], rate, *score["interval"]
        figures = dict(zip(figures, values, strict=True))
    for key in _TALLIED:
        figures |= flat(tally[key], key)
    for field, found in tally.get("classes", {}).items():
        figures |= _estimate(f"{field}.macro_f1", found["macro_f1"])
    for name, found in tally.get("perplexity", {}).items():
        figures |= _estimate(name, found) if isinstance(found, dict) else {name: found}
    return {**figures, **tally["usage"]}


def _estimate(name: str, found: dict[str, Any]) -> dict[str, Any]:
    low, high = found["interval"] or (None, None)
    return {name: found["value"], f"{name}.low": low, f"{name}.high": high}
