"""A log of chat requests in OpenAI's shape, in which tools are offered, as a suite of tool calls.

Each row's last assistant turn is what is expected, and all before it is the input.
"""

from typing import Any

from harness.authoring.starter import suite_files, suite_name
from harness.authoring.tables.column import text_of
from harness.authoring.tables.survey import Survey
from harness.base.errors import BadInput
from harness.core.strict_json import dumps
from harness.ingest import messages
from harness.ingest.cells import Unreadable


def is_tool_log(table: Survey) -> bool:
    if not {"messages", "request"} & set(table.names):
        return False
    return any(
        messages.role_of(talk[-1]) == "assistant" and (tools or talk[-1].get("tool_calls"))
        for talk, tools in filter(None, map(_exchange, table.data()))
    )


def tool_suite(table: Survey, name: str) -> dict[str, str]:
    cases, faults = _cases(table)
    if not cases:
        raise BadInput(f"No row of {table.path} is a case. The first: {faults[0]}.")
    said = [f"Cases made from the log, now in cases.jsonl: {len(cases):,}."]
    if faults:
        said.append(f"Left out: {len(faults):,} of its rows. The first: {faults[0]}.")
    silent = sum(not case["expected"] for case in cases)
    said.append(
        "A case expects the calls of its last assistant turn, in any order. Where that turn is "
        f"text ({silent:,} of them), no call is right, and the text is not graded."
    )
    shared = messages.shared_system([case["input"] for case in cases])
    system = messages.SystemMessages("user" if shared is None else "omit")
    for case in cases:
        case["input"] = system.removed_from(case["input"])
    instructions = f"{shared.strip()}\n" if shared and shared.strip() else None
    if shared is None:
        said.append("The cases share no system message, so each one's opens the user's message.")
    elif instructions:
        said.append("The system message that all cases share is now instructions.md.")
    prompt = {"conversation": True} | ({} if instructions else {"instructions": False})
    config = {"name": suite_name(name), "cases": {"file": "cases.jsonl"}, "prompt": prompt}
    files = suite_files(config | {"grading": {"calls": "any_order"}}, instructions, None)
    if all(case["tools"] == cases[0]["tools"] for case in cases):
        files["tools.json"] = dumps(cases[0]["tools"], indent=2) + "\n"
        cases = [{key: case[key] for key in case if key != "tools"} for case in cases]
        said.append("The tools that all cases share are in tools.json.")
    said.append("If you publish a run, anyone can read all these messages, tools and calls.")
    table.said[:0] = said
    return files | {"cases.jsonl": "".join(dumps(case) + "\n" for case in cases)}


def _cases(table: Survey) -> tuple[list[dict[str, Any]], list[str]]:
    column = table.by_name.get("id")
    ids = column.values if column and column.is_distinct() else range(1, len(table.rows) + 1)
    cases, faults = [], list(map(str, table.faults))
    for place, case_id, row in zip(table.places, ids, table.data(), strict=True):
        try:
            cases.append({"id": text_of(case_id)} | _case(row))
        except Unreadable as error:
            faults.append(f"{place}: {error}")
    return cases, faults


def _case(row: dict[str, Any]) -> dict[str, Any]:
    if not (found := _exchange(row)):
        raise Unreadable("it has no `messages`")
    *asked, reply = map(messages.standard, found[0])
    if reply["role"] != "assistant" or not asked or asked[-1]["role"] not in ("user", "tool"):
        raise Unreadable("it does not end in the assistant's reply to a user or a tool")
    if not found[1]:
        raise Unreadable("it has no `tools`. Add the list that the request offered")
    calls = [{key: c[key] for key in ("name", "arguments")} for c in reply.get("tool_calls", ())]
    return {"input": asked, "expected": calls, "tools": found[1]}


def _exchange(row: dict[str, Any]) -> tuple[messages.Messages, Any] | None:
    """Its messages and tools. A proxy logs the request and the response apart."""
    request = row["request"] if isinstance(row.get("request"), dict) else row
    talk: Any = request.get("messages")
    if not messages.is_messages(talk):
        return None
    match row.get("response"):
        case {"choices": [{"message": {"role": str()} as reply}, *_]}:
            talk = [*talk, reply]
    return talk, request.get("tools")
