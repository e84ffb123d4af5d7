"""The backend on tiny models with random weights."""

import itertools
import json
import os
import re
import signal
from collections import Counter
from contextlib import closing
from functools import partial

import llama_cpp
import numpy as np
import pytest

from harness.backends.llama import checks
from harness.backends.llama.binding.context import Context
from harness.base.errors import BadInput, InfrastructureError
from harness.base.limits import MIB
from tests.backends.llama.tiny import (
    ID,
    THINKING,
    answers,
    ask,
    opened,
    without_our_kernels,
    write_tiny,
)

FLAG = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
MIXED = [
    ask(f"case {n}", "a rule " * 80, temperature=0.8 * (n % 2), max_tokens=20, answer_schema=schema)
    for n, schema in enumerate([None, None, FLAG, FLAG, None])
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tiny")


@pytest.fixture(autouse=True)
def private_cache(folder, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(folder / "cache"))


@pytest.fixture(scope="module")
def tiny(folder):
    return write_tiny(folder / "tiny.gguf", THINKING)


@pytest.fixture(params=["portable", "llama.cpp"])
def arithmetic(request):
    return request.param


@pytest.fixture
def backend(tiny, arithmetic):
    with closing(opened(tiny, arithmetic=arithmetic)) as backend:
        yield backend


def assert_plain_and_exact(path):
    open_it = partial(opened, path, arithmetic="llama.cpp")
    with closing(open_it()) as backend, closing(open_it(threads=2)) as other:
        assert backend.prepare(MIXED).execution["path"] == backend.identity.build["path"] == "plain"
        together = answers(backend, MIXED)
        assert [answers(other, [request])[0] for request in MIXED[::-1]] == together[::-1]
        rows = backend.distributions(MIXED[0], together[0].tokens)
        assert [r[t] for r, t in zip(rows, together[0].tokens, strict=True)] == together[0].logprobs
    assert json.loads(together[2].text)["ok"] in (True, False)
    assert together[0].logprobs != together[4].logprobs


def test_a_recurrent_model_takes_the_plain_path(folder):
    assert_plain_and_exact(write_tiny(folder / "mamba.gguf", architecture="mamba"))


def test_a_machine_that_fails_the_self_test_takes_the_plain_path(tmp_path, monkeypatch):
    # With this, llama.cpp tiles attention by cell, so a neighbour's cells change the rounding.
    path = write_tiny(tmp_path / "other.gguf", scale=0.2)
    without_our_kernels(monkeypatch)
    with closing(opened(path)) as backend, monkeypatch.context() as patch:
        patch.setenv("LLAMA_KV_ROWS_DISABLE", "1")
        assert backend.identity.build["path"] == "plain"
        with pytest.raises(BadInput, match="Unset it"):
            opened(path)
    assert_plain_and_exact(path)


def test_the_checks_run_once_and_measuring_needs_no_self_test(
    tiny, backend, arithmetic, monkeypatch
):
    assert backend.prepare([]).execution["path"] == "batched"
    with monkeypatch.context() as patch:
        patch.setattr(checks, "self_test", None)
        patch.setattr(checks, "portable_self_test", None)
        with closing(opened(tiny, arithmetic=arithmetic)) as again:
            patch.setattr(checks, "try_loading", None)
            assert again.identity == backend.identity
        for entry in (checks.cache_folder() / "engine").glob("*.json"):
            if re.search("grain|obstacle", entry.read_text("utf-8")):
                entry.write_text("{", "utf-8")
        with closing(opened(tiny, arithmetic=arithmetic)) as again:
            assert again.measure(ask("a" * 5000, context=10**6)).tokens > 5000
    with closing(opened(tiny, arithmetic=arithmetic)) as again:
        assert again.identity == backend.identity


def test_answers_survive_a_cache_that_fills_many_times(backend):
    requests = [
        ask(f"{n % 7} " * 150 + str(n), "a" * 280, temperature=1.0, answer_schema=FLAG)
        for n in range(0, 900, 3)
    ]
    together = answers(backend, requests[:140] + MIXED)
    for index in range(0, 140, 13):
        assert answers(backend, [requests[index]]) == [together[index]]


def test_tokens_are_drawn_from_the_tempered_distribution(backend):
    requests = [ask("a", temperature=0.25, seed=seed, max_tokens=1) for seed in range(1000)]
    counts = Counter(generation.tokens[0] for generation in answers(backend, requests))
    weights = np.exp(next(backend.distributions(requests[0], [0])).astype(float) / 0.25)
    chances = weights / weights.sum()
    assert 0.05 < chances.max() < 0.95
    assert max(abs(counts[token] / 1000 - p) for token, p in enumerate(chances)) < 0.04


def test_a_margin_is_the_lead_over_the_next_allowed_token(backend):
    [free] = answers(backend, [ask("a", max_tokens=1)])
    second, first = np.sort(next(backend.distributions(ask("a"), free.tokens)))[-2:]
    assert (free.finish, free.logprobs) == ("length", [first])
    assert free.margins[0] == pytest.approx(first - second, abs=1e-5)
    [forced] = answers(backend, [ask("a", answer_schema=FLAG, max_tokens=20)])
    assert (forced.finish, forced.margins[0]) == ("stop", 1000)
    assert min(forced.margins) < 1000


def test_the_grammar_applies_after_the_thinking(backend):
    requests = [
        ask("a", thinking=True, answer_schema=FLAG, temperature=5.0, seed=seed, max_tokens=150)
        for seed in range(20)
    ]
    generations = answers(backend, requests)
    answered = [g for g in generations if ID["</think>"] in g.tokens and g.finish == "stop"]
    assert answered
    for generation in answered:
        assert set(json.loads(generation.text)) == {"ok"}
        assert generation.text[0] == "{"
        assert "</think>" not in generation.thinking
    spent = [g for g in generations if ID["</think>"] not in g.tokens and g.finish == "length"]
    assert spent
    assert all(g.text == "" and g.thinking for g in spent)


def test_preflight_lists_what_is_not_enforced(backend):
    schema = {"type": "array", "uniqueItems": True}
    confirmed = backend.prepare([ask("a", answer_schema=schema, seed=7), ask("a")])
    assert (confirmed.unenforced, confirmed.warnings) == (["uniqueItems"], [])
    assert (confirmed.applied["seed"], confirmed.applied["context"]) == (7, 1024)


def test_a_prompt_is_never_cut(backend):
    size = backend.measure(ask("a" * 100)).tokens
    assert answers(backend, [ask("a" * 100, context=size + 12)])[0].prompt_tokens == size
    with pytest.raises(BadInput, match=f"'context': {size + 12}"):
        answers(backend, [ask("a" * 100, context=size + 11)])
    with pytest.raises(BadInput, match="context of 2048"):
        backend.prepare([ask("a", context=2049)])


def test_requests_are_read_a_bounded_way_ahead(backend):
    numbers = itertools.count()
    next(backend.generate(ask(str(n), max_tokens=1) for n in numbers))
    assert next(numbers) <= 512


def test_an_overtaken_iterator_raises_instead_of_answering(backend):
    older = backend.generate(MIXED)
    next(older)
    answers(backend, MIXED[:1])
    with pytest.raises(RuntimeError, match="used again"):
        next(older)


def test_an_interrupt_ends_the_batch_and_spoils_nothing(tiny, backend, monkeypatch):
    decode, statuses = llama_cpp.llama_decode, []

    def interrupted(handle, batch):
        os.kill(os.getpid(), signal.SIGINT)
        while not backend._engine._context._stop.value:
            pass
        statuses.append(decode(handle, batch))

    expected = answers(backend, MIXED)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(llama_cpp, "llama_decode", interrupted)
        answers(backend, MIXED)
    assert statuses == [2]  # aborted
    assert answers(backend, MIXED) == expected


def test_a_budget_too_small_for_one_case_is_refused_with_the_need(tiny):
    with closing(opened(tiny, memory=MIB)) as backend, pytest.raises(BadInput, match="`memory=`"):
        backend.prepare([ask("a")])


def test_the_cache_does_not_grow_with_the_number_of_cases(backend, monkeypatch):
    sizes, make = [], Context.__init__
    assert backend.identity
    monkeypatch.setattr(
        Context, "__init__", lambda *args, **named: sizes.append(args[2]) or make(*args, **named)
    )
    for count in (100, 600):
        next(backend.generate(ask(f"{n:3}", max_tokens=200) for n in range(count)))
    assert len(sizes) == 1


def test_weights_that_change_are_noticed_but_a_touch_is_not(tiny, tmp_path):
    path = tmp_path / "copy.gguf"
    path.write_bytes(tiny.read_bytes())
    with closing(opened(path)) as backend:
        path.touch()
        backend.confirm()
        path.write_bytes(tiny.read_bytes()[:-4] + b"1234")
        with pytest.raises(InfrastructureError, match="changed"):
            backend.confirm()


@pytest.mark.parametrize(
    "change",
    [
        lambda writer: writer.add_expert_used_count(3),  # llama.cpp aborts
        lambda writer: writer.add_head_count_kv(1),  # it reports tensors of the wrong shape
    ],
)
def test_a_file_that_llama_cpp_cannot_run_is_bad_input(tmp_path, change, capfd):
    with pytest.raises(BadInput, match=r"cannot run .*broken\.gguf") as refusal:
        opened(write_tiny(tmp_path / "broken.gguf", change=change))
    assert "(status" not in str(refusal.value)
    assert capfd.readouterr().err == ""


def test_weights_that_are_not_numbers_are_bad_input(tmp_path):
    path = write_tiny(tmp_path / "nan.gguf", scale=float("nan"))
    with pytest.raises(BadInput, match="damaged"), closing(opened(path)) as backend:
        answers(backend, [ask("a")])


def test_llama_cpp_is_silent(tiny, capfd):
    with closing(opened(tiny)) as backend:
        answers(backend, MIXED)
    assert capfd.readouterr().err == ""


def test_gpu_layers_are_applied_or_refused(tiny):
    if llama_cpp.llama_supports_gpu_offload():
        with closing(opened(tiny, gpu_layers=1)) as backend:
            assert backend.identity.device == "gpu"
    else:
        with pytest.raises(BadInput, match="no GPU"):
            opened(tiny, gpu_layers=1)
