"""A small suite of tool calls, and replies in the commonest format."""

import json

from harness import api
from tests.support.commands import write_suite
from tests.support.grading import assert_alike


def tool(name, /, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def tagged(*calls):
    return "\n".join(f"<tool_call>\n{json.dumps(each)}\n</tool_call>" for each in calls)


TOOLS = [
    tool("timer", minutes={"type": "integer", "minimum": 1}, label={"type": "string"}),
    tool("sky.look", city={"type": "string"}, days={"type": "array", "items": {"type": "number"}}),
]
TIMER, LOOK = call("timer", minutes=5), call("sky.look", city="Oslo")
CASES = [
    {"id": "one", "input": "Five minutes.", "expected": [TIMER]},
    {"id": "two", "input": "Five minutes, and the sky in Oslo.", "expected": [TIMER, LOOK]},
    {"id": "none", "input": "Hello.", "expected": []},
]


def write_calls(folder, cases=CASES, tools=TOOLS, toml="", **files):
    folder = write_suite(folder, cases, None, toml, **files)
    if tools is not None:
        (folder / "tools.json").write_text(json.dumps(tools), encoding="utf-8")
    return folder


def graded(reply, expected, *, tools=TOOLS, accept=None, finish="stop", **grading):
    """The grade of a text, or of a generation's fields. verify.py must agree on it."""
    row = {"id": "x", "input": "?", "expected": expected, "accept": accept, "tools": tools}
    suite = api.build_suite("s", None, [row], grading={"calls": "any_order"} | grading)
    turn = {"text": reply} if isinstance(reply, str) else {"text": ""} | reply
    return assert_alike(suite, suite.cases["x"], [turn | {"finish": finish}])
