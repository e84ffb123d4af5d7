"""verify, publish, export and import."""

from pathlib import Path
from typing import Any

import click

from harness.base.arguments import as_flags
from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, echo_json, in_flags, say
from harness.cli.read import print_runs

_TO = "A Kaggle Benchmarks task, an Inspect log, an Every Eval Ever record, or a plugin's."
_STATUSES = {"verified": 0, "failed": 1, "partial": 1, "incomplete": 3}


@click.command("verify")
@options.paths("PATH...")
@options.trust_code
@option("--key", "PUBLIC", "Require a signature by this key.", PATH)
@flag("--replay", "Also regenerate the answers and compare them.")
@flag("--allow-rounding", "Pass a replay that is only consistent.")
@option("--sample", "N", "Replay N random records.", options.COUNT)
@option("-m --model", "MODEL", "Weights for a replay, or a folder of them.", multiple=True)
@options.threads
@options.host
@options.details
@options.as_json
def verify_command(paths: tuple[Path, ...], details: bool, as_json: bool, **given: Any) -> None:
    """Check manifests, runs, bundles, or folders of them.

    Rebuilds every request, regrades the raw text, recounts the summary and lists every finding.
    It needs no model or network, unless you ask for a replay. With --details it names each run in
    a folder, and every field that is taken on trust.
    """
    from harness.api import verification_lines, verify

    results = verify(paths, **given)
    for result in results:
        result.findings = in_flags(result.findings)
        result.unchecked = list(map(as_flags, result.unchecked))
        result.notes = list(map(as_flags, result.notes))
    statuses = {_STATUSES[result.status] for result in results} - {0}
    if as_json:
        echo_json(ok=not statuses, results=[result.plain() for result in results])
    else:
        for line in verification_lines(results, details=details, signed=bool(given["key"])):
            echo(line)
    raise SystemExit(min(statuses, default=0))


@click.command("publish")
@options.paths("RUN...")
@option("-o --out", "DIR", "A new folder.", PATH, required=True)
@options.names
@options.sign
@options.trust_code
@flag("--allow-incomplete", "Show incomplete runs as unavailable.")
@options.allow
def publish_command(paths: tuple[Path, ...], out: Path, sign: Path | None, **given: Any) -> None:
    """Write evidence that a stranger can explore and verify.

    RUN is a run, a sweep or a folder of them. All are verified first. DIR gets the runs, a README,
    the explorer (index.html) and a checker (verify.py), and is ready for GitHub Pages. It makes
    each case public, with its expected answer, rationale and meta.
    """
    from harness.api import publish
    from harness.present.words import count, fraction
    from harness.publish.listing import FILE, Listing

    listing = Listing.load(publish(paths, out, sign=sign, **given) / FILE)
    for run in listing.left_out:
        result = fraction(run.score) if run.score else run.status
        who = f"{run.model} on version {run.version}" if run.version else run.model
        say(f"Left out, and listed as such: {who}, started {run.started}: {result}")
    echo(f"Published {count(len(listing.runs), 'run')} in {out}{', signed' if sign else ''}.")
    echo(f"Open {out / 'index.html'}")


@click.command("export")
@option("--to", "kaggle|inspect|eee", _TO, required=True)
@option("-o --out", "PATH", "The task's file, or a log's or record's folder.", PATH, required=True)
@options.trust_code
@options.allow
@click.argument("suite", metavar="SUITE|MANIFEST|RUN")
@options.shape
def export_command(suite: str, to: str, out: Path, **given: Any) -> None:
    """Write a suite or a run in another tool's format.

    \b
    harness export SUITE|MANIFEST --to kaggle -o task.py
    harness export RUN --to inspect -o logs
    harness export RUN --to eee -o store

    A run is exported only if it is complete and verifies. RUN may be a folder of runs.

    A Kaggle task holds the cases, the expected answers and the harness's own grader. It cannot
    carry shots, samplers other than the temperature, or a rules.py that imports the harness.
    Likelihood and perplexity cannot be exported. Before you submit an Every Eval Ever record, fill
    in its source_organization_name, evaluator_relationship and model_availability.
    """
    from harness.api import export

    echo(str(export(suite, to, out, **given)))


@click.command("import")
@options.suite
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@option("--name", "LABEL", "The model's name in reports (the file's own).")
@options.out
@options.min_score
@options.details
@options.as_json
def import_command(min_score: float | None, details: bool, as_json: bool, **given: Any) -> None:
    """Make a run from Kaggle run files or Inspect logs.

    Each conversation is matched to a case by its prompt, and regraded. The run is marked as
    produced elsewhere, with its settings unconfirmed.
    """
    from harness.api import import_run

    runs = [import_run(**given)]
    raise SystemExit(print_runs(runs, as_json=as_json, min_score=min_score, details=details))
