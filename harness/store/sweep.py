"""sweep.json: one model at several levels, each an ordinary run in a folder beside it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.documents import Model, parse_json
from harness.errors import BadInput
from harness.suite.text import inside, read_text

FILE = "sweep.json"
CHART = "sweep.svg"

_Count = Annotated[int, Field(ge=0, le=2**63)]
_Rate = Annotated[float, Field(ge=0, le=1)]
_Change = Annotated[float, Field(ge=-1, le=1)]
_Amount = Annotated[float, Field(ge=0, le=1e15)]


class Score(Model):
    passed: _Count
    total: Annotated[int, Field(ge=1, le=2**63)]
    interval: Annotated[list[_Rate], Field(min_length=2, max_length=2)]

    @property
    def rate(self) -> float:
        return self.passed / self.total


class Comparison(Model):
    """A level against the reference, case by case."""

    verdict: Literal["better", "worse", "equivalent", "inconclusive"]
    difference: _Change
    interval: Annotated[list[_Change], Field(min_length=2, max_length=2)]
    p_value: _Rate
    within_margin: bool  # can be true beside `better` or `worse`: real, but small
    right_to_wrong: _Count
    wrong_to_right: _Count
    wrong_to_other_wrong: _Count
    cases_needed: _Count | None = None

    @property
    def holds(self) -> bool:
        """Whether the level is shown to lose no more than the margin."""
        return self.within_margin or self.verdict == "better"


class Divergence(Model):
    """KL(reference || level) in nats, at each token of the reference's answers."""

    tokens: _Count
    kl_mean: _Amount
    kl_p99: _Amount
    kl_max: _Amount
    top_token_agreement: _Rate


class Level(Model):
    name: str
    folder: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=120)]
    model: str
    weights: str | None = None
    bytes: _Count | None = None
    divergence: Divergence | None = None
    # The rest follows from the runs, and is there once every level has finished.
    run: str | None = None
    seconds: _Amount | None = None
    output_tokens: _Count | None = None
    score: Score | None = None
    comparison: Comparison | None = None


class Sweep(Model):
    format: Literal[1]
    suite: str
    manifest: str
    status: Literal["incomplete", "complete"]
    margin: Annotated[float, Field(ge=0.0001, lt=1)]
    levels: Annotated[list[Level], Field(min_length=2)]  # the reference, then ever smaller ones
    smallest: str | None = None  # the name of the smallest level that holds

    @model_validator(mode="after")
    def _levels_differ(self) -> Self:
        for key in ("name", "folder"):
            if len({getattr(level, key) for level in self.levels}) < len(self.levels):
                raise ValueError(f"two levels have the same {key}")
        return self

    @property
    def reference(self) -> Level:
        return self.levels[0]


def read_sweep(folder: Path) -> Sweep:
    if not (folder / FILE).exists():
        raise BadInput(f"{folder} is not a sweep: it has no {FILE}.")
    path = inside(folder, FILE)
    return Sweep.parse(parse_json(read_text(path), str(path)), str(path))
