import json
import shutil

import pytest

from harness.backends.servers.ollama import installed_models, server_version
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Message, PromptSize, ToolCall
from tests.support.asking import COLOUR, answers, ask, opened
from tests.support.commands import read_json, read_lines, write_suite
from tests.support.servers import CHATML, QUIET, free_port, ollama_server, scripted_server

# Ollama takes a model for a thinker if its template has these tags around .Thinking.
THINKER = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n"
    "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}<|im_end|>\n"
    "{{ end }}<|im_start|>assistant\n{{ if .Think }}<think>{{ end }}"
)
SHORT = "[settings]\ncontext = 512\nmax_tokens = 4"


@pytest.fixture
def create(ollama, gguf):
    return lambda name, **fields: "ollama:" + ollama.create(name, gguf("Q8_0"), **fields)


@pytest.fixture
def run(harness, ollama):
    def run(model, *options, host=ollama.url, status=0):
        options = ("--host", host, "--threads", 1, "--out", "run", *options)
        return harness("run", "suite", "-m", model, *options, status=status)

    return run


def relay(ollama, change=lambda call: None):
    """The real server, behind one that calls `change` first. Its result replaces the reply."""
    return scripted_server(lambda call: change(call) or ollama.call(call.path, call.body))


def generates(call, text=""):
    body = call.body or {}
    return "options" in body and "_debug_render_only" not in body and text in str(body)


def test_installed_models_and_the_version_are_listed(ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama.url.removeprefix("http://"))
    [smol] = [model for model in installed_models(None) if model.name == "smol:latest"]
    assert smol.details.quantization_level == "Q8_0" and smol.size > 10**8
    assert server_version(None) == ollama.call("/api/version")["version"]
    with pytest.raises(InfrastructureError, match="does not answer"):
        installed_models(f"127.0.0.1:{free_port()}")


def test_a_modelfiles_parameters_change_nothing(ollama, create):
    hostile = {
        "stop": [" ", "e", "<|im_end|>", "<|im_start|>"],
        "repeat_penalty": 3,
        "top_k": 1,
        "num_predict": 1,
    }
    hostile["typical_p"] = 0.1
    requests = ask("Say: a a a a a a"), ask("Tell a story.", temperature=1.2)
    with (
        opened("ollama:smol", ollama.url) as plain,
        opened(create("hostile", parameters=hostile), ollama.url) as other,
    ):
        assert other.prepare([requests[0]]).applied["stop"] == ["<|im_end|>"]
        expected = [answer.text for answer in answers(plain, *requests)]
        assert [answer.text for answer in answers(other, *requests)] == expected
        assert plain.identity.weights == other.identity.weights
        assert plain.identity.build != other.identity.build


def test_a_model_that_would_change_the_conversation_is_refused(ollama, create):
    with pytest.raises(BadInput, match="MESSAGE"):
        opened(create("primed", messages=[{"role": "user", "content": "Hi"}]), ollama.url)
    with (
        opened(create("bare", template="{{ .Prompt }}"), ollama.url) as backend,
        pytest.raises(BadInput, match="drops or changes the system message"),
    ):
        backend.measure(ask("Hi"))


def test_tool_calls_reach_the_model_or_are_refused(ollama, create):
    call = ToolCall(id="1", name="look_up", arguments={"n": 1})
    turns = [
        Message(role="assistant", content="", tool_calls=[call]),
        Message(role="tool", content="found", tool_call_id="1"),
    ]
    request = ask("Hi").model_copy(update={"messages": [*ask("Hi").messages, *turns]})
    with opened("ollama:smol", ollama.url) as backend, pytest.raises(BadInput, match="tool call"):
        backend.measure(request)
    calls = "{{ range .ToolCalls }}{{ .Function.Name }}{{ .Function.Arguments }}{{ end }}<|im_end|>"
    with opened(
        create("tools", template=CHATML.replace("<|im_end|>", calls)), ollama.url
    ) as backend:
        assert answers(backend, request)[0].prompt_tokens > 30


def test_the_schema_holds_on_a_thinking_model_with_thinking_off(ollama, create):
    request = ask("Tell a story.", answer_schema=COLOUR, max_tokens=64)
    with opened(create("thinker", template=THINKER), ollama.url) as backend:
        assert "colour" in json.loads(answers(backend, request)[0].text)


