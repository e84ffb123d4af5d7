"""Compare reused records with their originals, where those are verified in the same call.

Alone, a run can only show that its records agree with what they say of their originals.
"""

from collections.abc import Sequence
from functools import cache

from harness.base.errors import Finding
from harness.core.errata import Versioned, false_claims
from harness.run.folder import Run
from harness.run.record import Reused
from harness.run.upgrades import Regrading
from harness.runner.reuse import other_model
from harness.suite.versions import outline
from harness.verify.result import Verification


def check_originals(results: Sequence[Verification]) -> None:
    sound = [(r, Run(r.path)) for r in results if r.kind == "run" and not r.findings]
    by_id = {run.info.id: run for _, run in sound}

    @cache
    def originals(run_id: str, version: int) -> dict[tuple[str, int], Reused]:
        source = by_id[run_id]
        regrading = Regrading(source, version)
        return {(r.case, r.repeat): regrading.original_of(r) for r in source.records()}

    def is_original(named: Reused, run: Run) -> bool:
        """Earlier releases said what graded it under the source's version, whatever theirs."""
        versions = run.suite.grading_version, by_id[named.run].suite.grading_version
        return any(
            originals(named.run, v).get((named.case, named.repeat)) == named for v in versions
        )

    for result, run in sound:
        present = {each.run for each in run.info.reuse or ()} & by_id.keys()
        if not present:
            continue
        for source in (by_id[run_id] for run_id in sorted(present)):
            was = source.info.identity
            if was.model != run.info.identity.model:  # a file may have been renamed
                result.notes.append(f"The answers that it reuses are those of {was.model}.")
            if why := other_model(was, run.info.identity.but(model=was.model)):
                problem = f"it cannot have reused {source.folder}: {why}"
                result.findings.append(Finding("run.json", problem))
        if any(each.explained for each in run.info.reuse or ()):
            for run_id in false_claims(_versioned(run), {i: _versioned(by_id[i]) for i in present}):
                problem = f"it says that every change since {by_id[run_id].folder} has an erratum"
                result.findings.append(Finding("run.json", problem))
        reused = compared = 0
        for record in run.records():
            reused += record.reused is not None
            if (named := record.reused) and named.run in present:
                compared += 1
                if not is_original(named, run):
                    problem = f"it is not the record that it names in {by_id[named.run].folder}"
                    result.findings.append(Finding(f"records.jsonl, {record.name}", problem))
        result.mention([f"{compared} of {reused} reused records were compared with the originals"])
        if compared == reused:
            result.confirm("records.jsonl", ["reused"])


def _versioned(run: Run) -> Versioned:
    return Versioned(run.info.plain(), run.suite.config.version, outline(run.suite))
