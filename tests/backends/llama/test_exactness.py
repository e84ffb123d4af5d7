"""The promise, on the real model: an answer's every bit follows from the request alone."""

import json
from contextlib import closing

import pytest

from harness.backends.llama.answer import Answer
from harness.backends.llama.schedule.shapes import FIRST_TILED
from tests.backends.llama.tiny import answers, ask, opened, without_our_kernels

SCHEMA = {
    "type": "object",
    "properties": {"is_paid": {"type": "boolean"}},
    "required": ["is_paid"],
    "additionalProperties": False,
}
LEDGER = "Ledger: " + ", ".join(f"{n} {'paid' if n % 3 else 'open'}" for n in range(10, 62))

# Two prompts part within the tiled positions, and three are short.
CASES = [
    ask("Is 12 paid?", LEDGER, answer_schema=SCHEMA),
    ask("Is 13 paid?", LEDGER, max_tokens=4),
    ask("Was the bill settled?", "Reply.", answer_schema=SCHEMA),
    ask("Count: 1, 2, 3,", "Reply.", max_tokens=6),
    ask("Name a river.", "Reply.", max_tokens=5),
]
SUITE = [case.model_copy(update={"temperature": t}) for case in CASES for t in (0.0, 0.8)]


@pytest.mark.slow
@pytest.mark.parametrize("attention", ["portable", "harness", "llama.cpp"])
@pytest.mark.parametrize("level", ["F16", "Q8_0", "Q4_0", "Q4_K_M"])
def test_log_probabilities_depend_on_the_request_alone(gguf, level, attention, monkeypatch):
    if attention == "llama.cpp":
        without_our_kernels(monkeypatch)
    arithmetic = "portable" if attention == "portable" else "llama.cpp"
    with closing(opened(gguf(level), arithmetic=arithmetic)) as backend:
        assert backend.prepare(SUITE[:1]).execution.items() >= {("path", "batched"), ("threads", 1)}
        assert backend.measure(SUITE[0]).tokens > FIRST_TILED + 16
        together = answers(backend, SUITE)
        identity = backend.identity
    recorded = {"portable": None, "harness": "portable 1", "llama.cpp": "llama.cpp"}[attention]
    assert (identity.arithmetic, identity.build.get("attention")) == (arithmetic, recorded)
    assert all(len(g.logprobs) == len(g.margins) == len(g.tokens) > 1 for g in together)
    assert set(json.loads(together[1].text)) == {"is_paid"}
    assert [g.tokens for g in together[::2]] != [g.tokens for g in together[1::2]]

    with closing(opened(gguf(level), threads=2, arithmetic=arithmetic)) as backend:
        assert backend.identity == identity

        def check(*order):
            assert answers(backend, [SUITE[n] for n in order]) == [together[n] for n in order]

        check(3, 2)  # resumed in a new engine, with a prompt that was shared now read in full
        for alone in (0, 1):
            check(alone)
        with monkeypatch.context() as patch:
            patch.setattr(Answer, "guesses", lambda self: iter(()))
            check(1, 0)
        check(9, 4, 7, 5, 8, 6)
        for alone in (5, 6):
            check(alone)


@pytest.mark.parametrize("arithmetic", ["portable", "llama.cpp"])
def test_distributions_hold_the_recorded_log_probabilities(gguf, arithmetic):
    with closing(opened(gguf("Q4_0"), arithmetic=arithmetic)) as backend:
        for request, generation in zip(SUITE[4:8], answers(backend, SUITE[4:8]), strict=True):
            rows = list(backend.distributions(request, generation.tokens))
            chosen = [row[token] for row, token in zip(rows, generation.tokens, strict=True)]
            assert chosen == generation.logprobs
            assert sum(2.718281828 ** rows[0].astype(float)) == pytest.approx(1, abs=1e-4)
