"""How a chat template is given tools, and in which format its model writes calls."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from harness.base.errors import BadInput
from harness.base.generation import Message, Request, ToolCall
from harness.base.tools import Tool, in_openai_shape, is_bare
from harness.core.call_formats import CALL_FORMATS, calls_in, functions_of

RenderWith = Callable[[list[dict[str, Any]], dict[str, Any]], str]  # messages, and variables

_OTHER_MODEL = "Use a model that was trained to call tools."
_PLACE = {"probed_place": {"type": "string", "description": "Where."}}
PROBE = {
    "name": "probed_tool",
    "description": "Looks it up.",
    "parameters": {"type": "object", "properties": _PLACE, "required": [*_PLACE]},
}
_CALL = ToolCall(id="call00001", name="probed_tool", arguments={"probed_place": "Oslo"})
_QUESTION = Message(role="user", content="What is there?")


class Published(dict[str, Any]):
    """A bare function. BFCL shows one as Python's json.dumps writes it, with ASCII escapes."""


class ToolTemplate:
    """`spellings` are those of the model's special tokens."""

    def __init__(
        self, render: RenderWith, source: str, name: str, spellings: Collection[str]
    ) -> None:
        self._render, self._source, self._name, self._spellings = render, source, name, spellings

    def variables(self, tools: list[Tool] | None) -> dict[str, Any]:
        if not tools:
            return {}
        bare = all(map(is_bare, tools)) and self._takes_bare
        return self._named([Published(tool) if bare else in_openai_shape(tool) for tool in tools])

    def _named(self, tools: list[Tool]) -> dict[str, Any]:
        smollm3 = {"xml_tools": tools} if "xml_tools" in self._source else {}
        return {"tools": tools} | smollm3

    @cached_property
    def _takes_bare(self) -> bool:
        with suppress(BadInput):
            return self._shows(PROBE)
        return False

    def _shows(self, tool: Tool) -> bool:
        shown = self._render([_QUESTION.for_chat()], self._named([tool]))
        return "probed_tool" in shown and "probed_place" in shown

    def require_shown(self, request: Request, rendered: str) -> None:
        """Also that the model's calls could be read, since each would otherwise count as prose."""
        names = functions_of(request.tools)
        lost = [n for n in names if n not in rendered and json.dumps(n)[1:-1] not in rendered]
        if lost or not self._takes_tools:
            raise BadInput(
                f"The chat template of {self._name} drops the tools, so the model would not see "
                f"them. {_OTHER_MODEL}"
            )
        if self.format is None:
            raise BadInput(
                f"{self._name} writes tool calls in a format that harness cannot read. Run it on "
                "Ollama, which reads its calls itself."
            )

    @cached_property
    def _takes_tools(self) -> bool:
        return self._takes_bare or self._shows(in_openai_shape(PROBE))

    @cached_property
    def format(self) -> str | None:
        """That in which the template writes a call. If it writes none, one whose mark it has."""
        prompt, turn = self._probed
        if "Oslo" not in turn:
            marks = {name: each.opens for name, each in CALL_FORMATS.items() if each.opens}
            shown = (name for name, mark in marks.items() if mark in prompt)
            known = (name for name, mark in marks.items() if mark in self._spellings)
            return next(chain(shown, known), None)
        reading = calls_in(turn, functions_of([PROBE]))
        written = [_CALL.model_dump(exclude={"id"})] * turn.count("Oslo")
        return reading.format if reading.calls == written else None

    @property
    def written(self) -> str:
        """Its calls of PROBE, from the first mark to the last argument; or else the mark alone."""
        mark = CALL_FORMATS[str(self.format)].opens
        start, argument, _ = self._probed[1].rpartition("Oslo")
        return mark + start.partition(mark)[2] + argument if mark else start + argument

    @cached_property
    def _probed(self) -> tuple[str, str]:
        """A prompt that offers PROBE, and the turn after it that calls it."""
        variables, asked = self._named([in_openai_shape(PROBE)]), [_QUESTION.for_chat()]
        prompt, whole = self._render(asked, variables), ""
        for calls in ([_CALL], [_CALL, _CALL.but(id="call00002")]):  # not all can write two
            called = Message(role="assistant", content="", tool_calls=calls).for_chat()
            with suppress(BadInput):
                whole = self._render([*asked, called], variables | {"add_generation_prompt": False})
        opening, turn = (text.rpartition(_QUESTION.content)[2] for text in (prompt, whole))
        return prompt, turn.removeprefix(opening)
