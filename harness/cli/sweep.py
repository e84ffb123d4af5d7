"""sweep."""

from typing import Any

import click

from harness.cli import options
from harness.cli.options import flag, option
from harness.cli.output import echo_json, say

_ONE_SOURCE = "One source (hf:ORG/REPO, a safetensors folder, an F16 file), or each ready level."
_MARGIN = "How far a level's score may be from the reference's (0.05: 5 points)."


@click.command("sweep")
@options.suite()
@options.models(_ONE_SOURCE, required=True)
@option("--quant", "LEVELS", "The levels of one source (F16,Q8_0,Q4_K_M).")
@option("--margin", "RATE", _MARGIN, click.FloatRange(0.0001, 1, max_open=True), default=0.05)
@options.out
@flag("--resume", "Continue an unfinished sweep, or show one again.")
@options.runtime
@options.as_json
def sweep_command(quant: str | None, as_json: bool, **given: Any) -> None:
    """Measure what quantization costs on a suite.

    Runs one model at several levels and compares each with the most precise. Ends with the
    smallest one that is equivalent within the margin, or says that the suite is too small to tell.
    """
    from harness.api import open_run, sweep
    from harness.cli.progress import ProgressBar
    from harness.report.tables import caveat_blocks
    from harness.report.terminal import print_blocks
    from harness.sweep.document import CHART, read_sweep
    from harness.sweep.tables import sweep_blocks

    levels = None if quant is None else quant.replace(",", " ").split()
    with ProgressBar() as bar:
        folder = sweep(**given, levels=levels, observer=bar)
    result = read_sweep(folder)
    runs = [(level.name, open_run(folder / level.folder)) for level in result.levels]
    say(f"The sweep is in {folder}, with its chart as {CHART}.")
    if as_json:
        echo_json(result.plain())
    else:
        *tables, ending = sweep_blocks(result)
        print_blocks([*tables, *caveat_blocks(runs), ending])
