"""Make runs with no model: from text that was produced elsewhere, or from earlier runs."""

import logging
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.analysis.attempts import runs_near
from harness.api.attempts import numbered
from harness.api.options import Target
from harness.api.runs import verified_runs
from harness.api.suites import frozen
from harness.authoring.errata import mind_errata
from harness.base.errors import BadInput
from harness.base.files import is_free
from harness.base.generation import Identity
from harness.run.folder import Run, find_runs
from harness.run.writer import slug, takes_runs
from harness.runner.response_files import response_file, response_rows
from harness.runner.responses import Unanswered, grade_again, grade_responses
from harness.runner.reuse import other_model
from harness.suite.manifest import Manifest
from harness.suite.model import Suite

log = logging.getLogger(__name__)


def grade(
    suite: Target,
    responses: Run | str | Path,
    name: str | None = None,
    *,
    out: str | Path | None = None,
    trust_code: bool | None = None,
) -> Run:
    """Make a run with no model, from an earlier run or from JSON Lines of {"case", "text"}.

    An earlier run must have every request. A file that lacks a case gives an incomplete run.
    """
    path = responses.folder if isinstance(responses, Run) else Path(responses)
    if path.name == "records.jsonl" and path.with_name("run.json").exists():
        path = path.parent
    if not path.exists():
        raise BadInput(f"{path} does not exist. Give `responses=` a JSON Lines file or a run.")
    if _holds_runs(path):
        raise BadInput(f"`grade` takes one run. For all those in {path}, call `grade_each`.")
    if (name is None and not path.is_dir()) or (name is not None and not name.strip()):
        raise BadInput("Give `name=` a label for whatever wrote the responses.")
    loaded, manifest = frozen(suite, trust_code=trust_code)
    sources = verified_runs(Run(path)) if path.is_dir() else []
    mind_errata(loaded, manifest, sources, out)
    if name is None or sources:
        return grade_again(loaded, manifest, sources, name, out)
    identity = Identity(model=name, runtime="elsewhere")
    lines = partial(response_rows, response_file(path))
    return grade_responses(loaded, manifest, lines, identity, out)


def grade_each(
    suite: Target,
    responses: Run | str | Path | None = None,
    name: str | None = None,
    *,
    out: str | Path | None = None,
    trust_code: bool | None = None,
) -> list[Run]:
    """The same for a folder of runs, by default results/: one new run for each model.

    Of several answers of a model to one request the first counts, whatever its grade.
    """
    if isinstance(responses, Run) or (responses and not _holds_runs(Path(responses))):
        return [grade(suite, responses, name, out=out, trust_code=trust_code)]
    if name is not None:
        raise BadInput("Runs have their names. Give `name=` only with a file of `responses=`.")
    loaded, manifest = frozen(suite, trust_code=trust_code)
    folder = Path(responses or "results")
    found = map(Run, find_runs(folder)) if responses else _readable_under(folder, loaded.name)
    ran = (run for run in found if run.info.status != "unavailable")
    if not (own := [run for run in ran if run.info.suite == loaded.name]):
        advice = "Give `responses=` a JSON Lines file, a run or a folder of runs."
        if near := runs_near({(folder / "run", loaded.name)}):
            advice = (
                f"To grade those nearby, add `responses={near[-1].folder.parent.as_posix()!r}`."
            )
        raise BadInput(f"{folder} has no run of {loaded.name}. {advice}")
    if not responses:
        folder = Path(os.path.commonpath([run.folder.parent for run in own]))
    sources = sorted(verified_runs(own), key=lambda run: run.info.started)
    mind_errata(loaded, manifest, sources, out)
    return _each_model(loaded, manifest, _by_model(sources), folder, out)


def _readable_under(results: Path, suite: str) -> Iterator[Run]:
    """A damaged run is an error only in the suite's own folder: elsewhere it may be another's."""
    for folder in find_runs(results):
        try:
            yield Run(folder)
        except BadInput:
            if folder.is_relative_to(results / suite):
                raise


def _holds_runs(path: Path) -> bool:
    return path.is_dir() and not (path / "run.json").exists() and bool(find_runs(path))


def _by_model(runs: list[Run]) -> list[list[Run]]:
    models: list[list[Run]] = []
    for run in runs:
        same = (m for m in models if not other_model(m[0].info.identity, run.info.identity))
        if (model := next(same, None)) is None:
            models.append(model := [])
        model.append(run)
    return models


def _each_model(
    suite: Suite, manifest: Manifest, models: list[list[Run]], folder: Path, out: str | Path | None
) -> list[Run]:
    made, lacking = [], []
    names = numbered([slug(runs[0].info.identity.model) for runs in models])
    for runs, own in zip(models, names, strict=True):
        done = [run for run in runs if run.info.manifest == manifest.digest and run.complete]
        if out is not None:
            done = [run for run in done if run.folder.resolve().parent == Path(out).resolve()]
        if done:  # a copy would count as another attempt
            log.info(f"{done[0].folder} is already a run of the suite as it is now.")
            made.append(done[0])
            continue
        place = out and Path(out, own if len(models) > 1 else "")
        if out and place and not is_free(place) and takes_runs(Path(out)):
            place = Path(out)
        try:
            made.append(grade_again(suite, manifest, runs, None, place, named=folder))
        except Unanswered as error:
            lacking.append(error)
    if not made:
        raise lacking[0]
    for each in lacking:
        log.warning(str(each))
    return made
