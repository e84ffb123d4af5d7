"""sweep."""

from typing import Any

import click

from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.formats import Output
from harness.cli.options import flag, option
from harness.cli.output import say

_ONE_SOURCE = "One source (hf:ORG/REPO, a safetensors folder, an F16 file), or each ready level."
_MARGIN = "How far a level's score may be from the reference's (0.05: 5 points)."


@click.command("sweep")
@options.suites()
@options.models(_ONE_SOURCE, required=True)
@option("--quant levels", "LEVELS", "The levels of one source (F16,Q8_0,Q4_K_M).")
@option("--margin", "RATE", _MARGIN, click.FloatRange(0.0001, 1, max_open=True), default=0.05)
@flag("--stop-early", "Stop each level as soon as its verdict is certain. It then has no score.")
@options.out
@flag("--resume", "Continue an unfinished sweep, or show one again.")
@options.runtime
@flag("--markdown", "Print the table for a model card.")
@options.as_json
def sweep_command(markdown: bool, as_json: bool, **given: Any) -> None:
    """Measure what quantization costs on one suite or several.

    Runs one model at several levels and compares each with the most precise. Ends with the
    smallest one that is equivalent within the margin, or says that the suite is too small to tell.
    Several suites give one table of levels by suites.
    """
    from harness.api import sweep, sweep_report
    from harness.cli.progress import ProgressBar
    from harness.sweep.document import CHART

    if markdown and as_json:
        raise BadInput("--json and --markdown contradict each other. Give one.")
    with ProgressBar() as bar:
        folders = sweep(list(given.pop("suite")), **given, progress=bar)
    for folder in folders:
        say(f"The sweep is in {folder}, with its chart as {CHART}.")
    Output("json" if as_json else "markdown" if markdown else "table").report(sweep_report(folders))
