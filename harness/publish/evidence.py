"""A bundle's one data document, which its page embeds.

`verify` recomputes it in later releases, so it holds facts and no wording. Its keys are named one
by one, since they are the bundle's edition, which a key added to a report must not change. Values
of cases and answers are JSON text: JavaScript would round them.
"""

from collections import defaultdict
from typing import Any

from harness.analysis.grid import Grid
from harness.analysis.review import SuiteReview
from harness.analysis.views import View, output_of, record_views
from harness.base.cases import Case
from harness.core.strict_json import Spelled, as_text, dumps
from harness.core.values import exact_key
from harness.publish.publication import Publication, Tab
from harness.publish.versions import versions_data
from harness.run.folder import Run
from harness.run.rows import RecordRow
from harness.suite.model import Suite

Json = dict[str, Any]  # only ever written out, or compared whole
_Numbers = dict[str, dict[bytes, int]]  # for each case of a suite, its distinct answers

EDITION = 3
_SUMMARY_FORMAT = 2  # the latest whose figures that edition has
_CHANGE = {"verdict", "difference", "interval"}
_LONG_LISTS = 12  # items in both together; beyond this, only what one side lacks is spelled out


def evidence_of(shown: Publication, edition: int = EDITION) -> Json:
    """With today's keys, of which an older edition may lack some."""
    numbers: dict[str, _Numbers] = defaultdict(lambda: defaultdict(dict))

    def group(tab: Tab) -> Json:
        runs = [
            _run(run, numbers[run.info.suite], min(edition, _SUMMARY_FORMAT))
            | {"name": tab.names[run], "folder": shown.folders[run], "tier": cell.rank}
            for run, cell in tab.ranking.runs.items()
        ]
        return _manifest(tab.first) | {
            "cases": [_case(tab.first.suite, case) for case in tab.cases],
            "runs": runs,
            "review": tab.review and _review(tab.review),
            "sweeps": [sweep.plain() for sweep in tab.sweeps],
            "left_out": [attempt.plain() for attempt in tab.left_out],
        }

    groups = list(map(group, shown.tabs))
    variants = list(map(_variants, shown.variants))
    return {"format": edition, "groups": groups, "variants": variants, **versions_data(shown)}


def _manifest(run: Run) -> Json:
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
        "schema": _indented(suite.schema),
        "parts": manifest.parts,
        "variant": manifest.variant,
        "origin": manifest.origin and manifest.origin.plain(),
        "sealed": manifest.sealed,
        "shots": {shot.id: _shot(suite, shot) for shot in suite.shots or ()},
    }


def _case(suite: Suite, case: Case) -> Json:
    prompt = None
    lettered = case.choices and suite.kind.question(case, "")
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
        choices=case.choices,
        accept=list(map(as_text, case.accept or ())),
        shots=case.shots,
        tools=list(map(dumps, case.tools or ())),
    )


def _shot(suite: Suite, shot: Case) -> Json:
    expected = suite.kind.spelled(shot, shot.expected) or shot.expected
    return {"input": as_text(shot.input, indent=2), "expected": as_text(expected)}


def _indented(value: Json | None) -> str | None:
    return None if value is None else dumps(value, indent=2)


def _present(**values: Any) -> Json:
    """Those that are not empty: a page may have a hundred thousand answers."""
    return {key: value for key, value in values.items() if value}


def _run(run: Run, numbers: _Numbers, summary_format: int) -> Json:
    # An unfinished run shows no answers: a score could be read off them. One that a sweep stopped
    # does, since its verdict rests on them.
    whole = run.has_figures or run.info.status == "stopped"
    views = record_views(run, run.graded if whole else [])
    return {
        "info": run.document("run.json"),
        "summary": run.totals.as_of(summary_format),
        "arithmetic": run.info.identity.arithmetic,
        "frozen_first": run.frozen_first,
        "answers": [
            [_answer(*each, numbers[case]) for each in zip(repeats, run.graded[case], strict=True)]
            for case, repeats in views.items()
        ],
    }


def _answer(view: View, row: RecordRow, numbers: dict[bytes, int]) -> Json:
    answer = {
        **{key: view[key] for key in ("outcome", "labels", "reason", "measures")},
        "turns": list(map(output_of, view["turns"])),
        "thinking": "\n\n".join(turn["thinking"] for turn in view["turns"] if "thinking" in turn),
        "failed": [name for name, passed in view["checks"].items() if not passed],
        "differences": list(map(_difference, view["differences"])),
        "same": numbers.setdefault(row.answer, len(numbers)),
    }
    if choices := view.get("choices"):
        answer["choices"] = [[each["logprob"], each["tokens"], each["share"]] for each in choices]
        answer["chosen"] = view["answer"]
    return answer | _present(classes=list(map(list, row.classes)), reused=view.get("reused"))


def _difference(difference: View) -> View:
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


def _review(review: SuiteReview) -> Json:
    return {
        "models": review.models,
        "cases": {
            "suspect": [each.case for each in review.suspect],
            "all_fail": review.all_fail,
            "all_pass": review.all_pass,
            "telling": [each.case for each in review.telling],
        },
        "suspects": [
            each.model_dump(include={"case", "models", "of", "habit"})
            | {"differences": list(map(_difference, each.differences))}
            for each in review.suspect
        ],
    }


def _variants(grid: Grid) -> Json:
    return {
        "reference": grid.columns[0].name,
        "variants": [{"name": each.name, "manifest": each.manifest} for each in grid.columns],
        "comparisons": sum(cell.corrected is not None for cell in grid.cells),
        "cells": [
            {"variant": cell.column.name, "model": cell.row.model, "run": cell.run}
            | {"comparison": cell.corrected and cell.corrected.model_dump(include=_CHANGE)}
            for cell in grid.cells
        ],
    }
