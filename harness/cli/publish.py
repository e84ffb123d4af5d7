"""publish."""

from pathlib import Path

import click

from harness.cli import options
from harness.cli.output import echo, say


@click.command("publish")
@click.argument("paths", metavar="RUN...", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--out", required=True, type=options.PATH, metavar="DIR", help="A new folder.")
@options.sign_option
@click.option("--trust-code", is_flag=True, help="Run a rules.py that is not a bundled one.")
@click.option("--allow-incomplete", is_flag=True, help="Show incomplete runs as unavailable.")
@click.option(
    "--allow",
    multiple=True,
    metavar="TEXT",
    help="A home path or key that starts with TEXT is meant to be public.",
)
def publish_command(
    paths: tuple[Path, ...],
    out: Path,
    sign: Path | None,
    trust_code: bool,
    allow_incomplete: bool,
    allow: tuple[str, ...],
) -> None:
    """Write evidence that a stranger can explore and verify.

    RUN is a run, a sweep or a folder of them. All are verified first. DIR gets the runs, a README,
    the explorer (index.html) and a checker (verify.py), and is ready for GitHub Pages.
    """
    from harness.api import publish
    from harness.publish.listing import read_listing
    from harness.report.words import count, fraction

    publish(
        paths, out, sign=sign, trust_code=trust_code, allow_incomplete=allow_incomplete, allow=allow
    )
    listing = read_listing(out)
    for run in listing.left_out:
        result = fraction(run.score) if run.score else run.status
        say(f"Left out, and listed as such: {run.model}, started {run.started}: {result}")
    echo(f"Published {count(len(listing.runs), 'run')} in {out}{', signed' if sign else ''}.")
    echo(f"Open {out / 'index.html'}")
