"""Answers under a suite that sets no cap.

Room for an answer costs memory and batch size, and most are short. So each is first given
`max_tokens`, and one that this cuts off is asked for again with more, up to the whole context.
Its record holds the last request, which replays like any other.
"""

from harness.base.generation import Generation, Request, Settings
from harness.core.replies import Unparsed, parse_json_answer
from harness.core.strict_json import dumps

_GROWTH = 8
_PHRASE = 24  # characters


def was_cut(request: Request, generation: Generation) -> bool:
    """By the request's cap, and not by a server's own limit. Whole JSON has lost nothing."""
    if generation.finish != "length" or (generation.output_tokens or 2**24) < request.max_tokens:
        return False
    as_json = request.answer_schema and parse_json_answer(generation, lambda _: None)
    return not request.answer_schema or isinstance(as_json, Unparsed)


def with_more_room(request: Request, generation: Generation) -> Request | None:
    """The request to make next. None if the answer is whole, or has filled the context."""
    if not was_cut(request, generation):
        return None
    # Where the runtime does not count, a token is at least one byte.
    prompt = generation.prompt_tokens or len(dumps(request.plain()).encode())
    room, grown = request.context - prompt, _GROWTH * request.max_tokens
    if room <= request.max_tokens:
        return None
    return request.but(max_tokens=grown if 2 * grown <= room else room)


def as_first_asked(request: Request, settings: Settings) -> Request:
    """A stored request, without the room that it was given later."""
    grown = settings.uncapped and settings.max_tokens < request.max_tokens < request.context
    return request.but(max_tokens=settings.max_tokens) if grown else request


def loops(generation: Generation) -> bool:
    """Whether it ends in saying the same again and again, so that no room would be enough."""
    text = (generation.thinking or "") + generation.text
    end = text[len(text) // 2 :]
    phrases = [end[start : start + _PHRASE] for start in range(len(end) - _PHRASE)]
    return len(set(phrases)) <= len(phrases) / 2
