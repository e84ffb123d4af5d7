"""Continue a stopped run, but only with the same manifest, weights and runtime."""

from harness.base.documents import value_findings
from harness.base.errors import BadInput, Finding, Mismatch
from harness.base.generation import FUNCTION, Identity
from harness.legacy.identity import as_recorded
from harness.run.audit import RecordAudit
from harness.run.folder import Run, parse_record
from harness.run.info import WHOLE, Interruption, RunInfo, now
from harness.run.writer import RunWriter
from harness.suite.manifest import Manifest, drift, self_check
from harness.suite.model import Suite
from harness.suite.rules import RulesError


def require_same_manifest(run: Run, manifest: Manifest) -> None:
    if run.info.manifest == manifest.digest:
        return
    before, after = (
        m.plain({"digest", "source", "encodings", "format"}) for m in (run.manifest, manifest)
    )
    for document in (before, after):
        document["cases"] = {case.pop("id"): case for case in document["cases"]}
    changes = list(value_findings("the manifest", "it has changed", before, after))
    kept = "" if run.info.status == "unavailable" else f" To keep its answers there, {_reuse(run)}."
    _refuse(run, "the suite or its settings have changed since it began", changes, kept)


def require_same_model(run: Run, identity: Identity) -> None:
    was = run.info.identity
    if was.runtime == FUNCTION:
        raise BadInput(
            f"The run in {run.folder} cannot be continued: a function answered it, and what that "
            "imports, reads or calls may have changed. Start a new run, without `resume=True`."
        )
    before, after = (side.plain({"commit"}) for side in (was, as_recorded(identity, was)))
    if changes := list(value_findings("the model", "it has changed", before, after)):
        _refuse(run, "the weights or the runtime have changed since it began", changes)


def recover(suite: Suite, writer: RunWriter, fresh: RunInfo) -> RunInfo:
    """Check what a stopped run holds, reopen it and return its info."""
    run = Run(writer.folder)  # read again, now under the lock
    if run.info.status in WHOLE:
        raise BadInput(f"Another process has just finished {run.folder}.")
    info = fresh if run.info.status == "unavailable" else run.info
    if info is not fresh:
        require_same_model(run, fresh.identity)
    findings = [*self_check(run.manifest, "manifest.json"), *drift(run.manifest, run.suite)]
    audit = RecordAudit(suite, run.info)
    kept, ungraded = 0, None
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
        try:
            grade = suite.grader.grade(suite.cases[ungraded.case], ungraded.generations)
        except RulesError as error:
            raise RulesError(f"{error}\nMend rules.py, and {_reuse(run)}.") from error
        ungraded = ungraded.but(grade=grade)

    stops = run.info.interruptions
    if run.info.status == "running":
        reason = "The process ended abruptly; this is when the run was resumed."
        stops = [*stops, Interruption(at=now(), answered=len(audit.seen), reason=reason)]
    # A warning from either sitting, such as that of concurrency, holds for the run.
    warnings = list(dict.fromkeys([*info.preflight.warnings, *fresh.preflight.warnings]))
    confirmed = info.preflight.but(warnings=warnings)
    info = info.but(status="running", interruptions=stops, preflight=confirmed)
    writer.reopen(info, kept)
    if ungraded:
        writer.append(ungraded)
    return info


def _reuse(run: Run) -> str:
    return f"give `reuse={str(run.folder)!r}` in place of `resume=True`"


def _refuse(run: Run, why: str, findings: list[Finding], more: str = "") -> None:
    advice = f"Undo the change, or start a new run in another folder.{more}"
    raise Mismatch.over(findings, f"The run in {run.folder} cannot be continued: {why}", advice)
