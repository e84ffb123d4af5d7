"""The real Inspect reads our logs, and we read the logs that it writes."""

import json
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from playwright.sync_api import expect, sync_playwright

from harness import api
from harness.base import limits
from harness.exchange.matching import Matcher
from harness.exchange.transcripts import read_log
from tests.exchange.material import (
    INSTRUCTIONS,
    MIXED,
    OUTCOMES,
    TWINS,
    grades,
    lettered_run,
    mixed_run,
    records,
    right_run,
    ruled_run,
    shaped_suites,
    texts,
    warnings,
)
from tests.exchange.peers import run_peer
from tests.support.commands import CASES, read_json, write_suite
from tests.support.runtimes import missing

SETTINGS = {"temperature": 0, "seed": 42, "max_tokens": 256}


def order(kind, cases=CASES, *, ids=True, changes=None, **more):
    replies = {case["input"]: {"text": MIXED[case["id"]], "stop": "stop"} for case in CASES}
    replies["2 + 2"]["thinking"], replies["0 + 0"]["stop"] = "Two and two.", "max_tokens"
    return {
        "format": kind,
        "instructions": INSTRUCTIONS + "\n",
        "samples": [{"input": c["input"], "id": c["id"] if ids else None} for c in cases],
        "replies": replies | (changes or {}),
        "config": SETTINGS,
    } | more


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    """Everything that is asked of Inspect, in one process since it is slow to import."""
    folder = tmp_path_factory.mktemp("inspect")
    suites = shaped_suites()
    runs = {name: right_run(suite, folder / name) for name, suite in suites.items()}
    runs["mixed"], suites["mixed"] = mixed_run(folder), folder / "sums"
    runs["ruled"], suites["ruled"] = ruled_run(folder), folder / "ruled"
    runs["lettered"], suites["lettered"] = lettered_run(folder), folder / "lettered"
    exported = {n: api.export_run(run, "inspect", folder / f"{n}-logs") for n, run in runs.items()}
    failures = {
        "2 + 2": {"error": "503 from http://127.0.0.1:9"},
        "2 + 3": {"text": "The prompt is too long.", "stop": "model_length"},
        "7 - 6": {"text": "Blocked.", "stop": "content_filter"},
    }
    write = {
        "json": order("json"),
        "eval": order("eval"),
        "unnamed": order("eval", TWINS[::-1], ids=False, epochs=2, config={"temperature": 1}),
        "failures": order("eval", changes=failures),
        "reference": order("eval", CASES[4:], changes={"0 + 0": {"text": "attachment://x"}}),
    }
    read = {name: path.parent for name, path in exported.items()}
    report = run_peer(
        "run_inspect.py", folder, {"read": read, "write": write, "view": read["mixed"]}
    )
    return SimpleNamespace(folder=folder, suites=suites, runs=runs, exported=exported, **report)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mixed", "tools", "steps", "ruled", "lettered"])
def test_inspect_reads_our_log_and_what_it_saves_imports_unchanged(inspect, name, tmp_path):
    Draft202012Validator(inspect.schema).validate(read_json(inspect.exported[name]))
    saved = inspect.folder / f"{name}.eval"
    run = api.import_run(inspect.suites[name], saved, out=tmp_path / "run").folder
    assert grades(run) == grades(inspect.runs[name])
    for job, record in records(inspect.runs[name]).items():
        for key in ("earlier", "request", "generation"):
            assert records(run)[job].get(key) == record.get(key)
    assert warnings(run) == ""


@pytest.mark.slow
def test_inspect_sees_partial_credit_accepted_answers_and_choices(inspect):
    header, log = inspect.read["ruled"].values()
    mean = read_json(inspect.runs["ruled"] / "summary.json")["measures"]["partial_credit"]["mean"]
    assert header["results"]["scores"][-1]["metrics"]["mean"]["value"] == mean
    samples = {sample["id"]: sample for sample in log["samples"]}
    assert samples["date"]["scores"]["partial_credit"]["value"] == round(5 / 6, 6)
    assert len(samples["date"]["target"]) == 2
    assert '"regex"' in header["eval"]["metadata"]["grading"]
    first = inspect.read["lettered"]["log"]["samples"][0]
    assert (first["choices"], first["target"], len(first["messages"])) == (["ice", "fire"], "B", 5)


@pytest.mark.slow
def test_inspect_sees_our_scores_interval_and_provenance(inspect):
    header, log = inspect.read["mixed"].values()
    summary = read_json(inspect.runs["mixed"] / "summary.json")
    metrics = {
        score["name"]: [metric["value"] for metric in score["metrics"].values()]
        for score in header["results"]["scores"]
    }
    assert metrics == {
        "harness": [0.2, *summary["score"]["interval"]],
        "check_total": [0.2],
        "check_even": [0.4],
    }
    assert header["eval"]["metadata"]["harness_manifest"] == summary["manifest"]
    assert header["eval"]["metadata"]["origin"] == "elsewhere"
    assert header["stats"]["model_usage"]["lab/model"]["total_tokens"] == 125
    assert {s["id"]: s["output"]["completion"] for s in log["samples"]} == MIXED
    assert "".join(s["scores"]["harness"]["value"] for s in log["samples"]) == "CIIII"


