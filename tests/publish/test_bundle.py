"""What `publish` writes, what it refuses, and what `verify` finds in a bundle."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import api
from harness.legacy.readmes import claims
from harness.present import words
from harness.publish import page
from harness.run.checksums import file_digests
from tests.publish.material import (
    FIRST_RELEASE,
    WEAK,
    edit,
    rewrite_checksums,
    run_script,
    served_sweep,
)
from tests.support.commands import (
    CASES,
    grade_answers,
    never_started,
    read_json,
    right_answers,
    write_suite,
)
from tests.support.servers import always, scripted_server

RULES = 'LABELS = ["odd"]\ndef assess(case, answer):\n    return {"labels": []}\n'


def refused(harness, *arguments, status):
    before = sorted(Path().rglob("*"))
    message = harness("publish", *arguments, "-o", "new/site", status=status).stderr
    assert sorted(Path().rglob("*")) == before
    return message


def test_a_bundle_holds_exact_copies_and_verifies(harness, runs, bundle):
    assert {path.name for path in bundle.iterdir()} == {
        *("README.md", "index.html", "verify.py", "bundle.json", "SHA256SUMS", "runs"),
        *(".nojekyll", ".gitattributes"),
    }
    assert file_digests(bundle / "runs" / "sums" / "weak") == file_digests(runs / "weak")
    results = json.loads(harness("verify", bundle, "--json").stdout)["results"]
    assert [(r["kind"], r["status"]) for r in results] == [
        (kind, "verified") for kind in ("bundle", "run", "run")
    ]
    assert results[0]["notes"] == []


def test_the_readme_gives_scores_and_the_method_from_the_manifest(bundle, runs):
    text = (bundle / "README.md").read_text(encoding="utf-8")
    assert "| [weak](runs/sums/weak) | 3/5 |" in text
    assert "| refused | 0 | 1 |" in text
    assert "produced elsewhere, settings unconfirmed" in text
    assert read_json(runs / "weak" / "manifest.json")["digest"] in text
    assert "at temperature 0, with seed 42, a context of 4096 tokens" in text


def test_the_same_runs_give_the_same_bytes(runs, bundle, tmp_path):
    again = api.publish(runs, tmp_path / "again")
    assert file_digests(again) == file_digests(bundle)


def test_a_bundle_survives_git_set_to_convert_line_ends(harness, bundle):
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "x"], ["clone", ".", "../clone"]):
        subprocess.run([*git, *command], cwd=bundle, check=True, capture_output=True)
    harness("verify", "clone")
    assert run_script("clone").returncode == 0


def test_an_edited_run_is_refused(harness, runs):
    edit(runs / "weak" / "records.jsonl", '"wrong"', '"correct"')
    rewrite_checksums(runs)
    assert "the grade does not follow" in refused(harness, runs, status=1)


@pytest.mark.parametrize("path", ["nowhere", "."])
def test_a_path_without_runs_is_bad_input(harness, path):
    assert path in refused(harness, path, status=2)


def test_nothing_is_overwritten_and_no_run_is_written_into(harness, runs, bundle):
    before = file_digests(bundle.parent)
    for out in (bundle, bundle / "README.md", bundle / "inner", runs / "weak" / "site", "."):
        harness("publish", runs, "-o", out, status=2)
    assert file_digests(bundle.parent) == before


@pytest.mark.parametrize("killed", [False, True])
def test_an_incomplete_run_is_refused_or_shown_without_a_score(harness, runs, killed):
    answers = {"a1": CASES[0]["expected"]}
    short = grade_answers(write_suite("suite"), answers, runs / "short", name="short", status=3)
    if killed:
        edit(short / "run.json", '"incomplete"', '"running"')
        for name in ("SHA256SUMS", "summary.json"):
            (short / name).unlink()
        with (short / "records.jsonl").open("a") as file:
            file.write('{"case": "a')
    assert "--allow-incomplete" in refused(harness, runs, status=3)
    harness("publish", runs, "-o", "site", "--allow-incomplete")
    assert "(runs/sums/short) | unavailable |" in Path("site/README.md").read_text("utf-8")
    shown = page.embedded_in(Path("site/index.html").read_text("utf-8"), "evidence")["groups"][0][
        "runs"
    ][-1]
    assert (shown["summary"]["score"], shown["tier"], shown["answers"]) == (None, None, [])
    assert "published as unavailable" in harness("verify", "site").stdout
    assert run_script("site").returncode == 0


def test_a_model_that_never_started_is_published_as_unavailable(harness):
    for name in "ab":
        never_started(write_suite("suite"), f"{name}.gguf", f"runs/{name}")
    harness("publish", "runs", "-o", "site")
    assert Path("site/README.md").read_text("utf-8").count("| unavailable |") == 2
    harness("verify", "site")
    assert run_script("site").returncode == 0


def test_unknown_code_runs_only_when_trusted(harness):
    run = grade_answers(write_suite("suite", rules=RULES), right_answers(), "run")
    assert "--trust-code" in refused(harness, run, status=1)
    harness("publish", run, "-o", "site", "--trust-code")
    assert harness("verify", "site", status=1).stdout.startswith("ONLY PARTLY CHECKED  bundle")
    harness("verify", "site", "--trust-code")
    assert "rules.py of sums" in run_script("site").stdout


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("see\n/home/someone/models", "/home/someone"),
        ("/Users/someone/x", "/Users/someone"),
        ("C:\\Users\\someone\\x", "C:"),
        ("sk-" + "a1" * 16, "sk-a1a1a"),
        ("hf_" + "b" * 34, "hf_bbbbb"),
        ("-----BEGIN " + "PRIVATE KEY-----", "-----BEG"),
        ("a key of my own server", "a key of"),
    ],
)
def test_a_home_path_or_key_is_refused_unless_allowed(harness, monkeypatch, text, start):
    monkeypatch.setenv("OPENAI_API_KEY", "a key of my own server")
    run = grade_answers(write_suite("suite"), right_answers() | {"c": text}, "run")
    message = refused(harness, run, status=1)
    assert "records.jsonl, line 5" in message
    assert start in message
    assert text not in message
    harness("publish", run, "-o", "site", f"--allow={start}")


def test_ordinary_text_is_not_taken_for_a_path_or_key(harness):
    text = "https://example.com/home/about risk-assessment-of-the-whole-project /home/"
    run = grade_answers(write_suite("suite"), right_answers() | {"c": text}, "run")
    harness("publish", run, "-o", "site")


def test_attempts_that_were_left_out_are_listed(harness, runs):
    grade_answers(write_suite("suite"), WEAK, runs / "first-try", name="strong")
    assert "strong" in harness("publish", runs / "strong", "-o", "site").stderr
    [attempt] = read_json("site/bundle.json")["left_out"]
    assert (attempt["model"], attempt["score"]) == ("strong", {"passed": 3, "total": 5})
    rows = claims(Path("site/README.md").read_text("utf-8"))
    assert f"| strong | {attempt['started']} | 3/5 |" in rows
    harness("verify", "site")
    harness("publish", "site", "-o", "again")
    assert read_json("again/bundle.json")["left_out"] == [attempt]


@pytest.mark.parametrize("given", ["single", "levels/openai-full"], ids=["beside", "within"])
def test_attempts_are_found_in_a_sweep_beside_the_run_and_beside_its_sweep(harness, given):
    served_sweep(Path())
    with scripted_server(always("no")) as url:
        harness("run", "suite", "-m", "openai:full", "--host", url, "--out", "single")
    harness("publish", given, "-o", "site")
    [attempt] = read_json("site/bundle.json")["left_out"]
    assert attempt["score"] == {"passed": 5 if given == "single" else 0, "total": 5}


def test_runs_are_placed_once_under_distinct_portable_names(harness, runs):
    other = grade_answers(write_suite("suite"), WEAK, "else/WEAK?", name="weak")
    shutil.copytree(runs / "weak", "copy")
    harness("publish", runs, runs / "weak", "copy", other, "-o", "site")
    folders = list(read_json("site/bundle.json")["runs"])
    assert folders == ["runs/sums/strong", "runs/sums/weak", "runs/sums/WEAK-2"]
    assert "[weak (attempt 2)]" in Path("site/README.md").read_text("utf-8")
    harness("verify", "site")


def test_a_sweep_is_published_whole_and_its_figures_are_checked(harness, tmp_path):
    harness("publish", served_sweep(tmp_path), "-o", "site")
    assert read_json("site/bundle.json")["sweeps"] == ["sweeps/sums/levels"]
    rows = claims(Path("site/README.md").read_text("utf-8"))
    assert "| openai:small | 5 | 0 | 0 |" in rows
    assert any(row.startswith("| openai:small | -100 |") and "not yet known" in row for row in rows)
    assert "verified  sweep" in harness("verify", "site", "--details").stdout
    assert run_script("site").returncode == 0
    edit("site/index.html", '"right_to_wrong": 5', '"right_to_wrong": 0')
    rewrite_checksums("site")
    assert "comparison.right_to_wrong" in harness("verify", "site", status=1).stdout


def test_names_cannot_add_markup_or_rows_to_the_readme(harness):
    name = "<b>x</b> | 5/5 |\n| [y](z)"
    harness("publish", grade_answers(write_suite("suite"), WEAK, "run", name=name), "-o", "site")
    text = Path("site/README.md").read_text("utf-8")
    assert "<b>" not in text
    assert "| 5/5 |" not in text
    harness("verify", "site")


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("README.md", "| 3/5 |", "| 4/5 |", "README.md: its figures"),
        ("README.md", "| refused | 0 | 1 |\n", "", "observed nothing"),
        ("README.md", "[weak]", "[other]", "README.md: its figures"),
        ("README.md", "temperature 0,", "temperature 1,", "README.md: its figures"),
        ("index.html", '"score": {"passed": 3', '"score": {"passed": 4', "score.passed"),
        ("index.html", '"tier": 1', '"tier": 2', "runs.0.tier"),
        ("index.html", "I cannot help", "I can help", "answers.4.0.turns.0"),
        ("index.html", '"elsewhere"', '"harness"', "info.origin"),
        ("index.html", "<body>", '<body><script id="evidence">{}</script>', "2 blocks"),
        ("bundle.json", '"runs/sums/weak"', '"../weak"', "does not list what is here"),
        ("bundle.json", '"sweeps"', '"sweep"', "unknown key"),
        ("runs/sums/weak/summary.json", '"passed": 3', '"passed": 4', "weak: it does not verify"),
    ],
)
def test_an_edit_is_named_even_with_the_checksums_rewritten(harness, bundle, name, old, new, named):
    edit(bundle / name, old, new)
    assert f"{name}: it does not match SHA256SUMS" in harness("verify", bundle, status=1).stdout
    rewrite_checksums(bundle)
    assert named in harness("verify", bundle, status=1).stdout


@pytest.mark.parametrize(
    "name", ["runs/sums/weak", "runs", "bundle.json", "index.html", "README.md"]
)
def test_a_removed_part_fails_both_checkers(harness, bundle, name):
    (bundle / name).rename("removed")
    rewrite_checksums(bundle)
    assert harness("verify", bundle, status=1).stdout.startswith("FAILED  bundle")
    assert run_script(bundle).returncode == 1


def test_the_readme_shows_a_worse_perplexity_as_a_rise(harness):
    folder = FIRST_RELEASE.parents[1] / "release-2/bundle/sweeps/notes/notes"
    reference, level = read_json(folder / "sweep.json")["levels"]
    before, after = (each["perplexity"]["token_perplexity"]["value"] for each in (reference, level))
    assert after > before and level["comparison"]["difference"] < 0
    harness("publish", folder, "-o", "site")
    rise = words.points(after / before - 1, "+")
    assert f"| Q4_0 | {rise} |" in Path("site/README.md").read_text("utf-8").replace("\\", "")


def test_a_newer_bundle_is_refused_by_name(harness, bundle):
    edit(bundle / "bundle.json", '"format": 3', '"format": 4')
    assert "Upgrade harness" in harness("verify", bundle, status=2).stderr
