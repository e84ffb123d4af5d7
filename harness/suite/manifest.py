"""The manifest: a suite and its settings, frozen as digests before any model runs.

`digest` covers content only. `source` and `encodings` say how to get at it, and are outside it.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from harness.base import limits
from harness.base.cases import Case
from harness.base.documents import Model, value_findings
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings, require_file
from harness.base.generation import Identity, Settings
from harness.base.stored import Document, Recomputed, Since, Trusted
from harness.core.digest import digest_of, digest_text
from harness.core.ngrams import LANGUAGE_TABLES
from harness.core.strict_json import brief
from harness.ingest.source import Encoding
from harness.legacy.encodings import WESTERN
from harness.legacy.quirks import GRADING_VERSION, GRADING_VERSIONS, quirks_of
from harness.suite import seal
from harness.suite.bundled import bundled_name, named_suite
from harness.suite.config import Origin, Selection, Stopping, Subset, SuiteConfig
from harness.suite.errata import Erratum, VersionName
from harness.suite.model import Suite

_VERSION_LINE = re.compile(rb'\n  "grading_version": ([1-9]),\n')
_PART_FILES = {
    "instructions": "instructions.md",
    "schema": "schema.json",
    "template": "prompt.j2",
    "rules": "rules.py",
    "languages": LANGUAGE_TABLES,
    "grading": "suite.toml [grading]",
    "steps": "suite.toml [prompt]",
    "shots": "the shots",
    "settings": "suite.toml [settings]",
}
_CASE_PARTS = {
    "request": "its prompt has changed",
    "expected": "its expected answer has changed",
    "details": "its input, choices, accepted answers, pair, family, rationale or meta has changed",
}


class FrozenCase(Model):
    id: str
    request: str
    expected: str
    details: str


class FrozenModel(Model):
    """A model chosen in advance."""

    model: str
    weights: str | None = None


class Source(Model):
    """A bundled name, or a path relative to the manifest, and the options that were given."""

    bundled: str | None = None
    path: str | None = None
    selection: Selection | None = None


class Manifest(Document):
    """A suite and its settings, frozen as digests."""

    digest: Recomputed[str]
    source: Recomputed[Source]
    suite: Recomputed[str]
    grading_version: Recomputed[int]
    settings: Settings
    params: Recomputed[dict[str, Any]]
    subset: Recomputed[Subset | None] = None
    variant: Annotated[Recomputed[str | None], Since(2)] = None
    origin: Annotated[Recomputed[Origin | None], Since(2)] = None
    stopping: Annotated[Recomputed[Stopping | None], Since(2)] = None
    sealed: Annotated[Recomputed[bool], Since(2)] = False
    encodings: Annotated[Trusted[dict[str, Encoding]], Since(3)] = {}  # as guessed, by file name
    version: Annotated[Recomputed[VersionName | None], Since(3)] = None
    errata: Annotated[Recomputed[list[Erratum] | None], Since(3)] = None
    parts: Recomputed[dict[str, str]]
    models: Trusted[list[FrozenModel]]  # in no snapshot: only a digest published before shows them
    cases: Recomputed[list[FrozenCase]]

    def __repr__(self) -> str:
        return f"<Manifest {self.suite} {self.digest}>"

    def admits(self, identity: Identity) -> bool:
        """Any model, unless some were chosen in advance: then one of those, by weights if known."""
        return not self.models or any(
            chosen.weights == identity.weights if chosen.weights else chosen.model == identity.model
            for chosen in self.models
        )

    def reader(self) -> Encodings:
        """Of its suite's files. It guesses nothing anew."""
        return Encodings(dict(self.encodings), otherwise=WESTERN)

    def content_digest(self) -> str:
        return digest_of(self.plain({"format", "digest", "source", "encodings"}))

    def same_content(self, digest: str) -> bool:
        """Whether `digest` is this manifest's, or would be under another grading version."""
        return digest == self.digest or digest in self._under_other_versions

    @cached_property
    def _under_other_versions(self) -> list[str]:
        others = set(GRADING_VERSIONS) - {self.grading_version}
        # Before version 4, a suite that named no cap had the default one.
        settings = self.settings.but(uncapped=not self.settings.uncapped)
        parts = self.parts | {"settings": digest_of(settings.plain())}
        twin, capped = self.but(settings=settings, parts=parts), _caps(self.grading_version)
        across = [other for other in others if _caps(other) != capped]
        manifests = [self.but(grading_version=other) for other in others]
        if capped or self.settings.uncapped:
            manifests += [twin.but(grading_version=other) for other in across]
        return [manifest.content_digest() for manifest in manifests]


