"""A bundle's README.md, and the claims in it that `verify` holds against the runs.

The cells of its tables, and the order of the figures in a method paragraph, are part of the
bundle's edition. All other wording may change from release to release.
"""

import re
from collections.abc import Iterator

from harness.core.strict_json import dumps
from harness.present.escape import markdown_text
from harness.publish.evidence import Evidence
from harness.publish.tables import tables

FILE = "README.md"

_METHOD = "**Method.**"
_NAMED = ("temperature", "seed", "context", "max_tokens", "thinking", "repeats", "constrain")
_FIGURE = re.compile(r"\w*\d(?:[\w.]*\w)?")

_OPENING = """\
# Evaluation evidence

Open [index.html](index.html) to explore every case and raw response. It works offline.

Intervals are at 95%, and count a group of related cases (a pair, an identical input, a repeat) as
one observation. The cases cannot tell runs of the same rank apart. Runs of different manifests are
never ranked together.
"""
_CLOSING = """\
## Check it yourself

In this folder, with no model and no network:

```sh
python3 -I -S verify.py   # hashes, grades and scores, with Python 3.11 or later alone
harness verify .          # also prompts, statistics, this file's figures and the page's data
```

Hashes show that the files are consistent. Only `harness verify . --replay` shows that a model
wrote the text, and only a signature shows who published it. The page gives the replay command of
each run, and says whether it must repeat on any machine.

"""
_SIGNED = """\
This bundle is signed: get the publisher's public key from somewhere that you trust, and run
`harness verify . --key KEY`.
"""
_UNSIGNED = "This bundle is not signed.\n"


def render_readme(evidence: Evidence, *, signed: bool) -> str:
    parts = (part for group in evidence["groups"] for part in _section(group, evidence["format"]))
    sections = [f"{part}\n" for part in parts if part]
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


def _section(group: Evidence, edition: int) -> Iterator[str]:
    notes = [group["variant"] and f"variant {group['variant']}", group["subset"] and "a subset"]
    about = ", ".join(filter(None, notes))
    yield f"## {markdown_text(group['suite'] + (about and f' ({about})'))}"
    yield markdown_text(group["description"] or "")
    yield from tables(group, edition)
    yield from map(markdown_text, _caveats(group))
    yield f"{_METHOD} {markdown_text(' '.join(_method(group)))}"


def _caveats(group: Evidence) -> Iterator[str]:
    origin, subset = group["origin"], group["subset"]
    if subset:
        yield "These figures are of a subset, and are not those of the whole suite."
    if origin and origin["rows"] != (rows := subset["of"] if subset else len(group["cases"])):
        yield (
            f"The suite has {rows} rows where {origin['rows']} were published, so its figures are "
            "not those of the published benchmark."
        )
    if not all(run["frozen_first"] for run in group["runs"]):
        yield (
            "A run that is not frozen first reused answers whose expected values, rules or choice "
            "of cases changed after the model had given them."
        )


def _method(group: Evidence) -> Iterator[str]:
    settings, subset = group["settings"], group["subset"]
    whole = f" of the suite's {subset['of']}" if subset else ""
    yield f"The manifest {group['manifest']} freezes {len(group['cases'])} cases{whole},"
    yield "with their instructions, grading and settings."
    if group["params"]:
        yield f"Its params are {', '.join(f'{k}={v}' for k, v in group['params'].items())}."
    if group["chosen"]:
        yield f"It chose its models in advance: {', '.join(group['chosen'])}."
    yield from _scoring(group) if "method" in settings else _generating(group)
    for run in group["runs"]:
        identity = run["info"]["identity"]
        if run["info"]["origin"] == "elsewhere":
            yield f"{run['name']} answered elsewhere, so its settings are requested, not confirmed."
        elif run["answers"]:
            runtime = f"{identity['runtime']} {identity.get('runtime_version', '')}".strip()
            yield f"{run['name']} ran on {runtime}, weights {identity.get('weights', 'unknown')}."


def _generating(group: Evidence) -> Iterator[str]:
    settings = group["settings"]
    yield f"Each case is a fresh conversation at temperature {settings['temperature']:g},"
    yield f"with seed {settings['seed']}, a context of {settings['context']} tokens,"
    yield f"at most {settings['max_tokens']} output tokens"
    yield f"and thinking {'on' if settings['thinking'] else 'off'}."
    yield from _other_settings(settings)
    if settings["repeats"] > 1:
        yield f"It is repeated {settings['repeats']} times, under seeds derived from that one."
    if group["schema"]:
        yield f"Decoding is {'' if settings['constrain'] else 'not '}constrained to the schema."
    checks = " and ".join(group["score"])
    rule = f"passes {checks}" if checks else "matches the expected one"
    yield f"Raw output is graded unrepaired, and an answer is correct if it {rule}."


def _scoring(group: Evidence) -> Iterator[str]:
    settings = group["settings"]
    yield f"No text is generated. In a context of {settings['context']} tokens,"
    if settings["method"] == "perplexity":
        yield "the model gives each text a log-probability."
    else:
        length = " for its length" if "acc_norm" in group["score"] else ""
        yield "the model gives each choice a log-probability,"
        yield f"and the likeliest{length} is its answer."
    yield from _other_settings(settings)


def _other_settings(settings: Evidence) -> Iterator[str]:
    if more := [f"{key} = {dumps(settings[key])}" for key in settings if key not in _NAMED]:
        yield f"It also sets {', '.join(more)}."
