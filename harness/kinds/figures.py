"""The stored figures from which a headline is read."""

from typing import Annotated

from pydantic import Field

from harness.base.stored import Recomputed, Stored

Whole = Annotated[int, Field(ge=0, le=2**63)]
Rate = Annotated[float, Field(ge=0, le=1)]


class Count(Stored):
    passed: Recomputed[Whole]
    total: Recomputed[Whole]

    @property
    def rate(self) -> float:
        return self.passed / self.total


class Score(Count):
    total: Recomputed[Annotated[int, Field(ge=1, le=2**63)]]
    interval: Recomputed[list[Rate]] = Field(min_length=2, max_length=2)


class Estimate(Stored):
    value: Recomputed[float]
    interval: Recomputed[list[float] | None]  # 95%; None where there is too little to tell


class Perplexity(Stored):
    """Of all the texts together. The intervals count each text as one observation."""

    logprob: Recomputed[float]
    tokens: Recomputed[int]
    words: Recomputed[int]
    bytes: Recomputed[int]
    bits_per_byte: Estimate
    byte_perplexity: Estimate
    word_perplexity: Estimate
    token_perplexity: Estimate
