"""Tool calls as the Berkeley Function Calling Leaderboard judges them, oddities included.

A case's one accepted answer lists each parameter's possible values, where "" means that it may be
left out. They are kept as JSON text, since 1 and 1.0 are judged apart and have the same digest.
"""

from collections.abc import Sequence
from typing import Any

from harness.core.call_formats import Call, NoCall, Reading, functions_of, read_calls
from harness.core.calls import ARGUMENTS, CallsGrader
from harness.core.grader import G, Question
from harness.core.places import ABSENT, Place
from harness.core.replies import Reply
from harness.core.strict_json import JsonObject, loads
from harness.core.values import Rule

ANY_TOOL = "*"  # as the name of the one expected call: any calls are right

_PYTHON_TYPES = {"integer": int, "float": float, "boolean": bool, "dict": dict}
_PYTHON_TYPES |= {"string": str, "any": str, "array": list, "tuple": list}
_UNSEEN = str.maketrans("'", '"', " ,./-_*^")


class BfclGrader(CallsGrader[G]):
    """Only the calls that can be read count, so a faulty one passes where none is expected."""

    def field_names(self, case: Question) -> list[str]:
        return [n for n in super().field_names(case) if n != ARGUMENTS or not _takes_any(case)]

    def right_answers(self, case: Question) -> list[Any]:
        return case.right_answers[-1:]

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        return _counted(read_calls(self.last_reply(case, replies), functions_of(case.tools)))

    def grade(self, case: Question, replies: Sequence[Reply]) -> G:
        reading = read_calls(self.last_reply(case, replies), functions_of(case.tools))
        return self._graded(case, _counted(reading), self._flaw(replies[-1], reading))

    def _against(self, case: Question, right: list[Call], calls: list[Call]) -> list[Place]:
        return [] if calls and _takes_any(case) else super()._against(case, right, calls)

    def _paired(self, fits: list[list[int]]) -> dict[int, int]:
        """Each takes the first that fits, even if a later one needs it."""
        paired: dict[int, int] = {}
        for row, columns in enumerate(fits):
            if free := [column for column in columns if column not in paired.values()]:
                paired[row] = free[0]
        return paired

    def _arguments(self, case: Question, want: Call, call: Call) -> list[Place]:
        possible, given = want["arguments"], call["arguments"]
        if isinstance(possible, str):
            possible = loads(possible)
        else:
            possible = {key: [value] for key, value in possible.items()}
        schema = functions_of(case.tools)[call["name"]]
        required, declared = schema.get("required", []), schema.get("properties", {})
        wrong = []
        for key in dict.fromkeys([*possible, *required, *given]):
            if key in given:
                known = key in possible and key in declared
                passes = known and _is_possible(given[key], possible[key], declared[key])
            else:
                passes = key not in required and "" in possible[key]
            if not passes:
                values = [each for each in possible.get(key, ()) if each != ""] or [ABSENT]
                shown = values[0] if len(values) == 1 else {"any of": values}
                wrong.append(Place((key,), key, Rule(), (shown, given.get(key, ABSENT)), True))
        return wrong


def _takes_any(case: Question) -> bool:
    return [call["name"] for call in case.expected] == [ANY_TOOL]


def _counted(reading: Reading) -> list[Call]:
    """What is not JSON is passed over, but JSON that is no call voids the reply."""
    return [] if any(isinstance(fault, NoCall) for fault in reading.faults) else reading.calls


def _type_of(value: Any) -> type:
    return float if isinstance(value, float) else type(value)


def _listed_type(possible: list[Any]) -> type | None:
    return next((_type_of(each) for each in possible if each != ""), None)


def _is_possible(value: Any, possible: list[Any], schema: JsonObject) -> bool:
    declared, listed = _PYTHON_TYPES.get(schema.get("type", "any")), _listed_type(possible)
    inner = _PYTHON_TYPES.get(schema.get("items", {}).get("type")) if declared is list else None
    given = float if declared is float and type(value) is int else _type_of(value)
    if given is not declared or (inner and not _items_fit(value, possible, inner)):
        # Where the listed values are not of the declared type, they are the names of variables.
        return given is listed and given is not declared and value in possible
    if listed not in (None, declared):
        return value in possible
    if declared is dict:
        return any(_has_members(value, each) for each in possible)
    if declared is not list:
        return _blurred(value) in map(_blurred, possible)
    lists = [each for each in possible if isinstance(each, list | str) and len(each) == len(value)]
    if inner is dict:
        return any(all(map(_has_members, value, each)) for each in lists)
    return any(list(map(_blurred, value)) == list(map(_blurred, each)) for each in lists)


def _items_fit(items: list[Any], possible: list[Any], declared: type) -> bool:
    """Within a list, an integer does not pass for a float. Any list passes where "" is listed."""
    types = set(map(_type_of, items))
    return any(
        not isinstance(each, list) or types <= {declared, _listed_type(each)} for each in possible
    )


def _has_members(value: Any, possible: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(possible, dict)):
        return False
    listed = {key: each if isinstance(each, list | str) else [] for key, each in possible.items()}
    return all(key in value or "" in listed[key] for key in listed) and all(
        _blurred(item) in map(_blurred, listed.get(key, ())) for key, item in value.items()
    )


def _blurred(value: Any) -> Any:
    return value.translate(_UNSEEN).lower() if isinstance(value, str) else value
