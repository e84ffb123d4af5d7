"""list and doctor."""

from typing import Any

import click

from harness.base.arguments import as_flags
from harness.cli import options
from harness.cli.output import echo, echo_json


@click.command("list")
@options.host
@options.as_json
def list_command(host: str | None, as_json: bool) -> None:
    """List the bundled suites and the models on this machine."""
    from harness.api import list_models, list_suites

    bundled, models = list_suites(), list_models(host=host)
    if as_json:
        echo_json({"format": 1, "suites": bundled, "models": models})
        return
    echo("Suites")
    _columns(
        [[s["name"], _size(s["cases"]), s["description"] or ""] for s in bundled if not s["hub"]]
    )
    echo("\nStandard benchmarks, downloaded at first use")
    standard = [s for s in bundled if s["hub"]]
    _columns(
        [[s["name"], _size(s["cases"]), s["licence"], s["description"] or ""] for s in standard]
    )
    echo("\nModels")
    rows = [[m["model"], m["quantization"] or "", f"{m['bytes'] / 1e6:,.0f} MB"] for m in models]
    _columns(rows or [["None yet. `harness run SUITE` fetches a small one."]])


@click.command("doctor")
@options.models("Also say how this model would run, and why. It is fetched if need be.")
@options.host
@options.as_json
def doctor_command(models: tuple[str, ...], host: str | None, as_json: bool) -> None:
    """Say what is installed and reachable, and how to get the rest."""
    from harness.api import doctor

    parts = doctor(models, host=host)
    for part in parts:
        part["detail"] = as_flags(part["detail"])
    if as_json:
        echo_json({"format": 1, "parts": parts})
    else:
        _columns([["ok" if part["ok"] else "--", part["name"], part["detail"]] for part in parts])


def _size(cases: int | None) -> str:
    return "your text" if cases is None else f"{cases:,} cases"


def _columns(rows: list[list[Any]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
