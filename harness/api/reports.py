"""What the reading commands print, in each of its forms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.analysis import choosing, regressions
from harness.analysis.attempts import other_attempts
from harness.analysis.compare import DEFAULT_MARGIN
from harness.analysis.grid import Grid
from harness.analysis.names import Given, short_names
from harness.analysis.pairing import pair_cases
from harness.analysis.revision import Revision
from harness.api.forms import Report
from harness.api.options import Names, Runs, at_least_one, listed, paths_of, size_in_bytes
from harness.api.results import compare, open_pair, open_runs, review
from harness.api.versions import compare_manifests, is_version
from harness.base.errors import BadInput, Mismatch
from harness.base.privacy import Allowed
from harness.present import data
from harness.present.attempts import attempt_blocks
from harness.present.blocks import Block, Note
from harness.present.tables import caveat_blocks
from harness.run.folder import Run

if TYPE_CHECKING:
    from harness.present.overview import Overview


def report(
    runs: Runs,
    *,
    by: str | Sequence[str] = (),
    names: Given = None,
    labels: bool = False,
    card: bool = False,
    max_size: int | str | None = None,
    allow: Allowed = (),
    brief: bool = False,
    details: bool = False,
) -> Report:
    """Scores, what they prove, and how the models failed; also `by` family, pair, id or a meta key.

    Several runs give one table, with a row for each model: its first attempt at the suite's current
    version, with the caveats as footnotes. `names` says what to call them, as in
    {"Small": MODEL_OR_RUN}. `labels` adds every label's precision and recall. `card` gives a
    sweep's table of levels by suites, and so does `max_size`, with the best of at most that size.
    `allow` holds the starts of home paths and keys that may be public.
    One run prints as one screen, with its first failures. `details` gives every check, label and
    confusion instead, as its Markdown always does; for several runs, it adds them side by side,
    and gives the CSV a row for each attempt and version that the table leaves out.
    `brief` is for runs that were just made: less detail, where they are, and what to do next.
    """
    from harness.present.first_screen import first_screen
    from harness.present.next_steps import next_steps
    from harness.present.overview import check_keys, missing_blocks, report_blocks, single_blocks
    from harness.present.sheet import scores_csv, shared_folders
    from harness.present.versions import history_lead, later_blocks

    keys, runs = listed(by), listed(runs)
    limit = size_in_bytes(max_size)
    if (card or limit) and (keys or labels):
        raise BadInput("`card=True` is one table of whole suites. Leave out `by=` and `labels=`.")
    if (card or limit) and names:
        raise BadInput("A card names its levels as their sweep did. Leave out `names=`.")
    opened = open_runs(runs)
    check_keys(opened, keys)
    shown = _overview(opened, names, keys)
    attempts, alone = shown.attempts, len(opened) == 1 and not names

    def drawing() -> tuple[str, str]:
        return _drawing(shown, [] if keys or names else paths_of(runs))

    if card or limit:
        return replace(_card(attempts, limit), drawing=drawing, allow=allow)

    def blocks(narrow: bool) -> Iterable[Block]:
        if narrow and alone and not (details or labels or keys):
            others = list(attempt_blocks(attempts, shared=False))
            others += [] if brief else missing_blocks(opened[0])
            others += (Note(history_lead(each)) for each in shown.versions)
            others += later_blocks(opened, shown.versions)
            yield from first_screen(opened[0], others, just_made=brief)
            return
        if alone:
            yield from single_blocks(opened[0], keys, labels=labels, shared=not narrow)
        else:
            yield from report_blocks(
                shown, narrow=narrow, labels=labels, brief=brief, details=details
            )
        if alone or narrow:  # the footnotes count them, and this says where they are
            yield from attempt_blocks(attempts, shared=not narrow)
        if narrow:
            yield from later_blocks(opened, shown.versions)
        if narrow and not (alone or brief):
            yield from _sweep_advice(opened)
        if brief and narrow:
            yield from next_steps(opened)

    def csv() -> str:
        folders = shared_folders(opened, paths_of(runs))
        if labels:
            return data.csv_text(data.label_rows(folders))
        return scores_csv(shown, folders, everything=details)

    def document() -> dict[str, Any]:
        # A folder of runs gives the same shape however many it holds.
        if paths_of(runs) == [opened[0].folder]:
            return data.run_document(opened[0], keys)
        return data.runs_document(attempts, keys)

    return Report(opened, blocks, csv, document, attempts, drawing=drawing, allow=allow)


def _overview(runs: list[Run], names: Given = None, keys: Sequence[str] = ()) -> "Overview":
    from harness.present.overview import Overview

    return Overview(other_attempts(runs), short_names(runs, names), keys)


def _drawing(shown: "Overview", places: Sequence[Path]) -> tuple[str, str]:
    from harness.api.figures import figure_of

    return figure_of(shown, places)


def _sweep_advice(runs: Sequence[Run]) -> Iterator[Block]:
    """Where these are the runs of one set of levels, which a ranking does not choose among."""
    from harness.present.card import card_answer
    from harness.sweep.cards import runs_card
    from harness.sweep.document import FILE

    folders = {run.folder.resolve().parent for run in runs}
    if not all((folder / FILE).exists() for folder in folders):
        return
    try:
        said = card_answer(runs_card(runs))
    except (BadInput, Mismatch):  # the runs are still worth reading, and the card names the fault
        said = ""
    if said:
        yield Note(said, "Which to take.")
    text = "These runs were swept. Add `card=True` for each level's change, verdict and KL."
    if len(folders) > 1:
        text += " To draw a sweep's chart, name one suite's folder."
    yield Note(text)


def _where(card: Grid) -> Iterator[str]:
    """The files of the levels that the advice names, if they are in this machine's cache."""
    from harness.present.card import row_names
    from harness.weights import cached_models

    rows = dict.fromkeys(filter(None, (choosing.recommended(card), choosing.best(card))))
    paths = {each.digest: each.path for each in cached_models()} if rows else {}
    for row in rows:
        if path := paths.get(row.weights or ""):
            yield f"The file of {row_names(card)[row]} is {path}"


