"""Whatever stops a run, no finished record is lost, no score shows, and resuming ends the same."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from harness import api
from harness.api.suites import frozen
from harness.base.errors import BadInput, InfrastructureError, Mismatch
from harness.run.writer import RunWriter
from harness.runner.attempt import Attempt, run_attempt
from tests.support.commands import (
    CASES,
    IN_QUARTERS,
    read_json,
    read_lines,
    write_lines,
    write_suite,
)
from tests.support.faults import FaultyBackend

RUN = Path("run")


@pytest.fixture(autouse=True)
def suite(harness):
    return write_suite("suite")


def attempt(backend=None, folder=RUN, resume=True):
    return run_attempt(Attempt(*frozen("suite"), Path(folder), resume), backend or FaultyBackend())


def stop_after(answers, **fault):
    with pytest.raises((InfrastructureError, KeyboardInterrupt)):
        attempt(FaultyBackend(answers, **fault))


def in_a_child(prepare):
    """The wait status of a forked attempt: 0 complete, 3 stopped, else the signal."""
    if (child := os.fork()) == 0:
        status = 1
        try:
            prepare()
            attempt()
            status = 0
        except InfrastructureError:
            status = 3
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def assert_resumes_to_an_unbroken_run(harness):
    path = RUN / "records.jsonl"
    finished = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
    if path.exists() and read_json(RUN / "run.json")["status"] != "complete":
        assert json.loads(harness("report", RUN, "--json", status=3).stdout)["score"] is None
    backend = FaultyBackend()
    attempt(backend)
    assert path.read_bytes().startswith(finished)
    assert len(backend.asked) == len(CASES) - len(finished.splitlines())
    attempt(folder="unbroken")
    assert read_json(RUN / "summary.json") == read_json("unbroken/summary.json")
    harness("verify", RUN)


@pytest.mark.parametrize("fault", [InfrastructureError("It died."), KeyboardInterrupt()])
def test_a_dead_runtime_or_ctrl_c_is_recorded_and_resumable(harness, fault):
    stop_after(2, fault=fault)
    harness("verify", RUN, status=3)
    assert_resumes_to_an_unbroken_run(harness)
    assert [stop["answered"] for stop in read_json(RUN / "run.json")["interruptions"]] == [2]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_sigkill_at_every_step_on_disk(harness):
    def die_at(moment):
        steps = count()

        def step(*_):
            if next(steps) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = step
        changes = ("os.rename", "os.truncate")
        sys.addaudithook(lambda event, _: step() if event in changes else None)

    attempt(folder="unbroken")
    for moment in count():
        status = in_a_child(lambda: die_at(moment))  # noqa: B023
        assert status in (0, -signal.SIGKILL)
        assert_resumes_to_an_unbroken_run(harness)
        RUN.rename(f"run-{moment}")
        if status == 0:
            break
    assert moment > len(CASES) + 10


def test_a_torn_last_line_is_dropped(harness):
    stop_after(3)
    with (RUN / "records.jsonl").open("ab") as file:
        file.write('{"case": "b2", "text": "é'.encode()[:-1])
    assert_resumes_to_an_unbroken_run(harness)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_full_disk_stops_the_run_in_the_middle_of_a_line(harness):
    assert in_a_child(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2700, 2700))) == 3
    assert not (RUN / "records.jsonl").read_bytes().endswith(b"\n")
    assert_resumes_to_an_unbroken_run(harness)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_real_model_resumes_to_the_same_generations(harness, gguf, stop):
    write_suite(
        "suite", CASES[:4], toml="[settings]\ntemperature = 0.8\nmax_tokens = 8\nrepeats = 5"
    )
    command = ["run", "suite", "-m", str(gguf("Q4_0")), "--threads", "1"]
    with subprocess.Popen(
        [sys.executable, *IN_QUARTERS, *command],
        stdout=subprocess.PIPE,
    ) as process:
        while not any(path.stat().st_size for path in Path().glob("results/*/[!.]*/records.jsonl")):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
        assert process.stdout.read() == b""
    assert process.returncode == (3 if stop == signal.SIGINT else -stop)

    harness(*command, "--resume")
    harness(*command, "--out", "unbroken")
    (resumed,) = Path("results/sums").iterdir()
    assert len(read_json(resumed / "run.json")["interruptions"]) == 1
    assert logprobs(resumed) == logprobs(Path("unbroken"))


def logprobs(run):
    rows = read_lines(run / "records.jsonl")
    return {(row["case"], row["repeat"]): row["generation"]["logprobs"] for row in rows}


def test_resuming_after_the_gold_changed_is_refused(harness):
    stop_after(2)
    write_lines("suite/cases.jsonl", [*CASES[:4], CASES[4] | {"expected": CASES[0]["expected"]}])
    result = harness("run", "suite", "-m", "never-opened.gguf", "--out", RUN, "--resume", status=1)
    assert "cases.c.expected" in result.stderr


@pytest.mark.parametrize("change", [{"weights": "w2"}, {"runtime_version": "2"}])
def test_resuming_on_other_weights_or_another_runtime_is_refused(change):
    stop_after(2)
    with pytest.raises(Mismatch, match=next(iter(change))):
        attempt(FaultyBackend(**change))
    assert len(read_lines(RUN / "records.jsonl")) == 2


def test_resuming_on_edited_records_is_refused():
    stop_after(4)
    path = RUN / "records.jsonl"
    path.write_text(path.read_text().replace('"malformed"', '"correct"'))
    with pytest.raises(Mismatch, match="case b2"):
        attempt()


def test_a_run_is_never_overwritten_and_has_one_writer():
    stop_after(2)
    with pytest.raises(BadInput, match="never overwritten"):
        attempt(resume=False)
    with RunWriter(RUN), pytest.raises(BadInput, match="Another process"):
        attempt()
    with pytest.raises(BadInput, match="in use"):
        attempt(folder="suite")


CRASHING_RULES = """import os
def assess(case, answer):
    assert case["id"] < "b" or not os.path.exists("broken")
    return {}
