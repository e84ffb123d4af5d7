"""The shape of a reply from OpenAI's chat API, as servers and gateways vary it."""

from typing import Annotated, Any

from harness.backends.servers.transport import Wire, at
from harness.base.generation import ParsedCall
from harness.core.strict_json import dumps


class _Part(Wire):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""


class _Call(Wire):
    name: Annotated[str, at("function", "name")]
    arguments: Annotated[Any, at("function", "arguments")] = "{}"  # text, though some send objects

    @property
    def parsed(self) -> ParsedCall:
        text = self.arguments if isinstance(self.arguments, str) else dumps(self.arguments)
        return ParsedCall(name=self.name, arguments=text)


class _Said(Wire):
    tool_calls: list[_Call] | None = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None

    @property
    def text(self) -> str:
        return _text(self.content or "") or self.refusal or ""

    @property
    def thinking(self) -> str | None:
        parts = self.content if isinstance(self.content, list) else []
        thoughts = [p for p in parts if p.type in ("thinking", "reasoning")]
        inline = "".join(_text(part.thinking) or part.text for part in thoughts)
        return self.reasoning_content or self.reasoning or inline or None


def _text(content: str | list[_Part]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part.text for part in content if part.type in ("text", "output_text"))


class Completion(Wire):
    message: Annotated[_Said, at("choices", 0, "message")]
    reason: Annotated[str | None, at("choices", 0, "finish_reason")] = None
    failure: Annotated[Any, at("choices", 0, "error")] = None
    prompt_tokens: Annotated[int | None, at("usage", "prompt_tokens")] = None
    output_tokens: Annotated[int | None, at("usage", "completion_tokens")] = None
    thought_tokens: Annotated[
        int | None, at("usage", "completion_tokens_details", "reasoning_tokens")
    ] = None
    model: str | None = None
