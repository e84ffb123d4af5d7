"""A suite's Jinja template, which may have arrived with a stranger's results.

Jinja's sandbox keeps a template away from Python but not from the processor and memory. So only
the constructs that lay out data are allowed, and one rendering has a budget of work.
"""

import threading
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from harness.base import limits
from harness.base.deadline import deadline
from harness.base.errors import BadInput
from harness.core.strict_json import dumps

_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.For, nodes.If, nodes.CondExpr, nodes.Name),
    *(nodes.Const, nodes.Tuple, nodes.List, nodes.Getattr, nodes.Getitem, nodes.Slice),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Add),
    *(nodes.Sub, nodes.Concat, nodes.Filter, nodes.Test, nodes.Keyword, nodes.Call),
)
_FILTERS = ("capitalize", "default", "first", "items", "last", "length", "lower", "trim", "upper")
_METHODS = ("items", "keys", "values")
_LOOP_COST = 16  # a pass through a loop, in characters of the budget


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # Otherwise a field called `items` or `values` would print as a method of its object.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


class Template:
    def __init__(self, source: str, where: str) -> None:
        self._where = where
        self._budget = 0
        self._rendering = threading.Lock()  # the budget is that of one rendering
        sandbox = _Sandbox(undefined=StrictUndefined, optimized=False, finalize=_as_text)
        sandbox.globals.clear()
        filters = {name: sandbox.filters[name] for name in _FILTERS}
        filters |= {"join": self._join, "tojson": _to_json}
        sandbox.filters = {name: self._metered(function) for name, function in filters.items()}
        sandbox.filters |= {"_counted": self._counted, "_weighed": self._weighed}
        try:
            tree = sandbox.parse(source)
            for node in list(tree.find_all(nodes.Node)):
                self._admit(node)
            tree.set_environment(sandbox)
            self._template = sandbox.from_string(tree)
        except (TemplateError, RecursionError, SyntaxError) as error:
            raise BadInput(f"{where}, line {getattr(error, 'lineno', 1)}: {error}.") from None

    def render(self, value: Any, case_id: str) -> str:
        """The template sees the case's input, and its keys by name: nothing else of the case."""
        names = (value if isinstance(value, dict) else {}) | {"input": value}
        try:
            with self._rendering, deadline(self._where):
                self._budget = limits.PROMPT_CHARS
                return "".join(map(self._spend, self._template.generate(names)))
        except (TemplateError, TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise BadInput(f"{self._where} cannot render case {case_id}: {error}.") from None

    def _admit(self, node: nodes.Node) -> None:
        allowed = isinstance(node, _NODES)
        if isinstance(node, nodes.Call):
            allowed = isinstance(node.node, nodes.Getattr) and node.node.attr in _METHODS
        if not allowed:
            raise BadInput(
                f"{self._where}, line {node.lineno}: a template may use loops, conditions and "
                f"simple filters, but not {type(node).__name__}. Compute the value in rules.py."
            )
        # Whatever builds a value pays for its parts, or nested loops could double one for ever.
        if isinstance(node, nodes.For):
            node.iter = _through("_counted", node.iter)
        elif isinstance(node, nodes.Add):
            node.left, node.right = (_through("_weighed", n) for n in (node.left, node.right))
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("_weighed", part) for part in node.nodes]
        elif isinstance(node, nodes.List | nodes.Tuple) and getattr(node, "ctx", "") != "store":
            node.items = [_through("_weighed", part) for part in node.items]

    def _charge(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise ValueError(f"it exceeds the limit of {limits.PROMPT_CHARS:,} characters")

    def _spend(self, value: Any) -> Any:
        self._charge(len(value) if isinstance(value, str) else 1)
        return value

    def _metered(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return wraps(function)(lambda *args, **options: self._spend(function(*args, **options)))

    def _counted(self, items: Any) -> Iterator[Any]:
        for item in items:
            self._charge(_LOOP_COST)
            yield item

    def _weighed(self, value: Any) -> Any:
        self._charge(len(str(value)))
        return value

    def _join(self, items: Any, separator: str = "") -> str:
        parts = [str(_as_text(item)) for item in self._counted(items)]
        self._charge(len(parts) * len(separator))
        return separator.join(parts)


def _through(name: str, node: Any) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _as_text(value: Any) -> Any:
    if callable(value) and not isinstance(value, StrictUndefined):
        raise TypeError("it prints a method, not a field")  # whose text holds a memory address
    return dumps(value) if value is None or isinstance(value, bool | dict | list) else value


def _to_json(value: Any, indent: int | None = None) -> str:
    # Jinja's own filter sorts the keys and escapes for HTML.
    return dumps(value, indent=indent and min(indent, 8))
