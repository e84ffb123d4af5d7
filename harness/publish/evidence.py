"""The data that the explorer and the README show.

`verify` recomputes it in later releases, so it holds facts and no wording, and its shape is part
of the bundle's format. Values of cases and answers are JSON text: JavaScript would round them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.documents import as_text, dumps
from harness.grading.fields import Spelled
from harness.grading.standalone import exact_key
from harness.report.cases import View, record_views
from harness.run.compare import standings
from harness.run.folder import Run
from harness.suite.cases import Case
from harness.suite.model import Suite

Evidence = dict[str, Any]

_LONG_LISTS = 12  # items in both together; beyond this, only what one side lacks is spelled out


def gather(
    runs: Mapping[Run, str | None],
    sweeps: Sequence[dict[str, Any]] = (),
    left_out: Sequence[dict[str, Any]] = (),
) -> Evidence:
    """`runs` maps each to its folder in a bundle, or to None. `sweeps` are sweep.json documents."""

    def order(run: Run) -> tuple[str, bool, str, str, str]:
        info, subset = run.info, run.suite.config.subset
        return info.suite, bool(subset), info.manifest, info.identity.model, info.started

    groups = []
    for tiers in standings(sorted(runs, key=order)):
        first = next(iter(tiers))
        groups.append(
            _manifest(first)
            | {
                "runs": [
                    _run(run) | {"name": name, "folder": runs[run], "tier": tier}
                    for (run, tier), name in zip(tiers.items(), _names(tiers), strict=True)
                ],
                "sweeps": [sweep for sweep in sweeps if sweep["manifest"] == first.info.manifest],
                "left_out": [run for run in left_out if run["manifest"] == first.info.manifest],
            }
        )
    return {"format": 1, "groups": groups}


def _manifest(run: Run) -> Evidence:
    suite, manifest = run.suite, run.manifest
    return {
        "suite": suite.name,
        "description": suite.config.description,
        "manifest": manifest.digest,
        "settings": manifest.settings.plain(),
        "params": {key: as_text(value) for key, value in manifest.params.items()},
        "subset": manifest.subset and manifest.subset.plain(),
        "chosen": [chosen.model for chosen in manifest.models],
        "score": suite.config.grading.score,
        "instructions": suite.instructions,
        "schema": None if suite.schema is None else dumps(suite.schema, indent=2),
        "cases": [_case(suite, case) for case in suite.cases],
    }


def _case(suite: Suite, case: Case) -> Evidence:
    prompt = None
    if suite.template is not None or suite.config.prompt.steps:
        messages = suite.messages(case, [""] * (len(suite.step_schemas) - 1))
        prompt = "\n\n".join(message.content for message in messages if message.role == "user")
    return {
        "id": case.id,
        "pair": case.pair,
        "family": case.family,
        "input": as_text(case.input, indent=2),
        "prompt": prompt,
        "expected": as_text(case.expected),
        "rationale": case.rationale,
        "meta": dumps(case.meta) if case.meta else None,
    }


def _names(runs: Iterable[Run]) -> list[str]:
    """Models' names, numbered where one has several runs."""
    models = [run.info.identity.model for run in runs]
    seen: Counter[str] = Counter()
    names = []
    for model in models:
        seen[model] += 1
        names.append(f"{model} ({seen[model]})" if models.count(model) > 1 else model)
    return names


def _run(run: Run) -> Evidence:
    # An unfinished run shows no answers: a score could be read off them.
    views = record_views(run, [] if run.rate is None else run.graded)
    return {
        "info": run.document("run.json"),
        "summary": run.totals.as_of(1),
        "answers": [list(map(_answer, repeats)) for repeats in views.values()],
    }


def _answer(view: View) -> Evidence:
    return {
        **{key: view[key] for key in ("outcome", "labels", "reason", "measures")},
        "turns": [turn["text"] for turn in view["turns"]],
        "thinking": "\n\n".join(turn["thinking"] for turn in view["turns"] if "thinking" in turn),
        "failed": [name for name, passed in view["checks"].items() if not passed],
        "differences": list(map(_difference, view["differences"])),
    }


def _difference(difference: View) -> Evidence:
    """A side that lacks the field lacks its key. `shared` counts list items that are left out."""
    sides = {side: value for side, value in difference.items() if side != "path"}
    lists = [value for value in sides.values() if isinstance(value, list)]
    shared = set()
    if len(lists) == 2 and sum(map(len, lists)) > _LONG_LISTS:
        one, other = (set(map(exact_key, items)) for items in lists)
        shared = one & other if one != other else set()  # else only order or repeats differ
    if shared:
        sides = {side: [i for i in v if exact_key(i) not in shared] for side, v in sides.items()}
    texts = {side: v.digits if isinstance(v, Spelled) else dumps(v) for side, v in sides.items()}
    return {"path": difference["path"], **texts, "shared": len(shared)}
