"""Write a suite's manifest, sealed or not."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.analysis.compare import DEFAULT_MARGIN
from harness.api.models import open_model
from harness.api.options import Names, Target, listed, model_specs
from harness.api.suites import checked
from harness.base.documents import write_json
from harness.base.errors import BadInput
from harness.base.generation import RuntimeOptions
from harness.base.privacy import Allowed, require_public_text
from harness.core.strict_json import dumps
from harness.suite import manifest as manifests
from harness.suite import seal as secret
from harness.suite.bundled import bundled_name
from harness.suite.config import Selection
from harness.suite.manifest import FrozenModel, Manifest
from harness.suite.model import Suite
from harness.sweep.stopping import with_stopping

log = logging.getLogger(__name__)


def freeze(
    suite: Target,
    models: Names = (),
    *,
    out: str | Path | None = None,
    host: str | None = None,
    sign: str | Path | None = None,
    seal: bool | None = None,
    stop_early: bool = False,
    margin: float | None = None,
    trust_code: bool | None = None,
    allow: Allowed = (),
) -> Path:
    """Write the suite's manifest and return its path. `models` are chosen in advance.

    Unless it has no private answers or `seal` is False, the manifest is sealed with a secret in the
    suite's folder, and reveals no expected answer. With `stop_early`, a sweep of the manifest stops
    each level once its verdict at `margin` is certain.
    """
    each = partial(freeze_each, out=out, host=host, sign=sign, seal=seal, allow=allow)
    return each([suite], models, stop_early=stop_early, margin=margin, trust_code=trust_code)[0]


def freeze_each(
    suite: Target | Sequence[Target],
    models: Names = (),
    *,
    out: str | Path | None = None,
    host: str | None = None,
    sign: str | Path | None = None,
    seal: bool | None = None,
    stop_early: bool = False,
    margin: float | None = None,
    trust_code: bool | None = None,
    allow: Allowed = (),
) -> list[Path]:
    """What `freeze` does, for the variants of one suite. For several, `out` is a folder."""
    from harness.publish import signing

    signer = None if sign is None else signing.read_private_key(Path(sign))  # before any write
    suites = [checked(each, trust_code) for each in listed(suite)]
    if len({each.folder for each in suites}) != 1:
        raise BadInput("Freeze one suite at a time, with as many of its variants as you like.")
    if (folder := suites[0].folder) is None:
        raise BadInput("A manifest points to its suite's folder, and this suite has none.")
    if stop_early:
        suites = [with_stopping(s, DEFAULT_MARGIN if margin is None else margin) for s in suites]
    elif margin is not None:
        raise BadInput("A manifest has a margin only for stopping early. Add `stop_early=True`.")
    several = len(suites) > 1
    if out and several and (Path(out).suffix == ".json" or Path(out).is_file()):
        raise BadInput("Each variant has a manifest of its own. Give `out=` a folder for them.")
    if out and not several:
        _digest_at(Path(out))
    chosen = []
    for model in model_specs(models):
        with open_model(model, RuntimeOptions(host=host)) as backend:
            chosen.append(FrozenModel(**backend.identity.model_dump(include={"model", "weights"})))
    if seal is None:
        first = suites[0]
        seal = first.sealed or (first.kind.has_answers and not _is_public(first, folder))
    if seal:
        suites = _sealed(suites, folder)
    elif suites[0].sealed and not suites[0].config.resolved:
        suites = list(map(secret.unsalted, suites))

    paths = []
    for each in suites:
        manifest = manifests.freeze(each, chosen)
        path = (
            Path(out) if out and not several else _named(each, manifest, Path(out or "manifests"))
        )
        document = manifest.but(source=manifests.source_of(each, path)).plain()
        require_public_text(str(path), dumps(document, indent=2), allow)
        if (replaced := _digest_at(path)) not in (None, manifest.digest):
            log.warning(f"{path} had {replaced}, which this replaces.")
        write_json(path, document)
        if signer:
            log.info(f"Signed in {signing.sign(path, 'manifest', signer)}")
        paths.append(path)
    return paths


def _is_public(suite: Suite, folder: Path) -> bool:
    return not suite.selection.cases and bool(bundled_name(folder) or suite.config.origin)


def _sealed(suites: list[Suite], folder: Path) -> list[Suite]:
    first, or_open = suites[0], "Or write an open manifest with `seal=False`."
    if bundled_name(folder) and not first.selection.cases:
        raise BadInput(
            f"{first.name} is a bundled suite, whose cases are public. Leave out `seal=`."
        )
    if first.config.resolved:
        if first.sealed:
            return suites
        raise BadInput(f"{folder} is a run's snapshot, so freeze the suite itself. {or_open}")
    if (key := first.selection.stratify) and not any(case.group(key) for case in first.cases):
        raise BadInput(
            f"Which cases `stratify={key!r}` draws would tell of their answers, so such a sample "
            f"cannot be sealed. Stratify by family or a key of meta. {or_open}"
        )
    if not (file := secret.secret_file(folder, first.selection)).exists():
        secret.create_secret(file)
    log.warning(f"Sealed with {file}. Keep that file with the cases, and as private as they are.")
    return [secret.salted(suite, file) for suite in suites]


def _named(suite: Suite, manifest: Manifest, folder: Path) -> Path:
    """The plain name goes to the suite as written, and never at an earlier manifest's expense."""
    version = manifest.version and f"v{manifest.version.removeprefix('v')}"
    stem = "-".join(filter(None, [suite.name, version, manifest.variant]))
    plain, whole = folder / f"{stem}.json", suite.selection.but(variant=None) == Selection()
    if whole and not manifest.stopping and _digest_at(plain) in (None, manifest.digest):
        return plain
    return folder / f"{stem}-{manifest.digest.removeprefix('sha256:')[:12]}.json"


def _digest_at(path: Path) -> str | None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    try:
        return manifests.read_manifest(path).digest
    except BadInput:
        raise BadInput(f"{path} exists and is not a manifest. Choose another file.") from None
