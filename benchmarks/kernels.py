"""Time a wheel's portable kernels against ones compiled here with -march=native.

Run it from the repository's root as `python -m benchmarks.kernels`.
"""

import tempfile
import time
import zipfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from unittest.mock import patch

import click

from benchmarks.workloads import QUESTIONS, ask
from builder import engine, recipes, source
from builder.compiling import Workshop
from builder.targets import this_machine
from harness.backends.llama.arithmetic import portable
from harness.backends.llama.backend import LlamaBackend
from harness.base.generation import RuntimeOptions
from harness.core.digest import digest_file
from harness.native import carried
from harness.weights import ModelSpec, resolve_weights

# Each round's requests begin differently, so that no prefix is left from the round before.
WORK = {
    "read 250 tokens": lambda n: [ask(f"{n}.", " ".join(QUESTIONS[:18]), 1)],
    "write 24 tokens alone": lambda n: [ask(f"{n}.", QUESTIONS[2], 24)],
    "write 8 answers at once": lambda n: [ask(f"{n}.", q, 8) for q in QUESTIONS[:8]],
}


@click.command(help=__doc__)
@click.argument("wheel", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-m", "--model", required=True)
@click.option("--rounds", type=click.IntRange(1), default=21, show_default=True)
@click.option(
    "--source",
    "c_folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=recipes.KERNELS,
    help="The C of the native side, such as that of an earlier commit.",
)
def main(wheel, model, rounds, c_folder):
    weights = resolve_weights(ModelSpec.parse(model))
    instructions = carried.instruction_sets()[0]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        name = f"{engine.PLACE}/{instructions}/portable{this_machine().suffix}"
        prebuilt = Path(zipfile.ZipFile(wheel).extract(name, folder))
        backends = []
        for file in (prebuilt, _native(instructions, c_folder)):
            kernels = portable.Kernels(carried.Library(file, instructions, digest_file(file)))
            with patch.object(portable, "load", lambda kernels=kernels: kernels):
                backend = LlamaBackend(weights, RuntimeOptions(threads=1))
                backends.append(stack.enter_context(closing(backend)))
                assert backend.prepare([]).execution["kernel"] == instructions
        click.echo("| kernel | work | wheel s | native s | ratio |\n|---|---|--:|--:|--:|")
        for work, requests in WORK.items():
            # The first round allocates the cache.
            pairs = [_round(backends, requests(n), n % 2) for n in range(rounds + 1)][1:]
            ours, native = map(median, zip(*pairs, strict=True))
            ratio = median(first / second for first, second in pairs)
            click.echo(f"| {instructions} | {work} | {ours:.3f} | {native:.3f} | {ratio:.2f} |")


def _native(instructions, c_folder):
    """With the system's compiler, and with all that this processor has up to that vector width."""
    here = this_machine()
    library = recipes.portable(source.fetch(engine.work_folder()), here, instructions)
    flags = ["-march=native", *(["-mno-avx512f"] if instructions.startswith("avx2") else [])]
    flags += [] if instructions.endswith("vnni") else ["-mno-avx512vnni", "-mno-avxvnni"]
    flags = flags if here.machine == "x86_64" else ["-mcpu=native"]
    flags, headers = (*library.units[0].flags, *flags), tuple(sorted(c_folder.glob("*.h")))
    units = tuple(recipes.Unit((file,), flags, headers) for file in sorted(c_folder.glob("*.c")))
    (made,) = Workshop(here, engine.work_folder()).make([replace(library, units=units)]).values()
    return made


def _round(backends, requests, first):
    seconds, answers = [0.0, 0.0], [None, None]
    for side in (first, 1 - first):
        started = time.process_time()
        found = dict(backends[side].generate(requests))
        seconds[side] = time.process_time() - started
        answers[side] = {position: answer.logprobs for position, answer in found.items()}
    assert answers[0] == answers[1]
    return seconds


if __name__ == "__main__":
    main()
