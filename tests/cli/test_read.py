import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from harness import api
from harness.run import checksums
from tests.support.commands import (
    CASES,
    grade_answers,
    never_started,
    read_json,
    read_lines,
    right_answers,
    write_lines,
    write_suite,
)
from tests.support.scores import printed, printed_json, scored_run, sums
from tests.support.screens import follow_commands

FORMATS = ["table", "markdown", "csv", "json"]
GROUPED = [
    case | {"family": case["id"][0], "meta": {"size": n % 2}} for n, case in enumerate(CASES)
]


@pytest.fixture
def run(harness):
    answers = right_answers() | {"a1": {"total": 7, "even": True}, "c": "Sorry, I cannot."}
    return grade_answers(write_suite("suite", GROUPED), answers, "runs/one")


def csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_report_says_what_the_score_proves_and_how_the_model_failed(run):
    text = printed("report", run, "--details")
    for part in (
        "sums: model (elsewhere) 5 cases in 3 independent groups",
        "3/5 60.0% 13.2% to 93.7%",
        "With 3 independent groups, no difference between two models can be told from chance",
        "The best constant answer gets 1/5.",
        "even 4/5 80.0% always true gets 3/5",
        "pairs, both halves right 1/2",
        "controls 0/1",
        "refused 1",
        "5 of 5 planned cases answered, 0 unanswered.",
        "unconfirmed: weights",
    ):
        assert part in text


def test_a_model_that_always_says_the_same_is_called_out(harness):
    answers = dict.fromkeys(right_answers(), CASES[0]["expected"])
    text = printed("report", grade_answers(write_suite("suite"), answers, "run"))
    assert "did no better. It gave one and the same answer 5 times out of 5." in text


def test_grading_ends_with_the_folder_and_commands_that_work(run, harness):
    options = ("--responses", f"{run}.responses.jsonl", "--name", "other", "--out", "new")
    output = harness("grade", "suite", *options).stdout
    assert output.splitlines()[-6:] == [
        "Saved in new. Next:",
        "  harness show new",
        "  harness report new --details",
        "  harness verify new",
        "  harness report new --by family",
        "  harness explore new",
    ]
    follow_commands(output)


def test_every_format_gives_the_same_score(run, harness):
    assert printed_json("report", run) == read_json(run / "summary.json")
    [row] = csv_rows(harness("report", run, "--format", "csv"))
    assert [row[key] for key in ("passed", "total", "rate", "low")] == ["3", "5", "0.6", "0.1316"]
    assert "| 3/5 | 60.0% | 13.2% to 93.7% |" in printed("report", run, "--format", "markdown")


@pytest.mark.parametrize(("name", "form"), [("r.md", "markdown"), ("r.csv", "csv"), ("r", "table")])
def test_a_file_gets_the_format_of_its_name(run, harness, name, form):
    assert not harness("report", run, "-o", f"new/{name}").stdout
    written = Path("new", name).read_text(encoding="utf-8")
    assert written.split() == harness("report", run, "--format", form, "--details").stdout.split()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "nowhere"], "does not exist"),
        (["report", "suite"], "has no run in it"),
        (["report", "runs", "--by", "famly"], "did you mean 'family'?"),
        (["report", "runs", "--json", "--format", "csv"], "contradict"),
        (["report", "runs", "-o", "runs/one/summary.json"], "must not change"),
        (["report", "runs", "-o", "suite"], "not a file"),
        (["show", "runs/one", "a11"], "did you mean 'a1'?"),
        (["show", "suite"], "has no run in it"),
    ],
)
def test_bad_input_gets_a_sentence(run, harness, arguments, message):
    assert message in harness(*arguments, status=2).stderr


