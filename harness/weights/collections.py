"""All the GGUFs of a folder or a repository, and fetching them where they do not all fit."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.base.errors import BadInput, HarnessError
from harness.base.files import visible_folders
from harness.weights import hub
from harness.weights.cache import cached_models, forget, source_folder
from harness.weights.spec import ModelSpec

log = logging.getLogger(__name__)

_RESERVE = 2 * 10**9  # bytes that must stay free, for the reference's distributions and the runs


def files_in(folder: Path, levels: Sequence[str] | None = None) -> dict[Path, str]:
    """Each model's file or first part, with its level or else its name. All, or of `levels`."""
    paths = (parent / name for parent, _, names in visible_folders(folder) for name in names)
    names = [path.relative_to(folder).as_posix() for path in paths]
    listing = hub.Repository(name=folder.name, commit="", files=names)
    models, spellings = listing.ggufs(), listing.spellings()
    if models and levels is not None:
        if absent := [level for level in levels if not listing.matching(level.upper())]:
            known = ", ".join(listing.levels()) or "none"
            raise BadInput(f"{folder} has no GGUF at {absent[0]} (its levels: {known}).")
        models = {n: p for level in levels for n, p in listing.matching(level.upper()).items()}
    return {folder / parts[0]: spellings[name] for name, parts in models.items()}


def repository_of(spec: ModelSpec) -> hub.Repository:
    head = source_folder(spec.name, spec.name)
    try:
        return hub.open_repository(spec.name, head, spec.commit)
    except HarnessError:  # history can be rewritten
        if not spec.commit:
            raise
        return hub.open_repository(spec.name, head)


@dataclass(frozen=True)
class Loan:
    """A level that a repository has ready, and this machine has not."""

    spec: ModelSpec
    repository: hub.Repository
    files: list[str]  # the missing ones
    size_bytes: int
    digest: str | None  # None: it comes in parts, which must be joined to tell

    @property
    def name(self) -> str:
        return str(replace(self.spec, level=self.spec.level.upper()))

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Afterwards, delete what was fetched of it. Other tools share that cache."""
        root = hub.cache_of(self.repository.name)
        blobs = {path.resolve() for path in root.glob("blobs/*")}
        kept = {weights.path for weights in cached_models()}
        try:
            yield
        finally:
            forget(self.name, kept)
            for file in self.files:
                link = root / "snapshots" / self.repository.commit / file
                if (blob := link.resolve()) not in blobs:
                    blob.unlink(missing_ok=True)
                link.unlink(missing_ok=True)


def loans(specs: Sequence[ModelSpec]) -> dict[ModelSpec, Loan]:
    """The levels to fetch one at a time and let go: none, if the disk has room for them all."""
    repositories: dict[str, hub.Repository] = {}
    here, found = {weights.name for weights in cached_models()}, {}
    for spec in (spec for spec in specs if spec.scheme == "hf"):
        if str(replace(spec, level=spec.level.upper())) in here:
            continue
        if spec.name not in repositories:
            repositories[spec.name] = repository_of(spec)
        repository = repositories[spec.name]
        ready = list(repository.matching(spec.level.upper()).values())
        if len(ready) == 1 and (files := hub.missing(repository, ready[0])):
            sizes, digests = zip(*(hub.size_and_digest(repository, f) for f in files), strict=True)
            digest = digests[0] if len(ready[0]) == 1 else None
            pinned = replace(spec, commit=repository.commit)
            found[spec] = Loan(pinned, repository, files, sum(sizes), digest)
    needed = sum(loan.size_bytes for loan in found.values())
    if len(found) < 2 or needed + _RESERVE <= _free_bytes(hub.cache_of(next(iter(repositories)))):
        return {}
    log.info(f"The disk has no room for all {len(found)} files, so each is deleted after its turn.")
    return found


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(p for p in folder.absolute().parents if p.exists())).free
