"""Guesses at a model's next token, and how often each kind of guess has come true.

The chances are learnt during the run, so text that nothing predicts soon stops being drafted.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

_ANSWER_SPANS = (12, 6, 3, 2, 1)
_OWN_SPANS = (4, 2, 1)
_MOST_CONTEXTS = 50_000
_START = -1  # stands before an answer's first token

Preceding = tuple[int, ...]


class Guess(NamedTuple):
    token: int
    kind: Hashable


class Experience:
    """What all the answers so far have shown."""

    def __init__(self) -> None:
        # The token that last followed a context, and how many times in a row it has.
        self._followers: dict[Preceding, tuple[int, int]] = {}
        self._record: dict[Hashable, tuple[int, int]] = {}

    def guess(self, recent: Preceding) -> Guess | None:
        for span in _ANSWER_SPANS:
            if found := self._followers.get(recent[-span:]):
                return Guess(found[0], ("answers", span, min(found[1], 16).bit_length()))
        return None

    def remember(self, recent: Preceding, token: int) -> None:
        if len(self._followers) > _MOST_CONTEXTS:
            self._followers.clear()
        for context in {recent[-span:] for span in _ANSWER_SPANS}:
            last, streak = self._followers.get(context, (token, 0))
            self._followers[context] = (token, streak + 1 if last == token else 1)

    def chance(self, guess: Guess) -> float:
        hits, tries = self._record.get(guess.kind, (0, 0))
        return (hits + 0.8) / (tries + 2)

    def score(self, guess: Guess, token: int) -> None:
        hits, tries = self._record.get(guess.kind, (0, 0))
        self._record[guess.kind] = (hits + (guess.token == token), tries + 1)


class Drafter:
    """Guesses for one answer: from other answers, and from its own prompt and text."""

    def __init__(self, experience: Experience, prompt: Sequence[int]) -> None:
        self._experience = experience
        self.recent: Preceding = (_START,)
        self._followers: dict[Preceding, int] = {
            tuple(prompt[end - span : end]): prompt[end]
            for span in _OWN_SPANS
            for end in range(span, len(prompt))
        }

    def ranked(self, recent: Preceding) -> list[tuple[int, float]]:
        """Tokens that may follow `recent`, with their chances, the likeliest first."""
        chances = [(guess.token, self._experience.chance(guess)) for guess in self._guess(recent)]
        return sorted(chances, key=lambda pair: -pair[1])

    def observe(self, token: int, forced: bool) -> None:
        if not forced:  # a token with no alternative would flatter every kind of guess
            for guess in self._guess(self.recent):
                self._experience.score(guess, token)
        self._experience.remember(self.recent, token)
        self._followers.update((self.recent[-span:], token) for span in _OWN_SPANS)
        self.recent = extended(self.recent, token)

    def _guess(self, recent: Preceding) -> list[Guess]:
        own = (
            Guess(self._followers[recent[-span:]], ("own", span))
            for span in _OWN_SPANS
            if recent[-span:] in self._followers
        )
        guesses = [guess for guess in (self._experience.guess(recent), next(own, None)) if guess]
        disputed = len({guess.token for guess in guesses}) > 1
        return [Guess(token, (kind, disputed)) for token, kind in guesses]


def extended(recent: Preceding, token: int) -> Preceding:
    return (*recent, token)[-_ANSWER_SPANS[0] :]
