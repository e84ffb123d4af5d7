"""Give each case its worked examples. They come from a file of their own, never from the cases."""

import random
from collections import defaultdict
from collections.abc import Iterator

from harness.base.cases import Case, CaseList
from harness.base.errors import BadInput, Finding
from harness.suite.config import Shots
from harness.suite.relations import content_key

FILE = "shots.jsonl"

_SEED = 1234  # lm-eval's, so that the same rows get the same shots


def with_shots(cases: CaseList, pool: CaseList, count: int, how: Shots) -> CaseList:
    """A random draw depends on the cases before it, so this comes before any subset is taken."""
    if len(pool.ids) < len(pool):
        raise BadInput("Two shots have the same id. Give each its own.")
    groups: dict[str | None, list[str]] = defaultdict(list)
    for shot in pool:
        groups[shot.group(how.same) if how.same else None].append(shot.id)
    draws = random.Random(_SEED)

    def picked(case: Case) -> list[str]:
        group = case.group(how.same) if how.same else None
        if len(ids := groups[group]) < count:
            among = f" with the {how.same} {group}" if how.same else ""
            raise BadInput(
                f"Case {case.id} needs {count} shots, and there are {len(ids)}{among}. "
                f"Add some, or use `settings={{'shots': {len(ids)}}}`."
            )
        if how.pick == "first":
            return ids[:count]
        return draws.sample(ids, min(len(ids), count + 1 if how.spare else count))[:count]

    return CaseList((place, case.but(shots=picked(case))) for place, case in cases.located())


def shown_shots(cases: CaseList, pool: CaseList, count: int, how: Shots) -> CaseList:
    """Those of `pool` that some case has, each expecting the answer that it shows."""
    used: set[str] = set()
    for case in cases:
        if len(case.shots or ()) != count or not all(name in pool for name in case.shots or ()):
            raise BadInput(f"Case {case.id} does not have {count} of the shots in {FILE}.")
        used.update(case.shots or ())

    def shown(place: str, shot: Case) -> tuple[str, Case]:
        if how.show == "expected":
            return place, shot
        if not shot.rationale:
            raise BadInput(f'{place} has no rationale, which [shots] show = "rationale" needs.')
        return place, shot.but(expected=shot.rationale, rationale=None)

    return CaseList(shown(place, shot) for place, shot in pool.located() if shot.id in used)


def scored_shots(cases: CaseList, shots: CaseList, *, allowed: bool) -> Iterator[Finding]:
    """Shots that are also scored cases. Even where that is `allowed`, most may not be."""
    asked = {content_key(case): case.id for case in cases}
    found = [
        (at, asked[key]) for at, shot in shots.located() if (key := content_key(shot)) in asked
    ]
    excused = allowed and len(found) <= len(shots) / 2
    advice = "" if allowed else ". Remove it from one of them, or set allow_duplicates = true"
    for place, case_id in found:
        problem = f"this shot is also the scored case {case_id}, and shows its answer{advice}"
        yield Finding(place, problem, severity="warning" if excused else "error")
