"""The report on any number of runs. Runs of different manifests never share a ranking."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.analysis.attempts import missing_models
from harness.analysis.board import scoreboard
from harness.analysis.grid import Grid
from harness.analysis.variants import variant_grids
from harness.analysis.versions import History, current_runs, histories_around
from harness.base.documents import suggest
from harness.base.errors import BadInput
from harness.present import scores, tables, words
from harness.present.blocks import Block, Footnote, Note, Table
from harness.present.classes import class_blocks
from harness.present.footnotes import Footnotes, footnotes
from harness.present.single import run_blocks
from harness.present.tables import figure_cells, figure_columns, side_by_side
from harness.present.variants import variant_blocks
from harness.present.versions import history_blocks, history_lead, version_blocks
from harness.run.counting import tally_by
from harness.run.folder import Run
from harness.suite.subsets import family_hint

_MOST_GROUPS = 12  # that still get a column each
_MOST_INTERVALS = 2  # that a terminal has room for in one row


@dataclass(frozen=True)
class Overview:
    """The runs of a report, from which each of its forms is made."""

    attempts: dict[Run, list[Run]]  # each run, with its other attempts that are not here
    names: Mapping[Run, str]
    by: Sequence[str] = ()

    @property
    def runs(self) -> list[Run]:
        return list(self.attempts)

    @cached_property
    def board(self) -> Grid:
        return scoreboard(current_runs(self.runs), self.names)

    @cached_property
    def versions(self) -> list[History]:
        """Of the suites that have had more than one."""
        return [each for each in histories_around(self.runs) if history_blocks(each)]

    def footnotes(self, board: Grid, *, shared: bool = True, drawn: bool = False) -> Footnotes:
        """What is `drawn` has little room, so it omits repeats and what changes no score."""
        suites, told = {r.info.suite for r in board.runs}, {each.suite for each in self.versions}
        corrected = (run for run in board.runs if run.corrected and run.info.suite in told)
        needless = {words.REUSED, words.RESUMED, *map(words.edited, corrected)} if drawn else ()
        found = footnotes(board, self.attempts, shared=shared, without=needless)
        leads = [
            Footnote(
                f"{each.suite}: {history_lead(each)}" if len(suites) > 1 else history_lead(each)
            )
            for each in self.versions
            if each.suite in suites
        ]
        return replace(found, notes=[*found.notes, *leads])


def single_blocks(run: Run, by: Sequence[str], *, labels: bool, shared: bool) -> Iterator[Block]:
    yield from run_blocks(run, labels=labels, shared=shared)
    for key in by:
        yield from _breakdown(run, key)
    yield from missing_blocks(run)
    yield from version_blocks([run])


def missing_blocks(run: Run) -> list[Block]:
    return [Note(str(missing)) for missing in missing_models([run])]


def table_blocks(shown: Overview, board: Grid, *, shared: bool) -> Iterator[Block]:
    """One table; or with `by`, one for each key and suite, and one for the suites without a key."""
    ungrouped: list[Run] = []
    for column in board.columns:
        own = scores.one_column(board, column)
        if not (keys := [key for key in shown.by if scores.has_groups(own, key)]):
            ungrouped += own.runs
            continue
        yield scores.board_heading(own)
        found = shown.footnotes(own, shared=shared)
        yield from (scores.groups_table(own, found, key) for key in keys)
    if ungrouped:
        rest = scores.only(board, ungrouped)
        found = shown.footnotes(rest, shared=shared)
        yield scores.board_heading(rest)
        if len(rest.columns) == 1:
            yield scores.ranking_table(rest, found)
        else:
            intervals = shared or len(rest.columns) <= _MOST_INTERVALS
            yield scores.suites_table(rest, found, intervals=intervals)


def report_blocks(
    shown: Overview,
    *,
    narrow: bool = False,
    labels: bool = False,
    brief: bool = False,
    details: bool = False,
) -> Iterator[Block]:
    """`details` adds each suite's checks and failures, and `labels` every label's figures.

    With `brief`, a table of variants stands in for the table of its runs.
    """
    variants, board = variant_grids(shown.runs), shown.board
    tabled = {cell.run for grid in variants for cell in grid.cells}
    if brief and not details:
        board = scores.only(board, [run for run in board.runs if run.info.id not in tabled])
    yield from table_blocks(shown, board, shared=not narrow)
    suites = [run.info.suite for run in _firsts(board) if run.info.id not in tabled]
    if len(suites) > len(set(suites)):
        yield Note(
            "Runs of different manifests are not ranked together. "
            "The compare command says how two of them differ."
        )
    if narrow and len(board.columns) > 1 and not (details or brief or shown.by):
        yield Note("`details=True` adds each suite's ranks, intervals, checks and failures.")
    for history in shown.versions:
        heading, _, *changes = history_blocks(history, shown.names)  # its lead is a footnote
        yield from [heading, *changes] if changes else []
    for grid in variants:
        alone = not narrow or (brief and not details)  # it may be copied, or is all there is
        yield from variant_blocks(grid, shown.names, narrow=narrow, caveats=alone)
    for column in board.columns if details or labels else ():
        own = scores.one_column(board, column)
        names = {run: shown.names[run] for run in own.runs if run.has_figures}
        if names and len(board.columns) > 1:
            yield scores.board_heading(own)
        if names and (len(board.columns) > 1 or shown.by):
            yield scores.ranking_table(own, shown.footnotes(own, shared=not narrow))
        yield from tables.run_details(names) if names else ()
        for run, name in names.items():
            if labels:
                yield from class_blocks(run, everything=True, who=f"The labels of {name}")
            for key in shown.by if details else ():
                yield from _breakdown(run, key, f": {name}")


def check_keys(runs: Sequence[Run], keys: Sequence[str]) -> None:
    """Refuse a key of `by` that no case has."""
    for key in keys:
        known = {"id"}
        for case in (case for run in runs for case in run.suite.cases):
            if case.group(key) is not None:
                break
            known.update(name for name in ("pair", "family", *case.meta) if case.group(name))
        else:
            hint = family_hint(case for run in runs for case in run.suite.cases)
            raise BadInput(
                f"No case has a '{key}' to group by ({suggest(key, sorted(known))}).{hint}"
            )


def _firsts(board: Grid) -> list[Run]:
    return list({cell.column: run for run, cell in board.runs.items()}.values())


def _breakdown(run: Run, key: str, whose: str = "") -> Iterator[Block]:
    found = tally_by(run.suite, run.graded, key) if run.has_figures else {}
    if not set(found) - {None}:
        return  # the key belongs to another suite in this report
    values, tallies = ["(none)" if v is None else v for v in found], list(found.values())
    rows = [[v, *figure_cells(t.headline)] for v, t in zip(values, tallies, strict=True)]
    bars = [words.bar(tally.headline) for tally in tallies]
    yield Table(f"By {key}{whose}", [key, *figure_columns(run.headline)], rows, "lrrr", bars)
    if len(values) <= _MOST_GROUPS:
        yield from side_by_side(values, tallies)
