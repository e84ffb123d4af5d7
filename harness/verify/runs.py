"""Verify a run from its own folder: no model, no runtime, no network.

Checksums only show accidents, since anyone can rewrite them. So every link is rebuilt: the
manifest from the snapshot, each request from its case, each grade from the raw text, and the
summary from the grades.
"""

from collections.abc import Iterator
from pathlib import Path

from harness.base.documents import value_findings
from harness.base.errors import Finding
from harness.base.generation import Decoding
from harness.ingest.source import CaseSource
from harness.legacy.quirks import DIAGNOSTIC_VERSIONS, DIAGNOSTICS, GRADING_VERSION
from harness.run import checksums
from harness.run.audit import RecordAudit
from harness.run.counting import summarize
from harness.run.folder import Run, parse_record
from harness.run.info import WHOLE, RunInfo
from harness.run.record import Record
from harness.run.rows import graded_rows
from harness.run.upgrades import Regrading
from harness.run.writer import SNAPSHOT
from harness.suite.config import Shots, SuiteConfig
from harness.suite.manifest import Manifest, drift, self_check
from harness.suite.model import Suite
from harness.verify.result import UNTRUSTED, Verification
from harness.weights.importance import matrix_findings


def verify_run(folder: Path, *, trust_code: bool = False) -> Verification:
    result = Verification(folder, "run")
    with result.reading("the run"):
        run = Run(folder, trust_code=trust_code)
        result.complete = run.info.status in WHOLE
        sealed = run.info.status != "running"
        if sealed:
            with result.reading(checksums.FILE):
                result.findings += checksums.check_checksums(folder)
        suite = run.suite
        with result.reading("manifest.json"):
            result.findings += self_check(run.manifest, "manifest.json")
            result.findings += _info_findings(run)
            result.findings += drift(run.manifest, suite)
            result.trust({"manifest.json": Manifest.on_trust()})
        result.findings += _snapshot_findings(suite.config)
        audit, changed = RecordAudit(suite, run.info), list[str]()
        records = _audited(run, audit, result, changed)
        totals = summarize(suite, run.info, graded_rows(suite, records))
        if run.info.status == "complete":
            result.findings += audit.missing()
        elif run.info.status == "unavailable" and audit.seen:
            result.findings.append(Finding("run.json", "its model never started, yet it answered"))
        if sealed:
            result.findings += run.summary_findings(totals)
            if not result.findings:  # only its word shows that a release without these wrote it
                stored = run.document("summary.json")
                result.trust({"summary.json": [key for key in totals.plain() if key not in stored]})
        if suite.lacks_rules:
            result.unchecked.append(f"The checks, labels and measures from code: {UNTRUSTED}")
        result.trust(_on_trust(suite))
        planned = len(suite.cases) * suite.settings.repeats
        result.covers(f"{len(audit.seen)} of {planned} records of {run.info.manifest}")
        if run.info.status == "stopped":
            note = "Its sweep stopped it early, so it has no score of the whole suite."
            result.notes.append(note)
        if changed and not result.findings:
            some = f"{len(changed)} of its records otherwise, such as {changed[0]}"
            note = f"It keeps its own grading. Version {GRADING_VERSION} grades {some}."
            result.notes.append(note)
    return result


def _audited(
    run: Run, audit: RecordAudit, result: Verification, changed: list[str]
) -> Iterator[Record]:
    """Reads the records once. `changed` gets those that the newest version grades otherwise."""
    newest = Regrading(run, GRADING_VERSION)
    for place, line in run.lines():
        with result.reading(place):
            record = parse_record(line, "it")
            result.findings += audit.check(record, place)
            if not result.findings and newest.changes(record):
                changed.append(record.name)
            yield record


def _info_findings(run: Run) -> Iterator[Finding]:
    info, manifest = run.info, run.manifest
    yield from run.id_findings()
    yield from matrix_findings(run.folder, info.identity.imatrix)
    if manifest.source != SNAPSHOT:
        yield Finding("manifest.json", "its source is not the snapshot beside it")
    if (info.status in WHOLE) != (info.finished is not None):
        yield Finding("run.json", "its status and its time of finishing disagree")
    if info.status == "stopped" and not (manifest.stopping and info.sweep):
        yield Finding("run.json", "it says that a sweep stopped it, but it has no rule for that")
    if info.diagnostics not in DIAGNOSTIC_VERSIONS:
        problem = "this harness has no such version of the labels and checks"
        yield Finding("run.json", problem, f"at most {DIAGNOSTICS}", str(info.diagnostics))
    caveated = info.status == "unavailable" or "weights" in info.preflight.unconfirmed
    if not (info.identity.weights or caveated):
        yield Finding("run.json", "it names no weights, and does not list them as unconfirmed")
    applied = {k: v for k, v in info.preflight.applied.items() if k in Decoding.model_fields}
    asked = {key: getattr(manifest.settings, key) for key in applied}
    # A runtime may round the context up, which changes nothing: prompt and cap fit in less.
    if isinstance(applied.get("context"), int) and applied["context"] > asked["context"]:
        asked["context"] = applied["context"]
    # Ollama is also given the model's own end markers.
    stop = applied.get("stop")
    if isinstance(stop, list) and all(text in stop for text in asked["stop"] or ()):
        asked["stop"] = stop
    frozen = {"suite": manifest.suite, "manifest": manifest.digest, "setting": asked}
    stated = {"suite": info.suite, "manifest": info.manifest, "setting": applied}
    yield from value_findings("run.json", "it disagrees with the manifest", frozen, stated)
    if info.status != "unavailable" and not manifest.admits(info.identity):
        yield Finding("run.json", "its model is not one that the manifest chose in advance")


def _snapshot_findings(config: SuiteConfig) -> Iterator[Finding]:
    """The manifest covers what a snapshot's files hold, and this where they are."""
    names = config.prompt.model_dump(exclude_defaults=True, include={"instructions", "template"})
    if (
        any(name is not False for name in names.values())
        or not config.resolved
        or (config.cases, config.shots) != (CaseSource(), Shots())
        or config.dataset
        or config.variants
    ):
        yield Finding("suite/suite.toml", "it is not a snapshot's, which names no files of its own")


def _on_trust(suite: Suite) -> dict[str, list[str]]:
    # A field of a record stands for that field in every turn.
    record = [name for name in Record.on_trust() if not name.startswith("earlier.")]
    return {
        "run.json": RunInfo.on_trust(),
        "records.jsonl": [*record, "grade"] if suite.lacks_rules else record,
        "suite/suite.toml": SuiteConfig.on_trust(),
    }
