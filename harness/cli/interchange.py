"""export and import."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from harness.cli import options
from harness.cli.output import echo
from harness.cli.read import print_runs
from harness.errors import BadInput

if TYPE_CHECKING:
    from harness.suite.model import Suite


@click.command("export")
@click.option(
    "--to",
    required=True,
    type=click.Choice(["kaggle", "inspect", "eee"]),
    help="A Kaggle Benchmarks task, an Inspect log or an Every Eval Ever record.",
)
@click.option(
    "-o",
    "--out",
    required=True,
    type=options.PATH,
    metavar="PATH",
    help="The task's file, or the folder for a log or record.",
)
@click.option("--trust-code", is_flag=True, help="Run a run's rules.py that is not a bundled one.")
@options.suite_argument(loaded=False)
def export_command(
    suite: str,
    to: Literal["kaggle", "inspect", "eee"],
    out: Path,
    trust_code: bool,
    shape: dict[str, Any],
) -> None:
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


next(p for p in export_command.params if p.name == "suite").metavar = "SUITE|MANIFEST|RUN"


@click.command("import")
@options.suite_argument(manifest=True)
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@click.option("--name", metavar="LABEL", help="The model's name in reports (the file's own).")
@click.option("--out", type=options.PATH, metavar="DIR", help="The run's folder (under results/).")
@options.min_score_option
@options.json_option
def import_command(
    suite: Suite | str,
    files: tuple[Path, ...],
    name: str | None,
    out: Path | None,
    min_score: float | None,
    as_json: bool,
) -> None:
    """Make a run from Kaggle run files or Inspect logs.

    Each conversation is matched to a case by its prompt, and regraded. The run is marked as
    produced elsewhere, with its settings unconfirmed.
    """
    from harness.api import import_run
    from harness.cli.progress import ProgressBar

    observer = ProgressBar() if as_json else None  # the table shows the warnings itself
    run = import_run(suite, files, name=name, out=out, observer=observer)
    raise SystemExit(print_runs([run], as_json=as_json, min_score=min_score))
