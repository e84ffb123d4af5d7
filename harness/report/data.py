"""Reports for programs and spreadsheets: JSON documents, flat rows and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness.analysis.grades import known_sum
from harness.analysis.summary import tally_by
from harness.documents import dumps
from harness.report.escape import spreadsheet_text
from harness.report.results import Result, standings
from harness.store.reader import StoredRun

_TALLIED = ("pairs", "controls", "checks", "outcomes", "labels", "measures", "stability")


def run_document(result: Result, by: Sequence[str] = ()) -> dict[str, Any]:
    """summary.json; with `by`, also the tally of each group."""
    if not by:
        return result.summary
    return result.summary | {"by": {key: _groups(result, key) for key in by}}


def runs_document(attempts: dict[Result, list[StoredRun]], by: Sequence[str]) -> dict[str, Any]:
    runs = [
        run_document(result, by)
        | _context(result, tier)
        | {"other_attempts": [str(run.folder) for run in attempts[result]]}
        for tiers in standings(list(attempts))
        for result, tier in tiers.items()
    ]
    return {"format": 1, "runs": runs}


def summary_rows(results: Sequence[Result], by: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """A row for each run, and after it one for each of its groups."""
    for tiers in standings(results):
        for result, tier in tiers.items():
            summary, context = result.summary, _context(result, tier)
            run = {key: summary[key] for key in ("suite", "manifest", "model", "status")} | context
            group = dict.fromkeys(["by", "group"] if by else [])
            sizes = summary["cases"] | {k: summary[k] for k in ("blocked", "repeats", "clusters")}
            yield run | group | sizes | _figures(summary) | flat(summary["baselines"], "baselines")
            for key in by:
                for tally in _groups(result, key):
                    group = {"tier": None, "by": key, "group": tally["group"]}
                    yield run | group | _figures(tally)


def record_rows(result: Result) -> Iterator[dict[str, Any]]:
    """A row for each record. Those of a run that is not complete hold no grades."""
    cases = result.grades.suite.cases
    for record in result.stored.records():
        if record.case not in cases:
            continue
        case, generations = cases[record.case], record.generations
        row = {
            "model": result.info.identity.model,
            "case": case.id,
            "repeat": record.repeat,
            "pair": case.pair,
            "family": case.family,
            "outcome": None,
            "correct": None,
            "labels": None,
            "text": record.generation.text,
            "expected": case.expected,
            "finish": record.generation.finish,
        }
        for key in ("prompt_tokens", "output_tokens", "seconds"):
            row[key] = known_sum([getattr(generation, key) for generation in generations])
        if (grade := record.grade) and result.rate is not None:
            row |= {"outcome": grade.outcome, "correct": grade.outcome == "correct"}
            row |= {"labels": grade.labels} | flat(grade.checks, "checks")
            row |= flat(grade.measures, "measures")
        yield row | {f"meta.{key}": value for key, value in case.meta.items()}


def flat(value: Any, name: str) -> dict[str, Any]:
    """Nested objects as columns with dotted names. A baseline's `value` stays whole."""
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    columns: dict[str, Any] = {}
    for key, item in value.items():
        whole = key == "value" and "passed" in value and not isinstance(value["passed"], dict)
        columns |= {f"{name}.{key}": item} if whole else flat(item, f"{name}.{key}")
    return columns


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> str:
    """What is unknown stays an empty cell, and text never becomes a formula."""
    places = {name: place for place, name in enumerate(columns)}
    lines = []
    for row in rows:
        cells = {places.setdefault(name, len(places)): _cell(v) for name, v in row.items()}
        lines.append([cells.get(place) for place in range(len(places))])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, places))
    writer.writerows(line + [None] * (len(places) - len(line)) for line in lines)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        value = dumps(value)
    return spreadsheet_text(value) if isinstance(value, str) else value


def _groups(result: Result, key: str) -> list[dict[str, Any]]:
    groups = {} if result.rate is None else tally_by(result.grades, key)
    return [{"group": value} | tally for value, tally in groups.items()]


def _context(result: Result, tier: int | None) -> dict[str, Any]:
    """What summary.json leaves to run.json and the manifest, and a reader of many runs needs."""
    info, subset = result.info, result.grades.suite.config.subset
    return {
        "folder": str(result.stored.folder),
        "tier": tier,
        "origin": info.origin,
        "subset": subset and subset.plain(),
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
    return {**figures, **tally["usage"]}
