"""Export suites and runs to other tools, and import what other tools ran."""

import logging
from pathlib import Path
from typing import Unpack

from harness.api.options import Names, Shaping, Target, at_least_one, paths_of, shaping
from harness.api.results import open_runs
from harness.api.suites import frozen
from harness.base.documents import suggest
from harness.base.errors import BadInput, InfrastructureError, Mismatch
from harness.base.generation import Identity
from harness.base.places import results_around
from harness.base.plugins import RUN_EXPORTERS, SUITE_EXPORTERS, Seam
from harness.base.privacy import Allowed, require_public, require_public_text
from harness.core.strict_json import JsonError, check_value
from harness.exchange.facts import require_conversations, write_new
from harness.run.checksums import files_in
from harness.run.folder import Run
from harness.runner.responses import grade_responses
from harness.suite import seal
from harness.suite.model import Suite
from harness.verify.runs import verify_run

log = logging.getLogger(__name__)


def export(
    source: Target | Run,
    to: str,
    out: str | Path,
    *,
    trust_code: bool = False,
    allow: Allowed = (),
    **shape: Unpack[Shaping],
) -> Path:
    """Write a suite or a run in the format `to`, whichever of them that format holds.

    Of a folder of several runs it writes each that is complete, and returns `out`.
    """
    target = source.folder if isinstance(source, Run) else source
    if to in SUITE_EXPORTERS:
        return export_suite(target, out, to=to, trust_code=trust_code, allow=allow, **shape)
    _require_format(to, RUN_EXPORTERS, SUITE_EXPORTERS)
    if isinstance(target, Suite):
        raise BadInput(f"`to={to!r}` exports a run, and this is a suite.")
    if given := shaping(shape):
        raise BadInput(f"A run is frozen: it takes no `{given[0]}=`.")
    first, *others = runs = open_runs(target)
    if not others:
        return export_run(first, to, out, trust_code=trust_code, allow=allow)
    if Path(out).suffix == ".json":
        raise BadInput(f"{target} holds {len(runs):,} runs, so give `out=` a folder for them.")
    # With none that is complete, the first says so.
    for run in [run for run in runs if run.info.status == "complete"] or [first]:
        log.info(f"Wrote {export_run(run, to, out, trust_code=trust_code, allow=allow)}")
    for run in (run for run in runs if run.info.status != "complete"):
        log.warning(f"{run.folder} is not complete, so it is left out.")
    return Path(out)


def export_suite(
    suite: Target,
    out: str | Path,
    *,
    to: str = "kaggle",
    trust_code: bool = False,
    allow: Allowed = (),
    **shape: Unpack[Shaping],
) -> Path:
    """Write a suite or manifest as one file: by default a Kaggle Benchmarks task.

    The rules.py of a run's snapshot is copied, and runs here only with `trust_code`.
    """
    _require_format(to, SUITE_EXPORTERS)
    if not isinstance(suite, Suite) and Path(suite, "run.json").exists():
        raise BadInput(f"This export is made from a suite. Name {suite}/manifest.json.")
    if to == "kaggle" and Path(out).suffix != ".py":
        raise BadInput("A Kaggle task is a Python file. Choose a name that ends in .py.")
    stored = not isinstance(suite, Suite) and results_around(Path(suite))
    loaded, manifest = frozen(suite, trust_code=trust_code or (False if stored else None), **shape)
    seal.require_nothing_held_out([loaded], allow)
    text = "".join(SUITE_EXPORTERS.load(to)(loaded, manifest))
    require_public_text(str(out), text, allow)
    return write_new(Path(out), [text])


def export_run(
    run: Run | str | Path,
    to: str,
    out: str | Path,
    *,
    trust_code: bool = False,
    allow: Allowed = (),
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
    if results := results_around(out / "export"):
        raise BadInput(f"{out} is inside {results}, which is sealed. Choose a place outside it.")
    require_public(files_in(folder), allow)
    return Path(RUN_EXPORTERS.load(to)(stored, out))


def _require_format(to: str, *seams: Seam) -> None:
    if not any(to in seam for seam in seams):
        known = [name for seam in seams for name in seam.names()]
        tables = " For tables, `harness report` and `harness show` take `format=`."
        advice = tables if to in ("csv", "json", "markdown", "md") else ""
        raise BadInput(f"This cannot be exported to '{to}' ({suggest(to, known)}).{advice}")


def import_run(
    suite: Target,
    files: Names,
    *,
    name: str | None = None,
    out: str | Path | None = None,
    trust_code: bool | None = None,
) -> Run:
    """Regrade one model's Kaggle run files or Inspect logs. A failed case leaves it incomplete."""
    from harness.exchange.matching import Matcher
    from harness.exchange.transcripts import read_log

    loaded, manifest = frozen(suite, trust_code=trust_code)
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
