"""Settings that are off unless set, and suites with no system message."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.suite.manifest import freeze
from tests.support.commands import grade_answers, read_json, right_answers, write_suite

SET = {"top_k": 20, "top_p": 0.9, "min_p": 0.05, "stop": ["\n", "a,b"], "system_role": False}
SET |= {"thinking_budget": 8, "reasoning_effort": "low"}


def holds_everywhere(harness, run):
    harness("verify", run)
    harness("publish", run, "-o", "site")
    harness("verify", "site")
    subprocess.run([sys.executable, "-I", "site/verify.py"], check=True)


def test_a_setting_is_in_the_manifest_only_while_it_is_set(harness):
    suite = write_suite("suite", toml="[settings]\nthinking = true\nmax_tokens = 256")
    before = freeze(api.load_suite(suite))
    assert before.format == 1 and not SET.keys() & before.plain()["settings"].keys()
    typed = {k: v if isinstance(v, str) else json.dumps(v) for k, v in SET.items()}
    options = [word for item in typed.items() for word in ("--set", "=".join(item))]
    grade_answers(suite, right_answers(), "run", *options)
    manifest = read_json("run/manifest.json")
    assert manifest["format"] == 2 and SET.items() <= manifest["settings"].items()
    holds_everywhere(harness, "run")
    assert "top_k = 20" in Path("site/README.md").read_text("utf-8")

    off = dict.fromkeys(SET, "off") | {"system_role": "true"}
    assert freeze(api.load_suite("run/suite", settings=off)).digest == before.digest


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"thinking_budget": "8"}, "need thinking = true"),
        ({"thinking": "true", "thinking_budget": "256"}, "must be smaller"),
        ({"thinking": "true", "reasoning_effort": "most"}, "'low', 'medium' or 'high'"),
        ({"top_p": "95"}, "less than or equal to 1"),
        ({"top_k": "many"}, "should be a valid integer"),
        ({"stop": ""}, "at least 1 character"),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused(tmp_path, settings, complaint):
    with pytest.raises(BadInput, match=complaint):
        api.load_suite(write_suite(tmp_path / "suite"), settings=settings)


def test_without_the_system_role_the_instructions_open_the_user_message(tmp_path):
    folder = write_suite(tmp_path / "suite", instructions="Add.")
    suite = api.load_suite(folder, settings={"system_role": False})
    case = next(iter(suite.cases))
    [message] = suite.messages(case)
    assert (message.role, message.content) == ("user", f"Add.\n\n{case.input}")


def test_a_suite_can_have_no_system_message(harness):
    cases = [{"id": "1", "input": "1 + 2", "expected": "3"}]
    (write_suite("suite", cases, None) / "instructions.md").unlink()
    assert "instructions = false" in " ".join(harness("freeze", "suite", status=2).stderr.split())
    with Path("suite/suite.toml").open("a") as file:
        file.write("\n[prompt]\ninstructions = false\n")
    harness("check", "suite")

    turns = [{"role": "user", "content": "1 + 2"}, {"role": "assistant", "content": "3"}]
    output = {"model": "m", "choices": [{"message": turns[1], "stop_reason": "stop"}]}
    sample = {"id": 1, "epoch": 1, "input": "1 + 2", "messages": turns, "output": output}
    log = {"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}}
    Path("log.json").write_text(json.dumps(log | {"samples": [sample]}), "utf-8")
    harness("import", "suite", "log.json", "--out", "run")
    assert read_json("run/summary.json")["score"]["passed"] == 1
    assert not Path("run/suite/instructions.md").exists()
    holds_everywhere(harness, "run")
    built = api.build_suite(read_json("run/run.json")["suite"], None, cases)
    assert freeze(built).digest == read_json("run/run.json")["manifest"]
