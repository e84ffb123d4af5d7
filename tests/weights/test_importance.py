"""Levels with an importance matrix: made, named, stored, and made again by a stranger."""

import random
import shutil
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest

from harness.backends.llama.importance import measure
from harness.base.errors import BadInput
from harness.base.generation import RuntimeOptions
from harness.weights import ModelSpec, importance, resolve_weights, with_imatrix
from harness.weights.cache import describe
from harness.weights.header import read_header
from tests.backends.llama.arithmetic.families import write_family
from tests.backends.llama.tiny import WIDTH, write_tiny
from tests.support.commands import read_json, write_suite
from tests.support.forgery import checksum
from tests.support.servers import find_program, require_program

# Of `write_tiny` on `prose(0)`, on every processor.
MATRIX = "sha256:e5a64296baad63d192393ce64d316140babe03b7e75b532ec2ac231a086ba8b5"
CALIBRATED_Q4_0 = "sha256:27d97cc1868a78d057fb7e089ae3918176b17c255f79c589c8b0843a1806c5cc"
SHORT = "[settings]\ncontext = 256\nmax_tokens = 4"


def prose(seed, words=260):
    """Some 1,300 tokens of the tiny model's."""
    draw, known = random.Random(seed).random, ["salt", "river", "of", "the", "1842", "Zinc", "fig"]
    return " ".join(known[int(draw() * len(known))] for _ in range(words))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("source") / "tiny.gguf")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "private.txt").write_text(prose(0), "utf-8")
    return tmp_path / "private.txt"


