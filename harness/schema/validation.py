"""The answer's JSON Schema: check the schema itself, and check values against it offline."""

import copy
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from jsonschema.validators import extend
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from harness.base.deadline import deadline
from harness.base.errors import BadInput
from harness.core.assertions import has_strict_integers
from harness.core.patterns import Test, general_category, pattern_fault, python_pattern
from harness.core.strict_json import brief
from harness.core.string_formats import STRING_FORMATS
from harness.core.texts import composed
from harness.legacy.quirks import Quirks
from harness.schema.drafts import as_2020
from harness.schema.references import with_pointers
from harness.schema.walk import subschemas

# jsonschema checks more formats when other packages happen to be installed. A grade must not
# depend on that, so these are the only ones asserted.
ASSERTED_FORMATS = tuple(STRING_FORMATS)

_NO_FORMATS = FormatChecker(())  # jsonschema would take a schema's patterns for Python's
_OLDER = (
    ' If it is of an older draft, say which: "$schema": "http://json-schema.org/draft-07/schema#"'
)


def usable_schema(schema: Any, where: str, *, as_stored: bool = False) -> dict[str, Any]:
    """`schema` as draft 2020-12. Refuses one that is invalid, or refers to anything outside itself.

    `as_stored`: it is a snapshot's, or its manifest ignores drafts, so it stays as it is.
    """
    if not isinstance(schema, dict):
        raise BadInput(f'{where} must hold a JSON object, such as {{"type": "object"}}.')
    usable = dict(schema) if as_stored else as_2020(dict(schema), where)
    _check_keywords(usable, where)
    usable = with_pointers(usable)
    _check_references(usable, where)
    for pattern in _patterns_in(usable):
        if not as_stored and (fault := pattern_fault(pattern, _unicode_property)):
            raise BadInput(
                f"{where} is not a valid JSON Schema: its pattern {brief(pattern, 80)} cannot be "
                f"read as a regular expression ({fault}). Correct it."
            )
    return usable


def _patterns_in(schema: dict[str, Any]) -> Iterator[str]:
    for part in subschemas(schema, applied=True):
        named = part.get("patternProperties")
        found = [part.get("pattern"), *(named if isinstance(named, dict) else ())]
        yield from (pattern for pattern in found if isinstance(pattern, str))


def _check_keywords(schema: dict[str, Any], where: str) -> None:
    try:
        Draft202012Validator.check_schema(schema, format_checker=_NO_FORMATS)
    except SchemaError as error:
        older = re.search(r"\.(items|exclusiveM\w+)$", error.json_path) and "$schema" not in schema
        raise BadInput(
            f"{where} is not a valid JSON Schema at {error.json_path}: {error.message[:200]}."
            + (_OLDER if older else "")
        ) from None
    except (RecursionError, OverflowError):
        raise BadInput(f"{where} is nested too deeply.") from None


def _check_references(schema: dict[str, Any], where: str) -> None:
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    keywords = ("$ref", "$dynamicRef")
    for reference in (part[key] for part in subschemas(schema) for key in keywords if key in part):
        try:
            if not reference.startswith("#"):
                raise Unresolvable(ref=reference)
            target = resolver.lookup(reference).contents
            Draft202012Validator.check_schema(target, format_checker=_NO_FORMATS)
        except (Unresolvable, SchemaError, ValueError, TypeError):
            raise BadInput(
                f"{where} refers to {brief(reference)}, which is not a schema in this file. "
                "Nothing is fetched: put the definition under $defs."
            ) from None


def _unicode_property(name: str) -> Test:
    """Scripts and the like are beyond the standard library."""
    import regex

    try:
        return general_category(name)
    except re.error as unknown:
        try:
            return regex.compile(rf"\p{{{name}}}").match
        except regex.error:
            raise unknown from None


class _Pattern(str):
    """A pattern in Python's spelling, which a message quotes in its author's."""

    written: str

    def __new__(cls, written: str) -> "_Pattern":
        pattern = super().__new__(cls, python_pattern(written, _unicode_property))
        pattern.written = written
        return pattern

    def __repr__(self) -> str:
        return repr(self.written)


class AnswerSchema:
    """A schema from `usable_schema`, ready to validate many values."""

    def __init__(self, schema: dict[str, Any], quirks: Quirks) -> None:
        self._schema, self._quirks = schema, quirks

    @cached_property
    def _validator(self) -> Any:
        schema, kind = copy.deepcopy(self._as_compared(self._schema)), _Validator
        # With `$schema`, a reference to the root would switch to that draft's stock validator.
        schema.pop("$schema", None)
        for part in () if self._quirks.python_patterns else subschemas(schema, applied=True):
            part.pop("$schema", None)
            if type(part.get("pattern")) is str:
                part["pattern"] = _Pattern(part["pattern"])
            if isinstance(named := part.get("patternProperties"), dict):
                part["patternProperties"] = {_Pattern(key): rule for key, rule in named.items()}
        if has_strict_integers(schema, self._quirks):
            kind = _Draft4Integers
        formats = FormatChecker(ASSERTED_FORMATS)
        for name in () if self._quirks.loose_formats else STRING_FORMATS:
            formats.checks(name)(partial(_has_format, name))
        return kind(schema, registry=Registry(), format_checker=formats)

    def _as_compared(self, value: Any) -> Any:
        return value if self._quirks.compares_code_points else composed(value)

    def violations(self, value: Any) -> list[ValidationError]:
        """In an order that does not depend on the version of jsonschema."""
        try:
            with deadline("schema.json"):
                errors = list(self._validator.iter_errors(self._as_compared(value)))
        except (RecursionError, Unresolvable):
            raise BadInput("schema.json has a $ref that never reaches a definition.") from None
        except (re.error, OverflowError) as error:
            raise BadInput(f"schema.json has a pattern that cannot be read: {error}.") from None
        return sorted(errors, key=lambda error: (location(error), str(error.validator)))

    def fault(self, value: Any) -> str | None:
        """The first violation, as a grade words it."""
        if not (violations := self.violations(value)):
            return None
        return f"{location(violations[0])} breaks the schema's '{violations[0].validator}'"


def _has_format(name: str, value: object) -> bool:
    return not isinstance(value, str) or STRING_FORMATS[name](value)


def location(error: ValidationError) -> str:
    return ".".join(map(str, error.absolute_path)) or "the answer"


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """Exact. jsonschema 4 divides floats: it refuses 19.99 for 0.01, and overflows on 10**400."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{brief(value, 60)} is not a multiple of {step}")


_Validator = extend(Draft202012Validator, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
_Draft4Integers = extend(  # type: ignore[no-untyped-call]
    _Validator,
    type_checker=_Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)
