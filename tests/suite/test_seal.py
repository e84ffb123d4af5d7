"""A sealed manifest can be posted before its cases: it binds them and gives no answer away."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

from harness import api
from harness.core.digest import digest_of
from harness.suite.manifest import freeze
from tests.support.commands import grade_answers, read_json, right_answers, write_suite

LABELS = ("happy", "angry")
CASES = [
    {"id": "1", "input": "good", "expected": "happy"},
    {"id": "2", "input": "late", "expected": "angry", "accept": ["happy"]},
    {"id": "3", "input": "broken", "expected": "angry"},
]
# Its baseline is the number of cases that expect "angry".
RULES = 'BASELINE = "gloom"\n\ndef expected(case):\n    return NotImplemented\n'
COUNTING = RULES.replace(
    "NotImplemented", '"angry" if case["expected"] == "angry" else NotImplemented'
)


def moods(cases=CASES, folder="suite", **files):
    return write_suite(folder, cases, None, **files)


def digests(manifest):
    return set(re.findall("sha256:[0-9a-f]{64}", json.dumps(manifest)))


def guessed(manifest):
    """The digests of `manifest` that give answers away to one who has all but those."""
    tried = []
    for answers in product(LABELS, repeat=len(CASES)):
        cases = [case | {"expected": a} for case, a in zip(CASES, answers, strict=True)]
        guess = freeze(api.load_suite(moods(cases, "guess", rules=COUNTING)))
        plain = {digest_of(value) for value in (*answers, list(answers), answers.count("angry"))}
        tried.append(digests(guess.plain()) | plain)
    return digests(manifest) & (set.union(*tried) - set.intersection(*tried))


def test_trying_every_label_finds_the_answers_of_a_plain_manifest_and_none_of_a_sealed_one(harness):
    moods(rules=COUNTING)
    harness("freeze", "suite", "--no-seal", "-o", "plain.json")
    plain = read_json("plain.json")
    assert {plain["digest"], plain["parts"]["grading"]} <= guessed(plain)

    harness("freeze", "suite", "-o", "sealed.json")
    sealed, text = read_json("sealed.json"), Path("sealed.json").read_text()
    assert guessed(sealed) == set()
    assert not digests(sealed) & set(map(digest_of, LABELS))
    assert len({case["expected"] for case in sealed["cases"]}) == len(CASES)
    salts = [case.salt for case in api.load_suite("suite").cases]
    for private in (*LABELS, *salts, Path("suite/seal.key").read_text().strip()):
        assert private not in text


def test_nothing_but_digests_differs_between_the_sealed_manifests_of_other_answers(harness):
    def outline(cases):
        harness("freeze", moods(cases, rules=COUNTING), "--seal", "-o", "m.json")
        return re.sub("sha256:[0-9a-f]{64}", "", Path("m.json").read_text())

    assert outline(CASES) == outline([case | {"expected": "happy"} for case in CASES])


def test_it_is_partly_checked_until_the_cases_and_the_secret_are_out(harness):
    harness("freeze", moods(), "--seal", "-o", "m.json")
    shutil.move("suite", "private")
    assert "may not be out yet" in harness("verify", "m.json", status=1).stdout
    shutil.copytree("private", "suite", ignore=shutil.ignore_patterns("seal.key"))
    [result] = api.verify("m.json")
    assert (result.status, "seal.key" in result.unchecked[0]) == ("partial", True)
    assert "seal.key" in harness("run", "m.json", status=2).stderr
    shutil.copy("private/seal.key", "suite")
    harness("verify", "m.json")


@pytest.mark.parametrize(
    ("cases", "found"),
    [
        ([*CASES[:2], CASES[2] | {"expected": "happy"}], "case 3: its expected answer has changed"),
        (CASES[1:], "case 1: it is missing from the suite"),
    ],
)
def test_a_changed_case_is_named_and_nothing_else(harness, cases, found):
    harness("freeze", moods(), "--seal", "-o", "m.json")
    moods(cases)
    assert [f"{f.where}: {f.problem}" for f in api.verify("m.json")[0].findings] == [found]


def test_another_secret_is_one_finding_and_a_damaged_one_is_refused(harness):
    harness("freeze", moods(), "--seal", "-o", "m.json")
    Path("suite/seal.key").write_text("0" * 64 + "\r\n")
    assert [finding.where for finding in api.verify("m.json")[0].findings] == ["seal.key"]
    Path("suite/seal.key").write_text("password")
    assert "Restore it" in harness("freeze", "suite", "--seal", status=2).stderr


def test_sealing_again_keeps_the_secret_and_an_earlier_plain_manifest(harness):
    harness("freeze", moods(), "-o", "plain.json")
    first = harness("freeze", "suite", "--seal").stdout
    assert harness("freeze", "suite", "--seal").stdout == first == harness("freeze", "suite").stdout
    harness("verify", "plain.json", "manifests")


def test_a_run_of_some_cases_verifies_alone_and_has_the_salts_of_no_others(harness):
    harness("freeze", moods(), "--seal", "--limit", 2, "-o", "m.json")
    run = grade_answers("m.json", right_answers(CASES[:2]), "run")
    private = Path("suite/seal.key").read_text().strip(), api.load_suite("suite").cases["3"].salt
    shutil.rmtree("suite")
    harness("verify", run)
    harness("publish", run, "-o", "site")
    assert read_json(run / "summary.json")["manifest"] == read_json("m.json")["digest"]
    stored = "".join(path.read_text("utf-8") for path in Path("site").rglob("*") if path.is_file())
    assert not any(secret in stored for secret in private)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["payment-verification"], "bundled suite"),
        (["suite", "--sample", 2, "--stratify", "expected"], "would tell of their answers"),
        (["run/suite"], "snapshot"),
    ],
)
def test_what_cannot_keep_a_secret_is_refused_and_gets_none(harness, arguments, why):
    grade_answers(moods(), right_answers(CASES), "run")
    assert why in harness("freeze", *arguments, "--seal", status=2).stderr
    assert not (api.load_suite(arguments[0]).folder / "seal.key").exists()
