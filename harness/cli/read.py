"""report, show, compare and review."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.formats import Output, output_options
from harness.cli.options import PATH, flag, option
from harness.cli.output import say

if TYPE_CHECKING:
    from harness.analysis.gates import Gates
    from harness.api import Run
    from harness.present.blocks import Block


def print_runs(runs: list[Run], *, as_json: bool, min_score: Gates) -> int:
    """Print a brief report of runs that were just made, and return the exit status."""
    from harness.api import report
    from harness.present.attempts import attempt_blocks
    from harness.present.next_steps import next_steps
    from harness.present.overview import report_blocks

    found = report(runs)

    def brief(narrow: bool) -> Iterator[Block]:
        yield from report_blocks(runs, narrow=narrow, brief=True)
        yield from attempt_blocks(found.attempts)
        yield from next_steps(runs)

    Output("json" if as_json else "table").report(replace(found, blocks=brief))
    return _gate(runs, min_score)


@click.command("report")
@options.paths("RUN...")
@option("--by", "KEY", "Also by family, pair, id or a meta key.", multiple=True)
@flag("--labels", "Every label's precision and recall, and every confusion.")
@flag("--card", "One table of models by suites, for a model card.")
@option("--html", "FILE", "Also write the explorer page.", PATH)
@options.min_score
@output_options
def report_command(
    paths: list[Path], html: Path | None, min_score: Gates, output: Output, **given: Any
) -> None:
    """Print scores, what they prove, and how the models failed.

    RUN is a run's folder, or a folder of them. Runs of one manifest are ranked side by side, and
    the variants of a suite get one table.
    """
    from harness.api import explorer, report

    output.report(found := report(paths, **given))
    if html:
        Output("html", html).text(explorer(found.runs, paths))
    raise SystemExit(_gate(found.runs, min_score))


@click.command("show")
@click.argument("folder", metavar="RUN", type=PATH)
@click.argument("case", required=False)
@flag("--all everything", "List every case, not only failures.")
@output_options
def show_command(folder: Path, case: str | None, everything: bool, output: Output) -> None:
    """List a run's failures, or show one case in full.

    A case comes with its prompt, raw output and field differences, beside the other half of its
    pair.
    """
    from harness.api import show

    output.report(found := show(folder, case, everything=everything))
    raise SystemExit(_gate(found.runs, None))


@click.command("compare")
@click.argument("first", metavar="RUN_A", type=PATH)
@click.argument("second", metavar="RUN_B", type=PATH)
@option("--margin", "RATE", "The most that is still equivalent (0.05: 5 points).", default=0.05)
@flag("--unpaired", "Do not pair cases, even where they match.")
@flag("--pair-by-id", "Pair cases of one id, even where their content differs.")
@flag("--fail-if-worse", "Exit with 1 if the verdict on B is worse.")
@output_options
def compare_command(
    first: Path, second: Path, fail_if_worse: bool, output: Output, **given: Any
) -> None:
    """Say whether run B is better than run A, worse, or equivalent.

    Where the cases are too few to tell, the verdict is inconclusive, with the number that would
    settle it.
    """
    from harness.analysis.attempts import other_attempts
    from harness.api import Report, compare, open_run
    from harness.present.attempts import attempt_blocks
    from harness.present.comparison import comparison_blocks, comparison_row
    from harness.present.data import csv_text

    runs = open_run(first), open_run(second)
    found = compare(*runs, **given)

    def blocks(narrow: bool) -> Iterator[Block]:
        yield from comparison_blocks(*runs, found, narrow=narrow, unpaired=given["unpaired"])
        yield from attempt_blocks(other_attempts(runs))

    output.report(Report(runs, blocks, lambda: csv_text([comparison_row(found)]), found.model_dump))
    if fail_if_worse and found.verdict == "worse":
        say(f"Failed: {second} is worse than {first}.")
        raise SystemExit(1)


@click.command("review")
@options.paths("RUN...")
@flag("--all everything", "List every case, not only the first of each kind.")
@output_options
def review_command(paths: list[Path], everything: bool, output: Output) -> None:
    """Say which cases to look at, going by the runs of several models.

    It lists the cases where most models agree on an answer other than the expected one, those
    that all pass or all fail, and those that tell the models apart.
    """
    from harness.api import Report, open_runs, review
    from harness.present.data import csv_text
    from harness.present.review_text import caution, review_blocks, review_rows

    found = review(runs := open_runs(paths))
    suites = [suite.model_dump() | {"caution": caution(suite)} for suite in found.suites]
    folders = {run.info.id: str(run.folder) for run in runs}
    output.report(
        Report(
            runs,
            lambda _: review_blocks(found, runs, everything=everything),
            lambda: csv_text(review_rows(found), ["suite", "kind", "case"]),
            lambda: found.model_dump() | {"suites": suites, "folders": folders},
        )
    )


def _gate(runs: Sequence[Run], min_score: Gates) -> int:
    """The exit status: 3 if a run is incomplete, 1 if one is below the gate."""
    from harness.analysis.gates import as_gates
    from harness.present.gates import shortfalls

    gates = as_gates(min_score)
    failures = list(shortfalls(runs, gates, "--min-score "))
    for failure in failures:
        say(f"Failed: {failure}")
    # A run that a sweep stopped is whole, but has no score that could pass a gate.
    lacking = [run for run in runs if not run.has_figures]
    return (
        3 if any(gates or run.info.status != "stopped" for run in lacking) else int(bool(failures))
    )
