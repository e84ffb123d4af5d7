"""Moved to harness.analysis.review."""

from harness.analysis.review import Review as Review
from harness.analysis.review import review_runs as review_runs
