"""sweep."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.output import echo_json, say

if TYPE_CHECKING:
    from harness.suite.model import Suite


@click.command("sweep")
@options.suite_argument(manifest=True)
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    required=True,
    metavar="MODEL",
    help="One source (hf:ORG/REPO, a safetensors folder, an F16 file), or each ready level.",
)
@click.option("--quant", metavar="LEVELS", help="The levels of one source (F16,Q8_0,Q4_K_M).")
@click.option(
    "--margin",
    type=click.FloatRange(0.0001, 1, max_open=True),
    default=0.05,
    metavar="RATE",
    help="How far a level's score may be from the reference's (0.05: 5 points).",
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Its folder (under results/).")
@click.option("--resume", is_flag=True, help="Continue an unfinished sweep, or show one again.")
@options.runtime_options
@options.json_option
def sweep_command(
    suite: Suite | str,
    models: tuple[str, ...],
    quant: str | None,
    margin: float,
    out: Path | None,
    resume: bool,
    runtime: dict[str, Any],
    as_json: bool,
) -> None:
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
        folder = sweep(
            suite, models, levels, margin=margin, out=out, resume=resume, observer=bar, **runtime
        )
    result = read_sweep(folder)
    runs = [(level.name, open_run(folder / level.folder)) for level in result.levels]
    say(f"The sweep is in {folder}, with its chart as {CHART}.")
    if as_json:
        echo_json(result.plain())
    else:
        *tables, ending = sweep_blocks(result)
        print_blocks([*tables, *caveat_blocks(runs), ending])
