"""What a bundle says about its rows and its figures, and what it keeps back."""

import shutil
from pathlib import Path

import pytest

from harness import api
from harness.publish import bundle
from harness.suite import seal
from tests.publish.material import edit, rewrite_checksums, run_script
from tests.support.commands import CASES, grade_answers, right_answers, write_lines, write_suite

DATASET = """
[dataset]
hub = "someone/sums"
cases = "test.jsonl"
rows = 9
licence = "CC BY 4.0"
credit = "The makers of sums"
"""


def test_the_licence_is_named_before_rows_are_copied_and_in_the_readme_and_page(
    harness, visit, monkeypatch
):
    suite, rows = write_suite("suite", None, toml=DATASET), write_lines("rows.jsonl", CASES)
    run = grade_answers(suite, right_answers(), "run", "--cases", rows)
    heard = []
    with monkeypatch.context() as patch:
        patch.setattr(bundle.log, "warning", lambda t: heard.append((t, [*Path().rglob("runs")])))
        api.publish(run, "site")
    notice = "5 rows of someone/sums. Licence: CC BY 4.0. Credit: The makers of sums."
    assert heard == [(f"The bundle will copy {notice}", [])]
    assert notice in harness("publish", run, "-o", "again").stderr
    text = Path("site/README.md").read_text("utf-8")
    assert "| someone/sums | a local file | CC BY 4.0 | The makers of sums |" in text
    assert "5 rows where 9 were published" in text
    credit = visit("site/index.html").locator(".credit").inner_text()
    assert "Licence: CC BY 4.0. It has 5 rows where 9 were published" in credit
    edit("site/README.md", "CC BY 4.0", "CC0")
    rewrite_checksums("site")
    assert "README.md" in harness("verify", "site", status=1).stdout


def test_the_secret_of_a_sealed_suite_is_never_copied(harness):
    harness("freeze", write_suite("suite"), "--seal", "-o", "sealed.json")
    run = grade_answers("sealed.json", right_answers(), "suite/results/run")
    assert (
        "reveal the expected answers of 5 cases" in harness("publish", "suite", "-o", "site").stderr
    )
    secret = Path("suite", seal.FILE).read_text().strip().encode()
    assert not [path for path in Path("site").rglob("*.*") if secret in path.read_bytes()]
    shutil.copy(Path("suite", seal.FILE), run / "suite")
    rewrite_checksums(run)
    assert seal.FILE in harness("publish", run, "-o", "again", status=1).stderr
    assert not Path("again").exists()


def test_both_checkers_pass_a_bundle_with_every_kind_of_run(harness, site):
    assert "is not this release's" not in harness("verify", site.parent).stdout
    checked = run_script(site.parent)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize(
    "text",
    [
        "| not frozen first; produced elsewhere",
        "| stopped |  |  | ",
        "| stopped after ",
        "| Model | Perplexity per token | Interval | Rank | Notes |",
        "| Model | Score on the subset |",
        "## tickets (cold)",
        "each choice a log-probability, and the likeliest is its answer",
    ],
)
def test_the_readme_says_what_kind_of_figure_each_is(site, text):
    assert text in (site.parent / "README.md").read_text("utf-8")
