"""A bundle says which version is current, what changed and why, and hiding one does not pay."""

import re
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.analysis.versions import current_runs, version_labels
from harness.publish.page import embedded_in
from tests.backends.llama.tiny import write_tiny
from tests.publish.material import edit, rewrite_checksums, run_script
from tests.support.commands import CASES, grade_answers, read_json, right_answers, write_suite
from tests.support.versions import ADDED, WHY, correct, pilot

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("harness")]


def published(runs, out="site"):
    """Its README, once both checkers have passed it."""
    api.publish(runs, out)
    assert [f for result in api.verify(out) for f in result.findings] == []
    checked = run_script(out)
    assert checked.returncode == 0, checked.stdout
    return Path(out, "README.md").read_text("utf-8").replace("\\", "")


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("versions"))
        pilot()
        api.grade_each(correct())
        published("results")
    return folder / "site"


def test_both_versions_have_their_scores_their_headings_and_the_errata(both):
    readme = (both / "README.md").read_text("utf-8")
    for said in (
        "Version 2 is current. It was made after models had answered",
        "| careful | 4/5 (80.0%) | 5/5 (100%) |",
        "| lucky | 5/5 (100%) | 4/5 (80.0%) |",
        f"| {WHY} |",
        "## sums (version 1, superseded)",
        "## sums (version 2, current)",
        "Corrected with errata: after careful had answered",
    ):
        assert said in readme
    assert "frozen first" not in readme and "not included" not in readme
    [history] = embedded_in((both / "index.html").read_text("utf-8"), "evidence")["versions"]
    assert (history["current"], len(history["corrected"])) == ("2", 2)
    assert history["versions"][1]["changes"][0]["reasons"] == [WHY]


@pytest.mark.parametrize(
    ("files", "release"),
    [
        *((files, None) for files in ("README.md", "**/suite.toml", "**/manifest.json", "**/*.*")),
        ("README.md", "0.0.1"),
        ("index.html", "0.0.1"),
    ],
)
def test_an_edited_erratum_is_found_by_both_checkers_though_the_checksums_agree(
    both, files, release
):
    site = shutil.copytree(both, Path("site"))
    for path in site.glob(files):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"two zeros", b"the zeros"))
    if release:  # of another release, the prose is taken on trust
        edit(site / "bundle.json", read_json(site / "bundle.json")["harness"], release)
    rewrite_checksums(site)
    assert api.verify(site)[0].findings
    assert run_script(site).returncode == 1


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("index.html", '"current": "2"', '"current": "1"'),
        ("index.html", '"what": ["expected"]', '"what": ["details"]'),
        ("README.md", "Version 2 is current", "Version 1 is current"),
        ("README.md", "| 4/5 (80.0%) | 5/5", "| 5/5 (100%) | 5/5"),
    ],
)
def test_so_is_a_misstatement_of_the_versions_or_their_scores(both, file, old, new):
    site = shutil.copytree(both, Path("site"))
    edit(site / file, old, new)
    rewrite_checksums(site)
    assert api.verify(site)[0].findings
    assert f"the bundle: {file}" in run_script(site).stdout


def test_a_change_with_no_erratum_keeps_the_mark_and_a_reason_stays_text():
    pilot()
    reason = "Like <b>a1</b> | `c` \\ [x](y) \u202e"
    api.grade_each(correct(("c", reason), cases=CASES[2:]))
    readme = published("results")
    assert "2 changes have no erratum" in readme and "| a1 | removed | no erratum |" in readme
    assert "| not frozen first" in readme and "after errata" not in readme
    assert "<b>" not in Path("site/README.md").read_text("utf-8")


@pytest.mark.parametrize("out", ["results/sums", "pilot"])
def test_the_second_version_alone_shows_its_errata_and_the_runs_that_are_left_out(harness, out):
    pilot(out=out)
    grade_answers(correct(), right_answers(), "second/careful", name="careful")
    readme = published("second")
    assert "An earlier version is not included" in readme and "could see their answers" in readme
    assert f"| c | not checked | {WHY} |" in readme
    left_out = read_json("site/bundle.json")["left_out"]
    assert [(e["model"], e["version"], e["score"]["passed"]) for e in left_out] == [
        ("careful", "1", 4),
        ("lucky", "1", 5),
    ]
    shutil.rmtree(out)
    assert "lucky on version 1" in harness("publish", "site", "-o", "again").stderr


def test_an_edit_that_nobody_declared_is_a_version_too():
    pilot()
    fresh = grade_answers(write_suite("suite"), right_answers(), "results/sums/new", name="careful")
    alone = published(fresh)
    assert "| 1, before an edit |" in alone and "| 4/5 | 1 change has no erratum |" in alone
    together = published("results", "all")
    assert "Version 1 (edited) is current" in together and "| no erratum |" in together


def test_errata_that_were_written_after_a_first_regrading_still_explain_the_change():
    pilot()
    api.grade_each(write_suite("suite"))
    api.grade_each(correct(("c", "A first try at a reason.")))
    second = api.grade_each(correct())
    readme = published("results")
    assert "Every change has an erratum" in readme and "none found" not in readme
    assert "## sums (version 2, before its errata" in readme
    current = current_runs(api.open_runs("results"))
    assert {run.info.id for run in current} == {run.info.id for run in second}
    assert "| 2, before its errata |" in published(second, "alone")


def test_the_first_version_alone_does_not_pass_for_the_current_one():
    pilot()
    api.grade_each(correct(), out="second")
    assert "a later one is left out" in published("results")


def test_a_sealed_subset_shows_no_reason_of_another_case():
    api.freeze(correct())
    part = grade_answers("suite", right_answers(CASES[:2]), "part", "--limit", 2)
    assert "| c | not checked | (sealed) |" in published(part)
    assert "zeros" not in Path("site/index.html").read_text("utf-8")


def test_other_options_more_cases_and_a_seal_make_no_version():
    pilot(CASES)
    grade_answers("suite", right_answers(CASES[:2]), "results/part", "--limit", 2)
    grade_answers("suite", right_answers(), "results/seeded", "--set", "seed=1")
    other = write_suite("other", [ADDED | {"id": "c"}]) / "cases.jsonl"
    grade_answers("suite", {"c": "{}"}, "results/other", "--cases", other)
    grade_answers(api.freeze("suite"), right_answers(), "results/sealed")
    more = [*CASES, ADDED]
    grade_answers(write_suite("suite", more), right_answers(more), "results/more")
    runs = api.open_runs("results")
    assert (current_runs(runs), version_labels(runs)) == (runs, {})
    assert not re.search("Versions of|[(]version", published("results"))


def test_versions_are_in_the_order_of_their_numbers_whenever_they_ran():
    for version in ("10", "9", "9.1"):
        grade_answers(correct(version=version), right_answers(), f"results/{version}")
    assert [run.folder.name for run in current_runs(api.open_runs("results"))] == ["10"]


def test_a_suite_without_a_score_and_a_model_of_only_one_version_have_their_rows():
    for version in (1, 2):
        toml = (
            f'version = {version}\n[settings]\nmethod = "perplexity"\nchat = false\ncontext = 256'
        )
        suite = write_suite("suite", [{"id": "t", "input": "a u" * version}], None, toml)
        api.run(suite, write_tiny(Path(f"{version}.gguf"), layers=version), threads=1)
    assert "1 change has no erratum" in published("results")
