"""The shapes of Ollama's replies and messages."""

from typing import Annotated, Any

from harness.backends.servers.transport import Wire, at
from harness.base.generation import Request


class Call(Wire):
    name: Annotated[str, at("function", "name")]
    arguments: Annotated[Any, at("function", "arguments")] = {}


class Answer(Wire):
    done: bool
    done_reason: str | None = None
    content: Annotated[str, at("message", "content")] = ""
    thinking: Annotated[str | None, at("message", "thinking")] = None
    calls: Annotated[list[Call] | None, at("message", "tool_calls")] = None
    response: str = ""  # from /api/generate, in place of the message
    prompt_eval_count: int | None = None
    prompt_eval_cached_count: int | None = None  # only in later versions
    eval_count: int | None = None


class Rendered(Wire):
    debug: Annotated[dict[str, Any], at("_debug_info")]  # with no template, if that is empty


def conversation(request: Request) -> dict[str, Any]:
    """The fields of /api/chat that hold it."""
    messages = [message.for_chat() for message in request.messages]
    names = {call.id: call.name for m in request.messages for call in m.tool_calls or ()}
    for message in messages:
        if message.get("tool_call_id") in names:
            message["tool_name"] = names[message["tool_call_id"]]
    return {"messages": messages} | ({"tools": request.openai_tools} if request.tools else {})
