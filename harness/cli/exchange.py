"""export and import."""

from pathlib import Path
from typing import Any

import click

from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.options import PATH, option
from harness.cli.output import echo
from harness.cli.read import print_runs

_TO = "A Kaggle Benchmarks task, an Inspect log or an Every Eval Ever record."


@click.command("export")
@click.option("--to", required=True, type=click.Choice(["kaggle", "inspect", "eee"]), help=_TO)
@option("-o --out", "PATH", "The task's file, or a log's or record's folder.", PATH, required=True)
@options.trust_code
@click.argument("suite", metavar="SUITE|MANIFEST|RUN")
@options.shape
def export_command(suite: str, to: Any, out: Path, trust_code: bool, **shape: Any) -> None:
    """Write a suite or a run in another tool's format.

    \b
    harness export SUITE|MANIFEST --to kaggle -o task.py
    harness export RUN --to inspect -o logs
    harness export RUN --to eee -o store

    A run is exported only if it is complete and verifies.
    """
    from harness.api import export_run, export_suite

    if to == "kaggle":
        if Path(suite, "run.json").exists():
            raise BadInput(f"A Kaggle task is made from a suite. Name {suite}/manifest.json.")
        echo(str(export_suite(suite, out, trust_code=trust_code, **shape)))
    elif any(shape.values()):
        raise BadInput("A run is frozen: it takes no --set, --param, --cases, --where or --limit.")
    else:
        echo(str(export_run(suite, to, out, trust_code=trust_code)))


@click.command("import")
@options.suite()
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@option("--name", "LABEL", "The model's name in reports (the file's own).")
@options.out
@options.min_score
@options.as_json
def import_command(min_score: float | None, as_json: bool, **given: Any) -> None:
    """Make a run from Kaggle run files or Inspect logs.

    Each conversation is matched to a case by its prompt, and regraded. The run is marked as
    produced elsewhere, with its settings unconfirmed.
    """
    from harness.api import import_run
    from harness.cli.progress import ProgressBar

    observer = ProgressBar() if as_json else None  # the table shows the warnings itself
    run = import_run(**given, observer=observer)
    raise SystemExit(print_runs([run], as_json=as_json, min_score=min_score))
