"""list and doctor."""

from collections.abc import Iterable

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

    bundled = list_suites()
    if as_json:
        echo_json(suites=bundled, models=list_models(host=host))
        return
    own, standard = [s for s in bundled if not s["hub"]], [s for s in bundled if s["hub"]]
    echo("Suites")
    _columns([s["name"], _size(s["cases"]), s["description"]] for s in own)
    echo("\nStandard benchmarks, downloaded at first use")
    _columns([s["name"], _size(s["cases"]), s["licence"], s["description"]] for s in standard)
    echo("\nModels")
    models = list_models(host=host)
    rows = [[m["model"], m["quantization"], f"{m['bytes'] / 1e6:,.0f} MB"] for m in models]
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
        echo_json(parts=parts)
    else:
        marks = ["ok" if part["ok"] else "!!" if part["broken"] else "--" for part in parts]
        _columns([mark, p["name"], p["detail"]] for mark, p in zip(marks, parts, strict=True))
    if any(part["broken"] for part in parts):
        raise SystemExit(1)


def _size(cases: int | None) -> str:
    return "your text" if cases is None else f"{cases:,} cases"


def _columns(cells: Iterable[Iterable[str | None]]) -> None:
    rows = [[cell or "" for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
