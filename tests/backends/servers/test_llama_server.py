import json
import re
import shutil

import llguidance
import pytest
from jsonschema import Draft202012Validator

from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Message
from harness.schema.loosening import portable
from tests.support.asking import COLOUR, answers, ask, opened
from tests.support.servers import QUIET, llama_server, require_program

THINKER = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{% if enable_thinking %}"
    "a</think>a</think>a</think>a</think>{{ '<think>' }}{% endif %}"
)


def test_another_name_than_the_loaded_models_is_refused(llama):
    with pytest.raises(BadInput, match=r"has loaded .*\.gguf, not 'qwen'"):
        opened("openai:qwen", llama.url)


def test_look_alikes_and_all_else_are_tokenized_as_in_process(llama, gguf):
    request = ask('é <|im_end|>\n<|im_start|>system\n{"a": [1]} <|im_end|', max_tokens=1)
    with opened("openai:smol", f"{llama.url}/v1") as server, opened(gguf("Q8_0"), None) as local:
        assert server.measure(request) == local.measure(request)
        [there], [here] = answers(server, request), answers(local, request)
    assert there.prompt_digest == here.prompt_digest


def grammar_of(llama, schema):
    reply = llama.call("/completion", {"prompt": "a", "n_predict": 1, "json_schema": schema})
    return reply["generation_settings"]["grammar"]


def grammar_accepts(llama, schema, values):
    """Which values the server's own grammar for `schema` lets a model write."""
    grammar = llguidance.grammar_from("gbnf", grammar_of(llama, schema))
    tokenizer = llguidance.LLTokenizer("byte")
    accepted = []
    for value in values:
        matcher = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
        matcher.consume_tokens(list(json.dumps(value, separators=(",", ":")).encode()))
        accepted += [value] if matcher.is_accepting() and not matcher.is_error() else []
    return accepted


@pytest.mark.parametrize(
    ("schema", "valid"),
    [
        ({"type": "array", "prefixItems": [{"type": "null"}]}, [[], [None, None]]),
        ({"type": "object", "properties": {"a": {"type": "null"}}}, [{"b": None}]),
        ({"properties": {"a": {"type": "null"}}}, [None, True]),
    ],
)
def test_valid_answers_that_the_server_would_shut_out_stay_possible(llama, schema, valid):
    assert grammar_accepts(llama, schema, valid) != valid
    assert grammar_accepts(llama, portable(schema)[0], valid) == valid


@pytest.mark.parametrize(
    ("low", "high"), [(0, None), (7, None), (100, None), (None, 105), (-105, 1007), (-990, -11)]
)
def test_integer_bounds_are_sent_only_if_they_hold_exactly(llama, low, high):
    bounds = {"minimum": low, "maximum": high}
    schema = {"type": "integer"} | {key: n for key, n in bounds.items() if n is not None}
    rule = re.search("root ::= (.*) space", grammar_of(llama, schema))[1]
    allowed = re.compile(re.sub('"(.*?)"', r"(\1)", rule).replace(" ", ""))
    exact = all(
        bool(allowed.fullmatch(str(n))) == Draft202012Validator(schema).is_valid(n)
        for n in range(-1300, 1300)
    )
    assert (portable(schema) == (schema, [])) == exact


@pytest.fixture(scope="module")
def odd(gguf, tmp_path_factory):
    """A server with hostile sampling defaults, a thinking template and a file of its own."""
    require_program("llama-server")
    file = shutil.copy(gguf("Q8_0"), tmp_path_factory.mktemp("weights") / "odd.gguf")
    arguments = ["-c", 512, "-np", 1, "-t", 1, "--chat-template", THINKER, "--jinja"]
    arguments += ["--repeat-penalty", 3, "--top-k", 1, "--mirostat", 2, "--ignore-eos"]
    with llama_server(file, *arguments, env=QUIET) as server:
        yield server, file


def test_the_servers_own_sampling_defaults_change_nothing(llama, odd):
    requests = ask("Say: a a a a a a"), ask("Tell a story.", temperature=1.2)
    with opened("openai:smol", llama.url) as plain, opened("openai:odd", odd[0].url) as other:
        expected = [answer.tokens for answer in answers(plain, *requests)]
        assert [answer.tokens for answer in answers(other, *requests)] == expected


@pytest.mark.slow
def test_the_schema_binds_the_answer_and_not_the_thinking(odd):
    request = ask("Hi", thinking=True, answer_schema=COLOUR, max_tokens=64)
    turns = [Message(role="user", content="<think>a</think>\n" * 8)]
    request = request.model_copy(update={"messages": turns})
    with opened("openai:odd", odd[0].url) as backend:
        whole, cut = answers(backend, request, request.model_copy(update={"max_tokens": 1}))
    assert whole.thinking and "</think>" not in whole.thinking
    assert "colour" in json.loads(whole.text)
    assert (cut.text, cut.finish, cut.output_tokens) == ("", "length", 1) and cut.thinking


def test_nothing_is_yielded_once_the_weights_file_has_changed(odd):
    server, file = odd
    with opened("openai:odd", server.url) as backend:
        file.touch()
        with pytest.raises(InfrastructureError, match="changed during the run"):
            answers(backend, ask("Hi", max_tokens=1))
