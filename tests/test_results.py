"""The runs that the project publishes repeat on whichever processor runs the tests."""

from pathlib import Path

import pytest

from harness import api
from harness.run.folder import Run, find_runs

RUNS = [Run(folder) for folder in find_runs(Path(__file__).parents[1] / "results")]
PUBLISHED = [run for run in RUNS if not run.folder.name.startswith("demo-")]
# Larger weights would take minutes to fetch and convert.
SMALL = [run for run in PUBLISHED if "SmolLM2-135M" in run.info.identity.model]
OWN = [suite for suite in api.list_suites() if suite["cases"] and not suite["hub"]]


def test_the_small_model_has_a_portable_run_of_each_suite_that_has_its_own_cases():
    portable = {run.info.suite for run in SMALL if run.info.identity.arithmetic == "portable"}
    assert portable >= {suite["name"] for suite in OWN} - {"everyday-tools"}  # it takes no tools


@pytest.mark.slow
@pytest.mark.parametrize("run", SMALL, ids=lambda run: run.info.suite)
def test_a_sample_replays_as_identical(run):
    sample = 1 if run.info.suite == "ticket-conservation" else 4  # its answers are long
    (result,) = api.verify(run.folder, replay=True, sample=sample, threads=1)
    assert (result.replay["verdict"], result.findings) == ("identical", [])
