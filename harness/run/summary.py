"""summary.json. A new figure is a field here, marked `Since` the next format, and its counting."""

from typing import Annotated, Any

from pydantic import Field

from harness.base.stored import Document, Recomputed, Since, Stored
from harness.core.strict_json import dumps
from harness.kinds import headline_of
from harness.kinds.figures import Count, Estimate, Perplexity, Score
from harness.kinds.headline import Headline

Number = int | float

_UNSTATED = object()


class Measure(Stored):
    count: Recomputed[int]  # its denominator: an answer that was not parsed has no measures
    mean: Recomputed[float]
    min: Recomputed[Number]
    max: Recomputed[Number]


class Stability(Stored):
    """Cases by how often they were correct, and how many got one answer in every repeat."""

    always: Recomputed[int]
    sometimes: Recomputed[int]
    never: Recomputed[int]
    same_answer: Recomputed[int]


class Usage(Stored):
    """None where the runtime did not say for every record."""

    prompt_tokens: Recomputed[Number | None] = None
    output_tokens: Recomputed[Number | None] = None
    seconds: Recomputed[float | None] = None


class Constant(Count):
    """The best that one fixed answer gets. A long `value` is left out; null is a value."""

    value: Recomputed[Any] = Field(default=_UNSTATED, exclude_if=lambda value: value is _UNSTATED)

    @property
    def text(self) -> str:
        return "" if self.value is _UNSTATED else dumps(self.value)


class Interpreted(Count):
    name: Recomputed[str]


class Baselines(Stored):
    answer: Constant | None
    fields: dict[str, Constant]
    rules: Interpreted | None


class Label(Stored):
    """None where a rate has no denominator."""

    expected: Recomputed[int]
    answered: Recomputed[int]
    precision: Recomputed[float | None]
    recall: Recomputed[float | None]
    f1: Recomputed[float | None]


class Classes(Stored):
    """A field with a closed set of labels. A label that is not text is given as JSON."""

    labels: dict[str, Label]
    confusion: Recomputed[dict[str, dict[str, int]]]  # by expected, then answered; without zeros
    unanswered: Recomputed[dict[str, int]]  # by expected: answers that gave none of the labels
    macro_f1: Estimate


class Reuse(Stored):
    records: Recomputed[int]  # whose generations an earlier run wrote
    regraded: Recomputed[int]  # of those: their expected answer or rules have changed since


class Cases(Stored):
    planned: Recomputed[int]
    answered: Recomputed[int]


class Tally(Stored):
    """The figures of some cases. All but `usage` stay empty until a run is complete."""

    score: Score | None = None
    checks: dict[str, Count] = {}
    pairs: Count | None = None
    controls: Count | None = None
    outcomes: Recomputed[dict[str, int]] = {}
    labels: Recomputed[dict[str, int]] = {}
    measures: dict[str, Measure] = {}
    stability: Stability | None = None
    classes: Annotated[dict[str, Classes] | None, Since(2)] = None  # by field
    perplexity: Annotated[Perplexity | None, Since(2)] = None  # in place of a score
    usage: Usage = Field(default_factory=Usage)

    @property
    def headline(self) -> Headline | None:
        return headline_of(self)

    def plain(self, without: Any = None) -> dict[str, Any]:
        """Unlike in other documents, what is unknown is there, as null."""
        return self.model_dump(exclude=without)


class _Heading(Document):
    suite: Recomputed[str]
    manifest: Recomputed[str]
    model: Recomputed[str]
    status: Recomputed[str]
    cases: Cases
    blocked: Recomputed[int]
    repeats: Recomputed[int]
    clusters: Recomputed[int]


class Summary(Tally, _Heading):
    baselines: Baselines | None = None
    reused: Annotated[Reuse | None, Since(2)] = None
