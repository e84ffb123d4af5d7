"""Run one model at several levels, one at a time, and compare each with the most precise.

Each suite gets a sweep of its own. A level is loaded once, and answers them all.
"""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PurePath

from harness.base.errors import BadInput
from harness.base.generation import IN_PROCESS, Backend, CacheType, Identity
from harness.base.progress import OnProgress
from harness.legacy.quirks import Quirks
from harness.run.folder import Run, find_runs
from harness.run.upgrades import as_begun
from harness.run.writer import require_unused, run_folder
from harness.runner.preflight import context_needs, fit_problem
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.sweep.candidates import Candidate, expanded
from harness.sweep.document import FILE, Sweep, key_of, read_sweep, suite_title
from harness.sweep.growing import (
    Earlier,
    earlier_suites,
    grown,
    grows_in_place,
    with_earlier_levels,
)
from harness.sweep.plan import begun_commits, earlier_sweep, plan_sweep, smaller_sweep
from harness.sweep.survey import LevelOpener, Surveyed, survey, with_caches
from harness.sweep.underway import SuiteSweep, remove_if_empty, to_grow
from harness.weights import ModelSpec, with_imatrix

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Asked:
    """What is to be swept, and where."""

    targets: Sequence[tuple[Suite, Manifest]]
    models: Sequence[Candidate]
    levels: Sequence[str] | None
    cache_types: Sequence[CacheType]  # from the largest down
    margin: float
    max_size: int | None
    earlier: Sequence[Earlier]  # the sweeps that it grows from, one for each suite
    out: Path | None
    resume: bool
    imatrix: str | Path | None = None
    kl_tokens: int | None = None
    further_caches: Sequence[tuple[str, CacheType]] = ()  # each for the one level of that name


@dataclass(frozen=True)
class Means:
    opener: LevelOpener
    locate: Callable[[Identity], ModelSpec]  # a level that only an earlier sweep names
    verified: Callable[[Path], Sequence[Earlier]]  # the sweeps in a folder, or it raises
    fetches: bool  # this machine downloads the weights, and not a cluster's workers
    progress: OnProgress | None
    draw: Callable[[Sweep], str]


def run_sweeps(asked: Asked, means: Means) -> list[Path]:
    """The folder of each suite's complete sweep. Raises with all that was finished on disk."""
    titles = [suite_title(manifest.suite, manifest.variant) for _, manifest in asked.targets]
    places = _places(titles, asked.out, asked.resume)
    levels = _surveyed(asked, means, places)
    identities = [level.identity for level in levels]
    if asked.kl_tokens and not (means.fetches and identities[0].runtime == IN_PROCESS):
        raise BadInput("KL needs the engine in this process. Leave `kl_tokens=` out.")
    labels = {key_of(level.identity): level.label for level in levels}
    suites = sorted({*titles, *earlier_suites(asked.earlier)})
    name = "sweep-" + _model_name(asked.models[0].spec)

    with ExitStack() as stack:
        if asked.out and not asked.out.exists():
            stack.callback(remove_if_empty, asked.out)
        parts = []
        for (suite, manifest), title, place in zip(asked.targets, titles, places, strict=True):
            margin = manifest.stopping.margin if manifest.stopping else asked.margin
            plan = plan_sweep(manifest, identities, labels, margin, suites, Quirks())
            place = place or (earlier_sweep(plan, manifest) if asked.resume else None)
            earlier = asked.earlier
            if asked.resume and not earlier:
                source = _grown_from(plan, manifest, place, places)
                earlier = means.verified(source) if source else ()
            own = next((each for each in earlier if each.sweep.title == title), None)
            runs = [
                run for folder in (place, own and own.folder) if folder for run in find_runs(folder)
            ]
            if runs:
                suite, manifest = as_begun(suite, manifest, Run(runs[0]))
            elif asked.resume:
                log.info(f"There is no sweep of {plan.title} to resume, so this starts one.")
            plan = plan.but(manifest=manifest.digest, max_size=asked.max_size)
            if suite.selection.cases:
                plan = plan.but(cases_file=Path(suite.selection.cases).name)
            if identities[0].runtime == IN_PROCESS:
                before = own.sweep.kl_tokens if own else None
                plan = plan.but(kl_tokens=asked.kl_tokens or before or suite.kind.kl_tokens)
            plan = grown(plan, earlier, own)
            folder = stack.enter_context(run_folder(place, suite.name, name))
            parts.append(SuiteSweep(suite, manifest, plan, folder))
            stack.callback(parts[-1].drop_if_unused)
            parts[-1].begin(own, asked.out or folder)
            if asked.kl_tokens not in (None, parts[-1].sweep.kl_tokens):
                raise BadInput(
                    f"The sweep in {folder} has another `kl_tokens=`. Leave it out, or to "
                    f"measure KL anew on its runs, give `reuse={str(folder)!r}` and a new folder."
                )

        if unfinished := [part for part in parts if part.sweep.status != "complete"]:
            begun = _first_run([*(p.folder for p in parts), *(e.folder for e in asked.earlier)])
            _run_levels(unfinished, levels, begun, means, stack)
        for part in unfinished:
            part.seal(means.draw)
        return [part.folder for part in parts]


def _model_name(spec: ModelSpec) -> str:
    name = spec.name if spec.scheme else os.path.abspath(os.path.expanduser(spec.name))
    return PurePath(name).name


