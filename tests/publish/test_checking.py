"""A stranger who has only a bundle can follow "Check it yourself" to its end."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import __version__, api
from harness.publish import checking
from harness.publish.bundle import unpublished
from harness.suite.bundled import bundled_suites
from harness.suite.rules import Rules
from tests.publish.browser import only_chromium, open_tab
from tests.publish.gallery import TOWN, named_suite
from tests.support.commands import CASES, grade_answers, right_answers, write_suite

ROOT = Path(__file__).parents[2]


@only_chromium
def test_every_view_and_the_readme_say_what_harness_is_and_when_code_is_run(harness, visit):
    grade_answers(write_suite("suite", rules="LABELS = ()"), right_answers(), "runs/coded")
    grade_answers(named_suite("plain", CASES, TOWN | {"required": []}), right_answers(), "runs/b")
    harness("publish", "runs", "--trust-code", "-o", "site")
    name = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["name"]
    page, texts = visit("site/index.html"), [Path("site/README.md").read_text("utf-8")]
    for tab in ("Overview", "plain", "sums"):
        open_tab(page, tab)
        texts.append(page.locator("#checking").text_content())
        code = page.locator("#checking").get_by_role("link", name="rules.py").get_attribute("href")
        assert Path("site", code).read_text() == "LABELS = ()"
    for text in texts:
        for due in (name, f"version {__version__}", "harness verify . --trust-code", "--sample 5"):
            assert due in text
        assert not re.search("https?:|PyPI", text)
    harness("verify", "site", "--trust-code")


@only_chromium
def test_the_commands_replay_a_run_and_a_sweep(harness, visit, site, gguf, monkeypatch):
    page = visit(site, tab="sums")
    expect(page.locator(".replays .label")).to_have_text(["may not repeat"] * 2)
    expect(page.locator("#checking")).to_contain_text("This bundle is not signed")
    open_tab(page, "quiz")
    expect(page.locator(".replays .label")).to_have_text(["replays anywhere"] * 3)
    Path("weights").mkdir()
    for level in ("Q8_0", "Q4_0"):
        Path("weights", gguf(level).name).hardlink_to(gguf(level))
    given = {"FILE": gguf("Q8_0"), "FOLDER": Path("weights").absolute()}
    run, sweep = (page.locator(".replays li", has_text="Q8_0").nth(n) for n in (0, -1))
    expect(run).to_contain_text(f"{gguf('Q8_0').stat().st_size / 1e6:.1f} MB")
    expect(sweep).to_contain_text(re.compile("holds .*Q8_0.* and .*Q4_0"))
    monkeypatch.chdir(site.parent)
    for item, due in ((run, "verdict: identical"), (sweep, "KL repeated for 1 of 1")):
        command = item.locator(".command").inner_text()
        assert command in Path("README.md").read_text("utf-8")
        words = [given.get(word, word) for word in shlex.split(command)[1:]]
        assert due in harness(*words, "--threads", "1", "--json").stdout


def test_a_model_from_the_hub_comes_with_its_commit_and_what_it_downloads():
    [folder] = ROOT.glob("results/field-normalization/SmolLM3-3B*")
    shown = unpublished([run := api.open_run(folder)], [])
    [replay] = checking.replays(shown, shown.tabs[0])
    assert replay.command == "harness verify RUN --replay --sample 20"
    for due in (f"commit {run.info.identity.commit[:12]}", "(1.9 GB", "up to 7.7 GB"):
        assert due in replay.text


@pytest.mark.parametrize("folder", bundled_suites().values(), ids=lambda folder: folder.name)
def test_a_bundled_suite_explains_each_label_that_it_declares(folder):
    code, meanings = folder / "rules.py", folder / "labels.toml"
    declared = Rules(code.read_text("utf-8")).get("LABELS") if code.exists() else None
    explained = tomllib.loads(meanings.read_text("utf-8")) if meanings.exists() else {}
    assert set(declared or ()) <= set(explained)
    assert all(label in code.read_text("utf-8") for label in explained)
