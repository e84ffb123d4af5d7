"""JSON Schema where no library is at hand. The harness itself validates with jsonschema."""

import math
import operator
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from harness.core.grader import GradingQuirks
from harness.core.patterns import pattern_fault, python_pattern
from harness.core.strict_json import JsonObject
from harness.core.string_formats import STRING_FORMATS
from harness.core.values import exact_key

_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "null": type(None)}
_SIZED: dict[str, Any] = {"Length": str, "Items": list, "Properties": dict}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_KNOWN_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[\w.-]+)?")
_UNKNOWN = re.compile(
    r"contains|dependent.+|if|multipleOf|patternProperties|propertyNames|unevaluated.+|\$dynamicRef"
)


def unknown_keywords(schema: Any, quirks: GradingQuirks, depth: int = 0) -> set[str]:
    """The keywords in `schema` that the harness asserts and this grader does not."""
    if not isinstance(schema, dict):
        return set()
    unknown = set(filter(_UNKNOWN.fullmatch, schema)) | ({"$id"} & set(schema if depth else ()))
    if quirks.loose_formats and schema.get("format") in ("ipv4", "ipv6", "uuid"):
        unknown.add("format")
    # The standard library knows Unicode's general categories, but not its scripts.
    if not quirks.python_patterns and pattern_fault(schema.get("pattern", "")):
        unknown.add("pattern")
    if not _KNOWN_REFERENCE.fullmatch(schema.get("$ref", "#")):
        unknown.add("$ref")
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    for key in ("prefixItems", "allOf", "anyOf", "oneOf"):
        parts += schema.get(key, [])
    return unknown.union(*(unknown_keywords(part, quirks, depth + 1) for part in parts))


def only_fields(schema: JsonObject, fields: list[str]) -> JsonObject:
    """The schema of an object that has just these top-level fields."""
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def valid(value: Any, schema: Any, root: JsonObject, quirks: GradingQuirks) -> bool:
    """Where the answer rests on `unknown_keywords`, it is True."""
    if isinstance(schema, dict):
        return all(_assertions(value, schema, root, quirks))
    return schema is not False


def _assertions(
    value: Any, schema: JsonObject, root: JsonObject, quirks: GradingQuirks
) -> Iterator[Any]:
    """Draft 2020-12, but for `unknown_keywords`: one truth value for each assertion."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    whole = number and value == math.floor(value)
    whole &= type(value) is int or not has_strict_integers(root, quirks)
    for key, rule in schema.items():
        if key == "type":
            kinds = {name: isinstance(value, kind) for name, kind in _TYPES.items()}
            kinds |= {"number": number, "integer": whole}
            yield any(kinds[name] for name in ([rule] if isinstance(rule, str) else rule))
        elif key in ("enum", "const"):
            yield exact_key(value) in map(exact_key, rule if key == "enum" else [rule])
        elif key == "oneOf" and any(_uncertain(part, root, quirks) for part in rule):
            yield any(valid(value, part, root, quirks) for part in rule)
        elif key in ("allOf", "anyOf", "oneOf"):
            met = sum(valid(value, part, root, quirks) for part in rule)
            yield {"allOf": met == len(rule), "anyOf": met > 0, "oneOf": met == 1}[key]
        elif key == "not":
            yield not valid(value, rule, root, quirks) or _uncertain(rule, root, quirks)
        elif key == "$ref":
            yield valid(value, follow(root, rule), root, quirks)
        elif key in _BOUNDS and number:
            yield _BOUNDS[key](value, rule)
        elif key[:3] in ("min", "max") and isinstance(value, _SIZED.get(key[3:], ())):
            yield len(value) >= rule if key[:3] == "min" else len(value) <= rule
    if isinstance(value, dict):
        yield all(key in value for key in schema.get("required", ()))
        named = schema.get("properties", {})
        other = "patternProperties" in schema or schema.get("additionalProperties", True)
        yield all(valid(item, named.get(key, other), root, quirks) for key, item in value.items())
    elif isinstance(value, list):
        parts = schema.get("prefixItems", []) + [schema.get("items", True)] * len(value)
        yield all(valid(*pair, root, quirks) for pair in zip(value, parts, strict=False))
        yield not schema.get("uniqueItems") or len(set(map(exact_key, value))) == len(value)
    elif isinstance(value, str):
        pattern = schema.get("pattern", "")
        yield re.search(pattern if quirks.python_patterns else _translated(pattern), value)
        named_format = schema.get("format")
        if quirks.loose_formats and named_format != "date":
            yield named_format != "email" or "@" in value
        elif named_format in STRING_FORMATS:
            yield STRING_FORMATS[named_format](value)


def follow(root: Any, reference: str) -> Any:
    """What a pointer within `root` leads to, if anything."""
    anchor, *steps = unquote(reference).split("/")
    node = root if anchor == "#" else None
    for step in steps:
        members = {str(n): item for n, item in enumerate(node)} if isinstance(node, list) else node
        if not isinstance(members, dict):
            return None
        node = members.get(step.replace("~1", "/").replace("~0", "~"))
    return node


def _uncertain(schema: Any, root: JsonObject, quirks: GradingQuirks) -> bool:
    """Whether `valid` may pass a value that `schema` refuses. A `$ref` may lead anywhere."""
    return bool(unknown_keywords(root if "$ref" in str(schema) else schema, quirks))


def _translated(pattern: str) -> str:
    return "" if pattern_fault(pattern) else python_pattern(pattern)


def has_strict_integers(root: JsonObject, quirks: GradingQuirks) -> bool:
    """In draft 4, 1.0 is not an integer."""
    translated = re.match(r"Translated from draft 4(?!\d)", str(root.get("$comment")))
    return bool(translated) and not quirks.ignores_draft
