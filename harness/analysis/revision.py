"""What changed from one manifest to another, with the reason for each change."""

import re
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any, Literal

from harness.analysis.changes import heading_changes
from harness.base.cases import Case
from harness.base.documents import Model
from harness.core.errata import (
    ERRATUM_PARTS,
    Amendment,
    CaseOutline,
    Outline,
    amendments,
    erratum_subject,
    matched_cases,
    new_errata,
    outline_with,
    version_order,
)
from harness.core.strict_json import JsonObject, as_text, brief, dumps
from harness.suite import seal
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.suite.versions import outline, skips_a_number, stray_errata

# With the blanks before it. A script that has none between its words is cut into pieces.
_WORD = re.compile(r"\s*(?:[!-\u0dff]+|\S{1,3})|\s+")
_SHOWN_WORDS = 12


class Change(Model):
    """To a case, or else to a `part`."""

    case: str | None  # its id in the second version
    was: str | None  # in the first
    part: str | None
    what: list[str]  # added, removed, input, expected or details; or the file or setting
    values: list[str] | None  # the input, right answers or setting, before and after, where known
    reasons: list[str | None]  # none without an erratum; None for a reason that is sealed


class Frozen(Model):
    suite: str
    version: str | None
    manifest: str
    cases: int
    subset: bool
    sealed: bool


class Revision(Model):
    """What changed from the first manifest to the second."""

    format: Literal[1] = 1
    first: Frozen
    second: Frozen
    changes: list[Change]
    renumbered: int  # cases that have another id
    other: list[str]  # differences that need no erratum, such as the variant
    unknown: list[str]  # what digests alone cannot tell
    idle_errata: list[dict[str, Any]]  # new ones, for which no change was found
    faults: list[str]  # errata for a case that is in neither

    def __repr__(self) -> str:
        return f"<Revision of {self.second.suite}: {len(self.changes)} changed>"


@dataclass(frozen=True)
class Held:
    """A manifest, and what there is of its suite."""

    manifest: Manifest
    suite: Suite | None = None  # if it is still just as it was frozen
    reasons: tuple[JsonObject, ...] = ()  # errata with the digest and the reason of sealed ones


def revision(first: Held, second: Held) -> Revision:
    suites, unknown = (first.suite, second.suite), list[str]()
    if suites[0] and suites[1]:
        before, after = outline(suites[0]), outline(suites[1])
    else:
        before, after = _digests(first, second, unknown)
    changes = amendments(before, after)
    names = first.manifest.version, second.manifest.version
    next_one = version_order(names[0]) <= version_order(names[1]) and not skips_a_number(*names)
    faults = stray_errata([before], after) if next_one else []
    return Revision(
        first=_frozen(first.manifest),
        second=_frozen(second.manifest),
        changes=[described(each, before, after, *suites) for each in changes],
        renumbered=sum(was != case for was, case in matched_cases(before, after).items()),
        other=list(_other(first.manifest, second.manifest, before, after)),
        unknown=unknown,
        idle_errata=idle(new_errata(before.errata, after.errata), changes),
        faults=faults,
    )


def described(
    change: Amendment, before: Outline, after: Outline, was: Suite | None, now: Suite | None
) -> Change:
    values = None
    if change.part == "settings":
        values = [brief(side.settings.get(change.what[0])) for side in (before, after)]
    elif was and now and change.was and change.case:
        sides = []
        if "input" in change.what:
            sides.append(_rewording(was.cases[change.was], now.cases[change.case]))
        if "expected" in change.what:
            sides.append([right_answers(was, change.was), right_answers(now, change.case)])
        values = [" with ".join(side) for side in zip(*sides, strict=True)] or None
    fields = change._asdict()
    del fields["regrades"]
    return Change(**fields, values=values)