@pytest.mark.slow
def test_inspects_viewer_opens_our_log(inspect):
    def serve(route):  # from the folder that Inspect bundled; no request leaves the browser
        url = urlsplit(route.request.url)
        path = inspect.folder / "viewer" / unquote(url.path).lstrip("/")
        found = url.hostname == "127.0.0.1" and path.is_file()
        route.fulfill(**{"path": path} if found else {"status": 404})

    chromium = shutil.which("chromium") or missing("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, errors = browser.new_page(viewport={"width": 1500, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.route("**/*", serve)
        page.goto(f"http://127.0.0.1/index.html#/logs/{inspect.exported['mixed'].name}")
        expect(page.get_by_text("lab/model").first).to_be_visible(timeout=90_000)
        page.get_by_text("7 - 5").first.dblclick(timeout=90_000)
        expect(page.get_by_text(INSTRUCTIONS).first).to_be_visible(timeout=90_000)
        assert errors == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["json", "eval"])
def test_a_log_that_inspect_wrote_is_regraded(inspect, harness, kind):
    harness("import", inspect.suites["mixed"], inspect.written[kind], "--out", "run")
    assert texts("run") == MIXED
    assert [grades("run")[case, 0]["outcome"] for case in MIXED] == OUTCOMES
    assert records("run")["a1", 0]["generation"]["thinking"] == "Two and two."
    info = read_json("run/run.json")
    assert (info["origin"], info["identity"]["runtime_version"]) == ("elsewhere", "0.3.298")
    assert (info["identity"]["model"], warnings("run")) == ("mockllm/model", "")
    harness("verify", "run")


@pytest.mark.slow
def test_samples_without_our_ids_are_matched_by_prompt_and_epoch(inspect, harness):
    arguments = write_suite("twins", TWINS), inspect.written["unnamed"], "--name", "hosted"
    assert "repeat must be below 1" in harness("import", *arguments, status=2).stderr
    harness("import", *arguments, "--set", "repeats=2", "--out", "run")
    assert texts("run") == {"a1": MIXED["a1"], "a2": MIXED["a2"], "twin": MIXED["a1"]}
    assert len(records("run")) == 6
    assert "several cases share" in warnings("run")
    assert "sets temperature to 0.0, and Inspect asked for 1.0" in warnings("run")


@pytest.mark.slow
def test_errors_and_rejected_requests_leave_the_run_incomplete(inspect, harness):
    arguments = inspect.suites["mixed"], inspect.written["failures"], "--out", "r"
    assert "Left out 3" in harness("import", *arguments, status=3).stdout
    assert sorted(texts("r")) == ["b2", "c"]
    assert "Left out 3 of the conversations as failed" in warnings("r")
    assert "127.0.0.1" not in Path("r/run.json").read_text(encoding="utf-8")


@pytest.mark.slow
def test_text_that_inspect_moved_into_an_attachment_is_restored(inspect, harness):
    harness("import", write_suite("one", CASES[4:]), inspect.written["reference"], "--out", "run")
    assert texts("run") == {"c": "attachment://x"}


@pytest.mark.slow
def test_a_changed_prompt_is_refused_with_the_difference(inspect, harness):
    suite = write_suite("changed", [CASES[0] | {"input": "2 + 2 "}, *CASES[1:]])
    error = harness("import", suite, inspect.written["eval"], "--out", "run", status=2).stderr
    assert 'case a1 in message 2 (expected "user: 2 + 2 "; observed "user: 2 + 2")' in error
    assert not Path("run").exists()


@pytest.mark.slow
def test_a_changed_tool_call_is_a_changed_prompt(inspect, tmp_path):
    log = read_json(inspect.exported["tools"])
    log["samples"][0]["messages"][2]["tool_calls"][0]["arguments"]["invoice"] = "another"
    (tmp_path / "log.json").write_text(json.dumps(log), encoding="utf-8")
    with pytest.raises(api.BadInput, match="in message 3"):
        api.import_run(inspect.suites["tools"], tmp_path / "log.json", out=tmp_path / "run")


@pytest.mark.slow
def test_two_attempts_are_never_merged(inspect, harness):
    logs = inspect.written["failures"], inspect.written["eval"]
    assert "too many" in harness("import", inspect.suites["mixed"], *logs, status=2).stderr


@pytest.mark.slow
def test_a_later_log_version_is_refused_by_name(inspect, harness):
    log = read_json(inspect.written["json"]) | {"version": 3}
    Path("log.json").write_text(json.dumps(log), encoding="utf-8")
    assert "of version 3" in harness("import", inspect.suites["mixed"], "log.json", status=2).stderr


@pytest.mark.parametrize("limit", ["LINE_BYTES", "TABLE_FILE_BYTES"])
def test_an_archive_is_bounded_by_its_unpacked_size(harness, monkeypatch, limit):
    with zipfile.ZipFile("big.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 2 * limits.MIB)
    monkeypatch.setattr(limits, limit, limits.MIB)
    error = harness("import", write_suite("sums"), "big.eval", status=2).stderr
    assert "unpacks to more than the limit of 1 MiB" in error


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["json", "eval"])
@given(place=st.floats(0, 1), junk=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_log_is_read_or_refused_but_never_crashes(inspect, kind, place, junk, cut):
    data = Path(inspect.written[kind]).read_bytes()
    at = int(place * len(data))
    damaged = inspect.folder / "damaged"
    damaged.write_bytes(data[:at] + junk + (b"" if cut else data[at + len(junk) :]))
    matcher = Matcher(suite := api.load_suite(inspect.suites["mixed"]))
    try:
        matcher.add(read_log(damaged, suite))
        assert len(matcher.rows()) <= len(CASES)
    except api.BadInput as error:
        assert "damaged" in str(error)
