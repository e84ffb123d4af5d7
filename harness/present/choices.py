"""Tables of log-probabilities: the perplexity of runs, and the choices of one case."""

from collections.abc import Sequence
from typing import Any

from harness.present import words
from harness.present.blocks import Table
from harness.run.summary import Perplexity

PERPLEXITIES = {
    "token_perplexity": "perplexity per token",
    "word_perplexity": "perplexity per word",
    "byte_perplexity": "perplexity per byte",
    "bits_per_byte": "bits per byte",
}
_LONGEST_CHOICE = 200


def perplexity_table(found: Perplexity) -> Table:
    rows = [[name, *words.estimate(getattr(found, key))] for key, name in PERPLEXITIES.items()]
    return Table("", ["Lower is better", "Value", "95% interval"], rows)


def choice_table(choices: Sequence[dict[str, Any]]) -> Table:
    """Of the `choices` in a record's view."""
    rows = [
        [
            str(index),
            choice["text"][:_LONGEST_CHOICE],
            f"{choice['logprob']:.3f}",
            str(choice["tokens"]),
            words.percent(choice["share"]),
            ", ".join(mark for mark in ("chosen", "expected") if choice[mark]),
        ]
        for index, choice in enumerate(choices)
    ]
    return Table("", ["", "Choice", "Log-probability", "Tokens", "Share", ""], rows, "rlrrrl")
