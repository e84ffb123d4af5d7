"""Results go to standard output and all else to standard error, with nothing unprintable."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from harness.base.arguments import as_flags
from harness.base.errors import Finding
from harness.present.escape import printable


def echo(text: str) -> None:
    click.echo(printable(text))


def say(text: str) -> None:
    click.echo(printable(as_flags(text)), err=True)


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def saying_the_log() -> Iterator[None]:
    log, handler = logging.getLogger("harness"), _Saying()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def in_flags(findings: list[Finding]) -> list[Finding]:
    """The values that a finding quotes are the user's own, and stay as they are."""
    return [replace(found, problem=as_flags(found.problem)) for found in findings]


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))  # ASCII only, so it is safe in any console
