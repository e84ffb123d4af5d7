import json
from pathlib import Path

import numpy as np
import pytest

from harness.base.errors import BadInput
from harness.weights.checkpoint import list_tensors
from harness.weights.header import read_header
from tests.weights.checkpoints import llama_logits, reference_logits, write_checkpoint

TOKENS = np.random.default_rng(1).integers(2, 259, 60).tolist()
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
GRANITE = {"architectures": ["GraniteForCausalLM"], "attention_multiplier": 0.1}
GRANITE |= {"embedding_multiplier": 3, "residual_multiplier": 0.4, "logits_scaling": 2}
GRANITE_4 = GRANITE | {"architectures": ["GraniteMoeHybridForCausalLM"], "num_local_experts": 0}
GRANITE_4 |= {"layer_types": ["attention"] * 2, "position_embedding_type": "rope"}
GRANITE_4 |= {"shared_intermediate_size": 96}
SMOLLM3 = {"architectures": ["SmolLM3ForCausalLM"], "num_hidden_layers": 4}
SMOLLM3 |= {"no_rope_layers": [1, 1, 1, 0]}
VARIANTS = {
    "plain": {},
    "tied": {"tie_word_embeddings": True},
    "biases": {"attention_bias": True},
    "wide heads": {"architectures": ["MistralForCausalLM"], "head_dim": 32},
    "linear rope": {"rope_scaling": {"type": "linear", "factor": 4}},
    "llama3 rope": {"rope_scaling": LLAMA3},
    "yarn rope": {"rope_scaling": YARN},
    "transformers 5 rope": {"rope_parameters": LLAMA3 | {"rope_theta": 90.0}},
    "qwen2": {"architectures": ["Qwen2ForCausalLM"], "tie_word_embeddings": True},
    "qwen3": {"architectures": ["Qwen3ForCausalLM"], "head_dim": 32},
    "granite": GRANITE,
    "granite 4": GRANITE_4,
    "smollm3": SMOLLM3,
}


@pytest.mark.parametrize("changes", VARIANTS.values(), ids=VARIANTS)
def test_llama_cpp_computes_the_original_models_logits(changes, tmp_path, resolve):
    config, tensors = write_checkpoint(tmp_path / "m", **changes)
    expected = reference_logits(config, tensors, TOKENS)
    observed = llama_logits(resolve(f"{tmp_path / 'm'}:F32").path, TOKENS)
    assert np.abs(observed - expected).max() < 0.02
    if any(
        key.startswith("rope") for key in changes
    ):  # or the test would pass with no scaling at all
        unscaled = config | {"rope_scaling": None, "rope_parameters": None}
        assert np.abs(reference_logits(unscaled, tensors, TOKENS) - expected).max() > 0.2


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        (GRANITE_4, "layer_types", ["mamba", "attention"]),
        (GRANITE_4, "num_local_experts", 8),
        (GRANITE_4, "position_embedding_type", "nope"),
        (SMOLLM3, "no_rope_layers", [1, 0, 1, 0]),
    ],
)
def test_a_form_that_llama_cpp_would_compute_otherwise_is_refused(
    family, key, value, tmp_path, resolve
):
    write_checkpoint(tmp_path / "m", **family | {key: value})
    with pytest.raises(BadInput, match=f"its {key} is"):
        resolve(f"{tmp_path / 'm'}:F32")


@pytest.mark.parametrize(("level", "tolerance"), [("F16", 0.03), ("BF16", 0.15), ("Q8_0", 0.3)])
def test_each_level_stays_near_the_original(level, tolerance, tmp_path, resolve):
    config, tensors = write_checkpoint(tmp_path / "m")
    weights = resolve(f"{tmp_path / 'm'}:{level}")
    error = llama_logits(weights.path, TOKENS) - reference_logits(config, tensors, TOKENS)
    assert (weights.name, weights.quantization) == (f"m:{level}", level)
    assert np.abs(error).max() < tolerance


def test_an_output_layer_is_tied_only_if_it_equals_the_embedding(tmp_path, resolve):
    def saved_as(name, output):
        def edit(tensors):
            tensors["lm_head.weight"] = output(tensors["model.embed_tokens.weight"])

        written = write_checkpoint(tmp_path / name, tie_word_embeddings=True, edit=edit)
        return *written, resolve(f"{tmp_path / name}:F32").path

    assert "output.weight" not in read_header(saved_as("copy", np.copy)[2]).tensors
    config, tensors, path = saved_as("tuned", np.negative)
    expected = reference_logits(config | {"tie_word_embeddings": False}, tensors, TOKENS)
    assert np.abs(llama_logits(path, TOKENS) - expected).max() < 0.02


@pytest.mark.parametrize(
    ("changes", "key", "value"),
    [
        (
            {"architectures": ["MistralForCausalLM"], "max_position_embeddings": 9000},
            "llama.context_length",
            4096,
        ),
        (
            {"rope_scaling": YARN, "original_max_position_embeddings": 32},
            "llama.rope.scaling.original_context_length",
            32,
        ),
    ],
)
def test_config_json_is_read_as_its_class_reads_it(changes, key, value, tmp_path, resolve):
    write_checkpoint(tmp_path / "m", **changes)
    assert read_header(resolve(f"{tmp_path / 'm'}:F16").path).metadata[key] == value


