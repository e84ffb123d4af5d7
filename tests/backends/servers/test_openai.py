"""The generic chat API, on a scripted server: faults, and servers that confirm nothing."""

import json
import threading
from contextlib import contextmanager

import pytest

from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Message
from tests.support.asking import COLOUR, answers, ask, opened
from tests.support.commands import read_json, write_suite
from tests.support.servers import always, chat_reply, scripted_server


@contextmanager
def chatting(reply, listing=(404, {}), **options):
    """A backend whose server answers a chat request's body with `reply(body)`, and the calls."""
    calls = []

    def answer(call):
        calls.append(call)
        if call.path == "/v1/chat/completions":
            return reply(call.body)
        return listing if call.path == "/v1/models" else (404, {})

    with scripted_server(answer) as url, opened("openai:mock", url, **options) as backend:
        yield backend, calls


def test_a_run_on_a_server_that_confirms_nothing_says_so_and_keeps_no_key(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret")
    suite = write_suite("suite")
    with scripted_server(always('{"total": 4, "even": true}')) as url:
        result = harness("run", suite, "-m", "openai:mock", "--host", url, "--out", "run")
    unconfirmed = read_json("run/run.json")["preflight"]["unconfirmed"]
    assert {"weights", "context", "seed", "schema"} <= set(unconfirmed)
    assert "unconfirmed" in result.stdout.lower()
    assert read_json("run/summary.json")["score"]["passed"] == 1
    for file in (suite.parent / "run").rglob("*.*"):
        assert b"s3cret" not in file.read_bytes() and b"127.0.0.1" not in file.read_bytes()
    harness("verify", "run")


@pytest.mark.parametrize(
    ("text", "finish"),
    [("Hello!", "stop"), ("Hello", "length"), ("{}", "stop"), ('{"a": "b', "length")],
)
def test_a_server_that_ignores_the_schema_is_refused(text, finish):
    with chatting(lambda body: chat_reply(text, finish)) as (backend, _):
        with pytest.raises(BadInput, match=r"does not enforce.*'constrain': False"):
            backend.prepare([ask("Hi", answer_schema=COLOUR)])
        assert "schema" not in backend.prepare([ask("Hi")]).unconfirmed


def test_a_server_that_rejects_the_schema_is_refused():
    def reply(body):
        return (400, {"error": "no grammar"}) if "response_format" in body else chat_reply("Hi")

    with chatting(reply) as (backend, _), pytest.raises(BadInput, match="schema: no grammar"):
        backend.prepare([ask("Hi", answer_schema=COLOUR)])


@pytest.mark.parametrize("refused", [["chat_template_kwargs"], ["min_p", "repeat_penalty"]])
def test_only_the_fields_that_a_server_rejects_are_left_out(refused):
    def reply(body):
        return (400, {"error": "Not supported."}) if body.keys() & refused else chat_reply("Hi")

    with chatting(reply) as (backend, calls):
        assert backend.prepare([ask("Hi", top_k=5)]).execution["not_taken"] == refused
        assert answers(backend, ask("Hi", top_k=5))[0].text == "Hi"
    assert {"top_k": 5, "repetition_penalty": 1}.items() <= calls[-1].body.items()


def test_each_case_is_one_request_with_every_setting():
    with chatting(lambda body: chat_reply(" as is\n")) as (backend, calls):
        calls.clear()
        [answer] = answers(backend, ask("Hi", temperature=0.5, seed=3, answer_schema=COLOUR))
    [call] = calls
    sent = {"temperature": 0.5, "seed": 3, "max_tokens": 6, "top_p": 1, "repeat_penalty": 1}
    assert sent.items() <= call.body.items()
    assert json.dumps(call.body["response_format"]["json_schema"]["schema"]) == json.dumps(COLOUR)
    assert answer.text == " as is\n" and "Authorization" not in call.headers


def test_a_retry_is_in_the_generation():
    replies = iter([None, (429, {}, {"Retry-After": 0}), chat_reply("Hi")])
    with chatting(lambda body: next(replies)) as (backend, _):
        assert answers(backend, ask("Hi"))[0].retries == ["RemoteDisconnected", "HTTP 429"]


def test_a_retry_is_in_no_other_generation_than_its_own():
    together, busy = threading.Barrier(2, timeout=60), {"Say hello.", "a"}

    def reply(body):
        if (text := body["messages"][-1]["content"]) in busy:
            busy.remove(text)
            return 429, {}, {"Retry-After": 0}
        if text in "ab":
            together.wait()
        return chat_reply(text)

    with chatting(reply, concurrency=2) as (backend, _):
        backend.prepare([ask("Hi")])
        assert [a.retries for a in answers(backend, ask("a"), ask("b"))] == [["HTTP 429"], None]
    busy.add("Say hello.")
    with chatting(reply) as (backend, _):
        backend.prepare([ask("Hi")])
        assert answers(backend, ask("Hi"))[0].retries is None


@pytest.mark.parametrize(
    ("path", "base"), [("", "/v1"), ("/v1/", "/v1"), ("/a/v1", "/a/v1"), ("/openai", "/openai")]
)
def test_a_hosts_path_is_the_base_of_the_api(path, base):
    def answer(call):
        return chat_reply("Hi") if call.path == f"{base}/chat/completions" else (404, {})

    with scripted_server(answer) as url, opened("openai:mock", url + path) as backend:
        assert answers(backend, ask("Hi"))[0].text == "Hi"


@pytest.mark.parametrize(
    "second",
    [
        chat_reply("Hi", model="other"),
        chat_reply("Hi", "abort"),
        chat_reply(7),
        chat_reply("\ud800"),
        {"choices": []},
        {"error": {"message": "out of memory"}},
    ],
)
def test_a_servers_failure_never_becomes_an_answer(second):
    replies = iter([chat_reply("Hi"), second])
    with chatting(lambda body: next(replies)) as (backend, _), pytest.raises(InfrastructureError):
        answers(backend, ask("Hi"), ask("Hi"))


def test_thinking_that_was_switched_off_is_refused():
    reply = chat_reply("")
    reply["choices"][0]["message"]["reasoning_content"] = "Hmm"
    with (
        chatting(lambda body: reply) as (backend, _),
        pytest.raises(BadInput, match="returns a thought"),
    ):
        backend.prepare([ask("Hi")])


def test_a_refused_key_names_the_variable_and_no_part_of_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret-key")
    with chatting(lambda body: (401, {"error": "s3cr*** is wrong"})) as (backend, _):
        with pytest.raises(BadInput, match="OPENAI_API_KEY") as refusal:
            backend.prepare([ask("Hi")])
        assert "s3cr" not in str(refusal.value)


def test_the_servers_list_of_models_is_heeded():
    with pytest.raises(BadInput, match="did you mean 'mock2'"):
        chatting(chat_reply, {"data": [{"id": "mock2"}]}).__enter__()
    with chatting(chat_reply, {"data": [{"id": "mock", "max_model_len": 256}]}) as (backend, _):
        assert backend.context_limit == 256
        with pytest.raises(BadInput, match="server gives 256"):
            backend.prepare([ask("Hi")])


def test_a_model_without_a_host_is_refused():
    with pytest.raises(BadInput, match="host="):
        opened("openai:mock", None)


def test_concurrent_requests_overlap_keep_their_places_and_are_warned_of():
    together = threading.Barrier(3, timeout=60)

    def echo(body):
        if (text := body["messages"][-1]["content"]).isdigit():
            together.wait()
        return chat_reply(text)

    with chatting(echo, concurrency=3) as (backend, _):
        preflight = backend.prepare([ask("Hi")])
        replies = answers(backend, *(ask(str(n)) for n in range(9)))
    assert [reply.text for reply in replies] == list("012345678")
    assert preflight.execution["concurrency"] == 3
    assert "can change their answers" in preflight.warnings[0]


KEY = "made-up/0123456789"


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": [{"message": {}, "error": {"message": f"{'x' * 190} {KEY}"}}]},
        chat_reply(f"No quota is left for {KEY}."),
        chat_reply("Hi", model=KEY),
        chat_reply("Hi", KEY),
        (500, json.dumps({"detail": KEY}).replace("/", "\\/").encode()),
    ],
)
def test_a_key_that_the_server_quotes_is_in_no_answer_and_no_error(reply, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    replies = iter([(401, {}), reply])
    with chatting(lambda body: next(replies)) as (backend, _):
        with pytest.raises(InfrastructureError) as failure:
            answers(backend, ask("Hi"))
        assert "made-up" not in str(failure.value)


def test_answers_of_the_model_that_replies_name_are_never_taken_for_anothers(harness):
    suite, loaded = write_suite("suite"), ["/home/ann/a/tuned"]

    def answer(call):
        if call.body and loaded[0] != "/home/ann/b/tuned" and "2 + 3" in str(call.body):
            return 500, {}
        return chat_reply("{}", model=loaded[0]) if call.body else (404, {})

    with scripted_server(answer) as url:
        run = "run", suite, "-m", "openai:mock", "--host", url, "--set", "constrain=false"
        harness(*run, "--out", "first", status=3)
        loaded[0] = "/home/ann/b/tuned"
        assert "answers_as" in harness(*run, "--out", "first", "--resume", status=1).stderr
        assert "Nothing is reused" in harness(*run, "--out", "next", "--reuse", "first").stderr
    info = read_json("next/run.json")
    assert "tuned" in info["preflight"]["warnings"][0] and "/home" not in json.dumps(info)


@pytest.mark.parametrize(
    ("answers_as", "status"), [("small", 2), ("big-instruct", 2), ("big-2025-01-31", 0), ("x", 0)]
)
def test_another_of_the_servers_models_gets_no_score_under_this_name(harness, answers_as, status):
    listed = {"data": [{"id": name} for name in ("big", "small", "big-instruct", "big-2025-01-31")]}

    def answer(call):
        if call.path.endswith("/v1/models"):
            return 200, listed
        return chat_reply("{}", model=answers_as) if call.body else (404, {})

    with scripted_server(answer) as url:
        model = "-m", "openai:big", "--host", url, "--set", "constrain=false"
        assert answers_as in harness("run", write_suite("suite"), *model, status=status).stderr


@pytest.mark.parametrize("expected", [{"n": 10**16}, {"n": [1, -(2**64)]}])
def test_a_number_that_a_servers_grammar_cannot_write_is_no_wrong_answer(harness, expected):
    suite = write_suite(
        "suite", [{"id": "a", "input": "?", "expected": expected}], {"type": "object"}
    )
    with scripted_server(always(json.dumps(expected))) as url:
        run = "run", suite, "-m", "openai:mock", "--host", url, "--out", "run"
        assert "--set constrain=false" in harness(*run, status=2).stderr
        harness(*run, "--set", "constrain=false")
    assert read_json("run/summary.json")["score"]["passed"] == 1


def counting(keep):
    """A server whose tokens are words and hyphens, of which it reads those that `keep` leaves."""

    def reply(body):
        read = keep([m["content"].replace("-", " - ").split() for m in body["messages"]])
        return chat_reply("Hi", usage={"prompt_tokens": sum(map(len, read))})

    return reply


def the_end(messages):
    return [[word for message in messages for word in message][-300:]]


def half(messages):
    return messages if sum(map(len, messages)) <= 300 else [the_end(messages)[0][:150]]


def the_last_turn(messages):
    return messages if sum(map(len, messages)) <= 300 else messages[-1:]


@pytest.mark.parametrize("keep", [the_end, half, the_last_turn])
def test_a_prompt_that_the_server_cuts_is_never_answered(keep):
    def turns(words):
        earlier = [
            Message(role="user", content="go " * words),
            Message(role="assistant", content=""),
        ]
        return ask("Hi").but(messages=[*earlier, Message(role="user", content="And?")])

    with chatting(counting(keep)) as (backend, _):
        assert answers(backend, turns(250))[0].prompt_tokens == 251
        with pytest.raises(BadInput, match="cuts prompts"):
            answers(backend, turns(310))
        assert backend.measure(turns(310)) is None
        with pytest.raises(BadInput, match="cuts prompts"):
            backend.prepare([ask("Hi")])


def test_a_cut_prompt_is_caught_though_a_longer_text_had_fitted():
    with chatting(counting(the_end)) as (backend, calls):
        answers(backend, ask("plenty " * 200))
        calls.clear()
        answers(backend, ask("plenty " * 190))
        assert len(calls) == 1
        with pytest.raises(BadInput, match="cuts prompts"):
            answers(backend, ask("a-" * 250))


def test_a_prompt_of_more_words_than_the_context_needs_no_count():
    with chatting(lambda body: chat_reply("Hi")) as (backend, _):
        assert backend.measure(ask("go " * 600)).tokens == 602
        assert answers(backend, ask("go " * 400))[0].text == "Hi"  # its count of 20 is made up


def test_files_that_a_far_llama_server_loads_under_one_alias_are_told_apart():
    def identity(path, size):
        props = {"model_path": path, "model_alias": "m", "build_info": "b1"}
        props["default_generation_settings"] = {"n_ctx": 512}
        listing = {"data": [{"id": "m", "meta": {"size": size}}]}
        with (
            scripted_server(lambda call: props if "props" in call.path else listing) as url,
            opened("openai:m", url) as backend,
        ):
            return backend.identity.model_dump_json()

    found = {identity("far/q8.gguf", 8), identity("far/q4.gguf", 8), identity("far/q8.gguf", 4)}
    assert len(found) == 3 and "far" not in str(found)
