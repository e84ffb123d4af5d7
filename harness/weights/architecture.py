"""What config.json says about a model: its tensors, and its metadata in GGUF's terms.

Whatever would make llama.cpp compute another function than the original is refused.
"""

import math
from decimal import Context, Decimal
from typing import Annotated, Any, NoReturn, Self

from pydantic import ConfigDict, Field

from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.core.strict_json import brief

ARCHITECTURES = {
    "LlamaForCausalLM": "llama",
    "MistralForCausalLM": "llama",
    "Qwen2ForCausalLM": "qwen2",
    "Qwen3ForCausalLM": "qwen3",
    "SmolLM3ForCausalLM": "smollm3",
    "GraniteForCausalLM": "granite",
    "GraniteMoeHybridForCausalLM": "granite",  # only with neither experts nor Mamba layers
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "mistral": {"sliding_window": 4096, "max_position_embeddings": 131072},
    "qwen2": {"max_position_embeddings": 32768},
    "qwen3": {"max_position_embeddings": 32768, "head_dim": 128},
    "smollm3": {"max_position_embeddings": 32768, "rope_theta": 2e6, "tie_word_embeddings": True},
}
_UNREAD = {
    "mistral": ("attention_bias", "mlp_bias", "use_sliding_window"),
    "qwen2": ("attention_bias", "mlp_bias"),
    "qwen3": ("mlp_bias",),
    "granitemoehybrid": ("mlp_bias",),
}

_Size = Annotated[int, Field(ge=1, le=2**24)]
_Positive = Annotated[float, Field(gt=0, le=1e30)]


def refuse(where: str, reason: str) -> NoReturn:
    raise BadInput(
        f"{where} cannot be converted: {reason}. Use a ready-made GGUF of this model, as "
        "hf:ORG/REPO-GGUF:Q4_K_M or as a file, or make one with llama.cpp's convert_hf_to_gguf.py."
    )


class Rope(Model):
    rope_type: str = "default"
    rope_theta: _Positive = 10000.0
    factor: _Positive = 1.0
    original_max_position_embeddings: _Size | None = None
    low_freq_factor: _Positive = 1.0
    high_freq_factor: _Positive = 4.0


class Config(Model):
    model_config = ConfigDict(extra="ignore")

    architecture: str  # as GGUF names it
    rope: Rope
    vocab_size: _Size
    hidden_size: _Size
    intermediate_size: _Size
    num_hidden_layers: Annotated[int, Field(ge=1, le=512)]
    num_attention_heads: _Size
    num_key_value_heads: _Size | None = None
    head_dim: _Size | None = None
    max_position_embeddings: _Size = 2048
    rms_norm_eps: _Positive = 1e-6
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    sliding_window: _Size | None = None
    use_sliding_window: bool = True
    # Granite's
    attention_multiplier: _Positive = 1.0
    embedding_multiplier: _Positive = 1.0
    residual_multiplier: _Positive = 1.0
    logits_scaling: _Positive = 1.0

    @classmethod
    def read(cls, data: dict[str, Any], where: str) -> Self:
        names = data.get("architectures")
        name = str(names[0]) if isinstance(names, list) and names else "not stated"
        if name not in ARCHITECTURES:
            refuse(where, f"its architecture is {name}; harness knows {', '.join(ARCHITECTURES)}")
        if data.get("quantization_config"):
            refuse(where, "its weights are already quantized")
        for key, usual in (("hidden_act", "silu"), ("partial_rotary_factor", 1)):
            if data.get(key) not in (None, usual):
                refuse(where, f"its {key} is {brief(data[key])}")
        known: dict[str, Any] = {"architecture": ARCHITECTURES[name], "rope": _rope(data, where)}
        if name == "GraniteMoeHybridForCausalLM":
            known["intermediate_size"] = data.get("shared_intermediate_size")
        config = cls.parse(data | known, f"{where}: config.json")
        for key, needed in _fixed_in_llama_cpp(name, config.num_hidden_layers).items():
            if data.get(key) != needed:
                refuse(where, f"its {key} is {brief(data.get(key))}")
        return config

    @property
    def kv_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def context(self) -> int:
        # llama.cpp has no sliding window for these architectures: it is exact only within one.
        window = self.sliding_window if self.use_sliding_window else None
        return min(self.max_position_embeddings, window or self.max_position_embeddings)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every tensor that the model must have, by its name in the safetensors files."""
        width, inner = self.hidden_size, self.intermediate_size
        queries, keys = self.num_attention_heads * self.head_size, self.kv_heads * self.head_size
        qkv_bias = self.attention_bias or self.architecture == "qwen2"
        layer: dict[str, tuple[int, ...]] = {
            "input_layernorm.weight": (width,),
            "post_attention_layernorm.weight": (width,),
        }
        for name, rows, columns, bias in (
            ("self_attn.q_proj", queries, width, qkv_bias),
            ("self_attn.k_proj", keys, width, qkv_bias),
            ("self_attn.v_proj", keys, width, qkv_bias),
            ("self_attn.o_proj", width, queries, self.attention_bias),
            ("mlp.gate_proj", inner, width, self.mlp_bias),
            ("mlp.up_proj", inner, width, self.mlp_bias),
            ("mlp.down_proj", width, inner, self.mlp_bias),
        ):
            layer[f"{name}.weight"] = (rows, columns)
            if bias:
                layer[f"{name}.bias"] = (rows,)
        if self.architecture == "qwen3":
            layer |= {f"self_attn.{part}_norm.weight": (self.head_size,) for part in "qk"}
        shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens.weight": (self.vocab_size, width)}
        for index in range(self.num_hidden_layers):
            shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
        shapes["model.norm.weight"] = (width,)
        if not self.tie_word_embeddings:
            shapes["lm_head.weight"] = (self.vocab_size, width)
        return shapes

    def rope_divisors(self) -> list[float]:
        """Llama 3.1's scaling, which GGUF stores as a divisor for each rotary frequency."""
        rope, divisors = self.rope, []
        trained = rope.original_max_position_embeddings or 8192
        for index in range(0, self.head_size, 2):
            # In decimal, as the last bit of a float's power differs between C libraries.
            period = Context().power(Decimal(rope.rope_theta), Decimal(index / self.head_size))
            turns = trained / (2 * math.pi * float(period))
            ramp = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor)
            kept = min(max(ramp, 0), 1)
            divisors.append(1 / (kept + (1 - kept) / rope.factor))
        return divisors