def test_every_bf16_number_in_range_is_rounded_as_numpy_rounds_it(tmp_path, resolve):
    numbers = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
    numbers = np.resize(numbers[np.abs(numbers) <= 65504], (1100, 64))
    write_checkpoint(
        tmp_path / "m", vocab_size=1100, edit=lambda t: t.update({"lm_head.weight": numbers})
    )
    assert numbers.astype("<f2").tobytes() in resolve(f"{tmp_path / 'm'}:F16").path.read_bytes()


def test_the_real_model_computes_its_original_logits(gguf, original):
    config = json.loads((original / "config.json").read_text("utf-8"))
    tensors = {name: tensor.read() for name, tensor in list_tensors(original).items()}
    vocabulary = json.loads((original / "tokenizer.json").read_text("utf-8"))["model"]["vocab"]
    tokens = [vocabulary[text] for text in ("The", "Ġcapital", "Ġof", "ĠFrance", "Ġis")]
    observed = llama_logits(gguf("F16"), tokens)
    assert observed.argmax() == vocabulary["ĠParis"]
    assert np.abs(observed - reference_logits(config, tensors, tokens)).max() < 0.1


def test_the_digest_ignores_folder_sharding_and_stored_type(tmp_path, resolve):
    layouts = [("BF16", 1), ("BF16", 3), ("F16", 1), ("F32", 2)]
    results = []
    for dtype, shards in layouts:
        write_checkpoint(folder := tmp_path / f"{dtype}-{shards}", dtype=dtype, shards=shards)
        results.append(resolve(f"{folder}:F16"))
    assert len({weights.path for weights in results}) == len(layouts)
    assert len({weights.digest for weights in results}) == 1


def test_quantizing_twice_gives_the_same_bytes_with_no_path_in_them(
    tiny, tmp_path, resolve, monkeypatch
):
    first = resolve(f"{tiny}:Q4_0")
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "elsewhere"))
    second = resolve(f"{tiny}:Q4_0")
    assert first.path != second.path and first.digest == second.digest
    assert tmp_path.name.encode() not in first.path.read_bytes()


def test_a_sliding_window_bounds_the_context(tmp_path, resolve):
    write_checkpoint(tmp_path / "m", architectures=["MistralForCausalLM"], sliding_window=128)
    header = read_header(resolve(f"{tmp_path / 'm'}:F16").path)
    assert header.metadata["llama.context_length"] == 128


def test_every_stated_end_token_and_the_template_are_kept(tiny, resolve):
    (tiny / "generation_config.json").write_text('{"eos_token_id": [1, 0]}', "utf-8")
    metadata = read_header(resolve(f"{tiny}:F16").path).metadata
    assert [metadata[f"tokenizer.ggml.{end}_token_id"] for end in ("eos", "eot")] == [1, 0]
    assert metadata["tokenizer.chat_template"] == "{{ messages[0].content }}"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architectures": ["Gemma3ForCausalLM"]}, "Gemma3ForCausalLM.*ready-made GGUF"),
        ({"quantization_config": {"bits": 4}}, "already quantized"),
        ({"dtype": "I8"}, "stored as I8"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"rope_scaling": {"type": "longrope"}}, "rope scaling"),
        ({"rope_scaling": YARN | {"mscale": 2}}, "rope scaling"),
        ({"vocab_size": 64}, "more tokens"),
        ({"num_key_value_heads": 4}, "k_proj.*has shape"),
        ({"rms_norm_eps": "small"}, "rms_norm_eps"),
        ({"edit": lambda t: t.pop("lm_head.weight")}, "lm_head.weight.*is missing"),
        ({"edit": lambda t: t.update(gate=t["model.norm.weight"])}, "tensor gate"),
        ({"edit": lambda t: t["lm_head.weight"].fill(np.nan)}, "NaN"),
        ({"edit": lambda t: t["lm_head.weight"].fill(2**17)}, "too large for F16"),
        ({"tokenizer": {"model": {"type": "WordPiece"}}}, "not BPE"),
        ({"tokenizer": {"model": []}}, "tokenizer files"),
    ],
)
def test_what_cannot_be_converted_faithfully_is_refused(changes, message, tmp_path, resolve, cache):
    write_checkpoint(tmp_path / "m", **changes)
    with pytest.raises(BadInput, match=message):
        resolve(f"{tmp_path / 'm'}:F16")
    assert not list(cache.rglob("*.gguf"))


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:-9])])
def test_a_missing_or_cut_off_file_is_named(file, damage, tiny, resolve):
    damage(tiny / file)
    with pytest.raises(BadInput, match=file):
        resolve(f"{tiny}:F16")


def test_an_index_cannot_name_a_file_outside_its_folder(tmp_path, resolve):
    write_checkpoint(tmp_path / "m", shards=2)
    index = {"weight_map": {"lm_head.weight": "../other.safetensors"}}
    (tmp_path / "m/model.safetensors.index.json").write_text(json.dumps(index), "utf-8")
    with pytest.raises(BadInput, match="same folder"):
        resolve(f"{tmp_path / 'm'}:F16")