def _card(attempts: dict[Run, list[Run]], max_size: int | None) -> Report:
    from harness.present.card import card_blocks, run_names
    from harness.present.card_data import card_document, card_rows
    from harness.sweep.cards import runs_card

    card = runs_card(runs := list(attempts))
    card = replace(card, max_size=max_size or card.max_size)
    names = run_names(card)
    named = [(names[run.info.id], run) for run in runs if run.info.id in names]

    def blocks(narrow: bool) -> Iterable[Block]:
        yield from card_blocks(card, narrow=narrow)
        yield from caveat_blocks(named, "all levels", shared=not narrow)
        yield from attempt_blocks(attempts, shared=True)

    found = Report(
        runs, blocks, lambda: data.csv_text(card_rows(card)), lambda: card_document(card), attempts
    )
    return replace(found, asides=lambda: _where(card))


def compare_report(
    first: Run | str | Path,
    second: Run | str | Path | None = None,
    *,
    margin: float = DEFAULT_MARGIN,
    unpaired: bool = False,
    pair_by_id: bool = False,
    fail_if_worse: bool = False,
    fail_on_flip: bool = False,
    names: Given = None,
    allow: Allowed = (),
) -> Report:
    """What `compare` finds, in words: the verdict, the flipped cases, and how failures differ.

    `fail_if_worse` is a gate on a significant loss, and `fail_on_flip` on any case that went from
    right to wrong. `names` and `allow` are as for `report`.
    Where one is a manifest or a suite, it is what `compare_manifests` finds.
    """
    from harness.present.comparison import comparison_blocks, comparison_row
    from harness.present.gates import breaks

    if is_version(first) or (second and is_version(second)):
        if second is None:
            raise BadInput(
                f"{first} is a manifest or a suite. Name the version to compare it with."
            )
        if fail_if_worse or fail_on_flip:
            raise BadInput("A manifest or a suite has no score that could fail. Name two runs.")
        return replace(_revision_report(compare_manifests(first, second)), allow=allow)
    if fail_on_flip and unpaired:
        raise BadInput("`fail_on_flip=True` needs paired cases. Leave out `unpaired=True`.")
    runs = open_pair(first, second)
    found = compare(*runs, margin=margin, unpaired=unpaired, pair_by_id=pair_by_id)
    called = short_names(runs, names)
    failures: list[str] = []
    if fail_on_flip:
        pairs = pair_cases(*runs, by_id=pair_by_id)
        regressions.require_a_case_to_break(runs[0], pairs)
        failures += filter(None, [breaks(*runs, found, pairs)])
    elif fail_if_worse:
        regressions.require_room_to_be_worse(*runs, found, by_id=pair_by_id)
    if fail_if_worse and regressions.is_worse(found):
        failures.append(f"{runs[1].folder} is worse than {runs[0].folder}.")

    def csv() -> str:
        sides = {"first.name": called[runs[0]], "second.name": called[runs[1]]}
        return data.csv_text([sides | comparison_row(found)])

    def blocks(narrow: bool) -> Iterable[Block]:
        yield from comparison_blocks(*runs, found, called, narrow=narrow, unpaired=unpaired)
        yield from attempt_blocks(other_attempts(runs), shared=not narrow)

    return Report(runs, blocks, csv, found.model_dump, failures=failures, allow=allow)


