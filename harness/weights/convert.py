"""Safetensors to GGUF, one tensor at a time, with no PyTorch.

The file holds no name, path or time, so the same weights give the same digest anywhere.
"""

import logging
import math
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput, import_extra
from harness.weights.architecture import Config, as_transformers_reads, refuse
from harness.weights.checkpoint import (
    ADAPTER,
    STORED_AS,
    Tensor,
    list_tensors,
    read_object,
    widened,
)
from harness.weights.levels import file_types
from harness.weights.vocabulary import add_vocabulary

log = logging.getLogger(__name__)

# Raise it when a conversion's output changes, so that no cache serves the old bytes.
RECIPE = 2

_CHUNK = 2**16  # numbers, which stay in the processor's cache between two passes
_INTERLEAVED = ("llama", "granite", "smollm3")


def refuse_adapter(files: Collection[str], where: str) -> None:
    if ADAPTER in files:
        raise BadInput(
            f"{where} holds an adapter ({ADAPTER}), which harness does not apply. Merge it into "
            "the weights with peft's merge_and_unload(), and save the result in a new folder."
        )


def read_config(folder: Path, where: str, *, former: bool) -> Config:
    data = read_object(folder / "config.json")
    return Config.read(data if former else as_transformers_reads(data, where), where)


def convert(folder: Path, target: Path, level: str, where: str, *, former: bool = False) -> Path:
    """Write the model in `folder` at F16, BF16 or F32. Vectors stay F32, as llama.cpp needs.

    `former` gives the file that releases up to 0.2 made, so that their runs can be replayed.
    """
    gguf = import_extra("gguf", "llama")
    import numpy as np

    log.info(f"Converting {where} to GGUF at {level}.")
    config, found = read_config(folder, where, former=former), _unfused(list_tensors(folder))
    if config.tie_word_embeddings and not former and _has_own_output_layer(found):
        config = config.but(tie_word_embeddings=False)
    tensors = _needed_tensors(found, config, where)
    writer = gguf.GGUFWriter(target, config.architecture)
    writer.add_file_type(file_types()[level])
    _add_dimensions(writer, config, gguf)
    add_vocabulary(writer, folder, config.vocab_size, where, former=former)

    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH[config.architecture.upper()], config.num_hidden_layers
    )
    types = {name: level if len(tensor.shape) > 1 else "F32" for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        stored = np.dtype(STORED_AS[types[name]])
        writer.add_tensor_info(
            names.get_name(name, try_suffixes=(".weight", ".bias")),
            tensor.shape,
            stored,
            math.prod(tensor.shape) * stored.itemsize,
            gguf.GGMLQuantizationType[types[name]],
        )
    divisors = np.array(config.rope_divisors(), np.float32)
    if config.rope.rope_type == "llama3":
        writer.add_tensor_info("rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes)

    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            data = _at_level(tensor, types[name], f"{where}: tensor {name}")
            if config.architecture in _INTERLEAVED and name.split(".")[-2] in ("q_proj", "k_proj"):
                data = _interleave_halves(data, config.head_size)
            writer.write_tensor_data(data)
        if config.rope.rope_type == "llama3":
            writer.write_tensor_data(divisors)
    finally:
        writer.close()
    return target


def _unfused(found: dict[str, Tensor]) -> dict[str, Tensor]:
    """Granite 4 has a layer's gate and up rows in one tensor. This gives them Llama's names."""
    tensors: dict[str, Tensor] = {}
    for name, tensor in found.items():
        layer, _, part = name.partition("shared_mlp.")
        if part == "input_linear.weight" and tensor.shape and tensor.dtype in STORED_AS:
            names = (f"{layer}mlp.{half}_proj.weight" for half in ("gate", "up"))
            tensors |= dict(zip(names, tensor.halves(), strict=True))
        elif part == "output_linear.weight":
            tensors[f"{layer}mlp.down_proj.weight"] = tensor
        else:
            tensors[name] = tensor
    return tensors


def _has_own_output_layer(found: dict[str, Tensor]) -> bool:
    """transformers does not tie two layers that were saved with different weights."""
    layers = [found.get(name) for name in ("lm_head.weight", "model.embed_tokens.weight")]
    match [layer.read() for layer in layers if all(layers) and layer and layer.dtype in STORED_AS]:
        case [output, embedding]:
            return output.shape != embedding.shape or bool((output != embedding).any())
    return False


def _needed_tensors(found: dict[str, Tensor], config: Config, where: str) -> dict[str, Tensor]:
    """In the model's own order, however the files were sharded."""
    shapes = config.shapes()
    for name, shape in shapes.items():
        if name not in found or found[name].shape != shape:
            observed = f"has shape {found[name].shape}" if name in found else "is missing"
            raise BadInput(
                f"{where}: config.json implies a tensor {name} of shape {shape}, which {observed}. "
                "Check that all the files come from the same model."
            )
        if found[name].dtype not in STORED_AS:
            refuse(where, f"its tensor {name} is stored as {found[name].dtype}")
    for name in sorted(found.keys() - shapes.keys()):
        # Some checkpoints also save the tied output layer, or the rotary frequencies.
        if name != "lm_head.weight" and not name.endswith("rotary_emb.inv_freq"):
            refuse(where, f"it has a tensor {name} that its architecture does not use")
    return {name: found[name] for name in shapes}


def _add_dimensions(writer: Any, config: Config, gguf: Any) -> None:
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.context)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_key_length(config.head_size)
    writer.add_value_length(config.head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if config.architecture == "granite":
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    rope = config.rope
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(rope.rope_theta)
    if rope.rope_type in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope.rope_type))
        writer.add_rope_scaling_factor(rope.factor)
    if rope.rope_type == "yarn":
        writer.add_rope_scaling_orig_ctx_len(
            rope.original_max_position_embeddings or config.max_position_embeddings
        )


