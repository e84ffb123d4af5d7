"""One answer being written: the choice of each token, under the grammar and after any thinking.

All that is chosen depends on the request and on the logits handed in, and on nothing else.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from llguidance import LLMatcher

from harness.backends.llama.drafts import Drafter, Experience, extended
from harness.backends.llama.model import Model
from harness.backends.llama.prompt import END_THINK, Prompt
from harness.backends.llama.sampling import Ids, Sampling
from harness.backends.llama.shapes import Logits
from harness.documents import brief
from harness.errors import BadInput
from harness.generation import Finish, Generation, Request

NO_RIVAL = 1000.0  # the margin of a token that was the only one allowed; JSON has no infinity

_END_THINK = END_THINK.encode()


class Answer:
    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        model: Model,
        matcher: LLMatcher | None,
        experience: Experience,
        sampling: Sampling,
    ) -> None:
        self.prompt: Sequence[int] = prompt.tokens
        self.limit = request.max_tokens
        self.tokens: list[int] = []
        self._digest, self._temperature = prompt.digest, request.temperature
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
        matcher = None if self._thinking else self._matcher
        allowed = None
        if matcher is not None:
            mask = np.frombuffer(matcher.compute_bitmask(), np.uint8)
            bits = np.unpackbits(mask, count=len(logits), bitorder="little")
            allowed = np.flatnonzero(bits.view(bool))  # many times faster than on bytes
            raise_if_failed(matcher)
        token, margin = self._choose(logits, allowed)
        self.tokens.append(token)
        self._logprobs.append(float(str(logprobs[token])))  # the fewest digits that lose nothing
        self._margins.append(margin)
        self._drafter.observe(token, forced=margin == NO_RIVAL)
        if token in self._model.end_tokens:
            self._finish = "stop"
            return
        self._write(self._model.piece(token))
        if matcher is not None:
            matcher.consume_token(token)
            raise_if_failed(matcher)
        if matcher is not None and matcher.is_stopped():
            self._finish = "stop"
        elif len(self.tokens) == self.limit:
            self._finish = "length"

    def guesses(self) -> Iterator[tuple[int, float]]:
        matcher = None if self._thinking or self._matcher is None else self._matcher.deep_copy()
        recent = self._drafter.recent
        while True:
            guesses = [(token, 1.0) for token in matcher.compute_ff_tokens()] if matcher else []
            guesses = (
                guesses
                or [
                    guess
                    for guess in self._drafter.ranked(recent)
                    if matcher is None or matcher.validate_tokens([guess[0]])
                ][:1]
            )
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
        return Generation(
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

    def _choose(self, logits: Logits, allowed: Ids | None) -> tuple[int, float]:
        """The token with the best score, and its lead."""
        scores = (logits if allowed is None else logits[allowed]).astype(np.float64)
        if self._temperature:
            ids = np.arange(len(logits)) if allowed is None else allowed
            self._noise(scores, ids, len(self.tokens))
        best = int(scores.argmax())
        top, scores[best] = scores[best], -np.inf
        token = best if allowed is None else int(allowed[best])
        return token, round(min(float(top - scores.max()), NO_RIVAL), 6)

    def _write(self, piece: bytes) -> None:
        self._text += piece
        if self._thinking and _END_THINK in self._text[-len(piece) - len(_END_THINK) :]:
            thought, _, self._text = self._text.partition(_END_THINK)
            self._thought, self._thinking = bytes(thought), False


def raise_if_failed(matcher: LLMatcher) -> None:
    # A failed matcher raises nothing and allows only end-of-text, which would pass for an answer.
    if matcher.is_error():
        reason = brief(matcher.get_error().partition("\n")[0], 200)
        raise BadInput(
            f"llguidance could not enforce the answer schema ({reason}). Simplify the schema, or "
            "use --set constrain=false."
        )
