"""Tiny models with random weights, one for each graph that portable arithmetic is tested on."""

from functools import partial

from tests.backends.llama.tiny import VOCABULARY, WIDTH, mamba_layer, write_tiny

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
_SHARED = {f"ffn_{name}_shexp": SQUARE for name in ("gate", "up", "down")}


def _llama(writer):
    return _layers(*[_ATTENTION | _DENSE] * 2)


def _rotated(writer):
    """With heads so wide that llama.cpp rotates a quantized cache."""
    writer.add_key_length(2 * WIDTH)
    writer.add_value_length(2 * WIDTH)
    wide = {"attn_q": (4 * WIDTH, WIDTH), "attn_output": (WIDTH, 4 * WIDTH)}
    wide |= dict.fromkeys(["attn_k", "attn_v"], (2 * WIDTH, WIDTH))
    return _layers(*[_ATTENTION | wide | _DENSE] * 2)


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
    writer.add_rope_dimension_sections([3, 3, 2, 0])
    dense = {name: shape for name, shape in _DENSE.items() if name != "ffn_norm"}
    return _delta_net(writer, dict.fromkeys(["ssm_alpha", "ssm_beta"], (4, WIDTH)), dense)


def _qwen3next(writer):
    _experts(writer)
    mixture = _MIXTURE | _SHARED | {"ffn_gate_inp_shexp": (WIDTH,)}
    return _delta_net(writer, {"ssm_ba": (8, WIDTH)}, mixture)


def _delta_net(writer, gates, feed_forward):
    state, heads = 16, 4
    writer.add_rope_dimension_count(16)
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(heads * state)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(heads)
    writer.add_ssm_group_count(2)
    writer.add_uint32(f"{writer.arch}.full_attention_interval", 2)
    both = feed_forward | dict.fromkeys(["attn_norm", "post_attention_norm"], (WIDTH,))
    mixed = (2 * 2 + heads) * state
    linear = {"attn_qkv": (mixed, WIDTH), "attn_gate": SQUARE, "ssm_conv1d": (mixed, 4)}
    linear |= gates | {"ssm_norm": (state,), "ssm_out": SQUARE}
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
    writer.add_shortconv_l_cache(3)
    shapes = _layers(_CONVOLUTION | _DENSE, _ATTENTION | _HEAD_NORMS | _DENSE)
    shapes["token_embd_norm.weight"] = shapes.pop("output_norm.weight")
    return shapes


def _mistral3(writer):
    """Its temperature rises every 32 tokens, and its YaRN has an attention factor of its own."""
    _yarn(writer, 0.7)
    writer.add_float32("mistral3.attention.temperature_scale", 0.1)
    return _llama(writer)


def _qwen3vl(writer):
    writer.add_rope_dimension_sections([6, 5, 5, 0])
    writer.add_uint32(f"{writer.arch}.n_deepstack_layers", 1)
    return _qwen3(writer) if writer.arch == "qwen3vl" else _qwen3moe(writer)


