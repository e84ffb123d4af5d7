"""What the page of an older edition had, so that its bundle still verifies."""

from harness.publish.evidence import Evidence

# The keys of edition 1, which came with bundle.json's format 1.
_GROUP = (
    "suite description manifest settings params subset chosen score instructions schema "
    "sweeps left_out"
)
_CASE = "id pair family input prompt expected rationale meta"
_RUN = "info summary name folder tier"
_ANSWER = "outcome labels reason measures turns thinking failed differences"


def in_page(evidence: Evidence) -> Evidence:
    if evidence["format"] > 1:
        return evidence
    groups = [
        _only(group, _GROUP)
        | {"cases": [_only(case, _CASE) for case in group["cases"]]}
        | {"runs": list(map(_first_run, group["runs"]))}
        for group in evidence["groups"]
    ]
    return {"format": 1, "groups": groups}


def _first_run(run: Evidence) -> Evidence:
    answers = [[_only(answer, _ANSWER) for answer in repeats] for repeats in run["answers"]]
    return _only(run, _RUN) | {"answers": answers}


def _only(facts: Evidence, keys: str) -> Evidence:
    return {key: facts[key] for key in keys.split()}
