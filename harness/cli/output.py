"""Results go to standard output and all else to standard error, with nothing unprintable."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.base.arguments import as_flags
from harness.base.errors import Finding
from harness.present.blocks import Block, Note
from harness.present.escape import printable
from harness.present.saving import PICTURES, save

if TYPE_CHECKING:
    from harness.api import Report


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


def echo_json(**fields: Any) -> None:
    click.echo(json.dumps({"format": 1} | fields, indent=2))  # ASCII only: safe in any console


@dataclass(frozen=True)
class Output:
    """In which form a report is written, and where."""

    format: str
    file: Path | None = None

    def report(self, report: Report) -> None:
        self._write(report)
        for line in report.asides():
            click.echo(printable(line), err=True)

    def _write(self, report: Report) -> None:
        if self.format in PICTURES.values():
            self.text(report.png() if self.format == "png" else report.svg())
            return
        if self.format in ("table", "markdown", "latex"):
            blocks = report.blocks(True) if self.format == "table" else report.shared_blocks()
            self._blocks(map(_in_flags, blocks))
            return
        text = report.csv() if self.format == "csv" else json.dumps(report.data(), indent=2) + "\n"
        self.text(text)
        others = (run.folder for runs in report.attempts.values() for run in runs)
        for folder in dict.fromkeys(others):
            say(f"There is another attempt of the same model at this manifest: {folder}")

    def _blocks(self, blocks: Iterable[Block]) -> None:
        from harness.present.latex import latex
        from harness.present.markdown import markdown
        from harness.present.terminal import print_blocks, terminal_text

        if self.format == "markdown":
            self.text(markdown(blocks))
        elif self.format == "latex":
            self.text(latex(blocks))
        elif self.file:
            self.text(terminal_text(blocks))
        else:
            print_blocks(blocks)

    def text(self, text: str | bytes) -> None:
        if self.file is None:
            click.echo(text, nl=False)
            return
        save(self.file, text)
        say(f"Wrote {self.file}")


def _in_flags(block: Block) -> Block:
    """Advice is a note with no lead. One that has a lead may quote a case."""
    return Note(as_flags(block.text)) if isinstance(block, Note) and not block.lead else block
