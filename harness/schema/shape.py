"""What a schema says about one place in an answer: its types, its fields and its items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from harness.core.assertions import follow

_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_IMPLIED = {"properties": "object", "items": "array", "prefixItems": "array"}
_FINITE: dict[str, list[Any]] = {"boolean": [True, False], "null": [None]}
_DEEPEST = 6  # references and alternatives, each of which may double the work


def type_name(value: Any) -> str:
    """The JSON Schema type of JSON data."""
    return _TYPE_NAMES[type(value)]


class Shape:
    """The union of every alternative. It guides reading; AnswerSchema decides what is valid."""

    def __init__(self, root: dict[str, Any] | None, nodes: list[Any] | None = None) -> None:
        self._root = root
        self._given = [root] if nodes is None else nodes
        self._nodes = list(_alternatives(root, self._given))
        self._children: dict[str | int | None, Shape] = {}

    @cached_property
    def choices(self) -> list[Any]:
        """The values that `enum` and `const` list."""
        listed = [value for node in self._nodes for value in node.get("enum", ())]
        return listed + [node["const"] for node in self._nodes if "const" in node]

    @cached_property
    def labels(self) -> list[Any]:
        """All the values that it can take, where the schema lists them. Otherwise none."""
        given = [node for node in self._given if isinstance(node, dict)]
        return _listed(self._root, {"anyOf": given}, ()) or []

    @cached_property
    def types(self) -> frozenset[str]:
        """Empty where the schema does not say."""
        types = set(map(type_name, self.choices))
        for node in self._nodes:
            named = node.get("type", [kind for key, kind in _IMPLIED.items() if key in node])
            types.update([named] if isinstance(named, str) else named)
        return frozenset(types)

    @cached_property
    def is_date(self) -> bool:
        return any(node.get("format") == "date" for node in self._nodes)

    @cached_property
    def fields(self) -> list[str]:
        return list({key: None for node in self._nodes for key in node.get("properties", ())})

    def requires(self, key: str) -> bool:
        return any(key in node.get("required", ()) for node in self._nodes)

    def field(self, key: str) -> "Shape":
        known = key if key in self.fields else None
        if known not in self._children:
            nodes = [
                node.get("properties", {}).get(known, node.get("additionalProperties"))
                for node in self._nodes
            ]
            self._children[known] = Shape(self._root, nodes)
        return self._children[known]

    def item(self, index: int) -> "Shape":
        if not self._nodes:
            return self
        prefixes = [node.get("prefixItems", []) for node in self._nodes]
        index = min(index, max(map(len, prefixes), default=0))
        if index not in self._children:
            nodes = [
                prefix[index] if index < len(prefix) else node.get("items")
                for prefix, node in zip(prefixes, self._nodes, strict=True)
            ]
            self._children[index] = Shape(self._root, nodes)
        return self._children[index]

    @property
    def innermost(self) -> "Shape":
        """Itself, or the items of its lists, since a dotted path passes through those."""
        shape = self
        for _ in range(_DEEPEST):
            shape = shape if shape.fields else shape.item(0)
        return shape

    def at(self, field: str) -> "Shape | None":
        """The shape of a dotted path as [grading] writes it, which passes through lists."""
        shape = self
        for key in [field] if field in self.fields else field.split("."):
            if key not in shape.fields:
                shape = shape.item(0).innermost
            if key not in shape.fields:
                return None
            shape = shape.field(key)
        return shape


def _alternatives(root: Any, nodes: list[Any]) -> Iterator[dict[str, Any]]:
    pending, seen = nodes[::-1], set()
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            for keyword in ("allOf", "anyOf", "oneOf"):
                pending += node.get(keyword, [])[::-1]
            if "$ref" in node:
                pending.append(follow(root, node["$ref"]))


def _listed(root: Any, node: Any, within: tuple[int, ...]) -> list[Any] | None:
    """None where `node` allows values that it does not list."""
    if not isinstance(node, dict) or id(node) in within or len(within) > _DEEPEST:
        return None
    if "const" in node or "enum" in node:
        return [node["const"]] if "const" in node else list(node["enum"])
    within = (*within, id(node))
    for keyword in ("anyOf", "oneOf"):
        parts = [_listed(root, part, within) for part in node.get(keyword, ())]
        if parts and None not in parts:
            return [value for part in parts for value in part or ()]
    for part in [follow(root, node.get("$ref", "")), *node.get("allOf", ())]:
        if (values := _listed(root, part, within)) is not None:
            return values
    types = [named] if isinstance(named := node.get("type", "any"), str) else named
    if set(types) <= _FINITE.keys():
        return [value for name in types for value in _FINITE[name]]
    return None
