"""Tiny model folders with random weights, and what transformers would compute from them."""

import json

import numpy as np

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "vocab_size": 320,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500,
    "tie_word_embeddings": False,
    "bos_token_id": 0,
    "eos_token_id": 1,
}


def special(*texts):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return [{"id": i, "content": text, "special": True, **flags} for i, text in enumerate(texts)]


def byte_tokenizer():
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    texts = ["<s>", "</s>", *map(chr, printable), *map(chr, range(256, 324)), "th"]
    vocab = {text: index for index, text in enumerate(texts)}
    return {
        "added_tokens": special("<s>", "</s>"),
        "pre_tokenizer": BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": [["t", "h"]]},
    }


def random_tensors(config):
    rng = np.random.default_rng(7)
    family = config["architectures"][0]
    width, inner = config["hidden_size"], config["intermediate_size"]
    head = config.get("head_dim", width // 4)
    shapes = {
        "model.embed_tokens.weight": (config["vocab_size"], width),
        "model.norm.weight": width,
    }
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    for layer in (f"model.layers.{index}." for index in range(config["num_hidden_layers"])):
        for name, heads in (("q", 4), ("k", 2), ("v", 2)):
            shapes[f"{layer}self_attn.{name}_proj.weight"] = (heads * head, width)
            if "Qwen2" in family or config.get("attention_bias"):
                shapes[f"{layer}self_attn.{name}_proj.bias"] = heads * head
            if "Qwen3" in family and name != "v":
                shapes[f"{layer}self_attn.{name}_norm.weight"] = head
        if config.get("attention_bias"):
            shapes[f"{layer}self_attn.o_proj.bias"] = width
        shapes[f"{layer}self_attn.o_proj.weight"] = (width, 4 * head)
        shapes[f"{layer}mlp.gate_proj.weight"] = shapes[f"{layer}mlp.up_proj.weight"] = inner, width
        shapes[f"{layer}mlp.down_proj.weight"] = (width, inner)
        shapes[f"{layer}input_layernorm.weight"] = width
        shapes[f"{layer}post_attention_layernorm.weight"] = width
    # Small multiples of 1/64 are exact in F32, F16 and BF16 alike.
    return {
        name: (rng.integers(-16, 17, shape) / 64 + ("norm" in name)).astype(np.float32)
        for name, shape in shapes.items()
    }


def fused(tensors):
    """As Granite 4 saves them."""
    saved = {name: tensor for name, tensor in tensors.items() if ".mlp." not in name}
    for layer in {name.partition("mlp.")[0] for name in tensors if ".mlp." in name}:
        gate, up, down = (tensors[f"{layer}mlp.{n}_proj.weight"] for n in ("gate", "up", "down"))
        saved[f"{layer}shared_mlp.input_linear.weight"] = np.concatenate([gate, up])
        saved[f"{layer}shared_mlp.output_linear.weight"] = down
    return saved


def write_safetensors(path, tensors, dtype):
    header, data = {}, b""
    for name, values in tensors.items():
        if dtype == "BF16":
            stored = (values.view("<u4") >> 16).astype("<u2")
        else:
            stored = values.astype({"F32": "<f4", "F16": "<f2", "I8": "i1"}[dtype])
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_checkpoint(folder, *, dtype="BF16", shards=1, tokenizer=None, edit=None, **changes):
    """Returns (config, tensors). `edit` may change the tensors before they are saved."""
    folder.mkdir(parents=True, exist_ok=True)
    config = CONFIG | changes
    tensors = random_tensors(config)
    if edit:
        edit(tensors)
    saved = fused(tensors) if "MoeHybrid" in config["architectures"][0] else tensors
    documents = {
        "config.json": config,
        "tokenizer.json": tokenizer or byte_tokenizer(),
        "tokenizer_config.json": {"chat_template": "{{ messages[0].content }}"},
    }
    files = {
        name: f"model-{index % shards}.safetensors" if shards > 1 else "model.safetensors"
        for index, name in enumerate(sorted(saved))
    }
    if shards > 1:
        documents["model.safetensors.index.json"] = {"weight_map": files}
    for file in set(files.values()):
        write_safetensors(folder / file, {n: saved[n] for n in files if files[n] == file}, dtype)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document), encoding="utf-8")
    return config, tensors


