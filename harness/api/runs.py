"""Make runs: from a model, or from text that was produced elsewhere."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path

from harness.api.models import DEFAULT_MODEL, locate, open_model, shown_name
from harness.api.results import Run
from harness.api.suites import Target, frozen
from harness.errors import BadInput, HarnessError, InfrastructureError
from harness.generation import Identity, RuntimeOptions
from harness.manifest import Manifest
from harness.runner.attempt import Observer, existing_run, record_unavailable, run_manifest
from harness.runner.responses import grade_responses
from harness.store.reader import runs_in
from harness.suite.text import read_json_lines


def run(
    suite: Target,
    model: str | Path | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    threads: int | None = None,
    host: str | None = None,
    observer: Observer | None = None,
) -> Run:
    """Run one model on a suite or manifest. Returns a complete run, or raises."""
    options = RuntimeOptions(threads=threads, host=host)
    models = [] if model is None else [str(model)]
    finished, error = next(run_each(suite, models, options, out, resume, observer or Observer()))
    if error:
        raise error
    assert finished is not None
    return finished


def run_each(
    target: Target,
    models: Sequence[str],
    options: RuntimeOptions,
    out: str | Path | None,
    resume: bool,
    observer: Observer,
    cluster: str | None = None,
) -> Iterator[tuple[Run | None, HarnessError | None]]:
    """For each model, its run if it has one and its error if it failed; the others still run."""
    suite, manifest = frozen(target)
    models = models or [locate(chosen.model, chosen.weights) for chosen in manifest.models]
    if not models:
        models = [DEFAULT_MODEL]
        observer.notify(
            f"No model was named, so this uses {DEFAULT_MODEL}: a small demonstration model. "
            "Expect a low score, and name your own with -m."
        )
    named: Counter[str] = Counter()
    for model in models:
        name = shown_name(model)
        named[name] += 1
        if out is None:
            folder = _earlier_attempt(manifest, name) if resume and named[name] == 1 else None
            folder = folder or new_folder(manifest, name)
        elif len(models) == 1:
            folder = Path(out)
        else:
            folder = Path(out, _slug(name) + (f"-{named[name]}" if named[name] > 1 else ""))
        earlier = existing_run(folder, manifest, resume=resume)  # refuses before any download
        if resume and not earlier:
            observer.notify(f"There is no run of {name} to resume, so this starts one.")
        try:
            with open_model(model, options, observer.notify, cluster) as backend:
                stored = run_manifest(
                    suite, manifest, backend, folder, resume=resume, observer=observer
                )
        except HarnessError as error:
            # A lone mistyped name is no attempt, and leaves nothing behind.
            attempted = len(models) > 1 or isinstance(error, InfrastructureError)
            if attempted and not (folder / "run.json").exists():
                record_unavailable(suite, manifest, name, folder, error)
            yield Run(folder) if attempted else None, error
        else:
            yield Run(stored), None


def grade(suite: Target, responses: str | Path, name: str, *, out: str | Path | None = None) -> Run:
    """Make a run from JSON Lines of {"case", "text"}. It is incomplete if a case is missing."""
    if not name.strip():
        raise BadInput("Give --name a label for whatever wrote the responses.")
    loaded, manifest = frozen(suite)
    folder = Path(out) if out else new_folder(manifest, name)
    identity = Identity(model=name, runtime="elsewhere")
    rows = partial(read_json_lines, Path(responses))
    return Run(grade_responses(loaded, manifest, rows, identity, folder))


def new_folder(manifest: Manifest, name: str) -> Path:
    stem = f"{_slug(name)}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folders = (Path("results", manifest.suite, stem + (f"-{n}" if n > 1 else "")) for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def _earlier_attempt(manifest: Manifest, name: str) -> Path | None:
    """What --resume means without --out: the model's latest attempt, unfinished ones first.

    An unfinished attempt at another manifest is returned too, so that resuming after a change
    is refused and does not quietly start again.
    """
    attempts = sorted(
        (
            run
            for run in runs_in(Path("results", manifest.suite))
            if run.info.identity.model == name
        ),
        key=lambda run: run.info.started,
    )
    same = [run for run in attempts if run.info.manifest == manifest.digest]
    unfinished = [run for run in attempts if run.info.status in ("running", "incomplete")]
    candidates = [run for run in same if run in unfinished] or [
        run for run in attempts if run in same or run in unfinished
    ]
    return candidates[-1].folder if candidates else None


def _slug(name: str) -> str:
    return (
        re.sub(r"[^\w.]+", "-", name.rpartition("/")[2].removesuffix(".gguf")).strip("-.")[:80]
        or "model"
    )
