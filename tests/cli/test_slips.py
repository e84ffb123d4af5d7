"""A newcomer's slip either works, or is answered with a command that does."""

import json
import shlex
from pathlib import Path

import pytest
from openpyxl import Workbook

from harness.cli import main
from tests.support.commands import write_lines, write_suite
from tests.support.scores import printed, printed_json, scored_run, sums

ROWS = [{"question": f"What is {n} + {n}?", "answer": 2 * n} for n in range(1, 7)]


def write_table(name):
    cells = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    if name.endswith(".xlsx"):
        book = Workbook()
        for row in cells:
            book.active.append(row)
        book.save(name)
    elif name.endswith(".jsonl"):
        write_lines(name, ROWS)
    else:
        lines = "\n".join(",".join(map(str, row)) for row in cells)
        Path(name).write_text(json.dumps(ROWS) if name.endswith(".json") else lines)
    return name


@pytest.mark.parametrize("name", ["my cases.csv", "c.xlsx", "c.jsonl", "c.json", "C.CSV"])
def test_a_table_in_place_of_a_suite_names_the_command_that_makes_one(harness, name):
    write_table(name)
    commands = [["run"], ["run", "--limit", 2], ["check"], ["freeze"], ["sweep", "-m", "m.gguf"]]
    [said] = {harness(*command, name, status=2).stderr for command in commands}
    harness(*shlex.split(said.partition(": harness ")[2]))
    harness("check", Path(name).stem)


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("suite/cases.jsonl", "For the one that it lies in, name suite."),
        ("book.txt", "harness run perplexity --cases book.txt"),
        ("m.gguf", "add -m m.gguf"),
        ("m.gguf:Q4_0", "add -m m.gguf:Q4_0"),
        ("ollama:qwen3", "add -m ollama:qwen3"),
    ],
)
def test_whatever_else_stands_in_place_of_a_suite_is_told_its_place(harness, argument, advice):
    write_suite("suite")
    Path("book.txt").write_text("Once upon a time.")
    Path("m.gguf").write_bytes(b"GGUF")
    assert advice in harness("run", "suite", argument, status=2).stderr


@pytest.mark.parametrize("name", ["m.gguf.json", "frozen.txt"])
def test_a_manifest_is_one_whatever_its_name(harness, name):
    harness("freeze", write_suite("suite"), "-o", "m.json")
    assert (
        "no model file" in harness("run", Path("m.json").rename(name), "-m", "x", status=2).stderr
    )


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("qwen3:4b", "ollama:qwen3:4b"),
        ("qwen2.5:0.5b-instruct", "ollama:qwen2.5:0.5b-instruct"),
        ("llama3.2", "ollama:llama3.2"),
        ("ollama/qwen3", "ollama:qwen3"),
        ("Olama:qwen3:4b", "ollama:qwen3:4b"),
        ("Qwen/Qwen3-4B", "hf:Qwen/Qwen3-4B:Q8_0"),
        ("openai/gpt-oss-20b", "hf:openai/gpt-oss-20b:Q8_0"),
        ("https://huggingface.co/Org/Repo", "hf:Org/Repo:Q8_0"),
        ("hf.co/Org/Repo:Q4_K_M", "hf:Org/Repo:Q4_K_M"),
        ("absent.gguf", None),
        ("suite/absent", None),
    ],
)
def test_a_model_in_another_tools_spelling_is_given_ours(harness, given, meant):
    said = harness("run", write_suite("suite"), "-m", given, status=2).stderr
    assert f" -m {meant}" in said if meant else " -m " not in said


@pytest.fixture
def runs(harness, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("harness.runner.recorder.now", lambda: "2020-01-01T00:00:00Z")
        scored_run("runs/b/first", "1110", name="early")
    scored_run("runs/a/second", "0110", name="late")


def test_show_takes_a_folder_of_runs(runs):
    text = printed("show", "runs")
    assert text.count("c3: wrong input: 3 + 0") == 2 and text.count("c0: wrong") == 1
    assert [len(run["records"]) for run in printed_json("show", "runs")["runs"]] == [2, 1]
    assert printed("show", "runs", "--format", "csv").count("late,") == 2
    assert printed("show", "runs", "c0").count("Raw output") == 2
    assert printed("show", "runs/a") == printed("show", "runs/a/second")


def test_show_ends_in_a_command_that_works(runs, harness):
    command = harness("show", "runs/a").stdout.splitlines()[-1]
    assert "Raw output" in harness(*shlex.split(command)[1:]).stdout


def test_compare_takes_folders_that_leave_no_choice(runs, harness):
    named = printed("compare", "runs/b/first", "runs/a/second")
    assert printed("compare", "runs/b", "runs/a") == printed("compare", "runs") == named
    scored_run("runs/a/third", "1111")
    for arguments in (["runs"], ["runs/b", "runs/a"]):
        assert f"\n  {Path('runs/a/third')}" in harness("compare", *arguments, status=2).stderr
    assert "Name another" in harness("compare", "runs/b", status=2).stderr


def test_export_takes_a_folder_and_says_what_it_left_out(runs, harness):
    scored_run("runs/c", "1", cases=sums(2), status=3)
    said = harness("export", "runs", "--to", "inspect", "-o", "logs").stderr
    assert len(list(Path("logs").iterdir())) == 2 and f"{Path('runs/c')} is not complete" in said
    said = harness("export", "runs", "--to", "inspect", "-o", "log.json", status=2).stderr
    assert "give --out a folder" in said


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["report", "sums"], f"runs are in {Path('results/sums')}"),
        (["verify", "sums"], f"runs are in {Path('results/sums')}"),
        (["show", "other"], "harness run other"),
        (["review", "results/sums/run/summary.json"], f"folder: {Path('results/sums/run')}"),
        (["show", "c0", "results/sums/run"], "harness show results/sums/run c0"),
    ],
)
def test_what_is_no_run_leads_to_the_runs(harness, arguments, advice):
    scored_run("results/sums/run", "10")
    write_suite("other")
    assert advice in harness(*arguments, status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("init c.csv", "such as c, and add --from c.csv"),
        ("init c.csv --from mine", "such as mine, and add --from c.csv"),
        ("init mine c.csv", "For example: harness init my-suite --from"),
        ("run -m m.gguf", "For example: harness run my-suite -m"),
        ("run suite --max-tokens 9", "--set max_tokens=VALUE"),
        ("check suit", "did you mean 'suite'?"),
        ("export suite --to csv -o x", "take --format"),
    ],
)
def test_a_wrong_order_or_spelling_is_shown_the_right_one(harness, arguments, advice):
    write_table("c.csv")
    write_suite("suite")
    assert advice in harness(*arguments.split(), status=2).stderr


def test_a_command_that_needs_arguments_has_an_example_that_parses(harness):
    for name, command in main.commands.items():
        if any(parameter.required for parameter in command.params):
            example = harness(name, status=2).stderr.partition(f"example: harness {name} ")[2]
            assert command.make_context(name, example.split()).params


def test_help_is_a_command_too_and_cuts_no_sentence(harness):
    assert harness("help", "run").stdout == harness("run", "--help").stdout
    assert harness("version").stdout == harness("--version").stdout
    assert "..." not in harness("help").stdout.partition("Commands:")[2]
