"""The `evaluate` fixture. pytest loads this in every session, so it imports nothing up front."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from harness.api import Run
    from harness.api.suites import Target


@pytest.fixture
def evaluate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Run]:
    """Run a model on a suite, and fail the test if it scores below `min_score` or `baseline`.

    `baseline` is a stored run of the same manifest. A failure of the runtime raises
    InfrastructureError, so it is never taken for a low score.
    """
    from harness import api
    from harness.api.suites import frozen

    def run_and_gate(
        suite: Target,
        model: str | Path,
        *,
        min_score: float | None = None,
        baseline: Run | str | Path | None = None,
        threads: int | None = None,
        host: str | None = None,
    ) -> Run:
        __tracebackhide__ = True
        if min_score is not None and not 0 <= min_score <= 1:
            raise api.BadInput(f"min_score is a rate from 0 to 1, not {min_score}.")
        stored = None if baseline is None else api.open_run(baseline)
        if stored and stored.summary["score"] is None:
            raise api.BadInput(f"The baseline {stored.folder} is incomplete, so it has no score.")
        if stored and stored.info.manifest != frozen(suite)[1].digest:
            raise api.Mismatch(f"The baseline {stored.folder} is a run of another manifest.")

        out = tmp_path_factory.mktemp("run")
        run = api.run(suite, model, out=out, threads=threads, host=host)
        score = run.summary["score"]
        result = f"{run.summary['model']} scored {score['passed']}/{score['total']}"
        if min_score is not None and score["passed"] / score["total"] < min_score:
            pytest.fail(f"{result}, below {min_score}. See: harness show {out}", pytrace=False)
        if stored and score["passed"] < (before := stored.summary["score"]["passed"]):
            pytest.fail(
                f"{result}, below the stored run's {before}. "
                f"See: harness compare {stored.folder} {out}",
                pytrace=False,
            )
        return run

    return run_and_gate
