"""Run one model at several levels of quantization."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, Unpack, get_args, overload

from harness.analysis.compare import DEFAULT_MARGIN
from harness.api.models import computing_as, fetched_as, locate, open_model
from harness.api.options import (
    Machine,
    Names,
    Target,
    at_least_one,
    paths_of,
    runtime_options,
    size_in_bytes,
)
from harness.api.suites import frozen_each
from harness.base.errors import BadInput, Mismatch
from harness.base.generation import Backend, CacheType, Identity
from harness.base.progress import OnProgress
from harness.core.strict_json import brief
from harness.run.folder import find_runs
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.sweep.document import read_sweep
from harness.sweep.growing import Earlier
from harness.sweep.stopping import NO_PERPLEXITY, can_stop, with_stopping
from harness.verify.contents import find_contents, verify_contents
from harness.verify.sweeps import sealed_sweep
from harness.weights import ModelSpec
from harness.weights.importance import adopt_from_run

log = logging.getLogger(__name__)

_Target = TypeVar("_Target", bound=Target)
_Levels = str | Sequence[str] | None


class _Sweeping(Machine, total=False):
    cache_type: _Levels
    imatrix: str | Path | None
    kl_tokens: int | None
    max_size: int | str | None
    reuse: Names | None
    margin: float
    stop_early: bool
    out: str | Path | None
    resume: bool
    trust_code: bool | None
    progress: OnProgress | None


@overload
def sweep(
    suite: Target, models: Names, levels: _Levels = None, **options: Unpack[_Sweeping]
) -> Path: ...
@overload
def sweep(
    suite: list[_Target] | tuple[_Target, ...],
    models: Names,
    levels: _Levels = None,
    **options: Unpack[_Sweeping],
) -> list[Path]: ...
def sweep(
    suite: Target | Sequence[Target],
    models: Names,
    levels: _Levels = None,
    *,
    cache_type: _Levels = None,
    imatrix: str | Path | None = None,
    kl_tokens: int | None = None,
    margin: float = DEFAULT_MARGIN,
    max_size: int | str | None = None,
    stop_early: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    reuse: Names | None = None,
    trust_code: bool | None = None,
    progress: OnProgress | None = None,
    **runtime: Unpack[Machine],
) -> Path | list[Path]:
    """Run one model at several `levels`, or several ready `models`. Returns the sweep's folder.

    A model may be LABEL=MODEL, and a folder or a repository stands for its GGUFs. Each runs with
    each `cache_type`, and LEVEL=TYPE adds one for that level alone. `reuse` is an earlier sweep,
    whose runs are taken. A list of suites gives a list of folders, and loads each level once.
    """
    from harness.present.chart import sweep_chart
    from harness.sweep.candidates import Candidate, candidate
    from harness.sweep.running import Asked, Means, run_sweeps

    options, limit = runtime_options(runtime), size_in_bytes(max_size)
    caches, further = _cache_types(cache_type)
    if kl_tokens is not None and not (isinstance(kl_tokens, int) and 1 <= kl_tokens <= 2**53):
        raise BadInput(f"`kl_tokens=` is a whole number of at least 1, not {kl_tokens!r}.")
    named = [
        Candidate(ModelSpec.of(each)) if callable(each) else candidate(str(each))
        for each in at_least_one(models, "model")
    ]

    def opener(
        spec: ModelSpec, cache: CacheType | None, begun: Identity | None
    ) -> closing[Backend]:
        own = replace(options, cache_type=cache)
        return open_model(spec, computing_as(begun, spec, own) if begun else own)

    def located(identity: Identity) -> ModelSpec:
        return fetched_as(identity, locate(identity.model, identity.weights))

    targets = frozen_each(suite, trust_code)
    if stop_early and not any(can_stop(loaded.kind) for loaded, _ in targets):
        raise BadInput(f"{NO_PERPLEXITY}. Leave it out.")
    targets = [_ruled(*target, margin, stop_early) for target in targets]
    place = None if out is None else Path(out)
    earlier = _earlier(reuse)
    asked = Asked(targets, named, _words(levels), caches, margin, limit, earlier, place, resume)
    asked = replace(asked, imatrix=imatrix, kl_tokens=kl_tokens, further_caches=further)
    means = Means(opener, located, _earlier, not options.cluster, progress, sweep_chart)
    folders = run_sweeps(asked, means)
    for folder in folders:
        sealed_sweep(folder)
    return folders[0] if isinstance(suite, Suite | str | Path) else folders


def _words(given: _Levels) -> Sequence[str] | None:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _cache_types(given: _Levels) -> tuple[list[CacheType], list[tuple[str, CacheType]]]:
    """Those of every level, from the largest down; and those of one, whose name may have spaces."""
    entries = given.split(",") if isinstance(given, str) else given or ()
    parts, known = (entry.rpartition("=") for entry in entries), get_args(CacheType)
    asked = [(level.strip(), word) for level, _, types in parts for word in types.lower().split()]
    if unknown := [word for _, word in asked if word not in known]:
        raise BadInput(f"The cache types are f16, q8_0 and q4_0, not {brief(unknown[0])}.")
    further = [(level, each) for level, word in asked for each in known if level and each == word]
    return [each for each in known if ("", each) in asked], further


def _earlier(reuse: Names | None) -> list[Earlier]:
    """Raises unless they verify, with all their runs."""
    if not (paths := paths_of(reuse or ())):
        return []
    sweeps = find_contents(paths)[0]
    if not sweeps:
        raise BadInput(f"There is no sweep in {paths[0]}. Give `reuse=` a sweep's folder.")
    for result in verify_contents(sweeps, [r for s in sweeps for r in find_runs(s)], False):
        if result.findings:
            what = f"{result.path} does not verify, so nothing can be taken from it"
            raise Mismatch.over(result.findings, what, "Restore it, or leave it out.", 5)
    for run in (run for folder in sweeps for run in find_runs(folder)):
        adopt_from_run(run)
    found = [Earlier(read_sweep(folder), folder) for folder in sweeps]
    plans = [each.sweep.plan.but(margin=0) for each in found]
    if len({each.sweep.title for each in found}) < len(found) or plans != plans[:1] * len(plans):
        raise BadInput(f"{paths[0]} has sweeps that were made apart. Give `reuse=` one of them.")
    return found


def _ruled(
    suite: Suite, manifest: Manifest, margin: float, stop_early: bool
) -> tuple[Suite, Manifest]:
    """With the rule for stopping, if one is asked for. A manifest's own rule always applies."""
    if rule := manifest.stopping:
        if margin not in (rule.margin, DEFAULT_MARGIN):
            raise BadInput(
                f"The manifest of {suite.name} stops early at a margin of {rule.margin:g}. "
                "Leave `margin=` out, or freeze a new manifest."
            )
        log.info(f"The manifest of {suite.name} stops early, at a margin of {rule.margin:g}.")
    elif stop_early and not can_stop(suite.kind):
        log.warning(f"Every level runs all of {suite.name}: {NO_PERPLEXITY}.")
    elif stop_early and suite.frozen_version:
        raise BadInput(
            f"The manifest of {suite.name} was frozen without a rule for stopping. Name the suite "
            "itself, or freeze it again with `stop_early=True`."
        )
    elif stop_early:
        suite = with_stopping(suite, margin)
        manifest = freeze(suite)
    return suite, manifest
