"""Which arithmetic runs, what is recorded of it, and what is said when the portable one cannot."""

import ctypes
import pickle
import platform
from contextlib import closing

import llama_cpp
import pytest

from harness.backends.llama import checks
from harness.backends.llama.arithmetic import portable
from harness.backends.llama.binding import context
from harness.base.errors import BadInput, InfrastructureError
from harness.native import carried
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.families import write_uncovered
from tests.backends.llama.tiny import answers, ask, opened, write_tiny
from tests.support.commands import write_suite
from tests.support.forgery import stop_after

REQUESTS = [ask(f"case {n}", "a rule " * 30, temperature=0.8 * n, max_tokens=30) for n in range(3)]


@pytest.fixture
def tiny(tmp_path):
    return write_tiny(tmp_path / "tiny.gguf")


def outcome(path, **options):
    with closing(opened(path, **options)) as backend:
        return backend.identity, backend.prepare(REQUESTS), answers(backend, REQUESTS)


def assert_falls_back(path, reason):
    identity, preflight, generations = outcome(path)
    assert identity.build["arithmetic"] == "llama.cpp"
    assert reason in preflight.warnings[0]
    assert generations == outcome(path, arithmetic="llama.cpp")[2]
    with pytest.raises(BadInput, match=f"{reason}.*arithmetic='llama.cpp'"):
        outcome(path, arithmetic="portable")


def test_the_default_is_portable_and_its_identity_holds_nothing_of_the_machine(
    tiny, monkeypatch, caplog
):
    identity, preflight, generations = outcome(tiny)
    assert identity.build.keys() == {"arithmetic", "llguidance"}
    assert identity.build["arithmetic"] == "portable 1"
    assert preflight.execution["kernel"] == builds.NATIVE[-1]
    monkeypatch.setenv("HARNESS_KERNEL", "plain")
    monkeypatch.setenv("GGML_CPU_TILED_MM", "0")
    other = outcome(tiny, threads=2, arithmetic="portable")
    assert (other[0], other[2]) == (identity, generations)
    assert other[1].execution["kernel"] == "plain"
    assert "many times slower" in caplog.text


def test_a_portable_run_resumes_and_replays_on_another_kernel(tiny, harness, monkeypatch):
    suite = write_suite("suite", toml="[settings]\ncontext = 256\nmax_tokens = 8\ntemperature = 1")
    harness("run", suite, "-m", tiny, "--threads", 1, "--out", "run")
    stop_after("run", 2)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HARNESS_KERNEL", "plain")
        harness("run", suite, "-m", tiny, "--threads", 1, "--out", "run", "--resume")
        assert "verdict: identical" in harness("verify", "run", "--replay", "--threads", 1).output
    assert "verdict: identical" in harness("verify", "run", "--replay", "--threads", 1).output


def test_llama_cpps_arithmetic_records_build_and_switches_but_no_secret_or_path(tiny, monkeypatch):
    for name, value in [
        ("GGML_CPU_DISABLE_FUSION", "1"),
        ("LLAMA_MOE_CACHE_TRACE", "/home/someone/trace"),
        ("LLAMA_API_KEY", "secret"),
    ]:
        monkeypatch.setenv(name, value)
    identity, preflight, _ = outcome(tiny, arithmetic="llama.cpp")
    assert (identity.build["arithmetic"], preflight.warnings) == ("llama.cpp", [])
    assert carried.llama().digest.endswith(identity.build["library"])
    assert identity.build["GGML_CPU_DISABLE_FUSION"] == "1"
    assert identity.build["LLAMA_MOE_CACHE_TRACE"] == "set"
    assert "LLAMA_API_KEY" not in identity.build


@pytest.mark.parametrize("name", ["LLAMA_MOE_RANDOM_ROUTING", "HARNESS_KERNEL"])
def test_a_variable_that_spoils_answers_or_means_nothing_is_refused(tiny, monkeypatch, name):
    monkeypatch.setenv(name, "1")
    with pytest.raises(BadInput, match=name):
        outcome(tiny)


def test_an_operation_that_is_not_defined_is_named(tmp_path):
    assert_falls_back(write_uncovered(tmp_path / "m.gguf"), "operation GELU_ERF")


def test_an_operation_that_the_self_test_missed_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "portable_self_test", lambda *_: checks.Portability(obstacle=None))
    with pytest.raises(InfrastructureError, match="operation GELU_ERF") as failure:
        outcome(write_uncovered(tmp_path / "m.gguf", scale=0.25))
    assert str(pickle.loads(pickle.dumps(failure.value))) == str(failure.value)  # as on a cluster


def test_an_architecture_that_is_not_covered_is_named(tmp_path):
    assert_falls_back(write_tiny(tmp_path / "m.gguf", architecture="ernie4_5"), "ernie4_5")


def test_a_replay_on_the_slowest_kernel_finds_no_caveat_missing(tiny, harness, monkeypatch):
    suite = write_suite("suite", toml="[settings]\ncontext = 256\nmax_tokens = 4")
    harness("run", suite, "-m", tiny, "--threads", 1, "--out", "run")
    monkeypatch.setenv("HARNESS_KERNEL", "plain")
    assert "verdict: identical" in harness("verify", "run", "--replay", "--threads", 1).output


def test_a_replay_is_tried_where_portable_arithmetic_cannot_run(tiny, harness, monkeypatch):
    suite = write_suite("suite", toml="[settings]\ncontext = 256\nmax_tokens = 4")
    harness("run", suite, "-m", tiny, "--threads", 1, "--out", "run")
    monkeypatch.setattr("harness.backends.llama.plan.EXACTLY_BUILT", ())
    replay = "verify", "run", "--replay", "--threads", 1
    assert harness(*replay, status=1).stdout.startswith("ONLY PARTLY CHECKED")
    said = harness(*replay, "--allow-rounding").output
    assert "5 of 5 records repeated" in said and "these did not repeat: logprobs" in said


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="sets the mode through glibc")
def test_a_process_that_rounds_otherwise_changes_nothing():
    libm, loaded = ctypes.CDLL("libm.so.6"), portable.load()
    toward_zero = 0xC00 if platform.machine() == "x86_64" else 0xC00000
    assert libm.fesetround(toward_zero) == 0
    try:
        found, mode = loaded.answers(), libm.fegetround()
    finally:
        libm.fesetround(0)
    assert (found, mode) == (loaded.answers(), toward_zero)


def test_a_build_with_a_gpu_uses_it_and_says_how_to_get_a_portable_run(tiny, monkeypatch):
    expected = outcome(tiny)
    monkeypatch.setattr(llama_cpp, "llama_supports_gpu_offload", lambda: True)
    monkeypatch.setattr(context, "has_accelerator", lambda: True)
    identity, preflight, _ = outcome(tiny)
    assert (identity.device, identity.build["arithmetic"]) == ("gpu", "llama.cpp")
    assert "arithmetic='portable'" in preflight.warnings[0]
    assert outcome(tiny, arithmetic="portable") == outcome(tiny, gpu_layers=0) == expected
    with pytest.raises(BadInput, match="Leave `gpu_layers=` out"):
        outcome(tiny, arithmetic="portable", gpu_layers=1)


def test_an_unknown_arithmetic_is_refused(tiny):
    with pytest.raises(BadInput, match=r"portable or llama\.cpp, not .*exact"):
        opened(tiny, arithmetic="exact")


@pytest.mark.parametrize("model", ["ollama:any", "openai:any"])
def test_a_server_refuses_the_option(model):
    with pytest.raises(BadInput, match="`arithmetic=` is for models that run in process"):
        opened(model, arithmetic="llama.cpp")