def _grown_from(
    plan: Sweep, manifest: Manifest, place: Path | None, places: Sequence[Path | None]
) -> Path | None:
    """The sweep to which resuming adds levels or suites."""
    if place is None:
        if less := smaller_sweep(plan, manifest):
            log.info(f"The sweep in {less} is sealed, so a new one takes its runs.")
        return less
    if (place / FILE).exists():
        same = manifest.same_content(read_sweep(place).manifest)
        return place if same and grows_in_place(plan, place) else None
    # A suite that the others do not name, or name as added, comes after their scores.
    for other in (each for each in places if each and (each / FILE).exists()):
        before = read_sweep(other)
        if plan.title not in (before.suites or ()) or before.plan.added:
            return other
    return None


def _surveyed(asked: Asked, means: Means, places: Sequence[Path | None]) -> list[Surveyed]:
    specs = [each.spec for each in asked.models]
    commits: dict[str, str | None] = {}
    for earlier in asked.earlier[:1]:
        commits |= begun_commits(asked.targets[0][1], specs, earlier.folder)
    if asked.resume:
        commits |= begun_commits(asked.targets[0][1], specs, places[0])
    enough = len(asked.cache_types) > 1 or bool(asked.earlier or asked.further_caches)
    candidates = expanded(asked.models, asked.levels, commits, enough=enough)
    own = iter(with_imatrix([c.spec for c in candidates if not c.listed], asked.imatrix))
    candidates = [each if each.listed else replace(each, spec=next(own)) for each in candidates]
    named = survey(candidates, asked.cache_types, means.opener, fetches=means.fetches)
    levels = with_earlier_levels(named, asked.earlier or _added_to(asked, named, places))
    return with_caches(levels, asked.further_caches, means.opener, means.locate)


def _added_to(
    asked: Asked, named: Sequence[Surveyed], places: Sequence[Path | None]
) -> list[Earlier]:
    """The sweep that was finished once, if `levels` names only some of its model's levels."""
    folder = next((each for each in places if each and (each / FILE).exists()), None)
    if not (folder and asked.resume and asked.levels):
        return []
    before = read_sweep(folder)
    keys = {level.key for level in before.levels}
    models = {level.model: level.weights for level in before.levels}
    sources = {ModelSpec.parse(model).name for model in models}
    # Another model, or other weights under an old name, is a change and no further level.
    alike = all(
        ModelSpec.parse(each.model).name in sources
        and models.get(each.model, each.weights) == each.weights
        for each in (level.identity for level in named)
    )
    short = keys - {key_of(level.identity) for level in named}
    was_finished = before.status == "complete" or before.plan.added
    return [Earlier(before, folder)] if alike and short and was_finished else []


def _first_run(folders: Sequence[Path]) -> Identity | None:
    """The levels of one sweep share an arithmetic: that of this run."""
    return next((Run(run).info.identity for each in folders for run in find_runs(each)), None)


def _run_levels(
    parts: Sequence[SuiteSweep],
    levels: Sequence[Surveyed],
    begun: Identity | None,
    means: Means,
    stack: ExitStack,
) -> None:
    surveyed = {key_of(level.identity): level for level in levels}
    planned = list(enumerate(parts[0].sweep.levels))
    # A file that is only lent to the disk stays for all its cache types.
    for loan, group in groupby(planned, lambda placed: surveyed[placed[1].key].loan):
        with loan.taken() if loan else nullcontext():
            for place, level in group:
                if all(runs := [part.finished_run(place) for part in parts]):
                    for part, run in zip(parts, runs, strict=True):
                        part.runs += [run] if run else []
                    continue
                found = surveyed[level.key]
                spec = found.spec or means.locate(found.identity)
                with means.opener(spec, level.cache_type, begun) as backend:
                    if not place:
                        _require_fit([part.suite for part in parts[1:]], backend)
                    for part in parts:
                        if len(parts) > 1:
                            log.info(f"{level.name} on {part.sweep.title}")
                        part.run_level(backend, stack, means.progress)


def _places(titles: list[str], out: Path | None, resume: bool) -> list[Path | None]:
    """Each suite's folder, where `out` names one."""
    if twice := [title for title, n in Counter(map(str.casefold, titles)).items() if n > 1]:
        raise BadInput(f"Two of the suites are called {twice[0]}. Give each once, or rename one.")
    if out is None:
        return [None] * len(titles)
    places = [out] if len(titles) == 1 else [out / title for title in titles]
    earlier = [
        path.parent for path in (out / FILE, *sorted(out.glob(f"[!.]*/{FILE}"))) if path.exists()
    ]
    if earlier and not resume:
        raise BadInput(
            f"{earlier[0]} already holds a sweep, and sweeps are never overwritten. "
            "Choose another `out=`, or continue an unfinished one with `resume=True`."
        )
    if others := [folder for folder in earlier if folder not in places]:
        raise BadInput(
            f"The sweep in {others[0]} began with other suites. Name the same ones to continue "
            f"it, or choose another `out=`. {to_grow(out)}"
        )
    for folder in (out, *places) if not earlier else places:
        if folder not in earlier:
            require_unused(folder)
    return [*places]


def _require_fit(suites: Sequence[Suite], backend: Backend) -> None:
    """So that the last suite's prompts are refused before the first suite's are answered."""
    for suite in suites:
        if problem := fit_problem(suite, context_needs(suite, backend), backend):
            raise BadInput(f"{suite.name}: {problem}")