def test_short_prompts_are_sized_without_asking_again_and_long_ones_without_reading(ollama):
    calls = []
    with relay(ollama, calls.append) as url, opened("ollama:smol", url) as backend:
        backend.measure(ask("Hi"))
        calls.clear()
        assert backend.measure(ask("Hello there")).bound == "at most" and not calls
        # The model has 8192 tokens, and the runner needs a size to say what would fit.
        size = backend.measure(ask("a " * 999 + "a", context=20_000, max_tokens=9000))
    assert (size.tokens, size.bound) == (1017, "exact")
    assert not any(map(generates, calls))


def test_the_cache_is_flushed_where_it_can_change_an_answer(ollama):
    calls = []

    def other_engine(call):
        calls.append(call)
        return call.path == "/api/show" and {"model_info": {"general.architecture": "qwen3"}}

    with relay(ollama, other_engine) as url, opened("ollama:smol", url) as backend:
        answers(backend, ask("Hi", max_tokens=1))
    assert [call.path for call in calls if generates(call)] == ["/api/generate", "/api/chat"]


def later(ollama, change=lambda call: None):
    """A double of Ollama 0.34, from its documented replies, in front of the real 0.24."""

    def answer(call):
        if call.path == "/api/version":
            return {"version": "0.34.2"}
        if "typical_p" in (call.body or {}).get("options", {}):
            return 400, {"error": "typical_p is no longer supported"}
        return change(call)

    return relay(ollama, answer)


def test_a_later_ollama_is_unloaded_before_each_case(ollama, caplog):
    loaded = []

    def note(call):
        if generates(call) and call.path == "/api/chat":
            loaded.append(ollama.call("/api/ps")["models"])

    with later(ollama, note) as url, opened("ollama:smol", url) as backend:
        assert backend.prepare([ask("Hi", max_tokens=1)]).execution["prompt_cache"] == "unloaded"
        assert answers(backend, ask("Hi", max_tokens=1))[0].text
    assert loaded and not [m for models in loaded for m in models if m["name"] == "smol:latest"]
    assert "for every case" in caplog.text and "LLAMA_ARG_CACHE_RAM=0" in caplog.text


@pytest.mark.parametrize(("kept", "way"), [(1, "flushed"), (9, "unloaded")])
def test_a_later_ollama_stays_loaded_if_a_displaced_prompt_is_gone(ollama, kept, way):
    prompts = []

    def counting(call):
        if prompt := (call.body or {}).get("prompt"):
            cached = 11 if prompt in prompts[-kept:] else 0
            prompts.append(prompt)
            return {"done": True, "done_reason": "length", "prompt_eval_cached_count": cached}

    with later(ollama, counting) as url, opened("ollama:smol", url) as backend:
        assert backend.prepare([ask("Hi", max_tokens=1)]).execution["prompt_cache"] == way


def test_a_later_ollama_is_given_a_constrained_prompt_raw_and_without_its_start_token(ollama):
    sent = []

    def starting(call):
        if call.path == "/api/show":
            shown = ollama.call(call.path, call.body)
            shown["model_info"]["tokenizer.ggml.add_bos_token"] = True  # it is <|im_start|>
            return shown
        if generates(call):
            sent.append(call.body)

    with later(ollama, starting) as url, opened("ollama:smol", url, concurrency=2) as backend:
        answers(backend, ask("Hi", answer_schema=COLOUR, max_tokens=1))
    assert sent[-1]["raw"] and sent[-1]["prompt"].startswith("system\n")


def test_the_key_for_ollamas_cloud_goes_to_no_other_host(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "made-up")
    calls = []
    with scripted_server(lambda call: calls.append(call) or {"models": []}) as url:
        assert installed_models(url) == []
    assert "made-up" not in str(calls)


def test_a_thought_and_a_constrained_answer_share_one_cap(ollama, create):
    template = THINKER.replace("{{ if .Think }}", "{{ if .Think }}" + "a</think>" * 4)
    request = ask("Hi", thinking=True, answer_schema=COLOUR, max_tokens=64)
    request = request.but(messages=[Message(role="user", content="<think>a</think>\n" * 8)])
    with opened(create("brief", template=template), ollama.url) as backend:
        [whole] = answers(backend, request)
        [cut] = answers(backend, request.but(max_tokens=6))
    assert whole.thinking and "colour" in json.loads(whole.text)
    assert (cut.thinking, cut.finish, cut.output_tokens) == (whole.thinking, "length", 6)
    assert cut.text and whole.text.startswith(cut.text)


