"""The graders of what a model writes: JSON under a schema, and free text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

from harness.core.fields import as_free_text, differences
from harness.core.grader import WHOLE_ANSWER, G, Grader, Question
from harness.core.lenient import forgiven, undecorated
from harness.core.places import Place
from harness.core.replies import (
    Reply,
    Unparsed,
    as_reply,
    embedded_json,
    parse_json_answer,
    parse_text_answer,
    refusal,
)
from harness.core.strict_json import JsonError, JsonObject, Spelled, as_text, loads
from harness.core.values import exact_key


class _WrittenGrader(Grader[G]):
    def field_names(self, case: Question) -> list[str]:
        return [] if self.criteria.left_to_code else [WHOLE_ANSWER]

    @cached_property
    def _forgives(self) -> bool:
        """Where code decides the score, the built-in rules cannot tell what would be right."""
        by_code = set(self.criteria.score) & set(self.criteria.checks)
        return not (by_code or self.quirks.no_lenient_label)

    def _forgiven(self, case: Question, readings: Iterable[Any], free_text: bool) -> bool:
        criteria = self._applied_to(case)
        for reading in (each for each in readings if not isinstance(each, Unparsed)):
            for right in self.right_answers(case):
                wrong = differences(right, reading, criteria)
                with self.criteria.deadline("An expected pattern"):
                    if all(forgiven(at, criteria, free_text, case.choices) for at in wrong):
                        return True
        return False


def merged(parts: list[Any]) -> Any:
    """The one answer of all turns; or Unparsed, as is that of the first turn that has none."""
    for part in parts:
        if isinstance(part, Unparsed):
            return part
    if len(parts) == 1:
        return parts[0]
    if not all(isinstance(part, dict) for part in parts):
        return Unparsed("malformed", "schema_violation", "a turn's answer is not an object")
    # Last turn first: a later turn cannot replace what an earlier one committed to.
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _fields_in(value: Any, field: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _fields_in(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (name := f"{field}.{key}" if field else key)
            yield from _fields_in(item, name)


class JsonGrader(_WrittenGrader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        return merged(list(map(parse_json_answer, replies, self.validators)))

    def field_names(self, case: Question) -> list[str]:
        """The fields that the case expects, nested ones too, and those that the score names."""
        if self.criteria.left_to_code or not isinstance(case.expected, dict):
            return super().field_names(case)
        expected = self.criteria.as_compared(case.expected)
        return self._asked_for(expected, self._known_fields(expected))

    def _asked_for(self, expected: JsonObject, names: list[str]) -> list[str]:
        if self.quirks.checks_absent_fields or expected.keys() >= set(names):
            return names
        criteria = self.criteria
        had = {*_fields_in(expected), *criteria.score, *criteria.blank}
        nulls = [f"{name}." for name, rule in criteria.fields.items() if rule.absent]
        # Where a field that is left out counts as null, every case expects something of it.
        return [n for n in names if n in had or criteria.absent or f"{n}.".startswith((*nulls,))]

    def _known_fields(self, expected: JsonObject) -> list[str]:
        rules = self.criteria.fields
        nested = [name for name in self.nested(expected) if name not in self.criteria.checks]
        names = dict.fromkeys([*self._properties, *expected, *rules, *nested])
        return [name for name in names if name not in rules or rules[name].compare != "ignore"]

    @cached_property
    def _properties(self) -> list[str]:
        return [self.criteria.as_compared(key) for key in (self.schema or {}).get("properties", ())]

    @cached_property
    def _decorable(self) -> bool:
        """In JSON, only a number or a date can be forgiven its decoration."""
        return self._forgives and any(r.compare in ("number", "date") for r in self.criteria.rules)

    def _checks(self, case: Question, wrong: list[Place]) -> dict[str, bool]:
        if not (wrong and isinstance(case.expected, dict)) or self.criteria.left_to_code:
            return super()._checks(case, wrong)
        known = self._known_fields(expected := self.criteria.as_compared(case.expected))
        # A field that the answer makes up fails its check too.
        counted = {*self._asked_for(expected, known), *(at.field for at in wrong)}
        names = (name for name in known if name in counted)
        return {name: not any(self._fails(name, at) for at in wrong) for name in names}

    def _fails(self, check: str, wrong: Place) -> bool:
        """The check is of the field that is wrong, of one around it, or of one within it."""
        field = wrong.field
        around, within = f"{field}.".startswith(f"{check}."), check.startswith(f"{field}.")
        if not self.quirks.dots_enclose:
            keys = [step for step in wrong.steps if isinstance(step, str)]
            around = check in accumulate(keys, "{}.{}".format)
            within = within and check not in self._properties
        return not field or around or within

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        if not isinstance(answer, Unparsed):
            return self._decorable and self._forgiven(case, [answer], free_text=False)
        if answer.label not in ("code_fence", "extra_text"):
            return False
        cut_out = [as_reply({"text": embedded_json(reply.text) or ""}) for reply in replies]
        inner = self.answer(case, cut_out)
        return not isinstance(inner, Unparsed) and not self.differences(case, inner)


class TextGrader(_WrittenGrader[G]):
    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        reply = self.last_reply(case, replies)
        answer = parse_text_answer(reply, self.criteria, self.quirks.first_group_only)
        return self._respelled(case, answer) if isinstance(answer, str) else answer

    def _respelled(self, case: Question, answer: str) -> str:
        """JSON that equals an expected list or object, in the layout in which that is compared."""
        wanted = [right for right in case.right_answers if isinstance(right, dict | list)]
        if wanted and self.criteria.compare in ("exact", "text") and not self.quirks.json_as_text:
            with suppress(JsonError):
                given = exact_key(self.criteria.as_compared(loads(answer, Spelled)))
                for right in wanted:
                    if exact_key(self.criteria.as_compared(right)) == given:
                        return as_text(right)
        return answer

    def right_answers(self, case: Question) -> list[Any]:
        return [as_free_text(right, self.criteria) for right in case.right_answers]

    def _declined(self, answer: Any) -> Unparsed | None:
        """Without `extract`, any prose is an answer, so a refusal shows only by being wrong."""
        return None if self.criteria.extract or self.criteria.score_unfinished else refusal(answer)

    def _right_if_lenient(self, case: Question, answer: Any, replies: Sequence[Reply]) -> bool:
        if not self._forgives or (isinstance(answer, Unparsed) and answer.label != "no_answer"):
            return False
        readings = [answer]
        if replies:  # decoration may also have led `extract` astray
            text = undecorated(self.last_reply(case, replies).text)
            readings.append(self.answer(case, [as_reply({"text": text})]))
        return self._forgiven(case, readings, free_text=True)
