"""report, show, compare and review."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import Output, say
from harness.present.saving import PAGE, form_of

if TYPE_CHECKING:
    from harness.analysis.gates import Gates
    from harness.api import Run


def print_runs(runs: list[Run], *, as_json: bool, min_score: Gates, details: bool = False) -> int:
    """Print a brief report of runs that were just made, and return the exit status."""
    from harness.api import report

    Output("json" if as_json else "table").report(report(runs, brief=True, details=details))
    return _gate(runs, min_score)


@click.command("report")
@options.paths("RUN...")
@option("--by", "KEY", "Also by family, pair, id or a meta key.", multiple=True)
@options.details
@flag("--labels", "Every label's precision and recall, and every confusion.")
@flag("--card", "One table of models by suites, for a model card.")
@options.names
@options.max_size
@option("--html", "FILE", "Also write the explorer page.", PATH)
@options.allow
@options.min_score
@options.output
def report_command(
    paths: list[Path],
    html: Path | None,
    allow: list[str],
    min_score: Gates,
    output: Output,
    **given: Any,
) -> None:
    """Print scores, what they prove, and how the models failed.

    RUN is a run's folder, or a folder of them. Several runs give one table, with a row for each
    model: its first attempt, with its caveats as footnotes. -o writes that as .md, .tex or .csv,
    or draws it as .svg or .png. The picture of a sweep's folder is its chart. These are scanned for
    home paths and keys. With --details, the CSV also has the other attempts and earlier versions.
    """
    from harness.api import explorer, report

    page = html and Output(form_of(html, None, PAGE), html)
    given["details"] |= bool(output.file) and output.format == "table"  # it has no screen to fit
    output.report(found := report(paths, allow=allow, **given))
    if page:
        page.text(explorer(found.runs, paths, allow=allow))
    raise SystemExit(_gate(found.runs, min_score))


@click.command("show")
@click.argument("folder", metavar="RUN", type=PATH)
@click.argument("case", required=False)
@flag("--all everything", "List every case, not only failures.")
@options.output
def show_command(folder: Path, case: str | None, everything: bool, output: Output) -> None:
    """List a run's failures, or show one case in full.

    A case comes with its prompt, raw output and field differences, beside the other half of its
    pair. RUN may be a folder of runs.
    """
    from harness.api import show

    output.report(found := show(folder, case, everything=everything))
    raise SystemExit(_gate(found.runs, None))


@click.command("compare")
@click.argument("first", metavar="A", type=PATH)
@click.argument("second", metavar="[B]", type=PATH, required=False)
@option("--margin", "RATE", "The most that is still equivalent (0.05: 5 points).", default=0.05)
@flag("--unpaired", "Do not pair cases, even where they match.")
@flag("--pair-by-id", "Pair cases of one id, even where their content differs.")
@flag("--fail-if-worse", "Exit with 1 if the verdict on B is worse.")
@flag("--fail-on-flip", "Exit with 1 if any case went from right to wrong.")
@options.names
@options.allow
@options.output
def compare_command(first: Path, second: Path | None, output: Output, **given: Any) -> None:
    """Say whether run B is better than run A, worse, or equivalent.

    Where the cases are too few to tell, the verdict is inconclusive, with the number that would
    settle it. A folder that holds two runs stands for both, and the earlier one is A.

    Where A or B is a manifest or a suite, this lists what changed, with each change's erratum.
    """
    from harness.api import compare_report

    output.report(found := compare_report(first, second, **given))
    for failure in found.failures:
        say(f"Failed: {failure}")
    raise SystemExit(1 if found.failures else 0)


@click.command("review")
@options.paths("RUN...")
@flag("--all everything", "List every case, not only the first of each kind.")
@options.output
def review_command(paths: list[Path], everything: bool, output: Output) -> None:
    """Say which cases to look at, going by the runs of several models.

    It lists the cases where most models agree on an answer other than the expected one, those
    that all pass or all fail, and those that tell the models apart. Only answers to the latest
    version's prompts count, and of several variants those of base.
    """
    from harness.api import review_report

    output.report(review_report(paths, everything=everything))


def _gate(runs: Sequence[Run], min_score: Gates) -> int:
    """The exit status: 3 if a run is incomplete, 1 if one is below the gate."""
    from harness.analysis.gates import as_gates
    from harness.present.gates import shortfalls

    gates = as_gates(min_score)
    failures = list(shortfalls(runs, gates, "--min-score "))
    for failure in failures:
        say(f"Failed: {failure}")
    # A run that a sweep stopped is whole, but has no score that could pass a gate.
    if any(gates or run.info.status != "stopped" for run in runs if not run.has_figures):
        return 3
    return 1 if failures else 0
