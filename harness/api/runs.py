"""Make runs: from a model, or from text that was produced elsewhere."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.api.attempts import Attempt, plan_attempts
from harness.api.models import computing_as, fetched_as, locate, open_model
from harness.api.reusing import Sources, checked_sources, reuse_hint
from harness.api.suites import Target, frozen, frozen_each
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput, HarnessError, InfrastructureError, Mismatch
from harness.base.generation import Backend, Identity, RuntimeOptions
from harness.run.folder import Run
from harness.run.writer import run_folder, slug
from harness.runner.attempt import Observer, require_admitted, run_manifest
from harness.runner.preflight import preflight
from harness.runner.recorder import record_unavailable
from harness.runner.responses import grade_again, grade_responses
from harness.weights import ModelSpec

Outcome = tuple[Run | None, HarnessError | None]


def run(
    suite: Target,
    model: str | Path | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    reuse: Sources = (),
    threads: int | None = None,
    host: str | None = None,
    observer: Observer | None = None,
    **runtime: Any,
) -> Run:
    """Run one model on a suite or manifest. Returns a complete run, or raises.

    `reuse` is an earlier run, or several, whose answers are taken where the request is the same.
    `runtime` takes the command's other options: concurrency, timeout, memory, gpu_layers, cluster,
    arithmetic.
    """
    each = partial(run_each, out=out, resume=resume, threads=threads, host=host, observer=observer)
    models = [] if model is None else [model]
    with closing(each([suite], models, reuse=reuse, **runtime)) as outcomes:
        finished, error = next(outcomes)
    if error:
        raise error
    assert finished is not None
    return finished


def run_each(
    suite: Target | Sequence[Target],
    models: Sequence[str | Path] = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    reuse: Sources = (),
    observer: Observer | None = None,
    **runtime: Any,
) -> Generator[Outcome, None, None]:
    """For each model and suite, its run if it has one and its error if it failed.

    The others still run. Each model is loaded once, and every suite is checked before that.
    """
    options, observer = RuntimeOptions(**runtime), observer or Observer()
    suites, sources = frozen_each(suite, observer), checked_sources(reuse)
    specs = [ModelSpec.parse(str(model)) for model in models]
    if not (specs or any(manifest.models for _, manifest in suites)):
        made = [source.info.identity for source in sources if source.info.origin == "harness"]
        specs = list(dict.fromkeys(locate(m.model, m.weights) for m in made if m.runtime != "none"))
    plan = plan_attempts(suites, specs, out, resume, observer)
    command = _Command(options, resume, sources, observer, several_models=len(plan) > 1)
    for spec, attempts in plan:
        yield from command.run_model(spec, attempts)


@dataclass(frozen=True)
class _Command:
    """What all the runs of one call have in common."""

    options: RuntimeOptions
    resume: bool
    sources: list[Run]
    observer: Observer
    several_models: bool

    def run_model(self, spec: ModelSpec, attempts: list[Attempt]) -> Iterator[Outcome]:
        source, options = spec, self.options
        if begun := next((attempt.begun for attempt in attempts if attempt.begun), None):
            earlier = begun.info.identity
            source, options = fetched_as(earlier, spec), computing_as(earlier, spec, options)
        with ExitStack() as stack:
            try:
                backend = stack.enter_context(open_model(source, options, self.observer))
                if not self.several_models:  # with others to run, a misfit is only unavailable
                    _try_ahead(attempts[1:], backend)
            except HarnessError as error:
                for attempt in attempts if self._counts(error) else attempts[:1]:
                    with self._folder(spec, attempt) as folder:
                        yield self._failed(spec, attempt, folder, error)
                return
            for attempt in attempts:
                if len(attempts) > 1:
                    self.observer.notify(f"Running {attempt.suite.config.title}.")
                yield self._run(spec, attempt, backend)

    def _run(self, spec: ModelSpec, attempt: Attempt, backend: Backend) -> Outcome:
        suite, manifest, observer = attempt.suite, attempt.manifest, self.observer
        if self.resume and not attempt.begun:
            observer.notify(f"There is no run of {spec.shown} to resume, so this starts one.")
        with self._folder(spec, attempt) as folder:
            fresh = not (self.sources or attempt.begun)
            if fresh and (hint := reuse_hint(manifest, backend.identity, folder)):
                observer.notify(hint)
            try:
                made = run_manifest(
                    suite, manifest, backend, folder, self.resume, observer, sources=self.sources
                )
            except HarnessError as error:
                return self._failed(spec, attempt, folder, error)
        return made, None

    def _folder(self, spec: ModelSpec, attempt: Attempt) -> AbstractContextManager[Path]:
        variant = attempt.manifest.variant
        name = f"{variant}-{slug(spec.shown)}" if variant else spec.shown
        return run_folder(attempt.place, attempt.suite.name, name)

    def _counts(self, error: HarnessError) -> bool:
        """A lone mistyped name is no attempt, and leaves nothing behind."""
        return self.several_models or isinstance(error, InfrastructureError)

    def _failed(
        self, spec: ModelSpec, attempt: Attempt, folder: Path, error: HarnessError
    ) -> Outcome:
        if not self._counts(error):
            return None, error
        if not (folder / "run.json").exists():
            record_unavailable(attempt.suite, attempt.manifest, spec.shown, folder, str(error))
        return Run(folder), error


def _try_ahead(attempts: list[Attempt], backend: Backend) -> None:
    """So that a suite which this model cannot take does not wait for hours of the others."""
    for attempt in attempts:
        try:
            require_admitted(attempt.manifest, backend.identity)
            preflight(attempt.suite, backend)
        except (BadInput, Mismatch) as error:
            raise type(error)(f"{attempt.suite.config.title}: {error}") from None


def grade(
    suite: Target,
    responses: Run | str | Path,
    name: str | None = None,
    *,
    out: str | Path | None = None,
    observer: Observer | None = None,
) -> Run:
    """Make a run with no model, from an earlier run or from JSON Lines of {"case", "text"}.

    An earlier run must have every request. A file that lacks a case gives an incomplete run.
    """
    path = responses.folder if isinstance(responses, Run) else Path(responses)
    if path.name == "records.jsonl" and path.with_name("run.json").exists():
        path = path.parent
    if not path.exists():
        raise BadInput(f"{path} does not exist. Give --responses a JSON Lines file or a run.")
    if (name is None and not path.is_dir()) or (name is not None and not name.strip()):
        raise BadInput("Give --name a label for whatever wrote the responses.")
    loaded, manifest = frozen(suite, observer=observer)
    if name is None or path.is_dir():
        [source] = checked_sources(Run(path))
        return grade_again(loaded, manifest, source, name, out)
    identity = Identity(model=name, runtime="elsewhere")
    return grade_responses(loaded, manifest, partial(read_json_lines, path), identity, out)
