"""Catch a chat API that cuts prompts without saying so.

Its count of a prompt's tokens is all that it shows. If words are added to a prompt that it reads
whole, the count grows by as many. If it cuts the prompt, or drops a message, the count does not.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from harness.backends.servers.transport import Rejected
from harness.base.errors import BadInput
from harness.base.generation import Message, PromptSize, Request

_WORD = " a"  # one token
_EACH, _SLACK = 8, 4  # words added to each user message; tokens that may merge at the seams
_MOST_ROOM = 1024  # of the answer's room, words stand in for at most this much
_SHORT = 400  # bytes, which fit in any server's context
# Some models take no other temperature.
HELLO = Request(messages=[Message(role="user", content="Say hello.")], max_tokens=4, temperature=1)


class CutCheck:
    """`count` has the server read a prompt, and gives its count of the tokens."""

    def __init__(self, count: Callable[[Request], int | None]) -> None:
        self._count = count
        self._longest: Request | None = None
        self._bytes = self._tokens = 0  # the most that were seen to be read whole

    def measure(self, request: Request) -> PromptSize | None:
        """A size only if the prompt cannot fit, since a word is at least one token."""
        longest = self._longest  # under other settings, it was of a suite that never started
        if (
            not longest
            or longest.decoding() != request.decoding()
            or _size(request) > _size(longest)
        ):
            self._longest = request
        words = sum(len(message.content.split()) for message in request.messages)
        return (
            PromptSize(words, "at least") if words + request.max_tokens > request.context else None
        )

    def check_longest(self) -> None:
        """Before the first case."""
        longest, self._longest = self._longest, None
        if longest and _size(longest) > _SHORT and self.counts and (tokens := self._count(longest)):
            longest.require_room(tokens, longest.context)
            self.check(longest, tokens)

    def check(self, request: Request, tokens: int | None) -> None:
        """Raise BadInput if the prompt of a reply that counted `tokens` was not read whole."""
        size = _size(request)
        if not tokens or size <= _SHORT or (size <= self._bytes and tokens <= self._tokens):
            return
        with suppress(Rejected):  # a server that refuses too long a prompt does not cut it
            if self.counts and not self._grows(
                request, tokens, min(request.max_tokens, _MOST_ROOM)
            ):
                raise BadInput(
                    f"The server cuts prompts: it counts {tokens:,} tokens in one of {size:,} "
                    "bytes, and has no room for the rest or for the answer. Start it with a "
                    f"context of {request.context:,}. For Ollama, use `model='ollama:NAME'`."
                )
        self._bytes, self._tokens = max(size, self._bytes), max(tokens, self._tokens)

    @cached_property
    def counts(self) -> bool:
        """Some servers make their counts up, or leave out what they had cached."""
        tokens = self._count(HELLO)
        return tokens is not None and self._grows(HELLO, tokens, 5 * _EACH)

    def _grows(self, request: Request, tokens: int, room: int) -> bool:
        messages, added = [], 0
        room -= _EACH * len(request.messages)  # a prompt that just fits must still fit
        for message in reversed(request.messages):
            if message.role == "user":
                words, text = _EACH if added else max(_EACH, room), message.content.rstrip()
                message = message.but(content=text + _WORD * words + message.content[len(text) :])
                added += words
            messages.append(message)
        return (self._count(request.but(messages=messages[::-1])) or 0) >= tokens + added - _SLACK


def _size(request: Request) -> int:
    texts = [message.content for message in request.messages]
    return len("".join([*texts, *map(str, request.tools or ())]).encode())
