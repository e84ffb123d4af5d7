"""Hold sweep.json against the runs beside it, which are verified as ordinary runs."""

from collections.abc import Iterator
from pathlib import Path

from harness.analysis.sweep import assess
from harness.errors import Finding
from harness.store import checksums
from harness.store.audit import value_findings
from harness.store.reader import StoredRun, find_runs
from harness.store.sweep import FILE, Sweep, read_sweep
from harness.suite.text import inside
from harness.verify.result import Verification


def verify_sweep(folder: Path) -> Verification:
    result = Verification(folder, "sweep")
    with result.reading(FILE):
        sweep = read_sweep(folder)
        result.complete = sweep.status == "complete"
        result.notes.append(f"{len(sweep.levels)} levels of {sweep.manifest}")
        if not result.complete:
            if sweep.smallest or any(level.score or level.comparison for level in sweep.levels):
                result.findings.append(Finding(FILE, "it is incomplete, yet it holds results"))
            return result
        if any(level.divergence for level in sweep.levels):
            result.notes.append("KL divergence needs the weights, so it is only checksummed")
        with result.reading(checksums.FILE):
            result.findings += checksums.check_checksums(folder)
        runs = [StoredRun(inside(folder, level.folder)) for level in sweep.levels]
        if findings := list(_level_findings(sweep, runs, folder)):
            result.findings += findings
        else:
            problem = "it does not follow from the runs"
            recomputed = assess(sweep, runs)
            result.findings += value_findings(FILE, problem, _by_name(recomputed), _by_name(sweep))
    return result


def check_sweep(folder: Path) -> list[Finding]:
    """Recomputes all that needs no model."""
    return verify_sweep(folder).findings


def _level_findings(sweep: Sweep, runs: list[StoredRun], folder: Path) -> Iterator[Finding]:
    listed = {level.folder for level in sweep.levels}
    for name in (path.relative_to(folder).as_posix() for path in find_runs(folder)):
        if name not in listed:
            yield Finding(name, f"it is a run that {FILE} leaves out")
    head = {"suite": sweep.suite, "manifest": sweep.manifest, "status": "complete"}
    for level, run in zip(sweep.levels, runs, strict=True):
        identity = run.info.identity
        stated = head | {"model": level.model, "weights": level.weights, "bytes": level.bytes}
        observed = run.info.model_dump(include=set(head))
        observed |= {
            "model": identity.model,
            "weights": identity.weights,
            "bytes": identity.weights_bytes,
        }
        yield from value_findings(level.folder, f"it is not as {FILE} says", stated, observed)
        if level.name not in (identity.quantization, identity.model):
            yield Finding(FILE, "a level is misnamed", identity.model, level.name)
    sizes = [level.bytes or 0 for level in sweep.levels]
    if all(sizes) and sizes != sorted(sizes, reverse=True):
        yield Finding(FILE, "its levels do not go from largest to smallest")


def _by_name(sweep: Sweep) -> dict[str, object]:
    return sweep.plain() | {"levels": {level.name: level.plain() for level in sweep.levels}}
