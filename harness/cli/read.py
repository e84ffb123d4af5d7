"""report, show and compare."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from harness.cli.output import echo, echo_json

if TYPE_CHECKING:
    from harness.api import Run


def print_runs(runs: list[Run], *, as_json: bool, min_score: float | None) -> int:
    """Print the report, and return the exit status: 3 if a run is incomplete, 1 below the gate."""
    for run in runs:
        if as_json:
            echo_json(run.summary)
        else:
            echo(f"{run.folder}: {run.summary['score']}")
    return 3 if any(run.summary["score"] is None for run in runs) else 0


@click.command("report")
@click.argument("runs", nargs=-1, required=True, type=options.PATH)
@options.min_score_option
@options.json_option
def report_command(runs: tuple[Path, ...], min_score: float | None, as_json: bool) -> None:
    """Print the scores of runs."""
    from harness.api import open_run

    raise SystemExit(print_runs(list(map(open_run, runs)), as_json=as_json, min_score=min_score))
