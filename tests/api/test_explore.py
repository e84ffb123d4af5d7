"""`explore` shows an author their own runs, whatever publishing would say of them."""

import os
import stat
from pathlib import Path

import pytest

from harness import api
from harness.api import exploring
from harness.publish.page import embedded_in
from tests.publish.material import edit, served_sweep
from tests.support.commands import CASES, grade_answers, right_answers, write_suite


@pytest.fixture(autouse=True)
def opened(monkeypatch, tmp_path):
    """The addresses that a browser was given."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", lambda address: not found.append(address))
    return (found := [])


def evidence(path):
    return embedded_in(Path(str(path).strip()).read_text("utf-8"), "evidence")


def test_it_opens_one_private_file_and_writes_it_again_for_the_same_runs(harness, opened):
    grade_answers(write_suite("suite"), right_answers(), "runs/a", name="a")
    page = Path(harness("explore", "runs").stdout.strip())
    assert opened == [page.as_uri()]
    assert page.is_relative_to(Path("cache").absolute())
    if os.name == "posix":
        assert [stat.S_IMODE(each.stat().st_mode) for each in (page, page.parent)] == [0o600, 0o700]
    grade_answers("suite", right_answers(), "runs/b", name="b")
    assert api.explore(Path("runs").absolute(), names={"Bee": "b"}, open=False) == page
    assert [run["name"] for run in evidence(page)["groups"][0]["runs"]] == ["a", "Bee"]
    assert (len(opened), list(page.parent.iterdir())) == (1, [page])


def test_with_no_desktop_it_prints_the_path_and_starts_no_text_browser(
    harness, opened, monkeypatch
):
    grade_answers(write_suite("suite"), right_answers(), "run")
    monkeypatch.setattr(exploring, "sys", type("Linux", (), {"platform": "linux"}))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    said = harness("explore", "run")
    assert not opened and "No browser" in said.stderr and evidence(said.stdout)["groups"]
    assert "not for sharing" in harness("explore", "run", "-o", "page.html").stderr


def test_it_shows_what_publishing_refuses_and_runs_no_code(harness, tmp_path):
    cases = [*CASES, {"id": "d", "input": "/home/ann/a", "expected": CASES[0]["expected"]}]
    suite = write_suite("suite", cases, rules=f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    harness("freeze", suite, "--seal", "--allow", "/home/ann", "-o", "sealed.json")
    grade_answers("sealed.json", right_answers(cases), "runs/whole", "--trust-code", name="whole")
    grade_answers("sealed.json", {"c": "0"}, "runs/part", "--trust-code", name="part", status=3)
    Path("ran").unlink()
    [group] = evidence(harness("explore", "runs").stdout)["groups"]
    assert [len(run["answers"]) for run in group["runs"]] == [6, 0]
    assert group["cases"][-1]["input"] == "/home/ann/a"
    assert not Path("ran").exists()


def test_a_sweep_that_lacks_a_level_still_shows_its_runs(harness, tmp_path):
    levels = served_sweep(tmp_path)
    assert evidence(api.explore(levels))["groups"][0]["sweeps"]
    last = max(levels.glob("*/run.json")).parent
    last.rename(tmp_path / "moved")
    [group] = evidence(api.explore(levels))["groups"]
    assert (len(group["runs"]), group["sweeps"]) == (1, [])


def test_it_replaces_only_its_own_page_and_never_passes_for_a_bundles(harness):
    grade_answers(write_suite("suite"), right_answers(), "run")
    Path("mine.html").write_text("<!doctype html>\n<html lang='en'>My article</html>")
    assert "not overwritten" in harness("explore", "run", "-o", "mine.html", status=2).stderr
    for _ in range(2):
        harness("explore", "run", "-o", "page.html")
    assert "<title>Not for sharing: sums" in Path("page.html").read_text("utf-8")
    harness("publish", "run", "-o", "site")
    assert "must not change" in harness("explore", "run", "-o", "site/index.html", status=2).stderr


def test_an_edited_run_gets_no_page(harness, opened):
    grade_answers(write_suite("suite"), right_answers(), "run")
    edit("run/summary.json", '"passed": 5', '"passed": 4')
    assert "changed after it was sealed" in harness("explore", "run", status=1).stderr
    assert not opened
