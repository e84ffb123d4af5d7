"""Each graph on a tiny model with random weights, with texts far longer than its window."""

import random
from contextlib import closing

import numpy as np
import pytest

from harness.backends.llama import checks
from harness.backends.llama.binding import machine
from harness.backends.llama.binding.context import Context
from harness.backends.llama.schedule.scheduler import distinct_tokens
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.families import FAMILIES, WINDOW, write_family, write_uncovered
from tests.backends.llama.tiny import answers, ask, opened
from tests.support.commands import read_lines, write_suite
from tests.support.forgery import stop_after
from tests.support.servers import free_port

REQUESTS = [
    ask(f"{'part ' * 9 * (n % 2)}case {n}", "a rule " * 30, temperature=0.4 * n, max_tokens=30 + n)
    for n in range(7)
]


# One for each way of keeping a text: every token, a window, and each kind of state.
QUICK = ("llama", "gpt-oss", "gemma4", "qwen35", "lfm2", "deepseek2", "granitehybrid")
MARKED = [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in FAMILIES]


@pytest.fixture(scope="module", params=MARKED)
def model(request, tmp_path_factory):
    return write_family(tmp_path_factory.mktemp("family") / f"{request.param}.gguf", request.param)


@pytest.fixture(scope="module")
def together(model):
    with closing(opened(model)) as backend:
        found = backend.prepare(REQUESTS)
        assert (backend.identity.arithmetic, found.execution["path"]) == ("portable", "batched")
        assert found.warnings == []
        return answers(backend, REQUESTS)


@pytest.mark.slow
def test_each_kernel_gives_the_bits_of_a_batch_for_a_case_alone(model, together, monkeypatch):
    assert max(generation.output_tokens for generation in together) > WINDOW
    for kernel in builds.NATIVE:
        monkeypatch.setenv("HARNESS_KERNEL", kernel)
        best = kernel == builds.NATIVE[-1]
        with closing(opened(model, threads=3 if best else 1)) as backend:
            assert answers(backend, REQUESTS[1:2]) == together[1:2]
            if kernel != "plain":
                assert answers(backend, REQUESTS[2:4]) == together[2:4]
    with closing(opened(model)) as backend:
        assert [answers(backend, [request])[0] for request in REQUESTS] == together


def test_a_cache_that_fills_changes_no_bit(model, together, monkeypatch):
    monkeypatch.setattr("harness.backends.llama.engine.Engine._affordable", lambda *_, **__: 512)
    with closing(opened(model)) as backend:
        assert answers(backend, REQUESTS) == together


def test_a_resumed_run_has_the_bits_of_an_unbroken_one(model, harness):
    suite = write_suite("suite", toml="[settings]\ncontext = 512\nmax_tokens = 30\ntemperature = 1")
    command = "run", suite, "-m", model, "--threads", 1, "--out", "run"

    def logprobs():
        return {r["case"]: r["generation"]["logprobs"] for r in read_lines("run/records.jsonl")}

    harness(*command)
    unbroken = logprobs()
    stop_after("run", 2)
    harness(*command, "--resume")
    assert logprobs() == unbroken


def test_logits_lie_close_to_llama_cpps(model, together):
    rows = []
    for arithmetic in ("portable", "llama.cpp"):
        with closing(opened(model, arithmetic=arithmetic)) as backend:
            rows.append(np.array([*backend.distributions(REQUESTS[2], together[2].tokens)]))
    assert np.median(abs(rows[0] - rows[1])) < 0.002 * rows[1].std()
    chosen = rows[0][np.arange(len(rows[0])), together[2].tokens]
    assert np.array_equal(chosen, np.float32(together[2].logprobs))


@pytest.mark.slow
def test_llama4_is_exact_and_agrees_with_llama_cpp_across_the_end_of_a_chunk(tmp_path):
    """llama.cpp fixes a chunk, and a step of the temperature, at 8,192 tokens."""
    path = write_family(tmp_path / "m.gguf", "llama4", lambda w: w.add_context_length(16384))
    text = "".join(random.Random(0).choices("bcdefghij", k=8130))
    requests = [ask("k" * n, text, context=8448, max_tokens=30, temperature=1) for n in (9, 60)]
    with closing(opened(path)) as backend:
        together = answers(backend, requests)
        assert together[0].prompt_tokens < 8192 < together[0].prompt_tokens + 25
        assert together[0].output_tokens == 30 and together[1].prompt_tokens > 8192
        assert [answers(backend, [request])[0] for request in requests] == together
        ours = np.array([*backend.distributions(requests[1], together[1].tokens)])
    with closing(opened(path, arithmetic="llama.cpp")) as backend:
        theirs = np.array([*backend.distributions(requests[1], together[1].tokens)])
    assert np.median(abs(ours - theirs)) < 0.002 * theirs.std()


def test_a_shared_prefix_is_evaluated_once(model, monkeypatch):
    read, rows = Context.read, []
    with closing(opened(model)) as backend:
        backend.prepare(REQUESTS)
        monkeypatch.setattr(Context, "read", lambda c, *runs: read(c, *runs) or rows.extend(runs))
        answers(backend, REQUESTS)
        prompts = [backend.prompt_tokens(request)[:-1] for request in REQUESTS]
    tokens = [token for run in rows for token in run.tokens]
    assert len(tokens) - tokens.count(0) == distinct_tokens(prompts) < sum(map(len, prompts)) / 3


@pytest.mark.parametrize(
    ("architecture", "reason"),
    [("gemma3", "a sliding window"), ("lfm2", "a recurrent state"), ("qwen3moe", "of experts")],
)
def test_the_plain_path_is_announced_with_its_reason(architecture, reason, harness, tmp_path):
    model = write_family(tmp_path / "m.gguf", architecture)
    suite = write_suite("suite", toml="[settings]\ncontext = 256\nmax_tokens = 2")
    said = harness("run", suite, "-m", model, "--threads", 1, "--arithmetic", "llama.cpp").stderr
    assert "one case at a time" in said and reason in " ".join(said.split())


def test_doctor_says_how_a_model_would_run(harness, tmp_path):
    def said():
        closed = ("--host", f"127.0.0.1:{free_port()}")
        return harness("doctor", "-m", tmp_path / "m.gguf", *closed).stdout.splitlines()[-1]

    write_family(tmp_path / "m.gguf", "qwen35")
    assert "portable arithmetic, the batched path" in said()
    write_uncovered(tmp_path / "m.gguf")
    assert "llama.cpp arithmetic, the batched path" in said() and "GELU_ERF" in said()


def test_memory_counts_windows_and_recurrent_states(tmp_path):
    def needed(architecture, cells, sequences, whole_window=True):
        path = write_family(tmp_path / f"{architecture}.gguf", architecture)
        with closing(opened(path)) as backend:
            parts = backend._vocabulary, checks.try_loading(path), 0, 1, cells, sequences
            return machine.memory_needed(*parts, whole_window=whole_window)

    # Of its two layers, one keeps 32 keys and 32 values of 16 bits only within the window.
    saved = needed("gpt-oss", 9000, 1) - needed("gpt-oss", 9000, 1, whole_window=False)
    assert saved == pytest.approx((9000 - WINDOW - 768) * 128, rel=0.2)
    # 4 heads of 16 by 16, and 3 earlier inputs of 128 channels, in 32 bits.
    each = (needed("qwen35", 256, 11) - needed("qwen35", 256, 1)) / 10
    assert each == pytest.approx(4 * (4 * 256 + 3 * 128), rel=0.1)