def _interleave_halves(data: Any, head_size: int) -> Any:
    """transformers rotates a head's row i with row i + half; llama.cpp's Llama, with row i + 1."""
    halves = data.reshape(-1, 2, head_size // 2, *data.shape[1:])
    return halves.swapaxes(1, 2).reshape(data.shape)


def _at_level(tensor: Tensor, level: str, where: str) -> Any:
    gguf = import_extra("gguf", "llama")
    import numpy as np

    data = tensor.stored()
    if (tensor.dtype, level) not in (("BF16", "F16"), ("F16", "F16"), ("BF16", "BF16")):
        data = widened(data)
        _require_in_range(max(float(data.max()), -float(data.min())), level, where)
        return gguf.quantize(data, gguf.GGMLQuantizationType[level])
    # The usual case stays in 16 bits. Without its sign, a larger number has larger bits.
    bits, largest = data.reshape(-1).view("<u2"), 0
    for start in range(0, bits.size, _CHUNK):
        chunk = bits[start : start + _CHUNK]
        largest = max(largest, int((chunk & 0x7FFF).max()))
        if tensor.dtype != level:
            chunk[:] = _f16_of_each_bf16().take(chunk, mode="wrap")
    _require_in_range(float(widened(np.array([largest], "<u2").view(data.dtype))[0]), level, where)
    return data


@cache
def _f16_of_each_bf16() -> Any:
    import numpy as np

    with np.errstate(over="ignore", invalid="ignore"):
        return widened(np.arange(2**16, dtype="<u2")).astype("<f2").view("<u2")


def _require_in_range(largest: float, level: str, where: str) -> None:
    if not math.isfinite(largest):
        raise BadInput(f"{where} holds NaN or infinity, so the checkpoint is damaged.")
    if level == "F16" and largest > 65504:
        raise BadInput(f"{where} holds {largest:g}, which is too large for F16. Ask for BF16.")
