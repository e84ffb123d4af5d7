"""freeze, run and grade."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.output import echo, echo_json, say
from harness.cli.read import print_runs

if TYPE_CHECKING:
    from harness.suite.model import Suite

_out_option = click.option(
    "--out", type=options.PATH, metavar="DIR", help="The run's folder (under results/)."
)


@click.command("freeze")
@options.suite_argument()
@click.option(
    "-m", "--model", "models", multiple=True, metavar="MODEL", help="Choose it in advance."
)
@click.option("-o", "--out", type=options.PATH, metavar="FILE", help="Where (under manifests/).")
@options.sign_option
@options.host_option
@options.json_option
def freeze_command(
    suite: Suite,
    models: tuple[str, ...],
    out: Path | None,
    sign: Path | None,
    host: str | None,
    as_json: bool,
) -> None:
    """Check a suite and write its manifest.

    The manifest's digest names the cases, instructions, schema, rules and settings. Publish it
    before you run a model, and nobody need take your word that they did not change afterwards.
    """
    from harness.api import freeze
    from harness.cli.progress import ProgressBar
    from harness.manifest import read_manifest

    path = freeze(suite, models, out=out, host=host, sign=sign, observer=ProgressBar())
    digest = read_manifest(path).digest
    if as_json:
        echo_json({"format": 1, "path": str(path), "digest": digest, "cases": len(suite.cases)})
    else:
        echo(f"{digest}  {path}")


@click.command("run")
@options.suite_argument(manifest=True)
@click.option("-m", "--model", "models", multiple=True, metavar="MODEL", help=options.MODEL_HELP)
@_out_option
@click.option("--resume", is_flag=True, help="Continue an unfinished run.")
@options.runtime_options
@options.min_score_option
@options.json_option
def run_command(
    suite: Suite | str,
    models: tuple[str, ...],
    out: Path | None,
    resume: bool,
    runtime: dict[str, Any],
    min_score: float | None,
    as_json: bool,
) -> None:
    """Run models on a suite, grade them and print the table.

    SUITE is a folder or a bundled name. Repeat -m for several models; each gets its own folder.
    Without -m, this runs the models that a manifest chose, or else a small demonstration model.
    """
    from harness.api import run_each
    from harness.cli.progress import ProgressBar

    runs, statuses = [], [0]
    with ProgressBar() as bar:
        for run, error in run_each(suite, models, out=out, resume=resume, observer=bar, **runtime):
            bar.stop()
            if error:
                say(f"Error: {error}")
                statuses.append(error.exit_status)
            if run and (not error or len(models) > 1):
                runs.append(run)
    if runs:
        statuses.append(print_runs(runs, as_json=as_json, min_score=min_score))
    raise SystemExit(max(statuses))


@click.command("grade")
@options.suite_argument(manifest=True)
@click.option(
    "--responses",
    required=True,
    type=options.PATH,
    metavar="FILE",
    help='JSON Lines of {"case": ID, "text": RAW_OUTPUT}.',
)
@click.option("--name", required=True, metavar="LABEL", help="What wrote them, for reports.")
@_out_option
@options.min_score_option
@options.json_option
def grade_command(
    suite: Suite | str,
    responses: Path,
    name: str,
    out: Path | None,
    min_score: float | None,
    as_json: bool,
) -> None:
    """Make a run from outputs that were produced elsewhere."""
    from harness.api import grade

    run = grade(suite, responses, name, out=out)
    raise SystemExit(print_runs([run], as_json=as_json, min_score=min_score))
