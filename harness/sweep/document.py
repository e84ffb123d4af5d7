"""sweep.json: one model at several levels, each an ordinary run in a folder beside it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.analysis.against import Amount, Change, Divergence
from harness.base.errors import BadInput
from harness.base.files import inside
from harness.base.generation import Method
from harness.base.stored import Document, Recomputed, Since, Stored
from harness.kinds.figures import Estimate, Rate, Score, Whole
from harness.legacy.quirks import Quirks, quirks_of
from harness.run.info import Plan
from harness.suite.config import Stopping, Subset

FILE = "sweep.json"
CHART = "sweep.svg"


class _Estimate(Estimate):
    interval: Recomputed[Annotated[list[float], Field(min_length=2, max_length=2)] | None] = None


class ShortPerplexity(Stored):
    """As much of the run's as a sweep shows."""

    tokens: Recomputed[Whole]
    token_perplexity: _Estimate
    bits_per_byte: _Estimate


class Level(Stored):
    name: Recomputed[str]
    folder: Recomputed[Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=120)]]
    model: Recomputed[str]
    weights: Recomputed[str | None] = None
    bytes: Recomputed[Whole | None] = None
    divergence: Divergence | None = None
    # The rest follows from the runs, and is there once every level has finished.
    run: Recomputed[str | None] = None
    seconds: Recomputed[Amount | None] = None
    output_tokens: Recomputed[Whole | None] = None
    peak_bytes: Annotated[Recomputed[Whole | None], Since(2)] = None
    # A level has one of these three. The last counts the cases that it answered.
    score: Score | None = None
    perplexity: Annotated[ShortPerplexity | None, Since(2)] = None
    stopped_after: Annotated[Recomputed[Whole | None], Since(2)] = None
    comparison: Change | None = None


class Sweep(Document):
    suite: Recomputed[str]
    manifest: Recomputed[str]
    status: Recomputed[Literal["incomplete", "complete"]]
    margin: Recomputed[Annotated[float, Field(ge=0.0001, lt=1)]]
    cases: Annotated[Recomputed[Whole | None], Since(2)] = None  # every sweep of format 2 has it
    method: Annotated[Recomputed[Method], Since(2)] = "generate"
    variant: Annotated[Recomputed[str | None], Since(2)] = None
    subset: Annotated[Subset | None, Since(2)] = None
    stopping: Annotated[Recomputed[Stopping | None], Since(2)] = None
    # The titles of all that were swept together, this one's included.
    suites: Annotated[Recomputed[list[str] | None], Since(2)] = None
    levels: Annotated[list[Level], Field(min_length=2)]  # the reference, then ever smaller ones
    smallest: Recomputed[str | None] = None  # the name of the smallest level that is good enough
    # What guessing scores, where the reference is not clear of that. No level is then named.
    chance: Annotated[Recomputed[Rate | None], Since(3)] = None

    @model_validator(mode="after")
    def _levels_differ(self) -> Self:
        for key in ("name", "folder"):
            if len({getattr(level, key) for level in self.levels}) < len(self.levels):
                raise ValueError(f"two levels have the same {key}")
        return self

    def at_chance(self, rate: float) -> Self:
        sweep = self.but(chance=rate, smallest=None)
        return sweep.but(format=sweep._oldest_format())

    @property
    def quirks(self) -> Quirks:
        return quirks_of(sweep_format=self.format)

    @property
    def reference(self) -> Level:
        return self.levels[0]

    @property
    def title(self) -> str:
        return suite_title(self.suite, self.variant)

    @property
    def plan(self) -> Plan:
        """What each of its runs records when it starts."""
        models = [level.model for level in self.levels]
        return Plan(margin=self.margin, levels=models, suites=self.suites)


def suite_title(suite: str, variant: str | None) -> str:
    return f"{suite}-{variant}" if variant else suite


def read_sweep(folder: Path) -> Sweep:
    if not (folder / FILE).exists():
        raise BadInput(f"{folder} is not a sweep: it has no {FILE}.")
    return Sweep.load(inside(folder, FILE))
