"""Tiny models with random weights, of families whose graphs use other operations than Llama's."""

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

    return write_tiny(path, architecture=architecture, tensors=tensors)


def _experts(writer):
    writer.add_expert_count(EXPERTS)
    writer.add_expert_used_count(2)
    writer.add_expert_feed_forward_length(WIDTH)


def _layers(*layers):
    shapes = {"output_norm.weight": (WIDTH,)}
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}.weight": shape for name, shape in layer.items()}
    return shapes
