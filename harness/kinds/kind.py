"""What every kind of answer does. The defaults are those of an answer that a model writes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Protocol

from harness.base.cases import Case
from harness.base.documents import as_text
from harness.base.generation import Message, Method, Scored, Settings
from harness.kinds.headline import SCORE, Figures, Headline, Result

Schema = dict[str, Any] | None
Reader = Callable[[Path, str | None], Iterator[tuple[str, Any]]]  # (file, encoding) to (place, row)


class Task(Protocol):
    """What a kind may see of a suite."""

    @property
    def settings(self) -> Settings: ...
    @property
    def blank(self) -> str | None: ...
    def opening(self, case: Case) -> list[Message]: ...


@dataclass(frozen=True)
class Words:
    """How reports name things."""

    case: str = "case"
    prompt: str = "prompt"  # what has to fit the context
    passages: str = "answers"  # along which KL divergence is measured
    step: str = "token"  # what can hang on a near-tie
    speed: str = "tokens/s"
    constant: str = "answering"  # always ... the same
    expected: str = ""  # where an expected answer needs explaining


class Kind:
    """It holds no state, and none of its methods reads a file or calls a model."""

    method: Method = "generate"
    metric = SCORE
    words = Words()
    takes = frozenset({"instructions", "schema", "steps", "expected"})  # of a suite's parts
    writes = True  # false: the model only says how likely a given text is
    needs_choices = False
    readers: Mapping[str, Reader] = MappingProxyType({})  # of its own files of cases, by suffix
    no_cases: str | None = None  # what to say where the user brings the cases, and has not
    response_defaults: Mapping[str, Any] = MappingProxyType({})
    # Checks that count parts of an answer: the measures whose sums are their passed and total.
    ratios: Mapping[str, tuple[str, str]] = MappingProxyType({})
    kl_coverage = (4096, 4096, 4096)  # the most tokens in all, of one answer, and the most answers

    # Loading

    def fits(self, method: Method, schema: Schema) -> bool:
        return method == self.method

    def refuse(self, settings: Settings) -> None:
        """Raise BadInput for a setting that would be ignored."""

    def score(self, named: list[str], published: bool) -> list[str]:
        """The checks that decide an outcome, of those that a suite `named`."""
        # A published benchmark names the check of its choices, and can be run in other ways too.
        return [name for name in named if not (published and name in ("acc", "acc_norm"))]

    def case(self, row: Any, place: str, schema: Schema, stored: bool = False) -> Case:
        """A row as a case that expects what this kind answers. A `stored` one is a snapshot's."""
        return Case.parse(row, place)

    # Asking

    def question(self, case: Case, text: str) -> str:
        """The last message of a case that has choices."""
        return text

    def answer_text(self, case: Case) -> str:
        """Its expected answer as a model would give it, as in a worked example."""
        return as_text(case.expected)

    def request(self, suite: Task, case: Case, messages: list[Message]) -> dict[str, Any]:
        """The fields of a Request that depend on the case. Its digest covers them in this order."""
        return {"messages": messages}

    def output_tokens(self, settings: Settings) -> int:
        """The room that one turn's answer needs in the context."""
        return settings.max_tokens

    def response_problem(
        self, case: Case, text: str, thinking: str | None, choices: list[Scored] | None
    ) -> str | None:
        """Why a response that was produced elsewhere cannot be graded."""
        if choices is None:
            return None
        return "`choices` are for a suite with method = likelihood, and this one grades `text`"

    # Reading

    def spelled(self, case: Case, answer: Any) -> Any:
        """An answer as a person would want to see it."""
        return answer

    # Counting

    def figures(
        self, results: Mapping[str, Sequence[Result]], groups: Mapping[str, int]
    ) -> dict[str, Any]:
        """Its own fields of a summary, from each case's results and group."""
        return {}

    def headline(self, figures: Figures) -> Headline | None:
        if (score := figures.score) is None:
            return None
        rate = score.rate
        return Headline(**vars(SCORE), value=rate, interval=score.interval, merit=rate, count=score)

    def work(
        self, figures: Figures, output_tokens: float | None, answered: int | None
    ) -> float | None:
        """How much a run did, in what `words.speed` counts. None if that is unknown."""
        return output_tokens
