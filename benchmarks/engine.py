"""Time the in-process engine against other ways to run the same GGUF on the same requests.

Run it from the repository's root as `python -m benchmarks.engine`. For each timing the runtime
starts in a new process and first answers one unrelated request. Decoding is greedy. The floor
prices each distinct prompt token and each output token at llama-bench's rate on a prompt of 512.
"""

import json
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.contestants import CONTESTANTS, Bench, distinct_prompt_tokens, prompt_rate
from benchmarks.workloads import WORKLOADS, ask
from harness.backends.llama.binding import LLAMA
from harness.base.errors import HarnessError
from harness.base.generation import Request
from harness.weights import ModelSpec, resolve_weights

FLOOR = "floor"
_PROGRAM = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
_TRIAL = ("model", "weights", "workload", "cases", "threads", "clock")
_CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

Timing = dict[str, Any]


@click.command(help=__doc__)
@click.option("-m", "--model", required=True, help="In-process weights with a ChatML template.")
@click.option("-w", "--workload", "workloads", multiple=True, type=click.Choice(list(WORKLOADS)))
@click.option(
    "-c", "--contestant", "names", multiple=True, type=click.Choice([*CONTESTANTS, FLOOR])
)
@click.option("--rounds", type=click.IntRange(0), default=3, show_default=True)
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
@click.option("--limit", type=click.IntRange(1), help="Only the first N requests of a workload.")
@click.option(
    "--clock",
    type=click.Choice(list(_CLOCKS)),
    default="wall",
    help="cpu, with one thread, compares the two arithmetics on a machine that has other work.",
)
@click.option("--llama-server", type=_PROGRAM, help="A native build, for the server-* contestants.")
@click.option("--llama-bench", type=_PROGRAM, help="A native build, for the floor.")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Each timing is appended here as JSON. Those that it already holds are not repeated.",
)
def main(model, workloads, names, rounds, threads, limit, clock, llama_server, llama_bench, out):
    names = list(names or [*CONTESTANTS, FLOOR])
    if clock == "cpu" and (threads > 1 or not all(name.startswith("harness") for name in names)):
        raise click.UsageError("--clock cpu needs --threads 1, and only the harness contestants.")
    if rounds and not llama_server and any(name.startswith("server") for name in names):
        raise click.UsageError("Give --llama-server, or choose other contestants with -c.")
    if rounds and not llama_bench and FLOOR in names:
        raise click.UsageError("Give --llama-bench, or leave the floor out by choosing with -c.")
    if rounds and LLAMA.carried and "chat-call" in names:
        # The carried library's samplers, which the engine never calls, are not optimized.
        raise click.UsageError("chat-call needs your own llama-cpp-python. Choose others with -c.")
    try:
        weights = resolve_weights(ModelSpec.parse(model))
    except HarnessError as error:
        raise click.ClickException(str(error)) from None
    out.touch()
    for workload in workloads or WORKLOADS:
        requests = WORKLOADS[workload]()[:limit]
        values = (weights.name, weights.digest, workload, len(requests), threads, clock)
        trial = dict(zip(_TRIAL, values, strict=True))
        done = {(timing["round"], timing["contestant"]) for timing in saved(out, trial)}
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(weights, threads, requests[0].context, llama_server, Path(scratch))
            for number, name in schedule(names, rounds):
                if (number, name) in done:
                    continue
                if name == FLOOR:
                    result = {
                        "prompt_rate": round(prompt_rate(llama_bench, bench), 2),
                        "distinct_tokens": distinct_prompt_tokens(weights, requests),
                    }
                else:
                    # OpenMP threads that an earlier contestant left behind would slow this one.
                    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                        result = fresh.submit(_time, name, bench, requests, clock).result()
                with out.open("a", encoding="utf-8") as file:
                    print(
                        json.dumps(trial | {"round": number, "contestant": name} | result),
                        file=file,
                    )
                _say(f"{workload}, round {number}, {name}: {result}")
        click.echo(f"\n{weights.name}, {workload}: {len(requests)} requests, {threads} threads\n")
        click.echo(table(saved(out, trial)))


def schedule(names: list[str], rounds: int) -> list[tuple[int, str]]:
    """Each round starts further along the list, so that no contestant always runs first."""
    starts = [number * len(names) // rounds for number in range(rounds)]
    return [
        (n, name) for n, start in enumerate(starts, 1) for name in names[start:] + names[:start]
    ]


def table(timings: list[Timing]) -> str:
    """Markdown. A ratio is a median over harness's median."""
    groups: dict[str, list[Timing]] = defaultdict(list)
    for timing in timings:
        groups[timing["contestant"]].append(timing)
    floors = groups.pop(FLOOR, [])
    if ours := groups.get("harness"):
        tokens = median(timing["output_tokens"] for timing in ours)
        groups[FLOOR] = [
            {"seconds": (f["distinct_tokens"] + tokens) / f["prompt_rate"], "output_tokens": tokens}
            for f in floors
        ]
    lines = [
        "| | rounds | median s | range s | output tokens | ratio |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name in filter(groups.get, [*CONTESTANTS, FLOOR]):
        seconds = [timing["seconds"] for timing in groups[name]]
        counts = sorted(round(timing["output_tokens"]) for timing in groups[name])
        written = "-".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        ratio = ""
        if ours:
            times = median(seconds) / median(timing["seconds"] for timing in ours)
            ratio = f"harness takes {1 / times:.2f}x" if name == FLOOR else f"{times:.2f}x"
        lines.append(
            f"| {name} | {len(seconds)} | {median(seconds):.1f} "
            f"| {min(seconds):.1f}-{max(seconds):.1f} | {written} | {ratio} |"
        )
    return "\n".join(lines)


def _time(name: str, bench: Bench, requests: list[Request], clock: str) -> Timing:
    with CONTESTANTS[name](bench) as answer:
        # Loads the model and any tables for grammars. It shares no text or schema with the work.
        schema = requests[0].answer_schema and {"type": "object"}
        warm_up = ask("Count.", "One, two,", 2, bench.context)
        answer([warm_up.model_copy(update={"answer_schema": schema})])
        started = _CLOCKS[clock]()
        tokens = answer(requests)
        return {"seconds": round(_CLOCKS[clock]() - started, 3), "output_tokens": tokens}


def saved(out: Path, trial: Timing) -> list[Timing]:
    timings = map(json.loads, out.read_text("utf-8").splitlines())
    return [timing for timing in timings if trial.items() <= timing.items()]


def _say(message: str) -> None:
    click.echo(message, err=True)


if __name__ == "__main__":
    main()