def write_matrix(path, tensors):
    writer = gguf.GGUFWriter(path, "")
    writer.add_array("imatrix.datasets", ["/home/someone/private.txt"])
    writer.add_uint32("imatrix.chunk_count", 3)
    for name, (sums, counts) in tensors.items():
        writer.add_tensor(f"{name}.in_sum2", np.array(sums, np.float32))
        writer.add_tensor(f"{name}.counts", np.array(counts, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def calibrated(source, level, given):
    (spec,) = with_imatrix([ModelSpec.parse(f"{source}:{level}")], given)
    return resolve_weights(spec)


@pytest.mark.parametrize(
    "asked, made",
    [
        ("F16 Q8_0 q4_k_m IQ3_XXS", "F16 Q8_0 Q4_K_M+imatrix IQ3_XXS+imatrix"),
        ("Q4_0 Q4_0+IMATRIX Q6_K iq2_m", "Q4_0 Q4_0+imatrix Q6_K IQ2_M+imatrix"),
    ],
)
def test_a_matrix_goes_to_all_levels_that_gain_or_to_those_that_ask(text, asked, made):
    for model in ("hf:org/model", "model.gguf"):
        specs = with_imatrix([ModelSpec.parse(f"{model}:{each}") for each in asked.split()], text)
        assert [spec.level for spec in specs] == made.split()
        assert all((spec.imatrix == text) == spec.is_calibrated for spec in specs)


@pytest.mark.parametrize("model", ["ready.gguf", "ollama:qwen3:4b", "hf:org/model:Q8_0"])
def test_a_matrix_that_no_level_takes_is_refused(text, model):
    with pytest.raises(BadInput, match="none is named"):
        with_imatrix([ModelSpec.parse(model)], text)


@pytest.mark.parametrize(
    "level, advice",
    [
        ("IQ3_XXS", "needs an importance matrix. Add `imatrix=FILE`"),
        ("q2_k_s", "needs an importance matrix"),
        ("Q4_0+imatrix", "Add `imatrix=FILE`"),
        ("Q8_0+imatrix", r"Leave \+imatrix out"),
        ("IQ1_S", "Make it with llama-quantize"),
    ],
)
def test_a_level_that_cannot_be_made_has_a_next_step(source, resolve, level, advice):
    with pytest.raises(BadInput, match=advice):
        resolve(f"{source}:{level}")


def test_a_given_matrix_is_kept_exactly_and_without_its_paths(source, cache, tmp_path):
    sums = np.random.default_rng(0).random((2, WIDTH), np.float32)
    given = write_matrix(tmp_path / "given.gguf", {"blk.0.ffn_up_exps.weight": (sums, [[7], [0]])})
    digest, _ = importance.matrix_for(describe(source, "tiny"), given, None)
    kept = importance.kept_matrix(digest)
    (means,) = importance.read_matrix(kept).means.values()
    assert list(means) == [*(sums[0] / np.float32(7)), *[1] * WIDTH]
    assert "someone" not in kept.read_text("utf-8")


@pytest.mark.parametrize(
    "name, sums, problem",
    [
        ("blk.9.attn_q.weight", [1] * WIDTH, "does not fit this model .*no tensor"),
        ("blk.0.attn_q.weight", [1] * 32, "does not fit this model .*size 32"),
        ("blk.0.attn_q.weight", [np.nan] * WIDTH, "damaged"),
    ],
)
@pytest.mark.slow
def test_a_matrix_of_another_model_is_refused(source, cache, tmp_path, name, sums, problem):
    with pytest.raises(BadInput, match=problem):
        calibrated(source, "Q4_0", write_matrix(tmp_path / "m.gguf", {name: ([sums], [[1]])}))


@pytest.mark.parametrize(
    "content, problem",
    [
        (b"\x10\0\0\0\x13\0\0\0blk.0.attn_q.weight", "damaged"),
        (b'{"imatrix": 1, "chunks": 1}\n{"tensors": ["a"], "values": [1, ', "damaged"),
        (None, "no importance matrix"),
    ],
)
def test_what_is_neither_a_matrix_nor_a_text_is_refused(source, cache, text, content, problem):
    text.write_bytes(content or source.read_bytes())
    with pytest.raises(BadInput, match=problem):
        calibrated(source, "Q4_0", text)


def test_a_text_of_less_than_one_chunk_is_refused(source):
    with pytest.raises(BadInput, match="at least 512"):
        measure(describe(source, "tiny"), "Too short.", RuntimeOptions(threads=1))


@pytest.mark.slow
def test_a_stranger_rebuilds_the_weights_from_a_bundle_that_lacks_the_text(
    source, text, cache, harness
):
    suite = write_suite("suite", toml=SHORT)
    text.write_text(prose(0), "utf-16")  # as Notepad may save it
    said = harness("run", suite, "-m", f"{source}:Q4_0", "--imatrix", text, "--out", "run").output
    assert "calibration text" not in said
    identity = read_json("run/run.json")["identity"]
    assert (identity["model"], identity["quantization"]) == ("tiny.gguf:Q4_0+imatrix", "Q4_0")
    assert (identity["imatrix"], identity["weights"]) == (MATRIX, CALIBRATED_Q4_0)
    (made,) = cache.glob("weights/imatrix-*/Q4_0.gguf")
    assert read_header(made).metadata["quantize.imatrix.file"] == MATRIX
    harness("publish", "run", "--out", "site")
    files = [file for file in Path("site").rglob("*") if file.is_file()]
    assert not any(prose(0)[:40].encode() in file.read_bytes() for file in files)

    shutil.copy(made, "ready.gguf")
    shutil.rmtree(cache)
    text.unlink()
    for model in (f"{source}:Q4_0+imatrix", "ready.gguf"):
        replay = harness("verify", "site", "--replay", "-m", model, "--threads", 1).stdout
        assert "verdict: identical" in replay

    with Path("run", importance.FILE).open("a") as file:
        file.write("\n")
    checksum(Path("run"))
    assert "not the importance matrix" in harness("verify", "run", status=1).stdout


@pytest.mark.slow
def test_a_run_on_the_calibration_text_says_so(source, text, harness):
    Path("test.txt").write_text(prose(0)[400:].upper().replace(" ", "\n", 9), "utf-8")
    arguments = "-m", f"{source}:Q4_0", "--imatrix", text, "--threads", 1, "--out", "run"
    said = harness("run", "perplexity", "--cases", "test.txt", *arguments).output
    (warning,) = read_json("run/run.json")["preflight"]["warnings"]
    assert warning.startswith("100% of the test text is also in the calibration text")
    assert "calibration text" in said


@pytest.mark.slow
@pytest.mark.parametrize("family", ["llama", "qwen3moe", "lfm2", "deepseek2"])
def test_the_matrix_is_that_of_llama_imatrix(family, text, tmp_path):
    require_program("llama-server")
    model, theirs = write_family(tmp_path / "model.gguf", family), tmp_path / "theirs.gguf"
    command = [
        Path(find_program("llama-server")).with_name("llama-imatrix"),
        "-m",
        model,
        "-f",
        text,
        "-o",
        theirs,
        "-t",
        "1",
    ]
    subprocess.run([*command, "--no-ppl"], check=True, capture_output=True)
    weights = describe(model, "model")
    expected = importance.read_matrix(
        importance.kept_matrix(importance.matrix_for(weights, theirs, None)[0])
    )
    found = measure(weights, prose(0), RuntimeOptions(threads=1))
    assert (found.chunks, found.means.keys()) == (expected.chunks, expected.means.keys())
    for name, values in expected.means.items():
        np.testing.assert_allclose(found.means[name], values, rtol=0.02, err_msg=name)


@pytest.mark.slow
def test_both_of_llama_imatrixs_formats_give_one_matrix(source, text, tmp_path):
    require_program("llama-server")
    program, found = Path(find_program("llama-server")).with_name("llama-imatrix"), []
    for format in ("gguf", "dat"):
        out = "-o", tmp_path / f"matrix.{format}", "--output-format", format
        command = [program, "-m", source, "-f", text, "-t", "1", "--no-ppl", *out]
        subprocess.run(command, check=True, capture_output=True)
        digest, _ = importance.matrix_for(describe(source, "tiny"), out[1], None)
        found.append(importance.read_matrix(importance.kept_matrix(digest)))
    assert (found[0].chunks, found[0].means.keys()) == (found[1].chunks, found[1].means.keys())
    for name, values in found[0].means.items():
        np.testing.assert_allclose(found[1].means[name], values, rtol=1e-6)
