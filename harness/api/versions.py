"""Compare two versions of a suite."""

from contextlib import suppress
from pathlib import Path

from harness.analysis.revision import Held, Revision, revision
from harness.api.options import Target
from harness.api.suites import load_suite
from harness.base.errors import HarnessError, Mismatch
from harness.core.errata import frozen_erratum
from harness.run.folder import Run
from harness.suite import manifest as manifests
from harness.suite.load import load_source
from harness.suite.manifest import Manifest
from harness.suite.model import Suite


def compare_manifests(first: Run | Target, second: Run | Target) -> Revision:
    """What changed from one version of a suite to another, and each change's erratum.

    Each is a manifest, a run or a suite. A sealed manifest tells its reasons only beside its suite.
    """
    return revision(_held(first), _held(second))


def is_version(given: Run | Target) -> bool:
    """Whether it is a suite or a manifest, and so has no scores."""
    if isinstance(given, Run | Suite):
        return isinstance(given, Suite)
    path = Path(given)
    if (path.parent / "run.json").exists():
        return path.name in ("manifest.json", "suite")
    return path.is_file() or (path / "suite.toml").exists()


def _held(given: Run | Target) -> Held:
    if isinstance(given, str | Path):
        path = Path(given)
        folder = path.parent if path.name == "manifest.json" else path
        if (folder / "run.json").exists():
            given = Run(folder)
        elif path.name != "suite.toml" and (path.is_file() or path.suffix == ".json"):
            return _with_source(_sound(manifests.read_manifest(path), path), path)
        else:
            given = load_suite(given)
    if isinstance(given, Suite):
        return Held(manifests.freeze(given), given, _reasons(given))
    if found := list(manifests.drift(_sound(given.manifest, given.folder), given.suite)):
        raise Mismatch.over(found, f"The suite in {given.folder} was edited", "Restore it.", 5)
    return Held(given.manifest, given.suite, _reasons(given.suite))


def _sound(manifest: Manifest, path: Path) -> Manifest:
    if found := list(manifests.self_check(manifest, "its manifest")):
        raise Mismatch.over(found, f"{path} cannot be compared", "Restore it.")
    return manifest


def _with_source(manifest: Manifest, path: Path) -> Held:
    """A suite that has moved on still has the reasons of its earlier errata."""
    with suppress(HarnessError, OSError):
        suite = load_source(manifest, path, trust_code=False)
        same = not any(manifests.drift(manifest, suite))
        return Held(manifest, suite if same else None, _reasons(suite))
    return Held(manifest)


def _reasons(suite: Suite) -> tuple[dict[str, str], ...]:
    sealed = (erratum.plain() for erratum in suite.config.errata if erratum.salt)
    return tuple(erratum | frozen_erratum(erratum) for erratum in sealed)