def as_transformers_reads(data: dict[str, Any], where: str) -> dict[str, Any]:
    """config.json with its class's defaults, and without the keys that its class passes over."""
    names = data.get("architectures")
    name = str(names[0]) if isinstance(names, list) and names else ""
    if name not in ARCHITECTURES:
        return data
    family = name.removesuffix("ForCausalLM").lower()
    # model_type, and not architectures, chooses the class.
    for key, usual in (("model_type", family), ("is_causal", True), ("transformers_weights", None)):
        if data.get(key) not in (None, usual):
            refuse(where, f"its {key} is {brief(data[key])}")
    if family == "mistral" and "layer_types" in data:
        refuse(where, "its layer_types make it a Ministral")
    if data.get("rope_scaling") and data.get("rope_parameters") not in (None, data["rope_scaling"]):
        refuse(where, "its rope_scaling and its rope_parameters differ")
    unread = _UNREAD.get(family, ())
    data = _DEFAULTS.get(family, {}) | {key: data[key] for key in data if key not in unread}
    rope = data.get("rope_parameters") or data.get("rope_scaling")
    if isinstance(rope, dict) and rope.get("rope_type", rope.get("type")) in ("yarn", "llama3"):
        if not rope.get("factor"):
            refuse(where, f"its rope scaling is {brief(rope)}")
        key = "original_max_position_embeddings"
        trained = data.get(key) or rope.get(key) or data.get("max_position_embeddings")
        data["rope_parameters"] = rope | {key: trained}
    return data


def _fixed_in_llama_cpp(name: str, layers: int) -> dict[str, Any]:
    if name == "SmolLM3ForCausalLM":
        return {"no_rope_layers": [int(layer % 4 != 3) for layer in range(layers)]}
    if name == "GraniteMoeHybridForCausalLM":
        dense = {"num_local_experts": 0, "position_embedding_type": "rope"}
        return {"layer_types": ["attention"] * layers, **dense}
    return {}


def _rope(data: dict[str, Any], where: str) -> Rope:
    # transformers 5 renamed rope_scaling to rope_parameters and moved rope_theta into it.
    given = data.get("rope_parameters") or data.get("rope_scaling") or {}
    if not isinstance(given, dict):
        refuse(where, f"its rope scaling is {brief(given)}")
    fields = {"rope_theta": data.get("rope_theta"), "rope_type": given.get("type")} | given
    fields = {key: value for key, value in fields.items() if key != "type" and value is not None}
    kinds = ("default", "linear", "llama3", "yarn")
    if fields.get("rope_type", "default") not in kinds or set(fields) - set(Rope.model_fields):
        refuse(where, f"its rope scaling is {brief(given)}")
    rope = Rope.parse(fields, f"{where}: config.json")
    if rope.high_freq_factor <= rope.low_freq_factor:
        refuse(where, f"its rope scaling is {brief(given)}")
    return rope
