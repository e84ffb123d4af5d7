"""verify."""

from pathlib import Path
from textwrap import fill
from typing import Any

import click

from harness.base.arguments import as_flags
from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, echo_json, in_flags

_STATUSES = {"verified": 0, "failed": 1, "partial": 1, "incomplete": 3}
_HEADINGS = {
    "verified": "verified",
    "failed": "FAILED",
    "partial": "ONLY PARTLY CHECKED",
    "incomplete": "INCOMPLETE (no score)",
}


@click.command("verify")
@options.paths("PATH...")
@options.trust_code
@option("--key", "PUBLIC", "Require a signature by this key.", PATH)
@flag("--replay", "Also regenerate the answers and compare them.")
@flag("--allow-rounding", "Pass a replay that is only consistent.")
@option("--sample", "N", "Replay N random records.", click.IntRange(1))
@option("-m --model", "MODEL", "Where the weights for a replay are.")
@options.threads
@options.host
@options.as_json
def verify_command(paths: tuple[Path, ...], replay: bool, as_json: bool, **given: Any) -> None:
    """Check manifests, runs, bundles, or folders of them.

    Rebuilds every request, regrades the raw text, recounts the summary and lists every finding.
    It needs no model or network, unless you ask for a replay.
    """
    from harness.api import verify

    results = verify(paths, replay=replay, **given)
    for result in results:
        result.findings = in_flags(result.findings)
        result.unchecked = list(map(as_flags, result.unchecked))
        result.notes = list(map(as_flags, result.notes))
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
                + ("." if given["key"] else ", and only a signature shows who published it.")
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
        echo(fill(f"  {file}: {', '.join(fields)}", 100, subsequent_indent="    "))
