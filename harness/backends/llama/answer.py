"""One answer being written: the choice of each token, under the grammar and after any thinking.

All that is chosen depends on the request and on the logits handed in, and on nothing else.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from llguidance import LLMatcher

from harness.backends.llama.arithmetic.sampling import Ids, Sampling, filtered_out
from harness.backends.llama.binding.model import LlamaModel
from harness.backends.llama.schedule.drafts import Drafter, Experience, extended
from harness.backends.llama.schedule.shapes import Logits
from harness.backends.llama.text.prompt import Tokenized
from harness.base.errors import BadInput
from harness.base.generation import Finish, Generation, Request
from harness.base.thoughts import thought_apart
from harness.core.strict_json import brief

NO_RIVAL = 1000.0  # the margin of a token that was the only one allowed; JSON has no infinity


class Answer:
    def __init__(
        self,
        request: Request,
        prompt: Tokenized,
        model: LlamaModel,
        matcher: LLMatcher | None,
        experience: Experience,
        sampling: Sampling,
    ) -> None:
        self.prompt: Sequence[int] = prompt.tokens
        self.limit = request.max_tokens
        self.tokens: list[int] = []
        self._digest, self._temperature = prompt.digest, request.temperature
        self._request, self._marks = request, prompt.marks
        self._filtered = bool(request.filters)
        self._stops = [text.encode() for text in prompt.stops]
        self._dictated: list[int] = []  # the marks that are still due between thought and answer
        self._model, self._matcher = model, matcher
        self._drafter = Drafter(experience, prompt.tokens)
        self._sampling = sampling
        self._noise = sampling.noise(request.seed, prompt.digest, request.temperature)
        self._logprobs: list[float] = []
        self._margins: list[float] = []
        self._text = bytearray()
        self._thought: bytes | None = None
        self._thinking = request.thinking
        self._finish: Finish | None = None

    @property
    def done(self) -> bool:
        return self._finish is not None

    def advance(self, logits: Logits) -> None:
        logprobs = self._sampling.log_probabilities(logits)
        matcher = None if self._thinking or self._dictated else self._matcher
        allowed = np.array(self._dictated[:1]) if self._dictated else None
        if matcher is not None:
            mask = np.frombuffer(matcher.compute_bitmask(), np.uint8)
            bits = np.unpackbits(mask, count=len(logits), bitorder="little")
            allowed = np.flatnonzero(bits.view(bool))  # many times faster than on bytes
            raise_if_failed(matcher)
        if self._model.suppressed_tokens and not self._dictated:
            logits = logits.copy()
            logits[self._model.suppressed_tokens] = -np.inf
        token, margin = self._choose(logits, allowed)
        self.tokens.append(token)
        self._logprobs.append(float(str(logprobs[token])))  # the fewest digits that lose nothing
        self._margins.append(margin)
        self._drafter.observe(token, forced=margin == NO_RIVAL)
        if self._dictated:
            del self._dictated[0]
        elif self._thinking:
            self._think(token)
        else:
            self._write(token, matcher)
        if not self.done and len(self.tokens) == self.limit:
            self._finish = "length"

    def guesses(self) -> Iterator[tuple[int, float]]:
        if self._dictated:
            yield from ((token, 1.0) for token in self._dictated)
            return
        matcher = None if self._thinking or self._matcher is None else self._matcher.deep_copy()
        recent = self._drafter.recent
        while True:
            guesses = [(token, 1.0) for token in matcher.compute_ff_tokens()] if matcher else []
            if not guesses:
                ranked = self._drafter.ranked(recent)
                guesses = [g for g in ranked if not matcher or matcher.validate_tokens([g[0]])][:1]
            if not guesses:
                return
            for token, chance in guesses:
                # Nothing follows an answer's last token, so it is never worth evaluating.
                if token in self._model.end_tokens:
                    return
                if matcher and (not matcher.consume_token(token) or matcher.is_stopped()):
                    return
                yield token, chance
                recent = extended(recent, token)

    def generation(self, seconds: float) -> Generation:
        assert self._finish is not None
        thought, text = (self._text, b"") if self._thinking else (self._thought, self._text)
        generation = Generation(
            text=(text if thought is None else text.lstrip()).decode(errors="replace"),
            finish=self._finish,
            thinking=None if thought is None else thought.decode(errors="replace"),
            prompt_tokens=len(self.prompt),
            output_tokens=len(self.tokens),
            seconds=round(seconds, 6),
            tokens=self.tokens,
            logprobs=self._logprobs,
            margins=self._margins,
            prompt_digest=self._digest,
        )
        return thought_apart(generation) if self._marks else generation

    def _choose(self, logits: Logits, allowed: Ids | None) -> tuple[int, float]:
        """The token with the best score, and its lead."""
        logits_allowed = logits if allowed is None else logits[allowed]
        scores = logits_allowed.astype(np.float64)
        if self._temperature:
            ids = np.arange(len(logits)) if allowed is None else allowed
            self._noise(scores, ids, len(self.tokens))
            if self._filtered:
                scores[filtered_out(logits_allowed, self._request, self._sampling)] = -np.inf
        best = int(scores.argmax())
        top, scores[best] = scores[best], -np.inf
        token = best if allowed is None else int(allowed[best])
        return token, round(min(float(top - scores.max()), NO_RIVAL), 6)

    def _think(self, token: int) -> None:
        assert self._marks is not None
        piece, closes = self._model.piece(token), self._marks.closes.encode()
        if closes in self._text[-len(closes) :] + piece:  # even if it is also an end token
            thought, _, rest = (self._text + piece).partition(closes)
            self._end_thought(thought, rest, self._marks.lead)
        elif token in self._model.end_tokens:
            self._finish = "stop"
        elif len(self.tokens) == self._request.thinking_budget:
            self._end_thought(
                self._text + piece, bytearray(), self._marks.closes + self._marks.lead
            )
        else:
            self._text += piece

    def _end_thought(self, thought: bytearray, rest: bytearray, due: str) -> None:
        self._thought, self._text, self._thinking = bytes(thought), rest, False
        self._dictated = self._model.tokenize(due, special=True, continues=True) if due else []

    def _write(self, token: int, matcher: LLMatcher | None) -> None:
        if token in self._model.end_tokens:
            self._finish = "stop"
            return
        known = len(self._text)
        self._text += self._model.piece(token)
        found = (self._text.find(stop, max(0, known - len(stop))) for stop in self._stops)
        if ends := [at for at in found if at >= 0]:
            del self._text[min(ends) :]
            self._finish = "stop"
        elif matcher is not None:
            matcher.consume_token(token)
            raise_if_failed(matcher)
            if matcher.is_stopped():
                self._finish = "stop"


def raise_if_failed(matcher: LLMatcher) -> None:
    # A failed matcher raises nothing and allows only end-of-text, which would pass for an answer.
    if matcher.is_error():
        reason = brief(matcher.get_error().partition("\n")[0], 200)
        raise BadInput(
            f"llguidance could not enforce the answer schema ({reason}). Simplify the schema, or "
            "use `settings={'constrain': False}`."
        )
