"""The tables and method figures that the README of a bundle of edition 1 or 2 must have.

They follow from the page's data. Prose was never checked, so none is written here. Nor is the
escaping of Markdown, since backslashes are dropped before the comparison.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from harness.core.strict_json import dumps
from harness.legacy.quirks import Quirks

_Data = dict[str, Any]
_Escape = Callable[[str], str]

_NAMED = ("temperature", "seed", "context", "max_tokens", "thinking", "repeats", "constrain")
_FIGURE = re.compile(r"\w*\d(?:[\w.]*\w)?")
_FLIPS = ("verdict", "right_to_wrong", "wrong_to_right")
_PERPLEXITIES = {
    "word_perplexity": "Perplexity per word",
    "byte_perplexity": "Perplexity per byte",
    "bits_per_byte": "Bits per byte",
}


def claims(readme: str) -> list[str]:
    """Each row of a table, and the figures of each method paragraph, without escapes."""
    found = []
    for line in readme.replace("\\", "").split("\n"):
        if line.lstrip().startswith("|"):
            found.append(" ".join(line.split()))
        elif line.startswith("**Method.**"):
            found.append(" ".join(_FIGURE.findall(line)))
    return found


def checked_lines(page: _Data, quirks: Quirks, escape: _Escape) -> Iterator[str]:
    for group in page["groups"]:
        yield escape(group["description"] or "")
        for row in _rows(group, quirks, escape):
            yield f"| {' | '.join(escape(str(cell)) for cell in row)} |"
        yield f"**Method.** {escape(' '.join(map(str, _method(group))))}"


def _rows(group: _Data, quirks: Quirks, escape: _Escape) -> Iterator[list[Any]]:
    figure = "Perplexity per token" if group["settings"].get("method") == "perplexity" else "Score"
    if group["subset"] and not quirks.subset_unsaid:
        figure += " on the subset"
    columns = ["Model", figure, "Interval", "Tier" if quirks.rank_is_tier else "Rank", "Notes"]
    yield from _table(columns, (_score_row(run, escape) for run in group["runs"]))
    if ranked := [run for run in group["runs"] if run["tier"]]:
        summaries = [run["summary"] for run in ranked]
        yield from _table(["", *(run["name"] for run in ranked)], _detail_rows(summaries, escape))
    for sweep in group["sweeps"]:
        columns = ["Level", "Bytes", figure, "Verdict", "Right to wrong", "Wrong to right", "KL"]
        if not quirks.short_sweep_table:
            columns += ["Change", "Interval", "Cases needed"]
        yield from _table(columns, (_level_row(level)[: len(columns)] for level in sweep["levels"]))
    yield from _table(["Left out", "Started", "Run"], map(_left_out_row, group["left_out"]))
    if origin := group["origin"]:
        row = [
            origin["hub"],
            origin.get("revision", "a local file"),
            origin["licence"],
            origin["credit"],
        ]
        yield from _table(["Rows of", "Revision", "Licence", "Credit"], [row])


def _table(columns: list[str], rows: Iterable[list[Any]]) -> list[list[Any]]:
    body = list(rows)
    return [columns, ["---"] * len(columns), *body] if body else []


def _score_row(run: _Data, escape: _Escape) -> list[str]:
    summary, info = run["summary"], run["info"]
    notes = [] if run["frozen_first"] else ["not frozen first"]
    if info["origin"] == "elsewhere":
        notes.append("produced elsewhere, settings unconfirmed")
    elif unconfirmed := info["preflight"].get("unconfirmed"):
        notes.append(f"unconfirmed: {', '.join(unconfirmed)}")
    cells = ["unavailable", "", ""]
    if score := summary["score"]:
        cells = [_fraction(score), _ends(score["interval"]), str(run["tier"])]
    elif perplexity := summary.get("perplexity"):
        found = perplexity["token_perplexity"]
        cells = [str(found["value"]), _ends(found["interval"]), str(run["tier"])]
    elif info["status"] == "stopped":
        cells[0] = "stopped"
        notes.append(
            "no score: ended after {answered} of {planned} cases".format(**summary["cases"])
        )
    return [f"[{escape(run['name'])}]({run['folder']})", *cells, "; ".join(notes)]


def _detail_rows(summaries: list[_Data], escape: _Escape) -> Iterator[list[str]]:
    if summaries[0].get("perplexity"):
        for key, name in _PERPLEXITIES.items():
            yield [name, *(str(summary["perplexity"][key]["value"]) for summary in summaries)]
        return
    for part, kind in (("checks", "Check"), ("outcomes", "Outcome"), ("labels", "Label")):
        for name in dict.fromkeys(name for summary in summaries for name in summary[part]):
            counts = [summary[part].get(name, 0) for summary in summaries]
            cells = [_fraction(n) if isinstance(n, dict) else str(n) for n in counts]
            yield [f"{kind}: {escape(name)}", *cells]
    for part in ("pairs", "controls"):
        if summaries[0][part]["total"]:
            yield [part.capitalize(), *(_fraction(summary[part]) for summary in summaries)]


def _level_row(level: _Data) -> list[Any]:
    comparison = level.get("comparison", {"verdict": "reference"})
    return [
        level["name"],
        level.get("bytes", ""),
        _level_figure(level),
        *(comparison.get(key, "") for key in _FLIPS),
        level.get("divergence", {}).get("kl_mean", ""),
        f"{comparison['difference']:.3f}" if "difference" in comparison else "",
        _ends(comparison.get("interval")),
        comparison.get("cases_needed", ""),
    ]


def _level_figure(level: _Data) -> str:
    if "score" in level:
        return _fraction(level["score"])
    if "perplexity" in level:
        return str(level["perplexity"]["token_perplexity"]["value"])
    return f"stopped after {level['stopped_after']} cases"


def _left_out_row(run: _Data) -> list[str]:
    return [
        run["model"],
        run["started"],
        _fraction(run["score"]) if "score" in run else run["status"],
    ]


def _method(group: _Data) -> Iterator[Any]:
    """All of the paragraph that can have a digit in it, in its order."""
    settings = group["settings"]
    yield from (group["manifest"], len(group["cases"]))
    if group["subset"]:
        yield group["subset"]["of"]
    yield from (f"{key}={value}" for key, value in group["params"].items())
    yield from group["chosen"]
    others = [f"{key} = {dumps(settings[key])}" for key in settings if key not in _NAMED]
    if "method" in settings:
        yield from (settings["context"], *others)
    else:
        yield f"{settings['temperature']:g}"
        yield from (settings["seed"], settings["context"], settings["max_tokens"], *others)
        if settings["repeats"] > 1:
            yield settings["repeats"]
        yield from group["score"]
    for run in group["runs"]:
        identity = run["info"]["identity"]
        if run["info"]["origin"] == "elsewhere":
            yield run["name"]
        elif run["answers"]:
            yield from (run["name"], identity["runtime"], identity.get("runtime_version", ""))
            yield identity.get("weights", "")


def _ends(interval: list[float] | None) -> str:
    return " to ".join(f"{end:.3f}" for end in interval or ())


def _fraction(counts: _Data) -> str:
    return "{passed}/{total}".format(**counts)
