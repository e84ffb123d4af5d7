"""Show how time and memory grow with the number of cases: freeze, grade, report and verify.

Run it from the repository's root as `python -m benchmarks.scale`.
"""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.commands import (
    HARNESS,
    HEADER,
    Cost,
    cases,
    cells,
    cost_of,
    median_seconds,
    write_lines,
    write_suite,
)

STEPS = {
    "freeze": "freeze suite -o manifest.json",
    "grade": "grade manifest.json --responses responses.jsonl --name model --out run",
    "report": "report run",
    "verify": "verify run",
}


@click.command(help=__doc__)
@click.option("--sizes", nargs=2, type=click.IntRange(2), default=(5000, 50_000), show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(sizes, rounds):
    costs: dict[tuple[str, int], list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        _measure(Path(scratch, "work"), 2)  # fills the bytecode cache
        for number in range(rounds):
            for size in sizes[:: -1 if number % 2 else 1]:
                for step, cost in _measure(Path(scratch, "work"), size).items():
                    costs[step, size].append(cost)
                    click.echo(f"round {number + 1}, {size} cases, {step}: {cost}", err=True)
    click.echo(f"| step | cases {HEADER} growth |\n|---|{'--:|' * 6}")
    for step in (*STEPS, "all"):
        for size in sizes:
            growth = median_seconds(costs[step, size]) / median_seconds(costs[step, sizes[0]])
            click.echo(f"| {step} | {size:,} {cells(costs[step, size])} {growth:.1f}x |")


def _measure(folder: Path, size: int) -> dict[str, Cost]:
    write_suite(folder / "suite", size)
    write_lines(folder / "responses.jsonl", _responses(size))
    costs = {step: cost_of(HARNESS, *line.split(), folder=folder) for step, line in STEPS.items()}
    score = json.loads((folder / "run" / "summary.json").read_bytes())["score"]
    assert (score["total"], score["passed"]) == (size, size - len(range(0, size, 5))), score
    shutil.rmtree(folder)
    steps = list(costs.values())
    costs["all"] = Cost(
        sum(step.seconds for step in steps),
        sum(step.cpu_seconds for step in steps),
        max(step.mebibytes for step in steps),
    )
    return costs


def _responses(size: int) -> Iterator[dict]:
    """One in ten is prose, and one in ten a wrong answer."""
    faults = {0: "The total is unclear.", 5: '{"total": -1, "even": false}'}
    for number, case in enumerate(cases(size)):
        yield {"case": case["id"], "text": faults.get(number % 10, json.dumps(case["expected"]))}


if __name__ == "__main__":
    main()
