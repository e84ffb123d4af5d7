"""A list of chat messages, in the spellings that data sets use, as a conversation."""

from collections.abc import Iterable
from typing import Any

from harness.core.strict_json import brief, dumps
from harness.core.values import fold
from harness.ingest.cells import Unreadable, json_in_cell

Messages = list[dict[str, Any]]

_ROLES = {
    **dict.fromkeys(("human", "example_user"), "user"),
    **dict.fromkeys(("gpt", "bot", "model", "example_assistant"), "assistant"),
    "developer": "system",
}


def is_messages(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    return all(isinstance(m, dict) and isinstance(m.get(_keys(m)[0]), str) for m in value)


def is_chat(value: Any) -> bool:
    """Messages of a chat's own speakers, and not any list of objects with a `role` or a `from`."""
    roles = ("system", "user", "assistant", "tool")
    return is_messages(value) and all(
        role_of(m) in roles and (_keys(m)[1] in m or "tool_calls" in m) for m in value
    )


def role_of(message: dict[str, Any]) -> str:
    # OpenAI's evals give worked examples as system messages that are named for their speaker.
    role = str(message.get("name"))
    if role not in ("example_user", "example_assistant"):
        role = message[_keys(message)[0]]
    role = fold(role)
    return _ROLES.get(role, role)


def content_of(message: dict[str, Any]) -> Any:
    return message.get(_keys(message)[1])


def system_text(messages: Messages) -> str | None:
    """What the system messages that open a conversation say. None if one comes later."""
    roles = [message["role"] for message in messages]
    count = roles.count("system")
    if set(roles[:count]) - {"system"}:
        return None
    return "\n\n".join(message["content"] for message in messages[:count])


def shared_system(conversations: Iterable[Messages]) -> str | None:
    """The system text that all of them have, which may be empty. None if there is no such text."""
    texts = {
        system_text(talk) if any(message["role"] == "user" for message in talk) else None
        for talk in conversations
    }
    return texts.pop() if len(texts) == 1 else None


def final_reply(messages: Messages) -> str:
    if messages[-1]["role"] != "assistant":
        raise Unreadable("its last message is not the assistant's, so it has no expected answer")
    return str(messages[-1]["content"])


class SystemMessages:
    """For one file: what `system` of [cases] makes of the system messages in its conversations."""

    def __init__(self, how: str | None) -> None:
        self._how = how
        self._omitted: str | None = None

    def removed_from(self, messages: Messages) -> Messages:
        if self._how == "user":
            return _as_user(messages)
        if self._how is None:
            return messages
        text = system_text(messages)
        self._omitted = text if self._omitted is None else self._omitted
        if text is None or text != self._omitted:
            raise Unreadable(
                "its system message is not that of the first case, so it cannot be left out. To "
                'send each as a part of the user\'s message, set [cases] system = "user"'
            )
        return [message for message in messages if message["role"] != "system"]


def _keys(message: dict[str, Any]) -> tuple[str, str]:
    """Those of its speaker and of its text."""
    return ("role", "content") if isinstance(message.get("role"), str) else ("from", "value")


def standard(message: dict[str, Any]) -> dict[str, Any]:
    """With a standard `role`, and its `content` as text."""
    content = content_of(message)
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else None for part in content]
        content = "".join(map(str, texts)) if all(isinstance(t, str) for t in texts) else content
    if content is None and message.get("tool_calls"):
        content = ""
    if isinstance(content, dict) and role_of(message) == "tool":
        content = dumps(content)
    if not isinstance(content, str):
        raise Unreadable(f"a message should hold only text, and one holds {brief(content, 60)}")
    others = {key: item for key, item in message.items() if key.startswith("tool_call")}
    if isinstance(calls := others.get("tool_calls"), list):
        others["tool_calls"] = list(map(_call, calls))
    known = {"role": role_of(message), "content": content}
    # A message that is already standard stays as it is, so that its case keeps its digest.
    return message if message == known | others else known | {k: v for k, v in others.items() if v}


def _call(call: Any) -> Any:
    """OpenAI puts a call within `function`, and gives its arguments as text."""
    if not (isinstance(call, dict) and isinstance(inner := call.get("function", call), dict)):
        raise Unreadable(f"a tool call should be an object, and one is {brief(call, 60)}")
    arguments = inner.get("arguments") or {}
    arguments = json_in_cell(arguments) if isinstance(arguments, str) else arguments
    if not (isinstance(inner.get("name"), str) and isinstance(arguments, dict)):
        raise Unreadable(f"the tool call {brief(call, 60)} needs a name and an object of arguments")
    named = {"id": call["id"]} if "id" in call else {}
    plain = named | {"name": inner["name"], "arguments": arguments}
    return call if call == plain else plain


def _as_user(messages: Messages) -> Messages:
    """Chat templates want turns to alternate, so a system message joins the user's beside it."""
    joined: Messages = []
    follows_system = False
    for message in messages:
        is_system = message["role"] == "system"
        if is_system and not message["content"].strip():
            continue
        turn = message | {"role": "user"} if is_system else message
        beside_system = joined and (is_system or follows_system)
        if beside_system and joined[-1]["role"] == turn["role"] == "user":
            joined[-1] = turn | {"content": f"{joined[-1]['content']}\n\n{turn['content']}"}
        else:
            joined.append(turn)
        follows_system = is_system
    return joined
