"""init, check and freeze."""

import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from harness.base.arguments import as_flags
from harness.cli import options
from harness.cli.options import PATH, flag, option
from harness.cli.output import echo, echo_json, in_flags
from harness.present.escape import one_line

_ENDS = 1000  # characters that are shown at each end of a long message
_MOST_ANSWERS = 10
_SEAL = "Reveal no expected answer, by a secret beside the cases (unless they are public)."


@click.command("init")
@click.argument("folder", metavar="DIR", type=PATH)
@option(
    "--from table", "FILE", "Your cases: CSV, TSV, XLSX, JSON, JSON Lines, YAML or Parquet.", PATH
)
@option("--input inputs", "COLUMN", "What the model sees. Repeat it for several.", multiple=True)
@option("--expected", "COLUMN", "The right answer. Repeat it for several fields.", multiple=True)
@option("--choices", "COLUMN", "A list of choices. Or repeat it, once for each.", multiple=True)
@click.option(
    "--expected-as",
    type=click.Choice(["text", "index", "number", "letter", "mark", "flags"]),
    help="How the file names the right choice. An index counts from 0, and a number from 1.",
)
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@option("--sheet", "NAME", "The sheet of a workbook.")
@option("--encoding", "NAME", "Of a file that is not Unicode, such as cp1250 or mac_roman.")
@click.option("--decimal-mark", type=click.Choice([".", ","]), help="Settles what 1,250 means.")
def init_command(folder: Path, table: Path | None, **told: Any) -> None:
    """Write a new suite: an example, or one around your table or data set.

    With --from, it finds the role of each column, says what it assumed, and shows the first
    request. Where it is not sure, it asks for a flag. It never overwrites a file.

    It knows the column names that data sets commonly use, and makes labels, numbers, dates,
    formulas, quizzes, multiple choice, chats, logs of tool calls and promptfoo's assertions into
    the suite that they mean. A column that gives the answer away is left out. In a COLUMN, a dotted
    name reaches into JSON.
    """
    from harness.api import init_suite

    written, assumptions = init_suite(folder, table, **told)
    echo(f"Wrote {', '.join(written)} in {folder}.")
    if assumptions:
        schema = " and schema.json" if "schema.json" in written else ""
        echo(f"\nAssumed (change any of it in suite.toml{schema}):")
        for assumption in assumptions:
            echo(f"  - {one_line(as_flags(assumption))}")
        _show_first_case(folder)
        asks = "instructions.md" in written
        echo(
            f"\nSay what the task is in {folder / 'instructions.md'}. Then:" if asks else "\nNext:"
        )
    else:
        echo("\nIt runs as it is:")
    for command in ("check", "run"):
        echo(f"  harness {command} {shlex.quote(folder.as_posix())}")


def _show_first_case(folder: Path) -> None:
    from harness.api import preview
    from harness.core.strict_json import brief

    first = preview(folder)
    echo(f"\nThe model is sent this for case {one_line(first.case)}:")
    for message in first.request.messages:
        text = message.content
        if (hidden := len(text) - 2 * _ENDS) > _ENDS:
            text = f"{text[:_ENDS]} [{hidden:,} more characters] {text[-_ENDS:]}"
        for number, line in enumerate(text.split("\n")):
            echo(f"  {'' if number else message.role:9} | {line}".rstrip())
    echo("\nThe grader expects:")
    for number, answer in enumerate([first.expected, *first.accept][:_MOST_ANSWERS]):
        echo(f"  {'or ' if number else ''}{brief(answer, 2 * _ENDS)}")
    if (more := 1 + len(first.accept) - _MOST_ANSWERS) > 0:
        echo(f"  or one of {more:,} more")


@click.command("check")
@click.argument("suite")
@options.shape
@options.trust_suite
@options.models("Also count its tokens.")
@options.host
@options.as_json
def check_command(as_json: bool, **given: Any) -> None:
    """List a suite's errors, warnings and notes, all at once.

    An error would make the score unsound: it gives exit status 1, and stops freeze, run and
    grade. Warnings and notes stop nothing.

    Errors include an unreadable row, an expected answer that its schema or rule rejects, and one
    prompt with two answers. Warnings include an answer that leaks into the prompt, text that a
    spreadsheet spoilt, and a constant answer that passes 80% of the cases. Leaks are found by
    matching text, so a paraphrase is not seen.
    """
    from harness.api import check
    from harness.present.words import count

    findings = in_flags(check(**given))
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    if as_json:
        echo_json(ok=not counts["error"], findings=list(map(asdict, findings)))
    else:
        for finding in findings:
            echo(f"{finding.severity:8} {one_line(str(finding))}")
        tally = (count(counts[k], k) if counts[k] else f"no {k}s" for k in ("error", "warning"))
        echo(f"\n{', '.join(tally).capitalize()}.")
    raise SystemExit(1 if counts["error"] else 0)


@click.command("freeze")
@options.suites("SUITE", nargs=1)
@options.models("Choose it in advance.")
@option("-o --out", "FILE", "Where (under manifests/). For --variant all, a folder.", PATH)
@click.option("--seal/--no-seal", default=None, help=_SEAL)
@flag("--stop-early", "Add the rule by which a sweep stops a level once its verdict is certain.")
@option("--margin", "RATE", "The margin of that verdict (0.05: 5 points).", float)
@options.sign
@options.allow
@options.host
@options.as_json
def freeze_command(as_json: bool, **given: Any) -> None:
    """Check a suite and write its manifest.

    The manifest's digest names the cases, instructions, schema, rules and settings. Publish it
    before you run a model, and nobody need take your word that they did not change afterwards.
    """
    from harness.api import freeze_each
    from harness.suite.manifest import read_manifest

    written: list[dict[str, Any]] = []
    for path in freeze_each(**given):
        made = read_manifest(path)
        entry = {"path": str(path), "digest": made.digest, "cases": len(made.cases)}
        written.append(entry | {"variant": made.variant, "sealed": made.sealed})
        if not as_json:
            echo(f"{made.digest}  {path}")
    if as_json:
        echo_json(**{"manifests": written} if len(written) > 1 else written[0])
