"""verify."""

from pathlib import Path
from textwrap import fill

import click

from harness.cli import options
from harness.cli.output import echo, echo_json
from harness.errors import BadInput

_STATUSES = {"verified": 0, "failed": 1, "partial": 1, "incomplete": 3}
_HEADINGS = {
    "verified": "verified",
    "failed": "FAILED",
    "partial": "ONLY PARTLY CHECKED",
    "incomplete": "INCOMPLETE (no score)",
}


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--trust-code", is_flag=True, help="Run a rules.py that is not a bundled one.")
@click.option("--key", type=options.PATH, metavar="PUBLIC", help="Require a signature by this key.")
@click.option("--replay", is_flag=True, help="Also regenerate the answers and compare them.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Replay N random records.")
@click.option("-m", "--model", metavar="MODEL", help="Where the weights for a replay are.")
@options.threads_option
@options.host_option
@options.json_option
def verify_command(
    paths: tuple[Path, ...],
    trust_code: bool,
    key: Path | None,
    replay: bool,
    sample: int | None,
    model: str | None,
    threads: int | None,
    host: str | None,
    as_json: bool,
) -> None:
    """Check manifests, runs, bundles, or folders of them.

    Rebuilds every request, regrades the raw text, recounts the summary and lists every finding.
    It needs no model or network, unless you ask for a replay.
    """
    from harness.api import verify
    from harness.cli.progress import ProgressBar

    if (sample or model) and not replay:
        raise BadInput("--sample and -m apply to a replay. Add --replay.")
    results = [
        result
        for path in paths
        for result in verify(
            path,
            trust_code=trust_code,
            key=key,
            replay=replay,
            sample=sample,
            model=model,
            threads=threads,
            host=host,
            observer=ProgressBar(),
        )
    ]
    statuses = {_STATUSES[result.status] for result in results} - {0}
    if as_json:
        echo_json({"format": 1, "ok": not statuses, "results": [r.plain() for r in results]})
    else:
        for result in results:
            echo(f"{_HEADINGS[result.status]}  {result.kind} {result.path}")
            for line in (*result.findings, *(f"not checked: {u}" for u in result.unchecked)):
                echo(f"  - {line}")
            for note in result.notes:
                echo(f"  {note}")
        _echo_trusted([result.trusted for result in results if not result.findings])
        if not (statuses or replay) and any(result.kind == "run" for result in results):
            echo(
                "The files are consistent. Only --replay shows that the model wrote the text"
                + ("." if key else ", and only a signature shows who published it.")
            )
    raise SystemExit(min(statuses, default=0))


def _echo_trusted(listings: list[dict[str, list[str]]]) -> None:
    """Once for all results: runs differ little in this, and --json has each one's own."""
    files: dict[str, dict[str, None]] = {}
    for file, names in (entry for listing in listings for entry in listing.items()):
        files.setdefault(file, {}).update(dict.fromkeys(names))
    if files:
        echo("Taken on trust:")
    for file, fields in files.items():
        echo(
            fill(f"{file}: {', '.join(fields)}", 100, initial_indent="  ", subsequent_indent="    ")
        )
