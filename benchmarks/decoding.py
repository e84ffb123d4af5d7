"""Time equal work in portable arithmetic, llama.cpp, llama-server and ik_llama.cpp.

Run it from the repository's root as `python -m benchmarks.decoding`. docs/speed.md has the method.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from statistics import median

import click

from benchmarks.decoding_side import WORK
from benchmarks.engine import Timing, saved, schedule
from harness.base.errors import HarnessError
from harness.native.llama import ELSEWHERE
from harness.weights import ModelSpec, resolve_weights

OURS = ("portable", "portable-avx2")
# With no repacking, llama.cpp multiplies K-quants by its tiled kernels.
_SETTINGS = {
    "": {"flash": True, "repack": True},
    "-no-flash": {"flash": False, "repack": True},
    "-no-repack": {"flash": True, "repack": False},
    "-no-flash-no-repack": {"flash": False, "repack": False},
}
CONTESTANTS = dict.fromkeys(OURS, ("portable", {})) | {
    runtime + name: (runtime, settings)
    for runtime in ("llama.cpp", "ik")
    for name, settings in _SETTINGS.items()
}
CONTESTANTS |= {
    f"server{name}{cache}": ("server", settings | {"unified": bool(cache)})
    for name, settings in _SETTINGS.items()
    for cache in ("", "-unified")
}


@click.command(help=__doc__)
@click.option("-m", "--model", required=True, help="In-process weights, of 30,000 tokens or more.")
@click.option("-w", "--work", "works", multiple=True, type=click.Choice(list(WORK)))
@click.option("-c", "--contestant", "names", multiple=True, type=click.Choice(list(CONTESTANTS)))
@click.option("--rounds", type=click.IntRange(0), default=3, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
@click.option(
    "--ik",
    type=click.Path(exists=True, dir_okay=False),
    help="A Python that has ik-llama-cpp-python.",
)
@click.option(
    "--libllama",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A native build's libraries and llama-server, in place of the carried llama.cpp.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Each timing is appended here as JSON. Those that it already holds are not repeated.",
)
def main(model, works, names, rounds, threads, ik, libllama, out):
    names = list(names or CONTESTANTS)
    if rounds and not ik and any(name.startswith("ik") for name in names):
        raise click.UsageError("Give --ik, or choose other contestants with -c.")
    if rounds and not libllama and any(name.startswith("server") for name in names):
        raise click.UsageError("Give --libllama, or choose other contestants with -c.")
    try:
        weights = resolve_weights(ModelSpec.parse(model))
    except HarnessError as error:
        raise click.ClickException(str(error)) from None
    out.touch()
    trial = {"model": weights.name, "weights": weights.digest, "threads": threads}
    for number, name in schedule(names, rounds):
        turn = trial | {"round": number, "contestant": name}
        done = {timing["work"] for timing in saved(out, turn)}
        due = [work for work in works or WORK if work not in done]
        if name.startswith("server"):  # the bare calls are the harder peer for one prompt
            due = [work for work in due if WORK[work].prompts > 1]
        for _, alike in groupby(due, lambda work: WORK[work].prompts):
            found = _time(name, [str(weights.path), threads, list(alike)], ik, libllama)
            with out.open("a", encoding="utf-8") as file:
                for work, seconds in found.items():
                    print(json.dumps(turn | {"work": work, "seconds": seconds}), file=file)
            click.echo(f"round {number}, {name}: {found}", err=True)
    click.echo(table(saved(out, trial)))


def table(timings: list[Timing]) -> str:
    """Markdown. A ratio is a median over that of one of our kernels."""
    groups = defaultdict(list)
    for timing in timings:
        groups[timing["work"], timing["contestant"]].append(timing["seconds"])
    lines = [
        "| work | contestant | rounds | median s | range s | over portable | over portable-avx2 |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for work in WORK:
        ours = [groups[work, name] for name in OURS]
        for name in CONTESTANTS:
            if seconds := groups[work, name]:
                ratios = [f"{median(seconds) / median(own):.2f}x" if own else "" for own in ours]
                lines.append(
                    f"| {work} | {name} | {len(seconds)} | {median(seconds):.2f} "
                    f"| {min(seconds):.2f}-{max(seconds):.2f} | {' | '.join(ratios)} |"
                )
    return "\n".join(lines)


def _time(name: str, task: list, ik: str | None, libllama: str | None) -> dict[str, float]:
    runtime, settings = CONTESTANTS[name]
    environment = dict(os.environ)
    if name == "portable-avx2":
        environment["HARNESS_KERNEL"] = "avx2"
    if runtime == "llama.cpp" and libllama:
        environment[ELSEWHERE] = libllama
    if runtime == "server":
        settings = settings | {"program": str(Path(libllama, "llama-server"))}
    command = [ik if runtime == "ik" else sys.executable, "-m", "benchmarks.decoding_side"]
    command.append(json.dumps([runtime, settings, *task]))
    done = subprocess.run(command, env=environment, capture_output=True)
    if done.returncode:
        raise click.ClickException(
            f"{name} failed:\n{done.stderr.decode(errors='replace')[-2000:]}"
        )
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    main()
