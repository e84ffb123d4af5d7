"""The tables of a bundle's README. Their cells are part of its edition: `verify` checks them."""

from collections.abc import Iterator
from typing import Any

from harness.present.escape import markdown_text
from harness.publish.evidence import Evidence

_FLIPS = ("verdict", "right_to_wrong", "wrong_to_right")
_PERPLEXITIES = {
    "word_perplexity": "Perplexity per word",
    "byte_perplexity": "Perplexity per byte",
    "bits_per_byte": "Bits per byte",
}


def tables(group: Evidence, edition: int) -> Iterator[str]:
    """An empty text for each that has no rows."""
    figure = "Perplexity per token" if group["settings"].get("method") == "perplexity" else "Score"
    figure += " on the subset" if group["subset"] and edition > 1 else ""
    rank = "Rank" if edition > 1 else "Tier"
    yield _table(["Model", figure, "Interval", rank, "Notes"], map(_score_row, group["runs"]))
    if ranked := [run for run in group["runs"] if run["tier"]]:
        names = [markdown_text(run["name"]) for run in ranked]
        yield _table(["", *names], _detail_rows([run["summary"] for run in ranked]))
    for sweep in group["sweeps"]:
        columns = ["Level", "Bytes", figure, "Verdict", "Right to wrong", "Wrong to right", "KL"]
        columns += ["Change", "Interval", "Cases needed"] if edition > 1 else []
        yield _table(columns, (_level_row(level)[: len(columns)] for level in sweep["levels"]))
    yield _table(["Left out", "Started", "Run"], map(_left_out_row, group["left_out"]))
    if origin := group["origin"]:
        yield _table(["Rows of", "Revision", "Licence", "Credit"], iter([_origin_row(origin)]))


def _table(columns: list[str], rows: Iterator[list[str]]) -> str:
    body = list(rows)
    lines = [columns, ["---"] * len(columns), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _score_row(run: Evidence) -> list[str]:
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
    link = f"[{markdown_text(run['name'])}]({run['folder']})"
    return [link, *cells, markdown_text("; ".join(notes))]


def _detail_rows(summaries: list[dict[str, Any]]) -> Iterator[list[str]]:
    if summaries[0].get("perplexity"):
        for key, name in _PERPLEXITIES.items():
            yield [name, *(str(summary["perplexity"][key]["value"]) for summary in summaries)]
        return
    for part, kind in (("checks", "Check"), ("outcomes", "Outcome"), ("labels", "Label")):
        for name in dict.fromkeys(name for summary in summaries for name in summary[part]):
            counts = [summary[part].get(name, 0) for summary in summaries]
            cells = [_fraction(n) if isinstance(n, dict) else str(n) for n in counts]
            yield [f"{kind}: {markdown_text(name)}", *cells]
    for part in ("pairs", "controls"):
        if summaries[0][part]["total"]:
            yield [part.capitalize(), *(_fraction(summary[part]) for summary in summaries)]


def _level_row(level: dict[str, Any]) -> list[str]:
    comparison = level.get("comparison", {"verdict": "reference"})
    cells = [
        level["name"],
        level.get("bytes", ""),
        _level_figure(level),
        *(comparison.get(key, "") for key in _FLIPS),
        level.get("divergence", {}).get("kl_mean", ""),
        f"{comparison['difference']:.3f}" if "difference" in comparison else "",
        _ends(comparison.get("interval")),
        comparison.get("cases_needed", ""),
    ]
    return [markdown_text(str(cell)) for cell in cells]


def _level_figure(level: dict[str, Any]) -> str:
    if "score" in level:
        return _fraction(level["score"])
    if "perplexity" in level:
        return str(level["perplexity"]["token_perplexity"]["value"])
    return f"stopped after {level['stopped_after']} cases"


def _left_out_row(run: dict[str, Any]) -> list[str]:
    result = _fraction(run["score"]) if "score" in run else run["status"]
    return [markdown_text(cell) for cell in (run["model"], run["started"], result)]


def _origin_row(origin: dict[str, Any]) -> list[str]:
    cells = (
        origin["hub"],
        origin.get("revision", "a local file"),
        origin["licence"],
        origin["credit"],
    )
    return list(map(markdown_text, cells))


def _ends(interval: list[float] | None) -> str:
    return " to ".join(f"{end:.3f}" for end in interval or ())


def _fraction(counts: dict[str, Any]) -> str:
    return "{passed}/{total}".format(**counts)
