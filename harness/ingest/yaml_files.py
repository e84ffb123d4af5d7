"""YAML, as PyYAML composes it, with each scalar as it was typed.

Its constructors would turn `no` into false and `007` into 7, keep the last of two equal
keys, and let aliases multiply without bound.
"""

import gc
from itertools import chain
from typing import Any

import yaml

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import read_text, refuse_fence, require_file
from harness.core.strict_json import NESTING, brief
from harness.ingest.cells import Plain
from harness.ingest.json_files import records_in
from harness.ingest.source import Located, TableFile

_TAG = "tag:yaml.org,2002:"
_UNTAGGED = "?"
_TYPED = {_TAG + name for name in ("int", "float", "bool", "null", "map", "seq")}
_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NODE_COST = 32  # in characters of the budget


class _Mapping(dict[str, Any]):
    line: int


class _Refused(Exception):
    def __init__(self, node: yaml.Node | None, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1 if node else 1}: {problem}")


class _Composer(_Loader):  # type: ignore[misc]
    """Stops at the limits as it goes, since libyaml's composer recurses in C."""

    depth = nodes = 0

    def resolve(self, *_: Any) -> str:
        return _UNTAGGED

    def descend_resolver(self, parent: yaml.Node, _: Any) -> None:
        self.nodes += 1
        _hold_to_limits(parent, self.depth, self.nodes * _NODE_COST)
        self.depth += 1

    def ascend_resolver(self) -> None:
        self.depth -= 1


def yaml_records(file: TableFile) -> Located:
    path = file.path
    require_file(path, limits.DOCUMENT_BYTES)  # before it is read to tell its encoding
    text = read_text(path, limits.DOCUMENT_BYTES, file.encoding)
    refuse_fence(path, text)
    try:
        documents = _documents(text)
    except _Refused as refused:
        raise BadInput(f"{path.name}, {refused}.") from None
    except yaml.YAMLError as error:
        raise BadInput(_explain(error, text, path.name)) from None
    records = (record for each in documents if each != "" for record in records_in(each, path))
    for number, record in enumerate(records, 1):
        position = f"line {record.line}" if isinstance(record, _Mapping) else f"case {number}"
        yield f"{path.name}, {position}", record


def _documents(text: str) -> list[Any]:
    collecting = gc.isenabled()
    gc.disable()  # it would go over the growing graph of nodes again and again, doubling the time
    try:
        values = _Values()
        return [values.value(node, 0)[0] for node in yaml.compose_all(text, _Composer)]
    finally:
        if collecting:
            gc.enable()


def _explain(error: yaml.YAMLError, text: str, name: str) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{name} is not valid YAML: {' '.join(str(error).split())}."
    nearby = "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
    hint = "Put quotes around text that holds ': ' or starts with a symbol."
    if "depth" in str(error):
        hint = f"It may be nested {NESTING} levels deep."
    elif "duplicate anchor" in str(error):
        hint = "Another anchor has this name. Rename one."
    elif "\t" in nearby:
        hint = "There is a tab here; indent with spaces."
    elif "\u00a0" in nearby:
        hint = "There is a no-break space here; type an ordinary one."
    place = f"{name}, line {mark.line + 1}, column {mark.column + 1}"
    return f"{place} is not valid YAML: {getattr(error, 'problem', '')}. {hint}"


class _Values:
    """An alias shares its anchor's value, and counts against the limits as if written out."""

    def __init__(self) -> None:
        self._built: dict[yaml.Node, tuple[Any, int, int] | None] = {}  # value, depth and size
        self._spent = 0

    def value(self, node: yaml.Node, level: int) -> tuple[Any, int]:
        """With how deep it is nested."""
        if node.tag not in _TYPED and node.tag not in (_UNTAGGED, _TAG + "str"):
            raise _Refused(node, f"the tag {brief(node.tag, 60)} is not JSON data. Remove it")
        if isinstance(node, yaml.ScalarNode):
            self._spend(node, _NODE_COST + len(node.value), level)
            plain = node.tag in _TYPED or (node.tag == _UNTAGGED and not node.style)
            return Plain(node.value) if plain else node.value, 0
        if node not in self._built:
            self._built[node], before = None, self._spent
            self._spend(node, _NODE_COST, level)
            value, depth = self._collection(node, level)
            self._built[node] = value, depth, self._spent - before
        elif built := self._built[node]:
            value, depth, size = built
            self._spend(node, size, level + depth)
        else:
            raise _Refused(node, "an alias within it names nothing complete")
        return value, depth

    def _collection(self, node: yaml.Node, level: int) -> tuple[Any, int]:
        keyed = isinstance(node, yaml.MappingNode)
        children = chain.from_iterable(node.value) if keyed else node.value
        built = [self.value(child, level + 1) for child in children]
        values, depth = [value for value, _ in built], 1 + max((d for _, d in built), default=0)
        return _mapping(node, values[::2], values[1::2]) if keyed else values, depth

    def _spend(self, node: yaml.Node, size: int, depth: int) -> None:
        self._spent += size
        _hold_to_limits(node, depth, self._spent)


def _mapping(node: yaml.Node, keys: list[Any], values: list[Any]) -> _Mapping:
    mapping, own = _Mapping(), set()
    mapping.line = node.start_mark.line + 1
    for key, value in zip(keys, values, strict=True):
        if not isinstance(key, str):
            raise _Refused(node, "a key is not text. Put quotes around text that opens with {")
        # A no-break space before the colon comes from pasting, and nobody can see it.
        name = key.rstrip("\u00a0 ") if isinstance(key, Plain) else key
        if name in own:
            raise _Refused(node, f"the key {brief(name, 60)} appears twice")
        own.add(name)
        if isinstance(key, Plain) and key == "<<":
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _Refused(node, "<< can merge only mappings")
                mapping.update({k: v for k, v in base.items() if k not in mapping})
        else:
            mapping[name] = value
    return mapping


def _hold_to_limits(node: yaml.Node | None, depth: int, size: int) -> None:
    if depth > NESTING:
        raise _Refused(node, f"it is nested more than {NESTING} levels deep")
    if size > limits.DOCUMENT_BYTES:
        most = limits.DOCUMENT_BYTES // limits.MIB
        raise _Refused(node, f"with its aliases written out it exceeds the limit of {most} MiB")
