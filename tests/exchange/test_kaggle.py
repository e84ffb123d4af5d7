"""Exported tasks run under the real SDK, and the files that it writes are imported."""

import ast
import json
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import api
from tests.exchange.material import (
    MIXED,
    OUTCOMES,
    RULED_ANSWERS,
    RULED_OUTCOMES,
    grades,
    lettered_run,
    records,
    right_turns,
    ruled_suite,
    shaped_suites,
    texts,
    warnings,
)
from tests.exchange.peers import run_peer
from tests.support.commands import CASES, SCHEMA, invoke, read_json, write_suite
from tests.support.grading import LIKELIHOOD, PERPLEXITY, QUESTIONS, TEXTS
from tests.support.language_tables import BY_TABLES, MISREAD, SPOKEN, tiny_tables
from tests.support.servers import chat_reply, scripted_server

OWN_TASKS = Path(__file__).parent / "peers" / "own_tasks.py"
RIGHT = [json.dumps(case["expected"]) for case in CASES]
OUTAGE = 503, {"error": {"message": "overloaded"}}, {"x-should-retry": "false"}
BRITTLE = "def assess(case, answer):\n    assert answer == case['expected']\n    return {}\n"
FREE_CASES = [{"id": name, "input": f"2 + 2, {name}", "expected": 4} for name in ("whole", "cut")]
FREE_TOML = "[settings]\nmax_tokens = 9\n[grading]\nextract = 'A: (.*)'\ncompare = 'number'"
LOOSE_CASES = [{"id": name, "input": name, "expected": 4} for name in ("first", "cut", "wrong")]
LOOSE_TOML = FREE_TOML.replace("(.*)", "(.*)|Answer: (.*)") + "\nscore_unfinished = true"


def spending(text, tokens):
    return chat_reply(text, usage={"prompt_tokens": 20, "completion_tokens": tokens})


def flawed_replies(suite):
    """Right answers, but for a fence around the first and a changed field in the last."""
    replies = [
        turn
        for case in suite.cases
        for _ in range(suite.settings.repeats)
        for turn in right_turns(suite, case)
    ]
    last = json.loads(replies[-1])
    if "summary" in last:
        last["summary"]["QUEUE"]["severity_total"] += 24
    else:
        last |= {"value": "9"} if "value" in last else {"verified_received_cents": 10**6}
    if len(replies) > 2 * len(suite.step_schemas):
        replies[0] = f"```json\n{replies[0]}\n```"
    return [*replies[:-1], json.dumps(last)]


def moved_ticket(suite):
    """Consistent but wrongly classified: only rules.py takes this for correct."""
    case = next(iter(suite.cases))
    answer = case.expected
    for view in answer.values():
        view["QUEUE"], view["CLOSED"] = view["CLOSED"], view["QUEUE"]
    return json.dumps(answer)


