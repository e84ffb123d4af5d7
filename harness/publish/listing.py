"""bundle.json: which runs and sweeps a bundle holds, and which attempts it leaves out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from harness.documents import Model, parse_json
from harness.errors import HarnessError
from harness.publish.evidence import Evidence, gather
from harness.report.attempts import other_attempts
from harness.report.results import Result, read_result
from harness.store import sweep
from harness.store.reader import StoredRun
from harness.suite.text import inside, read_text

FILE = "bundle.json"


class Count(Model):
    passed: int
    total: int


class LeftOut(Model):
    """Another attempt of a published model at the same manifest. It is the publisher's word."""

    id: str
    manifest: str
    model: str
    started: str
    status: str
    score: Count | None = None


class Listing(Model):
    format: Literal[1]
    harness: str  # the version that published it
    runs: dict[str, str]  # each run's id, by its folder
    sweeps: list[str]
    left_out: list[LeftOut]

    def evidence(self, bundle: Path) -> Evidence:
        """What the bundle's page and README must show. It runs no code that came with the runs."""
        runs = {read_result(StoredRun(inside(bundle, folder))): folder for folder in self.runs}
        paths = [inside(bundle, f"{folder}/{sweep.FILE}") for folder in self.sweeps]
        sweeps = [parse_json(read_text(path), str(path)) for path in paths]
        return gather(runs, sweeps, [run.plain() for run in self.left_out])


def read_listing(bundle: Path) -> Listing:
    path = inside(bundle, FILE)
    return Listing.parse(parse_json(read_text(path), str(path)), str(path))


def left_out(results: list[Result]) -> Iterator[LeftOut]:
    others = {run.info.id: run for runs in other_attempts(results).values() for run in runs}
    for run in others.values():
        info = run.info
        try:
            summary = read_result(run).summary
        except (HarnessError, OSError):
            summary = {"status": "unreadable", "score": None}
        score = summary["score"]
        yield LeftOut(
            id=info.id,
            manifest=info.manifest,
            model=info.identity.model,
            started=info.started,
            status=summary["status"],
            score=score and Count(passed=score["passed"], total=score["total"]),
        )
