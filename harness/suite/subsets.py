"""Some of a suite's cases: those that match, the first ones, or a sample."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from harness.base.cases import Case, CaseList
from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.core.digest import digest_of
from harness.core.strict_json import brief, dumps
from harness.legacy.quirks import Quirks
from harness.suite.config import Selection, Subset

_Strata = dict[frozenset[str | None], list[str]]  # the keys of the units that have those values


def subset_of(cases: CaseList, selection: Selection, seed: int) -> Subset | None:
    if selection.stratify and not selection.sample:
        raise BadInput("`stratify=` says how to draw a sample. Add `sample=N`.")
    if selection.sample and selection.limit:
        raise BadInput("`limit=` takes the first cases and `sample=` draws some. Give one of them.")
    if not (selection.where or selection.limit or selection.sample):
        return None
    chosen = selection.model_dump(include={"where", "limit", "sample", "stratify"})
    return Subset(of=len(cases), seed=seed if selection.sample else None, **chosen)


def select(cases: CaseList, subset: Subset, quirks: Quirks) -> CaseList:
    """In the suite's order."""
    if subset.where or subset.limit:
        cases = _matching(cases, subset)
    if subset.sample:
        drawn = _drawn(cases, subset, subset.sample, quirks)
        cases = CaseList((place, case) for place, case in cases.located() if case.id in drawn)
    return cases


def family_hint(cases: Iterable[Case]) -> str:
    """For someone who names a column as their table does. A run does not keep its header."""
    if not (family := next((case.family for case in cases if case.family), None)):
        return ""
    return f" For the column that holds {brief(family)}, say family, whatever its header is."


def _matching(cases: CaseList, subset: Subset) -> CaseList:
    wanted = {
        key: {*values, *(part.strip() for value in values for part in value.split(","))}
        for key, values in subset.where.items()
    }
    matching = (
        (place, case)
        for place, case in cases.located()
        if all(case.group(key) in values for key, values in wanted.items())
    )
    chosen = CaseList(islice(matching, min(subset.limit or len(cases), len(cases))))
    if not chosen:
        known = {key: dict.fromkeys(filter(None, (c.group(key) for c in cases))) for key in wanted}
        choices = [f"{k}: {', '.join(islice(v, 12)) or 'no case has it'}" for k, v in known.items()]
        hint = "" if all(known.values()) else family_hint(cases)
        raise BadInput(f"No case matches `where=` ({'; '.join(choices)}).{hint}")
    return chosen


def _drawn(cases: CaseList, subset: Subset, size: int, quirks: Quirks) -> set[str]:
    """By a hash of each name, so that a larger sample or a mended suite keeps the same cases."""
    units: dict[str, list[str]] = defaultdict(list)  # a pair, or a case that has none
    values: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        key = digest_of([subset.seed, case.pair, None if case.pair else case.id])
        units[key].append(case.id)
        values[key].add(_stratum(case, subset.stratify) if subset.stratify else None)
    strata: _Strata = defaultdict(list)
    for key in sorted(units):
        strata[frozenset(values[key])].append(key)
    if subset.stratify and list(strata) == [{None}]:
        known = ["expected", "family", *next(iter(cases)).meta]
        raise BadInput(
            f"No case has a '{subset.stratify}' to stratify by ({suggest(subset.stratify, known)})."
            + family_hint(cases)
        )
    order = _rare_first(strata, values) if quirks.rare_strata_first else _in_proportion(strata)
    drawn: set[str] = set()
    for key in order:
        if not drawn or len(drawn) + len(units[key]) <= size:
            drawn.update(units[key])
    return drawn


def _in_proportion(strata: _Strata) -> list[str]:
    """Every case is as likely to come early, so that a sample's score estimates the suite's.

    Each stratum is spread evenly from a start of its own. With a common start, those too small
    for a whole case would all be in the sample, or none.
    """
    spread = []
    for keys in strata.values():
        start = int(digest_of(keys[0])[-12:], 16) / 16**12
        spread += [((n + start) / len(keys), key) for n, key in enumerate(keys)]
    return [key for _, key in sorted(spread)]


def _rare_first(strata: _Strata, values: dict[str, set[str | None]]) -> list[str]:
    spread = (
        ((n + 0.5) / len(keys), key) for keys in strata.values() for n, key in enumerate(keys)
    )
    ahead, others, seen = list[str](), list[str](), set[str | None]()
    for _, key in sorted(spread):
        (others if values[key] <= seen else ahead).append(key)
        seen |= values[key]
    return ahead + others


def _stratum(case: Case, key: str) -> str | None:
    if key == "expected":
        return dumps(case.expected)
    field = key.removeprefix("expected.")
    if (group := case.group(key)) is None and isinstance(case.expected, dict):
        return dumps(case.expected[field]) if field in case.expected else None
    return group
