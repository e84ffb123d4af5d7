"""sweep.json: one model at several levels, each an ordinary run in a folder beside it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.errors import BadInput
from harness.files import inside
from harness.run.info import Plan
from harness.run.summary import Rate, Score, Whole
from harness.stored import Document, Recomputed, Replayed, Stored

FILE = "sweep.json"
CHART = "sweep.svg"

_Change = Annotated[float, Field(ge=-1, le=1)]
_Amount = Annotated[float, Field(ge=0, le=1e15)]


class Comparison(Stored):
    """A level against the reference, case by case."""

    verdict: Recomputed[Literal["better", "worse", "equivalent", "inconclusive"]]
    difference: Recomputed[_Change]
    interval: Recomputed[Annotated[list[_Change], Field(min_length=2, max_length=2)]]
    p_value: Recomputed[Rate]
    within_margin: Recomputed[bool]  # can be true beside `better` or `worse`: real, but small
    right_to_wrong: Recomputed[Whole]
    wrong_to_right: Recomputed[Whole]
    wrong_to_other_wrong: Recomputed[Whole]
    cases_needed: Recomputed[Whole | None] = None

    @property
    def holds(self) -> bool:
        """Whether the level is shown to lose no more than the margin."""
        return self.within_margin or self.verdict == "better"


class Divergence(Stored):
    """KL(reference || level) in nats, at each token of the reference's answers."""

    tokens: Replayed[Whole]
    kl_mean: Replayed[_Amount]
    kl_p99: Replayed[_Amount]
    kl_max: Replayed[_Amount]
    top_token_agreement: Replayed[Rate]


class Level(Stored):
    name: Recomputed[str]
    folder: Recomputed[Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=120)]]
    model: Recomputed[str]
    weights: Recomputed[str | None] = None
    bytes: Recomputed[Whole | None] = None
    divergence: Divergence | None = None
    # The rest follows from the runs, and is there once every level has finished.
    run: Recomputed[str | None] = None
    seconds: Recomputed[_Amount | None] = None
    output_tokens: Recomputed[Whole | None] = None
    score: Score | None = None
    comparison: Comparison | None = None


class Sweep(Document):
    suite: Recomputed[str]
    manifest: Recomputed[str]
    status: Recomputed[Literal["incomplete", "complete"]]
    margin: Recomputed[Annotated[float, Field(ge=0.0001, lt=1)]]
    levels: Annotated[list[Level], Field(min_length=2)]  # the reference, then ever smaller ones
    smallest: Recomputed[str | None] = None  # the name of the smallest level that holds

    @model_validator(mode="after")
    def _levels_differ(self) -> Self:
        for key in ("name", "folder"):
            if len({getattr(level, key) for level in self.levels}) < len(self.levels):
                raise ValueError(f"two levels have the same {key}")
        return self

    @property
    def reference(self) -> Level:
        return self.levels[0]

    @property
    def plan(self) -> Plan:
        """What each of its runs records when it starts."""
        return Plan(margin=self.margin, levels=[level.model for level in self.levels])


def read_sweep(folder: Path) -> Sweep:
    if not (folder / FILE).exists():
        raise BadInput(f"{folder} is not a sweep: it has no {FILE}.")
    return Sweep.load(inside(folder, FILE))
