"""Results go to standard output and all else to standard error, with nothing unprintable."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from harness.base.arguments import as_flags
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


def in_flags(messages: Any) -> Any:
    """JSON data whose texts are messages, as the command line says them."""
    if isinstance(messages, dict):
        return {key: in_flags(value) for key, value in messages.items()}
    if isinstance(messages, list):
        return list(map(in_flags, messages))
    return as_flags(messages) if isinstance(messages, str) else messages


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))  # ASCII only, so it is safe in any console
