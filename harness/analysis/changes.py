"""How the manifests of two runs differ, for whoever compares them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from harness.analysis.pairing import answers_of
from harness.base.cases import Case
from harness.core.digest import digest_of, fingerprint
from harness.core.strict_json import brief
from harness.run.folder import Run
from harness.suite.manifest import Manifest, headings

_PARTS = {
    "instructions": "the instructions",
    "schema": "the schema",
    "template": "the prompt template",
    "rules": "rules.py",
    "grading": "the grading rules",
    "steps": "the steps",
    "shots": "the worked examples",
}
_CASE_CHANGES = (
    "another id",
    "another prompt",
    "another expected answer",
    "the same prompt and another pair, family, rationale or meta",
)

_ANSWER = {"text", "choices", "tool_calls"}  # what a grader reads of a generation, beside its end
_CUT = ("length", "repetition")


def manifest_changes(first: Run, second: Run, pairs: dict[str, str]) -> Iterator[str]:
    """One line for each difference, with the first run's value first. `pairs` matches the cases."""
    manifests = first.manifest, second.manifest
    yield from heading_changes(*manifests)
    for part, name in _PARTS.items():
        if manifests[0].parts.get(part) != manifests[1].parts.get(part):
            yield name
    for which, run in (("first", first), ("second", second)):
        if alone := len(run.graded) - len(pairs):
            yield f"cases only in the {which}: {alone}"
    # The snapshots are compared, since the digests of a sealed manifest differ with its secret.
    asked, asked_then = ({case.id: case.request for case in m.cases} for m in manifests)
    counts, resealed = Counter[str](), False
    for one, other in pairs.items():
        cases = first.suite.cases[one], second.suite.cases[other]
        reworded = asked.get(one) != asked_then.get(other)
        answers, details = (len(set(map(part, cases))) > 1 for part in (answers_of, _details))
        found = one != other, reworded, answers, details and not reworded
        counts.update(name for name, differs in zip(_CASE_CHANGES, found, strict=True) if differs)
        resealed |= cases[0].salt != cases[1].salt
    yield from (f"cases with {name}: {counts[name]}" for name in _CASE_CHANGES if counts[name])
    paired = set(pairs.values())
    if list(pairs.values()) != [case for case in second.graded if case in paired]:
        yield "the order of the cases"
    if resealed:
        yield "the seal"


def heading_changes(first: Manifest, second: Manifest) -> Iterator[str]:
    before, after = _values(first), _values(second)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name, 'none')}, then {after.get(name, 'none')}"


def relabelled(first: Run, second: Run, pairs: dict[str, str]) -> dict[str, str]:
    """Those of `pairs` whose right answers differ."""
    before, after = first.suite.cases, second.suite.cases
    return {a: b for a, b in pairs.items() if answers_of(before[a]) != answers_of(after[b])}


def same_answers(first: Run, second: Run, pairs: dict[str, str]) -> bool:
    """Whether both said the very same to each of `pairs`, however that was graded."""
    before, after = _said(first), _said(second)
    return all(before[one] == after[other] for one, other in pairs.items())


def _said(run: Run) -> dict[str, dict[int, bytes]]:
    said: dict[str, dict[int, bytes]] = defaultdict(dict)
    for record in run.records():
        turns = (
            turn.model_dump_json(include=_ANSWER) + str(turn.finish in _CUT)
            for turn in record.generations
        )
        said[record.case][record.repeat] = fingerprint("".join(turns))
    return said


def _details(case: Case) -> str:
    return digest_of(case.plain({"id", "expected", "accept", "salt", "shots"}))


def _values(manifest: Manifest) -> dict[str, str]:
    values = headings(manifest, manifest.suite)
    # A manifest leaves out the newer settings while they have their defaults.
    values |= {f"the setting {name}": value for name, value in manifest.settings}
    values |= {
        "the variant": manifest.variant,
        "the grading version": manifest.grading_version,
        "the models chosen in advance": [model.plain() for model in manifest.models] or None,
    }
    return {name: brief(value) for name, value in values.items() if value is not None}
