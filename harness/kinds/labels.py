"""Fields with a closed set of labels, and the label that a case expects and an answer gives."""

from collections.abc import Callable, Iterator
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from harness.base.cases import Case, CaseList
from harness.base.deadline import deadline
from harness.base.errors import BadInput
from harness.core.fields import canonical
from harness.core.grader import WHOLE_ANSWER
from harness.core.places import ABSENT, Criteria, rule_within
from harness.core.strict_json import as_text, brief, dumps
from harness.core.values import Rule
from harness.kinds.suite_view import SuiteView
from harness.schema.shape import Shape

# The field, the expected label, and the answered one: None where it gave none of the labels.
Labelled = tuple[str, str, str | None]

_DEEPEST = 4  # a schema may refer to itself
_MOST_FIELDS = 100
UNREAD: Any = object()


class Closed(NamedTuple):
    keys: tuple[str, ...]
    rule: Criteria  # by which the grader tells its values apart
    labels: dict[str, str]  # by the canonical form of their values
    nullable: bool  # leaving it out means null


def labelled(fields: dict[str, Closed], case: Case, answer: Any) -> tuple[Labelled, ...]:
    """One for each field that the case expects. What it accepts counts as what it expects."""
    found = []
    for name, field in fields.items():
        expected, answered = _label(field, case.expected), _label(field, answer)
        accepted = answered in [_label(field, other) for other in case.accept or ()]
        if expected is not None:
            found.append((name, expected, expected if answered and accepted else answered))
    return tuple(found)


def marked(case: Case, choices: list[str], mark: Callable[[int], Any]) -> Case:
    """`case`, with each right choice named as an answer would name it: by index or by letter."""
    if len(choices) < 2:
        raise BadInput(f"it needs at least two choices, and has {brief(choices, 60)}")
    for index, choice in enumerate(choices):
        if not choice.strip():
            raise BadInput(f"its choice {index} (counting from 0) is empty. Fill it or remove it")
    expected, *others = (mark(_index(answer, choices)) for answer in case.right_answers)
    return case.but(expected=expected, accept=case.accept and others)


def _index(answer: Any, choices: list[str]) -> int:
    if type(answer) is int and 0 <= answer < len(choices):
        return answer
    if answer in choices:
        return choices.index(answer)
    raise BadInput(
        f"the expected answer {brief(answer, 60)} is outside its choices. Give an index from 0 to "
        f"{len(choices) - 1}, or a choice's text"
    )


def of_indexes(suite: SuiteView) -> dict[str, Closed]:
    """Where choices are scored, they are labels if all cases share them."""
    names, rule = _choices(suite.cases)[0], Criteria()
    indexes = {canonical(index, rule): name for index, name in enumerate(names)}
    return {WHOLE_ANSWER: Closed((), rule, indexes, False)} if names else {}


def of_letters(suite: SuiteView) -> dict[str, Closed]:
    """Where a choice is answered by its letter: the choices that all share, or else the letters."""
    shared, most = _choices(suite.cases)
    criteria, keys = suite.grader.criteria, tuple((suite.schema or {}).get("properties", ()))[:1]
    rule = rule_within(criteria, criteria, keys[0]) if keys else criteria
    return _entry(
        criteria, keys, rule, list(zip(LETTERS, shared or LETTERS[:most], strict=False)), False
    )


def _choices(cases: CaseList) -> tuple[list[str], int]:
    """Those that all cases share, and the most of any case. None and 0 if a case has none."""
    lists: set[tuple[str, ...]] = set()
    most = 0
    for case in cases:
        if not case.choices:
            return [], 0
        most = max(most, len(case.choices))
        if len(lists) < 2:
            lists.add(tuple(case.choices))
    shared = len(lists) == 1 and len(cases) > 1 and len(set(*lists)) == most
    return list(*lists) if shared else [], most


def of_schema(suite: SuiteView) -> dict[str, Closed]:
    with deadline("schema.json"):  # its alternatives may refer to each other
        return _within(Shape(suite.schema), suite.grader.criteria)


def _within(whole: Shape, criteria: Criteria) -> dict[str, Closed]:
    found: dict[str, Closed] = {}
    pending: list[tuple[tuple[str, ...], Rule, Shape]] = [((), criteria, whole)]
    for keys, rule, shape in pending:
        if rule.compare == "ignore" or len(found) == _MOST_FIELDS:
            continue
        if (values := shape.labels) and not any(isinstance(v, dict | list) for v in values):
            nullable = bool(keys and (rule.absent or ".".join(keys) in criteria.blank))
            found |= _entry(
                criteria,
                keys,
                rule,
                list(_named([*values, None] if nullable else values)),
                nullable,
            )
        for key in shape.fields if len(keys) < _DEEPEST and len(pending) < _MOST_FIELDS**2 else ():
            own = rule_within(criteria, rule, ".".join((*keys, key)))
            pending.append(((*keys, key), own, shape.field(key)))
    return found


def _named(values: list[Any]) -> Iterator[tuple[Any, str]]:
    """Text is quoted too where it would pass for another value, as "true" would for true."""
    plain = len(set(map(as_text, values))) == len(set(map(dumps, values))) and "" not in values
    return ((value, as_text(value) if plain else dumps(value)) for value in values)


def _entry(
    criteria: Criteria,
    keys: tuple[str, ...],
    rule: Rule,
    named: list[tuple[Any, str]],
    nullable: bool,
) -> dict[str, Closed]:
    """Nothing under a rule by which an answer can be right with another label."""
    loose = rule.compare in ("ignore", "contains", "regex", "short_answer")
    if loose or rule.tolerance or rule.relative_tolerance:
        return {}
    alone = Criteria(
        compare=rule.compare,
        decimal_mark=rule.decimal_mark,
        day_first=rule.day_first,
        no_turkish_case=criteria.no_turkish_case,
        compares_code_points=criteria.compares_code_points,
    )
    labels: dict[str, str] = {}
    for value, name in named:
        labels.setdefault(canonical(value, alone), name)
    field = Closed(keys, alone, labels, nullable)
    return {".".join(keys) or WHOLE_ANSWER: field} if len(labels) > 1 else {}


def _label(field: Closed, answer: Any) -> str | None:
    if answer is UNREAD:
        return None
    answer = field.rule.as_compared(answer)
    for key in field.rule.as_compared(list(field.keys)):
        answer = answer.get(key, ABSENT) if isinstance(answer, dict) else ABSENT
    answer = None if answer is ABSENT and field.nullable else answer
    return field.labels.get(canonical(answer, field.rule))
