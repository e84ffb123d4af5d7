"""Grading versions. A run is graded for good under the version that its manifest names.

A suite is frozen under the last version that changed anything for it, so a new version leaves the
digests of all other suites as they are.
"""

import re
from collections.abc import Callable
from typing import Any

from harness.schema.drafts import translated_from
from harness.schema.patterns import TOKEN
from harness.schema.shape import Shape
from harness.schema.validation import patterns_in
from harness.suite.criteria import Grading

# What Python and ECMA-262 read differently: anywhere, and outside a class.
_ECMA_ESCAPE = re.compile(r"\\([dDwWsSbB]|[pPuck].+)|\[\^?\]")
_ECMA_OUTSIDE = ("$", ".", "(?<")


def _has_odd_names(grading: Grading, schema: dict[str, Any]) -> bool:
    """Version 1 loses the rule of `weight [kg]`, and takes `No. of items` for a part of `No`."""
    fields = list(schema.get("properties", ()))
    dotted = [field for field in fields if "." in field]
    return any(name.endswith("]") for name in grading.fields) or any(
        field.startswith(f"{other}.") for field in dotted for other in fields
    )


def _was_misread(grading: Grading, schema: dict[str, Any]) -> bool:
    """Version 2 takes only the first group of `extract`, wants a blank optional field to be
    there, reads every schema as draft 2020-12, and reads its patterns as Python's.
    """
    return bool(
        (grading.extract and _may_skip_its_first_group(grading.extract))
        or grading.blank
        or translated_from(schema)
        or any(map(_differs_in_python, patterns_in(schema)))
    )


def _may_skip_its_first_group(pattern: str) -> bool:
    """It cannot if that group is enclosed by no other, is no alternative and is not optional."""
    if re.compile(pattern).groups < 2:
        return False
    shape = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", "x", pattern, flags=re.DOTALL)
    shape = re.sub(r"\(\?P<\w+>", "(", shape)
    first = re.search(r"\((?!\?)", shape)
    depth, sure = 0, False
    for at, mark in enumerate(shape):
        depth += (mark == "(") - (mark == ")")
        if (first and at == first.start() and depth > 1) or (mark == "|" and not depth):
            return True
        if first and at > first.start() and not depth and not sure:
            if re.match(r"[?*]|\{0*[,}]", shape[at + 1 :]):
                return True
            sure = True
    return not sure


def _differs_in_python(pattern: str) -> bool:
    in_class = False
    for token in TOKEN.findall(pattern):
        if _ECMA_ESCAPE.fullmatch(token) or (token in _ECMA_OUTSIDE and not in_class):
            return True
        in_class = token in ("[", "[^") or (in_class and token != "]")
    return False


# Each version, and whether it grades a suite otherwise than the one before.
GRADING_VERSIONS: dict[int, Callable[[Grading, dict[str, Any]], bool]] = {
    1: lambda grading, schema: True,
    2: _has_odd_names,
    3: _was_misread,
}


def diagnostics_of(grading: Grading, schema: dict[str, Any] | None) -> int:
    """The last version of the labels and extra checks that says anything new of such a suite.

    They never change an outcome, so a run records their version and its manifest does not.
    Version 2 labels an answer that is right but for its decoration, and checks nested fields.
    """
    compared = {rule.compare for rule in (grading, *grading.fields.values())}
    if schema is None:
        return 1 if grading.compare == "ignore" or grading.score else 2
    shape = Shape(schema)
    nested = any(shape.field(key).innermost.fields for key in shape.fields)
    return 2 if nested or compared & {"number", "date"} else 1
