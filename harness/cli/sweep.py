"""sweep."""

from typing import Any

import click

from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.options import flag, option
from harness.cli.output import echo_json, say

_ONE_SOURCE = "One source (hf:ORG/REPO, a safetensors folder, an F16 file), or each ready level."
_MARGIN = "How far a level's score may be from the reference's (0.05: 5 points)."


@click.command("sweep")
@options.suites()
@options.models(_ONE_SOURCE, required=True)
@option("--quant", "LEVELS", "The levels of one source (F16,Q8_0,Q4_K_M).")
@option("--margin", "RATE", _MARGIN, click.FloatRange(0.0001, 1, max_open=True), default=0.05)
@flag("--stop-early", "Stop each level as soon as its verdict is certain. It then has no score.")
@options.out
@flag("--resume", "Continue an unfinished sweep, or show one again.")
@options.runtime
@flag("--markdown", "Print the table for a model card.")
@options.as_json
def sweep_command(quant: str | None, markdown: bool, as_json: bool, **given: Any) -> None:
    """Measure what quantization costs on one suite or several.

    Runs one model at several levels and compares each with the most precise. Ends with the
    smallest one that is equivalent within the margin, or says that the suite is too small to tell.
    Several suites give one table of levels by suites.
    """
    from harness.api import open_run, sweep
    from harness.cli.progress import ProgressBar
    from harness.present.card import card_blocks, card_document
    from harness.present.markdown import markdown as as_markdown
    from harness.present.sweeps import sweep_blocks
    from harness.present.tables import caveat_blocks
    from harness.present.terminal import print_blocks
    from harness.sweep.check import with_extent
    from harness.sweep.document import CHART, read_sweep
    from harness.sweep.grids import sweep_grid, sweeps_card

    if markdown and as_json:
        raise BadInput("--json and --markdown contradict each other. Give one.")
    levels = None if quant is None else quant.replace(",", " ").split()
    with ProgressBar() as bar:
        folders = sweep(list(given.pop("suite")), **given, levels=levels, observer=bar)
    stored, several, runs = list(map(read_sweep, folders)), len(folders) > 1, []
    shown = list(map(with_extent, stored, folders))
    for folder, result in zip(folders, stored, strict=True):
        say(f"The sweep is in {folder}, with its chart as {CHART}.")
        where = f" on {result.title}" * several
        runs += [(level.name + where, open_run(folder / level.folder)) for level in result.levels]
    card = sweeps_card(shown)
    if as_json and several:
        echo_json(
            {"format": 1, "sweeps": [each.plain() for each in stored], "card": card_document(card)}
        )
    elif as_json:
        echo_json(stored[0].plain())
    elif markdown:
        click.echo(as_markdown([*card_blocks(card), *caveat_blocks(runs)]), nl=False)
    else:
        *tables, ending = card_blocks(card) if several else sweep_blocks(sweep_grid(shown[0]))
        print_blocks([*tables, *caveat_blocks(runs), ending])
