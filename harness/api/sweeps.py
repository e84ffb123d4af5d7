"""Run one model at several levels of quantization."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar, Unpack, overload

from harness.analysis.compare import DEFAULT_MARGIN
from harness.api.models import computing_as, open_model
from harness.api.options import Names, Runtime, Target, model_specs, runtime_options
from harness.api.suites import frozen_each
from harness.base.errors import BadInput
from harness.base.generation import Backend, Identity
from harness.base.progress import OnProgress
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.sweep.stopping import NO_PERPLEXITY, can_stop, with_stopping
from harness.verify.sweeps import sealed_sweep
from harness.weights import ModelSpec

log = logging.getLogger(__name__)

_Target = TypeVar("_Target", bound=Target)
_Levels = str | Sequence[str] | None


class _Sweeping(Runtime, total=False):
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
    margin: float = DEFAULT_MARGIN,
    stop_early: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    trust_code: bool | None = None,
    progress: OnProgress | None = None,
    **runtime: Unpack[Runtime],
) -> Path | list[Path]:
    """Run one model at several `levels`, or several ready `models`. Returns the sweep's folder.

    A list of suites gives a list of folders, one for each, and loads each level once.
    """
    from harness.present.chart import sweep_chart
    from harness.sweep.plan import level_specs
    from harness.sweep.running import run_sweeps

    options = runtime_options(runtime)

    def opener(spec: ModelSpec, begun: Identity | None) -> closing[Backend]:
        return open_model(spec, computing_as(begun, spec, options) if begun else options)

    if isinstance(levels, str):
        levels = levels.replace(",", " ").split()
    specs = level_specs(model_specs(models), levels)
    targets = frozen_each(suite, trust_code)
    if stop_early and not any(can_stop(loaded.kind) for loaded, _ in targets):
        raise BadInput(f"{NO_PERPLEXITY}. Leave it out.")
    targets = [_ruled(*target, margin, stop_early) for target in targets]
    place = None if out is None else Path(out)
    folders = run_sweeps(targets, specs, margin, opener, place, resume, progress, sweep_chart)
    for folder in folders:
        sealed_sweep(folder)
    return folders[0] if isinstance(suite, Suite | str | Path) else folders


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