def rotary_frequencies(config, head):
    """The frequencies and the gain of the rotary embedding."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    theta = rope.get("rope_theta", config["rope_theta"])
    plain = theta ** -(np.arange(0, head, 2) / head)
    kind, factor = rope.get("rope_type", rope.get("type")), rope.get("factor", 1)
    trained = rope.get("original_max_position_embeddings")
    if kind == "llama3":
        low, high, waves = rope["low_freq_factor"], rope["high_freq_factor"], 2 * np.pi / plain
        smooth = (trained / waves - low) / (high - low)
        between = (1 - smooth) * plain / factor + smooth * plain
        bands = [waves < trained / high, waves > trained / low]
        return np.select(bands, [plain, plain / factor], between), 1
    if kind == "yarn":
        fast, slow = (head * np.log(trained / (2 * np.pi * n)) / 2 / np.log(theta) for n in (32, 1))
        start, end = max(np.floor(fast), 0), min(np.ceil(slow), head - 1)
        ramp = np.clip((np.arange(head // 2) - start) / (end - start), 0, 1)
        return plain * (1 - ramp + ramp / factor), 1 + 0.1 * np.log(factor)
    return plain / factor, 1


def reference_logits(config, tensors, tokens):
    """The last token's logits, from the tensors in their original layout."""
    heads, count = config["num_attention_heads"], len(tokens)
    head = config.get("head_dim", config["hidden_size"] // heads)
    frequencies, gain = rotary_frequencies(config, head)
    angles = np.tile(np.outer(np.arange(count), frequencies), 2)

    def norm(x, name):
        if f"{name}.weight" not in tensors:
            return x
        mean_square = (x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]
        return x / np.sqrt(mean_square) * tensors[f"{name}.weight"]

    def linear(x, name):
        return x.astype(np.float32) @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def by_head(x, name):
        split = norm(linear(x, f"{name}_proj").reshape(count, -1, head), f"{name}_norm")
        return np.repeat(split.swapaxes(0, 1), heads // split.shape[1], axis=0)

    def rotate(x):
        turned = np.concatenate([-x[..., head // 2 :], x[..., : head // 2]], -1)
        return gain * (x * np.cos(angles) + turned * np.sin(angles))

    x = tensors["model.embed_tokens.weight"][tokens] * config.get("embedding_multiplier", 1)
    layers, residual = config["num_hidden_layers"], config.get("residual_multiplier", 1)
    for index, rotates in enumerate(config.get("no_rope_layers", [1] * layers)):
        layer = f"model.layers.{index}."
        h = norm(x, f"{layer}input_layernorm")
        q, k, v = (by_head(h, f"{layer}self_attn.{part}") for part in "qkv")
        q, k = (rotate(q), rotate(k)) if rotates else (q, k)
        scores = q @ k.swapaxes(1, 2) * config.get("attention_multiplier", head**-0.5)
        scores = np.where(np.tri(count), scores, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + residual * linear(mixed, f"{layer}self_attn.o_proj")
        h = norm(x, f"{layer}post_attention_layernorm")
        gate, up = (linear(h, f"{layer}mlp.{part}_proj") for part in ("gate", "up"))
        x = x + residual * linear(gate * (1 + np.tanh(gate / 2)) / 2 * up, f"{layer}mlp.down_proj")
    output = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return linear(norm(x[-1], "model.norm"), output) / config.get("logits_scaling", 1)


def llama_logits(path, tokens):
    """The same from llama.cpp, which takes every parameter from the GGUF."""
    import llama_cpp

    threads = {"n_threads": 1, "n_threads_batch": 1}
    model = llama_cpp.Llama(str(path), n_ctx=128, logits_all=True, verbose=False, **threads)
    try:
        model.eval(tokens)
        return model.scores[len(tokens) - 1].copy()
    finally:
        model.close()


def split_gguf(whole, stem):
    """Write `whole` again in parts of ten tensors, and return their paths."""
    import gguf

    reader = gguf.GGUFReader(whole)
    writer = gguf.GGUFWriter(stem.with_suffix(".gguf"), "llama", split_max_tensors=10)
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture":
            writer.add_key_value(key, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sorted(stem.parent.glob(f"{stem.name}-0*.gguf"))
