"""init and check."""

import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.options import PATH, option
from harness.cli.output import echo, echo_json
from harness.report.escape import one_line


@click.command("init")
@click.argument("folder", metavar="DIR", type=PATH)
@option("--from table", "TABLE", "Your cases: CSV, TSV, XLSX, JSON, JSON Lines or YAML.", PATH)
def init_command(folder: Path, table: Path | None) -> None:
    """Write a new suite: an example, or one around your table.

    With --from, it proposes the role of each column and a schema, and says what it assumed.
    It never overwrites a file.
    """
    from harness.api import init_suite

    written, assumptions = init_suite(folder, table)
    echo(f"Wrote {', '.join(written)} in {folder}.")
    if assumptions:
        echo("\nAssumed (change any of it in suite.toml and schema.json):")
        for assumption in assumptions:
            echo(f"  - {one_line(assumption)}")
        echo(f"\nSay what the task is in {folder / 'instructions.md'}. Then:")
    else:
        echo("\nIt runs as it is:")
    for command in ("check", "run"):
        echo(f"  harness {command} {shlex.quote(folder.as_posix())}")


@click.command("check")
@click.argument("suite")
@options.shape
@options.models("Also count its tokens.")
@options.host
@options.as_json
def check_command(as_json: bool, **given: Any) -> None:
    """List a suite's errors, warnings and notes, all at once.

    An error would make the score unsound: it gives exit status 1, and stops freeze, run and
    grade. Warnings and notes stop nothing.
    """
    from harness.api import check
    from harness.cli.progress import ProgressBar

    findings = check(**given, observer=ProgressBar())
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    if as_json:
        echo_json({"format": 1, "ok": not counts["error"], "findings": list(map(asdict, findings))})
    else:
        for finding in findings:
            echo(f"{finding.severity:8} {one_line(str(finding))}")
        kinds = ("error", "warning")
        tally = (f"{counts[kind] or 'no'} {kind}{'s' * (counts[kind] != 1)}" for kind in kinds)
        echo(f"\n{', '.join(tally).capitalize()}.")
    raise SystemExit(1 if counts["error"] else 0)
