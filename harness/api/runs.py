"""Make runs: from a model, from its levels in a sweep, or from text that was produced elsewhere."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from harness.api.models import DEFAULT_MODEL, computing_as, fetched_as, locate, open_model
from harness.api.suites import Target, frozen
from harness.documents import read_json_lines
from harness.errors import BadInput, HarnessError, InfrastructureError
from harness.generation import Backend, Identity, RuntimeOptions
from harness.manifest import Manifest
from harness.run.compare import DEFAULT_MARGIN
from harness.run.folder import Run, runs_in
from harness.run.writer import run_folder, slug
from harness.runner.attempt import Observer, existing_run, record_unavailable, run_manifest
from harness.runner.responses import grade_responses
from harness.runner.resume import as_begun
from harness.verify.sweeps import sealed_sweep
from harness.weights import ModelSpec


def run(
    suite: Target,
    model: str | Path | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    threads: int | None = None,
    host: str | None = None,
    observer: Observer | None = None,
    **runtime: Any,
) -> Run:
    """Run one model on a suite or manifest. Returns a complete run, or raises.

    `runtime` takes the command's other options: concurrency, timeout, memory, gpu_layers, cluster,
    arithmetic.
    """
    each = partial(run_each, out=out, resume=resume, threads=threads, host=host, observer=observer)
    with closing(each(suite, [] if model is None else [model], **runtime)) as outcomes:
        finished, error = next(outcomes)
    if error:
        raise error
    assert finished is not None
    return finished


def run_each(
    suite: Target,
    models: Sequence[str | Path] = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    observer: Observer | None = None,
    **runtime: Any,
) -> Generator[tuple[Run | None, HarnessError | None], None, None]:
    """For each model, its run if it has one and its error if it failed; the others still run."""
    options, observer = RuntimeOptions(**runtime), observer or Observer()
    today = frozen(suite, observer=observer)
    specs = [ModelSpec.parse(str(model)) for model in models]
    specs = specs or [locate(chosen.model, chosen.weights) for chosen in today[1].models]
    if not specs:
        specs = [DEFAULT_MODEL]
        observer.notify(
            f"No model was named, so this uses {DEFAULT_MODEL}: a small demonstration model. "
            "Expect a low score, and name your own with -m."
        )
    named: Counter[str] = Counter()
    for spec in specs:
        name, place = spec.shown, out
        named[name] += 1
        if out is None and resume and named[name] == 1:
            place = _earlier_attempt(today[1], name)
        elif out is not None and len(specs) > 1:
            place = Path(out, slug(name) + (f"-{named[name]}" if named[name] > 1 else ""))
        with run_folder(place, today[0].name, name) as folder:
            begun = resume and (folder / "run.json").exists()
            loaded, manifest = as_begun(*today, Run(folder)) if begun else today
            existing_run(folder, manifest, resume=resume)  # refuses before any download
            if resume and not begun:
                observer.notify(f"There is no run of {name} to resume, so this starts one.")
            source, own = spec, options
            if begun:
                earlier = Run(folder).info.identity
                source, own = fetched_as(earlier, spec), computing_as(earlier, spec, options)
            try:
                with open_model(source, own, observer) as backend:
                    made = run_manifest(loaded, manifest, backend, folder, resume, observer)
            except HarnessError as error:
                # A lone mistyped name is no attempt, and leaves nothing behind.
                attempted = len(specs) > 1 or isinstance(error, InfrastructureError)
                if attempted and not (folder / "run.json").exists():
                    record_unavailable(loaded, manifest, name, folder, str(error))
                yield Run(folder) if attempted else None, error
            else:
                yield made, None


def sweep(
    suite: Target,
    models: Sequence[str | Path],
    levels: Sequence[str] | None = None,
    *,
    margin: float = DEFAULT_MARGIN,
    out: str | Path | None = None,
    resume: bool = False,
    observer: Observer | None = None,
    **runtime: Any,
) -> Path:
    """Run one model at several `levels`, or several ready `models`. Returns the sweep's folder."""
    from harness.sweep.plan import level_specs
    from harness.sweep.running import run_sweep

    observer = observer or Observer()
    options = RuntimeOptions(**runtime)

    def opener(spec: ModelSpec, begun: Identity | None) -> closing[Backend]:
        return open_model(spec, computing_as(begun, spec, options) if begun else options, observer)

    specs = level_specs([ModelSpec.parse(str(model)) for model in models], levels)
    place = None if out is None else Path(out)
    folder = run_sweep(
        *frozen(suite, observer=observer), specs, margin, opener, place, resume, observer
    )
    sealed_sweep(folder)
    return folder


def grade(suite: Target, responses: str | Path, name: str, *, out: str | Path | None = None) -> Run:
    """Make a run from JSON Lines of {"case", "text"}. It is incomplete if a case is missing."""
    if not name.strip():
        raise BadInput("Give --name a label for whatever wrote the responses.")
    loaded, manifest = frozen(suite)
    rows, identity = (
        partial(read_json_lines, Path(responses)),
        Identity(model=name, runtime="elsewhere"),
    )
    return grade_responses(loaded, manifest, rows, identity, out)


def _earlier_attempt(manifest: Manifest, name: str) -> Path | None:
    """What --resume means without --out: the model's latest attempt, unfinished ones first.

    An unfinished attempt at another manifest is returned too, so that resuming after a change
    is refused and does not quietly start again.
    """
    found = []
    for run in runs_in(Path("results", manifest.suite)):
        same, status = run.info.manifest == manifest.digest, run.info.status
        unfinished = status in ("running", "incomplete")
        if run.info.identity.model == name and (same or unfinished):
            found.append((same and unfinished, run.info.started, run.folder))
    return max(found)[2] if found else None
