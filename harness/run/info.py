"""run.json: which model ran where, and how it ended."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field

from harness.base.documents import Model
from harness.base.generation import Identity, Preflight
from harness.base.stored import Document, Recomputed, Since, Stored, Trusted
from harness.core.digest import digest_of

# `running` is also what a killed process leaves behind. `unavailable`: the model never started.
# `stopped`: a sweep ended it by the rule in its manifest, so it is whole but has no score.
Status = Literal["running", "incomplete", "unavailable", "stopped", "complete"]
WHOLE = ("complete", "stopped")


class Interruption(Model):
    at: str
    answered: int  # records on disk at the time
    reason: str


class Plan(Stored):
    """What a sweep had settled before its first run began."""

    margin: Trusted[float]
    levels: Trusted[list[str]]  # the models, from the reference down
    suites: Trusted[list[str] | None] = None  # the titles of all that are swept together
    # Those of the levels and suites that came after an earlier sweep's scores were known.
    added: Annotated[Trusted[list[str] | None], Since(3)] = None


class Earlier(Stored):
    """A run whose generations were taken."""

    run: Trusted[str]
    manifest: Trusted[str]
    dropped: Trusted[int]  # of its answered cases, those that this run no longer has
    # Whatever has changed since, and bears on its answers, has an erratum.
    explained: Annotated[Trusted[bool], Since(3)] = False


class RunInfo(Document):
    id: Recomputed[str]
    status: Recomputed[Status]
    suite: Recomputed[str]
    manifest: Recomputed[str]
    harness: Trusted[str]  # its version
    # `elsewhere`: the text came from a file, so no setting is confirmed.
    origin: Trusted[Literal["harness", "elsewhere"]]
    identity: Identity
    preflight: Preflight
    started: Trusted[str]
    finished: Trusted[str | None] = None
    interruptions: Trusted[list[Interruption]] = []
    sweep: Annotated[Trusted[Plan | None], Since(2)] = None
    reuse: Annotated[Trusted[list[Earlier] | None], Since(2)] = None
    # Which labels and checks its grades have beyond the outcome. See `legacy/quirks.py`.
    # The grades must follow from it, but nothing shows that the run began with no later one.
    diagnostics: Annotated[Trusted[Annotated[int, Field(ge=1)]], Since(2)] = 1
    peak_bytes: Annotated[Trusted[Annotated[int, Field(ge=0, le=2**63)] | None], Since(2)] = None

    def with_peak(self, peak_bytes: int) -> Self:
        info = self.but(peak_bytes=peak_bytes)
        return info.but(format=info._oldest_format())

    def content_id(self) -> str:
        """Every record names this id, which ties it to one model, manifest, attempt and plan."""
        fixed = {"manifest", "origin", "identity", "started", "sweep", "reuse"}
        return digest_of(self.model_dump(exclude_none=True, include=fixed))[-16:]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