@pytest.fixture(scope="module")
def kaggle(tmp_path_factory):
    """Every scripted task, run in one process since the SDK is slow to import."""
    folder = tmp_path_factory.mktemp("kaggle")
    sums = write_suite(folder / "sums")
    free = write_suite(folder / "free", FREE_CASES, None, FREE_TOML)
    crashing = write_suite(folder / "crashing", rules=BRITTLE)
    bundled = shaped_suites() | {
        "payments": api.load_suite("payment-verification"),
        "fields": api.load_suite("field-normalization"),
        "tickets": api.load_suite("ticket-conservation", params={"sizes": "10"}),
    }
    suites = {"sums": sums, "free": free, "crashing": crashing, **bundled}
    suites["ruled"] = ruled_suite(folder / "ruled")
    suites["loose"] = write_suite(folder / "loose", LOOSE_CASES, None, LOOSE_TOML)
    suites["sealed"] = api.freeze(write_suite(folder / "sealed"), out=folder / "m.json", seal=True)
    with pytest.MonkeyPatch.context() as patch:
        tiny_tables(folder, patch)
        suites["spoken"] = api.load_suite(write_suite(folder / "spoken", SPOKEN, None, BY_TABLES))
    suites["sample"] = api.load_suite(sums, sample=3)
    suites |= dict.fromkeys(["outage", "lost", "qwen"], sums)
    replies = {name: flawed_replies(suite) for name, suite in bundled.items()} | {
        "sums": list(MIXED.values()),
        "qwen": RIGHT,
        "ruled": list(RULED_ANSWERS.values()),
        "loose": ["A: 4", spending("Answer: 4", 9), "A: 5"],
        "spoken": list(MISREAD.values()),
        "sealed": list(MIXED.values()),
        "sample": [MIXED[case] for case in suites["sample"].cases.ids],
        "crashing": RIGHT[1:],
        "free": ["A: 4", spending("A: 4", 9)],
        "outage": [*RIGHT[:2], OUTAGE],
        "lost": [RIGHT[0], chat_reply("", choices=[])],
        "own": [RIGHT[0], f"```json\n{RIGHT[1]}\n```", "No JSON here.", *RIGHT[3:]],
        "own-outage": [*RIGHT[:4], OUTAGE],
        "own-number": ['{"value": 4}'],
    }
    replies["tickets"][0] = moved_ticket(bundled["tickets"])
    calls = defaultdict(list)

    def answer(call):
        calls[name := call.body["model"]].append(call.body)
        reply = replies[name][len(calls[name]) - 1]
        return chat_reply(reply) if isinstance(reply, str) else reply

    tasks = {name: api.export_suite(s, folder / f"task-{name}.py") for name, s in suites.items()}
    with scripted_server(answer) as url:
        orders = [
            {"name": name, "task": tasks.get(name, OWN_TASKS), "url": url, "local": name in bundled}
            for name in replies
        ]
        errors = run_peer("run_kaggle.py", folder, orders)
    files = {name: sorted((folder / name).glob("*.run.json")) for name in replies}
    return SimpleNamespace(suites=suites, calls=calls, errors=errors, files=files, tasks=tasks)


def assert_same_grades(file, run):
    theirs, ours = read_json(file), grades(run)
    assert theirs["state"] == "BENCHMARK_TASK_RUN_STATE_COMPLETED"
    verdicts = [grade["outcome"] == "correct" for grade in ours.values()]
    assert [a["status"].endswith("PASSED") for a in theirs["assertions"]] == verdicts
    for assertion, grade in zip(theirs["assertions"], ours.values(), strict=True):
        outer = (name for name in grade["checks"] if "." not in name)  # it lists no nested field
        failed = ", ".join(name for name in outer if not grade["checks"][name])
        assert assertion["expectation"].endswith(f"(failed: {failed})" if failed else "is correct")
    score = theirs["results"][0]["numericResult"].get("value", 0)
    assert score == pytest.approx(sum(verdicts) / len(verdicts))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["payments", "fields", "tickets", "tools", "steps"])
def test_a_bundled_suite_gets_the_same_grades_on_kaggle_and_after_import(kaggle, name, tmp_path):
    run = api.import_run(kaggle.suites[name], kaggle.files[name], out=tmp_path / "run")
    assert name not in kaggle.errors
    assert 0 < run.summary["score"]["passed"] < run.summary["score"]["total"]
    assert_same_grades(kaggle.files[name][0], run.folder)
    assert api.verify(run.folder)[0].ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("ruled", RULED_OUTCOMES),
        ("loose", ["correct", "correct", "wrong"]),
        ("spoken", ["wrong", "correct"]),
        ("sealed", OUTCOMES),
        ("sample", None),
    ],
)
def test_rules_seals_and_samples_get_the_same_grades_there(kaggle, name, outcomes, tmp_path):
    run = api.import_run(kaggle.suites[name], kaggle.files[name], out=tmp_path / "run").folder
    assert_same_grades(kaggle.files[name][0], run)
    found = [grade["outcome"] for grade in grades(run).values()]
    assert found == outcomes if outcomes else 0 < len(found) < len(CASES)
    assert "another manifest" not in warnings(run)


@pytest.mark.slow
def test_the_task_scores_by_the_suites_own_rules(kaggle):
    first = read_json(kaggle.files["tickets"][0])["assertions"][0]
    assert first["status"].endswith("PASSED")
    assert "classification" in first["expectation"]


