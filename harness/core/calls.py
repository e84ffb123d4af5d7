"""The grader of tool calls: were they well formed, to the right tools, with the right arguments?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.core.assertions import valid
from harness.core.call_formats import Call, Reading, functions_of, read_calls
from harness.core.fields import differences
from harness.core.grader import DECIMALS, G, Grader, Question
from harness.core.places import Criteria, Place
from harness.core.replies import Reply, Unparsed, cut_short
from harness.core.values import Rule, best_pairs

SHAPE, TOOL, ARGUMENTS = "shape", "tool", "arguments"
_BREAKS_SCHEMA = "(what the tool's schema allows)"


class CallsGrader(Grader[G]):
    """An answer is a list of calls. Prose is no call, and prose beside calls is not graded."""

    CHECKS = (SHAPE, TOOL, ARGUMENTS)

    def field_names(self, case: Question) -> list[str]:
        return [SHAPE, TOOL, ARGUMENTS] if case.expected else [SHAPE, TOOL]

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        reading = read_calls(self.last_reply(case, replies), functions_of(case.tools))
        return self._flaw(replies[-1], reading) or reading.calls

    def _flaw(self, reply: Reply, reading: Reading) -> Unparsed | None:
        if cut := cut_short(reply):  # another call might have followed
            return cut
        if reading.faults:
            return Unparsed("malformed", "malformed_call", str(reading.faults[0]))
        return None

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        return self._graded(case, answer, None)

    def _graded(self, case: Question, calls: list[Call], flaw: Unparsed | None) -> G:
        wrong = self.differences(case, calls)
        checks = self._checks(case, wrong) | {SHAPE: flaw is None}
        added = self.assess(case, calls, checks)
        checks |= added.get("checks", {})
        labels = {*added.get("labels", ()), *self._labels(case, calls, wrong)}
        correct = self._passes(checks) if self.criteria.score else not wrong
        return self.new_grade(
            outcome="correct" if correct else flaw.outcome if flaw else "wrong",
            checks=checks,
            labels=sorted(labels if flaw is None else [flaw.label]),
            measures={name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()},
            reason=flaw.reason if flaw and not correct else None,
        )

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        passed = {SHAPE: True, TOOL: not _misnamed(wrong), ARGUMENTS: not wrong}
        return {name: passed[name] for name in self.field_names(case)}

    def _labels(self, case: Question, calls: list[Call], wrong: list[Place]) -> Iterator[str]:
        if not _misnamed(wrong):
            yield from map(_fault_of, wrong)
            return
        expected, called = wrong[0].values
        if not called:
            yield "no_call"
        elif set(called) - functions_of(case.tools).keys():
            yield "unknown_tool"
        elif len(called) == len(expected):
            yield "wrong_tool"
        else:
            yield "extra_call" if len(called) > len(expected) else "missing_call"

    def differences(self, case: Question, answer: Any) -> list[Place]:
        found = (self._against(case, right, answer) for right in self.right_answers(case))
        return min(found, key=lambda wrong: (_misnamed(wrong), len(wrong)))

    def _against(self, case: Question, right: list[Call], calls: list[Call]) -> list[Place]:
        """One place for the tools' names, if those differ; or else one for each wrong argument."""
        names = [[call["name"] for call in side] for side in (right, calls)]
        in_order = self.criteria.calls == "in_order"
        if names[0] != names[1] and (in_order or sorted(names[0]) != sorted(names[1])):
            return [Place((TOOL,), "", Rule(), names, True)]
        wrong = {
            (row, column): self._arguments(case, want, call)
            for row, want in enumerate(right)
            for column, call in enumerate(calls)
            if want["name"] == call["name"] and (row == column or not in_order)
        }
        rows = range(len(right))
        paired = self._paired([[c for c in rows if wrong.get((r, c)) == []] for r in rows])
        places = []
        for row in rows:
            if row not in paired:
                free = (c for c in rows if (row, c) in wrong and c not in paired.values())
                paired[row] = min(free, key=lambda column: len(wrong[row, column]))
                call = (names[0][row], row) if len(right) > 1 else (names[0][row],)
                places += [at._replace(steps=call + at.steps) for at in wrong[row, paired[row]]]
        return places

    def _paired(self, fits: list[list[int]]) -> dict[int, int]:
        """Each expected call that has a right one, and which."""
        return best_pairs(fits)

    def _arguments(self, case: Question, want: Call, call: Call) -> list[Place]:
        criteria, given = self.criteria_of(call["name"]), call["arguments"]
        if wrong := differences(want["arguments"], given, criteria):
            return wrong
        # A lenient rule must not pass what the application could not take.
        schema = criteria.as_compared(functions_of(case.tools).get(call["name"], {}))
        given = criteria.as_compared(given)
        with criteria.deadline("A pattern in a tool's schema"):
            fits = criteria.compare == "ignore" or valid(given, schema, schema, self.quirks)
        return [] if fits else [Place((), "", Rule(), (_BREAKS_SCHEMA, given), True)]

    def criteria_of(self, name: str) -> Criteria:
        """A rule is for an argument of any tool, as `city`, or of one, as `weather.city`."""
        rules, prefix = self.criteria.fields, f"{name}."
        own = {key.removeprefix(prefix): rules[key] for key in rules if key.startswith(prefix)}
        return replace(self.criteria, fields={**rules, **own})


def _misnamed(wrong: list[Place]) -> bool:
    return bool(wrong) and wrong[0].steps == (TOOL,) and isinstance(wrong[0].values[0], list)


def _fault_of(wrong: Place) -> str:
    expected, observed = wrong.values
    if expected is _BREAKS_SCHEMA:
        return "schema_violation"
    if expected is ...:
        return "extra_argument"
    return "missing_argument" if observed is ... else "wrong_argument"
