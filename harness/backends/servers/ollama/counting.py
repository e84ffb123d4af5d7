"""Count tokens on Ollama, which has no endpoint for it, without evaluating the prompt.

Asked only to render a conversation, Ollama 0.24 tokenizes it and drops the first message if the
whole exceeds the context. A control token is always one token, so the number of them that can
follow a text before it is dropped gives the text's length.
"""

from bisect import bisect_left
from collections.abc import Callable

_COARSE_STEPS = 32


class TokenCounter:
    """`survives(text)` says whether a first message of `text` is kept at this context."""

    def __init__(self, survives: Callable[[str], bool], filler: str, context: int) -> None:
        self._survives, self._filler = survives, filler
        self._room = self._spare("", range(context + 1))
        self.works = 8 <= self._room < context

    def within(self, text: str, tokens: int) -> bool:
        """True only if `text` has at most `tokens` tokens. It takes one request."""
        return tokens > 0 and self._holds(text, max(0, self._room - tokens))

    def exact(self, text: str) -> int | None:
        """None if `text` all but fills the context, or exceeds it."""
        if not self._holds(text, 0):
            return None
        return self._room - self._spare(text, range(self._room + 1))

    def at_most(self, text: str) -> int:
        """A bound, a few percent high, for a text that is too long to count whole."""
        middle = len(text) // 2
        space = text.find(" ", middle, middle + len(text) // 4)
        cut = middle if space < 0 else space
        paddings = range(0, self._room, self._room // _COARSE_STEPS + 1)
        return 1 + sum(
            self._room - self._spare(half, paddings)
            if len(half) < 2 or self._holds(half, 0)
            else self.at_most(half)
            for half in (text[:cut], text[cut:])
        )

    def _holds(self, text: str, padding: int) -> bool:
        return self._survives(self._filler + text + self._filler * (padding + 1))

    def _spare(self, text: str, paddings: range) -> int:
        """The largest of `paddings` that `text` survives with, or else 0."""
        first_too_much = bisect_left(paddings, True, 1, key=lambda n: not self._holds(text, n))
        return paddings[first_too_much - 1]
