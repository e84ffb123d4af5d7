"""YAML, built from the parser's events.

PyYAML's own loaders would turn `no` into false and `007` into 7, keep the last of two equal
keys, and let aliases multiply without bound.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from harness.base import limits
from harness.base.documents import brief
from harness.base.errors import BadInput
from harness.base.files import read_text, refuse_fence
from harness.suite.readers.cells import Plain
from harness.suite.readers.json_files import records_in
from harness.suite.source import CaseSource

_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {None, *(_TAG + name for name in ("int", "float", "bool", "null", "map", "seq"))}
_NODE_COST = 32  # in characters of the budget


class _Mapping(dict[str, Any]):
    line: int


@dataclass(frozen=True)
class _Node:
    """`size` and `depth` are what the value would have with every alias written out."""

    value: Any
    size: int
    depth: int


def yaml_records(path: Path, source: CaseSource) -> Iterator[tuple[str, Any]]:
    text = read_text(path, limits.DOCUMENT_BYTES, source.encoding)
    refuse_fence(path, text)
    try:
        documents = list(_Composer(text, path.name).documents())
    except yaml.YAMLError as error:
        raise BadInput(_explain(error, text, path.name)) from None
    records = (record for each in documents if each != "" for record in records_in(each, path))
    for number, record in enumerate(records, 1):
        position = f"line {record.line}" if isinstance(record, _Mapping) else f"case {number}"
        yield f"{path.name}, {position}", record


def _explain(error: yaml.YAMLError, text: str, name: str) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{name} is not valid YAML: {' '.join(str(error).split())}."
    nearby = "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
    hint = "Put quotes around text that holds ': ' or starts with a symbol."
    if "depth" in str(error):
        hint = f"It may be nested {limits.NESTING} levels deep."
    elif "\t" in nearby:
        hint = "There is a tab here; indent with spaces."
    elif "\u00a0" in nearby:
        hint = "There is a no-break space here; type an ordinary one."
    place = f"{name}, line {mark.line + 1}, column {mark.column + 1}"
    return f"{place} is not valid YAML: {getattr(error, 'problem', '')}. {hint}"


class _Composer:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._anchors: dict[str, _Node] = {}
        self._spent = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._node(next(self._events), 0).value

    def _node(self, event: Any, level: int) -> _Node:
        before = self._spent
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(event, f"the alias *{event.anchor} names nothing complete above it")
            node = self._anchors[event.anchor]
            self._spend(event, node.size, level + node.depth)
            return node
        if event.tag not in _PLAIN_TAGS and event.tag not in ("!", _TAG + "str"):
            self._refuse(event, f"the tag {brief(event.tag, 60)} is not JSON data. Remove it")
        self._spend(event, _NODE_COST + len(getattr(event, "value", "")), level)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            plain = event.tag in _PLAIN_TAGS and (event.tag or not event.style)
            value, depth = Plain(event.value) if plain else event.value, 0
        else:
            children = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(child, level + 1))
            value = [child.value for child in children]
            depth = 1 + max((child.depth for child in children), default=0)
            if isinstance(event, yaml.MappingStartEvent):
                value = self._mapping(event, value[::2], value[1::2])
        node = _Node(value, self._spent - before, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, event: Any, keys: list[Any], values: list[Any]) -> _Mapping:
        mapping, own = _Mapping(), set()
        mapping.line = event.start_mark.line + 1
        for key, value in zip(keys, values, strict=True):
            if not isinstance(key, str):
                self._refuse(event, "a key is not text. Put quotes around text that opens with {")
            # A no-break space before the colon comes from pasting, and nobody can see it.
            name = key.rstrip("\u00a0 ") if isinstance(key, Plain) else key
            if name in own:
                self._refuse(event, f"the key {brief(name, 60)} appears twice")
            own.add(name)
            if isinstance(key, Plain) and key == "<<":
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        self._refuse(event, "<< can merge only mappings")
                    mapping.update({k: v for k, v in base.items() if k not in mapping})
            else:
                mapping[name] = value
        return mapping

    def _spend(self, event: Any, size: int, depth: int) -> None:
        self._spent += size
        if depth > limits.NESTING:
            self._refuse(event, f"it is nested more than {limits.NESTING} levels deep")
        if self._spent > limits.DOCUMENT_BYTES:
            most = limits.DOCUMENT_BYTES // limits.MIB
            self._refuse(event, f"with its aliases written out it exceeds the limit of {most} MiB")

    def _refuse(self, event: Any, problem: str) -> NoReturn:
        raise BadInput(f"{self._name}, line {event.start_mark.line + 1}: {problem}.")
