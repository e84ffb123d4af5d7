"""Languages told by langdetect's tables, which become a hashed part of the suite."""

import math
from pathlib import Path

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.core.digest import digest_of
from harness.core.ngrams import NgramDetector
from harness.suite import wheel_rows
from harness.suite.datasets import NotFetched
from harness.suite.language_tables import published_tables
from harness.suite.load import load_suite
from tests.core.test_instructions import SAYINGS
from tests.kinds.test_tool_calls import bare_check
from tests.support.commands import grade_answers, read_json, read_lines, write_suite
from tests.support.forgery import checksum, write_json
from tests.support.language_tables import BY_TABLES, COUNTS, MISREAD, RULE, SPOKEN, tiny_tables
from tests.support.scores import printed


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    return tiny_tables(tmp_path, monkeypatch)


@pytest.fixture
def run(harness, wheel):
    run = grade_answers(write_suite("named", SPOKEN, None, BY_TABLES), MISREAD, "run")
    wheel.unlink()
    return run


def outcomes(run):
    return [record["grade"]["outcome"] for record in read_lines(run / "records.jsonl")]


def change_tables(run, **changes):
    path = run / "suite/languages.json"
    write_json(path, read_json(path) | changes)
    checksum(run)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("the path", "en"),
        ("zwischen", "de"),
        ("h", "de"),  # a tie goes to the first code
        ("ZTTT", "de"),
        ("TZZZ", "en"),
        ("ZAS.", "de"),
        ("AS.", "en"),
        ("AS", "de en zh"),
        ("z https://the.the/the the@the.the", "de"),
        ("二", "zh"),
        ("the 一二三四五六七", "zh"),
        ("z" + "a" * 10_000 + " the" * 9, "de"),
        ("12 🎉", "de en zh"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_text_is_read_as_the_tables_were_counted(wheel, text, codes):
    assert NgramDetector(published_tables(download=False))(text) == codes.split()


def test_a_weight_is_the_rounded_logarithm_of_a_smoothed_share(wheel):
    rows = published_tables(download=False)["grams"]["en"]
    for gram, count in COUNTS["en"].items():
        share = count / (1100 - 100 * len(gram))
        assert gram in rows[round(16 * math.log2(1 + share / 0.00005))].split("|")


def test_only_a_suite_that_names_the_tables_is_graded_by_them(run):
    assert outcomes(run) == ["wrong", "correct"]
    assert "taken for de" in printed("show", run, "a")
    own = grade_answers(write_suite("own", SPOKEN, None, RULE), MISREAD, "other")
    assert outcomes(own) == ["correct", "wrong"]
    assert not (own / "suite/languages.json").exists()


def test_a_run_carries_its_tables_and_their_notices(run):
    tables = read_json(run / "suite/languages.json")
    assert "Apache-2.0" in tables["notices"][0] and "A notice to keep." in tables["notices"]
    assert read_json(run / "manifest.json")["parts"]["languages"] == digest_of(tables)
    assert api.verify(run)[0].ok
    assert outcomes(grade_answers(run, MISREAD, "again")) == outcomes(run)
    with pytest.raises(NotFetched):
        load_suite(Path("named"))


@pytest.mark.parametrize("changes", [{"alike": []}, {"grams": {}}, {"grams": {"en": 3}}])
def test_edited_tables_are_a_finding(harness, run, changes):
    change_tables(run, **changes)
    assert "languages.json" in harness("verify", run, status=1).stdout


def test_a_wheel_of_another_digest_is_refused(harness, wheel):
    wheel.write_bytes(b"PK")
    with pytest.raises(BadInput, match="Delete it"):
        load_suite(write_suite("named", SPOKEN, None, BY_TABLES))


def test_tables_that_nothing_would_read_are_refused(harness):
    with pytest.raises(BadInput, match="only beside"):
        load_suite(write_suite("sums", toml=BY_TABLES.replace("instructions", "exact")))


@pytest.mark.slow
def test_a_bundle_regrades_by_its_own_copy(harness, run):
    said = harness("publish", run, "-o", "site")
    assert "Apache-2.0" in said.stdout + said.stderr
    assert bare_check("site").returncode == 0
    change_tables(next(Path("site").rglob("run.json")).parent, alike=[])
    assert "the suite's languages" in bare_check("site").stdout


@pytest.mark.slow
def test_the_published_wheel_always_gives_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(wheel_rows, "cache_folder", lambda: tmp_path)
    tables = published_tables(download=True)
    assert digest_of(tables).endswith(
        "b59fec563e322f51e1ec84df86544c8a17f43ef47bbcc1d32e2fc3b8f3bc46c6"
    )
    detect = NgramDetector(tables)
    asked = "ar bg bn de en fa fi gu hi it kn ko mr ne pa pt ru sw ta te th ur vi"  # by IFEval
    assert [detect(SAYINGS[code]) for code in asked.split()] == [[code] for code in asked.split()]