@pytest.mark.slow
def test_every_outcome_survives_with_its_raw_text(kaggle, harness):
    harness("import", kaggle.suites["sums"], *kaggle.files["sums"], "--out", "run")
    assert texts("run") == MIXED
    assert [grade["outcome"] for grade in grades("run").values()] == OUTCOMES
    assert_same_grades(kaggle.files["sums"][0], "run")
    assert records("run")["a1", 0]["generation"]["output_tokens"] == 5
    info = read_json("run/run.json")
    assert (info["origin"], info["identity"]["model"]) == ("elsewhere", "sums")
    assert {"temperature", "seed", "weights"} <= set(info["preflight"]["unconfirmed"])
    assert info["manifest"] in kaggle.tasks["sums"].read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["payments", "tools", "steps"])
def test_the_sdk_sends_our_requests_and_nothing_else(kaggle, name, tmp_path):
    run = api.import_run(kaggle.suites[name], kaggle.files[name], out=tmp_path / "run")
    ours = [t["request"] for r in records(run.folder).values() for t in (*r.get("earlier", ()), r)]
    for request, sent in zip(ours, kaggle.calls[name], strict=True):
        assert list(map(as_we_store_it, sent["messages"])) == request["messages"]
        assert all(sent[key] == request[key] for key in ("seed", "temperature", "max_tokens"))
        schema = sent["response_format"]["json_schema"]["schema"]
        assert list(schema["properties"]) == list(request["answer_schema"]["properties"])


def as_we_store_it(message):
    calls = [
        {"id": c["id"], "name": f["name"], "arguments": json.loads(f["arguments"])}
        for c in message.get("tool_calls", ())
        for f in [c["function"]]
    ]
    return (
        message | {"content": message["content"] or ""} | ({"tool_calls": calls} if calls else {})
    )


@pytest.mark.slow
def test_free_text_that_used_the_whole_cap_is_truncated_on_both_sides(kaggle, harness):
    harness("import", kaggle.suites["free"], *kaggle.files["free"], "--out", "run")
    assert [grade["outcome"] for grade in grades("run").values()] == ["correct", "truncated"]
    assert_same_grades(kaggle.files["free"][0], "run")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "answered"), [("outage", 2), ("lost", 1)])
def test_an_api_failure_gives_no_score_on_either_side(kaggle, harness, name, answered):
    theirs = read_json(kaggle.files[name][0])
    assert theirs["state"].endswith("ERRORED")
    assert [a["status"].endswith("PASSED") for a in theirs["assertions"]] == [True] * answered
    result = harness("import", kaggle.suites[name], *kaggle.files[name], "--json", status=3)
    summary = json.loads(result.stdout)
    assert (summary["score"], summary["cases"]["answered"]) == (None, answered)
    assert "Left out 1 of the conversations as failed" in result.stderr


@pytest.mark.slow
def test_a_failed_assert_in_rules_is_not_blamed_on_the_model(kaggle):
    assert kaggle.errors["crashing"] == "RuntimeError: rules.py failed on case a1."
    assert read_json(kaggle.files["crashing"][0])["state"].endswith("ERRORED")


@pytest.mark.slow
def test_settings_that_the_hosted_proxy_drops_are_named_in_the_run(kaggle, harness):
    result = harness("import", kaggle.suites["qwen"], *kaggle.files["qwen"], "--out", "run")
    assert not {"temperature", "response_format"} & set(kaggle.calls["qwen"][0])
    assert "does not take: temperature, constrain." in warnings("run")
    assert "does not take" in result.stdout


@pytest.mark.slow
def test_a_hand_written_task_imports_with_what_its_file_lost(kaggle, harness):
    assert len(kaggle.files["own"]) == 6  # each row's own file, and again inside the table's
    harness("import", kaggle.suites["sums"], *kaggle.files["own"], "--out", "run")
    assert texts("run") == dict(zip(MIXED, [*RIGHT[:2], "No JSON here.", *RIGHT[3:]], strict=True))
    assert grades("run")["b1", 0]["outcome"] == "malformed"
    for lost in ("parsed objects in place of the raw text", "inside the user message", "finish"):
        assert lost in warnings("run")
    raw = "import", kaggle.suites["sums"], *kaggle.files["own"], "--set", "constrain=false"
    assert "--set constrain=true" in harness(*raw, status=2).stderr


@pytest.mark.slow
def test_an_errored_row_of_a_hand_written_task_is_not_a_wrong_answer(kaggle, harness):
    harness("import", kaggle.suites["sums"], *kaggle.files["own-outage"], "--out", "run", status=3)
    assert list(texts("run")) == ["a1", "a2", "b1", "b2"]
    assert "Left out 1 of the conversations as failed" in warnings("run")
    assert str(kaggle.files["own-outage"][0].parent) not in warnings("run")


