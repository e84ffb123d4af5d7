"""How far each arithmetic's log-probabilities lie from those of 64-bit floats, on the same weights.

Run it from the repository's root as `python -m benchmarks.accuracy`.

On SmolLM2-135M-Instruct:Q4_K_M with `--limit 1`, over the whole vocabulary at 98 positions, the
mean error was 0.002 nats in portable arithmetic, and 0.17 in llama.cpp's on a Skylake Xeon.
"""

from contextlib import closing
from pathlib import Path

import click
import gguf
import numpy as np

from benchmarks.workloads import WORKLOADS
from harness.backends.llama.backend import LlamaBackend
from harness.base.errors import HarnessError
from harness.base.generation import Request, RuntimeOptions
from harness.weights import ModelSpec, Weights, resolve_weights

ARITHMETICS = ("portable", "llama.cpp")


@click.command(help=__doc__)
@click.option("-m", "--model", required=True, help="In-process weights of the Llama architecture.")
@click.option("--limit", type=click.IntRange(1), default=4, help="Requests from each workload.")
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
def main(model, limit, threads):
    requests = [r for name in ("payments", "unrelated") for r in WORKLOADS[name]()[:limit]]
    try:
        figures = compare(resolve_weights(ModelSpec.parse(model)), requests, threads)
    except HarnessError as error:
        raise click.ClickException(str(error)) from None
    click.echo("| | positions | mean error | largest error | mean KL | same best token |")
    click.echo("|---|--:|--:|--:|--:|--:|")
    for name, row in figures.items():
        cells = "{positions} | {mean:.2g} | {largest:.2g} | {divergence:.2g} | {same_best}"
        click.echo(f"| {name} | {cells.format(**row)} |")


def compare(weights: Weights, requests: list[Request], threads: int) -> dict[str, dict[str, float]]:
    """Over every token of the vocabulary, at each position of portable arithmetic's answers."""
    found, answers = {}, None
    for arithmetic in ARITHMETICS:
        options = RuntimeOptions(threads=threads, arithmetic=arithmetic)
        with closing(LlamaBackend(weights, options)) as backend:
            answers = answers or [g.tokens for _, g in sorted(backend.generate(requests))]
            pairs = list(zip(requests, answers, strict=True))
            found[arithmetic] = np.array([row for p in pairs for row in backend.distributions(*p)])
            texts = [(backend.prompt_tokens(request), answer) for request, answer in pairs]
    exact = reference(weights.path, texts)
    return {
        name: {
            "positions": len(rows),
            "mean": abs(rows - exact).mean(),
            "largest": abs(rows - exact).max(),
            "divergence": (np.exp(exact) * (exact - _normalized(rows))).sum(axis=1).mean(),
            "same_best": (rows.argmax(axis=1) == exact.argmax(axis=1)).sum(),
        }
        for name, rows in found.items()
    }


def reference(path: Path, texts: list[tuple[list[int], list[int]]]) -> np.ndarray:
    """Log-probabilities at each token of each (prompt, answer), with nothing held in fewer bits."""
    file = gguf.GGUFReader(path)
    tensors = {tensor.name: tensor for tensor in file.tensors}
    unusual = any(name.endswith(".bias") or "rope_freqs" in name for name in tensors)
    if (
        "llama.block_count" not in file.fields
        or "llama.rope.scaling.type" in file.fields
        or unusual
    ):
        raise click.ClickException("The reference knows only Llama, with no bias or RoPE scaling.")

    def setting(key):
        return file.fields[f"llama.{key}"].contents()

    def weights(name):
        tensor = tensors[f"{name}.weight"]
        return gguf.dequantize(tensor.data, tensor.tensor_type).astype(float)

    def norm(x, name):
        mean = (x * x).mean(axis=1, keepdims=True)
        return x / np.sqrt(mean + setting("attention.layer_norm_rms_epsilon")) * weights(name)

    fed = [[*prompt, *answer[:-1]] for prompt, answer in texts]
    ends = np.cumsum([len(tokens) for tokens in fed])
    x = weights("token_embd")[np.concatenate(fed)]
    for layer in (f"blk.{n}." for n in range(setting("block_count"))):
        inputs = norm(x, layer + "attn_norm")
        q, k, v = (np.split(inputs @ weights(f"{layer}attn_{n}").T, ends[:-1]) for n in "qkv")
        shape = setting("attention.head_count"), setting("rope.freq_base")
        mixed = np.concatenate([_attention(*text, *shape) for text in zip(q, k, v, strict=True)])
        x = x + mixed @ weights(layer + "attn_output").T
        inputs = norm(x, layer + "ffn_norm")
        gate, up = (inputs @ weights(layer + name).T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate * np.exp(-np.logaddexp(0, -gate)) * up) @ weights(layer + "ffn_down").T
    x = np.concatenate([x[end - len(a) : end] for end, (_, a) in zip(ends, texts, strict=True)])
    output = weights("output" if "output.weight" in tensors else "token_embd")
    return _normalized(norm(x, "output_norm") @ output.T)


def _attention(q, k, v, heads, base):
    length, width = len(q), q.shape[1] // heads
    turns = np.exp(1j * np.outer(range(length), base ** (-np.arange(0, width, 2) / width)))
    q, k, v = (array.reshape(length, -1, width) for array in (q, k, v))
    q, k = ((array.view(complex) * turns[:, None]).view(float) for array in (q, k))
    q, k, v = (np.repeat(a, heads // a.shape[1], axis=1).swapaxes(0, 1) for a in (q, k, v))
    scores = q @ k.swapaxes(1, 2) / np.sqrt(width)
    shares = np.exp(_normalized(np.where(np.tri(length), scores, -np.inf)))
    return (shares @ v).swapaxes(0, 1).reshape(length, -1)


def _normalized(logits):
    shifted = logits - logits.max(axis=-1, keepdims=True).astype(float)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


if __name__ == "__main__":
    main()
