"""A bundle's README.md, and the claims in it that `verify` holds against the runs.

The cells of its tables, and the order of the figures in a method paragraph, are part of the
bundle's format. All other wording may change from release to release.
"""

import re
from collections.abc import Iterator
from typing import Any

from harness.documents import dumps
from harness.publish.evidence import Evidence
from harness.report.escape import markdown_text

FILE = "README.md"

_METHOD = "**Method.**"
_NAMED = ("temperature", "seed", "context", "max_tokens", "thinking", "repeats", "constrain")
_FIGURE = re.compile(r"\w*\d(?:[\w.]*\w)?")

_OPENING = """\
# Evaluation evidence

Open [index.html](index.html) to explore every case and raw response. It works offline.

Intervals are 95% Wilson intervals that count related cases (a pair, an identical input, a repeat)
as one cluster. Within a tier, the cases cannot tell the runs apart. Runs of different manifests
are never ranked together.
"""
_CLOSING = """\
## Check it yourself

In this folder, with no model and no network:

```sh
python3 -I -S verify.py   # hashes, grades and scores, with Python 3.11 or later alone
harness verify .          # also prompts, statistics, this file's figures and the page's data
```

Hashes show that the files are consistent. Only `harness verify . --replay` shows that a model
wrote the text, and only a signature shows who published it. \
"""
_SIGNED = """\
This bundle is signed: get the publisher's
public key from somewhere that you trust, and run `harness verify . --key KEY`.
"""
_UNSIGNED = "This bundle is not signed.\n"


def render_readme(evidence: Evidence, *, signed: bool) -> str:
    sections = [f"{part}\n" for group in evidence["groups"] for part in _section(group) if part]
    return "\n".join([_OPENING, *sections, _CLOSING + (_SIGNED if signed else _UNSIGNED)])


def claims(readme: str) -> list[str]:
    """Each row of a table, and the figures of each method paragraph, without escapes."""
    found = []
    for line in readme.replace("\\", "").split("\n"):
        if line.lstrip().startswith("|"):
            found.append(" ".join(line.split()))
        elif line.startswith(_METHOD):
            found.append(" ".join(_FIGURE.findall(line)))
    return found


def _section(group: Evidence) -> Iterator[str]:
    subset = " (a subset)" if group["subset"] else ""
    yield f"## {markdown_text(group['suite'])}{subset}"
    yield markdown_text(group["description"] or "")
    yield _table(["Model", "Score", "Interval", "Tier", "Notes"], map(_score_row, group["runs"]))
    scored = [run for run in group["runs"] if run["summary"]["score"]]
    if scored:
        names = [markdown_text(run["name"]) for run in scored]
        yield _table(["", *names], _detail_rows([run["summary"] for run in scored]))
    for sweep in group["sweeps"]:
        columns = ["Level", "Bytes", "Score", "Verdict", "Right to wrong", "Wrong to right", "KL"]
        yield _table(columns, map(_level_row, sweep["levels"]))
    yield _table(["Left out", "Started", "Run"], map(_left_out_row, group["left_out"]))
    yield f"{_METHOD} {markdown_text(' '.join(_method(group)))}"


def _table(columns: list[str], rows: Iterator[list[str]]) -> str:
    body = list(rows)
    lines = [columns, ["---"] * len(columns), *body] if body else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _score_row(run: Evidence) -> list[str]:
    score, info = run["summary"]["score"], run["info"]
    note = ""
    if info["origin"] == "elsewhere":
        note = "produced elsewhere, settings unconfirmed"
    elif unconfirmed := info["preflight"].get("unconfirmed"):
        note = f"unconfirmed: {', '.join(unconfirmed)}"
    cells = ["unavailable", "", ""]
    if score:
        interval = " to ".join(f"{end:.3f}" for end in score["interval"])
        cells = [_fraction(score), interval, str(run["tier"])]
    link = f"[{markdown_text(run['name'])}]({run['folder']})"
    return [link, *cells, markdown_text(note)]


def _detail_rows(summaries: list[dict[str, Any]]) -> Iterator[list[str]]:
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
        _fraction(level["score"]),
        *(comparison.get(key, "") for key in ("verdict", "right_to_wrong", "wrong_to_right")),
        level.get("divergence", {}).get("kl_mean", ""),
    ]
    return [markdown_text(str(cell)) for cell in cells]


def _left_out_row(run: dict[str, Any]) -> list[str]:
    result = _fraction(run["score"]) if "score" in run else run["status"]
    return [markdown_text(cell) for cell in (run["model"], run["started"], result)]


def _method(group: Evidence) -> Iterator[str]:
    settings, subset = group["settings"], group["subset"]
    whole = f" of the suite's {subset['of']}" if subset else ""
    yield f"The manifest {group['manifest']} freezes {len(group['cases'])} cases{whole},"
    yield "with their instructions, grading and settings."
    if group["params"]:
        yield f"Its params are {', '.join(f'{k}={v}' for k, v in group['params'].items())}."
    if group["chosen"]:
        yield f"It chose its models in advance: {', '.join(group['chosen'])}."
    yield f"Each case is a fresh conversation at temperature {settings['temperature']:g},"
    yield f"with seed {settings['seed']}, a context of {settings['context']} tokens,"
    yield f"at most {settings['max_tokens']} output tokens"
    yield f"and thinking {'on' if settings['thinking'] else 'off'}."
    if more := [f"{key} = {dumps(settings[key])}" for key in settings if key not in _NAMED]:
        yield f"It also sets {', '.join(more)}."
    if settings["repeats"] > 1:
        yield f"It is repeated {settings['repeats']} times, under seeds derived from that one."
    if group["schema"]:
        yield f"Decoding is {'' if settings['constrain'] else 'not '}constrained to the schema."
    checks = " and ".join(group["score"])
    rule = f"passes {checks}" if checks else "matches the expected one"
    yield f"Raw output is graded unrepaired, and an answer is correct if it {rule}."
    for run in group["runs"]:
        identity = run["info"]["identity"]
        if run["info"]["origin"] == "elsewhere":
            yield f"{run['name']} answered elsewhere, so its settings are requested, not confirmed."
        elif run["summary"]["score"]:
            runtime = f"{identity['runtime']} {identity.get('runtime_version', '')}".strip()
            yield f"{run['name']} ran on {runtime}, weights {identity.get('weights', 'unknown')}."


def _fraction(counts: dict[str, Any]) -> str:
    return "{passed}/{total}".format(**counts)
