"""Run models on suites."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Unpack

from harness.api.attempts import Planned, plan_attempts
from harness.api.models import computing_as, fetched_as, locate, open_model
from harness.api.options import (
    Function,
    Models,
    Runs,
    Runtime,
    Target,
    listed,
    model_specs,
    paths_of,
    runtime_options,
)
from harness.api.suites import frozen_each
from harness.authoring.errata import mind_errata
from harness.backends import check_model
from harness.base.errors import BadInput, HarnessError, Mismatch
from harness.base.generation import Backend, RuntimeOptions
from harness.base.progress import OnProgress
from harness.run.folder import Run
from harness.runner.attempt import Attempt, require_admitted, run_attempt
from harness.runner.preflight import preflight
from harness.runner.responses import record_unavailable
from harness.runner.reuse import reuse_hint
from harness.verify.contents import find_contents
from harness.verify.runs import verify_run
from harness.weights import ModelSpec, with_imatrix

log = logging.getLogger(__name__)


class RunOrError(NamedTuple):
    """A run that failed midway has both."""

    run: Run | None
    error: HarnessError | None


def run(
    suite: Target,
    model: str | Path | Function | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    reuse: Runs = (),
    imatrix: str | Path | None = None,
    trust_code: bool | None = None,
    progress: OnProgress | None = None,
    **runtime: Unpack[Runtime],
) -> Run:
    """Run one model on a suite or manifest. Returns a complete run, or raises.

    `reuse` is an earlier run, or several, whose answers are taken where the request is the same.
    """
    suites, models = listed(suite), listed(model)
    if len(suites) > 1 or len(models) > 1:
        raise BadInput("`run` takes one suite and one model. For several, call `run_each`.")
    each = run_each(
        suites,
        models,
        out=out,
        resume=resume,
        reuse=reuse,
        imatrix=imatrix,
        trust_code=trust_code,
        progress=progress,
        **runtime,
    )
    with closing(each):
        finished, error = next(each)
    if error:
        raise error
    assert finished is not None
    return finished


def run_each(
    suite: Target | Sequence[Target],
    models: Models = (),
    *,
    out: str | Path | None = None,
    resume: bool = False,
    reuse: Runs = (),
    imatrix: str | Path | None = None,
    trust_code: bool | None = None,
    progress: OnProgress | None = None,
    **runtime: Unpack[Runtime],
) -> Generator[RunOrError, None, None]:
    """For each model and suite, its run if it has one and its error if it failed.

    The others still run. Each model is loaded once, after every suite and model name is checked.
    """
    options, specs = runtime_options(runtime), model_specs(models)
    suites, sources = frozen_each(suite, trust_code), verified_runs(reuse)
    for loaded, manifest in suites:
        mind_errata(loaded, manifest, sources, out)
    if not (specs or any(manifest.models for _, manifest in suites)):
        made = [source.info.identity for source in sources if source.info.origin == "harness"]
        specs = list(dict.fromkeys(locate(m.model, m.weights) for m in made if m.runtime != "none"))
    plan = plan_attempts(suites, with_imatrix(specs, imatrix), out, resume)
    for spec, attempts in plan if len(plan) > 1 else ():  # one alone is refused as it is opened
        check_model(*_as_begun(spec, options, attempts))
    command = _Command(options, resume, sources, progress, several_models=len(plan) > 1)
    for spec, attempts in plan:
        yield from command.run_model(spec, attempts)
    yield from (RunOrError(None, error) for _, error in command.unstarted)


@dataclass
class _Command:
    """What all the runs of one call have in common."""

    options: RuntimeOptions
    resume: bool
    sources: list[Run]
    progress: OnProgress | None
    several_models: bool
    # These are recorded as unavailable only beside a model that ran. Alone they were no attempt.
    unstarted: list[tuple[Planned, HarnessError]] = field(default_factory=list)
    any_ran: bool = False

    def run_model(self, spec: ModelSpec, attempts: list[Planned]) -> Iterator[RunOrError]:
        source, options = _as_begun(spec, self.options, attempts)
        with ExitStack() as stack:
            try:
                backend = stack.enter_context(open_model(source, options))
                if not self.several_models:  # with others to run, a misfit is only unavailable
                    _try_ahead(attempts[1:], backend)
            except HarnessError as error:
                for attempt in attempts if self.several_models else attempts[:1]:
                    yield from self._failed(attempt, error)
                return
            for attempt in attempts:
                if len(attempts) > 1:
                    log.info(f"Running {attempt.suite.config.title}.")
                yield from self._run(attempt, backend)

    def _run(self, attempt: Planned, backend: Backend) -> Iterator[RunOrError]:
        suite, manifest = attempt.suite, attempt.manifest
        if self.resume and not attempt.begun:
            log.info(f"There is no run of {attempt.model} to resume, so this starts one.")
        with attempt.folder() as folder:
            fresh = not (self.sources or attempt.begun)
            if fresh and (hint := reuse_hint(manifest, backend.identity, folder)):
                log.info(hint)
            placed = Attempt(suite, manifest, folder, self.resume, self.sources)
            try:
                outcome = RunOrError(run_attempt(placed, backend, self.progress), None)
            except HarnessError as error:
                begun = (folder / "run.json").exists() and Run(folder).info.status != "unavailable"
                outcome = RunOrError(Run(folder) if begun else None, error)
        if outcome.error and not outcome.run:
            yield from self._failed(attempt, outcome.error)
            return
        self.any_ran = True
        yield from self._unavailable()
        yield outcome

    def _failed(self, attempt: Planned, error: HarnessError) -> Iterator[RunOrError]:
        if not self.several_models:
            yield RunOrError(None, error)
            return
        self.unstarted.append((attempt, error))
        if self.any_ran:
            yield from self._unavailable()
        else:
            log.info(f"{attempt.model} did not start on {attempt.suite.config.title}.")

    def _unavailable(self) -> Iterator[RunOrError]:
        while self.unstarted:
            attempt, error = self.unstarted.pop(0)
            with attempt.folder() as folder:
                if not (folder / "run.json").exists():
                    suite, manifest = attempt.suite, attempt.manifest
                    record_unavailable(suite, manifest, attempt.model, folder, str(error))
            yield RunOrError(Run(folder), error)


def _as_begun(
    spec: ModelSpec, options: RuntimeOptions, attempts: list[Planned]
) -> tuple[ModelSpec, RuntimeOptions]:
    if begun := next((attempt.begun for attempt in attempts if attempt.begun), None):
        earlier = begun.info.identity
        return fetched_as(earlier, spec), computing_as(earlier, spec, options)
    return spec, options


def _try_ahead(attempts: list[Planned], backend: Backend) -> None:
    """So that a suite which this model cannot take does not wait for hours of the others."""
    for attempt in attempts:
        try:
            require_admitted(attempt.manifest, backend.identity)
            preflight(attempt.suite, backend)
        except (BadInput, Mismatch) as error:
            raise type(error)(f"{attempt.suite.config.title}: {error}") from None


def verified_runs(sources: Runs) -> list[Run]:
    """The runs at or under each path, in that order. Raises unless all of them verify."""
    folders = find_contents(paths_of(sources))[1]
    for folder in folders:
        # Its rules.py need not run: only the generations are taken, and they are graded anew.
        if findings := verify_run(folder).findings:
            what = f"The run in {folder} does not verify, so nothing can be taken from it"
            raise Mismatch.over(findings, what, "Restore it, or leave it out.", 5)
    return list(map(Run, folders))
