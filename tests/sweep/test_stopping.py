"""--stop-early, over a scripted server whose levels make exactly the mistakes that are wanted."""

import json
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.core.digest import digest_of
from harness.run.folder import Run
from harness.sweep.document import read_sweep
from tests.support.commands import invoke, read_json, read_lines, write_lines, write_suite
from tests.support.forgery import checksum, forge, forge_sweep, reseal, write_json
from tests.support.servers import scripted_server
from tests.sweep.test_sweep import FREE_TEXT, Models, findings, prose

CASES = [{"id": f"c{n}", "input": f"case {n}", "expected": "yes"} for n in range(100)]
ORDER = sorted((case["id"] for case in CASES), key=lambda case: digest_of([42, case]))
RULE = "--stop-early", "--margin", 0.15


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    suite = write_suite(tmp_path_factory.mktemp("suite"), CASES, None, FREE_TEXT)
    models = Models()
    with scripted_server(models) as url:

        def sweep(names, *options, target=suite, status=0):
            named = [word for name in names.split(",") for word in ("-m", f"openai:{name}")]
            return invoke("sweep", target, *named, "--host", url, *options, status=status)

        yield sweep, models, suite, url


@pytest.fixture
def sweep(served, harness):
    served[1].__init__()
    return served[0]


@pytest.fixture(scope="module")
def finished(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "sweep"
    return folder, served[0]("full,same,mixed,zero", *RULE, "--out", folder)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "copy")


def test_each_level_stops_at_the_first_certain_look(finished):
    levels = read_sweep(finished[0]).levels
    assert [level.stopped_after for level in levels] == [None, 64, None, 32]
    assert [level.score and level.score.passed for level in levels] == [90, None, 88, None]
    assert [v.comparison.verdict for v in levels[1:]] == ["equivalent", "equivalent", "worse"]
    records = read_lines(finished[0] / "openai-zero/records.jsonl")
    assert [record["case"] for record in records] == ORDER[:32]
    assert levels[3].comparison.right_to_wrong == sum(int(c[1:]) >= 10 for c in ORDER[:32])
    assert "no score: openai:same after 64 and openai:zero after 32 of" in prose(finished[1])
    assert "stopped after 32" in (finished[0] / "sweep.svg").read_text("utf-8")


def test_a_stopped_run_verifies_and_replays_but_has_no_score(finished, served, harness):
    run = Run(folder := finished[0] / "openai-same")
    assert (run.info.status, run.summary["score"]) == ("stopped", None)
    assert run.manifest.stopping.plain() == read_json(finished[0] / "sweep.json")["stopping"]
    assert all(result.ok for result in api.verify(finished[0]))
    assert findings(finished[0], replay=True, sample=3, host=served[3]) == ""
    assert "no score for the whole suite" in prose(harness("report", folder))
    harness("report", folder, "--min-score", 0.1, status=3)
    card = prose(harness("report", finished[0], "--card"))
    assert "openai:same stopped after 64 0 -10.9 to +10.9 -0 +0 within margin" in card
    harness("publish", finished[0], "-o", "site")
    harness("verify", "site")


def test_a_level_that_no_look_stops_is_complete(sweep):
    sweep("full,mixed", "--stop-early", "--out", "out")
    level = read_sweep(Path("out")).levels[1]
    assert (level.score.passed, level.stopped_after) == (88, None)
    found, ordinary = level.comparison, api.compare("out/openai-full", "out/openai-mixed")
    assert (found.verdict, found.right_to_wrong, found.wrong_to_right) == ("inconclusive", 5, 3)
    assert found.interval[0] < ordinary.interval[0] and found.interval[1] > ordinary.interval[1]