def _revision_report(found: Revision) -> Report:
    from harness.present.versions import revision_blocks, revision_rows

    def csv() -> str:
        return data.csv_text(revision_rows(found), ["case", "was", "part", "what"])

    return Report(
        [], lambda _: revision_blocks(found), csv, found.model_dump, failures=found.faults
    )


def review_report(runs: Runs, *, everything: bool = False) -> Report:
    """What `review` finds, in words: the first cases of each kind, or with `everything` all."""
    from harness.present.review_text import caution, review_blocks, review_inputs, review_rows

    found = review(opened := open_runs(runs))

    def document() -> dict[str, Any]:
        suites = [
            suite.model_dump() | {"caution": caution(suite), "inputs": review_inputs(suite, opened)}
            for suite in found.suites
        ]
        folders = {run.info.id: str(run.folder) for run in opened}
        return found.model_dump() | {"suites": suites, "folders": folders}

    return Report(
        opened,
        lambda _: review_blocks(found, opened, everything=everything),
        lambda: data.csv_text(review_rows(found, opened), ["suite", "kind", "case"]),
        document,
        allow=None,
    )


def sweep_report(
    folders: Names, *, max_size: int | str | None = None, allow: Allowed = ()
) -> Report:
    """The levels of a sweep against its reference; of several, one table of levels by suites.

    Its Markdown is a model card. `max_size` and `allow` are as for `report`.
    """
    from harness.present.card import card_blocks
    from harness.present.card_data import card_document, card_rows
    from harness.present.sweeps import sweep_blocks
    from harness.sweep.assess import under
    from harness.sweep.check import with_extent
    from harness.sweep.document import read_sweep
    from harness.sweep.grids import sweep_grid, sweeps_card

    places = paths_of(at_least_one(folders, "sweep"))
    stored, several = list(map(read_sweep, places)), len(places) > 1
    shown = list(map(with_extent, stored, places))
    if limit := size_in_bytes(max_size):
        stored = shown = [under(sweep, limit) for sweep in shown]
    card = sweeps_card(shown)
    runs = [
        (f"{level.name} on {sweep.title}" if several else level.name, Run(place / level.folder))
        for place, sweep in zip(places, stored, strict=True)
        for level in sweep.levels
    ]

    def blocks(narrow: bool) -> Iterable[Block]:
        caveats = caveat_blocks(runs, "all levels", shared=not narrow)
        if not narrow:
            return [*card_blocks(card), *caveats]
        own = card_blocks(card, narrow=True) if several else sweep_blocks(sweep_grid(shown[0]))
        *tables, ending = own
        return [*tables, *caveats, ending]

    def document() -> dict[str, Any]:
        if not several:
            return stored[0].plain()
        return {
            "format": 1,
            "sweeps": [each.plain() for each in stored],
            "card": card_document(card),
        }

    def csv() -> str:
        return data.csv_text(card_rows(card))

    def drawing() -> tuple[str, str]:
        return _drawing(_overview(levels), places)

    levels = [run for _, run in runs]
    return Report(
        levels, blocks, csv, document, drawing=drawing, allow=allow, asides=lambda: _where(card)
    )
