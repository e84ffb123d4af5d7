"""What `export` and `import` refuse, whatever the format."""

import json
from pathlib import Path

import pytest

from tests.exchange.material import INSTRUCTIONS, TWINS, mixed_run, texts, warnings
from tests.support.commands import CASES, grade_answers, right_answers, write_suite

RUN_FORMATS = pytest.mark.parametrize("to", ["inspect", "eee"])


@RUN_FORMATS
def test_an_edited_run_is_not_exported(harness, tmp_path, to):
    path = mixed_run(tmp_path) / "records.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"wrong"', b'"correct"'))
    assert "not verify" in harness("export", path.parent, "--to", to, "-o", "out", status=1).stderr
    assert not Path("out").exists()


@RUN_FORMATS
def test_an_incomplete_run_is_not_exported(harness, to):
    run = grade_answers(write_suite("sums"), right_answers(CASES[:2]), "run", status=3)
    assert "not complete" in harness("export", run, "--to", to, "-o", "out", status=3).stderr


@RUN_FORMATS
def test_a_run_with_its_own_rules_is_exported_only_when_they_are_trusted(harness, to):
    suite = write_suite("sums", rules="def assess(case, answer):\n    return {}\n")
    arguments = "export", grade_answers(suite, right_answers(), "run"), "--to", to, "-o", "out"
    assert "--trust-code" in harness(*arguments, status=1).stderr
    assert Path(harness(*arguments, "--trust-code").stdout.strip()).is_file()