def test_pairs_and_repeats_stay_whole(sweep):
    paired = [case | {"pair": f"p{n // 2}"} for n, case in enumerate(CASES)]
    suite = write_suite("paired", paired, None, f"[settings]\nrepeats = 2\n{FREE_TEXT}")
    sweep("full,zero", *RULE, "--out", "out", target=suite)
    answered = [int(record["case"][1:]) for record in read_lines("out/openai-zero/records.jsonl")]
    assert (len(answered), len({n // 2 for n in answered})) == (128, 32)
    assert read_sweep(Path("out")).levels[1].stopped_after == 64


def test_an_interrupted_level_resumes_to_the_same_stop(sweep, served, finished):
    models = served[1]
    models.failing = "same", int(ORDER[40][1:])
    sweep("full,zero,same", *RULE, "--out", "out", status=3)
    models.failing = None
    sweep("full,zero,same", "--margin", 0.15, "--out", "out", "--resume", status=1)
    sweep("full,zero,same", *RULE, "--out", "out", "--resume")
    assert len(models.asked) == len(set(models.asked)) == 100 + 32 + 64
    resumed, unbroken = read_sweep(Path("out")).levels[2], read_sweep(finished[0]).levels[1]
    assert resumed.comparison == unbroken.comparison


def test_the_rule_can_be_frozen_beforehand(sweep, served, finished, harness):
    frozen = json.loads(harness("freeze", served[2], *RULE, "--no-seal", "--json").stdout)
    assert frozen["digest"] == read_sweep(finished[0]).manifest
    harness("verify", frozen["path"])
    refused = sweep("full,zero", "--margin", 0.3, target=frozen["path"], status=2)
    assert "margin of 0.15" in refused.stderr
    sweep("full,zero", "--out", "out", target=frozen["path"])
    found = read_sweep(Path("out"))
    assert (found.margin, found.levels[1].stopped_after) == (0.15, 32)


def test_a_rule_that_cannot_apply_is_refused(sweep, served, harness):
    harness("freeze", served[2], "-o", "plain.json")
    assert "without a rule" in sweep("full,zero", *RULE, target="plain.json", status=2).stderr
    assert "Add --stop-early" in harness("freeze", served[2], "--margin", 0.1, status=2).stderr
    assert "margin" in harness("freeze", served[2], "--stop-early", "--margin", 5, status=2).stderr
    Path("text.txt").write_text("Some words.")
    texts = "--cases", "text.txt", "--stop-early"
    assert "pass or fail" in harness("freeze", "perplexity", *texts, status=2).stderr
    assert "pass or fail" in sweep("full,zero", *texts, target="perplexity", status=2).stderr
    assert served[1].asked == []


def rewrite(run, change):
    write_lines(run / "records.jsonl", change(read_lines(run / "records.jsonl")))
    reseal(run)
    forge_sweep(run.parent)


def test_a_stop_before_the_rule_is_found(copy):
    rewrite(copy / "openai-same", lambda records: records[:32])
    assert f"stopped before its rule says: it lacks case {ORDER[32]}" in findings(copy)


def test_a_dropped_mistake_is_found(copy):
    rewrite(copy / "openai-zero", lambda records: records[:5] + records[6:])
    assert f"it lacks case {ORDER[5]}" in findings(copy)


def test_going_on_after_the_stop_is_found(copy):
    more = read_lines(copy / "openai-full/records.jsonl")
    rewrite(copy / "openai-zero", lambda r: r + [m for m in more if m["case"] in ORDER[32:64]])
    assert "it went on after its rule had stopped it" in findings(copy)


def test_the_reference_cannot_be_stopped(copy):
    forge(copy / "openai-full", lambda info: info.update(status="stopped"))
    checksum(copy)
    assert "openai-full: it is not a complete run" in findings(copy)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s["stopping"].update(seed=1), "not that of the manifest"),
        (lambda s: s.pop("stopping"), "not that of the manifest"),
        (lambda s: s["levels"][1].update(score=s["levels"][0]["score"]), "levels.1.score"),
        (lambda s: s["levels"][1].update(stopped_after=100), "stopped_after"),
        (lambda s: s["levels"][3]["comparison"].update(interval=[-0.1, 0.0]), "interval"),
    ],
)
def test_an_edit_of_the_document_is_found(edit, message, copy):
    edit(document := read_json(copy / "sweep.json"))
    write_json(copy / "sweep.json", document)
    checksum(copy)
    assert message in findings(copy)
