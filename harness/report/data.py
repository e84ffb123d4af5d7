"""Reports for programs and spreadsheets: JSON documents, flat rows and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from harness.documents import dumps, flat
from harness.report.escape import spreadsheet_text
from harness.run.compare import standings
from harness.run.counting import tally_by
from harness.run.folder import Run

_TALLIED = ("pairs", "controls", "checks", "outcomes", "labels", "measures", "stability")


def run_document(run: Run, by: Sequence[str] = ()) -> dict[str, Any]:
    """summary.json; with `by`, also the tally of each group."""
    if not by:
        return run.summary
    return run.summary | {"by": {key: _groups(run, key) for key in by}}


def runs_document(attempts: dict[Run, list[Run]], by: Sequence[str]) -> dict[str, Any]:
    runs = [
        run_document(run, by)
        | _context(run, tier)
        | {"other_attempts": [str(other.folder) for other in attempts[run]]}
        for tiers in standings(list(attempts))
        for run, tier in tiers.items()
    ]
    return {"format": 1, "runs": runs}


def summary_rows(runs: Sequence[Run], by: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """A row for each run, and after it one for each of its groups."""
    for tiers in standings(runs):
        for run, tier in tiers.items():
            summary, context = run.summary, _context(run, tier)
            head = {key: summary[key] for key in ("suite", "manifest", "model", "status")} | context
            group = dict.fromkeys(["by", "group"] if by else [])
            sizes = summary["cases"] | {k: summary[k] for k in ("blocked", "repeats", "clusters")}
            yield head | group | sizes | _figures(summary) | flat(summary["baselines"], "baselines")
            for key in by:
                for tally in _groups(run, key):
                    group = {"tier": None, "by": key, "group": tally["group"]}
                    yield head | group | _figures(tally)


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
        "variant": run.suite.config.variant,
        "frozen_first": run.frozen_first,
        "unconfirmed": info.preflight.unconfirmed,
        "unenforced": info.preflight.unenforced,
        "warnings": info.preflight.warnings,
        "interruptions": [stop.reason for stop in info.interruptions],
    }


def _figures(tally: dict[str, Any]) -> dict[str, Any]:
    figures = dict.fromkeys(["passed", "total", "rate", "low", "high"])
    if score := tally["score"]:
        rate = round(score["passed"] / score["total"], 6)
        values = score["passed"], score["total"], rate, *score["interval"]
        figures = dict(zip(figures, values, strict=True))
    for key in _TALLIED:
        figures |= flat(tally[key], key)
    figures |= flat(tally.get("perplexity"), "perplexity")
    return {**figures, **tally["usage"]}
