"""Where a run goes, and what travel does to it."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import api
from tests.support.commands import grade_answers, right_answers, write_suite
from tests.support.servers import always, scripted_server


def git(*arguments):
    clean = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    subprocess.run(["git", *arguments], check=True, env=clean, capture_output=True)


def check_out_as_on_windows(folder):
    git("init")
    git("add", folder)
    Path(folder).rename("original")
    git("-c", "core.autocrlf=true", "checkout", "--", folder)


@pytest.fixture
def server():
    with scripted_server(always("yes")) as url:
        yield {"host": url}


@pytest.fixture
def suite():
    return api.build_suite("s", "Say yes.", [{"id": "a", "input": "one", "expected": "yes"}])


def test_git_leaves_the_line_ends_of_a_run_and_a_sweep_alone(harness, suite, server):
    api.run(suite, "openai:m", out="kept/run", **server)
    api.sweep(suite, ["openai:a", "openai:b"], out="kept/sweep", **server)
    check_out_as_on_windows("kept")
    harness("verify", "kept")


def test_converted_line_ends_are_named_with_a_remedy_that_works(harness):
    run = grade_answers(write_suite("s"), right_answers(), "run")
    (run / ".gitattributes").unlink()  # as the first release wrote it
    check_out_as_on_windows("run")
    (result,) = api.verify(run)
    assert len(result.findings) == 8
    assert all("only its line ends differ" in finding.problem for finding in result.findings)
    assert "`* -text`" in harness("report", run, status=1).stderr

    (run / ".gitattributes").write_text("* -text\n")
    for finding in result.findings:
        (run / finding.where).unlink()
    git("-c", "core.autocrlf=true", "checkout", "--", "run")
    harness("verify", run)


@pytest.mark.usefixtures("harness")
@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_attempts_that_start_in_one_second_each_get_a_folder(suite, monkeypatch, kind):
    moment = datetime.now(UTC)
    monkeypatch.setattr("harness.run.writer.datetime", SimpleNamespace(now=lambda _: moment))
    together, answer = threading.Barrier(3), always("yes")

    def answer_all_at_once(call):
        if call.body:
            together.wait(60)
        return answer(call)

    def attempt(url):
        if kind == "run":
            return api.run(suite, "openai:m", host=url).folder
        return api.sweep(suite, ["openai:a", "openai:b"], host=url)

    with scripted_server(answer_all_at_once) as url, ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(attempt, [url] * 3))) == 3
    assert all(result.ok for result in api.verify("results"))
