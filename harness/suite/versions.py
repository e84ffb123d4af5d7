"""Grading versions. A run is graded for good under the version that its manifest names.

A suite is frozen under the last version that changed anything for it, so a new version leaves the
digests of all other suites as they are.
"""

from collections.abc import Callable
from typing import Any

from harness.suite.criteria import Grading


def _has_odd_names(grading: Grading, schema: dict[str, Any]) -> bool:
    """Version 1 loses the rule of `weight [kg]`, and takes `No. of items` for a part of `No`."""
    fields = list(schema.get("properties", ()))
    dotted = [field for field in fields if "." in field]
    return any(name.endswith("]") for name in grading.fields) or any(
        field.startswith(f"{other}.") for field in dotted for other in fields
    )


# Each version, and whether it grades a suite otherwise than the one before.
GRADING_VERSIONS: dict[int, Callable[[Grading, dict[str, Any]], bool]] = {
    1: lambda grading, schema: True,
    2: _has_odd_names,
}


def diagnostics_of(grading: Grading, schema: dict[str, Any] | None) -> int:
    """The last version of the labels and extra checks that says anything new of such a suite.

    They never change an outcome, so a run records their version and its manifest does not.
    """
    return 1
