"""Tools, calls and histories as people and logs write them, in the one form that a case keeps."""

import json
from functools import lru_cache
from typing import Any

from harness.base.documents import parse_json
from harness.base.errors import BadInput
from harness.base.tools import Tool, in_openai_shape, is_bare
from harness.core.call_formats import Call
from harness.core.strict_json import brief, dumps
from harness.ingest.cells import Unreadable
from harness.ingest.messages import standard
from harness.schema.validation import usable_schema

_CALLS = 'a list of calls, such as [{"name": "set_timer", "arguments": {"minutes": 5}}], or []'


def standard_tools(value: Any, *, bare: bool = False) -> list[Tool]:
    """In OpenAI's shape, unless they are to stay `bare`."""
    value = parse_json(value, "`tools`") if isinstance(value, str) else value
    if isinstance(value, dict):
        value = value.get("tools", value.get("functions", [value]))
    if not (isinstance(value, list) and all(isinstance(tool, dict) for tool in value)):
        raise BadInput(f"the tools should be a list of functions, and are {brief(value, 60)}")
    tools, names = [], set()
    for tool in value:
        if is_bare(tool) and not bare:  # Anthropic's API and MCP have other words for the schema
            others = dict.fromkeys(("input_schema", "inputSchema"), "parameters")
            tool = in_openai_shape({others.get(key, key): part for key, part in tool.items()})
        function = tool if is_bare(tool) else tool["function"]
        if not (isinstance(name := function.get("name"), str) and name.strip()):
            raise BadInput(f"a tool needs a name, and {brief(tool, 60)} has none")
        if name in names:
            raise BadInput(f"two tools are called {name}. Rename one")
        if not isinstance(parameters := function.get("parameters") or {}, dict):
            raise BadInput(f"the parameters of {name} should be a JSON Schema of an object")
        if not bare:
            _require_schema(name, dumps(parameters))
        names.add(name)
        tools.append(tool)
    return tools


@lru_cache(maxsize=1024)
def _require_schema(name: str, parameters: str) -> None:
    if (schema := json.loads(parameters)).get("type", "object") != "object":
        raise BadInput(f'the parameters of {name} need "type": "object"')
    usable_schema({"type": "object"} | schema, f"The schema of the tool {name}")


def listed_calls(value: Any, what: str) -> list[Call]:
    """Each with its `name`, its `arguments` as they are given, and its `id` if it has one."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = parse_json(value, what)
    calls = []
    for each in value if isinstance(value, list) else [value]:
        function = each.get("function", each) if isinstance(each, dict) else None
        if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
            raise BadInput(f"{what} should be {_CALLS}, and is {brief(value, 60)}")
        if unknown := function.keys() - {"name", "arguments", "id", "call_id", "type", "index"}:
            raise BadInput(f"in {what}, a call has a name and arguments, but no '{min(unknown)}'")
        arguments = function.get("arguments")
        call = {"name": function["name"], "arguments": {} if arguments is None else arguments}
        calls.append(call | ({"id": str(each["id"])} if each.get("id") else {}))
    return calls


def standard_calls(value: Any, what: str) -> list[Call]:
    return [_with_object(call, what) for call in listed_calls(value, what)]


def _with_object(call: Call, what: str) -> Call:
    arguments, where = call["arguments"], f"in {what}, the arguments of {call['name']}"
    if isinstance(arguments, str):
        arguments = parse_json(arguments.strip() or "{}", where)
    if not isinstance(arguments, dict):
        raise BadInput(f"{where} should be an object, and are {brief(arguments, 60)}")
    return {"name": call["name"], "arguments": arguments}


def standard_history(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where ids are left out, as Ollama does, results answer the calls in their order."""
    history: list[dict[str, Any]] = []
    unanswered: list[str] = []
    for number, given in enumerate(messages, 1):
        try:
            message = dict(standard(given))
        except Unreadable as error:
            raise BadInput(str(error)) from None
        what = f"message {number}"
        if listed := listed_calls(message.pop("tool_calls", None) or [], what):
            # Mistral's templates take only ids of nine letters and digits.
            ids = [call.get("id", f"c{number:04}n{n:03}") for n, call in enumerate(listed)]
            calls = (_with_object(call, what) for call in listed)
            message["tool_calls"] = [{"id": i} | call for i, call in zip(ids, calls, strict=True)]
            unanswered += ids
        if message["role"] == "tool":
            answered = message.get("tool_call_id") or next(iter(unanswered), None)
            if answered not in unanswered:
                raise BadInput(f"{what} is a tool's result, and no call before it awaits that")
            unanswered.remove(answered)
            message["tool_call_id"] = answered
        history.append(message)
    return history