def _caps(version: int) -> bool:
    return quirks_of(grading_version=version).default_cap


def freeze(suite: Suite, models: Sequence[FrozenModel] = ()) -> Manifest:
    """The manifest of `suite`, as yet without a source: that depends on where it is written."""
    manifest = Manifest.new(
        digest="",
        source=Source(),
        suite=suite.name,
        grading_version=suite.grading_version,
        settings=suite.settings,
        params=suite.config.params,
        subset=suite.config.subset,
        variant=suite.config.variant,
        origin=suite.config.origin,
        stopping=suite.config.stopping,
        sealed=suite.sealed,
        encodings=dict(suite.encodings),
        version=suite.config.version,
        errata=_errata(suite) or None,
        parts=parts_of(suite),
        models=list(models),
        cases=[_freeze_case(suite, case) for case in suite.cases],
    )
    return manifest.but(digest=manifest.content_digest())


def source_of(suite: Suite, manifest_path: Path) -> Source:
    if suite.folder is None:
        return Source()
    selection = suite.selection
    if selection.cases:
        cases = _relative(Path(selection.cases), manifest_path)
        selection = selection.but(cases=cases)
    name = bundled_name(suite.folder)
    return Source(
        bundled=name,
        path=None if name else _relative(suite.folder, manifest_path),
        selection=None if selection == Selection() else selection,
    )


def read_manifest(path: Path) -> Manifest:
    return Manifest.load(path, limits.DOCUMENT_BYTES)


def grading_version_in(path: Path) -> int:
    """A manifest grows with its cases, so only its head is read where that has our layout."""
    require_file(path, limits.DOCUMENT_BYTES)
    with path.open("rb") as file:
        found = _VERSION_LINE.search(file.read(2**12))
    return int(found[1]) if found else read_manifest(path).grading_version


def source_folder(manifest: Manifest, path: Path) -> Path:
    """Where the suite of the manifest at `path` lives today."""
    source = manifest.source
    folder = None
    if source.bundled is not None:
        folder = named_suite(source.bundled)
    elif source.path is not None and "\0" not in source.path:
        folder = Path(os.path.normpath(path.resolve().parent / source.path))
    if folder is None or not (folder / "suite.toml").exists():
        raise BadInput(
            f"The suite of {path} is not at {brief(source.bundled or source.path)}. "
            "Put it back, or correct `source` in the manifest, which is outside the digest."
        )
    return folder


def self_check(manifest: Manifest, where: str) -> Iterator[Finding]:
    if (digest := manifest.content_digest()) != manifest.digest:
        yield Finding(where, "it was edited after it was frozen", manifest.digest, digest)
    if manifest.grading_version not in GRADING_VERSIONS:
        versions = f"1 to {GRADING_VERSION}", str(manifest.grading_version)
        yield Finding(where, "this harness lacks its grading version", *versions)


def drift(manifest: Manifest, suite: Suite) -> Iterator[Finding]:
    """Every setting, file and case in which `suite` differs from what was frozen."""
    frozen, today = headings(manifest, manifest.suite), headings(suite.config, suite.name)
    for key in frozen | today:
        if digest_of(frozen.get(key)) != digest_of(today.get(key)):
            values = brief(frozen.get(key)), brief(today.get(key))
            yield Finding("suite.toml", f"{key} has changed", *values)
    errata = ([each.plain() for each in side] for side in (manifest.errata or (), _errata(suite)))
    yield from value_findings("suite.toml", "its errata have changed", next(errata), next(errata))
    if manifest.grading_version != suite.grading_version:
        versions = str(manifest.grading_version), str(suite.grading_version)
        yield Finding("the manifest", "its suite was read under another grading version", *versions)
    if manifest.sealed != suite.sealed:
        yield Finding("cases", "only one of them and the manifest is sealed")
    parts = parts_of(suite)
    changed = [key for key in manifest.parts | parts if manifest.parts.get(key) != parts.get(key)]
    explained = set()
    if manifest.sealed and "grading" in changed:
        if {case.id for case in manifest.cases} != set(suite.cases.ids):
            changed.remove("grading")  # its salt is that of all the cases, which are named below
        elif _has_another_secret(manifest, suite):
            yield Finding(
                seal.FILE, "it is not the manifest's secret, or else every case has changed"
            )
            changed.remove("grading")
            explained = {"expected", "details"}
    for key in changed:
        if key != "settings" or manifest.settings == suite.settings:
            digests = manifest.parts.get(key, "none"), parts.get(key, "none")
            yield Finding(_PART_FILES.get(key, key), "it has changed", *digests)
    # New instructions change every prompt; naming each case would bury the cause.
    reworded = {"instructions", "template", "steps", "shots"} & set(changed)
    shaping = ("system_role", "chat", "method")
    moved = any(getattr(manifest.settings, key) != getattr(suite.settings, key) for key in shaping)
    explained |= {"request"} if reworded or moved else set()
    yield from _case_drift(manifest, suite, explained)


