"""export and import."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, option
from harness.cli.output import echo
from harness.cli.read import print_runs

_TO = "A Kaggle Benchmarks task, an Inspect log, an Every Eval Ever record, or a plugin's."


@click.command("export")
@option("--to", "kaggle|inspect|eee", _TO, required=True)
@option("-o --out", "PATH", "The task's file, or a log's or record's folder.", PATH, required=True)
@options.trust_code
@click.argument("suite", metavar="SUITE|MANIFEST|RUN")
@options.shape
def export_command(suite: str, to: str, out: Path, **given: Any) -> None:
    """Write a suite or a run in another tool's format.

    \b
    harness export SUITE|MANIFEST --to kaggle -o task.py
    harness export RUN --to inspect -o logs
    harness export RUN --to eee -o store

    A run is exported only if it is complete and verifies.
    """
    from harness.api import export

    echo(str(export(suite, to, out, **given)))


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

    run = import_run(**given)
    raise SystemExit(print_runs([run], as_json=as_json, min_score=min_score))
