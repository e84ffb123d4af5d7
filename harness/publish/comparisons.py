"""The evidence that sets runs against each other: cases to look at, and tables of variants.

Keys are named one by one, so that a key added to a report changes no edition.
"""

from collections.abc import Iterable
from typing import Any

from harness.analysis.grid import Grid
from harness.analysis.review import SuiteReview, review_runs
from harness.analysis.variants import variant_grids
from harness.publish.differences import shown_difference
from harness.run.folder import Run

_CHANGE = {"verdict", "difference", "interval"}


def review_of(runs: Iterable[Run]) -> dict[str, Any] | None:
    """Of one manifest's runs. None with fewer than two models."""
    return next(map(_review, review_runs(runs).suites), None)


def variants_of(runs: Iterable[Run]) -> list[dict[str, Any]]:
    return list(map(_variants, variant_grids(runs)))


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


def _variants(grid: Grid) -> dict[str, Any]:
    return {
        "reference": grid.columns[0].name,
        "variants": [{"name": each.name, "manifest": each.manifest} for each in grid.columns],
        "comparisons": sum(cell.corrected is not None for cell in grid.cells),
        "cells": [
            {"variant": cell.column.name, "model": cell.row.model, "run": cell.run}
            | {"comparison": cell.corrected and cell.corrected.model_dump(include=_CHANGE)}
            for cell in grid.cells
        ],
    }
