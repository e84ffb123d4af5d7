"""Verify a sweep's own files. Its runs are verified as ordinary runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.analysis.against import Divergence
from harness.base.documents import value_findings
from harness.base.errors import Mismatch
from harness.base.generation import Backend, Identity
from harness.present.chart import sweep_chart
from harness.run import checksums
from harness.sweep.check import level_runs, on_trust, replayed, sweep_findings, with_extent
from harness.sweep.document import FILE, OF_THE_FILE, Level, Sweep, read_sweep
from harness.sweep.survey import file_facts
from harness.verify.replay import Opener, environment_changes, same_arithmetic
from harness.verify.result import Verification
from harness.verify.rounding import TOKEN_DRIFT
from harness.weights import cache_folder


def verify_sweep(folder: Path) -> Verification:
    result = Verification(folder, "sweep")
    with result.reading(FILE):
        sweep = read_sweep(folder)
        result.complete = sweep.status == "complete"
        result.covers(f"{len(sweep.levels)} levels of {sweep.manifest}")
        if result.complete:
            with result.reading(checksums.FILE):
                result.findings += checksums.check_checksums(folder)
        result.findings += sweep_findings(sweep, folder)
        if not result.findings:
            result.trust(on_trust(sweep, folder, sweep_chart))
            today = with_extent(sweep, folder)
            if today.chance != sweep.chance:  # only its word shows that an older release wrote it
                result.trust({FILE: [*result.trusted.get(FILE, []), "chance"]})
            if sweep.smallest and not today.smallest:
                why = "that is not shown to be within the margin"
                if today.chance is not None:
                    why = "its reference may be guessing"
                note = f"It names {sweep.smallest}, though {why}."
                result.notes.append(f"{note} A sweep of today would name no level.")
    return result


def sealed_sweep(folder: Path) -> Sweep:
    if findings := verify_sweep(folder).findings:
        raise Mismatch.over(findings, f"{folder} was changed after it was written", most=5)
    return read_sweep(folder)


def replay_sweep(
    result: Verification, opener: Opener, lacks: Callable[[Identity], bool], *, allow_rounding: bool
) -> None:
    """Read the headers of a sound and complete sweep's files, and measure its KL figures, again.

    `lacks` tells of a level whose weights are not to be had.
    """
    from harness.sweep.divergence import reference_of

    if not result.ok:
        return
    sweep = read_sweep(result.path)
    if not any(level.divergence or _facts(level) for level in sweep.levels):
        return
    first, *others = level_runs(sweep, result.path)
    recording = reference_of(first, cache_folder(), sweep.quirks, sweep.kl_tokens)
    with recording as reference, result.reading("replay"):
        if lacks(first.info.identity):
            result.unchecked.append(f"Its KL, which takes the weights of {sweep.reference.name}.")
            return
        with opener(first.info.identity, first.info.identity.arithmetic) as backend:
            if not _has_weights(backend, sweep.reference, result):
                return
            read = [_check_header(backend, sweep.reference, result)]
            reference.record(backend)
            same_reference = same_arithmetic(first.info.identity, backend.identity)
        repeated = 0
        for level, run in zip(sweep.levels[1:], others, strict=True):
            if lacks(run.info.identity):
                result.unchecked.append(f"The KL of {level.name}, whose weights are missing.")
                continue
            with opener(run.info.identity, run.info.identity.arithmetic) as backend:
                if not _has_weights(backend, level, result):
                    continue
                read.append(_check_header(backend, level, result))
                fresh = reference.divergence(backend)
                same = same_reference and same_arithmetic(run.info.identity, backend.identity)
                moved = environment_changes(run.info.identity, backend.identity)
            repeated += fresh == level.divergence
            if fresh == level.divergence:
                continue
            result.notes += (f"{level.name}: {change}" for change in moved)
            if not level.divergence:
                continue
            figures = level.divergence.plain(), fresh and fresh.plain()
            found = list(value_findings(f"replay, {level.name}", "KL differs", *figures))
            if same:
                result.findings += found
            elif allow_rounding and fresh and _near(level.divergence, fresh):
                result.notes += map(str, found)
            else:
                result.unchecked.append(f"Its KL, in other arithmetic. {found[0]}")
        result.notes.append(f"replay: KL repeated for {repeated} of {len(others)} levels")
        of_files = [f"levels.{name}" for name in OF_THE_FILE]
        if sum(read) == len(sweep.levels):
            result.confirm(FILE, of_files)
        if repeated == len(others):
            result.confirm(FILE, [name for name in replayed(sweep) if name not in of_files])


def _has_weights(backend: Backend, level: Level, result: Verification) -> bool:
    """No figure is measured on other weights. The replay of the level's run names that fault."""
    if backend.identity.weights != level.weights:
        result.unchecked.append(f"What takes the weights of {level.name}: others were found.")
    return backend.identity.weights == level.weights


def _facts(level: Level) -> dict[str, Any]:
    return level.model_dump(include=set(OF_THE_FILE), exclude_none=True)


def _check_header(backend: Backend, level: Level, result: Verification) -> bool:
    """Whether it says what the level says. A level that a cluster ran says nothing."""
    stated, true = _facts(level), file_facts(backend)
    if stated and true:
        problem = "it is not what the file's header says"
        result.findings += value_findings(f"replay, {level.name}", problem, true, stated)
    return stated == true


def _near(stored: Divergence, fresh: Divergence) -> bool:
    """Whether rounding may be pleaded. Beyond this the figures stay unchecked."""
    low, high = sorted((stored.kl_mean, fresh.kl_mean))
    return stored.tokens == fresh.tokens and high <= 2 * low + TOKEN_DRIFT
