"""Tools in each server's own field, on a model that was trained to call them."""

import pytest

from harness.base.errors import BadInput
from harness.base.generation import Message, ParsedCall, ToolCall
from harness.core.call_formats import calls_in, functions_of
from harness.weights import ModelSpec, resolve_weights
from tests.support.asking import answers, ask, opened
from tests.support.servers import QUIET, chat_reply, llama_server, require_program, scripted_server

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "The weather in a city.", "parameters": CITY}
TOOLS = [{"type": "function", "function": WEATHER}]
CALL = ToolCall(id="call00001", name="get_weather", arguments={"city": "Oslo"})
ASKED = ask("What is the weather in Oslo?", tools=TOOLS, constrain_calls=True, max_tokens=32)
TURNS = [
    Message(role="assistant", content="", tool_calls=[CALL]),
    Message(role="tool", content="17 degrees", tool_call_id=CALL.id),
]
TOLD = ASKED.but(messages=[*ASKED.messages, *TURNS], max_tokens=16)
GRANITE = """{{- range .Messages }}<|start_of_role|>
{{- if eq .Role "tool" }}user<|end_of_role|><tool_response>{{ .Content }}</tool_response>
{{- else }}{{ .Role }}<|end_of_role|>{{ .Content }}{{ end }}
{{- if and (eq .Role "system") $.Tools }} You may call these tools:
<tools>
{{ range $.Tools }}{{ json . }}
{{ end }}</tools>
For each call, write a JSON object with the name and the arguments in <tool_call></tool_call> tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>{{ end }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


@pytest.fixture(scope="module")
def granite():
    return resolve_weights(ModelSpec.parse("hf:ibm-granite/granite-4.0-350m:Q8_0")).path


def check_a_call_and_its_result(backend):
    assert backend.measure(ASKED).tokens
    found = backend.prepare([ASKED])
    assert (found.applied["constrain_calls"], found.unenforced) == (False, ["tools"])
    called, told = answers(backend, ASKED, TOLD)
    assert calls_in(called.text, functions_of(TOOLS)).calls == [CALL.model_dump(exclude={"id"})]
    assert (called.finish, called.tool_calls) == ("stop", None) and "17" in told.text


@pytest.mark.slow
def test_llama_server_gives_the_raw_text_of_a_call(granite):
    require_program("llama-server")
    arguments = "--alias", "granite", "-c", 512, "-np", 1, "-t", 1, "--jinja", "--no-warmup"
    with (
        llama_server(granite, *arguments, env=QUIET) as server,
        opened("openai:granite", server.url) as backend,
    ):
        check_a_call_and_its_result(backend)


def test_ollama_gives_the_raw_text_of_a_call_and_as_deployed_its_own_reading(ollama, granite):
    ollama.create(
        "granite", granite, template=GRANITE, parameters={"num_thread": 1, "num_ctx": 512}
    )
    with opened("ollama:granite", ollama.url) as backend:
        check_a_call_and_its_result(backend)
    parsed = [ParsedCall(name=CALL.name, arguments='{"city":"Oslo"}')]
    for model in ("ollama-deployed:granite", "openai:granite"):
        with opened(model, ollama.url) as backend:
            [called] = answers(backend, ASKED)
        assert called.finish == "stop"
        assert [c.but(arguments=c.arguments.replace(" ", "")) for c in called.tool_calls] == parsed


def test_a_template_that_drops_the_tools_is_refused(ollama, llama):
    for model, server in (("ollama:smol", ollama), ("openai:smol", llama)):
        with opened(model, server.url) as backend, pytest.raises(BadInput, match="drops the tools"):
            backend.measure(ASKED)


@pytest.mark.parametrize("shown", [True, False])
def test_a_chat_apis_calls_are_stored_unrepaired_and_tools_that_it_drops_are_refused(shown):
    def answer(call):
        if not call.body:
            return 404, {}
        read = [call.body["messages"], call.body.get("tools") if shown else None]
        reply = chat_reply(None, "tool_calls", usage={"prompt_tokens": len(str(read).split())})
        made = {"function": {"name": "get_weather", "arguments": '{"city": 1.0'}}
        reply["choices"][0]["message"]["tool_calls"] = [made]
        return reply

    with scripted_server(answer) as url, opened("openai:mock", url) as backend:
        if not shown:
            with pytest.raises(BadInput, match="drops the tools"):
                backend.prepare([ASKED])
            return
        assert "constrain_calls" in backend.prepare([ASKED]).unconfirmed
        [called] = answers(backend, ASKED)
    assert called.tool_calls == [ParsedCall(name="get_weather", arguments='{"city": 1.0')]
