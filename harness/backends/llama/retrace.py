"""Feed a stored answer back to the model, and see how each of its tokens stands against its rivals.

A server may keep only the text. Then each token is the best one that continues that text, which is
the one that an honest server chose.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.backends.llama.answer import NO_RIVAL, Answer
from harness.backends.llama.arithmetic.sampling import Ids
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.schedule.shapes import Logits
from harness.base.generation import Generation

_LONGEST_PIECE = 128  # bytes

Spellings = dict[bytes, list[int]]


class _Stuck(Exception):
    """No allowed token continues the stored answer."""


def spellings_of(model: LlamaModel) -> Spellings:
    found: Spellings = {}
    for token in set(range(model.vocabulary_size)) - set(model.end_tokens):
        found.setdefault(model.piece(token), []).append(token)
    return found


class Retraced(Answer):
    """With `spellings`, it follows the stored text and not the stored tokens."""

    def __init__(self, stored: Generation, spellings: Spellings | None, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._stored, self._spellings = stored, spellings
        self._whole = stored.text.encode(errors="replace")

    def advance(self, logits: Logits) -> None:
        try:
            super().advance(logits)
        except _Stuck:
            self._finish = "unknown"

    def guesses(self) -> Iterator[tuple[int, float]]:
        ahead = (self._stored.tokens or [])[len(self.tokens) :]
        if self._spellings is not None:
            rest = self._whole[len(self._text) :][:1000].decode(errors="ignore")
            ahead = self._model.tokenize(rest, special=False)
        return ((token, 1.0) for token in ahead if 0 <= token < self._model.vocabulary_size)

    def _choose(self, logits: Logits, allowed: Ids | None) -> tuple[int, float]:
        """The stored answer's next token, and its lead: below zero where a rival is better."""
        ids = np.arange(len(logits)) if allowed is None else allowed
        scores = logits[ids].astype(np.float64)
        if self._temperature:
            self._noise(scores, ids, len(self.tokens))
        places = np.flatnonzero(np.isin(ids, self._continuations()))
        if not len(places):
            raise _Stuck
        best = places[scores[places].argmax()]
        own, scores[best] = scores[best], -np.inf
        return int(ids[best]), round(min(max(float(own - scores.max()), -NO_RIVAL), NO_RIVAL), 6)

    def _continuations(self) -> list[int]:
        if self._spellings is None:
            return (self._stored.tokens or [])[len(self.tokens) :][:1]
        rest = self._whole[len(self._text) :][:_LONGEST_PIECE]
        if not rest:
            return self._model.end_tokens if self._stored.finish in ("stop", "unknown") else []
        return [t for end in range(len(rest)) for t in self._spellings.get(rest[: end + 1], ())]
