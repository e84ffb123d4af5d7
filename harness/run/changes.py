"""How two manifests differ, for whoever compares their runs."""

from collections.abc import Iterator

from harness.documents import brief
from harness.manifest import Manifest, headings

_PARTS = {
    "instructions": "the instructions",
    "schema": "the schema",
    "template": "the prompt template",
    "rules": "rules.py",
    "grading": "the grading rules",
    "steps": "the steps",
}
_CASE_PARTS = {"request": "another prompt", "expected": "another expected answer"}


def manifest_changes(first: Manifest, second: Manifest) -> Iterator[str]:
    """One line for each difference, with the first manifest's value first."""
    before, after = _values(first), _values(second)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name, 'none')}, then {after.get(name, 'none')}"
    for part, name in _PARTS.items():
        if first.parts.get(part) != second.parts.get(part):
            yield name
    one, other = ({case.id: case for case in manifest.cases} for manifest in (first, second))
    for which, own, theirs in (("first", one, other), ("second", other, one)):
        if alone := len(own.keys() - theirs.keys()):
            yield f"cases only in the {which}: {alone}"
    shared = [(case, other[name]) for name, case in one.items() if name in other]
    for part, name in _CASE_PARTS.items():
        if changed := sum(getattr(a, part) != getattr(b, part) for a, b in shared):
            yield f"cases with {name}: {changed}"
    if changed := sum(a.details != b.details and a.request == b.request for a, b in shared):
        yield f"cases with the same prompt and another pair, family, rationale or meta: {changed}"
    if [case.id for case, _ in shared] != [name for name in other if name in one]:
        yield "the order of the cases"


def _values(manifest: Manifest) -> dict[str, str]:
    values = headings(manifest, manifest.suite) | {
        "the grading version": manifest.grading_version,
        "the models chosen in advance": [model.plain() for model in manifest.models] or None,
    }
    return {name: brief(value) for name, value in values.items() if value is not None}
