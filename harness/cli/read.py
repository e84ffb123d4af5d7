"""report, show, compare and review."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.base.errors import BadInput
from harness.cli import options
from harness.cli.formats import Output, output_options
from harness.cli.options import PATH, flag, option
from harness.cli.output import say

if TYPE_CHECKING:
    from harness.api import Run
    from harness.present.blocks import Block
    from harness.present.gates import Gates

_MOST_FAILURES = 50


def print_runs(runs: list[Run], *, as_json: bool, min_score: Gates) -> int:
    """Print the report, and return the exit status: 3 if a run is incomplete, 1 below the gate."""
    from harness.present.next_steps import next_steps

    output = Output("json" if as_json else "table")
    _report(runs, output, many=len(runs) > 1, end=list(next_steps(runs)))
    return _gate(runs, min_score)


@click.command("report")
@options.paths("RUN...")
@option("--by", "KEY", "Also by family, pair, id or a meta key.", multiple=True)
@flag("--labels", "Every label's precision and recall, and every confusion.")
@flag("--card", "One table of models by suites, for a model card.")
@option("--html", "FILE", "Also write the explorer page.", PATH)
@options.min_score
@output_options
def report_command(
    paths: list[Path],
    by: list[str],
    labels: bool,
    card: bool,
    html: Path | None,
    min_score: Gates,
    output: Output,
) -> None:
    """Print scores, what they prove, and how the models failed.

    RUN is a run's folder, or a folder of them. Runs of one manifest are ranked side by side, and
    the variants of a suite get one table.
    """
    from harness.api import explorer, open_runs

    if card and (by or labels):
        raise BadInput("--card prints one table of whole suites. Leave out --by and --labels.")
    runs = open_runs(paths)
    if card:
        _card(runs, output)
    else:
        # A folder of runs gives the same JSON shape however many it holds.
        many = len(paths) > 1 or runs[0].folder != paths[0]
        _report(runs, output, by=by, labels=labels, many=many)
    if html:
        Output("html", html).text(explorer(runs, paths))
    raise SystemExit(_gate(runs, min_score))


@click.command("show")
@click.argument("folder", metavar="RUN", type=PATH)
@click.argument("case", required=False)
@flag("--all everything", "List every case, not only failures.")
@output_options
def show_command(folder: Path, case: str | None, everything: bool, output: Output) -> None:
    """List a run's failures, or show one case in full.

    A case comes with its prompt, raw output and field differences, beside the other half of its
    pair.
    """
    from harness.api import open_run
    from harness.present import cases, data

    run = open_run(folder)
    chosen = list(run.graded) if everything else cases.failed_cases(run)
    if case is not None:
        view, chosen = cases.case_view(run, case), [case]
    head = {key: run.summary[key] for key in ("format", "suite", "manifest", "model", "status")}
    if output.format == "csv":
        wanted = set(chosen)
        rows = (row for row in run.rows() if row["case"] in wanted)
        output.text(data.csv_text(rows, ["model", "case"]))
    elif case is not None and output.format == "json":
        output.document(head | view)
    elif case is not None:
        output.blocks(cases.case_blocks(run, view))
    elif output.format == "json":
        views = cases.record_views(run, chosen if run.has_figures else [])
        records = [record for repeats in views.values() for record in repeats]
        output.document(head | {"records": records, "unanswered": run.unanswered})
    else:
        listed = [] if not run.has_figures else chosen if everything else chosen[:_MOST_FAILURES]
        views = cases.record_views(run, listed)
        output.blocks(cases.failure_blocks(run, views, len(chosen) - len(listed)))
    raise SystemExit(_gate([run], None))


@click.command("compare")
@click.argument("first", metavar="RUN_A", type=PATH)
@click.argument("second", metavar="RUN_B", type=PATH)
@option("--margin", "RATE", "The most that is still equivalent (0.05: 5 points).", default=0.05)
@flag("--unpaired", "Do not pair cases, even where they match.")
@flag("--pair-by-id", "Pair cases of one id, even where their content differs.")
@flag("--fail-if-worse", "Exit with 1 if the verdict on B is worse.")
@output_options
def compare_command(
    first: Path,
    second: Path,
    margin: float,
    unpaired: bool,
    pair_by_id: bool,
    fail_if_worse: bool,
    output: Output,
) -> None:
    """Say whether run B is better than run A, worse, or equivalent.

    Where the cases are too few to tell, the verdict is inconclusive, with the number that would
    settle it.
    """
    from harness.api import compare, open_run
    from harness.present.attempts import attempt_blocks, other_attempts
    from harness.present.comparison import comparison_blocks, comparison_row
    from harness.present.data import csv_text

    one, other = open_run(first), open_run(second)
    found = compare(one, other, margin=margin, unpaired=unpaired, pair_by_id=pair_by_id)
    if output.format == "json":
        output.document(found.model_dump())
    elif output.format == "csv":
        output.text(csv_text([comparison_row(found)]))
    else:
        blocks = comparison_blocks(
            one, other, found, narrow=output.format == "table", unpaired=unpaired
        )
        output.blocks([*blocks, *attempt_blocks(other_attempts([one, other]))])
    if fail_if_worse and found.verdict == "worse":
        say(f"Failed: {second} is worse than {first}.")
        raise SystemExit(1)


@click.command("review")
@options.paths("RUN...")
@flag("--all everything", "List every case, not only the first of each kind.")
@output_options
def review_command(paths: list[Path], everything: bool, output: Output) -> None:
    """Say which cases to look at, going by the runs of several models.

    It lists the cases where most models agree on an answer other than the expected one, those
    that all pass or all fail, and those that tell the models apart.
    """
    from harness.api import open_runs, review
    from harness.present.data import csv_text
    from harness.present.review_text import caution, review_blocks, review_rows

    found = review(runs := open_runs(paths))
    if output.format == "json":
        suites = [suite.model_dump() | {"caution": caution(suite)} for suite in found.suites]
        folders = {run.info.id: str(run.folder) for run in runs}
        output.document(found.model_dump() | {"suites": suites, "folders": folders})
    elif output.format == "csv":
        output.text(csv_text(review_rows(found), ["suite", "kind", "case"]))
    else:
        output.blocks(review_blocks(found, runs, everything=everything))


def _report(
    runs: list[Run],
    output: Output,
    *,
    many: bool,
    by: Sequence[str] = (),
    labels: bool = False,
    end: Sequence[Block] = (),
) -> None:
    """`end` follows the report of runs that were just made, which is kept brief."""
    from harness.present import data
    from harness.present.attempts import attempt_blocks, other_attempts
    from harness.present.overview import check_keys, report_blocks

    check_keys(runs, by)
    attempts = other_attempts(runs)
    if output.format in ("table", "markdown"):
        blocks = report_blocks(
            runs, by, narrow=output.format == "table", labels=labels, brief=bool(end)
        )
        output.blocks([*blocks, *attempt_blocks(attempts), *end])
        return
    if output.format == "csv":
        output.text(data.csv_text(data.label_rows(runs) if labels else data.summary_rows(runs, by)))
    elif many:
        output.document(data.runs_document(attempts, by))
    else:
        output.document(data.run_document(runs[0], by))
    _mention(attempts)


def _card(runs: list[Run], output: Output) -> None:
    from harness.present.attempts import attempt_blocks, other_attempts
    from harness.present.card import card_blocks, card_document, card_table
    from harness.present.data import csv_text
    from harness.present.tables import origin_blocks
    from harness.sweep.grids import runs_card

    card, attempts = runs_card(runs), other_attempts(runs)
    if output.format in ("table", "markdown"):
        output.blocks([*card_blocks(card), *origin_blocks(runs), *attempt_blocks(attempts)])
        return
    if output.format == "csv":
        table = card_table(card)
        output.text(csv_text(dict(zip(table.columns, row, strict=True)) for row in table.rows))
    else:
        output.document(card_document(card))
    _mention(attempts)


def _mention(attempts: dict[Run, list[Run]]) -> None:
    for folder in dict.fromkeys(run.folder for others in attempts.values() for run in others):
        say(f"There is another attempt of the same model at this manifest: {folder}")


def _gate(runs: list[Run], min_score: Gates) -> int:
    from harness.present.gates import as_gates, shortfalls

    gates = as_gates(min_score)
    failures = list(shortfalls(runs, gates))
    for failure in failures:
        say(f"Failed: {failure}")
    # A run that a sweep stopped is whole, but has no score that could pass a gate.
    lacking = [run for run in runs if not run.has_figures]
    return (
        3 if any(gates or run.info.status != "stopped" for run in lacking) else int(bool(failures))
    )
