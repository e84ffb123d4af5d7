"""Nothing leaks, no stranger's code runs and no file is lost, whichever command is used."""

import hashlib
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from tests.support.commands import (
    CASES,
    grade_answers,
    read_json,
    right_answers,
    write_lines,
    write_suite,
)

KEY = "sk-" + "madeup" * 5
MARKS = 'open("RAN", "w").close()\n'
GENERATES = """
def generate(params):
    for n, answer in enumerate(["Oslo", "HELD-OUT"]):
        yield {"id": f"q{n}", "input": f"Question {n}", "expected": answer}
"""


@pytest.fixture
def downloaded(harness):
    """A bundle's run, whose rules.py leaves a mark."""
    grade_answers(write_suite("suite", rules=MARKS), right_answers(), "run")
    harness("publish", "run", "-o", "site", "--trust-code")
    Path("RAN").unlink()
    return Path("site/runs/sums/run")


def test_code_that_came_with_results_runs_only_when_trusted(harness, downloaded):
    manifest, suite = downloaded / "manifest.json", downloaded / "suite"
    shutil.copytree(suite, "copied")
    responses = "--responses", "run.responses.jsonl", "--name", "m"
    for command in (
        ("check", suite),
        ("check", "copied"),
        ("check", downloaded),
        ("freeze", suite),
        ("grade", manifest, *responses),
        ("grade", suite, "--limit", 1, *responses),
        ("import", manifest, "log.json"),
        ("run", manifest, "-m", "absent.gguf"),
        ("sweep", suite, "-m", "absent.gguf"),
        ("export", "copied", "--to", "kaggle", "-o", "task.py"),
    ):
        assert "--trust-code" in harness(*command, status=2).stderr, command
    with pytest.raises(api.BadInput, match="came with results"):
        api.load_suite(suite)
    assert not Path("RAN").exists()
    harness("grade", manifest, *responses, "--trust-code")
    assert Path("RAN").exists()


def test_a_runs_manifest_cannot_vouch_for_code_that_lies_elsewhere(harness, downloaded):
    stored = read_json(manifest := downloaded / "manifest.json")
    manifest.write_text(json.dumps(stored | {"source": {"path": "../../../../suite"}}))
    assert "--trust-code" in harness("run", manifest, "-m", "absent.gguf", status=2).stderr
    assert not Path("RAN").exists()


KNOWS = """
def expected(case):
    return {"q0": "Oslo", "q1": "HELD-OUT"}[case["id"]]
"""
OPEN_CASE = {"id": "q0", "input": "Question 0", "expected": "Oslo"}


@pytest.mark.parametrize(
    ("code", "toml", "options"),
    [
        (GENERATES, "", ["--limit", 1]),
        (GENERATES, "", ["--cases", "suite/open.jsonl"]),
        (GENERATES, '[cases]\nfile = "open.jsonl"', []),
        (KNOWS, '[cases]\nfile = "open.jsonl"', []),
    ],
)
def test_the_code_of_a_sealed_suite_is_shared_only_when_its_author_allows_it(
    harness, code, toml, options
):
    suite = write_suite("suite", None, None, toml, rules=code)
    write_lines(suite / "open.jsonl", [OPEN_CASE])
    harness("freeze", suite)
    grade_answers(suite, {"q0": "Oslo"}, "part", *options)
    publish = "publish", "part", "--trust-code", "-o", "site"
    export = "export", suite, *options, "--to", "kaggle", "-o", "task.py"
    for command in (publish, export):
        assert "--allow rules.py" in harness(*command, status=1).stderr
    assert not Path("site").exists() and not Path("task.py").exists()
    harness("report", "part", "--html", "out/page.html")
    for to in ("inspect", "eee"):
        harness("export", "part", "--trust-code", "--to", to, "-o", "out")
    written = [path.read_text("utf-8") for path in Path("out").rglob("*.*") if path.is_file()]
    assert len(written) >= 3 and "HELD-OUT" not in "".join(written)
    harness(*publish, "--allow", "rules.py")


def _guessed(manifest, answer):
    return hashlib.sha256(json.dumps(answer).encode()).hexdigest() in Path(manifest).read_text()