"""


def test_when_rules_crash_the_generation_is_kept_and_the_run_stops(harness):
    write_suite("suite", rules=CRASHING_RULES)
    checked = frozen("suite")  # rules that crash on an expected answer never get this far
    Path("broken").touch()
    with pytest.raises(InfrastructureError, match=r"rules\.py, line 3 .* case b1"):
        run_attempt(Attempt(*checked, RUN), FaultyBackend())
    last = read_lines(RUN / "records.jsonl")[-1]
    assert (last["generation"]["text"], last.get("grade")) == ('{"total": 1, "even": false}', None)

    Path("broken").unlink()
    backend = FaultyBackend()
    attempt(backend)
    assert len(backend.asked) == 2
    assert api.verify(RUN, trust_code=True)[0].ok


def test_a_stored_interruption_names_no_host_or_folder():
    message = f"No reply from http://lab-pc:11434/api or lab-pc:80 on {Path.home()}/ann/m.gguf."
    stop_after(1, fault=InfrastructureError(message))
    (stop,) = read_json(RUN / "run.json")["interruptions"]
    assert stop["reason"] == "No reply from the server or the server on m.gguf."


def test_a_new_run_has_todays_diagnostics_and_a_resumed_one_keeps_its_own(harness):
    write_suite("suite", toml='[grading.fields]\ntotal = "number"')
    suite, manifest = frozen("suite")
    with pytest.raises(InfrastructureError):
        run_attempt(Attempt(replace(suite, frozen_diagnostics=1), manifest, RUN), FaultyBackend(2))
    assert (attempt().info.diagnostics, attempt(folder="new").info.diagnostics) == (1, 2)
    harness("verify", RUN, "new")
