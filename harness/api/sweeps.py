"""Run one model at several levels of quantization."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, overload

from harness.analysis.compare import DEFAULT_MARGIN
from harness.api.models import computing_as, open_model
from harness.api.suites import Target, frozen_each
from harness.base.errors import BadInput
from harness.base.generation import Backend, Identity, RuntimeOptions
from harness.runner.attempt import Observer
from harness.suite.manifest import Manifest, freeze
from harness.suite.model import Suite
from harness.sweep.stopping import NO_PERPLEXITY, with_stopping
from harness.verify.sweeps import sealed_sweep
from harness.weights import ModelSpec

_Models = Sequence[str | Path]
_Levels = Sequence[str] | None


@overload
def sweep(suite: Target, models: _Models, levels: _Levels = None, **options: Any) -> Path: ...
@overload
def sweep(
    suite: list[Target] | tuple[Target, ...],
    models: _Models,
    levels: _Levels = None,
    **options: Any,
) -> list[Path]: ...
def sweep(
    suite: Target | Sequence[Target],
    models: _Models,
    levels: _Levels = None,
    *,
    margin: float = DEFAULT_MARGIN,
    stop_early: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    observer: Observer | None = None,
    **runtime: Any,
) -> Path | list[Path]:
    """Run one model at several `levels`, or several ready `models`. Returns the sweep's folder.

    A list of suites gives a list of folders, one for each, and loads each level once.
    """
    from harness.present.chart import sweep_chart
    from harness.sweep.plan import level_specs
    from harness.sweep.running import run_sweeps

    observer = observer or Observer()
    options = RuntimeOptions(**runtime)

    def opener(spec: ModelSpec, begun: Identity | None) -> closing[Backend]:
        return open_model(spec, computing_as(begun, spec, options) if begun else options, observer)

    specs = level_specs([ModelSpec.parse(str(model)) for model in models], levels)
    targets = frozen_each(suite, observer)
    if stop_early and all(loaded.settings.method == "perplexity" for loaded, _ in targets):
        raise BadInput(f"{NO_PERPLEXITY}. Leave it out.")
    targets = [_ruled(*target, margin, stop_early, observer) for target in targets]
    place = None if out is None else Path(out)
    folders = run_sweeps(targets, specs, margin, opener, place, resume, observer, sweep_chart)
    for folder in folders:
        sealed_sweep(folder)
    return folders[0] if isinstance(suite, Suite | str | Path) else folders


def _ruled(
    suite: Suite, manifest: Manifest, margin: float, stop_early: bool, observer: Observer
) -> tuple[Suite, Manifest]:
    """With the rule for stopping, if one is asked for. A manifest's own rule always applies."""
    if rule := manifest.stopping:
        if margin not in (rule.margin, DEFAULT_MARGIN):
            raise BadInput(
                f"The manifest of {suite.name} stops early at a margin of {rule.margin:g}. "
                "Leave --margin out, or freeze a new manifest."
            )
        observer.notify(
            f"The manifest of {suite.name} stops early, at a margin of {rule.margin:g}."
        )
    elif stop_early and suite.settings.method == "perplexity":
        observer.notify(f"Every level runs all of {suite.name}: {NO_PERPLEXITY}.")
    elif stop_early and suite.frozen_version:
        raise BadInput(
            f"The manifest of {suite.name} was frozen without a rule for stopping. Name the suite "
            "itself, or freeze it again with --stop-early."
        )
    elif stop_early:
        suite = with_stopping(suite, margin)
        manifest = freeze(suite)
    return suite, manifest