def test_a_deployed_model_is_scored_with_what_its_modelfile_sets(run, create, harness, ollama):
    case = {"id": "a", "input": "Which colour is blood?", "expected": {"colour": "red"}}
    schema = COLOUR | {"properties": {"colour": {"enum": ["red"]}}}
    write_suite("suite", [case], schema, "[settings]\ncontext = 512\nmax_tokens = 24")
    scores = {}
    model = create("ruined", system="Sing.", parameters={"num_predict": 3})
    for name in (model, "ollama-deployed:ruined"):
        said = run(name).output
        scores[name] = read_json("run/summary.json")["score"]["passed"]
        harness("verify", "run")
        applied = read_json("run/run.json")["preflight"]["applied"]
        shutil.rmtree("run")
    assert list(scores.values()) == [1, 0]
    assert "as deployed" in said and "max_tokens" not in applied
    assert applied["modelfile"]["num_predict"] == ["3"]
    sings = ask("Hi").but(
        messages=[Message(role="system", content="Sing."), *ask("Hi").messages[1:]]
    )
    with opened(model, ollama.url) as plain, opened(name, ollama.url) as deployed:
        assert (
            answers(deployed, ask("Hi"))[0].prompt_digest == answers(plain, sings)[0].prompt_digest
        )


def test_a_later_ollamas_repeat_limit_ends_the_answer_and_not_the_run(ollama):
    limit = 500, {"error": "token repeat limit reached"}
    with (
        later(ollama, lambda call: generates(call) and limit) as url,
        opened("ollama:smol", url) as backend,
    ):
        assert answers(backend, ask("Hi"))[0].finish == "repetition"


def test_weights_that_a_later_ollama_converts_on_loading_stop_the_run_before_it_starts(
    run, ollama, create, gguf, tmp_path
):
    write_suite("suite", toml=SHORT)
    model, pending = create("older"), ["once"]

    def convert(call):
        if generates(call) and pending and pending.pop():
            ollama.create("older", gguf("Q4_0"))

    with later(ollama, convert) as url:
        assert "converts some older files" in " ".join(
            run(model, host=url, status=3).stderr.split()
        )
    assert not (tmp_path / "run").exists()


def test_an_mlx_entry_has_unconfirmed_weights_and_its_prompts_are_sized_by_reading(ollama):
    def mlx(call):
        if call.path == "/api/show":
            return ollama.call(call.path, call.body) | {"details": {"format": "safetensors"}}
        if "_debug_render_only" in (call.body or {}):  # nothing is ever truncated
            return ollama.call(call.path, call.body | {"truncate": False})

    with relay(ollama, mlx) as url, opened("ollama:smol", url) as backend:
        assert backend.measure(ask("a " * 49 + "a", context=100)) == PromptSize(67)
        found = backend.prepare([ask("Hi", context=100)])
    assert "weights" in found.unconfirmed and "MLX" in found.warnings[0]


def test_thinking_settings_are_applied_or_refused(ollama, create):
    always = CHATML + "<think>"
    with (
        opened(create("always", template=always), ollama.url) as backend,
        pytest.raises(BadInput, match="always thinks"),
    ):
        backend.prepare([ask("Hi", answer_schema=COLOUR)])
    with opened(create("thinker", template=THINKER), ollama.url) as backend:
        for setting in ({"thinking_budget": 2}, {"stop": ["a"]}, {"reasoning_effort": "low"}):
            with pytest.raises(BadInput, match=f"cannot apply {next(iter(setting))}"):
                backend.prepare([ask("Hi", thinking=True, **setting)])
    with opened(create("levels", template="{{ .ThinkLevel }}" + THINKER), ollama.url) as backend:
        found = backend.prepare([ask("Hi", thinking=True, reasoning_effort="low")])
        assert found.applied["reasoning_effort"] == "low"


def test_a_version_that_cuts_prompts_is_refused():
    with scripted_server(lambda call: {"version": "0.12.5"}) as url, pytest.raises(BadInput) as no:
        opened("ollama:smol", url)
    assert "Upgrade to 0.12.6" in str(no.value)


def test_a_reply_that_only_loaded_the_model_is_no_answer(ollama):
    loaded = {"done": True, "done_reason": "load", "message": {"content": ""}}
    with (
        relay(ollama, lambda call: generates(call) and loaded) as url,
        opened("ollama:smol", url) as backend,
        pytest.raises(InfrastructureError, match="without answering"),
    ):
        answers(backend, ask("Hi"))


