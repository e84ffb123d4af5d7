"""Export suites and runs to other tools, and import what other tools ran."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from harness.api.suites import Target, frozen
from harness.base.digest import digest_file
from harness.base.documents import JsonError, check_value, write_json
from harness.base.errors import BadInput, InfrastructureError, Mismatch
from harness.base.files import write_atomically
from harness.base.generation import Identity
from harness.exchange.facts import require_conversations
from harness.run.folder import Run
from harness.runner.attempt import Observer
from harness.runner.responses import grade_responses
from harness.suite.model import Suite
from harness.verify.runs import verify_run


def export_suite(suite: Target, out: str | Path, *, trust_code: bool = False, **shape: Any) -> Path:
    """Write a suite or manifest as a Kaggle Benchmarks task file. `shape` is as for `load_suite`.

    The rules.py of a run's snapshot is copied, and runs here only with `trust_code`.
    """
    from harness.exchange.kaggle_export import task_file

    # The place decides, since whoever sent a run wrote all that its files say.
    around = () if isinstance(suite, Suite) else Path(suite).absolute().parents[:2]
    trust_code |= not any((folder / "run.json").exists() for folder in around)
    return _write_new(Path(out), task_file(*frozen(suite, trust_code=trust_code, **shape)))


def export_run(
    run: Run | str | Path,
    to: Literal["inspect", "eee"],
    out: str | Path,
    *,
    trust_code: bool = False,
) -> Path:
    """Write a verified, complete run into the folder `out`, and return the new file.

    For Inspect, `out` may instead name a .json file.
    """
    from harness.exchange import eee, inspect_export

    folder, out = run.folder if isinstance(run, Run) else Path(run), Path(out)
    stored = _verified(folder, trust_code)
    require_conversations(stored.suite, "An Inspect log" if to == "inspect" else "This export")
    if out.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{out} is inside the run, which is sealed. Choose a place outside it.")
    if out.suffix == ".eval" or (to == "eee" and out.suffix in (".json", ".jsonl")):
        kinds = "a folder or a .json file" if to == "inspect" else "a folder"
        raise BadInput(f"This export cannot be a {out.suffix} file. Give -o {kinds}.")
    if to == "inspect":
        path = out if out.suffix == ".json" else out / inspect_export.log_name(stored)
        return _write_new(path, inspect_export.log_text(stored))
    entry = eee.Entry(stored)
    samples = _write_new(out / entry.samples_path, entry.sample_lines(), beside=out / entry.path)
    write_json(out / entry.path, entry.aggregate(digest_file(samples)))
    return out / entry.path


def import_run(
    suite: Target,
    files: str | Path | Sequence[str | Path],
    *,
    name: str | None = None,
    out: str | Path | None = None,
    observer: Observer | None = None,
) -> Run:
    """Regrade one model's Kaggle run files or Inspect logs. A failed case leaves it incomplete."""
    from harness.exchange.matching import Matcher
    from harness.exchange.reading import read_log

    loaded, manifest = frozen(suite)
    require_conversations(loaded, "An imported file")
    paths = [Path(files)] if isinstance(files, str | Path) else list(map(Path, files))
    matcher, warnings = Matcher(loaded), []
    tools: dict[str, str | None] = {}
    for path in paths:
        log = read_log(path, loaded)
        tools[log.tool] = log.version
        if log.manifest not in (None, manifest.digest):
            warnings.append(f"It was made for another manifest, {str(log.manifest)[:80]}.")
        matcher.add(log)
    if len(tools) > 1:
        raise BadInput("A run is one attempt, so import Kaggle's files and Inspect's apart.")
    rows = matcher.rows()
    if len(paths) > 1:
        warnings.append(f"It was put together from {len(paths)} files.")
    warnings = [*dict.fromkeys(warnings), *matcher.warnings]
    for path in paths:  # runs get published, so a warning names no folder
        warnings = [warning.replace(str(path), path.name) for warning in warnings]
    model = next(iter(matcher.models), "") if name is None else name
    if not model.strip():
        raise BadInput("Give --name a label for the model that answered.")
    [(tool, version)] = tools.items()
    try:
        check_value([model, version, warnings])
    except JsonError as error:
        raise BadInput(f"A name in the imported files cannot be stored: {error}.") from None
    identity = Identity(model=model, runtime=tool, runtime_version=version)
    run = grade_responses(loaded, manifest, lambda: rows, identity, out, warnings)
    for warning in warnings:
        (observer or Observer()).notify(warning)
    return run


def _verified(folder: Path, trust_code: bool) -> Run:
    stored = Run(folder)
    result = verify_run(folder, trust_code=trust_code)
    if result.findings:
        raise Mismatch.over(result.findings, f"{folder} does not verify, so it is not exported")
    if stored.info.status != "complete":
        raise InfrastructureError(f"{folder} is not complete, so it has no score to export.")
    if result.unchecked:
        raise Mismatch(f"{folder} could not be verified in full. {' '.join(result.unchecked)}")
    return stored


def _write_new(path: Path, pieces: Iterable[str], beside: Path | None = None) -> Path:
    """The file appears whole or not at all, without ever being in memory whole."""
    for there in (there for there in (beside, path) if there and there.exists()):
        raise BadInput(f"{there} exists, and an export replaces nothing. Remove it, or change -o.")
    write_atomically(path, pieces)
    return path
