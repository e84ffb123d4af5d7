"""run.json, and a line of records.jsonl."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from harness.digest import digest_of
from harness.documents import Model
from harness.generation import Generation, Identity, Preflight, Request
from harness.grading.grader import Grade

# `running` is also what a killed process leaves behind. `unavailable`: the model never started.
Status = Literal["running", "incomplete", "unavailable", "complete"]


class Interruption(Model):
    at: str
    answered: int  # records on disk at the time
    reason: str


class RunInfo(Model):
    format: Literal[1]
    id: str
    status: Status
    suite: str
    manifest: str
    harness: str  # its version
    # `elsewhere`: the text came from a file, so no setting is confirmed.
    origin: Literal["harness", "elsewhere"]
    identity: Identity
    preflight: Preflight
    started: str
    finished: str | None = None
    interruptions: list[Interruption] = []

    def content_id(self) -> str:
        """Every record names this id, which ties it to one model, manifest and attempt."""
        fixed = {"manifest", "origin", "identity", "started"}
        return digest_of(self.model_dump(exclude_none=True, include=fixed))[-16:]


class Turn(Model):
    request: Request
    generation: Generation


class Record(Model):
    case: str
    repeat: Annotated[int, Field(ge=0)]
    run: str
    earlier: list[Turn] | None = None  # the turns before the last, in a suite with steps
    request: Request
    generation: Generation
    grade: Grade | None = None  # absent only where rules.py failed on this generation
    digest: str

    @property
    def turns(self) -> list[Turn]:
        return [*(self.earlier or ()), Turn(request=self.request, generation=self.generation)]

    @property
    def generations(self) -> list[Generation]:
        return [*(turn.generation for turn in self.earlier or ()), self.generation]

    @property
    def name(self) -> str:
        return record_name(self.case, self.repeat)

    def content_digest(self) -> str:
        """Shows an edit to the output that leaves its grade the same."""
        return digest_of([self.run, self.case, self.repeat, [g.plain() for g in self.generations]])


def new_record(run: str, case: str, repeat: int, turns: list[Turn], grade: Grade | None) -> Record:
    record = Record(
        case=case,
        repeat=repeat,
        run=run,
        earlier=turns[:-1] or None,
        request=turns[-1].request,
        generation=turns[-1].generation,
        grade=grade,
        digest="",
    )
    return record.model_copy(update={"digest": record.content_digest()})


def record_name(case: str, repeat: int) -> str:
    return f"case {case}" + (f", repeat {repeat}" if repeat else "")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
