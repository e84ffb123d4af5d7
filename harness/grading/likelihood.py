"""Read an answer out of log-probabilities: the likeliest choice, or how likely a text is."""

from math import exp, fsum
from typing import Any

from harness.base.cases import Case
from harness.base.generation import Generation, Scored
from harness.grading.parse import Unparsed
from harness.suite.model import Suite

CHECKS = ("acc", "acc_norm")
SIZES = ("words", "bytes")

UNSCORED = Unparsed("malformed", "no_logprobs", "it lacks a log-probability for each scored text")


def scores(suite: Suite, case: Case, generation: Generation) -> list[Scored] | None:
    """One for each choice, or one for the text. None if the generation has any other number."""
    due = 1 if suite.settings.method == "perplexity" else len(case.choices or ())
    return generation.choices if due and len(generation.choices or ()) == due else None


def merits(suite: Suite, case: Case, scored: list[Scored], check: str) -> list[float]:
    """What `check` ranks the choices by. After a blank, one ending is scored for them all."""
    if check == "acc" or suite.config.prompt.blank:
        return [each.logprob for each in scored]
    lengths = (max(1, len(choice)) for choice in case.choices or ())
    return [each.logprob / length for each, length in zip(scored, lengths, strict=True)]


def deciding_check(suite: Suite) -> str:
    return "acc_norm" if "acc_norm" in suite.config.grading.score else "acc"


def chosen(suite: Suite, case: Case, scored: list[Scored], check: str = "") -> int:
    """The index that `check` picks, or else the suite's score. A tie goes to the first."""
    ranked = merits(suite, case, scored, check or deciding_check(suite))
    return ranked.index(max(ranked))


def lead(suite: Suite, case: Case, scored: list[Scored]) -> float:
    """By how many nats one choice would have to move for the score to pick another."""
    check = deciding_check(suite)
    ranked, best = merits(suite, case, scored, check), chosen(suite, case, scored)
    nat = merits(suite, case, [each.but(logprob=-1.0) for each in scored], check)
    others = (n for n in range(len(ranked)) if n != best)
    return min(((ranked[n] - ranked[best]) / min(nat[n], nat[best]) for n in others), default=1e15)


def shares(scored: list[Scored]) -> list[float]:
    """Each choice's part of the probability that the model gave to all of them."""
    top = max(each.logprob for each in scored)
    weights = [exp(each.logprob - top) for each in scored]
    total = fsum(weights)
    return [weight / total for weight in weights]


def is_size(expected: Any) -> bool:
    """Whether it is what a perplexity case expects: the words and bytes of its text."""
    return (
        isinstance(expected, dict)
        and expected.keys() == set(SIZES)
        and all(type(size) is int and 0 <= size < 2**53 for size in expected.values())
    )
