"""Results go to standard output and all else to standard error, with nothing unprintable."""

import json
from typing import Any

import click

from harness.present.escape import printable


def echo(text: str) -> None:
    click.echo(printable(text))


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))  # ASCII only, so it is safe in any console
