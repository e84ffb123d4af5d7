"""Loosen a JSON Schema until a runtime can enforce all that is left of it.

A loosened schema accepts every answer that the original does, and keeps its key order, which
changes what a model generates. Whatever was taken out is named, and is checked after generation.
"""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

from harness.schema.walk import ASSERTIONS, BOUNDS, Schema, rewrite, subschemas

# Without the keyword on the left, these would cover more of the answer than they did.
_DEPENDENTS = {
    "prefixItems": ("items",),
    "properties": ("additionalProperties",),
    "patternProperties": ("additionalProperties",),
    "if": ("then", "else"),
    "contains": ("minContains", "maxContains"),
}
# A looser schema inside one of these can make the whole stricter.
_NOT_MONOTONE = {"not", "if", "maxContains", "unevaluatedItems", "unevaluatedProperties"}

_TYPES = ["object", "array", "string", "number", "boolean", "null"]
_LONGEST_REPEAT = 1000  # from 2000, Ollama 0.24 crashes and llama-server b9222 drops the schema
_PLAIN_REFERENCE = re.compile(r"#/(\$defs|definitions)/([A-Za-z0-9_-]+)")
_ATOM = r"(?:[\w :,/@#%=-]|\[(?:[A-Z]-[A-Z]|[a-z]-[a-z]|\d-\d|[\w :,./+])+-?\])"
_RUN = rf"(?:{_ATOM}(?:[?*+]|\{{\d\d?(?:,\d?\d?)?\}})?)++"
_PLAIN_PATTERN = re.compile(rf"\^(?:{_RUN}|\({_RUN}(?:\|{_RUN})*\)\??)++\$", re.ASCII)


def without(schema: Schema, keywords: Collection[str]) -> tuple[Schema, list[str]]:
    """`schema` less `keywords` at every depth, and the sorted keywords that were taken out.

    Keywords that would turn stricter as a result go too. `oneOf` becomes `anyOf`.
    """
    present = {keyword for node in subschemas(schema) for keyword in node}
    if present.isdisjoint(keywords):
        return schema, []
    unwanted = {*keywords, *_NOT_MONOTONE, "oneOf"}
    removed: set[str] = set()

    def strip(node: Schema) -> Schema:
        gone = unwanted.intersection(node)
        gone |= {other for key in gone for other in _DEPENDENTS.get(key, ()) if other in node}
        removed.update(gone)
        kept = {key: value for key, value in node.items() if key not in gone}
        if "oneOf" in node and "anyOf" not in node and "anyOf" not in unwanted:
            kept["anyOf"] = node["oneOf"]
        return kept

    return rewrite(schema, strip), sorted(removed)


def portable(schema: Schema) -> tuple[Schema, list[str]]:
    """The schema to send to a server, and the sorted keywords checked only after generation.

    This is an allow-list for llama.cpp's converter, which Ollama shares. That converter ignores
    some keywords, crashes on others, and reads an omission as a restriction: no `type` as an
    object, and no `additionalProperties` as false. So omissions are spelt out.
    """
    unenforced: set[str] = set()
    wanted: list[tuple[str, str]] = []

    def convert(node: Any) -> Schema:
        if not isinstance(node, dict):
            if not node:
                unenforced.add("false")
            return {"type": _TYPES}
        if reference := _definition(node.get("$ref"), schema):
            wanted.append(reference)
            sent, enforced = {"$ref": node["$ref"]}, {"$ref"}
        elif "const" in node or node.get("enum"):
            keyword = "const" if "const" in node else "enum"
            sent, enforced = {keyword: node[keyword]}, {keyword, "type"}
        elif keyword := _union(node):
            sent = {"anyOf": [convert(branch) for branch in node[keyword]]}
            enforced = set() if keyword == "oneOf" else {keyword}
        else:
            sent, enforced = _by_type(node, convert)
        unenforced.update(ASSERTIONS.intersection(node) - enforced)
        return sent

    sent = convert(schema)
    for section, name in wanted:  # grows while definitions refer to further ones
        if name not in sent.setdefault(section, {}):
            sent[section][name] = convert(schema[section][name])
    return sent, sorted(unenforced)