def test_a_breakdown_by_family_or_meta_adds_up(run, harness):
    groups = printed_json("report", run, "--by", "family", "--by", "size")["by"]
    scores = {g["group"]: (g["score"]["passed"], g["pairs"]["total"]) for g in groups["family"]}
    assert scores == {"a": (1, 1), "b": (2, 1), "c": (0, 0)}
    assert [(g["score"]["total"], g["pairs"]["total"]) for g in groups["size"]] == [(3, 0), (2, 0)]
    rows = csv_rows(harness("report", run, "--by", "size", "--format", "csv"))
    assert [(row["group"], row["passed"]) for row in rows] == [("", "3"), ("0", "1"), ("1", "2")]
    assert "even 2/2 2/2 0/1" in printed("report", run, "--by", "family")


@pytest.mark.parametrize(("gate", "status"), [("0.6", 0), ("0.61", 1)])
def test_the_gate_fails_only_below_its_score(run, harness, gate, status):
    result = harness("report", run, "--min-score", gate, "--json", status=status)
    assert ("below --min-score" in result.stderr) == bool(status)
    assert json.loads(result.stdout)["score"]["passed"] == 3


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("command", [("report", "--by", "id"), ("show",), ("show", "--all")])
def test_nothing_printed_of_an_incomplete_run_depends_on_its_grades(harness, command, form):
    outputs = []
    for pattern in ("111", "000"):
        shutil.rmtree("run", ignore_errors=True)
        scored_run("run", pattern, cases=sums(4), status=3)
        result = harness(command[0], "run", *command[1:], "--format", form, status=3)
        graded = [row["outcome"] for row in api.open_run("run").rows()]
        assert graded == [None] * 3
        outputs.append(result.stdout.replace(": 100", ": ").replace(": 0", ": "))
    assert outputs[0] == outputs[1]


def test_an_incomplete_run_says_why_and_outranks_the_gate(harness):
    scored_run("run", "111", cases=sums(4), status=3)
    text = printed("report", "run", "--min-score", 1, status=3)
    assert "No score: incomplete. 3 of 4 planned cases answered, 1 unanswered." in text
    assert "There is no response to case c3." in text


def test_a_model_that_could_not_run_is_unavailable_and_not_zero(run, harness):
    for name in ("absent", "gone"):
        never_started("suite", f"{name}.gguf", f"runs/{name}")
    text = printed("report", "runs", status=3)
    assert "absent.gguf [b] unavailable" in text
    assert "No score. 0 of 5 planned cases answered, 5 unanswered." in text
    rows = csv_rows(harness("report", "runs", "--format", "csv", status=3))
    cells = [(row["status"], row["rate"], row["tier"]) for row in rows]
    assert cells == [("complete", "0.6", "1"), ("unavailable", "", ""), ("unavailable", "", "")]


def test_runs_of_different_manifests_never_share_a_ranking(harness):
    for name, pattern in {"good": "1" * 9, "bad": "0" * 9, "short": "0" * 8}.items():
        scored_run(name, pattern)
    runs = printed_json("report", ".", "good")["runs"]
    assert [(run["model"], run["tier"]) for run in runs] == [("good", 1), ("bad", 2), ("short", 1)]
    assert "1 short 0/8" in (text := printed("report", ".")) and "good 9/9 (100%) -" in text


def test_a_subset_is_marked(harness):
    answers = {"c": CASES[4]["expected"]}
    run = grade_answers(write_suite("suite"), answers, "run", "--where", "id=c")
    assert "A subset (id=c): 1 of 5 cases" in printed("report", run)


def test_other_attempts_are_listed_so_that_a_best_of_cannot_hide(run, harness):
    best = grade_answers("suite", right_answers(), "runs/best")
    grade_answers("suite", {}, "results/sums/given-up", status=3)
    grade_answers("suite", right_answers(), "runs/rival", name="rival")
    grade_answers("suite", right_answers(), "runs/reseeded", "--set", "seed=1")
    shutil.copytree(best, "results/sums/copy")
    listed = f"{run}: 3/5 {Path('results/sums/given-up')}: incomplete"
    assert f"2 other attempts of model at this manifest {listed} Next:" in printed("report", best)
    assert str(run) in harness("report", best, "--json").stderr
    assert "2 other attempts" in printed("compare", best, "runs/rival")


