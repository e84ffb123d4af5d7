"""publish."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, say


@click.command("publish")
@options.paths("RUN...")
@option("-o --out", "DIR", "A new folder.", PATH, required=True)
@options.sign
@options.trust_code
@flag("--allow-incomplete", "Show incomplete runs as unavailable.")
@option("--allow", "TEXT", "A home path or key that starts so may be public.", multiple=True)
def publish_command(paths: tuple[Path, ...], out: Path, sign: Path | None, **given: Any) -> None:
    """Write evidence that a stranger can explore and verify.

    RUN is a run, a sweep or a folder of them. All are verified first. DIR gets the runs, a README,
    the explorer (index.html) and a checker (verify.py), and is ready for GitHub Pages.
    """
    from harness.api import publish
    from harness.present.words import count, fraction
    from harness.publish.listing import FILE, Listing

    listing = Listing.load(publish(paths, out, sign=sign, **given) / FILE)
    for run in listing.left_out:
        result = fraction(run.score) if run.score else run.status
        say(f"Left out, and listed as such: {run.model}, started {run.started}: {result}")
    echo(f"Published {count(len(listing.runs), 'run')} in {out}{', signed' if sign else ''}.")
    echo(f"Open {out / 'index.html'}")
