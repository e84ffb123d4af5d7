"""The promise: the committed digests come out of every kernel, compiler and processor."""

import ctypes
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader

from builder import recipes
from harness.backends.llama.arithmetic import portable
from harness.backends.llama.arithmetic.known_answers import KNOWN_ANSWERS
from harness.backends.llama.arithmetic.sampling import noise_key
from harness.core.digest import digest_text
from tests.backends.llama.arithmetic import builds
from tests.backends.llama.arithmetic.families import FAMILIES, write_family
from tests.backends.llama.test_exactness import SUITE
from tests.backends.llama.tiny import answers, ask, opened

HERE = Path(__file__).parent
BUILDS = builds.other_builds()
KERNELS = recipes.KERNELS
LEVELS = ["Q8_0", "Q4_0", "Q4_K_M"]
SHORT = [ask("Sing", "Hi", max_tokens=4, temperature=t) for t in (0.0, 0.8)]
# Of SHORT and of SUITE. They belong to "portable 1", and change only with its version.
DIGESTS = {
    "Q8_0": ("2b30d594fc74dd0a", "f9fde0cae592c465"),
    "Q4_0": ("c77c2df1e080203e", "ba0b7cc88f5c8d8b"),
    "Q4_K_M": ("157b13485d836304", "83a04df1a3961e32"),
}
LAYER = ["attn_norm", "attn_q", "attn_k", "attn_v", "attn_output"]
LAYER += ["ffn_norm", "ffn_gate", "ffn_up", "ffn_down"]


def digest(texts):
    """Each text is pairs of a token and the bits of its log-probability."""
    return digest_text(repr(texts))[-16:]


def exactly(generation):
    bits = np.array(generation.logprobs, np.float32).view(np.uint32).tolist()
    return list(zip(generation.tokens, bits, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("kernel", builds.NATIVE[1:])
@pytest.mark.parametrize("level", LEVELS)
def test_the_engine_gives_the_committed_answers(gguf, level, kernel, monkeypatch):
    monkeypatch.setenv("HARNESS_KERNEL", kernel)
    with closing(opened(gguf(level), arithmetic="portable")) as backend:
        assert backend.prepare(SHORT).execution["kernel"] == kernel
        alone = [exactly(*answers(backend, [request])) for request in SHORT]
        together = [exactly(generation) for generation in answers(backend, SHORT + SUITE)]
    assert alone == together[:2]
    assert alone[0] != alone[1]
    assert (digest(alone), digest(together[2:])) == DIGESTS[level]


@pytest.fixture(scope="module")
def plans(gguf):
    """For transformer.c, by level."""
    with closing(opened(gguf(LEVELS[0]))) as backend:
        prompt = backend._template.prompt(SHORT[0])
    keys = [noise_key(SHORT[0].seed, prompt.digest, position) for position in range(4)]
    names = ["token_embd", "output_norm", *(f"blk.{n}.{name}" for n in range(30) for name in LAYER)]
    found = {}
    for level in LEVELS:
        tensors = {tensor.name: tensor for tensor in GGUFReader(gguf(level)).tensors}
        wanted = (tensors[f"{name}.weight"] for name in names)
        places = [n for tensor in wanted for n in (tensor.tensor_type.value, tensor.data_offset)]
        found[level] = " ".join(map(str, [*places, len(prompt.tokens), *prompt.tokens, *keys]))
    return found


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """`program(build)` runs a C file of this folder, linked with that build of the kernels."""
    return cache(lambda build: _built(build, tmp_path_factory.mktemp("build")))


def _built(build, folder):
    builds.require(build.compiler[0], *build.runner)
    command = [*build.compiler, *recipes.PORTABLE, *recipes.STRICT]
    command += [f"-I{builds.ggml_headers()}", f"-I{KERNELS}"]
    subprocess.run([*command, "-c", *KERNELS.glob("*.c")], cwd=folder, check=True)
    objects = sorted(folder.glob("*.o"))

    def run(name, *arguments, given=""):
        made = folder / f"{name}.exe"
        if not made.exists():
            alone = ["-static"] if build.runner else []
            subprocess.run([*command, *alone, HERE / f"{name}.c", *objects, "-o", made], check=True)
        call = [*build.runner, made, *arguments]
        options = {"stdout": subprocess.PIPE, "encoding": "utf-8"}
        lines = subprocess.run(call, input=given, check=True, **options).stdout.splitlines()
        return [line.split() for line in lines]

    return run


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_every_build_gives_the_known_answers(program, build):
    [name], *found = program(build)("print_known_answers")
    assert name == build.kernel.removesuffix("-vnni")
    assert {" ".join(words): answer for *words, answer in found} == KNOWN_ANSWERS


# Emulating a model is slow, so Clang's NEON has only the known answers.
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("build", [b for b in BUILDS if b != builds.CLANG_NEON], ids=str)
def test_builds_give_the_engines_answers_alone_and_in_a_batch(program, plans, gguf, build, level):
    texts = [[], [], [], []]
    for answer, token, bits in program(build)("transformer", gguf(level), given=plans[level]):
        texts[int(answer)].append((int(token), int(bits)))
    assert digest(texts[:2]) == digest(texts[2:]) == DIGESTS[level][0]


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    library = tmp_path_factory.mktemp("recorder") / "recorder.so"
    command = ["gcc", *recipes.STRICT, "-DRECORDER", "-shared", "-fPIC", "-o", library]
    command += [f"-I{builds.ggml_headers()}", f"-I{KERNELS}"]
    subprocess.run([*command, HERE / "nodes_on_tape.c"], check=True)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize(
    ("family", "cache_type"),
    [*((name, "f16") for name in FAMILIES), ("llama+rotated", "q8_0"), ("llama+rotated", "q4_0")],
)
@pytest.mark.parametrize("build", [b for b in BUILDS if b == builds.GCC_NEON], ids=str)
def test_every_node_of_a_family_has_the_same_bits_on_aarch64(
    program, recorder, build, family, cache_type, tmp_path, monkeypatch
):
    """llama.cpp's other nodes only move numbers."""
    requests = [ask(f"case {n}", "a rule " * 5, max_tokens=3) for n in range(2)]
    with closing(
        opened(write_family(tmp_path / "m.gguf", family), cache_type=cache_type)
    ) as backend:
        expected = answers(backend, requests)
    monkeypatch.setenv("LLAMA_GRAPH_REUSE_DISABLE", "1")  # a used node no longer says what it was
    with closing(opened(tmp_path / "m.gguf", cache_type=cache_type)) as backend:
        assert backend.identity.arithmetic == "portable"
        loaded = portable.load()
        recorder.start(bytes(tmp_path / "tape"), ctypes.c_void_p(loaded.hook))
        monkeypatch.setattr(loaded, "hook", ctypes.cast(recorder.record, ctypes.c_void_p).value)
        assert answers(backend, requests) == expected
        recorder.stop()
    [[nodes, same]] = program(build)("nodes_on_tape", tmp_path / "tape")
    assert int(nodes) == int(same) > 100