def _rewording(was: Case, now: Case) -> list[str]:
    """Of each, the words from just before the first that differs."""
    texts = [as_text(case.input) for case in (was, now)]
    if texts[0] == texts[1]:
        texts = [
            dumps([case.plain().get(key) for key in ("choices", "tools")]) for case in (was, now)
        ]
    sides = [_WORD.findall(text) for text in texts]
    alike = len(list(takewhile(bool, map(eq, *sides))))
    start = 0 if max(map(len, sides)) <= _SHOWN_WORDS else max(0, alike - _SHOWN_WORDS // 4)
    excerpts = []
    for words in sides:
        shown, more = "".join(words[start : start + _SHOWN_WORDS]), words[start + _SHOWN_WORDS :]
        excerpts.append(brief(("..." if start else "") + shown + ("..." if more else "")))
    return excerpts


def right_answers(suite: Suite, name: str) -> str:
    case = suite.cases[name]
    return " or ".join(brief(suite.kind.spelled(case, each)) for each in case.right_answers)


def idle(errata: list[JsonObject], changes: list[Amendment]) -> list[JsonObject]:
    """Those that are about none of the changes."""
    about = {(id, each.part) for each in changes if each.reasons for id in (each.case, each.was)}
    return [
        {key: erratum[key] for key in ("case", "part", "reason") if key in erratum}
        for erratum in errata
        if erratum_subject(erratum) not in about
    ]


def _frozen(manifest: Manifest) -> Frozen:
    return Frozen(
        suite=manifest.suite,
        version=manifest.version,
        manifest=manifest.digest,
        cases=len(manifest.cases),
        subset=manifest.subset is not None,
        sealed=manifest.sealed,
    )


def _other(first: Manifest, second: Manifest, before: Outline, after: Outline) -> list[str]:
    listed = ("the setting ", "the param ", "the version:")
    lines = [line for line in heading_changes(first, second) if not line.startswith(listed)]
    pairs = matched_cases(before, after)
    kept = set(pairs.values())
    if [pairs[id] for id in before.cases if id in pairs] != [
        id for id in after.cases if id in kept
    ]:
        lines.append("the order of the cases")
    if gone := len(new_errata(after.errata, before.errata)):
        lines.append(f"errata that only the first has: {gone}")
    if first.sealed != second.sealed:
        lines.append(f"only the {'first' if first.sealed else 'second'} is sealed")
    return lines


def _digests(first: Held, second: Held, unknown: list[str]) -> tuple[Outline, Outline]:
    """With only those digests that are equal for equal content. `unknown` is told of the others."""
    one, other = _comparable(first, second.manifest), _comparable(second, first.manifest)
    same_words = _wording(one) == _wording(other)
    sealed = one.sealed or other.sealed
    same_seal = not sealed or _share_a_digest(one, other)
    if not same_words:
        unknown.append("The prompt changed, so a reworded input shows only as other details.")
    if not same_seal:
        unknown.append("They are not sealed alike, so answers and details cannot be compared.")

    def outlined(held: Held, manifest: Manifest, moved: set[str]) -> Outline:
        # The id is in a case's details, and in its salt.
        cases = {
            case.id: CaseOutline(
                case.request if same_words else None,
                case.expected if same_seal and not (sealed and case.id in moved) else None,
                case.details if same_seal and case.id not in moved else None,
            )
            for case in manifest.cases
        }
        reasons = {each["digest"]: each for each in held.reasons}
        errata = [reasons.get(e.digest, e.plain()) for e in manifest.errata or ()]
        heading = manifest.plain({"cases"}) | {"errata": errata}
        return outline_with(heading, cases, dict(manifest.parts))

    pairs = matched_cases(outlined(first, one, set()), outlined(second, other, set()))
    moved = {was for was, case in pairs.items() if was != case}
    before, after = outlined(first, one, moved), outlined(second, other, set())
    for was, case in pairs.items():  # the input is among the details too
        if before.cases[was].input != after.cases[case].input:
            before.cases[was] = before.cases[was]._replace(details=None)
    if moved and same_seal:
        what = "answers and details" if sealed else "details"
        unknown.append(f"The {what} of cases that have another id cannot be compared.")
    if sealed and not (same_seal and before.cases.keys() == after.cases.keys()):
        del before.parts["grading"], after.parts["grading"]
        unknown.append("A sealed [grading] table can be compared only for the same cases and seal.")
    return before, after


def _wording(manifest: Manifest) -> list[Any]:
    """All that goes into each case's request, beside the case."""
    parts = [manifest.parts.get(name) for name, part in ERRATUM_PARTS.items() if part == "prompt"]
    return [parts, manifest.settings.model_dump(include={"system_role", "chat", "method"})]


def _comparable(held: Held, other: Manifest) -> Manifest:
    if held.manifest.sealed and held.suite and not other.sealed:
        return freeze(seal.unsalted(held.suite))
    return held.manifest


def _share_a_digest(one: Manifest, other: Manifest) -> bool:
    digests = ({d for case in m.cases for d in (case.expected, case.details)} for m in (one, other))
    return not next(digests).isdisjoint(next(digests))
