"""The kinds of answer. Each is one module, and nothing else asks which of them a suite has."""

from typing import Any

from harness.base.generation import Method
from harness.kinds.choice import Choice
from harness.kinds.following import Following
from harness.kinds.headline import Figures, Headline
from harness.kinds.json_answer import JsonAnswer
from harness.kinds.kind import Kind
from harness.kinds.perplexity import Texts
from harness.kinds.text_answer import TextAnswer
from harness.kinds.tool_calls import BfclCalls, ToolCalls

KINDS: list[Kind] = [
    JsonAnswer(),
    TextAnswer(),
    Choice(),
    Texts(),
    ToolCalls(),
    BfclCalls(),
    Following(),
]


def kind_of(method: Method, schema: dict[str, Any] | None = None, form: str | None = None) -> Kind:
    return next(kind for kind in KINDS if form in kind.forms and kind.fits(method, schema))


def headline_of(figures: Figures) -> Headline | None:
    """Of a summary, a part of one, or a sweep's level. None where it has no figure."""
    return next(filter(None, (kind.headline(figures) for kind in KINDS)), None)
