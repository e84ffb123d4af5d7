"""The shapes that chat APIs give their replies. The server is a double that adds numbers."""

import json
import re

import pytest

from tests.support.commands import read_json, read_lines, write_suite
from tests.support.servers import chat_reply, scripted_server

CASES = [{"id": f"c{n}", "input": f"{n} + 22", "expected": {"total": n + 22}} for n in (1, 20)]
SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
TEXTS = [case | {"expected": str(case["expected"]["total"])} for case in CASES]


def added(body, in_json):
    total = sum(map(int, re.findall(r"\d+", body["messages"][-1]["content"].splitlines()[-1])))
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    if schema and "a" in schema["properties"]:
        return json.dumps({"a": schema["properties"]["a"]["enum"][0]})
    return json.dumps({"total": total} if in_json else total)


def said(finish="stop", **message):
    return chat_reply("", model="m") | {"choices": [{"message": message, "finish_reason": finish}]}


@pytest.fixture
def run(harness):
    """`shape(body, right answer)` is the server's reply. Gives the score, or what was said."""
    runs = iter(range(9))

    def run(shape, *settings, text=False, status=0, others=None):
        def answer(call):
            if call.path == "/v1/chat/completions":
                return shape(call.body, added(call.body, not text))
            return (others or {}).get(call.path, (404, {}))

        out = run.out = f"run-{next(runs)}"
        suite = write_suite(f"{out}-suite", *((TEXTS, None) if text else (CASES, SCHEMA)))
        options = [word for setting in settings for word in ("--set", setting)]
        with scripted_server(answer) as url:
            command = "run", suite, "-m", "openai:m", "--host", url, "--out", out
            result = harness(*command, *options, status=status)
        if status:
            return " ".join(result.stderr.split())
        harness("verify", out)
        return read_json(f"{out}/summary.json")["score"]["passed"]

    return run


def stored(run, key):
    return [record["generation"].get(key) for record in read_lines(f"{run.out}/records.jsonl")]


def plain(body, text):
    return said(content=text)


def test_typed_parts_are_the_text_and_the_thinking(run):
    def parts(body, text):
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Add."}]}
        on = body["chat_template_kwargs"]["enable_thinking"]
        return said(content=[thought] * on + [{"type": "text", "text": text}])

    assert run(parts) == run(parts, "thinking=true") == 2
    assert stored(run, "thinking") == ["Add."] * 2


def test_the_cap_goes_under_the_name_that_the_server_takes(run):
    def newer(body, text):
        if "max_tokens" in body:
            return 400, {"error": {"message": "Use 'max_completion_tokens'."}}
        return said(content=text if body["max_completion_tokens"] else "")

    assert run(newer) == 2
    preflight = read_json(f"{run.out}/run.json")["preflight"]
    assert (preflight["execution"]["cap"], preflight["warnings"]) == ("max_completion_tokens", [])


@pytest.mark.parametrize("thinking", ["thinking=false", "thinking=true"])
def test_a_constrained_answer_in_the_reasoning_gets_no_score(run, thinking):
    def misplaced(body, text):
        return said(**{"reasoning_content" if "response_format" in body else "content": text})

    assert re.search("in the reasoning.*constrain=false", run(misplaced, thinking, status=2))
    assert run(misplaced, "constrain=false") == 2


def test_a_thought_left_in_the_text_is_stored_apart_or_refused(run):
    def tagged(body, text):
        return said(content=text if "response_format" in body else f"<think>7</think>\n\n{text}")

    assert run(tagged, "thinking=true", text=True) == 2
    assert stored(run, "thinking") == ["7"] * 2
    for text in (True, False):
        assert "although thinking is off" in run(tagged, text=text, status=2)
    assert "may bind too early" in run(tagged, "thinking=true", status=2)


def test_thinking_that_is_only_counted_counts(run):
    def hidden(body, text):
        spent = {"reasoning_tokens": {"low": 1}.get(body.get("reasoning_effort"), 9)}
        return said(content=text) | {"usage": {"completion_tokens_details": spent}}

    assert run(hidden, "thinking=true", "reasoning_effort=low") == 2
    assert "although thinking is off" in run(hidden, status=2)
    assert "returns no thought" in run(plain, "thinking=true", status=2)
    budget = "thinking=true", "thinking_budget=9"
    assert "cannot apply thinking_budget" in run(plain, *budget, status=2)


