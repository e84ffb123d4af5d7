"""Tiny models with random weights, one for each graph that portable arithmetic is tested on."""

from tests.backends.llama.tiny import VOCABULARY, WIDTH, write_tiny

HEAD, EXPERTS, WINDOW = 32, 4, 24
SQUARE = (WIDTH, WIDTH)
_ATTENTION = {"attn_q": SQUARE, "attn_output": SQUARE, "attn_norm": (WIDTH,)}
_ATTENTION |= dict.fromkeys(["attn_k", "attn_v"], (HEAD, WIDTH))
_HEAD_NORMS = dict.fromkeys(["attn_q_norm", "attn_k_norm"], (HEAD,))
_DENSE = dict.fromkeys(["ffn_gate", "ffn_up", "ffn_down"], SQUARE) | {"ffn_norm": (WIDTH,)}
_MIXTURE = {f"ffn_{name}_exps": (EXPERTS, *SQUARE) for name in ("gate", "up", "down")}
_MIXTURE |= {"ffn_gate_inp": (EXPERTS, WIDTH)}
_AFTER = dict.fromkeys(["post_attention_norm", "post_ffw_norm"], (WIDTH,))
_CONVOLUTION = {"shortconv.conv": (WIDTH, 3), "shortconv.in_proj": (3 * WIDTH, WIDTH)}
_CONVOLUTION |= {"shortconv.out_proj": SQUARE, "attn_norm": (WIDTH,)}


def _llama(writer):
    return _layers(*[_ATTENTION | _DENSE] * 2)


def _granite(writer):
    writer.add_attention_scale(0.1)
    writer.add_embedding_scale(3.0)
    writer.add_residual_scale(0.4)
    writer.add_logit_scale(2.0)
    return _llama(writer)


def _smollm3(writer):
    return _layers(*[_ATTENTION | _DENSE] * 4)  # the fourth has no rotary positions


def _qwen3(writer):
    return _layers(*[_ATTENTION | _HEAD_NORMS | _DENSE] * 2)


def _qwen35(writer):
    state, heads = 16, 4
    writer.add_rope_dimension_count(16)
    writer.add_rope_dimension_sections([3, 3, 2, 0])
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(heads * state)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(heads)
    writer.add_ssm_group_count(2)
    writer.add_uint32("qwen35.full_attention_interval", 2)
    both = _DENSE | dict.fromkeys(["attn_norm", "post_attention_norm"], (WIDTH,))
    del both["ffn_norm"]
    mixed = (2 * 2 + heads) * state
    linear = {"attn_qkv": (mixed, WIDTH), "attn_gate": SQUARE, "ssm_conv1d": (mixed, 4)}
    linear |= dict.fromkeys(["ssm_alpha", "ssm_beta"], (heads, WIDTH))
    linear |= {"ssm_norm": (state,), "ssm_out": SQUARE}
    gated = _ATTENTION | _HEAD_NORMS | {"attn_q": (2 * WIDTH, WIDTH)}
    vectors = dict.fromkeys(["blk.0.ssm_dt.bias", "blk.0.ssm_a"], (heads,))
    return _layers(linear | both, gated | both) | vectors


def _gemma4(writer):
    """With wider heads outside the window, per-layer embeddings, and layers that share a cache."""
    own, windowed = 8, [True, False] * 2
    writer.add_sliding_window(WINDOW)
    writer.add_array("gemma4.attention.sliding_window_pattern", windowed)
    writer.add_uint32("gemma4.attention.shared_kv_layers", 2)
    writer.add_uint32("gemma4.embedding_length_per_layer_input", own)
    for part in ("key", "value"):
        writer.add_uint32(f"gemma4.attention.{part}_length", 2 * HEAD)
        writer.add_uint32(f"gemma4.attention.{part}_length_swa", HEAD)
    writer.add_uint32("gemma4.rope.dimension_count_swa", HEAD)
    writer.add_final_logit_softcapping(3.0)
    narrow = _ATTENTION | _HEAD_NORMS | _DENSE | _AFTER
    narrow |= {"inp_gate": (own, WIDTH), "proj": (WIDTH, own), "post_norm": (WIDTH,)}
    wide = narrow | {"attn_q": (2 * WIDTH, WIDTH), "attn_output": (WIDTH, 2 * WIDTH)}
    wide |= dict.fromkeys(["attn_k", "attn_v"], SQUARE) | dict.fromkeys(_HEAD_NORMS, (2 * HEAD,))
    return _layers(*(narrow if inside else wide for inside in windowed)) | {
        "rope_freqs.weight": (HEAD,),
        "per_layer_token_embd.weight": (len(VOCABULARY), 4 * own),
        "per_layer_model_proj.weight": (4 * own, WIDTH),
        "per_layer_proj_norm.weight": (own,),
    }


def _qwen3moe(writer):
    _experts(writer)
    return _layers(*[_ATTENTION | _HEAD_NORMS | _MIXTURE | {"ffn_norm": (WIDTH,)}] * 2)


def _gemma2(writer):
    writer.add_sliding_window(WINDOW)
    writer.add_attn_logit_softcapping(2.0)
    writer.add_final_logit_softcapping(3.0)
    return _layers(*[_ATTENTION | _DENSE | _AFTER] * 2)


def _gemma3(writer):
    writer.add_sliding_window(WINDOW)
    return _layers(*[_ATTENTION | _HEAD_NORMS | _DENSE | _AFTER] * 2)


def _gpt_oss(writer):
    _experts(writer)
    writer.add_sliding_window(WINDOW)
    writer.add_string("gpt-oss.rope.scaling.type", "yarn")
    writer.add_rope_scaling_factor(4.0)
    writer.add_rope_scaling_orig_ctx_len(512)
    layer = _ATTENTION | _MIXTURE | {"post_attention_norm": (WIDTH,), "attn_sinks": (2,)}
    biased = ["attn_output", *_MIXTURE]
    biases = {f"blk.{n}.{name}.bias": layer[name][:-1] for n in range(2) for name in biased}
    return _layers(layer, layer) | biases | {"output.weight": (len(VOCABULARY), WIDTH)}


def _lfm2(writer):
    writer.add_head_count_kv([0, 1])
    writer.add_shortconv_l_cache(3)
    shapes = _layers(_CONVOLUTION | _DENSE, _ATTENTION | _HEAD_NORMS | _DENSE)
    shapes["token_embd_norm.weight"] = shapes.pop("output_norm.weight")
    return shapes


FAMILIES = {
    "llama": _llama,
    "granite": _granite,
    "smollm3": _smollm3,
    "qwen3": _qwen3,
    "qwen35": _qwen35,
    "gemma4": _gemma4,
    "qwen3moe": _qwen3moe,
    "gemma2": _gemma2,
    "gemma3": _gemma3,
    "gpt-oss": _gpt_oss,
    "lfm2": _lfm2,
}


def write_family(path, architecture):
    def tensors(writer):
        writer.add_head_count(2)
        if architecture != "lfm2":
            writer.add_head_count_kv(1)
        writer.add_feed_forward_length(WIDTH)
        return FAMILIES[architecture](writer)

    layers = 4 if architecture in ("smollm3", "gemma4") else 2
    return write_tiny(path, architecture=architecture, tensors=tensors, layers=layers)


def _experts(writer):
    writer.add_expert_count(EXPERTS)
    writer.add_expert_used_count(2)
    writer.add_expert_feed_forward_length(WIDTH)


def _layers(*layers):
    shapes = {"output_norm.weight": (WIDTH,)}
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}.weight": shape for name, shape in layer.items()}
    return shapes
