"""The figure by which a run is judged. It describes itself, so reports need know no kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from harness.kinds.figures import Count, Score
from harness.statistics.differences import PairedTest, paired_rates
from harness.statistics.ratios import Part

RATE = "%"  # the unit of a share of the cases that pass, from 0 to 1


class Result(Protocol):
    """Of one answer."""

    @property
    def correct(self) -> bool: ...
    @property
    def measures(self) -> dict[str, float]: ...
    @property
    def blocks(self) -> Sequence[Part]: ...  # what its part is the sum of, for a long text


Results = Mapping[str, Sequence[Result]]  # by case


class Figures(Protocol):
    """Where a headline is stored: a summary, or a sweep's level, which keeps only a part."""

    @property
    def score(self) -> Score | None: ...
    @property
    def perplexity(self) -> Any: ...


@dataclass(frozen=True)
class Metric:
    """What is measured: a ratio of sums, to which the answers to each case add a `part`."""

    name: str
    unit: str
    direction: Literal[1, -1]  # 1: higher is better
    change_unit: Literal["points", "percent"]
    part: Callable[[Sequence[Result]], Part] = field(repr=False)
    test: PairedTest = field(repr=False)

    @property
    def title(self) -> str:
        return self.name if self.unit == RATE else f"{self.name} {self.unit}"

    def change(self, difference: float, interval: Sequence[float]) -> tuple[float, list[float]]:
        """A comparison's difference is positive for better. This is how the figure itself moved."""
        return self.direction * difference, sorted(self.direction * end for end in interval)


@dataclass(frozen=True)
class Headline(Metric):
    value: float
    interval: list[float] | None  # 95%; None where there is too little to tell
    merit: float  # by which runs of one manifest are ranked: higher is better, and not rounded
    count: Count | None = None  # of a rate
    sizes: Mapping[str, int] = field(default_factory=dict)  # how much was measured, by unit
    caveat: str = ""
    others: tuple["Headline", ...] = field(default=(), repr=False)  # the same in other units

    @property
    def figures(self) -> tuple["Headline", ...]:
        return self, *self.others

    @property
    def comparable(self) -> "Headline":
        """The figure that means the same for every model, which is the last."""
        return self.figures[-1]


def _passes(results: Sequence[Result]) -> Part:
    return sum(result.correct for result in results), len(results)


SCORE = Metric("score", RATE, 1, "points", _passes, paired_rates)
