"""A bundle of an older edition still verifies, and can be published again in today's."""

import json
import shutil
from pathlib import Path

import pytest

from harness.run.checksums import file_digests
from tests.publish.material import FIRST_RELEASE, edit, rewrite_checksums, run_script
from tests.support.commands import read_json
from tests.support.scores import scored_run


@pytest.fixture
def first(harness):
    return shutil.copytree(FIRST_RELEASE, Path("first"))


def test_it_verifies_and_is_published_again_with_the_same_runs(harness, first):
    assert "edition" not in read_json(first / "bundle.json")
    assert harness("verify", first).stdout.startswith("verified  bundle")
    harness("publish", first, "--allow-incomplete", "-o", "again")
    listing = read_json("again/bundle.json")
    assert (listing["format"], listing["edition"]) == (3, 3)
    assert listing["runs"] == read_json(first / "bundle.json")["runs"]
    assert all(
        file_digests(first / run) == file_digests(Path("again", run)) for run in listing["runs"]
    )
    assert "is not this release's" not in harness("verify", "again").stdout
    assert run_script("again").returncode == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("index.html", '"tier": 1', '"tier": 2', "tier"),
        ("README.md", "| Tier |", "| Rank |", "README.md: its figures"),
        ("bundle.json", '"format": 1', '"format": 2, "edition": 2', "does not show what the runs"),
    ],
)
def test_an_edit_to_it_is_still_found(harness, first, name, old, new, named):
    edit(first / name, old, new)
    rewrite_checksums(first)
    assert named in harness("verify", first, status=1).stdout


def test_names_carry_over_unless_others_are_given(harness):
    for name in "abc":
        scored_run(f"runs/{name}", "01", name=name)
    harness("publish", "runs", "--name", "Mine=a", "--name", "Yours=b", "-o", "old")
    harness("publish", "old", "-o", "same")
    assert read_json("same/bundle.json")["names"] == read_json("old/bundle.json")["names"]
    harness("publish", "old", "--name", "Theirs=b", "-o", "new")
    assert sorted(read_json("new/bundle.json")["names"].values()) == ["Mine", "Theirs", "c"]


def test_a_new_bundle_cannot_pass_for_one_of_the_first_edition(harness, bundle):
    listing = read_json(bundle / "bundle.json") | {"format": 1}
    del listing["edition"], listing["names"]
    (bundle / "bundle.json").write_text(json.dumps(listing), "utf-8")
    rewrite_checksums(bundle)
    assert harness("verify", bundle, status=1).stdout.startswith("FAILED  bundle")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [("| Rank |", "| Tier |"), ("| equivalent |", "| better |"), ("seed 42", "seed 43")],
)
def test_the_readme_of_the_second_edition_is_held_to_its_own_tables(harness, old, new):
    second = shutil.copytree(FIRST_RELEASE.parents[1] / "release-2/bundle", Path("second"))
    edit(second / "README.md", old, new)
    rewrite_checksums(second)
    assert "README.md: its figures" in harness("verify", second, status=1).stdout


def test_an_old_bundle_cannot_pass_for_a_new_one(harness, first):
    edit(first / "bundle.json", '"format": 1', '"format": 2, "edition": 3')
    rewrite_checksums(first)
    assert "does not show what the runs" in harness("verify", first, status=1).stdout
