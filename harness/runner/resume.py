"""Continue a stopped run, but only with the same manifest, weights and runtime."""

from harness.errors import BadInput, Finding, Mismatch, list_findings
from harness.generation import Identity
from harness.grading.grader import Grader
from harness.manifest import Manifest, drift, self_check
from harness.runner.turns import Job
from harness.store.audit import RecordAudit, value_findings
from harness.store.models import Interruption, RunInfo, now
from harness.store.reader import StoredRun, parse_record
from harness.store.writer import RunWriter
from harness.suite.model import Suite


def require_same_manifest(run: StoredRun, manifest: Manifest) -> None:
    if run.info.manifest == manifest.digest:
        return
    before, after = (m.plain() for m in (run.manifest, manifest))
    for document in (before, after):
        del document["digest"], document["source"]
        document["cases"] = {case.pop("id"): case for case in document["cases"]}
    changes = list(value_findings("the manifest", "it has changed", before, after))
    _refuse(run, "the suite or its settings have changed since it began", changes)


def require_same_model(run: StoredRun, identity: Identity) -> None:
    if run.info.status != "unavailable":
        before, after = run.info.identity.plain(), identity.plain()
        if changes := list(value_findings("the model", "it has changed", before, after)):
            _refuse(run, "the weights or the runtime have changed since it began", changes)


def recover(suite: Suite, writer: RunWriter, fresh: RunInfo) -> tuple[RunInfo, set[Job]]:
    """Check what a stopped run holds and reopen it. Returns its info and its finished jobs."""
    run = StoredRun(writer.folder)  # read again, now under the lock
    if run.info.status == "complete":
        raise BadInput(f"Another process has just finished {run.folder}.")
    require_same_model(run, fresh.identity)
    findings = [*self_check(run.manifest, "manifest.json"), *drift(run.manifest, run.suite)]
    audit = RecordAudit(suite, run.info)
    kept = 0
    ungraded = None
    for place, line in run.lines():
        record = parse_record(line, str(run.folder / place))
        findings += audit.check(record, place)
        if ungraded:
            findings.append(Finding(place, "it follows a record that has no grade"))
        if record.grade is None:
            ungraded = record
        else:
            kept += len(line)
    if findings:
        _refuse(run, "its files were changed after they were written", findings)
    if ungraded:
        grade = Grader(suite).grade(suite.cases[ungraded.case], ungraded.generations)
        ungraded = ungraded.model_copy(update={"grade": grade})

    stops = run.info.interruptions
    if run.info.status == "running":
        reason = "The process ended abruptly; this is when the run was resumed."
        stops = [*stops, Interruption(at=now(), answered=len(audit.seen), reason=reason)]
    info = fresh if run.info.status == "unavailable" else run.info
    # A warning from either sitting, such as that of --concurrency, holds for the run.
    warnings = list(dict.fromkeys([*info.preflight.warnings, *fresh.preflight.warnings]))
    confirmed = info.preflight.model_copy(update={"warnings": warnings})
    info = info.model_copy(
        update={"status": "running", "interruptions": stops, "preflight": confirmed}
    )
    writer.reopen(info, kept)
    if ungraded:
        writer.append(ungraded)
    return info, audit.seen


def _refuse(run: StoredRun, why: str, findings: list[Finding]) -> None:
    raise Mismatch(
        f"The run in {run.folder} cannot be continued: {why}.\n{list_findings(findings)}\n"
        "Undo the change, or start a new run in another folder."
    )
