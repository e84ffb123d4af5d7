"""How model families write tool calls, and the reader of them all.

The text alone says which format it is in, so nothing that a run merely states decides a grade.
Text outside the marks is prose. A call that is faulty is reported, and never repaired.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from harness.core.literals import Cursor, Misread, add_once
from harness.core.replies import RESPONSE_CHARS, Reply
from harness.core.strict_json import JsonObject

MOST_CALLS = 200

Call = JsonObject  # its `name` and its `arguments`
Functions = dict[str, JsonObject]  # the parameters' schema of each tool, by name
_Calls = Iterator[Call]
_TOOL = r"([^\s<>()\[\]{},=\"']+)"


class NoCall(Misread):
    """It is JSON, but not a name with an object of arguments."""


def functions_of(tools: Sequence[JsonObject] | None) -> Functions:
    functions = (tool.get("function", tool) for tool in tools or ())
    return {function["name"]: function.get("parameters") or {} for function in functions}


def _call(name: Any, arguments: Any) -> Call:
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise NoCall("a call needs a name, and an object as its arguments")
    return {"name": name, "arguments": arguments}


def _json_calls(cursor: Cursor, functions: Functions) -> _Calls:
    value = cursor.json()
    for each in value if isinstance(value, list) else [value]:
        call = each if isinstance(each, dict) else {}
        arguments = call.get("arguments", call.get("parameters"))
        yield _call(call.get("name", call.get("tool_name")), arguments)


def _json_after(header: str) -> Callable[[Cursor, Functions], _Calls]:
    def read(cursor: Cursor, functions: Functions) -> _Calls:
        yield _call(cursor.needs(header, "its name")[1], cursor.json())

    return read


def _python_calls(cursor: Cursor, functions: Functions) -> _Calls:
    cursor.needs(r"\[", "its opening bracket")
    first = True
    while cursor.goes_on(r"\]", first=first):
        yield _call(cursor.needs(rf"{_TOOL}\(", "its name")[1], cursor.members("=", r"\)"))
        first = False


def _gemma_call(cursor: Cursor, functions: Functions) -> _Calls:
    yield _call(cursor.needs(rf"call:{_TOOL}", "its name")[1], cursor.literal())


def _tagged(header: str, argument: str, end: str) -> Callable[[Cursor, Functions], _Calls]:
    """Each argument is bare text between tags, so only its schema says what type it has."""

    def read(cursor: Cursor, functions: Functions) -> _Calls:
        name, arguments = cursor.needs(header, "its name")[1], dict[str, Any]()
        properties = functions.get(name, {}).get("properties", {})
        while found := cursor.takes(argument):
            add_once(arguments, found[1], _typed_by(properties.get(found[1]), found[2]))
        cursor.needs(end, "its closing tag")
        yield _call(name, arguments)

    return read


def _typed_by(schema: Any, text: str) -> Any:
    types = schema_types(schema)
    if "string" in types and not ("null" in types and text in ("null", "None")):
        return text
    for read in (Cursor.json, Cursor.literal):
        with suppress(Misread):
            value = read(cursor := Cursor(text))
            if cursor.sees(r"\Z"):
                return value
    return text


def schema_types(schema: Any) -> set[str]:
    """Those that a schema names itself, or in its alternatives."""
    if not isinstance(schema, dict):
        return set()
    named = schema.get("type", [])
    types = {named} if isinstance(named, str) else set(named)
    if any(isinstance(value, str) for value in schema.get("enum", ())):
        types.add("string")
    return types.union(*map(schema_types, [*schema.get("anyOf", ()), *schema.get("oneOf", ())]))


@dataclass(frozen=True)
class CallFormat:
    opens: str  # empty: the call is the whole reply
    begins: str  # a pattern for what follows, which tells apart formats with one mark
    read: Callable[[Cursor, Functions], _Calls]
    closes: str = ""


_PARAMETERS = _tagged(
    rf"<function={_TOOL}>", r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", "</function>"
)
_KEYS_AND_VALUES = _tagged(_TOOL, r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>", "")
_HARMONY = _json_after(rf"{_TOOL}(?:[\w ]|<\|(?:channel|constrain)\|>)*+<\|message\|>")
_MISTRAL = _json_after(rf"{_TOOL}(?:\[CALL_ID\]\w*)?\[ARGS\]")
_LLAMA = r'\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"parameters":'

CALL_FORMATS = {
    "Hermes": CallFormat("<tool_call>", r"[{\[]", _json_calls, "</tool_call>"),
    "Qwen3-Coder": CallFormat("<tool_call>", "<function=", _PARAMETERS, "</tool_call>"),
    "GLM": CallFormat("<tool_call>", "", _KEYS_AND_VALUES, "</tool_call>"),
    "Seed-OSS": CallFormat("<seed:tool_call>", "", _PARAMETERS, "</seed:tool_call>"),
    "Granite 3": CallFormat("<|tool_call|>", "", _json_calls),
    "Gemma 4": CallFormat("<|tool_call>", "", _gemma_call, "<tool_call|>"),
    "LFM2": CallFormat("<|tool_call_start|>", "", _python_calls, "<|tool_call_end|>"),
    "Mistral Nemo": CallFormat("[TOOL_CALLS]", r"\[", _json_calls),
    "Mistral": CallFormat("[TOOL_CALLS]", "", _MISTRAL),
    "gpt-oss": CallFormat("to=functions.", "", _HARMONY),
    "Command R": CallFormat("<|START_ACTION|>", "", _json_calls, "<|END_ACTION|>"),
    "Nemotron": CallFormat("<TOOLCALL>", "", _json_calls, "</TOOLCALL>"),
    "Apriel": CallFormat("<tool_calls>", "", _json_calls, "</tool_calls>"),
    "Llama 3, tagged": CallFormat("<|python_tag|>", "", _json_calls),
    "Llama 3": CallFormat("", _LLAMA, _json_calls),
    "Python": CallFormat("", r"\[\s*[A-Za-z_][\w.-]*\((?:\)|\s*\w+\s*=)", _python_calls),
}
_MARKS = re.compile("|".join(re.escape(each.opens) for each in CALL_FORMATS.values() if each.opens))
# No server would take this for a call, so no application would get one.
_UNMARKED = re.compile(r'\s*(?:```\w*\s*)?\[?\s*\{\s*"name":\s*"[^"]*",\s*"arguments":')


@dataclass
class Reading:
    calls: list[Call] = field(default_factory=list)  # those that are sound
    faults: list[Misread] = field(default_factory=list)
    format: str | None = None  # of the first call


def read_calls(reply: Reply, functions: Functions) -> Reading:
    """What a server has parsed, if it has; or else what the text holds."""
    if not reply.tool_calls:
        return calls_in(reply.text, functions)
    reading = Reading()
    for call in reply.tool_calls:
        try:
            cursor = Cursor(call.arguments.strip() or "{}")  # some servers send none as ""
            arguments = cursor.json()
            cursor.needs(r"\Z", "an end after its arguments")
            reading.calls.append(_call(call.name, arguments))
        except Misread as fault:
            reading.faults.append(fault)
    return reading


def calls_in(text: str, functions: Functions) -> Reading:
    reading, cursor = Reading(), Cursor(text)
    if len(text) > RESPONSE_CHARS:
        return Reading(faults=[Misread("the reply is longer than the limit")])
    while _read_one("", cursor, functions, reading) and cursor.takes(";"):
        pass
    while mark := _MARKS.search(text, cursor.at):
        if len(reading.calls) + len(reading.faults) >= MOST_CALLS:
            reading.faults.append(Misread(f"it has more than {MOST_CALLS} calls"))
            break
        cursor.at = mark.end()
        _read_one(mark[0], cursor, functions, reading)
    if not (reading.calls or reading.faults) and _UNMARKED.match(text):
        reading.faults.append(Misread("a call lacks the marks of its format"))
    return reading


def _read_one(mark: str, cursor: Cursor, functions: Functions, reading: Reading) -> bool:
    """Whether any format begins there."""
    for name, form in CALL_FORMATS.items():
        if form.opens == mark and cursor.sees(form.begins):
            reading.format = reading.format or name
            try:
                calls = list(form.read(cursor, functions))
                cursor.needs(re.escape(form.closes), "its closing tag")
                reading.calls += calls
            except Misread as fault:
                reading.faults.append(fault)
            return True
    return False
