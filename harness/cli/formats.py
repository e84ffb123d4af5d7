"""--format, --json and -o: in which form a report is written, and where."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.base.arguments import as_flags
from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.options import PATH, option
from harness.cli.output import say
from harness.present.blocks import Block, Note

if TYPE_CHECKING:
    from harness.api import Report

_SUFFIXES = {".md": "markdown", ".csv": "csv", ".json": "json"}
_FORM = "A table, unless the name given to -o says otherwise."


@dataclass(frozen=True)
class Output:
    format: str
    file: Path | None = None

    def report(self, report: Report) -> None:
        if self.format in ("table", "markdown"):
            self._blocks(report.blocks(self.format == "table"))
            return
        # JSON is ASCII only, so it is safe in any console.
        self.text(
            report.csv() if self.format == "csv" else json.dumps(report.data(), indent=2) + "\n"
        )
        for folder in dict.fromkeys(
            run.folder for runs in report.attempts.values() for run in runs
        ):
            say(f"There is another attempt of the same model at this manifest: {folder}")

    def _blocks(self, blocks: Iterable[Block]) -> None:
        from harness.present.markdown import markdown
        from harness.present.terminal import print_blocks, terminal_text

        blocks = map(_in_flags, blocks)
        if self.format == "markdown":
            self.text(markdown(blocks))
        elif self.file:
            self.text(terminal_text(blocks))
        else:
            print_blocks(blocks)

    def text(self, text: str) -> None:
        from harness.base.files import write_atomically

        if self.file is None:
            click.echo(text, nl=False)
            return
        file = self.file.resolve()
        if any((d / "records.jsonl").exists() and (d / "run.json").exists() for d in file.parents):
            raise BadInput(f"{self.file} is inside a run, which is sealed. Choose another -o.")
        if file.exists() and not file.is_file():
            raise BadInput(f"{self.file} is not a file. Give -o a file's name.")
        write_atomically(file, text)
        say(f"Wrote {self.file}")


def _in_flags(block: Block) -> Block:
    """Advice is a note with no lead. One that has a lead may quote a case."""
    return Note(as_flags(block.text)) if isinstance(block, Note) and not block.lead else block


def output_options(command: options.Command) -> options.Command:
    """--format, --json and -o, passed on as one `output`."""

    @click.option("--format", "form", type=click.Choice(["table", *_SUFFIXES.values()]), help=_FORM)
    @options.as_json
    @option("-o --out", "FILE", "Write it to a file.", PATH)
    @wraps(command)
    def with_output(form: str | None, as_json: bool, out: Path | None, **others: Any) -> None:
        if as_json and form not in (None, "json"):
            raise BadInput(f"--json and --format {form} contradict each other. Give one.")
        by_name = _SUFFIXES.get(out.suffix.lower() if out else "", "table")
        command(output=Output("json" if as_json else form or by_name, out), **others)

    return with_output
