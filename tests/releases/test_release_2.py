"""What release 2 computed in portable arithmetic, later code must compute again, to the bit."""

import pytest

from harness import api
from tests.releases.test_samples import RELEASE_2, in_release_2

pytestmark = pytest.mark.usefixtures("kept_open")

PORTABLE = [
    folder
    for folder in in_release_2("runs/*")
    if api.open_run(RELEASE_2 / folder).info.identity.arithmetic == "portable"
]


def test_runs_of_every_method_are_still_taken_for_portable():
    methods = {api.open_run(RELEASE_2 / folder).suite.settings.method for folder in PORTABLE}
    assert methods == {"generate", "likelihood", "perplexity"}


@pytest.mark.parametrize("folder", PORTABLE)
def test_a_portable_run_replays_as_identical(folder):
    (result,) = api.verify(RELEASE_2 / folder, replay=True)
    assert (result.findings, result.unchecked) == ([], [])
    assert result.replay["verdict"] == "identical"


@pytest.mark.parametrize("file", in_release_2("sweeps/**/sweep.json"))
def test_a_sweep_replays_as_identical_with_its_kl(file):
    sweep, *levels = api.verify((RELEASE_2 / file).parent, replay=True)
    assert [result for result in (sweep, *levels) if not result.ok] == []
    assert [level.replay["verdict"] for level in levels] == ["identical"] * 2
    assert sweep.kind == "sweep"
    assert set(sweep.trusted.get("sweep.json", [])) <= {
        "chance"
    }  # KL stays on trust unless it repeats
