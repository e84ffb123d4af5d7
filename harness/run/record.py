"""A line of records.jsonl."""

from typing import Annotated, Any

from pydantic import Field

from harness.base.documents import Model
from harness.base.generation import Generation, Request
from harness.base.grade import Grade
from harness.base.stored import Recomputed, Since, Stored, Trusted
from harness.core.digest import digest_of


class Turn(Stored):
    request: Request
    generation: Generation


class Reused(Model):
    """The record in which a generation was first written."""

    run: str
    case: str
    repeat: int
    digest: str
    graded_by: str  # `Suite.grading_digest` of its case at that time


class Record(Stored):
    case: Recomputed[str]
    repeat: Recomputed[Annotated[int, Field(ge=0)]]
    run: Recomputed[str]
    earlier: list[Turn] | None = None  # the turns before the last, in a suite with steps
    request: Request
    generation: Generation
    grade: Recomputed[Grade | None] = None  # absent only where rules.py failed on this generation
    reused: Annotated[Trusted[Reused | None], Since(2)] = None
    digest: Recomputed[str]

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
        said = [generation.plain() for generation in self.generations]
        source = [self.reused.plain()] if self.reused else []
        return digest_of([self.run, self.case, self.repeat, said, *source])

    def original_digest(self) -> str:
        """What its digest was in the run that first wrote these generations."""
        first = self.reused or self
        said = [generation.plain() for generation in self.generations]
        return digest_of([first.run, first.case, first.repeat, said])


def new_record(
    run: str,
    case: str,
    repeat: int,
    turns: list[Turn],
    grade: Grade | None,
    reused: Reused | None = None,
) -> Record:
    said: dict[str, Any] = vars(turns[-1]) | {"earlier": turns[:-1] or None, "reused": reused}
    record = Record(case=case, repeat=repeat, run=run, grade=grade, digest="", **said)
    return record.but(digest=record.content_digest())


def record_name(case: str, repeat: int) -> str:
    return f"case {case}" + (f", repeat {repeat}" if repeat else "")
