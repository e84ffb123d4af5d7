"""The evidence that sets runs against each other: cases to look at, and tables of variants.

Keys are named one by one, so that a key added to a report changes no edition.
"""

from collections.abc import Iterable
from typing import Any

from harness.analysis.review import SuiteReview, review_runs
from harness.analysis.variants import VariantTable, variant_tables
from harness.publish.differences import shown_difference
from harness.run.folder import Run

_CHANGE = {"verdict", "difference", "interval"}


def review_of(runs: Iterable[Run]) -> dict[str, Any] | None:
    """Of one manifest's runs. None with fewer than two models."""
    return next(map(_review, review_runs(runs).suites), None)


def variants_of(runs: Iterable[Run]) -> list[dict[str, Any]]:
    return list(map(_variants, variant_tables(runs)))


def _review(review: SuiteReview) -> dict[str, Any]:
    return {
        "models": review.models,
        "cases": {
            "suspect": [each.case for each in review.suspect],
            "all_fail": review.all_fail,
            "all_pass": review.all_pass,
            "telling": [each.case for each in review.telling],
        },
        "suspects": [
            each.model_dump(include={"case", "models", "of", "habit"})
            | {"differences": list(map(shown_difference, each.differences))}
            for each in review.suspect
        ],
    }


def _variants(table: VariantTable) -> dict[str, Any]:
    return {
        "reference": table.reference,
        "variants": [each.model_dump(include={"name", "manifest"}) for each in table.variants],
        "comparisons": table.comparisons,
        "cells": [
            each.model_dump(include={"variant", "model", "run"})
            | {"comparison": each.comparison and each.comparison.model_dump(include=_CHANGE)}
            for each in table.cells
        ],
    }
