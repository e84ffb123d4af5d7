"""What every kind of answer does. The defaults are those of an answer that a model writes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.cases import Case
from harness.base.errors import Finding
from harness.base.generation import Generation, Identity, Message, Method, Settings
from harness.core.grader import WHOLE_ANSWER, Grader
from harness.core.places import ABSENT
from harness.core.replies import Unparsed
from harness.core.scores import ChoiceGrader
from harness.core.strict_json import as_text
from harness.kinds.headline import SCORE, Figures, Headline, Result, Results
from harness.kinds.labels import Closed
from harness.kinds.lint import Lint
from harness.kinds.suite_view import Said, SchemaOrNone, SuiteView

# From a file and its encoding, to (place, row).
Reader = Callable[[Path, str, Settings], Iterator[tuple[str, Any]]]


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
    grader: type[Grader[Any]]  # in core/, since a bundle's verify.py reads and grades with it too
    lint: type[Lint] = Lint
    metric = SCORE
    words = Words()
    takes = frozenset({"instructions", "schema", "steps", "expected"})  # of a suite's parts
    needs_choices = False
    has_answers = True  # that a case expects, and that a manifest may have to hide
    can_gain = True  # a level that beats its reference is the better for it
    forms: Sequence[str | None] = (None,)  # the values of `form_of` [grading] that it is for
    readers: Mapping[str, Reader] = {}  # of its own files of cases, by suffix
    no_cases: str | None = None  # what to say where the user brings the cases, and has not
    kl_tokens = 4096  # that a sweep's KL covers, unless it is told a number
    kl_piece: int | None = None  # how many tokens of a case are drawn together; None: a context
    # Of a sweep that records no number: the most tokens in all and of one answer; the most answers.
    kl_coverage = (4096, 4096, 4096)

    # Loading

    def fits(self, method: Method, schema: SchemaOrNone) -> bool:
        return method == self.method

    def refuse(self, settings: Settings) -> None:
        """Raise BadInput for a setting that would be ignored."""

    def score(self, named: list[str], published: bool) -> list[str]:
        """The checks that decide an outcome, of those that a suite `named`."""
        # A published benchmark names the check of its choices, and can be run in other ways too.
        return [name for name in named if not (published and name in ChoiceGrader.CHECKS)]

    def case(self, row: Any, place: str, schema: SchemaOrNone, stored: bool = False) -> Case:
        """A row as a case that expects what this kind answers. A `stored` one is a snapshot's."""
        return Case.parse(row, place)

    def oddities(self, suite: SuiteView, case: Case) -> Iterator[str]:
        """What deserves a look in one case, but leaves the score sound."""
        return iter(())

    def advice(self, suite: SuiteView) -> Iterator[Finding]:
        """The same of the whole suite."""
        return iter(())

    # Asking

    def is_conversation(self, case: Case, declared: bool) -> bool:
        """Whether its input is a list of messages. `declared` is what suite.toml says of all."""
        return declared

    def question(self, case: Case, text: str) -> str:
        """The last message of a case that has choices."""
        return text

    def answer_text(self, case: Case) -> str:
        """Its expected answer as a model would give it, as in a worked example."""
        return as_text(case.expected)

    def request(self, suite: SuiteView, case: Case, messages: list[Message]) -> dict[str, Any]:
        """The fields of a Request that depend on the case. Its digest covers them in this order."""
        return {"messages": messages}

    def opens(self, suite: SuiteView) -> bool:
        """Whether a text that it scores may have no prompt before it."""
        return False

    def output_tokens(self, settings: Settings) -> int:
        """The room that one turn's answer needs in the context."""
        return settings.max_tokens

    def require_text(self, what: str) -> None:
        """Raise BadInput if `what`, which holds nothing but written answers, cannot hold these."""

    def response(self, row: dict[str, Any]) -> dict[str, Any]:
        """A response from elsewhere, with what it may leave out."""
        return row

    def response_problem(
        self, suite: SuiteView, case: str, written: bool, scores: int | None
    ) -> str | None:
        """Why a response from elsewhere, with so many `scores`, cannot be graded."""
        if scores is None:
            return None
        return "`choices` are for a suite with method = likelihood, and this one grades `text`"

    # Reading

    def extent(self, results: Sequence[Result]) -> float:
        """How much of a case these results are of. Two models may leave out different parts."""
        return 1

    def answer_key(self, suite: SuiteView, case: str, said: Said) -> str | None:
        """Equal for answers that the grader cannot tell apart. None: only their texts can say.

        It is asked of every record, so it gets the case's id, and need not read the case.
        """
        return None

    def graded_answer(self, suite: SuiteView, case: Case, said: Said) -> Any:
        """Of a record whose grade says that it has one."""
        return suite.grader.answer(case, said)

    def view(self, suite: SuiteView, case: Case, said: Said) -> dict[str, Any]:
        """What `show` says of a record, beside its text and its grade."""
        answer = suite.grader.answer(case, said)
        if isinstance(answer, Unparsed):
            return {}
        differences = []
        for place in suite.grader.differences(case, answer):
            # A side that lacks the field lacks its key: null is a value like any other.
            sides = zip(("expected", "observed"), place.values, strict=True)
            present = {side: value for side, value in sides if value is not ABSENT}
            differences.append({"path": place.path or WHOLE_ANSWER, **present})
        return {"answer": answer, "differences": differences}

    def columns(self, suite: SuiteView, case: Case, generation: Generation) -> dict[str, Any]:
        """What a record's flat row has beside those of every kind."""
        return {}

    def has_margins(self, identity: Identity) -> bool:
        """A server records none of tokens."""
        return identity.arithmetic is not None

    def margins(self, suite: SuiteView, case: str, said: Said) -> list[float]:
        """By how much each step of an answer led the next best."""
        return [margin for turn in said for margin in turn.margins or ()]

    def spelled(self, case: Case, answer: Any) -> Any:
        """An answer as a person would want to see it."""
        return answer

    # Counting

    def closed_fields(self, suite: SuiteView) -> dict[str, Closed]:
        """The parts of an answer that have a closed set of labels, by name."""
        return {}

    def baselines(self, suite: SuiteView) -> dict[str, Any]:
        """What one constant answer passes at best: as the whole `answer`, and in its `fields`."""
        return {"answer": None, "fields": {}}

    def figures(self, results: Results, groups: Mapping[str, int]) -> dict[str, Any]:
        """Its own fields of a summary, from each case's results and group."""
        return {}

    def headline(self, figures: Figures) -> Headline | None:
        if (score := figures.score) is None:
            return None
        rate = score.rate
        return Headline(**vars(SCORE), value=rate, interval=score.interval, merit=rate, count=score)

    def work(self, figures: Figures, tokens: float | None, answered: int | None) -> float | None:
        """How much a run did, in what `words.speed` counts, given the `tokens` that it wrote."""
        return tokens

    def how(self, settings: Settings) -> str:
        """The same as `method_sentences`, in a few words."""
        return f"temperature {settings.temperature:g}"

    def decoding_sentences(self, settings: Settings) -> Iterator[str]:
        thinking = "on" if settings.thinking else "off"
        cap = "no cap on" if settings.uncapped else f"at most {settings.max_tokens}"
        yield (
            f"Each case is a fresh conversation at temperature {settings.temperature:g}, with seed "
            f"{settings.seed}, a context of {settings.context} tokens, {cap} "
            f"output tokens and thinking {thinking}."
        )
        if settings.uncapped:
            yield (
                f"The {settings.max_tokens} tokens that a record's request names are only a first "
                "allowance: an answer that they cut off is asked for again with more."
            )
        if settings.repeats > 1:
            yield f"It is repeated {settings.repeats} times, under seeds derived from that one."

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        """How its figure comes about, for a reader of published results."""
        raise NotImplementedError
