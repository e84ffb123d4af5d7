"""What each cache type costs in portable arithmetic: tokens a second, and bytes for a token.

Run it from the repository's root as `python -m benchmarks.cache_types`.
"""

import random
from collections import defaultdict
from contextlib import closing
from statistics import median
from time import perf_counter
from typing import get_args

import click

from harness.backends.llama.arithmetic import portable
from harness.backends.llama.binding.context import Context
from harness.backends.llama.binding.model import silence, tensors_of
from harness.backends.llama.schedule.shapes import LONGEST_READ, TokenRun
from harness.base.generation import CacheType
from harness.weights import ModelSpec, resolve_weights

WRITTEN = 32


@click.command(help=__doc__)
@click.option("-m", "--model", required=True, help="In-process weights.")
@click.option("--tokens", type=click.IntRange(1), default=2048, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
def main(model, tokens, rounds, threads):
    silence()
    loaded = tensors_of(resolve_weights(ModelSpec.parse(model)).path, 0, portable=True)
    prompt = random.Random(0).choices(range(loaded.vocabulary_size), k=tokens)
    figures = defaultdict(list)
    for name in get_args(CacheType) * rounds:
        context = Context(loaded, tokens + WRITTEN, 1, threads, portable.load(), cache_type=name)
        with closing(context):
            figures[name].append(measured(context, prompt))
    click.echo("| cache | bytes for a token | reading, tokens/s | writing, tokens/s |")
    click.echo("|---|--:|--:|--:|")
    for name, rows in figures.items():
        cells = (f"{median(column):,.0f}" for column in zip(*rows, strict=True))
        click.echo(f"| `{name}` | {' | '.join(cells)} |")


def measured(context: Context, prompt: list[int]) -> tuple[float, float, float]:
    context.step([TokenRun(0, 0, prompt[:1])])  # the first use rearranges the weights
    context.clear()
    began = perf_counter()
    for start in range(0, len(prompt), LONGEST_READ):
        context.read(TokenRun(0, start, prompt[start : start + LONGEST_READ]))
    read, size = perf_counter(), context.state_bytes(0)
    for position in range(len(prompt), len(prompt) + WRITTEN):
        context.step([TokenRun(0, position, prompt[:1])])
    return size / len(prompt), len(prompt) / (read - began), WRITTEN / (perf_counter() - read)


if __name__ == "__main__":
    main()
