"""A version and its errata are frozen with the suite, and reach neither a model nor a stranger."""

import json
from pathlib import Path

import pytest

from harness import api
from harness.suite.manifest import freeze
from tests.support.commands import CASES, grade_answers, read_json, right_answers, write_suite
from tests.support.versions import WHY, correct, errata

pytestmark = pytest.mark.usefixtures("harness")


def frozen(toml, cases=CASES):
    return freeze(api.load_suite(write_suite("suite", cases, toml=toml)))


def test_both_are_in_the_digest_and_in_no_request_and_add_nothing_when_absent():
    tomls = "", errata("2"), errata("3"), errata("2", ("c", WHY)), errata("2", ("c", "Another."))
    manifests = list(map(frozen, tomls))
    assert len({manifest.digest for manifest in manifests}) == len(tomls)
    assert all(manifest.cases == manifests[0].cases for manifest in manifests)
    assert not {"version", "errata"} & manifests[0].plain().keys()
    assert frozen("errata = []").digest == manifests[0].digest
    run = grade_answers(correct(), right_answers(), "run")
    assert "zeros" not in (run / "records.jsonl").read_text()
    assert read_json(run / "manifest.json")["errata"] == [{"case": "c", "reason": WHY}]
    assert api.verify(run)[0].ok


@pytest.mark.parametrize(
    "toml",
    [
        errata(2, (1, "A slip."), (2, "A slip.")),
        errata("2", ([1, "2"], "A slip.")),
        errata("2", ("1", " A\r\n slip. "), ("2", "A slip.")),
    ],
)
def test_numbers_lists_and_wrapped_lines_are_the_same_as_plain_text(toml):
    rows = [{key: case[key] for key in ("input", "expected")} for case in CASES]
    plain = errata("2", ("1", "A slip."), ("2", "A slip."))
    assert frozen(toml, rows).digest == frozen(plain, rows).digest


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        (errata("2", ("c", "  ")), "should say why"),
        (errata("2", {"case": "c"}), "needs a reason"),
        (errata("2", {"reason": WHY}), "needs either a case, or part"),
        (errata("2", {"part": "cases", "reason": WHY}), "'prompt', 'grading' or 'settings'"),
        (errata("2", {"case": "c", "digest": "sha256:0"}), "has only a reason"),
        (errata("final"), "a number that orders it"),
        ('[[errata]]\ncase = "c"\nreason = "Why."', 'Put version = "2" in the first line'),
        ('[settings]\nseed = 1\nversion = "2"', r"below \[settings\].*first line"),
        ('[[errata]]\ncase = "c"\nreason = "Why."\nversion = 2', r"below \[errata\]"),
    ],
)
def test_a_faulty_one_is_refused_with_the_cure(toml, said):
    with pytest.raises(api.BadInput, match=said):
        frozen(toml)


def test_an_erratum_that_changes_after_the_freeze_is_drift(harness):
    assert "sums-v2.json" in harness("freeze", correct(), "--no-seal").stdout
    correct(("c", "Another."))
    assert "its errata have changed" in harness("verify", "manifests", status=1).stdout


def test_a_sealed_manifest_has_no_reason_and_a_part_of_the_suite_only_its_own():
    entries = (
        ("c", WHY),
        ("a1", "Four."),
        ("gone", "Like c."),
        {"part": "grading", "reason": "As c."},
    )
    path = api.freeze(correct(*entries))
    sealed = json.loads(path.read_text())["errata"]
    assert [sorted(each) for each in sealed] == [["case", "digest"]] * 3 + [["digest", "part"]]
    whole = grade_answers(path, right_answers(), "whole")
    assert WHY in (whole / "suite/suite.toml").read_text()
    for suite, out in (("suite", "part"), (whole, "part of a run")):
        part = grade_answers(suite, right_answers(CASES[:2]), out, "--limit", 2)
        texts = "".join(file.read_text() for file in part.rglob("*.*") if file.is_file())
        told = [reason for reason in (WHY, "Four.", "Like c.", "As c.") if reason in texts]
        assert told == ["Four."]
        assert read_json(part / "manifest.json")["errata"] == sealed
    assert all(result.ok for result in api.verify([path, whole, "part", "part of a run"]))
    Path("suite/seal.key").unlink()
    assert read_json(api.freeze("suite", out="again.json"))["errata"][0] != sealed[0]


def test_another_file_of_cases_gets_none_of_the_errata_of_the_suite_s_own():
    other = write_suite("other") / "cases.jsonl"
    assert api.load_suite(correct(), cases=other).config.errata == []
