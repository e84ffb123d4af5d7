"""Another package adds to this one by entry points."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import api
from tests.support.commands import grade_answers, right_answers, write_suite
from tests.support.pages import ROOT

OTHERS = """
import json

from harness.api.extending import Log, Message, Transcript
from tests.support.faults import FaultyBackend


def faulty(model, options):
    return FaultyBackend(model=str(model))


def here(address, opener):
    backend = opener()
    backend.identity = backend.identity.but(build={"at": address})
    return backend


def ids(suite, manifest):
    return (f"{case.id}\\n" for case in suite.cases)


def score(run, out):
    out.write_text(str(run.headline.value))
    return out


def read(file, suite):
    if file.path.suffix != ".said":
        return None
    reply = Message(role="assistant", content=file.path.read_text())
    chats = {case.id: [*suite.messages(case), reply] for case in suite.cases}
    said = [Transcript(name, None, "theirs", name, 0, chat) for name, chat in chats.items()]
    return Log("their-tool", "1", said, keeps_tool_calls=True)
"""
ENTRY_POINTS = """
[harness.backends]
faulty = others:faulty
broken = others:absent
openai = others:faulty
[harness.clusters]
here = others:here
[harness.suite_exporters]
ids = others:ids
[harness.run_exporters]
score = others:score
[harness.importers]
said = others:read
[harness.suites]
gone = absent.package
"""


@pytest.mark.slow
def test_the_manuals_package_is_installed_and_its_backend_runs_its_suite(harness):
    shutil.copytree(ROOT / "docs/plugin", "parrot")
    pip = "pip install -q --no-deps --no-index --no-build-isolation --target site ./parrot"
    subprocess.run([sys.executable, "-m", *pip.split()], check=True)

    def installed(*arguments):
        env = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
        command = [sys.executable, "-m", "harness", *arguments, "--json"]
        return json.loads(subprocess.check_output(command, env=env))

    frozen = installed("freeze", "echoes")["path"]
    assert json.loads(Path(frozen).read_text())["source"] == {"bundled": "echoes"}
    summary = installed("run", frozen, "-m", "parrot:polly", "--out", "run")
    assert (summary["model"], summary["score"]["passed"]) == ("parrot:polly", 1)
    assert installed("verify", "run", "--replay")["results"][0]["replay"]["verdict"] == "identical"
    harness("verify", "run")  # where it is not installed


@pytest.fixture
def others(harness, monkeypatch):
    write_suite("sums")
    Path("site/others-1.dist-info").mkdir(parents=True)
    Path("site/others-1.dist-info/METADATA").write_text("Name: others\nVersion: 1\n")
    Path("site/others-1.dist-info/entry_points.txt").write_text(ENTRY_POINTS)
    Path("site/others.py").write_text(OTHERS)
    monkeypatch.syspath_prepend(Path("site").absolute())
    yield
    sys.modules.pop("others", None)


def test_a_cluster_is_chosen_by_its_address(others):
    identity = api.run("sums", "faulty:a:b", cluster="here://x").info.identity
    assert (identity.model, identity.build) == ("faulty:a:b", {"at": "here://x"})


def test_formats_are_added(others, harness):
    harness("export", "sums", "--to", "ids", "--limit", 2, "-o", "ids.txt")
    harness("export", grade_answers("sums", right_answers(), "run"), "--to", "score", "-o", "score")
    assert (Path("ids.txt").read_text(), Path("score").read_text()) == ("a1\na2\n", "1.0")
    Path("log.said").write_text('{"total": 0, "even": true}')
    run = api.import_run("sums", "log.said")
    assert (run.info.identity.runtime, run.headline.count.passed) == ("their-tool", 1)


def test_a_plugin_takes_no_built_in_name_and_a_broken_one_harms_only_itself(others):
    with pytest.raises(api.BadInput, match="needs a name and an address"):
        api.run("sums", "openai:m")
    with pytest.raises(api.BadInput, match=r"plugin 'broken' \(others:absent, in harness.backends"):
        api.run("sums", "broken:m")
    assert "gone" not in [suite["name"] for suite in api.list_suites()]
