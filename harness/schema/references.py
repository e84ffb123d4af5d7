"""Spell a `$ref` to an `$id` of the same file as a pointer, which every runtime can follow."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from harness.core.assertions import follow
from harness.schema.walk import Schema, subschemas


def with_pointers(schema: Schema) -> Schema:
    """A schema that needs no `$id` stays as it is, and so does a reference that leads nowhere."""
    references = [part["$ref"] for part in subschemas(schema) if "$ref" in part]
    anchors = {"#" + part["$anchor"] for part in subschemas(schema) if "$anchor" in part}
    if all(each in anchors or follow(schema, each) is not None for each in references):
        return schema
    result: Schema = json.loads(json.dumps(schema))
    pointers = dict(_pointers(result, "#"))
    root = DRAFT202012.create_resource(result)
    pending, targets = [(root, Registry().resolver_with_root(root))], []
    for resource, resolver in pending:
        if isinstance(part := resource.contents, dict) and "$ref" in part:
            with suppress(Unresolvable, KeyError, ValueError, TypeError):
                targets.append((part, pointers[id(resolver.lookup(part["$ref"]).contents)]))
        with suppress(ValueError):  # its $id is no address
            pending += [(each, resolver.in_subresource(each)) for each in resource.subresources()]
    for part, pointer in targets:
        part["$ref"] = pointer
    for part in subschemas(result):
        if part is not result:
            part.pop("$id", None)  # a pointer within it would start from there
    return result


def _pointers(node: Any, pointer: str) -> Iterator[tuple[int, str]]:
    if isinstance(node, dict):
        yield id(node), pointer
        for key, value in node.items():
            step = quote(key.replace("~", "~0").replace("/", "~1"), safe="$~")
            yield from _pointers(value, f"{pointer}/{step}")
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from _pointers(value, f"{pointer}/{index}")
