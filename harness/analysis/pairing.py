"""Which cases of two runs are the same case. An id may be no more than a row's number."""

import re
from collections import defaultdict, deque

from harness.base.cases import Case
from harness.core.digest import digest_of
from harness.core.errata import ERRATUM_PARTS, version_order
from harness.run.folder import Run
from harness.suite.relations import content_key
from harness.suite.versions import outline

_MOSTLY = 0.9


def pair_cases(first: Run, second: Run, *, by_id: bool = False) -> dict[str, str]:
    """For each case of `first` that `second` has too, its id there, in the order of `first`.

    Content decides. A case that it leaves over pairs with the one of its id and expected answer,
    if ids are seen to mean something. With `by_id`, the caller vouches for that.
    """
    shared = [case for case in first.graded if case in second.graded]
    if by_id or first.info.manifest == second.info.manifest:
        return {case: case for case in shared}
    one, other = ({case.id: content_key(case) for case in r.suite.cases} for r in (first, second))
    pairs = {case: case for case in shared if one[case] == other[case]}
    unchanged = len(pairs)
    waiting: dict[bytes, deque[str]] = defaultdict(deque)
    for case, key in other.items():
        if case not in pairs:
            waiting[key].append(case)
    for case, key in one.items():
        if case not in pairs and waiting.get(key):
            pairs[case] = waiting[key].popleft()
    taken = set(pairs.values())
    left = [case for case in shared if case not in pairs and case not in taken]
    alike = [
        c for c in left if answers_of(first.suite.cases[c]) == answers_of(second.suite.cases[c])
    ]
    reworded = len(alike) >= _MOSTLY * len(left) and (_other_params(first, second) or _named(left))
    if reworded or 2 * unchanged >= len(shared):
        pairs |= {case: case for case in alike}
    return {case: pairs[case] for case in one if case in pairs}


def same_questions(first: Run, second: Run) -> dict[str, str]:
    """The pairs in which an answer of `second` is one to the case of `first`, and graded as such.

    Models may each have settings of their own, but those of an earlier version are superseded.
    """
    if first.info.manifest == second.info.manifest:
        return pair_cases(first, second)
    runs = first, second
    one, other = (outline(run.suite) for run in runs)
    rules = (name for name, part in ERRATUM_PARTS.items() if part == "grading")
    if any(one.parts.get(name) != other.parts.get(name) for name in rules):
        return {}
    versions = {version_order(run.suite.config.version) for run in runs}
    if len(versions) > 1 and _decoding(first) != _decoding(second):
        return {}
    asked, asked_then = ({case.id: case.request for case in run.manifest.cases} for run in runs)
    return {
        case: own
        for case, own in pair_cases(first, second).items()
        if asked[case] == asked_then[own] and one.cases[case].expected == other.cases[own].expected
    }


def _decoding(run: Run) -> tuple[object, bool]:
    settings = run.suite.settings
    return settings.decoding(), settings.constrain


def answers_of(case: Case) -> str:
    """Equal for cases that take the same answers as right."""
    return digest_of([case.expected, case.accept])


def _other_params(first: Run, second: Run) -> bool:
    """Through its params, one suite can word the same cases in several ways."""
    one, other = first.suite.config, second.suite.config
    return one.name == other.name and one.params != other.params


def _named(ids: list[str]) -> bool:
    """Ids that differ only in their digits, as q1 and q2 do, may only count the rows."""
    return 2 * len({re.sub(r"\d+", "", name) for name in ids}) > max(2, len(ids))