def _glm4moe(writer):
    """A dense layer, and then experts that are chosen with a bias."""
    _routed(writer)
    writer.add_rope_dimension_count(HEAD // 2)
    both = _ATTENTION | _HEAD_NORMS | {"post_attention_norm": (WIDTH,)}
    dense = {name: shape for name, shape in _DENSE.items() if name != "ffn_norm"}
    biases = {f"blk.{n}.attn_{x}.bias": both[f"attn_{x}"][:1] for n in range(2) for x in "qkv"}
    biases["blk.1.exp_probs_b.bias"] = (EXPERTS,)
    return _layers(both | dense, both | _MIXTURE | _SHARED) | biases


def _deepseek2(writer, absorbed=True):
    """As V3: latent attention, and experts in groups. With Mistral Large 3's temperature."""
    latent, turned, still, experts = 32, 32, 32, 2 * EXPERTS
    _routed(writer, experts)
    _yarn(writer, 0.0707)
    writer.add_expert_group_count(4)
    writer.add_expert_group_used_count(2)
    writer.add_float32("deepseek2.attention.temperature_scale", 0.1)
    writer.add_uint32("deepseek2.attention.temperature_length", 48)
    writer.add_q_lora_rank(latent)
    writer.add_kv_lora_rank(latent)
    writer.add_rope_dimension_count(turned)
    writer.add_key_length(latent + turned if absorbed else still + turned)
    writer.add_value_length(latent if absorbed else HEAD)
    both = dict.fromkeys(["attn_q_a_norm", "attn_kv_a_norm"], (latent,))
    both |= {"attn_q_a": (latent, WIDTH), "attn_q_b": (2 * (still + turned), latent)}
    both |= {"attn_kv_a_mqa": (latent + turned, WIDTH), "attn_output": SQUARE}
    both |= dict.fromkeys(["attn_norm", "ffn_norm"], (WIDTH,))
    if absorbed:
        writer.add_key_length_mla(still + turned)
        writer.add_value_length_mla(HEAD)
        both |= {"attn_k_b": (2, latent, still), "attn_v_b": (2, HEAD, latent)}
    else:
        both |= {"attn_kv_b": (2 * (still + HEAD), latent)}
    mixture = {name: (experts, *shape[1:]) for name, shape in _MIXTURE.items()}
    return _layers(both | _DENSE, both | mixture | _SHARED) | {"blk.1.exp_probs_b.bias": (experts,)}


def _granitehybrid(writer):
    """Mamba-2, attention with no positions, and experts beside a shared one."""
    _granite(writer)
    _experts(writer)
    writer.add_expert_shared_feed_forward_length(WIDTH)
    writer.add_rope_scaling_finetuned(False)
    mixture = _MIXTURE | _SHARED | {"ffn_norm": (WIDTH,)}
    return _mamba2(writer) | _layers(mixture, _ATTENTION | mixture)


def _gemma3n(writer):
    """llama.cpp fixes the sizes of AltUp and LAuReL, and shares the cache after 20 layers."""
    streams, rank, own, count = 4, 64, 256, LAYERS["gemma3n"]
    writer.add_sliding_window(WINDOW)
    layer = _ATTENTION | _HEAD_NORMS | _DENSE | _AFTER
    layer |= {"inp_gate": (own, WIDTH), "proj": (WIDTH, own), "altup_router": (streams, WIDTH)}
    layer |= {"altup_correct_coef": (streams, streams), "altup_predict_coef": (streams**2, streams)}
    layer |= {"laurel_l": (rank, WIDTH), "laurel_r": (WIDTH, rank)}
    vectors = ["post_norm", "altup_correct_scale", "altup_router_norm", "laurel_post_norm"]
    return _layers(*[layer | dict.fromkeys(vectors, (WIDTH,))] * count) | {
        "altup_proj.weight": (streams - 1, *SQUARE),
        "altup_unembd_proj.weight": (streams - 1, *SQUARE),
        "per_layer_token_embd.weight": (len(VOCABULARY), count * own),
        "per_layer_model_proj.weight": (count * own, WIDTH),
        "per_layer_proj_norm.weight": (own,),
    }


def _llama4(writer):
    """Three layers attend within a chunk. The fourth has a temperature, and no positions."""
    _experts(writer)
    writer.add_interleave_moe_layer_step(2)
    return _layers(
        *[_ATTENTION | _DENSE, _ATTENTION | _MIXTURE | _SHARED | {"ffn_norm": (WIDTH,)}] * 2
    )


def _nemotron_h(writer):
    """Each layer is only Mamba-2, attention or a feed-forward network with a squared ReLU."""
    writer.add_layer_norm_eps(1e-5)
    last, bias = dict.fromkeys(["ffn_up", "ffn_down"], SQUARE), {}
    if writer.arch == "nemotron_h_moe":
        _routed(writer)
        writer.add_expert_shared_feed_forward_length(WIDTH)
        last, bias = _MIXTURE | _SHARED, {"blk.2.exp_probs_b.bias": (EXPERTS,)}
        del last["ffn_gate_exps"], last["ffn_gate_shexp"]
    return _mamba2(writer) | _layers({}, _ATTENTION, last | {"attn_norm": (WIDTH,)}) | bias


def _mamba(writer):
    return _layers(*[{}] * 2) | {
        f"blk.{n}.{name}": shape for name, shape in mamba_layer(writer).items() for n in range(2)
    }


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
    "mistral3": _mistral3,
    "qwen3vl": _qwen3vl,
    "qwen3vlmoe": _qwen3vl,
    "qwen3next": _qwen3next,
    "glm4moe": _glm4moe,
    "deepseek2": _deepseek2,
    "deepseek2+unabsorbed": partial(_deepseek2, absorbed=False),  # as older files have it
    "granitehybrid": _granitehybrid,
    "gemma3n": _gemma3n,
    "llama4": _llama4,
    "nemotron_h": _nemotron_h,
    "nemotron_h_moe": _nemotron_h,
    "mamba": _mamba,
}
_NEMOTRONS = ("nemotron_h", "nemotron_h_moe")
LAYERS = {"smollm3": 4, "gemma4": 4, "llama4": 4, "gemma3n": 21} | dict.fromkeys(_NEMOTRONS, 3)
_KEY_HEADS = {"lfm2": [0, 1], "granitehybrid": [0, 1], "deepseek2+unabsorbed": 2}
_KEY_HEADS |= dict.fromkeys(_NEMOTRONS, (0, 1, 0))


