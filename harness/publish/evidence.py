"""The data that the explorer and the README show.

`verify` recomputes it in later releases, so it holds facts and no wording, and its shape is part
of the bundle's edition. Values of cases and answers are JSON text: JavaScript would round them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from harness.analysis.compare import standings
from harness.analysis.views import View, record_views
from harness.base.cases import Case
from harness.core.strict_json import as_text, dumps
from harness.publish.comparisons import review_of, variants_of
from harness.publish.differences import shown_difference
from harness.run.folder import Run
from harness.run.rows import RecordRow
from harness.suite.model import Suite

Evidence = dict[str, Any]
_Numbers = dict[str, dict[bytes, int]]  # for each case of a suite, its distinct answers

EDITION = 2


def gather(
    runs: Mapping[Run, str | None],
    sweeps: Sequence[dict[str, Any]] = (),
    left_out: Sequence[dict[str, Any]] = (),
    edition: int = EDITION,
) -> Evidence:
    """`runs` maps each to its folder in a bundle, or to None. `sweeps` are sweep.json documents.

    The keys are today's. `editions.in_page` leaves out those that an older edition lacked.
    """

    def order(run: Run) -> tuple[str, bool, str, str, str, str]:
        info, config = run.info, run.suite.config
        manifest = info.suite, bool(config.subset), config.variant or "", info.manifest
        return *manifest, info.identity.model, info.started

    groups = []
    numbers: dict[str, _Numbers] = defaultdict(lambda: defaultdict(dict))
    for _, same in groupby(sorted(runs, key=order), lambda run: run.info.manifest):
        [tiers] = standings(list(same))
        first = next(iter(tiers))
        groups.append(
            _manifest(first)
            | {
                "runs": [
                    _run(run, numbers[run.info.suite], edition)
                    | {"name": name, "folder": runs[run], "tier": tier}
                    for (run, tier), name in zip(tiers.items(), _names(tiers), strict=True)
                ],
                "review": review_of(tiers),
                "sweeps": [sweep for sweep in sweeps if sweep["manifest"] == first.info.manifest],
                "left_out": [run for run in left_out if run["manifest"] == first.info.manifest],
            }
        )
    return {"format": edition, "groups": groups, "variants": variants_of(runs)}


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
        "parts": manifest.parts,
        "variant": manifest.variant,
        "origin": manifest.origin and manifest.origin.plain(),
        "sealed": manifest.sealed,
        "shots": {shot.id: _shot(suite, shot) for shot in suite.shots or ()},
        "cases": [_case(suite, case) for case in suite.cases],
    }


def _case(suite: Suite, case: Case) -> Evidence:
    prompt = None
    lettered = case.choices and suite.settings.method == "generate"
    if suite.template is not None or suite.config.prompt.steps or lettered:
        messages = suite.own_messages(case, [""] * (len(suite.step_schemas) - 1))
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
    } | _present(
        choices=case.choices, accept=list(map(as_text, case.accept or ())), shots=case.shots
    )


def _shot(suite: Suite, shot: Case) -> Evidence:
    chosen = shot.choices and suite.settings.method == "likelihood" and shot.choices[shot.expected]
    return {"input": as_text(shot.input, indent=2), "expected": as_text(chosen or shot.expected)}


def _present(**values: Any) -> Evidence:
    """Those that are not empty: a page may have a hundred thousand answers."""
    return {key: value for key, value in values.items() if value}


def _names(runs: Iterable[Run]) -> list[str]:
    """Models' names, numbered where one has several runs."""
    models = [run.info.identity.model for run in runs]
    seen: Counter[str] = Counter()
    names = []
    for model in models:
        seen[model] += 1
        names.append(f"{model} ({seen[model]})" if models.count(model) > 1 else model)
    return names


def _run(run: Run, numbers: _Numbers, edition: int) -> Evidence:
    # An unfinished run shows no answers: a score could be read off them. One that a sweep stopped
    # does, since its verdict rests on them.
    whole = run.has_figures or run.info.status == "stopped"
    views = record_views(run, run.graded if whole else [])
    return {
        "info": run.document("run.json"),
        "summary": run.totals.as_of(edition),
        "arithmetic": run.info.identity.arithmetic,
        "frozen_first": run.frozen_first,
        "answers": [
            [_answer(*each, numbers[case]) for each in zip(repeats, run.graded[case], strict=True)]
            for case, repeats in views.items()
        ],
    }


def _answer(view: View, row: RecordRow, numbers: dict[bytes, int]) -> Evidence:
    answer = {
        **{key: view[key] for key in ("outcome", "labels", "reason", "measures")},
        "turns": [turn["text"] for turn in view["turns"]],
        "thinking": "\n\n".join(turn["thinking"] for turn in view["turns"] if "thinking" in turn),
        "failed": [name for name, passed in view["checks"].items() if not passed],
        "differences": list(map(shown_difference, view["differences"])),
        "same": numbers.setdefault(row.answer, len(numbers)),
    }
    if choices := view.get("choices"):
        answer["choices"] = [[each["logprob"], each["tokens"], each["share"]] for each in choices]
        answer["chosen"] = view["answer"]
    return answer | _present(classes=list(map(list, row.classes)), reused=view.get("reused"))
