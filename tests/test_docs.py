"""The README and the docs, executed as they are written, on the real model."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.commands import read_json

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def follow(page, harness):
    """Write titled blocks, run `sh` and `python`, and find `text` in the last command's output."""
    output = ""
    for language, file, body in BLOCK.findall((ROOT / page).read_text("utf-8")):
        if file:
            Path(file).write_text(body, "utf-8")
        elif language == "sh":
            for line in body.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "harness"
                output = harness(*arguments).stdout
        elif language == "python":
            exec(body, {"__name__": "__main__"})
        elif language == "text":
            assert set(body.splitlines()) <= set(output.splitlines()), output
    return output


def test_the_tutorial_goes_from_a_spreadsheet_to_a_verified_run(harness):
    assert follow("docs/tutorial.md", harness).startswith("verified")
    summary = read_json("results/first/summary.json")
    assert (summary["score"]["total"], summary["pairs"]["total"]) == (10, 4)
    assert summary["manifest"] == read_json("manifests/support.json")["digest"]
    assert not summary["outcomes"].get("malformed")


def test_the_readme_goes_from_nothing_to_a_published_run(harness):
    follow("README.md", harness)
    assert "verified  bundle" in harness("verify", "site").stdout


def test_the_python_example_runs_two_models(harness):
    follow("docs/python.md", harness)
    totals = [read_json(path)["score"]["total"] for path in Path().glob("results/*/*/summary.json")]
    assert totals == [2, 2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