@pytest.mark.slow
def test_a_number_is_taken_out_of_the_sdks_wrapper(kaggle, harness):
    suite = write_suite("number", [{"id": "n", "input": "2 + 2", "expected": 4}], None)
    harness("import", suite, *kaggle.files["own-number"], "--out", "run")
    assert (texts("run"), grades("run")["n", 0]["outcome"]) == ({"n": "4"}, "correct")


@pytest.mark.slow
def test_another_manifest_with_the_same_prompts_is_named(kaggle, harness):
    harness("import", kaggle.suites["sums"], *kaggle.files["sums"], "--set", "seed=1", "--out", "r")
    assert "made for another manifest, sha256:" in warnings("r")


@pytest.mark.slow
def test_files_of_two_models_are_not_made_into_one_run(kaggle, harness):
    files = [*kaggle.files["outage"], *kaggle.files["qwen"]]
    assert "outage, qwen" in harness("import", kaggle.suites["sums"], *files, status=2).stderr


@pytest.mark.slow
def test_a_task_definition_is_not_taken_for_a_run(kaggle, harness):
    [definition] = kaggle.files["sums"][0].parent.glob("*.task.json")
    result = harness("import", kaggle.suites["sums"], definition, status=2)
    assert "neither a Kaggle run file" in result.stderr


@pytest.mark.slow
def test_a_real_model_gets_the_same_grades_on_both_sides(llama, harness, tmp_path):
    suite = write_suite("sums", CASES[:2], toml="[settings]\nmax_tokens = 32")
    harness("freeze", suite, "-o", "manifest.json")
    harness("export", "manifest.json", "--to", "kaggle", "-o", "task.py")
    order = {"name": "smol", "task": "task.py", "url": llama.url, "local": True}
    assert run_peer("run_kaggle.py", tmp_path, [order]) == {}
    [file] = Path("smol").glob("*.run.json")
    harness("import", "manifest.json", file, "--out", "run")
    assert all(list(json.loads(text)) == ["total", "even"] for text in texts("run").values())
    assert_same_grades(file, "run")
    harness("verify", "run")


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"schema": SCHEMA | {"propertyNames": {"maxLength": 9}}}, "uses propertyNames"),
        ({"schema": SCHEMA | {"pattern": r"\p{Script=Greek}"}}, "uses pattern"),
        ({"toml": "[settings]\nchat = false"}, "--set chat=true"),
        ({"cases": QUESTIONS, "schema": None, "toml": LIKELIHOOD}, "method = likelihood"),
        ({"cases": TEXTS, "schema": None, "toml": PERPLEXITY}, "method = perplexity"),
        (
            {"rules": "import json\nfrom harness import api\n"},
            "line 2 imports harness",
        ),
    ],
)
def test_what_a_task_could_not_grade_is_refused_by_name(tmp_path, parts, named):
    suite, task = write_suite(tmp_path / "suite", **parts), tmp_path / "task.py"
    assert named in invoke("export", suite, "--to", "kaggle", "-o", task, status=2).stderr
    assert list(tmp_path.iterdir()) == [suite]


def test_a_suite_with_shots_is_refused(tmp_path):
    lettered_run(tmp_path)
    arguments = ("--to", "kaggle", "-o", tmp_path / "task.py")
    assert "shots=0" in invoke("export", tmp_path / "lettered", *arguments, status=2).stderr
    invoke("export", tmp_path / "lettered", *arguments, "--set", "shots=0")


def test_text_in_a_suite_stays_data_in_the_task_file(harness):
    text = "\"\"\"\n# %%\n\\N{x} {0} \x0c\u2028''' é\nraise SystemExit"
    cases = [{"id": text, "input": text, "expected": text}]
    suite = write_suite("suite", cases, None, instructions=text)
    harness("export", suite, "--to", "kaggle", "-o", "task.py")
    source = Path("task.py").read_text(encoding="utf-8")
    [data] = [
        ast.literal_eval(node.value)
        for node in ast.parse(source).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "SUITE"
    ]
    assert (data["instructions"], data["cases"][0]["case"]) == (text, cases[0])
    assert "\n# %%" not in source  # it would split a notebook's cell
