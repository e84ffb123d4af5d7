"""The `evaluate` fixture. pytest loads this in every session, so it imports nothing up front."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from harness.api import Run
    from harness.api.suites import Target
    from harness.present.gates import Gates


@pytest.fixture
def evaluate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Run]:
    """Run a model on a suite, and fail the test if it scores below `min_score` or `baseline`.

    `min_score` is a rate, or the least value of each of some checks and measures, by name.
    `baseline` is a stored run of the same manifest. A failure of the runtime raises
    InfrastructureError, so it is never taken for a low score.
    """
    from harness import api
    from harness.api.suites import frozen
    from harness.present.gates import as_gates, shortfalls

    def run_and_gate(
        suite: Target,
        model: str | Path,
        *,
        min_score: Gates = None,
        baseline: Run | str | Path | None = None,
        threads: int | None = None,
        host: str | None = None,
    ) -> Run:
        __tracebackhide__ = True
        gates = as_gates(min_score)
        stored = None if baseline is None else api.open_run(baseline)
        if stored and not stored.has_figures:
            raise api.BadInput(f"The baseline {stored.folder} is incomplete, so it has no score.")
        if stored and stored.info.manifest != frozen(suite)[1].digest:
            raise api.Mismatch(f"The baseline {stored.folder} is a run of another manifest.")

        out = tmp_path_factory.mktemp("run")
        run = api.run(suite, model, out=out, threads=threads, host=host)
        if failures := list(shortfalls([run], gates, option="")):
            pytest.fail(f"{' '.join(failures)} See: harness show {out}", pytrace=False)
        if stored and (loss := _loss(stored, run)):
            pytest.fail(f"{loss}. See: harness compare {stored.folder} {out}", pytrace=False)
        return run

    return run_and_gate


def _loss(stored: Run, run: Run) -> str | None:
    before, now = stored.totals, run.totals
    if before.score and now.score and now.score.passed < before.score.passed:
        result = f"{now.score.passed}/{now.score.total}"
        return f"{now.model} scored {result}, below the stored run's {before.score.passed}"
    if before.perplexity and now.perplexity:
        was, bits = before.perplexity.bits_per_byte.value, now.perplexity.bits_per_byte.value
        if bits > was:
            return f"{now.model} takes {bits} bits per byte, above the stored run's {was}"
    return None
