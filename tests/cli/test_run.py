import getpass
import json
import shutil
import socket
from pathlib import Path

import pytest

from harness.core.digest import digest_file
from tests.support.commands import CASES, CUT_SHORT, read_json, write_suite
from tests.support.weights import hollow

QUICK = ("--set", "max_tokens=4", "--limit", 1)


def test_a_run_names_its_weights_and_nothing_about_the_machine(harness, gguf):
    model = gguf("Q8_0")
    result = harness(
        "run", write_suite("s", toml=CUT_SHORT), *QUICK, "-m", model, "--threads", 1, "--json"
    )
    (run,) = Path("results/sums").iterdir()
    subset = {"subset": read_json(run / "manifest.json")["subset"]}
    assert json.loads(result.stdout) == read_json(run / "summary.json") | subset
    assert "1/1" in result.stderr
    names = {"manifest.json", "suite", "run.json", "records.jsonl", "summary.json", "SHA256SUMS"}
    assert {path.name for path in run.iterdir()} == names | {".gitattributes"}
    identity = read_json(run / "run.json")["identity"]
    assert (identity["weights"], identity["quantization"]) == (digest_file(model), "Q8_0")
    for private in (str(model.parent), f'"{getpass.getuser()}"', f'"{socket.gethostname()}"'):
        assert private not in (run / "run.json").read_text()


def test_a_prompt_longer_than_the_context_stops_the_run_before_it_starts(harness, gguf):
    write_suite(
        "s", [*CASES[:4], CASES[4] | {"input": "1 + " * 200}], toml="[settings]\ncontext = 512"
    )
    message = harness("run", "s", "-m", gguf("Q8_0"), status=2).stderr
    assert "Case c needs a context of" in message
    assert "--set context=" in message
    assert not Path("results").exists()


@pytest.mark.parametrize("size", [0, 100, 5_000_000])
def test_a_corrupt_gguf_is_bad_input(harness, gguf, size):
    with gguf("Q8_0").open("rb") as whole:
        Path("cut.gguf").write_bytes(whole.read(size))
    assert "cut.gguf" in harness("run", write_suite("s"), "-m", "cut.gguf", status=2).stderr


def test_a_model_that_cannot_run_is_unavailable_and_the_others_go_on(harness, gguf):
    models = ("-m", hollow("hollow.gguf"), "-m", gguf("Q8_0"), "--threads", 1)
    result = harness(
        "run", write_suite("s", toml=CUT_SHORT), *QUICK, *models, "--out", "out", status=3
    )
    assert "unavailable" in result.stdout
    summaries = {
        (s := read_json(p))["status"]: s["score"] for p in Path("out").glob("*/summary.json")
    }
    assert summaries["unavailable"] is None
    assert summaries["complete"]["total"] == 1


def test_a_manifest_runs_the_weights_that_it_chose_and_no_others(harness, gguf):
    shutil.copy(gguf("Q4_0"), "chosen.gguf")
    harness("freeze", write_suite("s", toml=CUT_SHORT), *QUICK, "-m", "chosen.gguf", "-o", "m.json")
    harness("run", "m.json", "--threads", 1, "--out", "run")
    assert read_json("run/summary.json")["manifest"] == read_json("m.json")["digest"]
    shutil.copy(gguf("Q8_0"), "chosen.gguf")
    assert "in advance" in harness("run", "m.json", status=1).stderr