def write_family(path, family, change=lambda writer: None):
    def tensors(writer):
        if family != "mamba":
            writer.add_head_count(2)
            writer.add_head_count_kv(_KEY_HEADS.get(family, 1))
            writer.add_feed_forward_length([0, 0, WIDTH] if family in _NEMOTRONS else WIDTH)
        return (_rotated if family == "llama+rotated" else FAMILIES[family])(writer)

    architecture, layers = family.partition("+")[0], LAYERS.get(family, 2)
    return write_tiny(
        path, architecture=architecture, change=change, tensors=tensors, layers=layers
    )


def write_uncovered(path, **more):
    """Voxtral's kind of mistral3, which has an operation that is not defined."""

    def tensors(writer):
        writer.add_head_count(2)
        writer.add_head_count_kv(1)
        writer.add_feed_forward_length(WIDTH)
        delay = dict.fromkeys(["ffn_norm_ada_down", "ffn_norm_ada_up"], SQUARE)
        return _layers(*[_ATTENTION | _DENSE | delay] * 2)

    return write_tiny(path, architecture="mistral3", tensors=tensors, **more)


def _experts(writer, count=EXPERTS):
    writer.add_expert_count(count)
    writer.add_expert_used_count(2)
    writer.add_expert_feed_forward_length(WIDTH)


def _routed(writer, count=EXPERTS):
    """As DeepSeek V3 weighs its experts."""
    _experts(writer, count)
    writer.add_expert_shared_count(1)
    writer.add_leading_dense_block_count(1)
    writer.add_expert_weights_norm(True)
    writer.add_expert_weights_scale(2.5)
    writer.add_uint32(f"{writer.arch}.expert_gating_func", 2)  # a sigmoid


def _yarn(writer, multiplier):
    writer.add_string(f"{writer.arch}.rope.scaling.type", "yarn")
    writer.add_rope_scaling_factor(40.0)
    writer.add_rope_scaling_orig_ctx_len(32)
    writer.add_rope_scaling_yarn_log_mul(multiplier)


def _mamba2(writer):
    """As the first layer."""
    inner, state, heads, groups = 2 * WIDTH, 16, 8, 2
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(heads)
    writer.add_ssm_group_count(groups)
    mixed = inner + 2 * groups * state
    shapes = {"ssm_in.weight": (inner + mixed + heads, WIDTH), "ssm_out.weight": (WIDTH, inner)}
    shapes |= {"ssm_conv1d.weight": (mixed, 4), "ssm_conv1d.bias": (mixed,)}
    shapes |= {"ssm_dt.bias": (heads,), "ssm_a": (heads, 1), "ssm_d": (heads, 1)}
    shapes |= {"ssm_norm.weight": (groups, inner // groups), "attn_norm.weight": (WIDTH,)}
    return {f"blk.0.{name}": shape for name, shape in shapes.items()}


def _layers(*layers):
    shapes = {"output_norm.weight": (WIDTH,)}
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}.weight": shape for name, shape in layer.items()}
    return shapes
