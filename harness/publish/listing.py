"""bundle.json: which runs and sweeps a bundle holds, and which attempts it leaves out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.documents import Model, read_json
from harness.errors import HarnessError
from harness.files import inside
from harness.publish.evidence import Evidence, gather
from harness.report.attempts import other_attempts
from harness.run.folder import Run
from harness.run.summary import Count
from harness.stored import Document, Recomputed, Trusted
from harness.sweep import document as sweep

FILE = "bundle.json"


class LeftOut(Model):
    """Another attempt of a published model at the same manifest. It is the publisher's word."""

    id: str
    manifest: str
    model: str
    started: str
    status: str
    score: Count | None = None


class Listing(Document):
    harness: Trusted[str]  # the version that published it
    runs: Recomputed[dict[str, str]]  # each run's id, by its folder
    sweeps: Recomputed[list[str]]
    left_out: Trusted[list[LeftOut]]

    def evidence(self, bundle: Path) -> Evidence:
        """What the bundle's page and README must show. It runs no code that came with the runs."""
        runs = {Run(inside(bundle, folder)): folder for folder in self.runs}
        sweeps = [read_json(inside(bundle, f"{folder}/{sweep.FILE}")) for folder in self.sweeps]
        return gather(runs, sweeps, [run.plain() for run in self.left_out])


def left_out(runs: Sequence[Run]) -> Iterator[LeftOut]:
    others = {run.info.id: run for found in other_attempts(runs).values() for run in found}
    for run in others.values():
        try:
            status, score = run.totals.status, run.totals.score
        except (HarnessError, OSError):
            status, score = "unreadable", None
        count = Count(passed=score.passed, total=score.total) if score else None
        named = run.info.model_dump(include={"id", "manifest", "started"})
        yield LeftOut(**named, model=run.info.identity.model, status=status, score=count)