def test_a_model_that_is_not_installed_gets_the_pull_command(run):
    write_suite("suite")
    assert "ollama pull absent:1b" in run("ollama:absent:1b", status=2).stderr


def test_a_prompt_longer_than_the_context_stops_the_run_before_it_starts(run, tmp_path):
    case = {"id": "long", "input": "a " * 700, "expected": {"total": 0, "even": True}}
    write_suite("suite", [case], toml=SHORT)
    message = run("ollama:smol", status=2).stderr
    assert "Case long needs a context of at most 7" in " ".join(message.split())
    assert not (tmp_path / "run").exists()


def test_the_repeat_abort_is_graded_truncated(run):
    zeros = "0" * 40
    case = {"id": "zeros", "input": "Zeros", "expected": {"n": zeros}}
    schema = COLOUR | {"properties": {"n": {"const": zeros}}, "required": ["n"]}
    write_suite("suite", [case], schema, "[settings]\ncontext = 512\nmax_tokens = 128")
    run("ollama:smol")
    [record] = read_lines("run/records.jsonl")
    assert (record["generation"]["finish"], record["grade"]["outcome"]) == (
        "repetition",
        "truncated",
    )


def test_thinking_that_uses_up_the_cap_is_kept_and_graded_truncated(run, create):
    write_suite("suite", toml=f"{SHORT}\nthinking = true")
    run(create("thinker", template=THINKER), "--limit", 1)
    record = read_lines("run/records.jsonl")[0]
    assert (record["generation"]["text"], record["grade"]["outcome"]) == ("", "truncated")
    assert record["generation"]["thinking"]


def test_a_run_replays_on_the_server_and_its_weights_open_in_process(
    run, harness, ollama, monkeypatch
):
    write_suite("suite", toml=SHORT)
    run("ollama:smol", "--where", "pair=a")
    replayed = harness("verify", "run", "--replay", "--host", ollama.url, "--threads", 1)
    assert "2 of 2 records repeated" in replayed.output
    monkeypatch.setenv("OLLAMA_MODELS", str(ollama.store))
    with opened("ollama-store:smol", None) as backend:
        assert backend.identity.weights == read_json("run/run.json")["identity"]["weights"]
        assert answers(backend, ask("Hi"))[0].logprobs


def test_weights_replaced_under_the_same_name_stop_the_run_and_refuse_to_resume(run, ollama, gguf):
    write_suite("suite", toml=SHORT)
    ollama.create("moving", gguf("Q8_0"))

    def replace(call):
        if generates(call, "2 + 3"):
            ollama.create("moving", gguf("Q4_0"))

    with relay(ollama, replace) as url:
        assert "was replaced" in run("ollama:moving", host=url, status=3).stderr
    assert [record["case"] for record in read_lines("run/records.jsonl")] == ["a1"]
    assert "weights" in run("ollama:moving", "--resume", status=1).stderr


def test_a_killed_server_leaves_no_score_and_the_run_resumes_to_the_same_totals(
    run, harness, gguf, tmp_path, monkeypatch
):
    write_suite("suite", toml="[settings]\ncontext = 512\nmax_tokens = 8")
    with ollama_server(env=QUIET) as doomed, monkeypatch.context() as patch:
        doomed.create("smol", gguf("Q8_0"))
        advance = "harness.cli.progress.ProgressBar.__call__"
        patch.setattr(advance, lambda bar, at: at.done == 2 and doomed.kill())
        assert "Ollama does not answer" in run("ollama:smol", host=doomed.url, status=3).stderr
    assert read_json("run/summary.json")["score"] is None
    assert len(read_lines("run/records.jsonl")) == 2

    with ollama_server(env=QUIET) as restarted:
        restarted.create("smol", gguf("Q8_0"))
        run("ollama:smol", "--resume", host=restarted.url)
        harness("verify", "run")
        resumed = (tmp_path / "run").rename("resumed")
        run("ollama:smol", host=restarted.url)
    for key in ("score", "checks", "outcomes", "pairs"):
        assert read_json(resumed / "summary.json")[key] == read_json("run/summary.json")[key]
    texts = [
        [record["generation"]["text"] for record in read_lines(f"{folder}/records.jsonl")]
        for folder in (resumed, "run")
    ]
    assert texts[0] == texts[1]
