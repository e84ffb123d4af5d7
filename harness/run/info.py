"""run.json: which model ran where, and how it ended."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from harness.digest import digest_of
from harness.documents import Model
from harness.generation import Identity, Preflight
from harness.stored import Document, Recomputed, Since, Trusted

# `running` is also what a killed process leaves behind. `unavailable`: the model never started.
Status = Literal["running", "incomplete", "unavailable", "complete"]


class Interruption(Model):
    at: str
    answered: int  # records on disk at the time
    reason: str


class Plan(Model):
    """What a sweep had settled before its first run began."""

    margin: float
    levels: list[str]  # the models, from the reference down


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

    def content_id(self) -> str:
        """Every record names this id, which ties it to one model, manifest, attempt and plan."""
        fixed = {"manifest", "origin", "identity", "started", "sweep"}
        return digest_of(self.model_dump(exclude_none=True, include=fixed))[-16:]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
