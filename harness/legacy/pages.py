"""What the page of a bundle of edition 1 held."""

from typing import Any

_GROUP = (
    "suite description manifest settings params subset chosen score instructions schema "
    "sweeps left_out"
)
_CASE = "id pair family input prompt expected rationale meta"
_RUN = "info summary name folder tier"
_ANSWER = "outcome labels reason measures turns thinking failed differences"


def with_fewer_keys(page: dict[str, Any]) -> dict[str, Any]:
    """`page` has the keys of edition 2."""
    groups = [
        _only(group, _GROUP)
        | {"cases": [_only(case, _CASE) for case in group["cases"]]}
        | {"runs": list(map(_run, group["runs"]))}
        for group in page["groups"]
    ]
    return {"format": 1, "groups": groups}


def _run(run: dict[str, Any]) -> dict[str, Any]:
    answers = [[_only(answer, _ANSWER) for answer in repeats] for repeats in run["answers"]]
    return _only(run, _RUN) | {"answers": answers}


def _only(facts: dict[str, Any], keys: str) -> dict[str, Any]:
    return {key: facts[key] for key in keys.split()}
