"""Verify a sweep's own files. Its runs are verified as ordinary runs."""

from pathlib import Path

from harness.analysis.against import Divergence
from harness.base.documents import value_findings
from harness.base.errors import Mismatch
from harness.present.chart import sweep_chart
from harness.run import checksums
from harness.sweep.check import level_runs, on_trust, sweep_findings, with_extent
from harness.sweep.document import FILE, Sweep, read_sweep
from harness.verify.replay import Opener, environment_changes, same_arithmetic
from harness.verify.result import Verification
from harness.verify.rounding import TOKEN_DRIFT
from harness.weights import cache_folder


def verify_sweep(folder: Path) -> Verification:
    result = Verification(folder, "sweep")
    with result.reading(FILE):
        sweep = read_sweep(folder)
        result.complete = sweep.status == "complete"
        result.notes.append(f"{len(sweep.levels)} levels of {sweep.manifest}")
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
                note = f"It names {sweep.smallest}, though its reference may be guessing."
                result.notes.append(f"{note} A sweep of today would name no level.")
    return result


def sealed_sweep(folder: Path) -> Sweep:
    if findings := verify_sweep(folder).findings:
        raise Mismatch.over(findings, f"{folder} was changed after it was written", most=5)
    return read_sweep(folder)


def replay_sweep(result: Verification, opener: Opener, *, allow_rounding: bool) -> None:
    """Measure the KL figures of a sound and complete sweep again."""
    from harness.sweep.divergence import reference_of

    sweep = read_sweep(result.path) if result.ok else None
    if not (sweep and any(level.divergence for level in sweep.levels)):
        return
    first, *others = level_runs(sweep, result.path)
    recording = reference_of(first, cache_folder(), sweep.quirks)
    with recording as reference, result.reading("replay"):
        with opener(first.info.identity, first.info.identity.arithmetic) as backend:
            reference.record(backend)
            same_reference = same_arithmetic(first.info.identity, backend.identity)
        repeated = 0
        for level, run in zip(sweep.levels[1:], others, strict=True):
            with opener(run.info.identity, run.info.identity.arithmetic) as backend:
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
        if repeated == len(others):
            result.confirm(FILE, Sweep.on_trust())


def _near(stored: Divergence, fresh: Divergence) -> bool:
    """Whether rounding may be pleaded. Beyond this the figures stay unchecked."""
    low, high = sorted((stored.kl_mean, fresh.kl_mean))
    return stored.tokens == fresh.tokens and high <= 2 * low + TOKEN_DRIFT
