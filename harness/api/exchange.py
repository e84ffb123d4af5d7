"""Export suites and runs to other tools, and import what other tools ran."""

import logging
from pathlib import Path
from typing import Unpack

from harness.api.options import Names, Shaping, Target, at_least_one, paths_of, shaping
from harness.api.suites import frozen
from harness.base.documents import suggest
from harness.base.errors import BadInput, InfrastructureError, Mismatch
from harness.base.generation import Identity
from harness.base.plugins import RUN_EXPORTERS, SUITE_EXPORTERS, Seam
from harness.core.strict_json import JsonError, check_value
from harness.exchange.facts import require_conversations, write_new
from harness.run.folder import Run
from harness.runner.responses import grade_responses
from harness.suite.model import Suite
from harness.verify.runs import verify_run

log = logging.getLogger(__name__)


def export(
    source: Target | Run,
    to: str,
    out: str | Path,
    *,
    trust_code: bool = False,
    **shape: Unpack[Shaping],
) -> Path:
    """Write a suite or a run in the format `to`, whichever of them that format holds."""
    target = source.folder if isinstance(source, Run) else source
    if to in SUITE_EXPORTERS:
        return export_suite(target, out, to=to, trust_code=trust_code, **shape)
    _require_format(to, RUN_EXPORTERS, SUITE_EXPORTERS)
    if isinstance(target, Suite):
        raise BadInput(f"`to={to!r}` exports a run, and this is a suite.")
    if given := shaping(shape):
        raise BadInput(f"A run is frozen: it takes no `{given[0]}=`.")
    return export_run(target, to, out, trust_code=trust_code)


def export_suite(
    suite: Target,
    out: str | Path,
    *,
    to: str = "kaggle",
    trust_code: bool = False,
    **shape: Unpack[Shaping],
) -> Path:
    """Write a suite or manifest as one file: by default a Kaggle Benchmarks task.

    The rules.py of a run's snapshot is copied, and runs here only with `trust_code`.
    """
    _require_format(to, SUITE_EXPORTERS)
    if not isinstance(suite, Suite) and Path(suite, "run.json").exists():
        raise BadInput(f"This export is made from a suite. Name {suite}/manifest.json.")
    # The place decides, since whoever sent a run wrote all that its files say.
    around = () if isinstance(suite, Suite) else Path(suite).absolute().parents[:2]
    trust_code |= not any((folder / "run.json").exists() for folder in around)
    pieces = SUITE_EXPORTERS.load(to)(*frozen(suite, trust_code=trust_code, **shape))
    return write_new(Path(out), pieces)


def export_run(
    run: Run | str | Path, to: str, out: str | Path, *, trust_code: bool = False
) -> Path:
    """Write a verified, complete run into the folder `out`, and return the new file.

    `to` is "inspect", "eee" or a plugin's format. For Inspect, `out` may instead name a .json file.
    """
    _require_format(to, RUN_EXPORTERS)
    folder, out = run.folder if isinstance(run, Run) else Path(run), Path(out)
    stored, result = Run(folder), verify_run(folder, trust_code=trust_code)
    if result.findings:
        raise Mismatch.over(result.findings, f"{folder} does not verify, so it is not exported")
    if stored.info.status != "complete":
        raise InfrastructureError(f"{folder} is not complete, so it has no score to export.")
    if result.unchecked:
        raise Mismatch(f"{folder} could not be verified in full. {' '.join(result.unchecked)}")
    if out.resolve().is_relative_to(folder.resolve()):
        raise BadInput(f"{out} is inside the run, which is sealed. Choose a place outside it.")
    return Path(RUN_EXPORTERS.load(to)(stored, out))


def _require_format(to: str, *seams: Seam) -> None:
    if not any(to in seam for seam in seams):
        known = [name for seam in seams for name in seam.names()]
        raise BadInput(f"This cannot be exported to '{to}' ({suggest(to, known)}).")


def import_run(
    suite: Target,
    files: Names,
    *,
    name: str | None = None,
    out: str | Path | None = None,
) -> Run:
    """Regrade one model's Kaggle run files or Inspect logs. A failed case leaves it incomplete."""
    from harness.exchange.matching import Matcher
    from harness.exchange.transcripts import read_log

    loaded, manifest = frozen(suite)
    require_conversations(loaded, "An imported file")
    paths = paths_of(at_least_one(files, "file to import"))
    matcher, warnings = Matcher(loaded), []
    tools: dict[str, str | None] = {}
    for path in paths:
        read = read_log(path, loaded)
        tools[read.tool] = read.version
        if read.manifest is not None and not manifest.same_content(read.manifest):
            warnings.append(f"It was made for another manifest, {str(read.manifest)[:80]}.")
        matcher.add(read)
    if len(tools) > 1:
        raise BadInput("A run is one attempt, so import Kaggle's files and Inspect's apart.")
    rows = matcher.rows()
    if len(paths) > 1:
        warnings.append(f"It was put together from {len(paths)} files.")
    warnings = list(dict.fromkeys([*warnings, *matcher.warnings]))
    for path in paths:  # runs get published, so a warning names no folder
        warnings = [warning.replace(str(path), path.name) for warning in warnings]
    model = next(iter(matcher.models), "") if name is None else name
    if not model.strip():
        raise BadInput("Give `name=` a label for the model that answered.")
    [(tool, version)] = tools.items()
    try:
        check_value([model, version, warnings])
    except JsonError as error:
        raise BadInput(f"A name in the imported files cannot be stored: {error}.") from None
    identity = Identity(model=model, runtime=tool, runtime_version=version)
    run = grade_responses(loaded, manifest, lambda: rows, identity, out, warnings)
    for warning in warnings:
        log.warning(warning)
    return run
