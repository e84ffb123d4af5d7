"""What changed between two versions of a suite, and which erratum gives the reason.

Invariants:
- Cases are matched by what they ask before their ids count, since an id may be a row's number.
- Only an erratum that the earlier version lacks explains a change. An old one excuses nothing new.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from harness.core.digest import digest_of
from harness.core.strict_json import JsonObject

# The `part` that an erratum names, by the keys of a manifest's `parts`.
ERRATUM_PARTS = {
    **dict.fromkeys(("instructions", "template", "steps", "shots"), "prompt"),
    **dict.fromkeys(("schema", "grading", "rules", "languages"), "grading"),
}
NO_ERRATUM, SEALED_REASON = "no erratum", "(sealed)"  # in place of a reason
_DETAILS = ("pair", "family", "rationale", "meta")


class CaseOutline(NamedTuple):
    """Digests. One that is None cannot be compared."""

    input: str | None
    expected: str | None
    details: str | None


class Outline(NamedTuple):
    """As much of a version as it takes to tell what changed."""

    cases: dict[str, CaseOutline]
    parts: dict[str, str]
    settings: JsonObject  # and params
    subset: JsonObject | None  # how its cases were chosen
    errata: list[JsonObject]


class Amendment(NamedTuple):
    """A change to a case, or else to a `part`."""

    case: str | None  # its id in the later version
    was: str | None  # in the earlier one
    part: str | None
    what: list[str]  # added, removed, or which fields of the case; of a part, the file or setting
    reasons: list[str | None]  # of its errata, or None for one that is sealed
    regrades: bool  # an earlier answer is now graded by something else, or no longer counts


class Versioned(NamedTuple):
    """A run, as the checks of versions see it."""

    info: JsonObject  # its run.json
    name: str | None  # of its suite's version
    outline: Outline


def version_order(name: str | None) -> tuple[int, ...]:
    """A suite that names no version comes before any that does."""
    return tuple(map(int, re.findall("[0-9]+", name or "")))


def frozen_erratum(erratum: JsonObject) -> JsonObject:
    """As a manifest has it. A reason may give an answer away, so a sealed one is only a digest."""
    if "salt" not in erratum:
        return erratum
    named = {key: erratum[key] for key in ("case", "part") if key in erratum}
    return named | {"digest": digest_of([erratum["salt"], erratum["reason"]])}


def outline_of(config: JsonObject, cases: Iterable[JsonObject], parts: dict[str, str]) -> Outline:
    """Of a snapshot's suite.toml and cases, whose digests depend on no seal."""
    # The baseline is counted from the cases, and grades nothing.
    grading = {key: v for key, v in config.get("grading", {}).items() if key != "baseline"}
    outlines = {
        case["id"]: CaseOutline(
            digest_of([case.get(key) for key in ("input", "choices", "tools")], ordered=True),
            digest_of([case["expected"], case.get("accept")]),
            digest_of([case.get(key) for key in _DETAILS]),
        )
        for case in cases
    }
    return outline_with(config, outlines, parts | {"grading": digest_of(grading)})


def outline_with(
    heading: JsonObject, cases: dict[str, CaseOutline], parts: dict[str, str]
) -> Outline:
    """`heading` is a suite.toml or a manifest, which have these keys in common."""
    params = {f"params.{key}": value for key, value in heading.get("params", {}).items()}
    subset = {key: v for key, v in heading.get("subset", {}).items() if v and key != "of"}
    errata = [each | frozen_erratum(each) for each in heading.get("errata", ())]
    return Outline(cases, parts, heading["settings"] | params, subset or None, errata)


def matched_cases(earlier: Outline, later: Outline) -> dict[str, str]:
    """For each earlier case that the later version still has, its id there."""
    before, after = earlier.cases, later.cases
    pairs = {id: id for id, case in before.items() if id in after and after[id].input == case.input}
    waiting: dict[str | None, deque[str]] = defaultdict(deque)
    for id, case in after.items():
        if id not in pairs and case.input:
            waiting[case.input].append(id)
    for id, case in before.items():
        if id not in pairs and waiting.get(case.input):
            pairs[id] = waiting[case.input].popleft()
    taken = set(pairs.values())
    return pairs | {id: id for id in before if id in after and id not in pairs and id not in taken}