def _has_another_secret(manifest: Manifest, suite: Suite) -> bool:
    pairs = ((was, _freeze_case(suite, suite.cases[was.id])) for was in manifest.cases)
    return all(was.expected != now.expected and was.details != now.details for was, now in pairs)


def _case_drift(manifest: Manifest, suite: Suite, explained: set[str]) -> Iterator[Finding]:
    frozen = {case.id: case for case in manifest.cases}
    order = []
    for case in suite.cases:
        order.append(case.id)
        if case.id not in frozen:
            yield Finding(f"case {case.id}", "it is not in the manifest")
            continue
        today = _freeze_case(suite, case)
        for part, problem in _CASE_PARTS.items():
            was, now = getattr(frozen[case.id], part), getattr(today, part)
            if was != now and part not in explained:
                yield Finding(f"case {case.id}", problem, was, now)
    for case_id in frozen:
        if case_id not in suite.cases:
            yield Finding(f"case {case_id}", "it is missing from the suite")
    if set(order) == frozen.keys() and order != [case.id for case in manifest.cases]:
        yield Finding("cases", "they are in another order, or one is doubled")


def headings(of: Manifest | SuiteConfig, name: str) -> dict[str, Any]:
    return (
        {"the suite": name, "the subset": of.subset and of.subset.plain()}
        | {"the variant": of.variant, "the rule for stopping": of.stopping and of.stopping.plain()}
        | {"the origin of the rows": of.origin and of.origin.plain(), "the version": of.version}
        | {f"the setting {key}": value for key, value in of.settings.plain().items()}
        | {f"the param {key}": value for key, value in of.params.items()}
    )


def parts_of(suite: Suite) -> dict[str, str]:
    files: dict[str, tuple[Any, Callable[[Any], str]]] = {
        "instructions": (suite.instructions or None, digest_text),
        "template": (suite.template, digest_text),
        "rules": (suite.rules_source, digest_text),
        "languages": (suite.language_tables, digest_of),
        "schema": (suite.schema, partial(digest_of, ordered=True)),
    }
    parts = {name: digest(file) for name, (file, digest) in files.items() if file is not None}
    if suite.config.prompt.steps:
        parts["steps"] = digest_of([step.plain() for step in suite.config.prompt.steps])
    if suite.shots is not None:
        parts["shots"] = digest_of([shot.plain() for shot in suite.shots])
    # Without its defaults, so that an option added later leaves earlier digests as they are.
    grading: Any = suite.config.grading.model_dump(exclude_defaults=True)
    if suite.sealed:  # its baseline counts right answers, and its blanks tell of some
        grading = [sorted(case.salt or "" for case in suite.cases), grading]
    parts["grading"] = digest_of(grading)
    parts["settings"] = digest_of(suite.settings.plain())
    return parts


def _errata(suite: Suite) -> list[Erratum]:
    return [erratum.frozen() for erratum in suite.config.errata]


def _freeze_case(suite: Suite, case: Case) -> FrozenCase:
    details = case.plain()
    del details["expected"]
    return FrozenCase(
        id=case.id,
        request=suite.request_digest(case),
        expected=digest_of([case.salt, case.expected] if case.salt else case.expected),
        details=digest_of(details),
    )


def _relative(target: Path, manifest_path: Path) -> str:
    return Path(os.path.relpath(target.resolve(), manifest_path.resolve().parent)).as_posix()
