"""A pass takes a few lines, and nothing that a reader must know is lost in them."""

import shutil
from pathlib import Path

import pytest

from harness import api
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import invoke, write_suite
from tests.support.scores import printed, printed_json, scored_run
from tests.support.screens import height

LONG = "results/a-suite-with-a-long-name/SmolLM2-360M-Instruct-Q8_0-20261227-115708"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A sweep of two tiny models."""
    folder = tmp_path_factory.mktemp("telling")
    suite = write_suite(folder / "suite", toml="[settings]\nmax_tokens = 3\ncontext = 512")
    models = write_tiny(folder / "a.gguf"), write_tiny(folder / "b.gguf", scale=0.31)
    invoke("sweep", suite, "-m", models[0], "-m", models[1], "--threads", 1, "--out", folder / "s")
    return folder


@pytest.mark.parametrize(
    ("options", "trusted"),
    [
        ((), "that the model wrote the text (needs --replay)"),
        (("--replay", "--sample", 2), "the answers that no replay repeated"),
        (("--replay",), "times, versions and who published it (needs a signature)."),
    ],
)
def test_one_run_passes_in_five_lines_that_say_what_is_on_trust(harness, made, options, trusted):
    shutil.copytree(made / "s/a", LONG)
    replay = ("-m", made / "a.gguf", "--threads", 1) if options else ()
    output = harness("verify", LONG, *options, *replay).stdout
    assert height(output) <= 5, output
    assert output.startswith("verified  run ...") and "  5 of 5 records of sha256:" in output
    assert trusted in " ".join(output.split())
    assert ("verdict: identical" in output) == bool(options)


def test_every_field_on_trust_is_listed_on_request(harness):
    run = scored_run("run", "110")
    [result] = printed_json("verify", run)["results"]
    text = printed("verify", run, "--details")
    assert api.open_run(run).info.manifest in text and len(result["trusted"]) > 2
    for file, fields in result["trusted"].items():
        assert f"{file}: {', '.join(fields)}" in text
    assert "--details" in printed("verify", run)


def test_a_sweep_and_a_bundle_stand_for_what_is_in_them(harness, made):
    output = harness("verify", made / "s").stdout
    assert height(output) <= 6 and "with 2 runs" in output
    assert "KL figures" in " ".join(output.split())
    output = harness("verify", made / "s", "--replay", "-m", made, "--threads", 1).stdout
    assert height(output) <= 7 and "10 of 10 records repeated; verdict: identical" in output
    assert "KL repeated for 1 of 1 levels" in output and "figures" not in output
    harness("publish", made / "s", "-o", "site")
    output = harness("verify", "site").stdout
    assert height(output) <= 5
    assert output.startswith("verified  bundle site\n  with 2 runs and 1 sweep\n")


def test_a_folder_counts_what_passed_and_names_what_did_not(harness):
    for n in range(6):
        scored_run(f"runs/{n}", "110")
    output = harness("verify", "runs").stdout
    assert output.startswith("verified  6 runs\n") and height(output) <= 3
    assert harness("verify", "runs", "--details").stdout.count("verified  run runs") == 6
    Path("runs/4/summary.json").write_text("{}")
    output = harness("verify", "runs", status=1).stdout
    assert output.startswith(f"FAILED  run {Path('runs/4')}\n  - summary.json")
    assert "verified  5 runs" in output and "The files agree" not in output