def new_errata(earlier: list[JsonObject], later: list[JsonObject]) -> list[JsonObject]:
    known, new = defaultdict(list), []
    for erratum in earlier:
        known[erratum_subject(erratum)].append(erratum)
    for erratum in later:
        olds = known[erratum_subject(erratum)]
        if old := next((each for each in olds if _same_reason(each, erratum)), None):
            olds.remove(old)
        else:
            new.append(erratum)
    return new


def erratum_subject(erratum: JsonObject) -> tuple[Any, Any]:
    return erratum.get("case"), erratum.get("part")


def _same_reason(one: JsonObject, other: JsonObject) -> bool:
    key = next((key for key in ("reason", "digest") if key in one and key in other), None)
    return key is None or bool(one[key] == other[key])


def amendments(earlier: Outline, later: Outline) -> list[Amendment]:
    """Without the cases that come and go only because another subset was chosen."""
    other = earlier.subset != later.subset

    def by_choice(change: Amendment) -> bool:
        came, went = change.what == ["added"], change.what == ["removed"]
        return other and bool((came and earlier.subset) or (went and later.subset))

    return [each for each in _every_change(earlier, later) if not by_choice(each)]


def errata_explain(earlier: Outline, later: Outline) -> bool:
    """Whether there is an erratum for all that makes the earlier answers count otherwise."""
    return all(each.reasons for each in _every_change(earlier, later) if each.regrades)


def false_claims(run: Versioned, here: dict[str, Versioned]) -> Iterator[str]:
    """The runs, by id, since which `run` says that every change has an erratum, and one has none.

    One that it may have from another is passed over: ids can shift at each step between them.
    """
    earlier = run.info.get("reuse", ())
    if all(each["run"] in here for each in earlier):
        behind = {e["run"] for each in earlier for e in here[each["run"]].info.get("reuse", ())}
        for id in (each["run"] for each in earlier if each.get("explained")):
            if id not in behind and not errata_explain(here[id].outline, run.outline):
                yield id


def _every_change(earlier: Outline, later: Outline) -> Iterator[Amendment]:
    reasons = defaultdict(list)
    for erratum in new_errata(earlier.errata, later.errata):
        reasons[erratum_subject(erratum)].append(erratum.get("reason"))
    cases = list(_changed_cases(earlier, later))
    # Where rows have moved, an erratum may have either number. It then counts for one case only.
    claimed = {was for _, was, _ in cases}
    for case, was, what in cases:
        given = reasons[was, None] if was else []
        if not given and case and case not in claimed:
            given = reasons[case, None]
        # rules.py sees all of a case, and the built-in graders only its answers.
        regrades = was is not None and (what != ["details"] or "rules" in later.parts)
        yield Amendment(case, was, None, what, given, regrades)
    for name, part in ERRATUM_PARTS.items():
        if earlier.parts.get(name) != later.parts.get(name):
            yield Amendment(None, None, part, [name], reasons[None, part], part == "grading")
    for name in sorted(earlier.settings | later.settings):
        if earlier.settings.get(name) != later.settings.get(name):
            yield Amendment(None, None, "settings", [name], reasons[None, "settings"], False)


def _changed_cases(
    earlier: Outline, later: Outline
) -> Iterator[tuple[str | None, str | None, list[str]]]:
    pairs = matched_cases(earlier, later)
    for was, before in earlier.cases.items():
        if was not in pairs:
            yield None, was, ["removed"]
            continue
        sides = zip(CaseOutline._fields, before, later.cases[pairs[was]], strict=True)
        if what := [name for name, one, other in sides if one and other and one != other]:
            yield pairs[was], was, what
    kept = set(pairs.values())
    yield from ((case, None, ["added"]) for case in later.cases if case not in kept)