def edit_grade(run):
    records = read_lines(run / "records.jsonl")
    records[0]["grade"]["outcome"] = "correct"
    write_lines(run / "records.jsonl", records)


def double_record(run):
    records = read_lines(run / "records.jsonl")
    write_lines(run / "records.jsonl", [*records, records[1]])


def edit_summary(run):
    summary = read_json(run / "summary.json")
    write_lines(run / "summary.json", [summary | {"score": summary["score"] | {"passed": 5}}])


@pytest.mark.parametrize("reseal", [False, True])
@pytest.mark.parametrize("edit", [edit_grade, double_record, edit_summary])
def test_no_command_shows_numbers_from_an_edited_run(run, harness, edit, reseal):
    honest = grade_answers("suite", right_answers(), "runs/honest")
    edit(run)
    if reseal:
        text = checksums.format_checksums(checksums.file_digests(run))
        (run / checksums.FILE).write_text(text, encoding="utf-8")
    for command in (["report"], ["show"], ["compare", honest], ["report", honest]):
        result = harness(*command, run, status=1)
        assert "changed after it was sealed" in result.stderr
        assert not result.stdout
    assert f"{run}: changed after it was sealed" in printed("report", honest)
    with pytest.raises(api.Mismatch):
        api.open_run(run).rows()


def test_show_lists_the_failures_and_why(run, harness):
    text = printed("show", run)
    assert "2 of 5 cases failed. a1: wrong input: 2 + 2 total: expected 4, got 7 c: refused" in text
    assert "b1" not in text
    assert "b1: correct" in printed("show", run, "--all")
    failures = printed_json("show", run)["records"]
    assert [record["case"] for record in failures] == ["a1", "c"]
    assert failures[0]["differences"] == [{"path": "total", "expected": 4, "observed": 7}]
    assert [row["case"] for row in csv_rows(harness("show", run, "--format", "csv"))] == ["a1", "c"]


def test_show_says_how_many_failures_it_left_out(harness):
    assert "And 3 more. --all lists every case." in printed("show", scored_run("run", "0" * 53))


def test_show_sets_a_case_beside_the_other_half_of_its_pair(run):
    text = printed("show", run, "a1")
    for part in (
        "Work out the sum",
        "│ 2 + 2",
        '│ {"total": 7, "even": true}',
        "total 4 7 WRONG even true true right",
        'input "2 + 2" "2 + 3" expected total 4 5 answered total 7 5',
        "outcome wrong correct",
    ):
        assert part in text
    assert printed_json("show", run, "a1")["others"][0]["case"]["id"] == "a2"


def test_show_names_what_a_long_list_lacks_and_gives_it_in_full(harness):
    ids = [f"ticket-{n}" for n in range(9)]
    cases = [{"id": "a", "input": "?", "expected": {"ids": ids}}]
    suite = write_suite("suite", cases, {"type": "object"}, '[grading]\nfields = { ids = "set" }')
    text = printed("show", grade_answers(suite, {"a": {"ids": [*ids[1:], "x"]}}, "run"), "a")
    assert 'ids: missing "ticket-0"; extra "x"' in text
    assert f"Expected, in full │ {json.dumps({'ids': ids})}" in text


def test_show_gives_each_repeat(harness):
    run = scored_run("run", "11", "01", "11")
    assert "c0: wrong; correct in 2 of 3 repeats" in printed("show", run)
    assert "Outcome, repeat 1: wrong" in printed("show", run, "c0")
    assert "correct in some 1 c0 (2/3)" in printed("report", run, "--details")


def test_rows_are_flat(run):
    row = next(api.open_run(run).rows())
    assert row["text"] == '{"total": 7, "even": true}'
    assert (row["case"], row["family"], row["meta.size"]) == ("a1", "a", 0)
    assert (row["correct"], row["checks.total"], row["checks.even"]) == (False, False, True)
