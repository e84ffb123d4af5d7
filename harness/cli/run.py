"""freeze, run and grade."""

from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, echo_json, say
from harness.cli.read import print_runs


@click.command("freeze")
@options.suite("SUITE")
@options.models("Choose it in advance.")
@option("-o --out", "FILE", "Where (under manifests/).", PATH)
@options.sign
@options.host
@options.as_json
def freeze_command(as_json: bool, **given: Any) -> None:
    """Check a suite and write its manifest.

    The manifest's digest names the cases, instructions, schema, rules and settings. Publish it
    before you run a model, and nobody need take your word that they did not change afterwards.
    """
    from harness.api import freeze
    from harness.cli.progress import ProgressBar
    from harness.manifest import read_manifest

    made = read_manifest(path := freeze(**given, observer=ProgressBar()))
    if as_json:
        echo_json({"format": 1, "path": str(path), "digest": made.digest, "cases": len(made.cases)})
    else:
        echo(f"{made.digest}  {path}")


@click.command("run")
@options.suite()
@options.models("FILE.gguf, hf:ORG/REPO:QUANT, FOLDER:QUANT, ollama:NAME or openai:NAME.")
@options.out
@flag("--resume", "Continue an unfinished run.")
@options.runtime
@options.min_score
@options.as_json
def run_command(min_score: float | None, as_json: bool, **given: Any) -> None:
    """Run models on a suite, grade them and print the table.

    SUITE is a folder or a bundled name. Repeat -m for several models; each gets its own folder.
    Without -m, this runs the models that a manifest chose, or else a small demonstration model.
    """
    from harness.api import run_each
    from harness.cli.progress import ProgressBar

    runs, statuses = [], [0]
    with ProgressBar() as bar:
        for run, error in run_each(**given, observer=bar):
            bar.stop()
            if error:
                say(f"Error: {error}")
                statuses.append(error.exit_status)
            if run and (not error or len(given["models"]) > 1):
                runs.append(run)
    if runs:
        statuses.append(print_runs(runs, as_json=as_json, min_score=min_score))
    raise SystemExit(max(statuses))


@click.command("grade")
@options.suite()
@option("--responses", "FILE", 'JSON Lines of {"case": ID, "text": OUTPUT}.', PATH, required=True)
@option("--name", "LABEL", "What wrote them, for reports.", required=True)
@options.out
@options.min_score
@options.as_json
def grade_command(min_score: float | None, as_json: bool, **given: Any) -> None:
    """Make a run from outputs that were produced elsewhere."""
    from harness.api import grade

    raise SystemExit(print_runs([grade(**given)], as_json=as_json, min_score=min_score))
