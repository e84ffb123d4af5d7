"""JSON Schema on the standard library alone, for the files that `source.py` writes."""

import math
import operator
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from harness.grading.values import Table, exact_key
from harness.schema.patterns import compiles, python_pattern

_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "null": type(None)}
_SIZES: dict[str, Any] = {"Length": str, "Items": list, "Properties": dict}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_UNKNOWN = re.compile(
    r"contains|dependent.+|if|multipleOf|patternProperties|propertyNames|unevaluated.+|\$dynamicRef"
)


def unknown_keywords(schema: Any, version: int = 1, depth: int = 0) -> set[str]:
    """The keywords in `schema` that the harness asserts and this grader does not."""
    if not isinstance(schema, dict):
        return set()
    unknown = set(filter(_UNKNOWN.fullmatch, schema)) | ({"$id"} & set(schema if depth else ()))
    if schema.get("format") in ("ipv4", "ipv6", "uuid"):
        unknown.add("format")
    unknown |= {"pattern"} if version > 2 and _beyond(schema) else set()  # for patterns
    if not re.fullmatch(r"#(/(\$defs|definitions)/[\w.-]+)?", schema.get("$ref", "#")):
        unknown.add("$ref")
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    for key in ("prefixItems", "allOf", "anyOf", "oneOf"):
        parts += schema.get(key, [])
    return unknown.union(*(unknown_keywords(part, version, depth + 1) for part in parts))


def _beyond(schema: Table) -> bool:
    """The standard library knows Unicode's general categories, but not its scripts."""
    return not compiles(schema.get("pattern", ""))


def valid(value: Any, schema: Any, root: Table, version: int) -> bool:
    return schema if isinstance(schema, bool) else all(_assertions(value, schema, root, version))


def _assertions(value: Any, schema: Table, root: Table, version: int) -> Iterator[Any]:
    """Draft 2020-12, but for `unknown_keywords`: one truth value for each assertion."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    whole = number and value == math.floor(value)
    whole &= type(value) is int or not _is_draft_4(root, version)  # for draft 4
    for key, rule in schema.items():
        if key == "type":
            kinds = {name: isinstance(value, kind) for name, kind in _TYPES.items()}
            kinds |= {"number": number, "integer": whole}
            yield any(kinds[name] for name in ([rule] if isinstance(rule, str) else rule))
        elif key in ("enum", "const"):
            yield exact_key(value) in map(exact_key, rule if key == "enum" else [rule])
        elif key in ("allOf", "anyOf", "oneOf"):
            met = sum(valid(value, part, root, version) for part in rule)
            yield {"allOf": met == len(rule), "anyOf": met > 0, "oneOf": met == 1}[key]
        elif key == "not":
            yield not valid(value, rule, root, version)
        elif key == "$ref":
            path = rule.split("/")
            yield valid(value, root[path[1]][path[2]] if path[1:] else root, root, version)
        elif key in _BOUNDS and number:
            yield _BOUNDS[key](value, rule)
        elif key[:3] in ("min", "max") and isinstance(value, _SIZES.get(key[3:], ())):
            yield len(value) >= rule if key[:3] == "min" else len(value) <= rule
    if isinstance(value, dict):
        yield all(key in value for key in schema.get("required", ()))
        named, other = schema.get("properties", {}), schema.get("additionalProperties", True)
        yield all(valid(item, named.get(key, other), root, version) for key, item in value.items())
    elif isinstance(value, list):
        parts = schema.get("prefixItems", []) + [schema.get("items", True)] * len(value)
        yield all(valid(*pair, root, version) for pair in zip(value, parts, strict=False))
        yield not schema.get("uniqueItems") or len(set(map(exact_key, value))) == len(value)
    elif isinstance(value, str):
        pattern = schema.get("pattern", "")
        pattern = _translated(pattern) if version > 2 else pattern  # for patterns
        yield re.search(pattern, value)
        yield schema.get("format") != "email" or "@" in value
        yield schema.get("format") != "date" or _is_date(value)


def _translated(pattern: str) -> str:
    return python_pattern(pattern) if compiles(pattern) else ""


def _is_draft_4(root: Table, version: int) -> bool:
    """There, 1.0 is not an integer."""
    return version > 2 and root.get("$comment", "").startswith("Translated from draft 4")


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
