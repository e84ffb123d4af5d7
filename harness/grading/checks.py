"""The built-in checks of a case: which there are, and which of them a difference fails."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from harness.base.cases import Case
from harness.grading import likelihood
from harness.grading.places import Place, rule_within
from harness.grading.values import UNORDERED
from harness.schema.shape import Shape
from harness.suite.criteria import FieldRule
from harness.suite.model import Suite

WHOLE_ANSWER = "answer"  # the one check of an answer that is not an object


class FieldChecks:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._grading, self._shape = suite, suite.config.grading, Shape(suite.schema)

    def names(self, case: Case) -> list[str]:
        """Each top-level field, and the nested ones."""
        if (method := self._suite.settings.method) != "generate":
            return list(likelihood.CHECKS) if method == "likelihood" else []
        if self._grading.score_unfinished and self._grading.compare == "ignore":
            return []
        if not (self._suite.schema is not None and isinstance(case.expected, dict)):
            return [WHOLE_ANSWER]
        rules = self._grading.fields
        names = dict.fromkeys([*self._suite.schema.get("properties", ()), *case.expected, *rules])
        if self._suite.diagnostics > 1:
            nested = [*self._nested(self._shape, case.expected, "", self._grading)]
            nested += [name for name in self._grading.score if self._shape.at(name)]
            names |= dict.fromkeys(name for name in nested if name not in self._grading.checks)
        return [name for name in names if name not in rules or rules[name].compare != "ignore"]

    def results(self, case: Case, wrong: list[Place]) -> dict[str, bool]:
        names = self.names(case)
        if isinstance(case.expected, dict) and self._suite.schema is not None:
            return {name: not any(self._fails(name, at) for at in wrong) for name in names}
        return dict.fromkeys(names, not wrong)

    def _nested(self, shape: Shape, expected: Any, field: str, rule: FieldRule) -> Iterator[str]:
        """The fields that the schema names in each object within the expected answer.

        Members of a list in any order are not paired, so none of their fields is checked alone.
        """
        if isinstance(expected, list) and rule.compare not in UNORDERED:
            for index, item in enumerate(expected):
                yield from self._nested(shape.item(index), item, field, rule)
        for key in shape.fields if isinstance(expected, dict) and rule.compare != "ignore" else ():
            name = f"{field}.{key}" if field else key
            if (own := rule_within(self._grading, rule, name)).compare != "ignore":
                yield from [name] if field else ()
                yield from self._nested(shape.field(key), expected.get(key), name, own)

    def _fails(self, check: str, wrong: Place) -> bool:
        """The check is of the field that is wrong, of one around it, or of one within it."""
        field = wrong.field
        around, within = f"{field}.".startswith(f"{check}."), check.startswith(f"{field}.")
        if self._suite.grading_version > 1:  # a dot in a field's own name encloses nothing
            keys = [step for step in wrong.steps if isinstance(step, str)]
            around = check in accumulate(keys, "{}.{}".format)
            within &= check not in (self._suite.schema or {}).get("properties", ())
        return not field or around or within
