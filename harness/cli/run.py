"""freeze, run and grade."""

from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, echo_json, say
from harness.cli.read import print_runs

_RESPONSES = 'JSON Lines of {"case": ID, "text": OUTPUT}, or an earlier run.'


@click.command("freeze")
@options.suites("SUITE", nargs=1)
@options.models("Choose it in advance.")
@option("-o --out", "FILE", "Where (under manifests/). For --variant all, a folder.", PATH)
@flag("--seal", "Reveal no expected answer. The secret goes into the suite's folder.")
@flag("--stop-early", "Add the rule by which a sweep stops a level once its verdict is certain.")
@option("--margin", "RATE", "The margin of that verdict (0.05: 5 points).", float)
@options.sign
@options.host
@options.as_json
def freeze_command(as_json: bool, **given: Any) -> None:
    """Check a suite and write its manifest.

    The manifest's digest names the cases, instructions, schema, rules and settings. Publish it
    before you run a model, and nobody need take your word that they did not change afterwards.
    """
    from harness.api import freeze_each
    from harness.suite.manifest import read_manifest

    written = []
    for path in freeze_each(**given):
        made = read_manifest(path)
        entry = {"path": str(path), "digest": made.digest, "cases": len(made.cases)}
        written.append(entry | {"variant": made.variant, "sealed": made.sealed})
        if not as_json:
            echo(f"{made.digest}  {path}")
    if as_json:
        echo_json({"format": 1} | ({"manifests": written} if len(written) > 1 else written[0]))


@click.command("run")
@options.suites()
@options.models("FILE.gguf, hf:ORG/REPO:QUANT, FOLDER:QUANT, ollama:NAME or openai:NAME.")
@options.out
@flag("--resume", "Continue an unfinished run.")
@option("--reuse", "RUN", "Take its answers wherever the request is the same.", PATH, multiple=True)
@options.runtime
@options.min_score
@options.as_json
def run_command(min_score: dict[str | None, float], as_json: bool, **given: Any) -> None:
    """Run models on a suite, grade them and print the table.

    SUITE is a folder or a bundled name. Name several, or repeat -m for several models: each model
    is loaded once, and each run gets its own folder. Without -m, this runs the models that a
    manifest chose, or those of --reuse, or else a small demonstration model.
    """
    from harness.api import run_each
    from harness.cli.progress import ProgressBar

    runs, statuses, said = [], [0], None
    several = len(given["models"]) > 1 or len(given["suite"]) > 1
    with ProgressBar() as bar:
        for run, error in run_each(**given, progress=bar):
            bar.stop()
            if error and error is not said:  # a model that does not load fails every suite alike
                said = error
                say(f"Error: {error}")
                statuses.append(error.exit_status)
            if run and (not error or several):
                runs.append(run)
    if runs:
        statuses.append(print_runs(runs, as_json=as_json, min_score=min_score))
    raise SystemExit(max(statuses))


@click.command("grade")
@options.suite()
@option("--responses", "FILE|RUN", _RESPONSES, PATH, required=True)
@option("--name", "LABEL", "What wrote them, for reports. A run already has a name.")
@options.out
@options.min_score
@options.as_json
def grade_command(min_score: dict[str | None, float], as_json: bool, **given: Any) -> None:
    """Make a run with no model: from outputs produced elsewhere, or from an earlier run.

    An earlier run is graded under today's expected answers and rules. It must have been given
    every one of today's requests.
    """
    from harness.api import grade

    run = grade(**given)
    raise SystemExit(print_runs([run], as_json=as_json, min_score=min_score))
