"""Several suites in one sweep, and the table of levels by suites."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.base.errors import Mismatch
from harness.present.card import card_notes, card_table
from harness.sweep.cards import runs_card
from harness.sweep.document import read_sweep
from harness.sweep.grids import sweeps_card
from tests.releases.test_samples import RELEASE
from tests.support.commands import invoke, read_json, write_suite
from tests.support.forgery import checksum, write_json
from tests.support.servers import scripted_server
from tests.sweep.test_sweep import CASES, FREE_TEXT, Models, findings, prose

LEVELS = "-m", "openai:full", "-m", "openai:mixed"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home, models = tmp_path_factory.mktemp("suites"), Models()
    for name, cases in (("early", CASES[:12]), ("late", CASES[12:20]), ("last", CASES[20:22])):
        folder = write_suite(home / name, cases, None)
        (folder / "suite.toml").write_text(f'name = "{name}"\n{FREE_TEXT}')
    with scripted_server(models) as url:

        def command(verb, suites, *options, status=0):
            folders = [home / name for name in suites.split()]
            return invoke(verb, *folders, *options, "--host", url, status=status)

        yield command, models


@pytest.fixture
def command(served, harness):
    served[1].__init__()
    return served[0]


@pytest.fixture(scope="module")
def finished(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished") / "out"
    served[0]("sweep", "early late", *LEVELS, "--out", folder)
    return folder


def cells(card):
    table = card_table(card)
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}


def test_each_suite_has_a_sweep_and_the_card_has_them_all(finished):
    assert [r.kind for r in api.verify(finished) if r.ok] == ["sweep", "run", "run"] * 2
    card = sweeps_card([read_sweep(finished / name) for name in ("early", "late")])
    assert card == runs_card(api.open_runs([finished]))
    full, mixed = cells(card).values()
    assert (full["early"], full["late"]) == ("16.7% (4.7 to 44.8)", "100% (67.6 to 100)")
    assert (mixed["early"], mixed["late"]) == ("25.0%", "62.5%")
    assert mixed["late change"].startswith("-37.5 (") and mixed["late verdict"] == "not yet known"
    assert (full["early flips"], mixed["early flips"], mixed["late flips"]) == (
        "-",
        "-2 +3",
        "-3 +0",
    )
    assert not {"Size", "Differs in", "Mean KL"} & full.keys()


def test_the_command_prints_the_card_in_three_forms(finished, command):
    def again(*form):
        return command("sweep", "early late", *LEVELS, "--out", finished, "--resume", *form)

    assert "2 levels on 2 suites, against openai:full" in (text := prose(again()))
    assert "late, with the change in points" in text
    assert re.search(r"openai:mixed 62.5% -37.5 \S+ to \S+ -3 \+0 not yet known", text)
    assert (
        "| early | early change | early flips | early verdict | late |"
        in again("--markdown").stdout
    )
    printed = json.loads(again("--json").stdout)
    assert printed["sweeps"][1] == read_json(finished / "late/sweep.json")
    assert printed["card"]["levels"][1]["cells"][1]["score"]["passed"] == 5


def test_a_level_answers_every_suite_before_the_next_and_resumes(command, served):
    models = served[1]
    models.failing = "mixed", 15
    command("sweep", "early late", *LEVELS, status=3)
    models.failing = None
    assert "suites" in command("sweep", "early", *LEVELS, "--resume", status=1).stderr
    command("sweep", "late early", *LEVELS, "--resume")
    assert models.asked == [(model, n) for model in ("full", "mixed") for n in range(20)]
    assert [read_sweep(p.parent).status for p in Path().rglob("sweep.json")] == ["complete"] * 2


@pytest.mark.parametrize(
    ("suites", "options", "message"),
    [
        ("early late", [], "never overwritten"),
        ("early", ["--resume"], "began with other suites"),
        ("early early", ["--resume"], "Give each once"),
        ("early late", ["--resume", "--json", "--markdown"], "contradict"),
    ],
)
def test_a_finished_sweep_is_left_alone(suites, options, message, finished, command, served):
    refused = command("sweep", suites, *LEVELS, "--out", finished, *options, status=2)
    assert message in refused.stderr and served[1].asked == []


@pytest.mark.parametrize("suites", ["last early late", "early late last"])
def test_a_suite_and_a_level_are_added_in_place(suites, finished, command, served):
    shutil.copytree(finished, "out")
    command("sweep", suites, *LEVELS, "-m", "openai:same", "--out", "out", "--resume")
    new = [(model, n) for model in ("full", "mixed") for n in (20, 21)]
    assert sorted(served[1].asked) == new + [("same", n) for n in range(22)]
    plans = [read_sweep(Path("out", name)).plan for name in suites.split()]
    assert [plan.added for plan in plans] == [["last", "openai:same"]] * 3
    assert all(result.ok for result in api.verify("out"))


def test_a_suite_that_is_left_out_is_named(finished, tmp_path):
    early = shutil.copytree(finished / "early", tmp_path / "early")
    assert "but not shown: late." in card_notes(runs_card(api.open_runs([early])))[-1]
    write_json(early / "sweep.json", read_json(early / "sweep.json") | {"suites": ["early"]})
    checksum(early)
    assert "not the plan under which it began: suites" in findings(early)
    with pytest.raises(Mismatch):
        runs_card(api.open_runs([early]))


def test_plain_runs_make_a_card_with_a_row_for_each_run_of_a_server(command, served):
    command("run", "early late", *LEVELS, "--sample", 6, "--out", "runs")
    command("run", "late", "-m", "openai:mixed", "--sample", 6, "--out", "again")
    served[1].failing = "same", 3
    command("run", "early", "-m", "openai:same", "--out", "broken", status=3)
    card = runs_card(api.open_runs(["again", "broken", "runs"]))
    first, second = api.open_run("runs/late/openai-full"), api.open_run("runs/late/openai-mixed")
    cell = card.at(card.rows[1], card.columns[1])
    assert (cell.run, cell.against.row.name) == (second.info.id, "openai:full")
    assert cell.comparison.interval == api.compare(first, second).interval
    assert "no score" in cells(card)["openai:same"].values()
    assert "late (subset)" in card_table(card).columns
    notes = " ".join(card_notes(card))
    assert "6 of 8 cases" in notes and "openai:mixed (run 2)" in cells(card)
    assert "cache_type" in api.report(["again", "runs"], card=True).markdown()


def test_what_is_made_to_be_shared_names_other_attempts_and_not_their_folders(command, tmp_path):
    for name in ("shown", "private"):
        command("run", "late", "-m", "openai:full", "--out", tmp_path / "runs" / name)
    shown, other = tmp_path / "runs/shown", api.open_run(tmp_path / "runs/private").info.id
    for report in (
        api.report(shown, card=True),
        api.report(shown),
        api.compare_report(shown, shown),
    ):
        assert other in report.markdown() and "private" not in report.markdown()


def test_a_card_is_scanned_for_keys(command):
    command("sweep", "late", "-m", f"hf_{'k' * 30}=openai:full", *LEVELS[2:], "--out", "out")
    for form in (api.Report.markdown, lambda report: report.csv()):
        with pytest.raises(Mismatch, match="looks private"):
            form(api.report("out", card=True))
        assert "k" * 30 in form(api.report("out", card=True, allow="hf_k"))


def test_an_added_suite_alone_runs_and_is_marked(command, served):
    command("sweep", "early", *LEVELS, "--out", "first")
    served[1].asked.clear()
    said = command("sweep", "early late", *LEVELS, "--reuse", "first", "--out", "both")
    assert served[1].asked == [(model, n) for model in ("full", "mixed") for n in range(12, 20)]
    assert "scores were known: late." in prose(said)
    assert all(result.ok for result in api.verify("both"))


def test_a_released_sweep_makes_a_card():
    sweep, card = read_sweep(RELEASE / "sweep"), runs_card(api.open_runs([RELEASE / "sweep"]))
    assert [cell.headline.count for cell in card.cells] == [level.score for level in sweep.levels]
    assert card.columns[0].cases == sweep.reference.score.total
