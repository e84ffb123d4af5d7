"""Undo what loading does for grading version 3, so that a run begun before it can go on."""

from dataclasses import replace
from typing import Any

from harness.schema.drafts import as_2020
from harness.suite.model import Suite


def as_before_version_3(suite: Suite, stored: dict[str, Any] | None) -> Suite:
    """`stored` is the run's schema. It is taken only if today's is its translation."""
    translated = stored is not None and as_2020(stored, "schema.json") == suite.schema
    config = suite.config.but(grading=suite.config.grading.but(blank=[]))
    return replace(suite, config=config, schema=stored if translated else suite.schema)
