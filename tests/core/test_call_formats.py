"""Calls are read from the text of each family, and nothing in it is ever run."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.call_formats import CALL_FORMATS, calls_in, functions_of
from tests.support.calls import TIMER, TOOLS, call, tagged

FUNCTIONS = functions_of(TOOLS)
LOOK = call("sky.look", city="12", days=[1, 2.5])
JSON, ARGUMENTS = json.dumps(LOOK), json.dumps(LOOK["arguments"])
_TAGS = (
    "<function=sky.look>\n<parameter=city>\n12\n</parameter>\n"
    "<parameter=days>\n[1, 2.5]\n</parameter>\n</function>"
)
_PYTHON = "[sky.look(city='12', days=(1, 2.5,))]"
_LLAMA = JSON.replace("arguments", "parameters")
WRITTEN = {
    "Hermes": f"Let me see.\n<tool_call>\n{JSON}\n</tool_call>",
    "Qwen3-Coder": f"<tool_call>\n{_TAGS}\n</tool_call>",
    "GLM": "<tool_call>sky.look\n<arg_key>city</arg_key>\n<arg_value>12</arg_value>"
    "<arg_key>days</arg_key><arg_value>[1, 2.5]</arg_value>\n</tool_call>",
    "Seed-OSS": f"<seed:tool_call>\n{_TAGS}\n</seed:tool_call>",
    "Granite 3": f"<|tool_call|>[{JSON}]",
    "Gemma 4": '<|tool_call>call:sky.look{city:<|"|>12<|"|>,days:[1,2.5]}<tool_call|>',
    "LFM2": f"<|tool_call_start|>{_PYTHON}<|tool_call_end|>Looking.",
    "Mistral Nemo": f'[TOOL_CALLS][{JSON[:-1]}, "id": "a1b2c3d4e"}}]',
    "Mistral": f"[TOOL_CALLS]sky.look[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}",
    "gpt-oss": "<|channel|>commentary to=functions.sky.look <|constrain|>json<|message|>"
    + ARGUMENTS,
    "Command R": f"<|START_ACTION|>[{_LLAMA.replace('name', 'tool_name')}]<|END_ACTION|>",
    "Nemotron": f"<TOOLCALL>[{JSON}]</TOOLCALL>",
    "Apriel": f"<tool_calls>[{JSON}]</tool_calls>",
    "Llama 3, tagged": f"<|python_tag|>{_LLAMA}",
    "Llama 3": _LLAMA,
    "Python": _PYTHON,
}


@pytest.mark.parametrize("name", CALL_FORMATS)
def test_each_format_gives_the_same_call(name):
    reading = calls_in(WRITTEN[name], FUNCTIONS)
    assert (reading.format, reading.calls, reading.faults) == (name, [LOOK], [])
    assert type(reading.calls[0]["arguments"]["days"][0]) is int


@pytest.mark.parametrize("name", [name for name, form in CALL_FORMATS.items() if form.opens])
def test_a_second_call_is_read_too(name):
    assert calls_in(WRITTEN[name] * 2, FUNCTIONS).calls == [LOOK, LOOK]


@pytest.mark.parametrize("name", CALL_FORMATS)
def test_a_call_that_stops_halfway_is_a_fault_and_no_call(name):
    reading = calls_in(WRITTEN[name].partition("2.5")[0], FUNCTIONS)
    assert reading.faults and not reading.calls


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>{'name': 'timer', 'arguments': {}}</tool_call>",
        '<tool_call>{"name": "timer", "arguments": "{}"}</tool_call>',
        '<tool_call>{"name": "timer", "arguments": {"a": 1, "a": 2}}</tool_call>',
        '<tool_call>{"name": "timer", "arguments": {"a": NaN}}</tool_call>',
        '<tool_call>{"name": "timer", "arguments": {}}',
        '```json\n{"name": "timer", "arguments": {}}\n```',
        "[timer(minutes=2 + 3)]",
        "[timer(minutes=len('five'))]",
        "[timer(minutes=5, minutes=6)]",
        "[timer(label='\\ud800')]",
        "[timer(minutes=" + "[" * 5000 + ")]",
        "<tool_call>" + "[" * 100_000,
        "<tool_call>{" * 100_000,
    ],
    ids=lambda text: text[:50],
)
def test_a_faulty_call_is_never_repaired_or_worked_out(text):
    reading = calls_in(text, FUNCTIONS)
    assert reading.faults and not reading.calls


@pytest.mark.parametrize("text", ["", "Use timer(minutes=5).", "[1] says so", '{"name": "Ada"}'])
def test_prose_is_no_call_and_no_fault(text):
    reading = calls_in(text, FUNCTIONS)
    assert not (reading.faults or reading.calls)


def test_a_mark_inside_an_argument_is_text():
    odd = call("timer", label=tagged(TIMER))
    assert calls_in(tagged(odd), FUNCTIONS).calls == [odd]


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a'\"\\\n\x00é ,)=", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("k:'", max_size=2), inner),
    max_leaves=6,
)


@given(_VALUES)
def test_a_literal_reads_as_python_or_json_wrote_it(value):
    for spelled in (repr(value), json.dumps(value)):
        assert calls_in(f"[f(from={spelled})]", {}).calls == [call("f", **{"from": value})]
