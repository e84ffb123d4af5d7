"""The sweeps and runs under some folders: what is reported, published, or found in a bundle."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.attempts import missing_models
from harness.base.errors import BadInput
from harness.run.folder import Run, find_runs
from harness.sweep import document as sweep
from harness.verify.result import Verification
from harness.verify.runs import verify_run
from harness.verify.sweeps import verify_sweep


def find_contents(paths: Sequence[str | Path]) -> tuple[list[Path], list[Path]]:
    """(sweeps, runs), each once. The runs include those of the sweeps, which are their parents."""
    sweeps: dict[Path, Path] = {}
    runs: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise BadInput(f"{path} does not exist.{where_runs_are(path)}")
        if not (found := find_runs(path)):
            advice = where_runs_are(path) or " Name a run, a sweep or a folder of them."
            raise BadInput(f"{path} has no run in it.{advice}")
        for run in found:
            if run != path and (run.parent / sweep.FILE).exists():
                parent = sweeps.setdefault(run.parent.resolve(), run.parent)
                runs[run.resolve()] = parent / run.name
            else:
                runs.setdefault(run.resolve(), run)
    return list(sweeps.values()), list(runs.values())


def where_runs_are(path: Path) -> str:
    """One more sentence, if `path` is a file of a run, or a suite and not its runs."""
    if path.is_file() and (path.parent / "run.json").exists():
        return f" Name the run's folder: {path.parent}"
    if path.name not in ("", "..") and find_runs(usual := Path("results", path.name)):
        return f" That suite's runs are in {usual}"
    if (path / "suite.toml").exists():
        return f" It is a suite. To make a run of it: harness run {shlex.quote(path.as_posix())}"
    return ""


def verify_contents(sweeps: list[Path], runs: list[Path], trust_code: bool) -> list[Verification]:
    return [*map(verify_sweep, sweeps), *(verify_run(run, trust_code=trust_code) for run in runs)]


def note_missing_models(results: Sequence[Verification]) -> None:
    """Of the models that a manifest chose in advance. A bundle must have them all itself."""
    sound = [result for result in results if result.kind == "run" and not result.findings]
    for bundle in (result for result in results if result.kind == "bundle"):
        inside = [Run(run.path) for run in sound if run.path.is_relative_to(bundle.path)]
        sound = [run for run in sound if not run.path.is_relative_to(bundle.path)]
        bundle.notes += map(str, missing_models(inside))
    runs = [Run(result.path) for result in sound]
    shown = {run.info.manifest: result for run, result in zip(runs, sound, strict=True)}
    for missing in missing_models(runs):
        shown[missing.manifest].notes.append(str(missing))
