"""What a schema says about one place in an answer: its types, its fields and its items."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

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


def type_name(value: Any) -> str:
    """The JSON Schema type of JSON data."""
    return _TYPE_NAMES[type(value)]


class Shape:
    """The union of every alternative. It guides reading; AnswerSchema decides what is valid."""

    def __init__(self, root: dict[str, Any] | None, nodes: list[Any] | None = None) -> None:
        self._root = root
        self._nodes = list(_alternatives(root, [root] if nodes is None else nodes))
        self._children: dict[str | int | None, Shape] = {}

    @cached_property
    def choices(self) -> list[Any]:
        """The values that `enum` and `const` list."""
        listed = [value for node in self._nodes for value in node.get("enum", ())]
        return listed + [node["const"] for node in self._nodes if "const" in node]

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

    def at(self, field: str) -> "Shape | None":
        """The shape of a dotted path as [grading] writes it, which passes through lists."""
        shape = self
        for key in [field] if field in self.fields else field.split("."):
            if key not in shape.fields:
                shape = shape.item(0)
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
                pending.append(_follow(root, node["$ref"]))


def _follow(root: Any, reference: str) -> Any:
    anchor, *steps = unquote(reference).split("/")
    node = root if anchor == "#" else None
    for step in steps:
        members = dict(enumerate(node)) if isinstance(node, list) else node
        key = step.replace("~1", "/").replace("~0", "~")
        node = {str(name): member for name, member in (members or {}).items()}.get(key)
        if not isinstance(node, dict | list):
            return None
    return node
