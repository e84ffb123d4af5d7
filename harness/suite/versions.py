"""How one state of a suite stands to another, whether or not its author gave it a new version."""

from typing import Any
from weakref import WeakKeyDictionary

from harness.base.documents import suggest
from harness.core.errata import (
    ERRATUM_PARTS,
    Amendment,
    Outline,
    amendments,
    new_errata,
    outline_of,
    version_order,
)
from harness.suite.manifest import Manifest, parts_of
from harness.suite.model import Suite
from harness.suite.seal import with_own_reasons

FIRST = "1"  # the version of a suite that names none

_outlines: WeakKeyDictionary[Suite, Outline] = WeakKeyDictionary()


def outline(suite: Suite) -> Outline:
    if suite not in _outlines:
        config = with_own_reasons(suite).model_dump(exclude_defaults=True)
        config["settings"] = suite.settings.plain()
        cases = (case.plain() for case in suite.cases)
        _outlines[suite] = outline_of(config, cases, parts_of(suite))
    return _outlines[suite]


def unexplained(earlier: Suite, later: Suite) -> list[Amendment]:
    """The changes that bear on the earlier answers, and have no erratum."""
    changes = amendments(outline(earlier), outline(later))
    return [change for change in changes if change.regrades and not change.reasons]


def may_revise(earlier: Manifest, later: Manifest) -> bool:
    """False where the digests show that it does not, which spares reading the cases."""
    rules = [name for name, part in ERRATUM_PARTS.items() if part == "grading"]
    if any(earlier.parts.get(name) != later.parts.get(name) for name in rules):
        return True
    was, now = ({(c.id, c.expected, c.details) for c in m.cases} for m in (earlier, later))
    return not was <= now


def revises(earlier: Suite, later: Suite) -> bool:
    """Whether `later` is the same task, after an edit that bears on answers to `earlier`."""
    if _task(earlier) != _task(later):
        return False
    before, after = outline(earlier), outline(later)
    asked, asked_then = ({case.input for case in each.cases.values()} for each in (before, after))
    if 2 * len(asked & asked_then) < min(len(asked), len(asked_then)):
        return False  # another file of cases
    return any(change.regrades for change in amendments(before, after))


def _task(suite: Suite) -> tuple[Any, ...]:
    """What may give the same cases other answers or rules, though nobody edited them."""
    return suite.name, suite.config.params, suite.settings.method, suite.grading_version


def skips_a_number(earlier: str | None, later: str | None) -> bool:
    numbers = version_order(earlier or FIRST), version_order(later or FIRST)
    return all(len(each) == 1 for each in numbers) and numbers[1][0] - numbers[0][0] > 1


def stray_errata(earlier: list[Outline], later: Outline) -> list[str]:
    """A sentence for each new erratum whose case none of them has. A subset cannot tell."""
    if later.subset or all(each.subset for each in earlier):
        return []
    errata = later.errata
    for each in earlier:
        errata = new_errata(each.errata, errata)
    known = {case: None for each in (later, *earlier) for case in each.cases}
    named = dict.fromkeys(erratum["case"] for erratum in errata if "case" in erratum)
    return [
        f"An erratum names the case '{case}', which is in neither version "
        f"({suggest(case, list(known)[:2000])[:200]}). Correct it in suite.toml."
        for case in named
        if case not in known
    ]
