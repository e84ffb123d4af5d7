import errno
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.base.errors import BadInput, InfrastructureError
from harness.core.digest import digest_file
from harness.weights import cached_models
from harness.weights.header import read_header
from tests.weights.checkpoints import llama_logits, split_gguf, write_checkpoint


def test_a_file_is_used_in_place_and_named_without_its_folder(tiny_gguf, resolve, heard):
    weights = resolve(tiny_gguf)
    assert (weights.path, weights.name, weights.quantization) == (tiny_gguf, "tiny.gguf", "F16")
    assert weights.digest == digest_file(tiny_gguf)
    assert weights.size_bytes == tiny_gguf.stat().st_size
    assert resolve(f"{tiny_gguf}:f16") == weights and heard == []


def test_a_precise_file_is_quantized_once_and_never_twice_over(tiny_gguf, resolve, heard):
    weights = resolve(f"{tiny_gguf}:q8_0")
    assert (weights.name, weights.quantization) == ("tiny.gguf:Q8_0", "Q8_0")
    assert resolve(f"{tiny_gguf}:Q8_0") == weights
    assert heard == ["Quantizing tiny.gguf to Q8_0."]
    assert cached_models() == [weights]
    with pytest.raises(BadInput, match="quantizing twice"):
        resolve(f"{weights.path}:Q4_0")


def test_a_split_model_is_joined_so_that_one_digest_covers_it(tiny_gguf, tmp_path, resolve):
    first, second, *_ = split_gguf(tiny_gguf, tmp_path / "big")
    weights = resolve(first)
    assert (weights.name, weights.quantization) == ("big.gguf", "F16")
    assert (llama_logits(weights.path, [5, 6]) == llama_logits(tiny_gguf, [5, 6])).all()
    with pytest.raises(BadInput, match="numbered 00001"):
        resolve(second)
    second.unlink()
    with pytest.raises(BadInput, match=second.name):
        resolve(first)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("absent.gguf", "no model file or folder 'absent.gguf'"),
        ("llama3.2:3b", "ollama:NAME"),
        ("tiny", "tiny:Q8_0"),
        ("tiny:Q4_KM", "did you mean 'Q4_K_M'"),
        ("tiny.gguf:Q9", "not a level"),
        ("tiny/config.json", "not a GGUF file"),
        ("hf:only-a-name:Q8_0", "hf:ORG/REPO:QUANT"),
        ("hf:org/repo", "hf:ORG/REPO:QUANT"),
        ("hf:org/../x:Q8_0", "hf:ORG/REPO:QUANT"),
        ("", "no model file"),
    ],
)
def test_a_bad_name_says_what_to_write(spec, message, tiny_gguf, resolve, monkeypatch):
    monkeypatch.chdir(tiny_gguf.parent)
    with pytest.raises(BadInput, match=message):
        resolve(spec)


def test_a_file_cut_off_anywhere_is_refused(tiny_gguf, resolve):
    size = tiny_gguf.stat().st_size
    for length in (size - 1, size // 2, *range(6000, 0, -397), 4, 0):
        os.truncate(tiny_gguf, length)
        with pytest.raises(BadInput, match=r"cut off|not a GGUF"):
            resolve(tiny_gguf)


def test_a_damaged_header_gives_only_clear_errors(tiny_gguf):
    whole, rng, refused = tiny_gguf.read_bytes(), random.Random(5), 0
    for _ in range(400):
        damaged, place = bytearray(whole), rng.randrange(rng.choice([200, 8000]))
        damaged[place : place + 4] = rng.choice([b"\xff" * 4, bytes(4), rng.randbytes(4)])
        tiny_gguf.write_bytes(damaged)
        try:
            read_header(tiny_gguf)
        except BadInput:
            refused += 1
    assert refused > 100


def test_what_llama_cpp_cannot_quantize_is_refused_with_its_reason(tiny_gguf, resolve):
    tiny_gguf.write_bytes(tiny_gguf.read_bytes().replace(b"llama", b"alpac"))
    with pytest.raises(BadInput, match="alpac"):
        resolve(f"{tiny_gguf}:Q8_0")
    assert cached_models() == []


def test_a_remembered_digest_notices_an_edit_that_keeps_size_and_date(
    tiny_gguf, resolve, cache, monkeypatch
):
    monkeypatch.setattr("harness.weights.cache._SETTLED_SECONDS", -1)
    before, stat = resolve(tiny_gguf), tiny_gguf.stat()
    assert len(list((cache / "digests").iterdir())) == 1
    while tiny_gguf.stat().st_ctime_ns == stat.st_ctime_ns:
        tiny_gguf.write_bytes(tiny_gguf.read_bytes()[:-4] + b"edit")
    os.utime(tiny_gguf, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert resolve(tiny_gguf).digest == digest_file(tiny_gguf) != before.digest


def test_a_changed_folder_is_converted_again(tiny, resolve):
    before = resolve(f"{tiny}:F16")
    write_checkpoint(tiny, edit=lambda tensors: tensors["model.norm.weight"].fill(2))
    assert resolve(f"{tiny}:F16").digest != before.digest


def test_a_damaged_cache_file_is_made_again(tiny, resolve, heard):
    weights = resolve(f"{tiny}:F16")
    weights.path.write_bytes(weights.path.read_bytes()[:-4] + b"rot!")
    assert resolve(f"{tiny}:F16") == weights and digest_file(weights.path) == weights.digest
    assert any("made again" in line for line in heard)


def test_a_full_disk_leaves_nothing_half_written(tiny, resolve, cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("gguf.GGUFWriter.write_tensor_data", full)
        with pytest.raises(InfrastructureError, match=r"No space left.*HARNESS_CACHE"):
            resolve(f"{tiny}:F16")
    assert not list(cache.rglob("*.gguf"))
    assert resolve(f"{tiny}:F16").quantization == "F16"


def test_what_a_killed_conversion_left_is_cleared(tiny, resolve):
    folder = resolve(f"{tiny}:F32").path.parent
    (folder / ".F16.partial-x").mkdir()
    (folder / ".F16.partial-x/F16.gguf").write_bytes(b"GGUF")
    resolve(f"{tiny}:F16")
    assert not list(folder.glob(".*"))


def test_racing_callers_convert_once(tiny, resolve, heard):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(resolve, [f"{tiny}:F16"] * 4))) == 1
    assert sum("Converting" in line for line in heard) == 1


def test_a_moved_cache_still_serves(tiny, resolve, cache, heard, monkeypatch):
    digest = resolve(f"{tiny}:F16").digest
    monkeypatch.setenv("HARNESS_CACHE", str(shutil.move(cache, cache.with_name("moved"))))
    assert resolve(f"{tiny}:F16").digest == digest and len(heard) == 1


def test_listing_the_cache_needs_no_extra_and_skips_broken_entries(tiny, resolve):
    (resolve(f"{tiny}:F16").path.parent / "Q8_0.entry.json").write_text("[1", "utf-8")
    script = (
        "import sys; sys.modules.update(gguf=None, numpy=None, llama_cpp=None, safetensors=None)\n"
        "from harness.weights import cached_models; print(*(m.name for m in cached_models()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "tiny:F16\n"
