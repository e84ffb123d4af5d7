"""Runs, sweeps and bundles for the tests, and the edits that a careless or dishonest hand makes."""

import json
import subprocess
import sys
from pathlib import Path

from harness.run.checksums import file_digests, format_checksums
from tests.support.commands import CASES, grade_answers, invoke, right_answers, write_suite
from tests.support.servers import chat_reply, scripted_server

FIRST_RELEASE = Path(__file__).parents[1] / "samples/release-1/bundle"
WEAK = right_answers() | {"b2": {"total": 3, "even": True}, "c": "I cannot help with that."}


def two_runs(folder):
    """`strong` scores 5/5 and `weak` 3/5, in `folder`/runs."""
    suite = write_suite(folder / "suite")
    grade_answers(suite, right_answers(), folder / "runs" / "strong", name="strong")
    grade_answers(suite, WEAK, folder / "runs" / "weak", name="weak")
    return folder / "runs"


def served_sweep(folder):
    """Two levels behind a server that confirms nothing: `full` is always right, `small` never."""
    answers = {case["input"]: json.dumps(case["expected"]) for case in CASES}

    def reply(call):
        if not call.path.endswith("/chat/completions"):
            return 404, {}
        answer = answers.get(call.body["messages"][-1]["content"], "ready")
        return chat_reply(answer if call.body["model"] == "full" else "no")

    suite = write_suite(folder / "suite", toml="[settings]\nconstrain = false")
    with scripted_server(reply) as url:
        models = ("-m", "openai:full", "-m", "openai:small", "--host", url)
        invoke("sweep", suite, *models, "--out", folder / "levels")
    return folder / "levels"


def edit(path, old, new):
    text = Path(path).read_bytes().decode()
    assert old in text
    Path(path).write_bytes(text.replace(old, new, 1).encode())


def rewrite_checksums(bundle):
    """Innermost first, so that every list agrees with the files again."""
    for path in sorted(Path(bundle).rglob("SHA256SUMS"), key=lambda path: -len(path.parts)):
        digests = file_digests(path.parent)
        digests.pop("signature.dsse", None)
        path.write_bytes(format_checksums(digests).encode())


def run_script(bundle):
    """The bundle's own verify.py, with no installed package in reach."""
    command = [sys.executable, "-I", "-S", "verify.py"]
    return subprocess.run(command, cwd=bundle, capture_output=True, text=True, check=False)
