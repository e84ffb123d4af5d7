"""Fields with a closed set of labels, and the label that a case expects and an answer gives."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from harness.base.cases import Case
from harness.base.deadline import deadline
from harness.base.documents import JsonError, as_text, dumps, loads
from harness.base.generation import Generation
from harness.grading import likelihood
from harness.grading.checks import WHOLE_ANSWER
from harness.grading.fields import Spelled, canonical
from harness.grading.parse import parse_text_answer
from harness.grading.places import ABSENT, rule_within
from harness.schema.shape import Shape
from harness.suite.criteria import FieldRule, Grading
from harness.suite.model import Suite

# The field, the expected label, and the answered one: None where it gave none of the labels.
Labelled = tuple[str, str, str | None]

_DEEPEST = 4  # a schema may refer to itself
_MOST_FIELDS = 100
_READ = ("correct", "wrong")  # the outcomes of an answer that could be read
_UNREAD: Any = object()


class _Closed(NamedTuple):
    keys: tuple[str, ...]
    rule: Grading  # by which the grader tells its values apart
    labels: dict[str, str]  # by the canonical form of their values
    nullable: bool  # leaving it out means null


_KNOWN: WeakKeyDictionary[Suite, dict[str, _Closed]] = WeakKeyDictionary()


def label_sets(suite: Suite) -> dict[str, list[str]]:
    """Each such field's labels, in the order of the schema. One that is not text is as JSON."""
    return {name: list(field.labels.values()) for name, field in _closed(suite).items()}


def has_labels(suite: Suite) -> bool:
    return bool(_closed(suite))


def labelled(
    suite: Suite, case: Case, generations: Sequence[Generation], outcome: str
) -> tuple[Labelled, ...]:
    """One for each such field that the case expects. What it accepts counts as what it expects."""
    fields = _closed(suite)
    answer = _answer(suite, case, generations) if fields and outcome in _READ else _UNREAD
    found = []
    for name, field in fields.items():
        expected, answered = _label(field, case.expected), _label(field, answer)
        accepted = answered in [_label(field, other) for other in case.accept or ()]
        if expected is not None:
            found.append((name, expected, expected if answered and accepted else answered))
    return tuple(found)


def _closed(suite: Suite) -> dict[str, _Closed]:
    if suite not in _KNOWN:
        by_choices = _of_choices(suite)
        with deadline("schema.json"):  # its alternatives may refer to each other
            _KNOWN[suite] = by_choices or _of_schema(suite)
    return _KNOWN[suite]


def _of_choices(suite: Suite) -> dict[str, _Closed]:
    """Labels are the choices where all cases share them. Otherwise a written answer has letters."""
    lists: set[tuple[str, ...]] = set()
    most = 0
    for case in suite.cases:
        if not case.choices:
            return {}
        most = max(most, len(case.choices))
        lists |= {tuple(case.choices)} if len(lists) < 2 else set()
    shared = len(lists) == 1 and len(suite.cases) > 1 and len(set(*lists)) == most
    names = list(*lists) if shared else list(LETTERS[:most])
    if suite.settings.method != "generate":
        indexes = {canonical(n, Grading()): name for n, name in enumerate(names)}
        return {WHOLE_ANSWER: _Closed((), Grading(), indexes, False)} if shared else {}
    grading, keys = suite.config.grading, tuple((suite.schema or {}).get("properties", ()))[:1]
    rule = rule_within(grading, grading, keys[0]) if keys else grading
    return _entry(keys, rule, list(zip(LETTERS, names, strict=False)), nullable=False)


def _of_schema(suite: Suite) -> dict[str, _Closed]:
    grading, found = suite.config.grading, dict[str, _Closed]()
    pending: list[tuple[tuple[str, ...], FieldRule, Shape]] = [((), grading, Shape(suite.schema))]
    for keys, rule, shape in pending:
        if rule.compare == "ignore" or len(found) == _MOST_FIELDS:
            continue
        if (values := shape.labels) and not any(isinstance(v, dict | list) for v in values):
            nullable = bool(keys and (rule.absent or ".".join(keys) in grading.blank))
            found |= _entry(keys, rule, list(_named([*values, *[None] * nullable])), nullable)
        for key in shape.fields if len(keys) < _DEEPEST and len(pending) < _MOST_FIELDS**2 else ():
            own = rule_within(grading, rule, ".".join((*keys, key)))
            pending.append(((*keys, key), own, shape.field(key)))
    return found


def _named(values: list[Any]) -> Iterator[tuple[Any, str]]:
    """Text is quoted too where it would pass for another value, as "true" would for true."""
    plain = len(set(map(as_text, values))) == len(set(map(dumps, values))) and "" not in values
    return ((value, as_text(value) if plain else dumps(value)) for value in values)


def _entry(
    keys: tuple[str, ...], rule: FieldRule, named: list[tuple[Any, str]], nullable: bool
) -> dict[str, _Closed]:
    """Nothing under a rule by which an answer can be right with another label."""
    if rule.compare in ("ignore", "contains", "regex") or rule.tolerance or rule.relative_tolerance:
        return {}
    alone = Grading(compare=rule.compare, decimal_mark=rule.decimal_mark, day_first=rule.day_first)
    labels: dict[str, str] = {}
    for value, name in named:
        labels.setdefault(canonical(value, alone), name)
    field = _Closed(keys, alone, labels, nullable)
    return {".".join(keys) or WHOLE_ANSWER: field} if len(labels) > 1 else {}


def _label(field: _Closed, answer: Any) -> str | None:
    if answer is _UNREAD:
        return None
    for key in field.keys:
        answer = answer.get(key, ABSENT) if isinstance(answer, dict) else ABSENT
    answer = None if answer is ABSENT and field.nullable else answer
    return field.labels.get(canonical(answer, field.rule))


def _answer(suite: Suite, case: Case, generations: Sequence[Generation]) -> Any:
    """Its grade says that it fits the schema, so that slow step is not taken again."""
    if suite.settings.method == "likelihood":
        scored = likelihood.scores(suite, case, generations[-1])
        return likelihood.chosen(suite, case, scored) if scored else _UNREAD
    if suite.schema is None:
        return parse_text_answer(generations[-1], suite)
    try:
        parts = [loads(generation.text, Spelled) for generation in generations]
    except JsonError:
        return _UNREAD
    if len(parts) == 1 or not all(isinstance(part, dict) for part in parts):
        return parts[0]
    return {key: value for part in reversed(parts) for key, value in part.items()}
