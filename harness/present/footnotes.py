"""What must go wherever a scoreboard's figures go: caveats, attempts, and what each name means."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.attempts import missing_models
from harness.analysis.grid import Column, Grid, Row
from harness.present import words
from harness.present.attempts import RECOUNTED_RECORDS, attempt_state
from harness.present.blocks import Footnote
from harness.present.tables import run_caveats
from harness.run.folder import Run

Attempts = Mapping[Run, Sequence[Run]]  # each run of a report, with the attempts that are not in it
Place = Row | Column | Run

_LETTERS = "abcdefghijklmnoprstuvwxyz"  # those that Unicode can raise
_MOST_ATTEMPTS = 8
_SHORTEST_EVIDENT = 8  # a shorter name, such as B, may be part of a model's by chance


@dataclass(frozen=True)
class Footnotes:
    marks: Mapping[Place | None, str]
    notes: list[Footnote]

    def at(self, place: Place | None) -> str:
        return self.marks.get(place, "")


def footnotes(
    board: Grid, attempts: Attempts, *, shared: bool = True, without: Container[str] = ()
) -> Footnotes:
    """A mark goes on a name or a suite if it holds for all its cells, and else on each cell."""
    whose: dict[str, list[Run]] = defaultdict(list)
    for run, lines in caveats_of(board, attempts, shared=shared).items():
        for line in lines:
            if line not in without:
                whose[line].append(run)
    together: dict[tuple[Run, ...], list[str]] = defaultdict(list)
    for line, runs in whose.items():
        together[tuple(runs)].append(line)
    everywhere = together.pop(tuple(board.runs), [])
    notes = [Footnote(" ".join(["All runs:", *everywhere]))] if everywhere else []
    marks: dict[Place | None, list[str]] = defaultdict(list)
    for number, (group, lines) in enumerate(together.items()):
        notes.append(Footnote(" ".join(lines), letter := _letter(number)))
        for place in _places(board, set(group)):
            marks[place].append(letter)
    shown = {run.info.manifest for run in board.runs}
    missing = missing_models([run for run in attempts if run.info.manifest in shown])
    notes += (Footnote(str(each)) for each in missing)
    return Footnotes({place: ",".join(letters) for place, letters in marks.items()}, notes)


def caveats_of(board: Grid, attempts: Attempts, *, shared: bool = True) -> dict[Run, list[str]]:
    found = run_caveats(list(board.runs), shared=shared)
    return {run: [*lines, *_attempts(board, run, attempts)] for run, lines in found.items()}


def legend(names: Mapping[Run, str]) -> list[Footnote]:
    """Each model in full, after its name unless that can be of no other."""
    meanings: dict[str, dict[str, None]] = {name: {} for name in names.values()}
    for run in sorted(names, key=lambda run: not run.has_figures):
        if run.info.status != "unavailable" or not meanings[names[run]]:
            meanings[names[run]][_identity(run)] = None
    whole = {name: " or ".join(own) for name, own in meanings.items()}
    entries = []
    for name, meaning in whole.items():
        parts = re.findall(r"[^ ()]+", name)
        fitting = [each for each in whole.values() if all(part in each for part in parts)]
        evident = fitting == [meaning] and len(name) >= _SHORTEST_EVIDENT
        if name != meaning:
            entries.append(meaning if evident else f"{name} is {meaning}")
    digests = any(run.info.identity.weights for run in names)
    lead = "In full, with the start of the weights' SHA-256" if digests else "In full"
    return [Footnote(f"{lead}: {'; '.join(entries)}.")] if entries else []


def _identity(run: Run) -> str:
    """Short enough for one line of a column."""
    own = run.info.identity
    marks = [
        own.weights and words.short_digest(own.weights)[:8],
        own.cache_type and f"{own.cache_type} cache",
    ]
    return f"{own.model} ({', '.join(filter(None, marks))})" if any(marks) else own.model


def board_legend(board: Grid) -> list[Footnote]:
    cells = (cell for row in board.rows for cell in board.across(row))
    return legend({cell.opened: cell.row.name for cell in cells if cell and cell.opened})


def _attempts(board: Grid, run: Run, attempts: Attempts) -> Iterator[str]:
    cell, cache = board.runs[run], run.info.identity.cache_type
    beside = [other for other in attempts.get(run, ()) if other.info.identity.cache_type == cache]
    given = [
        other.opened
        for other in board.left_out
        if other.opened and (other.row, other.column) == (cell.row, cell.column)
    ]
    if not (others := sorted([*given, *beside], key=lambda other: other.info.started)):
        return
    cheap = len(beside) * len(run.graded) * run.totals.repeats <= RECOUNTED_RECORDS
    states = [attempt_state(other, recount=cheap or other in given) for other in others]
    number = 1 + sum(other.info.started < run.info.started for other in others)
    rest = "The others" if len(others) > 1 else "The other"
    yield f"Attempt {number} of {len(others) + 1}. {rest}: {words.some(states, _MOST_ATTEMPTS)}."


def _places(board: Grid, runs: set[Run]) -> Iterator[Place]:
    left = set(runs)
    for row in board.rows:
        own = {cell.opened for cell in board.across(row) if cell and cell.opened}
        if own <= runs:
            left -= own
            yield row
    for column in board.columns:
        own = {cell.opened for cell in board.down(column) if cell and cell.opened}
        if own <= runs and own & left:
            left -= own
            yield column
    yield from left


def _letter(place: int) -> str:
    higher, own = divmod(place, len(_LETTERS))
    return (_letter(higher - 1) if higher else "") + _LETTERS[own]
