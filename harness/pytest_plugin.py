"""The `evaluate` fixture. pytest loads this in every session, so it imports nothing up front."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pytest

if TYPE_CHECKING:
    from harness.analysis.gates import Gates
    from harness.api import Run
    from harness.api.options import Target


@pytest.fixture
def evaluate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Run]:
    """Run a model on a suite, and fail the test if it scores below `min_score` or `baseline`.

    `min_score` is a rate, or the least value of each of some checks and measures, by name.
    `baseline` is a stored run of the same manifest. A failure of the runtime raises
    InfrastructureError, so it is never taken for a low score.
    """
    from harness import api
    from harness.analysis.gates import as_gates
    from harness.api.suites import frozen
    from harness.present.gates import shortfalls
    from harness.run.upgrades import as_begun

    def run_and_gate(
        suite: Target,
        model: str | Path,
        *,
        min_score: Gates = None,
        baseline: Run | str | Path | None = None,
        **runtime: Unpack[api.Runtime],
    ) -> Run:
        __tracebackhide__ = True
        gates = as_gates(min_score)
        stored = None if baseline is None else api.open_run(baseline)
        if stored and not stored.has_figures:
            raise api.BadInput(f"The baseline {stored.folder} is incomplete, so it has no score.")
        if stored and (today := frozen(suite))[1].digest != stored.info.manifest:
            suite, manifest = as_begun(*today, stored)
            if manifest.digest != stored.info.manifest:
                raise api.Mismatch(f"The baseline {stored.folder} is a run of another manifest.")

        out = tmp_path_factory.mktemp("run")
        run = api.run(suite, model, out=out, **runtime)
        if failures := list(shortfalls([run], gates, option="")):
            pytest.fail(f"{' '.join(failures)} See: harness show {out}", pytrace=False)
        if stored and (loss := _loss(stored, run)):
            pytest.fail(f"{loss}. See: harness compare {stored.folder} {out}", pytrace=False)
        return run

    return run_and_gate


def _loss(stored: Run, run: Run) -> str | None:
    before, now, model = stored.headline, run.headline, run.totals.model
    if not (before and now and now.comparable.merit < before.comparable.merit):
        return None
    if now.count and before.count:
        result = f"{now.count.passed}/{now.count.total}"
        return f"{model} scored {result}, below the stored run's {before.count.passed}"
    before, now = before.comparable, now.comparable
    return f"{model} takes {now.value} {now.title}, worse than the stored run's {before.value}"
