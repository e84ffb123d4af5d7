"""The answer's JSON Schema: check the schema itself, and check values against it offline."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from jsonschema.validators import extend
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from harness.documents import brief
from harness.errors import BadInput
from harness.suite.deadline import deadline

# jsonschema checks more formats when other packages happen to be installed. A grade must not
# depend on that, so these are the only ones asserted.
ASSERTED_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")


def usable_schema(schema: Any, where: str, *, as_stored: bool = False) -> dict[str, Any]:
    """`schema`, checked. `as_stored`: it is a snapshot's, or was frozen before grading version 3."""
    check_schema(schema, where)
    return dict(schema)


def check_schema(schema: Any, where: str) -> None:
    """Refuse a schema that is invalid, or that refers to anything outside itself."""
    if not isinstance(schema, dict):
        raise BadInput(f'{where} must hold a JSON object, such as {{"type": "object"}}.')
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise BadInput(
            f"{where} is not a valid JSON Schema at {error.json_path}: {error.message[:200]}."
        ) from None
    except (RecursionError, OverflowError):
        raise BadInput(f"{where} is nested too deeply or has an oversized pattern.") from None
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            if not reference.startswith("#"):
                raise Unresolvable(ref=reference)
            target = resolver.lookup(reference).contents
            Draft202012Validator.check_schema(target)
        except (Unresolvable, SchemaError, ValueError, TypeError):
            raise BadInput(
                f"{where} refers to {brief(reference)}, which is not a schema in this file. "
                "Nothing is fetched: put the definition under $defs."
            ) from None


class AnswerSchema:
    """A schema that has passed `check_schema`, ready to validate many values."""

    def __init__(self, schema: dict[str, Any]) -> None:
        # With `$schema`, a reference to the root would switch to that draft's stock validator.
        self._validator = _Validator(
            {keyword: value for keyword, value in schema.items() if keyword != "$schema"},
            registry=Registry(),
            format_checker=FormatChecker(ASSERTED_FORMATS),
        )

    def violations(self, value: Any) -> list[ValidationError]:
        """In an order that does not depend on the version of jsonschema."""
        try:
            with deadline("schema.json"):
                errors = list(self._validator.iter_errors(value))
        except (RecursionError, Unresolvable):
            raise BadInput("schema.json has a $ref that never reaches a definition.") from None
        return sorted(errors, key=lambda error: (location(error), str(error.validator)))


def location(error: ValidationError) -> str:
    return ".".join(map(str, error.absolute_path)) or "the answer"


def only_fields(schema: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    """The schema of an object that has just these top-level fields."""
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """Exact. jsonschema 4 divides floats: it refuses 19.99 for 0.01, and overflows on 10**400."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{brief(value, 60)} is not a multiple of {step}")


_Validator = extend(Draft202012Validator, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def _references(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from (schema[key] for key in ("$ref", "$dynamicRef") if key in schema)
        for part in DRAFT202012.subresources_of(schema):
            yield from _references(part)
