"""Every figure that a reader sees is held to the runs, whichever release a bundle names."""

from pathlib import Path

import pytest

from harness import __version__, api
from harness.present import tables, words
from harness.publish import page, readme, verifying
from harness.publish.figures import figure_findings
from tests.publish.material import edit, rewrite_checksums, run_script, served_sweep


def name_another_release(bundle):
    edit(Path(bundle, "bundle.json"), f'"{__version__}"', '"99.0"')


@pytest.mark.parametrize("another", [False, True], ids=["this release", "another"])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("README.md", "weak) | 3/5 |", "weak) | 4/5 |"),
        ("README.md", "[weak](runs/sums/weak)", "[strong](runs/sums/strong)"),
        ("README.md", "| Passed | strong | weak |", "| Passed | weak | strong |"),
        ("README.md", "| 2/2 | 1/2 |", "| 2/2 | 2/2 |"),
        ("README.md", "| refused | 0 | 1 |\n", ""),
        ("README.md", "# Evaluation evidence\n", "# Evaluation evidence\n| weak | 5/5 |\n"),
        ("index.html", '"2/2", "1/2"', '"2/2", "2/2"'),
        ("index.html", '"value": "60.0%"', '"value": "80.0%"'),
        ("index.html", '"count": "3/5"', '"count": ["4/5"]'),
        ("index.html", ", 0.6, ", ", 0.8, "),
    ],
)
def test_an_edited_figure_fails(harness, bundle, name, old, new, another):
    edit(bundle / name, old, new)
    if another:
        name_another_release(bundle)
    rewrite_checksums(bundle)
    assert f"{name}: its figures" in harness("verify", bundle, status=1).stdout


def test_a_verdict_that_was_edited_in_both_files_fails_in_both(harness, tmp_path):
    harness("publish", served_sweep(tmp_path), "-o", "site")
    edit("site/README.md", "| not yet known |", "| within margin |")
    edit("site/index.html", '["openai:small", "not yet known"', '["openai:small", "better"')
    name_another_release("site")
    rewrite_checksums("site")
    said = harness("verify", "site", status=1).stdout
    assert "README.md: its figures" in said and "index.html: its figures" in said


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("README.md", "It works offline.", "Every model scores 100%."),
        ("index.html", "<main>", "<main>Every model scores 100%."),
        ("index.html", 'h("b", value)', 'h("b", "100%")'),
    ],
)
def test_a_bundle_of_this_release_is_compared_word_for_word(harness, bundle, name, old, new):
    edit(bundle / name, old, new)
    rewrite_checksums(bundle)
    assert f"{name}: it is not what harness" in harness("verify", bundle, status=1).stdout


def test_a_bundle_verifies_under_a_release_that_looks_different(harness, bundle, monkeypatch):
    source = page._source
    monkeypatch.setattr(verifying, "__version__", "99.0")
    monkeypatch.setattr(page, "_source", lambda name: source(name).replace("Scores", "Results"))
    monkeypatch.setattr(readme, "_OPENING", "# Version 2 has another opening\n")
    edit(bundle / "README.md", "Each case is a fresh conversation", "Every case starts afresh")
    rewrite_checksums(bundle)
    assert "Only a signature covers it" in harness("verify", bundle).stdout


def test_tables_that_another_release_worded_otherwise_verify(harness, runs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(tables.RELATED, "pairs", "whole pairs")
        patch.setattr(words, "percent", "{:.3%}".format)
        api.publish(runs, "site")
    name_another_release("site")
    rewrite_checksums("site")
    assert "is not this release's" in harness("verify", "site").stdout
    assert run_script("site").returncode == 0
    edit("site/README.md", "| whole pairs | 2/2 | 1/2 |", "| whole pairs | 2/2 | 2/2 |")
    rewrite_checksums("site")
    assert "README.md: its figures" in harness("verify", "site", status=1).stdout


@pytest.mark.parametrize(
    ("due", "stated", "agree"),
    [
        ("61.4%", "a share of 61.43%", True),
        ("1,200.0", "1200", True),
        ("61.4%", "61.5%", False),
        ("61.4%", "61.47%", False),
        ("-3.5", "+3.5", False),
        ("3/5", "3/5 or 4/5", False),
        ("3/5", None, False),
    ],
)
def test_only_words_and_rounding_may_differ(due, stated, agree):
    assert (not list(figure_findings("file", due, stated))) == agree
