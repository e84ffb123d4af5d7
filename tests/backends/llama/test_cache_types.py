"""A cache of 8 or 4 bits, from the option to the replay."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from harness import api
from harness.base.errors import BadInput
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.families import write_family
from tests.backends.llama.arithmetic.test_families import REQUESTS
from tests.backends.llama.tiny import answers, opened, write_tiny
from tests.support.commands import read_lines, write_suite
from tests.support.forgery import stop_after
from tests.support.servers import free_port

SETTINGS = "[settings]\ncontext = 256\nmax_tokens = 6\ntemperature = 1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_family(tmp_path_factory.mktemp("cache") / "m.gguf", "llama+rotated")


def rows_of(path, tokens, **options):
    with closing(opened(path, **options)) as backend:
        assert backend.identity.arithmetic == options.get("arithmetic", "portable")
        return np.array([*backend.distributions(REQUESTS[2], tokens)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "cache_type"),
    [
        ("llama+rotated", "q8_0"),
        *((f, "q4_0") for f in ("llama+rotated", "gemma4", "deepseek2", "granitehybrid")),
    ],
)
def test_it_has_the_same_bits_in_any_batch_and_on_any_kernel(
    family, cache_type, tmp_path, monkeypatch
):
    path = write_family(tmp_path / "m.gguf", family)
    with closing(opened(path, cache_type=cache_type)) as backend:
        found = backend.prepare(REQUESTS)
        assert (backend.identity.arithmetic, found.execution["path"]) == ("portable", "batched")
        together = answers(backend, REQUESTS)
    for kernel in builds.NATIVE:
        monkeypatch.setenv("HARNESS_KERNEL", kernel)
        threads = 2 if kernel == builds.NATIVE[-1] else 1
        with closing(opened(path, cache_type=cache_type, threads=threads)) as backend:
            assert answers(backend, REQUESTS[1:2]) == together[1:2]


@pytest.mark.slow
def test_it_loses_what_llama_cpps_own_kernels_lose(model, monkeypatch):
    tokens = list(range(20, 60))
    exact = rows_of(model, tokens)
    ours = {name: rows_of(model, tokens, cache_type=name) for name in ("q8_0", "q4_0")}
    monkeypatch.setattr("harness.backends.llama.engine.Engine.grain", lambda *_, **__: None)
    theirs = {
        name: rows_of(model, tokens, cache_type=name, arithmetic="llama.cpp") for name in ours
    }
    losses = {name: (rows - exact).std() for name, rows in ours.items()}
    assert 0 < 8 * losses["q8_0"] < losses["q4_0"]
    assert (theirs["q4_0"] - exact).std() == pytest.approx(losses["q4_0"], rel=0.15)
    assert (theirs["q4_0"] - ours["q4_0"]).std() < losses["q4_0"] / 2
    assert (theirs["q8_0"] - ours["q8_0"]).std() < 2 * losses["q8_0"]


@pytest.mark.parametrize("arithmetic", ["portable", "llama.cpp"])
def test_a_run_keeps_it_for_resume_reuse_and_replay(model, arithmetic, harness):
    suite = write_suite("suite", toml=SETTINGS)
    command = "run", suite, "-m", model, "--threads", 1, "--arithmetic", arithmetic, "--out"

    def logprobs(run):
        return {r["case"]: r["generation"]["logprobs"] for r in read_lines(f"{run}/records.jsonl")}

    def identity(run):
        return json.loads(Path(run, "run.json").read_text("utf-8"))["identity"]

    assert "q4_0 cache" in harness(*command, "coarse", "--cache-type", "q4_0").output
    unbroken = logprobs("coarse")
    stop_after("coarse", 2)
    refused = harness(*command, "coarse", "--resume", "--cache-type", "f16", status=1)
    assert "cache_type" in refused.output
    harness(*command, "coarse", "--resume")
    assert logprobs("coarse") == unbroken
    assert "verdict: identical" in harness("verify", "coarse", "--replay", "--threads", 1).output

    said = harness(*command, "fine", "--cache-type", "f16", "--reuse", "coarse").output
    assert "--cache-type q4_0" in " ".join(said.split())
    assert all(logprobs("fine")[case] != found for case, found in unbroken.items())
    assert identity("fine") | {"cache_type": "q4_0"} == identity("coarse")
    assert "cache_type" not in identity("fine")
    assert "q4_0 cache" in harness("compare", "fine", "coarse").output


def test_a_bundle_shows_it_beside_the_score(model, harness):
    suite = write_suite("suite", toml=SETTINGS)
    harness("run", suite, "-m", model, "--threads", 1, "--cache-type", "q8_0", "--out", "run")
    harness("publish", "run", "--out", "site")
    assert "q8_0 cache" in Path("site/README.md").read_text("utf-8")


def test_the_memory_budget_counts_its_bytes(model):
    def cell_bytes(cache_type):
        with closing(opened(model, cache_type=cache_type)) as backend:
            backend.prepare(REQUESTS[:1])
            context, sizes = backend._engine._context, []
            for position in range(2):
                context.read((0, position, [9]))
                sizes.append(context.state_bytes(0))
            return backend._engine._traits.cell_bytes, sizes[1] - sizes[0]

    for counted, kept in map(cell_bytes, ["q8_0", "q4_0"]):
        assert counted == pytest.approx(kept, abs=12)  # a cell's position and owner


@pytest.mark.parametrize("scheme", ["ollama", "openai"])
def test_a_server_refuses_it(scheme, harness):
    more = "--host", f"127.0.0.1:{free_port()}", "--cache-type", "q8_0"
    said = harness("run", write_suite("suite"), "-m", f"{scheme}:m", *more, status=2).output
    assert "--cache-type is for models that run in process" in " ".join(said.split())


def test_what_cannot_have_it_is_refused_with_the_cause(model, tmp_path, monkeypatch):
    with pytest.raises(BadInput, match='f16, q8_0 or q4_0, not "q5_1"'):
        api.run(write_suite(tmp_path / "suite"), model, cache_type="q5_1")
    with pytest.raises(BadInput, match="keeps no keys"):
        opened(write_family(tmp_path / "state.gguf", "mamba"), cache_type="q8_0")
    narrow = write_tiny(tmp_path / "narrow.gguf", change=lambda writer: writer.add_head_count(4))
    with pytest.raises(BadInput, match="heads of 16 numbers"):
        opened(narrow, cache_type="q8_0")
    monkeypatch.setenv("LLAMA_ATTN_ROT_DISABLE", "1")
    with (
        closing(opened(model, cache_type="q8_0")) as backend,
        pytest.raises(BadInput, match="Unset"),
    ):
        backend.prepare(REQUESTS)
