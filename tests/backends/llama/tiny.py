"""GGUF files with random weights and a byte vocabulary, for what the real model cannot show."""

import gguf
import numpy as np

from harness.backends import open_backend
from harness.backends.llama.binding import machine
from harness.backends.llama.plan import Build
from harness.base.generation import Message, Request, RuntimeOptions
from harness.weights import ModelSpec

TURNS = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls %}<call>{{ c.function | tojson }}{% endfor %}<|end|>\n{% endfor %}"
    "<|start|>assistant\n"
)
THINKING = TURNS + "{% if not enable_thinking %}<think></think>{% endif %}"

_KIND = gguf.TokenType
VOCABULARY = {
    "<unk>": _KIND.UNKNOWN,
    **dict.fromkeys(["<s>", "</s>", "<|start|>", "<|end|>"], _KIND.CONTROL),
    **dict.fromkeys(["<think>", "</think>", "<call>"], _KIND.USER_DEFINED),
    **{f"<0x{byte:02X}>": _KIND.BYTE for byte in range(256)},
    **dict.fromkeys(["▁", "▁a", "▁u", "a", "u"], _KIND.NORMAL),
}
ID = {text: token for token, text in enumerate(VOCABULARY)}
WIDTH = 64


def write_tiny(
    path,
    template=TURNS,
    architecture="llama",
    change=lambda writer: None,
    scale=0.3,
    tensors=None,
    layers=2,
):
    """`tensors(writer)` describes the layers, and gives the shapes of all but the embedding."""
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(layers)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(VOCABULARY))
    writer.add_token_types(list(VOCABULARY.values()))
    writer.add_token_scores([0.0] * len(VOCABULARY))
    if template:
        writer.add_string("tokenizer.chat_template", template)
    shapes = {"token_embd.weight": (len(VOCABULARY), WIDTH)}
    if tensors:
        shapes |= tensors(writer)
    else:
        layer = mamba_layer(writer) if architecture == "mamba" else _llama(writer)
        shapes |= {"output_norm.weight": (WIDTH,)}
        shapes |= {f"blk.{n}.{name}": shape for n in range(layers) for name, shape in layer.items()}
    change(writer)
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = rng.standard_normal(shape, np.float32) * np.float32(scale)
        writer.add_tensor(name, -abs(values) if name.endswith("ssm_a") else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _llama(writer):
    writer.add_head_count(2)
    writer.add_feed_forward_length(WIDTH)
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes = {f"{name}.weight": (WIDTH, WIDTH) for name in matrices}
    return shapes | {"attn_norm.weight": (WIDTH,), "ffn_norm.weight": (WIDTH,)}


def mamba_layer(writer):
    inner, state, rank, kernel = 2 * WIDTH, 16, 4, 4
    writer.add_head_count(0)
    writer.add_feed_forward_length(0)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    writer.add_ssm_conv_kernel(kernel)
    return {
        "attn_norm.weight": (WIDTH,),
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_conv1d.weight": (inner, kernel),
        "ssm_conv1d.bias": (inner,),
        "ssm_x.weight": (rank + 2 * state, inner),
        "ssm_dt.weight": (inner, rank),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, state),
        "ssm_d": (inner,),
        "ssm_out.weight": (WIDTH, inner),
    }


def ask(user, system=None, **settings):
    messages = [Message(role="system", content=system)] if system else []
    settings = {"context": 1024, "max_tokens": 12} | settings
    return Request(messages=[*messages, Message(role="user", content=user)], **settings)


def opened(path, **options):
    return open_backend(ModelSpec.parse(str(path)), RuntimeOptions(**{"threads": 1} | options))


def without_our_kernels(monkeypatch):
    """As with a llama.cpp from elsewhere, whose own attention then runs."""
    monkeypatch.setattr(machine, "loaded_build", lambda: Build(has_gpu=False, is_pinned=False))


def answers(backend, requests):
    """In the order of `requests`, and without the one field that may vary."""
    generations = dict(backend.generate(requests))
    return [generations[n].model_copy(update={"seconds": None}) for n in range(len(requests))]
