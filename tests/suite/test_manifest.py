import json
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.publish import checker
from harness.suite.manifest import freeze
from tests.releases.test_samples import RELEASE
from tests.support.commands import CASES, SCHEMA, grade_answers, read_json, write_lines, write_suite


def digest(folder, **options):
    return freeze(api.load_suite(folder, **options)).digest


def changed_case(**parts):
    return [CASES[0] | parts, *CASES[1:]]


def test_the_digest_ignores_folder_line_ends_and_spelled_out_defaults(tmp_path):
    one = write_suite(tmp_path / "one", rules="LABELS = ['x']\n")
    other = write_suite(
        tmp_path / "a/b", toml="[settings]\ntemperature = 0", rules="LABELS = ['x']\n"
    )
    for path in other.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert digest(one) == digest(other)


CHANGES = {
    "instructions.md": {"instructions": "Add."},
    "schema.json": {
        "schema": SCHEMA | {"properties": dict(reversed(SCHEMA["properties"].items()))}
    },
    "rules.py": {"rules": "# nothing\n"},
    "prompt.j2": {"prompt": "Q: {{ input }}"},
    "the setting seed": {"toml": "[settings]\nseed = 43"},
    "[grading]": {"toml": "[grading.fields]\ntotal = 'number'"},
    "case a1: its prompt": {"cases": changed_case(input="2+2")},
    "case a1: its expected": {"cases": changed_case(expected={"total": 6, "even": True})},
    "case a1: its input, choices, accepted answers, pair, family": {
        "cases": changed_case(meta={"size": 1})
    },
    "case c: it is missing": {"cases": CASES[:-1]},
    "case d: it is not in": {"cases": [*CASES, CASES[-1] | {"id": "d"}]},
    "another order": {"cases": CASES[::-1]},
}


@pytest.mark.parametrize("named", CHANGES)
def test_any_change_changes_the_digest_and_is_named(harness, named):
    before = digest(write_suite("suite"))
    harness("freeze", "suite", "-o", "m.json")
    assert digest(write_suite("suite", **CHANGES[named])) != before
    assert named in harness("verify", "m.json", "--trust-code", status=1).stdout
    assert named in harness("run", "m.json", "-m", "never-opened.gguf", status=1).stderr


def test_key_order_of_an_input_and_the_last_digit_of_a_large_integer_count(tmp_path):
    variants = [
        changed_case(input={"a": 1, "b": 2}),
        changed_case(input={"b": 2, "a": 1}),
        changed_case(expected={"total": 2**53, "even": True}),
        changed_case(expected={"total": 2**53 + 1, "even": True}),
    ]
    assert len({digest(write_suite(tmp_path, cases)) for cases in variants}) == 4


def test_a_manifest_finds_its_suite_and_options_after_both_move(harness, tmp_path):
    write_suite("project/suite")
    write_lines("project/more.jsonl", CASES[:4])
    options = ("--cases", "project/more.jsonl", "--where", "pair=b", "--set", "seed=7")
    harness("freeze", "project/suite", *options, "-o", "project/manifests/m.json")
    shutil.move("project", "moved")
    harness("verify", "moved")
    manifest = read_json("moved/manifests/m.json")
    assert manifest["subset"] == {"of": 4, "where": {"pair": ["b"]}}
    assert [case["id"] for case in manifest["cases"]] == ["b1", "b2"]
    assert str(tmp_path) not in json.dumps(manifest)


def test_freezing_a_changed_suite_keeps_the_earlier_manifest(harness, tmp_path):
    harness("freeze", write_suite("suite"))
    first = (tmp_path / "manifests/sums.json").read_bytes()
    harness("freeze", "suite")
    harness("freeze", write_suite("suite", instructions="Add."))
    assert (tmp_path / "manifests/sums.json").read_bytes() == first
    assert len(list((tmp_path / "manifests").iterdir())) == 2


def test_freeze_does_not_write_over_another_kind_of_file(harness):
    write_suite("suite")
    result = harness("freeze", "suite", "-o", "suite/schema.json", status=2)
    assert "not a manifest" in result.stderr
    assert read_json("suite/schema.json") == SCHEMA


@pytest.mark.parametrize("option", [("--set", "seed=1"), ("--limit", 1), ("--where", "pair=a")])
def test_a_manifest_takes_no_shaping_option(harness, option):
    harness("freeze", write_suite("suite"), "-o", "m.json")
    assert "frozen" in harness("run", "m.json", *option, status=2).stderr


def test_an_edited_manifest_is_a_finding_and_a_newer_one_is_refused(harness, tmp_path):
    harness("freeze", write_suite("suite"), "-o", "m.json")
    manifest = read_json("m.json")
    (tmp_path / "m.json").write_text(json.dumps(manifest | {"models": [{"model": "x"}]}))
    assert "edited after it was frozen" in harness("verify", "m.json", status=1).stdout
    (tmp_path / "m.json").write_text(json.dumps(manifest | {"format": 99, "new": 1}))
    assert "format 99" in harness("verify", "m.json", status=2).stderr


def test_a_released_suite_freezes_as_it_did_but_for_the_grading_version():
    released = read_json(RELEASE / "manifests/western.json")["digest"]
    assert freeze(api.load_suite(RELEASE / "suites/western")).same_content(released)


def test_hidden_files_beside_manifests_are_passed_over(harness):
    harness("freeze", write_suite("s"))
    Path("manifests/._sums.json").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X        ")
    assert "._" not in harness("verify", "manifests").stdout


def test_a_guessed_encoding_is_recorded_outside_the_digest_and_used_again(harness):
    folder = write_suite("suite", None, None)
    table = "input,expected\nКакой город является столицей России?,Москва\n"
    (folder / "cases.csv").write_text(table, "utf-8")
    unicode = freeze(api.load_suite(folder))
    assert "encodings" not in unicode.plain()
    (folder / "cases.csv").write_text(table, "cp1251")
    harness("freeze", folder, "--no-seal", "-o", "m.json")
    stored = read_json("m.json")
    assert (stored["format"], stored["digest"]) == (3, unicode.digest)
    assert table.encode(stored["encodings"]["cases.csv"]) == table.encode("cp1251")
    run = grade_answers("m.json", {"1": "Москва"}, "run")
    assert read_json(run / "manifest.json")["encodings"] == stored["encodings"]
    assert api.verify(run)[0].trusted["manifest.json"] == ["encodings", "models"]
    assert checker.main(api.publish([run], "site")) == 0

    Path("m.json").write_text(json.dumps(stored | {"encodings": {"cases.csv": "cp1252"}}))
    assert "its prompt has changed" in harness("verify", "m.json", status=1).stdout
    Path("m.json").write_text(json.dumps(stored | {"encodings": {"cases.csv": "no such"}}))
    assert "not a text encoding" in harness("verify", "m.json", status=1).stdout
