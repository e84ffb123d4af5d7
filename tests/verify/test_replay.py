import json
import shutil

import pytest

from harness.store.models import Record
from tests.support.commands import invoke, read_lines, write_lines, write_suite


@pytest.fixture(scope="module")
def real_run(gguf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    suite = write_suite(folder / "suite", toml="[settings]\ntemperature = 0.8\nmax_tokens = 24")
    invoke("run", suite, "--limit", 2, "-m", gguf("Q8_0"), "--threads", 1, "--out", folder / "run")
    return folder / "run"


def replay(run, *options, status=0):
    output = invoke("verify", run, "--replay", "--threads", 1, "--json", *options, status=status)
    return json.loads(output.stdout)["results"][0]


def test_a_sampled_run_replays_exactly_from_a_sample_of_its_records(real_run):
    assert replay(real_run, "--sample", 1)["replay"] == {"replayed": 1, "repeated": 1}


def test_a_forged_output_is_traced_to_its_first_token(real_run, tmp_path):
    run = shutil.copytree(real_run, tmp_path / "run")
    rows = read_lines(run / "records.jsonl")
    rows[0]["generation"]["text"] += " "
    rows[0]["generation"]["tokens"][3] += 1
    rows[0]["digest"] = Record.parse(rows[0], "").content_digest()
    write_lines(run / "records.jsonl", rows)

    result = replay(run, status=1)
    assert result["replay"] == {"replayed": 2, "repeated": 1}
    assert "first differing token is number 3" in result["findings"][-1]["problem"]
    assert "ahead of the next choice by" in result["findings"][-1]["problem"]
    assert "environment" in result["notes"][-1]


def test_other_weights_cannot_replay_a_run(real_run, gguf):
    (finding,) = replay(real_run, "-m", gguf("Q4_0"), status=1)["findings"]
    assert "does not have the run's weights" in finding["problem"]
