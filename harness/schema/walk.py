"""The one walk over a JSON Schema. `referencing` knows which keywords hold further schemas."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from referencing.jsonschema import DRAFT202012

from harness.core.assertions import follow

Schema = dict[str, Any]

# The keywords that can make an answer invalid. All others are notes or definitions.
BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
ASSERTIONS = frozenset(
    {"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
    | {"type", "enum", "const", "multipleOf", *BOUNDS}
    | {"minLength", "maxLength", "pattern", "format"}
    | {"items", "prefixItems", "unevaluatedItems", "minItems", "maxItems", "uniqueItems"}
    | {"contains", "minContains", "maxContains"}
    | {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties"}
    | {"propertyNames", "required", "minProperties", "maxProperties"}
    | {"dependentRequired", "dependentSchemas"}
)
# Those of older drafts, and the keyword of today's that holds its schemas in the same way.
OLDER_ASSERTIONS = {"additionalItems": "items", "dependencies": "dependentSchemas"}


def subschemas(root: Any, *, applied: bool = False) -> Iterator[Schema]:
    """`root` and each schema object within it, once, outermost first. It need not be valid.

    `applied`: those that a validator of any draft could apply, wherever a `$ref` leads.
    """
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        for keyword, value in reversed(node.items()):
            within = _applied(root, keyword, value) if applied else _within(keyword, value)
            pending += reversed(within)


def rewrite(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to every schema object, outermost first."""
    result: Schema = json.loads(json.dumps(schema))  # deepcopy would keep shared parts shared
    for node in subschemas(result):
        changed = change(dict(node))
        node.clear()
        node.update(changed)
    return result


def _within(keyword: str, value: Any) -> list[Any]:
    with suppress(AttributeError, TypeError):  # the check of the schema names such a value
        return list(DRAFT202012.subresources_of({keyword: value}))
    return []


def _applied(root: Schema, keyword: str, value: Any) -> list[Any]:
    if keyword == "$ref" and isinstance(value, str):
        return [follow(root, value)]
    if keyword == "items" and isinstance(value, list):
        return value
    if keyword == "contentSchema":  # it only describes
        return []
    return _within(OLDER_ASSERTIONS.get(keyword, keyword), value)
