"""An export says what kind of run it is of, or is refused where the format cannot hold it."""

import json

import pytest

from harness import api
from tests.exchange.material import MIXED, graded, mixed_run
from tests.support.commands import CASES, read_json, write_lines, write_suite
from tests.support.grading import LIKELIHOOD, PERPLEXITY, QUESTIONS, TEXTS, scored_run


def provenance(run, to, folder):
    record = read_json(api.export_run(run, to, folder / "out"))
    if to == "inspect":
        return record["eval"]["metadata"]
    return record["evaluation_results"][0]["generation_config"]["additional_details"]


@pytest.mark.parametrize("to", ["inspect", "eee"])
@pytest.mark.parametrize(("cases", "toml"), [(QUESTIONS, LIKELIHOOD), (TEXTS, PERPLEXITY)])
def test_log_probabilities_are_refused_with_the_reason(harness, tmp_path, to, cases, toml):
    run = scored_run(tmp_path, cases, toml).folder
    refusal = harness("export", run, "--to", to, "-o", "out", status=2).stderr
    assert "gives log-probabilities" in refusal and "harness publish" in refusal
    assert not (tmp_path / "out").exists()


def test_nothing_is_imported_into_a_suite_that_scores_choices(harness):
    write_suite("s", QUESTIONS, None, LIKELIHOOD)
    log = write_lines("log.json", [{}])
    assert "method = likelihood" in harness("import", "s", log, status=2).stderr


@pytest.mark.parametrize("to", ["inspect", "eee"])
def test_a_sample_of_a_sealed_suite_is_marked_and_gives_no_salt_away(tmp_path, to):
    api.freeze(folder := write_suite(tmp_path / "s"), out=tmp_path / "m.json", seal=True)
    suite = api.load_suite(folder, sample=3)
    rows = [{"case": case, "text": MIXED[case]} for case in suite.cases.ids]
    facts = provenance(graded(suite, rows, tmp_path / "run"), to, tmp_path)
    assert (json.loads(facts["subset"])["sample"], facts["sealed"]) == (3, "true")
    written = "".join(path.read_text("utf-8") for path in (tmp_path / "out").rglob("*.json*"))
    assert not any(case.salt in written for case in suite.cases)


@pytest.mark.parametrize("to", ["inspect", "eee"])
def test_a_run_regraded_after_the_model_answered_says_so(tmp_path, to):
    earlier = mixed_run(tmp_path)
    mended = [CASES[0] | {"expected": {"total": 6, "even": True}}, *CASES[1:]]
    run = api.grade(write_suite(tmp_path / "sums", mended), earlier, out=tmp_path / "again")
    facts = provenance(run, to, tmp_path)
    assert json.loads(facts["reused"]) == {"records": 5, "regraded": 1}
    assert facts["frozen_first"] == "false"