def test_a_rejected_system_message_names_the_setting_that_gets_past_it(run):
    def picky(body, text):
        refused = body["messages"][0]["role"] == "system"
        return (400, {"error": "No system role."}) if refused else said(content=text)

    assert re.search("No system role.*system_role=false", run(picky, status=2))
    assert run(picky, "system_role=false") == 2
    assert read_json(f"{run.out}/manifest.json")["settings"]["system_role"] is False


@pytest.mark.parametrize(("reason", "tokens"), [("MAX_TOKENS", 5), ("stop", 256)])
def test_a_cut_answer_is_truncated_whatever_the_server_calls_it(run, reason, tokens):
    def cut(body, text):
        spent = {"usage": {"completion_tokens": tokens}}
        return said(reason, content="4") | spent if text == "42" else said("STOP", content=text)

    assert run(cut, "max_tokens=256", text=True) == 1
    assert stored(run, "finish") == ["stop", "length"]
    assert read_lines(f"{run.out}/records.jsonl")[1]["grade"]["outcome"] == "truncated"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (said("content_filter", content=None), "filter blocked a reply (content_filter)"),
        (said("SAFETY", content="4"), "filter blocked a reply (safety)"),
        (said(None, content="") | {"error": {"message": "out of memory"}}, "out of memory"),
        ({"choices": [{"message": {}, "error": {"message": "out of memory"}}]}, "out of memory"),
    ],
)
def test_a_filter_or_an_error_is_not_the_models_answer(run, reply, cause):
    def spoiled(body, text):
        return reply if text == "42" else said(content=text)

    assert cause in run(spoiled, text=True, status=3)
    assert read_json(f"{run.out}/summary.json")["score"] is None
    assert cause in read_json(f"{run.out}/run.json")["interruptions"][0]["reason"]


def test_samplers_are_sent_or_refused(run):
    bodies = []
    settings = "top_k=20", "top_p=0.9", "min_p=0.1", "stop=a, b"
    assert run(lambda body, text: bodies.append(body) or said(content=text), *settings) == 2
    assert {"top_k": 20, "top_p": 0.9, "min_p": 0.1, "stop": ["a, b"]}.items() <= bodies[-1].items()

    def strict(body, text):
        return (400, {}) if "top_k" in body else said(content=text)

    assert run(strict, "top_p=0.9") == 2
    assert "cannot apply top_k" in run(strict, "top_k=20", status=2)


def test_lm_studio_tells_its_loaded_context_its_level_and_whether_it_must_think(run):
    def studio(context, *options):
        model = {"key": "m", "quantization": {"name": "Q4_K_M"}, "max_context_length": 99999}
        model["loaded_instances"] = [{"id": "m", "config": {"context_length": context}}]
        model["capabilities"] = {"reasoning": {"allowed_options": options}}
        return {"/api/v1/models": {"models": [{"key": "other"}, model]}}

    assert run(plain, others=studio(8192, "off", "on")) == 2
    info = read_json(f"{run.out}/run.json")
    assert info["identity"]["quantization"] == "Q4_K_M"
    assert info["preflight"]["applied"]["context"] == 8192
    assert "context" not in info["preflight"]["unconfirmed"]
    assert "--set context=2048" in run(plain, others=studio(2048), status=2)
    assert "cannot turn off" in run(plain, others=studio(8192, "low", "high"), status=2)


@pytest.mark.parametrize("listed", [True, False])
def test_thinking_is_switched_by_the_effort_where_the_template_variable_is_dropped(run, listed):
    def by_effort(body, text):
        thought = {} if body.get("reasoning_effort") == "none" else {"reasoning": "Add."}
        return said(content=text, **thought)

    model = {"key": "m", "capabilities": {"reasoning": {"allowed_options": ["off", "on"]}}}
    others = {"/api/v1/models": {"models": [model]}} if listed else {}
    assert run(by_effort, others=others) == 2
    assert stored(run, "thinking") == [None] * 2
    assert run(by_effort, "thinking=true", others=others) == 2
    if listed:  # it would fall back to "on" in silence
        effort = "thinking=true", "reasoning_effort=high"
        assert "cannot apply reasoning_effort" in run(by_effort, *effort, others=others, status=2)
