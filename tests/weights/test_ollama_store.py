import json
import shutil

import gguf
import numpy as np
import pytest

from harness.base.errors import BadInput
from harness.core.digest import digest_file
from tests.support.servers import ollama_server


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def install(store, tiny_gguf):
    def install(name, *kinds, digest=None):
        blob = store / "blobs" / digest_file(tiny_gguf).replace(":", "-")
        manifest = store / "manifests" / name
        for path in (blob, manifest):
            path.parent.mkdir(parents=True, exist_ok=True)
        layers = [
            {
                "mediaType": f"application/vnd.ollama.image.{kind}",
                "digest": digest or digest_file(tiny_gguf),
            }
            for kind in ("model", *kinds)
        ]
        manifest.write_text(json.dumps({"layers": layers}), "utf-8")
        return shutil.copy(tiny_gguf, blob)

    return install


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("tiny", "registry.ollama.ai/library/tiny/latest"),
        ("Tiny:q8", "registry.ollama.ai/library/tiny/Q8"),
        ("someone/tiny:1b", "registry.ollama.ai/someone/tiny/1b"),
        ("hf.co/org/tiny", "hf.co/org/tiny/latest"),
    ],
)
def test_a_name_is_spelt_as_ollama_spells_it(name, stored, install, resolve):
    blob = install(stored)
    weights = resolve(f"ollama-store:{name}")
    assert (weights.path, weights.name) == (blob, f"ollama-store:{name}")


def test_the_usual_places_are_searched_when_none_is_set(install, store, resolve, monkeypatch):
    blob = install("registry.ollama.ai/library/tiny/latest")
    monkeypatch.delenv("OLLAMA_MODELS")
    monkeypatch.setattr("harness.weights.ollama_store.USUAL_STORES", (f"{store}-no", str(store)))
    assert resolve("ollama-store:tiny").path == blob


@pytest.mark.parametrize(
    ("family", "keys", "tensor", "sign"),
    [
        ("gptoss", {}, "output.weight", "architecture is gptoss"),
        ("gemma3", {"gemma3.rope.local.freq_base": "1"}, "output.weight", "rope.local"),
        ("gemma3", {}, "v.blk.0.attn_k.weight", "tensor v.blk"),
        ("gemma4", {"tokenizer.ggml.model": "llama"}, "output.weight", "SentencePiece"),
        ("mistral3", {"mistral3.rope.scaling_beta": "1"}, "output.weight", "scaling_beta"),
        ("qwen35", {}, "blk.0.ssm_dt", "ssm_dt"),
        ("lfm2", {}, "output_norm.weight", "output_norm"),
        ("lfm2", {}, "token_embd_norm.weight", None),
        ("qwen35", {}, "blk.0.ssm_dt.bias", None),
        ("gemma3", {"gemma3.rope.freq_base": "1"}, "output_norm.weight", None),
    ],
)
def test_a_file_that_only_ollamas_patches_can_run_is_refused(
    family, keys, tensor, sign, tiny_gguf, install, resolve
):
    writer = gguf.GGUFWriter(tiny_gguf, family)
    for key, value in keys.items():
        writer.add_string(key, value)
    writer.add_tensor(tensor, np.zeros(8, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    blob = install("registry.ollama.ai/library/tiny/latest")
    if sign is None:
        assert resolve("ollama-store:tiny").path == blob
        return
    with pytest.raises(BadInput, match=f"Ollama corrects.*{sign}.*hf:ORG"):
        resolve("ollama-store:tiny")


def test_an_ignored_modelfile_is_mentioned(install, resolve, heard):
    install("registry.ollama.ai/library/tiny/latest", "system")
    resolve("ollama-store:tiny")
    assert "Modelfile does not apply" in heard[0]


def test_what_the_store_cannot_give_is_refused(install, resolve):
    with pytest.raises(BadInput, match="set OLLAMA_MODELS"):
        resolve("ollama-store:tiny")
    install("registry.ollama.ai/library/tuned/latest", "adapter")
    install("registry.ollama.ai/library/odd/latest", digest="../../tiny.gguf")
    blob = install("registry.ollama.ai/library/tiny/latest")
    blob.write_bytes(blob.read_bytes()[:-4] + b"rot!")
    for name, message in {
        "tinny": "did you mean 'tiny:latest'",
        "tuned": "adapter.*as ollama:tuned",
        "odd": "not an Ollama manifest",
        "tiny": "is corrupt",
    }.items():
        with pytest.raises(BadInput, match=message):
            resolve(f"ollama-store:{name}")


@pytest.mark.slow
def test_a_real_ollamas_store_is_read_after_the_server_has_gone(
    tiny_gguf, tmp_path, resolve, monkeypatch
):
    with ollama_server(tmp_path) as server:
        server.create("tiny:f16", tiny_gguf)
    monkeypatch.setenv("OLLAMA_MODELS", str(server.store))
    weights = resolve("ollama-store:tiny:f16")
    assert (weights.digest, weights.quantization) == (digest_file(tiny_gguf), "F16")
    assert weights.path.parent == server.store / "blobs"


def test_the_newer_layout_comes_first_and_its_list_gives_the_gguf(install, store, resolve):
    """The layout of Ollama 0.40, from its description."""
    blob = install("registry.ollama.ai/library/tiny/latest")
    older = store / "manifests/registry.ollama.ai/library/tiny/latest"
    digest = digest_file(older)
    older.rename(store / "blobs" / digest.replace(":", "-"))
    older.write_text('{"layers": []}', "utf-8")  # stale
    newer = store / "manifests-v2/ollama.com/library/tiny/latest"
    newer.parent.mkdir(parents=True)
    newer.symlink_to(listing := store / "blobs" / "list")
    absent, mlx = {"runner": "llamacpp", "digest": "sha256:" + "0" * 64}, {"runner": "mlx"}
    entries = [mlx | {"digest": digest}, absent]
    listing.write_text(json.dumps({"manifests": entries}), "utf-8")
    with pytest.raises(BadInput, match=r"MLX.*as ollama:tiny"):
        resolve("ollama-store:tiny")
    entries.append({"runner": "ggml", "digest": digest})
    listing.write_text(json.dumps({"manifests": entries}), "utf-8")
    assert resolve("ollama-store:tiny").path == blob
