"""Verify a run from its own folder: no model, no runtime, no network.

Checksums only show accidents, since anyone can rewrite them. So every link is rebuilt: the
manifest from the snapshot, each request from its case, each grade from the raw text, and the
summary from the grades.
"""

from collections.abc import Iterator
from pathlib import Path

from harness.analysis.summary import summarize
from harness.documents import Model
from harness.errors import Finding
from harness.generation import Decoding
from harness.grading.grader import Grader
from harness.manifest import drift, self_check
from harness.store import checksums
from harness.store.audit import RecordAudit, value_findings
from harness.store.models import Record
from harness.store.reader import StoredRun, parse_record
from harness.verify.result import UNTRUSTED, Verification


class _Versioned(Model, extra="ignore"):
    format: int


def verify_run(folder: Path, *, trust_code: bool = False) -> Verification:
    result = Verification(folder, "run")
    with result.reading("the run"):
        run = StoredRun(folder, trust_code=trust_code)
        result.complete = run.info.status == "complete"
        sealed = run.info.status != "running"
        if sealed:
            with result.reading(checksums.FILE):
                result.findings += checksums.check_checksums(folder)
        suite = run.suite
        with result.reading("manifest.json"):
            result.findings += self_check(run.manifest, "manifest.json")
            result.findings += _info_findings(run)
            result.findings += drift(run.manifest, suite)
        audit = RecordAudit(suite, run.info)
        summary = summarize(suite, run.info, _audited(run, audit, result))
        if result.complete:
            result.findings += audit.missing()
        if sealed:
            stored = run.document("summary.json")
            _Versioned.parse(stored, str(folder / "summary.json"))
            problem = "it does not follow from the records"
            result.findings += value_findings("summary.json", problem, summary, stored)
        if Grader(suite).lacks_rules:
            result.unchecked.append(f"The checks, labels and measures from code: {UNTRUSTED}")
        planned = len(suite.cases) * suite.settings.repeats
        result.notes.append(f"{len(audit.seen)} of {planned} records of {run.info.manifest}")
    return result


def _audited(run: StoredRun, audit: RecordAudit, result: Verification) -> Iterator[Record]:
    """Audit every line, and pass on one record for each case and repeat of the manifest."""
    for place, line in run.lines():
        seen = len(audit.seen)
        with result.reading(place):
            record = parse_record(line, "it")
            result.findings += audit.check(record, place)
        if len(audit.seen) > seen:
            yield record


def _info_findings(run: StoredRun) -> Iterator[Finding]:
    info, manifest = run.info, run.manifest
    if info.id != info.content_id():
        problem = "its model, weights, runtime, manifest or start time was edited"
        yield Finding("run.json", problem, info.id, info.content_id())
    applied = {k: v for k, v in info.preflight.applied.items() if k in Decoding.model_fields}
    asked = {key: getattr(manifest.settings, key) for key in applied}
    # A runtime may round the context up, which changes nothing: prompt and cap fit in less.
    if isinstance(applied.get("context"), int) and applied["context"] > asked["context"]:
        asked["context"] = applied["context"]
    yield from value_findings(
        "run.json",
        "it disagrees with the manifest",
        {"suite": manifest.suite, "manifest": manifest.digest, "setting": asked},
        {"suite": info.suite, "manifest": info.manifest, "setting": applied},
    )
    if info.status != "unavailable" and not manifest.admits(info.identity):
        yield Finding("run.json", "its model is not one that the manifest chose in advance")
