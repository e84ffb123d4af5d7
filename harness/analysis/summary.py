"""summary.json: everything that a run's records add up to."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from harness.store.models import Record, RunInfo
from harness.suite.model import Suite


def summarize(suite: Suite, info: RunInfo, records: Iterable[Record]) -> dict[str, Any]:
    outcomes = Counter(record.grade.outcome for record in records if record.grade)
    complete = info.status == "complete"
    return {
        "format": 1,
        "suite": info.suite,
        "manifest": info.manifest,
        "model": info.identity.model,
        "status": "incomplete" if info.status == "running" else info.status,
        "cases": {"planned": len(suite.cases), "answered": outcomes.total()},
        "score": {"passed": outcomes["correct"], "total": outcomes.total()} if complete else None,
    }
