"""explore."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, say


@click.command("explore")
@options.paths("RUN...")
@option("-o --out", "FILE", "Write the page here, and not to the cache.", PATH)
@options.names
@flag("--no-open", "Only print the page's path.")
def explore_command(paths: tuple[Path, ...], no_open: bool, **given: Any) -> None:
    """Browse your own runs, case by case, in a web browser.

    RUN is a run, a sweep or a folder of them. The page is one file that only you can read. It may
    show sealed answers and local paths, so to share results, use publish.
    """
    from harness.api import explore

    echo(str(explore(paths, open=not no_open, **given)))
    say("This page is not for sharing: it may show sealed answers and local paths. Use publish.")