@pytest.mark.parametrize(
    ("source", "to", "out"),
    [("mixed", "inspect", "log.json"), ("mixed", "eee", "store"), ("sums", "kaggle", "task.py")],
)
def test_an_export_replaces_nothing(harness, tmp_path, source, to, out):
    mixed_run(tmp_path)
    path = Path(harness("export", source, "--to", to, "-o", out).stdout.strip())
    path.write_bytes(b"edited")
    assert "replaces nothing" in harness("export", source, "--to", to, "-o", out, status=2).stderr
    assert path.read_bytes() == b"edited"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("mixed --to inspect -o mixed/logs", "which is sealed"),
        ("mixed --to inspect -o log.eval", "cannot be a .eval file"),
        ("mixed --to eee -o record.json", "Give --out a folder"),
        ("mixed --to eee -o out --limit 1", "A run is frozen"),
        ("mixed --to kaggle -o task.py", "mixed/manifest.json"),
        ("sums --to inspect -o out", "It is a suite"),
    ],
)
def test_a_mistaken_export_says_what_to_do(harness, tmp_path, arguments, said):
    mixed_run(tmp_path)
    assert said in harness("export", *arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "not valid JSON"),
        (b'{"case": "a1", "text": ""}', "harness grade --responses"),
        (b"[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04 cut short", "damaged archive"),
        (b"PK\x05\x06" + bytes(18), "not an Inspect log"),
        (b'{"eval": {}}', "'version' is missing"),
        (b'{"version": 2, "eval": {"model": "m"}}', "no conversation"),
        (b'{"state": "BENCHMARK_TASK_RUN_STATE_COMPLETED", "subruns": 1}', "'subruns' is 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_gets_a_clear_error_and_leaves_nothing(harness, content, said):
    Path("file").write_bytes(content)
    assert said in harness("import", write_suite("sums"), "file", status=2).stderr
    assert not Path("results").exists()


def write_log(*samples):
    """The least that an Inspect log can hold, from (id, input, reply)."""
    rows = [
        {
            "id": name,
            "epoch": 1,
            "messages": [
                {"role": role, "content": content}
                for role, content in (("system", INSTRUCTIONS), ("user", ask), ("assistant", reply))
            ],
        }
        for name, ask, reply in samples
    ]
    log = {"version": 2, "eval": {"model": "m"}, "samples": rows}
    Path("log.json").write_text(json.dumps(log), encoding="utf-8")
    return "log.json"


def test_a_name_chooses_among_cases_that_share_a_prompt(harness):
    log = write_log((1, "2 + 2", "unnamed"), ("a1", "2 + 2", "named"), (2, "2 + 3", "other"))
    harness("import", write_suite("twins", TWINS), log, "--out", "run")
    assert texts("run") == {"a1": "named", "twin": "unnamed", "a2": "other"}


def test_one_answer_does_not_stand_for_two_cases_with_its_prompt(harness):
    log = write_log((1, "2 + 2", "once"), (2, "2 + 3", "other"))
    harness("import", write_suite("twins", TWINS), log, "--out", "run", status=3)
    assert texts("run") == {"a1": "once", "a2": "other"}


def test_the_prompt_outranks_an_id_that_is_only_a_row_number(harness):
    cases = [case | {"id": str(number)} for number, case in enumerate(CASES[:2], 1)]
    log = write_log((1, "2 + 3", "five"), (2, "2 + 2", "four"))
    harness("import", write_suite("rows", cases), log, "--out", "run")
    assert texts("run") == {"1": "four", "2": "five"}


def test_a_spare_answer_is_refused_and_not_picked_from(harness):
    log = write_log((1, "2 + 2", "first"), (2, "2 + 2", "second"))
    assert "one answer too many" in harness("import", write_suite("sums"), log, status=2).stderr


def test_conversations_outside_a_subset_are_counted_and_left_out(harness):
    log = write_log(*((case["id"], case["input"], "text") for case in CASES))
    harness("import", write_suite("sums"), log, "--where", "pair=a", "--out", "run")
    assert list(texts("run")) == ["a1", "a2"]
    assert "Left out 3 of the conversations as matching no case" in warnings("run")


def test_a_twin_outside_a_subset_is_left_out_too(harness):
    log = write_log(("twin", "2 + 2", "twin's"), ("a1", "2 + 2", "own"), ("a2", "2 + 3", "other"))
    harness("import", write_suite("twins", TWINS), log, "--where", "pair=a", "--out", "run")
    assert texts("run") == {"a1": "own", "a2": "other"}


def test_a_log_of_another_suite_is_refused(harness):
    log = write_log((1, "What is the capital of Peru?", "Lima"))
    assert "not those of sums" in harness("import", write_suite("sums"), log, status=2).stderr


def test_a_reply_whose_text_is_gone_is_not_graded_as_empty(harness):
    log = write_log(("a1", "2 + 2", [{"type": "text"}]))
    assert "has no 'text'" in harness("import", write_suite("sums"), log, status=2).stderr


def test_half_a_surrogate_pair_is_refused(harness):
    log = write_log(("a1", "2 + 2", "\ud800"))
    assert "surrogate" in harness("import", write_suite("sums"), log, status=2).stderr


@pytest.mark.parametrize("source", ["run/manifest.json", "run/suite", "run/suite/suite.toml"])
def test_a_task_is_made_from_a_run_without_running_its_code(harness, source):
    rules = 'open("ran", "w").close()\n'
    harness("export", write_suite("sums", rules=rules), "--to", "kaggle", "-o", "own.py")
    grade_answers("sums", right_answers(), "run")
    Path("ran").unlink()
    harness("export", source, "--to", "kaggle", "-o", "task.py")
    assert Path("task.py").read_bytes() == Path("own.py").read_bytes()
    assert not Path("ran").exists()


@pytest.mark.parametrize("resolved", ["true", "false"])
def test_a_runs_code_shapes_a_task_only_when_it_is_trusted(harness, resolved):
    grade_answers(write_suite("sums", rules='open("ran", "w").close()\n'), right_answers(), "run")
    Path("ran").unlink()
    toml = Path("run/suite/suite.toml")
    toml.write_text(toml.read_text().replace("resolved = true", f"resolved = {resolved}"))
    arguments = "export", "run/suite", "--limit", 1, "--to", "kaggle", "-o", "task.py"
    assert "--trust-code" in harness(*arguments, status=2).stderr
    assert not Path("ran").exists()
    harness(*arguments, "--trust-code")
    assert Path("ran").exists()
