"""A tiny GGUF whose next token follows from the last one alone, as a test scripts it."""

import re
from itertools import pairwise

import gguf
import numpy as np

from harness.base.thoughts import FAMILIES

TURNS = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|start|>assistant\n"
)
END = "<|im_end|>"
_MARK = r"<[^<>]+>|\[/?THINK\]"
_MARKS = "".join(m.opens + m.closes + m.lead + m.trail for m in FAMILIES.values())
# With the last two, llama.cpp does not take gpt-oss's <|end|> for the end of the text.
_CONTROL = sorted({*re.findall(_MARK, _MARKS), END, "<|return|>", "<|call|>"})
_TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *_CONTROL]
_WIDTH = 320


def ids(text):
    pieces = re.findall(f"{_MARK}|.", text, re.DOTALL)
    return [_TOKENS.index(p if len(p) > 1 else f"<0x{ord(p):02X}>") for p in pieces]


def write_scripted(path, template, *chains, change=lambda writer: None):
    """In each of `chains`, a token is followed by the next. Any other is followed by END."""
    writer, kind = gguf.GGUFWriter(path, "llama"), gguf.TokenType
    writer.add_context_length(1024)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(32)
    writer.add_block_count(1)
    writer.add_head_count(5)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(_TOKENS)
    kinds = [kind.UNKNOWN, kind.CONTROL, kind.CONTROL, *[kind.BYTE] * 256]
    writer.add_token_types(kinds + [kind.CONTROL] * len(_CONTROL))
    writer.add_token_scores([0.0] * len(_TOKENS))
    writer.add_string("tokenizer.chat_template", template)
    change(writer)
    output = np.zeros((len(_TOKENS), _WIDTH), np.float32)
    output[ids(END)] = 0.5
    output[ids('}"')] = 0.25  # so that a constrained answer comes to its end
    for chain in chains:
        for last, following in pairwise(ids(chain)):
            output[following, last] = 1
    tensors = {"token_embd": np.eye(len(_TOKENS), _WIDTH), "output": output}
    tensors |= dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], np.ones(_WIDTH))
    for name in ("q", "k", "v", "output"):
        tensors[f"blk.0.attn_{name}"] = np.zeros((_WIDTH, _WIDTH))
    tensors |= dict.fromkeys(["blk.0.ffn_gate", "blk.0.ffn_up"], np.zeros((32, _WIDTH)))
    tensors["blk.0.ffn_down"] = np.zeros((_WIDTH, 32))
    for name, values in tensors.items():
        writer.add_tensor(f"{name}.weight", values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
