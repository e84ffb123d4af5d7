"""bundle.json: which runs and sweeps a bundle holds, and which attempts it leaves out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness.analysis.attempts import other_attempts
from harness.base.documents import Model, read_json
from harness.base.errors import HarnessError
from harness.base.files import inside
from harness.base.stored import Document, Recomputed, Since, Trusted
from harness.kinds.figures import Count
from harness.publish.evidence import EDITION, Evidence, gather
from harness.run import checksums
from harness.run.folder import Run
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
    # Of the page's data and the README's tables.
    edition: Annotated[Recomputed[Annotated[int, Field(ge=1, le=EDITION)]], Since(2)] = 1
    runs: Recomputed[dict[str, str]]  # each run's id, by its folder
    sweeps: Recomputed[list[str]]
    left_out: Trusted[list[LeftOut]]

    def evidence(self, bundle: Path) -> Evidence:
        """What the bundle's page and README must show. It runs no code that came with the runs."""
        runs = {Run(inside(bundle, folder)): folder for folder in self.runs}
        sweeps = [read_json(inside(bundle, f"{folder}/{sweep.FILE}")) for folder in self.sweeps]
        return gather(runs, sweeps, [run.plain() for run in self.left_out], self.edition)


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
    seen = {*others, *(run.info.id for run in runs)}
    yield from (attempt for id, attempt in _listed_before(runs).items() if id not in seen)


def _listed_before(runs: Sequence[Run]) -> dict[str, LeftOut]:
    """By the bundles that these runs come from: publishing one again must not lose an attempt."""
    manifests = {run.info.manifest for run in runs}
    around = sorted({folder for run in runs for folder in run.folder.resolve().parents})
    bundles = (f for f in around if (f / FILE).is_file() and (f / checksums.FILE).is_file())
    attempts = (each for folder in bundles for each in Listing.load(inside(folder, FILE)).left_out)
    return {attempt.id: attempt for attempt in attempts if attempt.manifest in manifests}
