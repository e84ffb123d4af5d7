"""Compile a suite's folder: run its rules, read its tables, and apply params and options."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.base.cases import CaseList
from harness.base.errors import BadInput, Finding
from harness.base.files import Encodings
from harness.core.digest import digest_of
from harness.ingest.assemble import Seen
from harness.ingest.source import Located
from harness.legacy.quirks import Quirks, quirks_of
from harness.suite import seal
from harness.suite.config import Selection, SuiteConfig
from harness.suite.configure import read_config, settled, written_config
from harness.suite.criteria import Baseline
from harness.suite.datasets import PublishedRows
from harness.suite.manifest import Manifest, source_folder
from harness.suite.model import Suite
from harness.suite.parts import Parts
from harness.suite.rows import Rows
from harness.suite.rules import Rules
from harness.suite.shots import shown_shots, with_shots
from harness.suite.snapshot import read_snapshot
from harness.suite.subsets import select, subset_of

_NO_CASES = "The suite has no cases. Add at least one to its cases file."


class FaultyRows(BadInput):
    """Some rows are not cases. `rest` is the suite without them, so that `check` can go on."""

    def __init__(self, faults: list[Finding], rest: Suite | None = None) -> None:
        super().__init__(BadInput.over(faults, "Some cases cannot be read"))
        self.faults, self.rest = faults, rest


def load_suite(
    folder: Path,
    selection: Selection | None = None,
    *,
    trust_code: bool = True,
    frozen: Manifest | None = None,
    download: bool = False,
) -> Suite:
    """Without `trust_code`, rules.py runs only if it is a bundled one.

    Without `download`, published rows must be on this machine already. A manifest that is given
    as `frozen` settles what the folder does not say, such as the grading version.
    """
    selection = selection or Selection()
    encodings = frozen.reader() if frozen else Encodings()
    if selection.cases or not written_config(folder, encodings).resolved:
        suite = _compile(Parts(folder, encodings, trust_code, download), selection, frozen)
    else:  # a run's snapshot can stand in for its suite
        suite = read_snapshot(folder, selection, trust_code=trust_code)
        if selection != Selection():
            quirks = quirks_of(grading_version=frozen.grading_version) if frozen else Quirks()
            suite = _narrowed(suite, folder, quirks)
    return replace(suite, frozen_version=frozen.grading_version) if frozen else suite


def load_source(
    manifest: Manifest, path: Path, *, trust_code: bool, download: bool = False
) -> Suite:
    """Today's suite, under the options and grading version with which `manifest` was frozen."""
    selection = manifest.source.selection or Selection()
    if selection.cases:
        selection = selection.but(cases=str(path.parent / selection.cases))
    folder = source_folder(manifest, path)
    return load_suite(folder, selection, trust_code=trust_code, frozen=manifest, download=download)


def _compile(parts: Parts, selection: Selection, frozen: Manifest | None) -> Suite:
    quirks = quirks_of(grading_version=frozen.grading_version) if frozen else Quirks()
    folder, config = parts.folder, read_config(parts, selection)
    schema = parts.schema(config, as_stored=config.resolved or quirks.ignores_draft)
    rows = Rows(
        config, schema, parts.rules, encodings=parts.encodings or Encodings(), quirks=quirks
    )
    if config.dataset:
        revision = frozen.origin.revision if frozen and frozen.origin else None
        rows.published = PublishedRows(config.dataset, revision, download=parts.download)
    cases, faults = rows.sorted_out(rows.cases(folder, selection))
    if rows.tools.unwanted and not quirks.ignores_tools:
        config = settled(config.but(grading=config.grading.but(calls="any_order")))
        rows = replace(rows, config=config, seen=Seen())
        cases, faults = rows.sorted_out(rows.cases(folder, selection))
    if rows.imply_conversation(cases, folder):
        config = config.but(prompt=config.prompt.but(conversation=True))
        rows = replace(rows, config=config, seen=Seen())
        cases, faults = rows.sorted_out(rows.cases(folder, selection))
    if not cases and not faults:
        raise BadInput(_NO_CASES)
    pool = None
    if config.settings.shots and not faults:
        pool, faults = rows.sorted_out(rows.shots(folder, selection), stored=config.resolved)
        if config.dataset and pool:  # nobody can mend a published row, and none is needed
            faults = []
        if faults:
            raise FaultyRows(faults)
        cases = with_shots(cases, pool, config.settings.shots, config.shots)
    if rows.seen.blank and not (config.resolved or quirks.requires_blank_fields):
        config = config.but(grading=config.grading.but(blank=sorted(rows.seen.blank)))
    if selection.cases:  # the errata are about the suite's own
        config = config.but(errata=[each for each in config.errata if each.part])
    if rows.published:
        config = config.but(origin=rows.published.origin)
    if frozen and frozen.stopping:
        config = config.but(stopping=frozen.stopping)
    suite = parts.suite(
        config,
        schema=schema,
        cases=cases,
        selection=selection,
        shots=pool,
        unused_columns=frozenset(rows.seen.unused),
        encodings=rows.encodings.guessed,
    )
    if faults:
        raise FaultyRows(faults, suite)
    suite = _narrowed(suite, folder, quirks)
    secret = seal.secret_file(folder, selection)
    if frozen.sealed if frozen else secret.exists():
        suite = seal.salted(suite, secret)
    return suite


def _narrowed(suite: Suite, folder: Path, quirks: Quirks) -> Suite:
    """With only the cases that its selection asks for, and the shots and baseline of those."""
    config, selection, cases, shots = suite.config, suite.selection, suite.cases, suite.shots
    # Variants are compared case by case, so a variant's own seed does not draw the sample.
    own_seed = selection.variant and "seed" not in selection.settings
    seeded = written_config(folder, Encodings(dict(suite.encodings))) if own_seed else config
    if subset := subset_of(cases, selection, seeded.settings.seed):
        config, cases = config.but(subset=subset), select(cases, subset, quirks)
    if shots is not None:
        shots = shown_shots(cases, shots, config.settings.shots, config.shots)
    if suite.rules and suite.rules.get("BASELINE"):
        config = config.but(grading=config.grading.but(baseline=_baseline(cases, suite.rules)))
    return replace(suite, config=config, cases=cases, shots=shots)


def _baseline(cases: CaseList, rules: Rules) -> Baseline:
    passed = 0
    for case in cases:
        answer = rules.call("expected", f"case {case.id}", case.plain())
        passed += answer is not NotImplemented and digest_of(answer) == digest_of(case.expected)
    return Baseline(name=str(rules.get("BASELINE")), passed=passed)


def collect_cases(rows: Located, config: SuiteConfig, schema: dict[str, Any] | None) -> CaseList:
    """Validate every row, and report the faulty ones together."""
    cases, faults = Rows(config, schema).sorted_out(rows)
    if faults:
        raise FaultyRows(faults)
    if not cases:
        raise BadInput(_NO_CASES)
    return cases
