"""Which cases of two runs are the same case. An id may be no more than a row's number."""

from collections import defaultdict, deque

from harness.run.folder import Run
from harness.suite.relations import content_key


def pair_cases(first: Run, second: Run) -> dict[str, str]:
    """For each case of `first` that `second` has too, its id there, in the order of `first`.

    Content decides. Cases that it leaves over pair by id only where that is known to mean
    something: one suite was reworded by a param or a variant, or most ids already match.
    """
    if first.info.manifest == second.info.manifest:
        return {case: case for case in first.graded if case in second.graded}
    one, other = ({case.id: content_key(case) for case in r.suite.cases} for r in (first, second))
    shared = [case for case in one if case in other]
    pairs = {case: case for case in shared if one[case] == other[case]}
    ids_hold = 2 * len(pairs) >= len(shared) or _reworded(first, second)
    waiting: dict[bytes, deque[str]] = defaultdict(deque)
    for case, key in other.items():
        if case not in pairs:
            waiting[key].append(case)
    for case, key in one.items():
        if case not in pairs and waiting.get(key):
            pairs[case] = waiting[key].popleft()
    if ids_hold:
        taken = set(pairs.values())
        pairs |= {case: case for case in shared if case not in pairs and case not in taken}
    return {case: pairs[case] for case in one if case in pairs}


def _reworded(first: Run, second: Run) -> bool:
    one, other = first.suite.config, second.suite.config
    return one.name == other.name and (one.params, one.variant) != (other.params, other.variant)
