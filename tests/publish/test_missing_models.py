"""A model that a manifest chose in advance cannot be left out unseen."""

from pathlib import Path

import pytest

from harness import api
from harness.publish import listing
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import CASES, read_json, write_suite

SAID = "also chose loser.gguf, which has no run here"


@pytest.fixture
def runs(harness):
    models = write_tiny(Path("winner.gguf")), write_tiny(Path("loser.gguf"), scale=0.2)
    suite = write_suite("suite", CASES[4:], toml="[settings]\nmax_tokens = 2\ncontext = 256")
    harness("freeze", suite, "-m", models[0], "-m", models[1], "-o", "plan.json")
    return [api.run("plan.json", m, out=f"runs/{m}", threads=1).folder for m in models]


def test_a_bundle_a_report_and_verify_name_the_model_that_is_missing(runs, harness):
    api.publish(runs[0], "site")
    api.publish("site", "again")
    for bundle in ("site", "again"):
        assert [e["model"] for e in read_json(f"{bundle}/bundle.json")["left_out"]] == [
            "loser.gguf"
        ]
        assert "loser.gguf | " in Path(bundle, "README.md").read_text("utf-8")
    for command in (("verify", "site"), ("verify", runs[0]), ("report", runs[0])):
        assert SAID in " ".join(harness(*command).stdout.split())
    assert SAID in harness("verify", "site", runs[1]).stdout
    assert SAID not in harness("verify", *runs).stdout
    assert read_json(api.publish(runs, "both") / "bundle.json")["left_out"] == []


def test_a_bundle_that_keeps_quiet_about_it_fails(runs, harness, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(listing, "without_a_run", lambda runs: [])
        api.publish(runs[0], "site")
    assert "does not say that loser.gguf was chosen" in harness("verify", "site", status=1).stdout
