"""What a release computed in portable arithmetic, later code must compute again, to the bit."""

import pytest

from harness import api
from tests.releases.test_samples import LATER, SAMPLES, in_later_samples
from tests.support.commands import read_json

pytestmark = pytest.mark.usefixtures("kept_open")

PORTABLE = [
    (sample, folder)
    for sample, folder in in_later_samples("runs/*")
    if api.open_run(SAMPLES / sample / folder).info.identity.arithmetic == "portable"
]
# The weights and the server of `unlike` were not kept.
SWEEPS = [each for each in in_later_samples("sweeps/**/sweep.json") if "unlike" not in each[1]]


def slow_after_release_2(pairs):
    return [
        pytest.param(sample, path, marks=() if sample == "release-2" else pytest.mark.slow)
        for sample, path in pairs
    ]


def test_runs_of_every_method_are_still_taken_for_portable():
    methods = {sample: set() for sample in LATER}
    for sample, folder in PORTABLE:
        methods[sample].add(api.open_run(SAMPLES / sample / folder).suite.settings.method)
    assert methods == {
        "release-2": {"generate", "likelihood", "perplexity"},
        "release-3": {"generate", "perplexity"},
    }


@pytest.mark.parametrize(("sample", "folder"), slow_after_release_2(PORTABLE))
def test_a_portable_run_replays_as_identical(sample, folder):
    (result,) = api.verify(SAMPLES / sample / folder, replay=True)
    assert (result.findings, result.unchecked) == ([], [])
    assert result.replay["verdict"] == "identical"


@pytest.mark.parametrize(("sample", "file"), slow_after_release_2(SWEEPS))
def test_a_sweep_replays_as_identical_with_its_kl(sample, file):
    path = SAMPLES / sample / file
    sweep, *levels = api.verify(path.parent, replay=True)
    assert [result for result in (sweep, *levels) if not result.ok] == []
    verdicts = [level.replay["verdict"] for level in levels]
    assert verdicts == ["identical"] * len(read_json(path)["levels"])
    assert sweep.kind == "sweep"
    # KL stays on trust unless it repeats.
    given = {"cases_file", "kl_tokens", "max_size"} if sample != "release-2" else {"chance"}
    assert set(sweep.trusted.get("sweep.json", [])) <= given
