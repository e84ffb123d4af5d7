"""The `evaluate` fixture. pytest loads this in every session, so it imports nothing up front."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pytest

if TYPE_CHECKING:
    from harness.analysis.gates import Gates
    from harness.api import Run
    from harness.api.options import Function, Target


@pytest.fixture
def evaluate(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Run]:
    """Run a model on a suite, and fail the test if it is below `min_score` or breaks a case.

    `min_score` is a rate, or the least value of each of some checks and measures, by name.
    `baseline` is a stored run, whose right answers must stay right; if it is not there yet, this
    run becomes it. A failure of the runtime raises InfrastructureError, so it is never taken for
    a low score.
    """
    from harness import api
    from harness.analysis.gates import as_gates
    from harness.api.suites import frozen
    from harness.base.files import is_free
    from harness.present.gates import shortfalls
    from harness.run.upgrades import as_begun

    def run_and_gate(
        suite: Target,
        model: str | Path | Function,
        *,
        min_score: Gates = None,
        baseline: Run | str | Path | None = None,
        pair_by_id: bool = False,
        **runtime: Unpack[api.Runtime],
    ) -> Run:
        __tracebackhide__ = True
        gates = as_gates(min_score)
        new = Path(baseline) if isinstance(baseline, str | Path) else None
        new = new if new and is_free(new) else None
        stored = None if baseline is None or new else api.open_run(baseline)
        if stored and not stored.has_figures:
            raise api.BadInput(f"The baseline {stored.folder} is incomplete, so it has no score.")
        if stored and (today := frozen(suite))[1].digest != stored.info.manifest:
            # An upgrade alone must flip no case.
            begun, manifest = as_begun(*today, stored)
            suite = begun if manifest.digest == stored.info.manifest else suite

        out = tmp_path_factory.mktemp("run")
        run = api.run(suite, model, out=out, **runtime)
        failures = [f"{text} See: harness show {out}" for text in shortfalls([run], gates, "")]
        if stored and (loss := _loss(stored, run, pair_by_id)):
            failures.append(
                f"{loss}\nSee: harness compare {stored.folder} {out}\n"
                f"To accept this, delete {stored.folder} and run the test again."
            )
        if failures:
            pytest.fail("\n".join(failures), pytrace=False)
        if new:
            _record(run, new)
        return run

    return run_and_gate


def _loss(stored: Run, run: Run, by_id: bool) -> str | None:
    from harness import api

    if stored.rate is not None:
        gated = api.compare_report(stored, run, pair_by_id=by_id, fail_on_flip=True)
        return "\n".join(gated.failures) or None
    found = api.compare(stored, run, pair_by_id=by_id)
    before, now = found.first.headline.comparable, found.second.headline.comparable
    if now.merit >= before.merit:
        return None
    model = run.totals.model
    return f"{model} takes {now.value} {now.title}, worse than the stored run's {before.value}."


def _record(run: Run, baseline: Path) -> None:
    from harness.analysis.regressions import require_a_case_to_break
    from harness.base.files import drafted

    if run.rate is not None:
        require_a_case_to_break(run, {case: case for case in run.graded})
    with drafted(baseline) as draft:
        shutil.copytree(run.folder, draft)
    recorded = f"There was no baseline, so this run is now {baseline}. Commit that folder."
    if os.environ.get("CI"):  # each checkout would record its own, and pass
        pytest.fail(f"{recorded} In CI, a gate without one could never fail.", pytrace=False)
    warnings.warn(recorded, stacklevel=3)
