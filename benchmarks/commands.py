"""Time whole commands, and write the suite that the overhead and scale benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click

HARNESS = Path(sys.executable).with_name("harness")
INSTRUCTIONS = "Add the two amounts. Answer with the total, and whether it is even."
SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "integer"}, "even": {"type": "boolean"}},
    "required": ["total", "even"],
    "additionalProperties": False,
}
HEADER = "| median s | range s | CPU s | peak MiB |"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float


def cost_of(*command: object, folder: Path, env: dict[str, str] | None = None) -> Cost:
    """Run a command to its end, with start-up included. Needs Linux or macOS."""
    # An installed program has its bytecode, so it must be allowed to keep it.
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=inherited | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            tail = output.read()[-3000:].decode(errors="replace")
            raise click.ClickException(f"{command[0]} ended with {process.returncode}:\n{tail}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def median_seconds(costs: list[Cost]) -> float:
    return median(cost.seconds for cost in costs)


def cells(costs: list[Cost]) -> str:
    """The Markdown cells under HEADER."""
    seconds = [cost.seconds for cost in costs]
    return (
        f"| {median(seconds):.2f} | {min(seconds):.2f}-{max(seconds):.2f} "
        f"| {median(cost.cpu_seconds for cost in costs):.2f} "
        f"| {max(cost.mebibytes for cost in costs):.0f} |"
    )


def cases(count: int) -> Iterator[dict]:
    """Contrast pairs, each input different."""
    for number in range(count):
        first, second = divmod(number, 2)
        yield {
            "id": f"case-{number}",
            "pair": f"pair-{first}",
            "family": f"family-{first % 5}",
            "input": f"The invoice lists {first} cents for parts and {second} cents for labour.",
            "expected": {"total": first + second, "even": (first + second) % 2 == 0},
        }


def write_lines(path: Path, rows: Iterator[dict]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_suite(folder: Path, count: int) -> None:
    folder.mkdir(parents=True)
    (folder / "suite.toml").write_text('name = "sums"\n', encoding="utf-8")
    (folder / "instructions.md").write_text(INSTRUCTIONS, encoding="utf-8")
    (folder / "schema.json").write_text(json.dumps(SCHEMA), encoding="utf-8")
    write_lines(folder / "cases.jsonl", cases(count))