def _definition(reference: Any, root: Schema) -> tuple[str, str] | None:
    match = _PLAIN_REFERENCE.fullmatch(reference) if isinstance(reference, str) else None
    return (match[1], match[2]) if match and match[2] in root.get(match[1], {}) else None


def _union(node: Schema) -> str:
    """The keyword whose branches say more about the answer than the rest of `node`, if any."""
    if "properties" in node or "items" in node:
        return ""
    for keyword in ("anyOf", "oneOf", "allOf"):
        branches = node.get(keyword)
        if not branches or (keyword == "allOf" and len(branches) > 1):
            continue
        shaped = {"type", "$ref", "const", "enum"}
        if "type" not in node or all(isinstance(b, dict) and shaped & set(b) for b in branches):
            return keyword
    return ""


def _by_type(node: Schema, convert: Callable[[Any], Schema]) -> tuple[Schema, set[str]]:
    declared = node.get("type", _TYPES)
    types = [declared] if isinstance(declared, str) else declared
    sent: Schema = {"type": declared}
    enforced = {"type"}

    def keep_counts(*keywords: str) -> None:
        for keyword in keywords:
            if keyword in node and node[keyword] <= _LONGEST_REPEAT:
                sent[keyword] = int(node[keyword])
                enforced.add(keyword)

    if "object" in types:
        properties = node.get("properties", {})
        sent["properties"] = {name: convert(child) for name, child in properties.items()}
        sent["required"] = [name for name in node.get("required", []) if name in properties]
        others = True if "patternProperties" in node else node.get("additionalProperties", True)
        sent["additionalProperties"] = others if isinstance(others, bool) else convert(others)
        enforced.add("properties")
        if "patternProperties" not in node:
            enforced.add("additionalProperties")
        if sent["required"] == node.get("required"):
            enforced.add("required")
        if not properties and others is True:
            del sent["properties"], sent["required"], sent["additionalProperties"]
    if "array" in types:
        # The converter reads prefixItems as the whole array, and ignores counts without items.
        sent["items"] = convert(True if "prefixItems" in node else node.get("items", True))
        if "prefixItems" not in node:
            enforced.add("items")
        keep_counts("minItems", "maxItems")
    if "string" in types:
        if pattern := _plain_pattern(node.get("pattern", "")):
            sent["pattern"] = pattern
            enforced.add("pattern")
        else:
            keep_counts("minLength", "maxLength")
    if "integer" in types and "number" not in types and (bounds := _integer_bounds(node)):
        sent.update(bounds)
        enforced.update(BOUNDS)
    return sent, enforced


def _plain_pattern(pattern: str) -> str | None:
    """`pattern` in the anchored syntax that the converter is known to survive, if it fits."""
    for escape, plain in ((r"\d", "[0-9]"), (r"\.", "[.]"), ("(?:", "(")):
        pattern = pattern.replace(escape, plain)
    return pattern if _PLAIN_PATTERN.fullmatch(pattern) else None


def _integer_bounds(node: Schema) -> dict[str, int]:
    lows = [math.ceil(node["minimum"])] if "minimum" in node else []
    lows += [math.floor(node["exclusiveMinimum"]) + 1] if "exclusiveMinimum" in node else []
    highs = [math.floor(node["maximum"])] if "maximum" in node else []
    highs += [math.ceil(node["exclusiveMaximum"]) - 1] if "exclusiveMaximum" in node else []
    if any(abs(bound) >= 2**31 for bound in lows + highs):
        return {}
    if lows and highs:
        return {"minimum": max(lows), "maximum": min(highs)} if max(lows) <= min(highs) else {}
    # With one open end the converter mishandles longer bounds: `minimum: 100` lets 10 in.
    if lows and 0 <= max(lows) <= 9:
        return {"minimum": max(lows)}
    return {"maximum": min(highs)} if highs and min(highs) >= 0 else {}