def test_a_manifest_is_open_only_if_its_cases_are_public_or_that_is_asked(harness):
    suite = write_suite("suite", [{"id": "q", "input": "Mood?", "expected": "happy"}], None)
    harness("freeze", suite, "-o", "sealed.json")
    harness("freeze", suite, "-o", "open.json", "--no-seal")
    assert (_guessed("sealed.json", "happy"), _guessed("open.json", "happy")) == (False, True)
    harness("freeze", "payment-verification", "-o", "bundled.json")
    assert "sealed" not in read_json("bundled.json")
    harness("verify", "sealed.json", "open.json", "bundled.json")


def test_own_cases_under_a_bundled_suites_rules_are_sealed_too(harness):
    mine = [{"id": "a", "input": "Ferry times?", "expected": []}]
    harness(
        "freeze", "everyday-tools", "--cases", write_lines("mine.jsonl", mine), "-o", "mine.json"
    )
    assert read_json("mine.json")["sealed"] and Path("mine.jsonl.seal.key").exists()
    harness("verify", "mine.json")


@pytest.mark.parametrize("secret", [KEY, "/home/someone"])
def test_every_way_to_share_makes_the_same_scan(harness, secret):
    cases = [CASES[-1] | {"id": f"in {secret}"}]
    grade_answers(write_suite("suite", cases), right_answers(cases), "run")
    for *command, out in (
        ("publish", "run", "-o", "site"),
        ("report", "run", "--html", "page.html"),
        ("export", "run", "--to", "eee", "-o", "store"),
        ("export", "run", "--to", "inspect", "-o", "logs"),
        ("export", "suite", "--to", "kaggle", "-o", "task.py"),
        ("freeze", "suite", "-o", "manifest.json"),
    ):
        assert "looks private" in harness(*command, out, status=1).stderr, command
        assert not Path(out).exists()
        harness(*command, out, "--allow", secret[:8])


def test_an_output_replaces_only_an_earlier_one(harness):
    run = grade_answers(write_suite("suite"), right_answers(), "run")
    harness("freeze", "suite", "-o", "manifest.json")
    Path("mine.csv").write_text("model,case,text\nm,a1,4\n")
    Path("text.txt").write_text("The ferry leaves at seven.\n")
    for name in ("suite/instructions.md", "manifest.json", "mine.csv", "text.txt", "run/run.json"):
        before = Path(name).read_bytes()
        harness("show", run, "-o", name, status=2)
        assert Path(name).read_bytes() == before
    assert "as its own" in harness("show", run, "-o", "suite/cases.csv", status=2).stderr
    for name in 2 * ("out.md", "out.csv", "out.json", "out.txt", "suite/report.md"):
        harness("report", run, "-o", name)


def test_an_output_is_what_its_suffix_says(harness):
    run = grade_answers(write_suite("suite"), right_answers(), "run")
    for *command, name in (
        ("show", run, "-o", "figure.png"),
        ("report", run, "-o", "table.xlsx"),
        ("report", run, "--json", "-o", "table.csv"),
        ("report", run, "--html", "page.pdf"),
        ("export", "suite", "--to", "kaggle", "-o", "task.json"),
    ):
        assert "a name that ends in" in harness(*command, name, status=2).stderr
        assert not Path(name).exists()


def test_what_a_killed_process_left_does_not_hold_its_folder(harness):
    Path("run/.partial-abc").mkdir(parents=True)
    grade_answers(write_suite("suite"), right_answers(), "run")
    assert not list(Path("run").glob(".partial-*"))
    harness("verify", "run")


@pytest.mark.slow
@pytest.mark.parametrize("models", [["ollama:one"], ["ollama:one", "ollama:two"]])
def test_a_command_in_which_no_model_starts_leaves_nothing(harness, models):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{closed.getsockname()[1]}"
        named = (word for model in models for word in ("-m", model))
        harness("run", write_suite("suite"), *named, "--host", host, status=3)
    assert not Path("results").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
@pytest.mark.parametrize(("most", "file"), [(100, "suite.toml"), (20_000, "records.jsonl")])
def test_a_full_disk_names_the_file(harness, most, file):
    grade_answers(write_suite("suite"), dict.fromkeys(right_answers(), "x" * 9000), "first")
    limited = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({most}, {most}));"
        "from harness.cli import main; main()"
    )
    command = (
        "grade",
        "suite",
        "--responses",
        "first.responses.jsonl",
        "--name",
        "m",
        "--out",
        "run",
    )
    done = subprocess.run(
        [sys.executable, "-Bc", limited, *command], capture_output=True, text=True
    )
    assert done.returncode == 3
    assert f"{file}: File too large." in done.stderr
    assert "Errno" not in done.stderr and ".partial" not in done.stderr
