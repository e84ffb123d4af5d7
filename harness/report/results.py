"""A run that may be reported: recounted from its records, and unchanged since it was sealed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis.compare import tiers
from harness.analysis.grades import Grades, read_grades
from harness.analysis.summary import summary_of
from harness.documents import FORMAT
from harness.errors import Finding, Mismatch, NewerFormat, list_findings
from harness.store.audit import value_findings
from harness.store.checksums import check_checksums
from harness.store.models import RunInfo
from harness.store.reader import StoredRun


@dataclass(frozen=True, eq=False)
class Result:
    stored: StoredRun
    grades: Grades
    summary: dict[str, Any]

    @property
    def info(self) -> RunInfo:
        return self.stored.info

    @property
    def rate(self) -> float | None:
        """None unless the run is complete."""
        score = self.summary["score"]
        return score["passed"] / score["total"] if score else None


def read_result(stored: StoredRun) -> Result:
    """Raises Mismatch if a complete run disagrees with itself. Unlike `verify`, it grades none."""
    scored = stored.info.status == "complete"  # any other run shows no number to protect
    if scored:
        refuse_edited(stored, list(check_checksums(stored.folder)))
    grades = read_grades(stored.suite, stored.info, stored.records())
    result = Result(stored, grades, summary_of(grades))
    if scored:
        refuse_edited(stored, list(_disagreements(result)))
    return result


def refuse_edited(stored: StoredRun, findings: list[Finding]) -> None:
    if findings:
        # Without the findings' values, which are the very numbers that must not be shown.
        places = [Finding(finding.where, finding.problem) for finding in findings]
        raise Mismatch(
            f"{stored.folder} was changed after it was sealed, so it has no score:\n"
            f"{list_findings(places, 5)}\n`harness verify` lists every finding."
        )


def standings(results: Sequence[Result]) -> list[dict[Result, int | None]]:
    """For each manifest, its runs and their tiers, best first. A run with no score has no tier."""
    manifests: dict[str, list[Result]] = {}
    for result in results:
        manifests.setdefault(result.info.manifest, []).append(result)
    groups = []
    for runs in manifests.values():
        scored = [run for run in runs if run.rate is not None]
        levels = dict(zip(scored, tiers([run.grades for run in scored]), strict=True))
        scored.sort(key=lambda run: (levels[run], -(run.rate or 0)))
        groups.append({run: levels.get(run) for run in (*scored, *runs)})
    return groups


def _disagreements(result: Result) -> Iterator[Finding]:
    info, grades = result.info, result.grades
    written = result.stored.document("summary.json")
    version = written.get("format") if isinstance(written, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormat(
            f"{result.stored.folder / 'summary.json'} has format {version}. Upgrade harness."
        )
    if info.id != info.content_id():
        yield Finding("run.json", "its model, weights, runtime, manifest or start time was edited")
    if grades.strays or grades.unanswered:
        yield Finding("records.jsonl", "a record is dropped, doubled, foreign or without a grade")
    yield from value_findings(
        "summary.json", "the records give another value", result.summary, written
    )
