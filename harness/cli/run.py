"""run, grade and sweep."""

from contextlib import closing
from typing import Any

import click

from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import Output, say
from harness.cli.read import print_runs

_RESPONSES = 'JSON Lines of {"case": ID, "text": OUTPUT}, a run, or a folder of runs (results/).'
_ONE_SOURCE = (
    "[LABEL=]MODEL: a ready level; a folder or hf:ORG/REPO of GGUFs; or a source to quantize."
)
_MARGIN = "How far a level's score may be from the reference's (0.05: 5 points)."


@click.command("run")
@options.suites()
@options.models("FILE.gguf, hf:ORG/REPO:QUANT, FOLDER:QUANT, ollama:NAME or openai:NAME.")
@options.out
@flag("--resume", "Continue an unfinished run.")
@option("--reuse", "RUN", "Take its answers wherever the request is the same.", PATH, multiple=True)
@options.imatrix
@options.runtime
@options.min_score
@options.details
@options.as_json
def run_command(
    min_score: dict[str | None, float], details: bool, as_json: bool, **given: Any
) -> None:
    """Run models on a suite, grade them and print the table.

    SUITE is a folder or a bundled name. Name several, or repeat -m for several models: each model
    is loaded once, and each run gets its own folder. Without -m, this runs the models that a
    manifest chose, or those of --reuse, or else a small demonstration model.

    A run goes to results/SUITE/MODEL-TIME. With --out it goes to DIR/SUITE/VARIANT/MODEL, without
    each level of which there is only one. A folder of runs takes further ones.
    """
    from harness.api import run_each
    from harness.cli.progress import ProgressBar

    runs, statuses, said = [], [0], None
    several = len(given["models"]) > 1 or len(given["suite"]) > 1
    with closing(ProgressBar()) as bar:
        for run, error in run_each(**given, progress=bar):
            bar.close()
            if error and error is not said:  # a model that does not load fails every suite alike
                said = error
                say(f"Error: {error}")
                statuses.append(error.exit_status)
            if run and (not error or several):
                runs.append(run)
    if runs:
        statuses.append(print_runs(runs, as_json=as_json, min_score=min_score, details=details))
    raise SystemExit(max(statuses))


@click.command("grade")
@options.suite
@option("--responses", "FILE|RUN", _RESPONSES, PATH)
@option("--name", "LABEL", "What wrote them, for reports. A run already has a name.")
@options.out
@options.min_score
@options.details
@options.as_json
def grade_command(
    min_score: dict[str | None, float], details: bool, as_json: bool, **given: Any
) -> None:
    """Make a run with no model: from outputs produced elsewhere, or from earlier runs.

    After you correct a suite, this grades each model's stored answers under today's expected
    answers and rules. A reworded or new case needs the model: see `run --reuse`.
    """
    from harness.api import grade_each

    runs = grade_each(**given)
    raise SystemExit(print_runs(runs, as_json=as_json, min_score=min_score, details=details))


@click.command("sweep")
@options.suites()
@options.models(_ONE_SOURCE, required=True)
@option("--quant levels", "LEVELS", "The levels of one source (F16,Q8_0,Q4_K_M).")
@options.imatrix
@option("--kl-tokens", "N", "How many tokens of each suite KL covers.", options.COUNT)
@option("--margin", "RATE", _MARGIN, click.FloatRange(0.0001, 1, max_open=True), default=0.05)
@flag("--stop-early", "Stop each level as soon as its verdict is certain. It then has no score.")
@options.out
@flag("--resume", "Continue a sweep, or add to it the levels and suites that it lacks.")
@option("--reuse", "SWEEP", "Take its runs, and run only the levels and suites that are new.", PATH)
@options.max_size
@options.runtime
@flag("--markdown", "Print the table for a model card.")
@options.allow
@options.as_json
def sweep_command(markdown: bool, as_json: bool, allow: list[str], **given: Any) -> None:
    """Measure what quantization costs on one suite or several.

    Runs one model at several levels and compares each with the most precise. Ends with the
    smallest one that loses no more than the margin, or says that the suite is too small to tell.
    Several suites give one table of levels by suites. To give one of them a sample or settings of
    its own, freeze it with those and name its manifest.

    The levels that it can make are F32, F16, BF16, Q8_0, Q6_K, Q5_K_M, Q5_K_S, Q5_1, Q5_0, Q4_K_M,
    Q4_K_S, Q4_1, Q4_0, IQ4_NL, IQ4_XS, Q3_K_L, Q3_K_M, Q3_K_S, IQ3_M, IQ3_S and Q2_K. With
    --imatrix it also makes IQ3_XS, IQ3_XXS, Q2_K_S, IQ2_M, IQ2_S, IQ2_XS and IQ2_XXS. Every level
    below Q8_0 then gets the matrix, unless you spell some as LEVEL+imatrix.
    """
    from harness.api import sweep, sweep_report
    from harness.cli.progress import ProgressBar
    from harness.sweep.document import CHART

    if markdown and as_json:
        raise BadInput("--json and --markdown contradict each other. Give one.")
    with closing(ProgressBar()) as bar:
        folders = sweep(**given, progress=bar)
    for folder in folders:
        say(f"The sweep is in {folder}, with its chart as {CHART}.")
    found = sweep_report(folders, max_size=given["max_size"], allow=allow)
    Output("json" if as_json else "markdown" if markdown else "table").report(found)
