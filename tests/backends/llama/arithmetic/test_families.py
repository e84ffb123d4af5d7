"""Each graph on a tiny model with random weights, with texts far longer than its window."""

from contextlib import closing

import numpy as np
import pytest

from harness.backends.llama import checks
from harness.backends.llama.binding import machine
from harness.backends.llama.binding.context import Context
from harness.backends.llama.schedule.scheduler import distinct_tokens
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.families import FAMILIES, WINDOW, write_family
from tests.backends.llama.tiny import answers, ask, opened, write_tiny
from tests.support.commands import read_lines, write_suite
from tests.support.forgery import stop_after
from tests.support.servers import free_port

REQUESTS = [
    ask(f"{'part ' * 9 * (n % 2)}case {n}", "a rule " * 30, temperature=0.4 * n, max_tokens=30 + n)
    for n in range(7)
]


@pytest.fixture(scope="module", params=FAMILIES)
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
        with closing(opened(model, threads=2)) as backend:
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


def test_a_shared_prefix_is_evaluated_once(model, monkeypatch):
    read, rows = Context.read, []
    with closing(opened(model)) as backend:
        backend.prepare(REQUESTS)
        monkeypatch.setattr(Context, "read", lambda c, run: read(c, run) or rows.append(run.tokens))
        answers(backend, REQUESTS)
        prompts = [backend.prompt_tokens(request)[:-1] for request in REQUESTS]
    padding = sum(token == 0 for tokens in rows for token in tokens)
    assert sum(map(len, rows)) - padding == distinct_tokens(prompts) < sum(map(len, prompts)) / 3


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
    write_tiny(tmp_path / "m.gguf", architecture="mamba")
    assert "llama.cpp arithmetic, the plain path" in said()
    assert "SSM_SCAN" in said() and "a recurrent state" in said()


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
