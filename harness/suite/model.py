"""A loaded suite, and the requests that it makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from harness.base.cases import Case, CaseList
from harness.base.errors import BadInput
from harness.base.generation import MAX_SEED, Decoding, Message, Request, Settings
from harness.base.grade import Grade
from harness.core.assertions import only_fields
from harness.core.digest import digest_of
from harness.core.grader import Grader
from harness.core.strict_json import as_text
from harness.kinds.kind import Kind
from harness.kinds.labels import Closed
from harness.legacy.quirks import DIAGNOSTICS, GRADING_VERSION, Quirks, quirks_of
from harness.suite.config import Selection, SuiteConfig
from harness.suite.criteria import Grading
from harness.suite.grader import grader_of
from harness.suite.relations import Relations, relate
from harness.suite.rules import Rules

_DECODING = tuple(Decoding.model_fields)
_KEPT_SHOTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """A suite with its params and options applied. Several threads may use one."""

    config: SuiteConfig
    instructions: str  # empty if the suite has none
    schema: dict[str, Any] | None
    cases: CaseList
    template: str | None = None
    rules_source: str | None = None
    rules: Rules | None = None  # None beside a rules_source: the code is not trusted
    language_tables: dict[str, Any] | None = None  # those that [grading] names
    folder: Path | None = None  # None for a suite built in memory
    selection: Selection = Selection()  # noqa: RUF009
    frozen_version: int | None = None  # of grading, where it was loaded for a manifest
    frozen_diagnostics: int | None = None  # where it was loaded for a run
    shots: CaseList | None = None  # those that some case is shown
    unused_columns: frozenset[str] = frozenset()  # of its table, which no part of a case came from
    encodings: Mapping[str, str] = field(default_factory=dict)  # the guessed ones, by file name

    def __post_init__(self) -> None:
        if self.grading.languages and not self.language_tables:
            raise BadInput("Only a suite in a folder can name `languages` under [grading].")
        if self.settings.uncapped and self.quirks.default_cap:
            capped = self.config.but(settings=self.settings.but(uncapped=False))
            object.__setattr__(self, "config", capped)
        # Where it changes nothing it is off, so that the requests stay those of earlier runs.
        if self.settings.own_start and (self.quirks.always_starts or not self.kind.opens(self)):
            started = self.config.but(settings=self.settings.but(own_start=False))
            object.__setattr__(self, "config", started)

    def __repr__(self) -> str:
        return f"<Suite {self.name}: {len(self.cases)} cases>"

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @cached_property
    def kind(self) -> Kind:
        return self.config.kind(self.schema)

    @cached_property
    def grader(self) -> Grader[Grade]:
        return grader_of(self)

    @cached_property
    def closed_fields(self) -> dict[str, Closed]:
        return self.kind.closed_fields(self)

    @property
    def label_sets(self) -> dict[str, list[str]]:
        """Each closed field's labels, in the schema's order. One that is not text is as JSON."""
        return {name: list(closed.labels.values()) for name, closed in self.closed_fields.items()}

    @property
    def grading(self) -> Grading:
        return self.config.grading

    @property
    def shows_expected(self) -> bool:
        """Whether its shots answer with what their cases expect, as their author wrote that."""
        return (
            bool(self.shots) and self.config.shots.show == "expected" and not self.config.resolved
        )

    @property
    def blank(self) -> str | None:
        return self.config.prompt.blank

    @property
    def is_published(self) -> bool:
        """Its rows are a benchmark's, which keeps its flaws so that scores stay comparable."""
        return bool(self.config.dataset or self.config.origin)

    def gap_after_blank(self, case: Case) -> str:
        """In bare text, what stands between a choice and the ending: nothing within a word."""
        if not self.blank or self.is_published or self.quirks.blank_adds_space:
            return " "
        after = self.opening(case)[-1].content.partition(self.blank)[2]
        return after[: len(after) - len(after.lstrip())]

    @property
    def has_system_message(self) -> bool:
        return bool(self.instructions) and self.settings.system_role

    @property
    def lacks_rules(self) -> bool:
        """Its code was not trusted, so only the built-in graders can judge an answer."""
        return self.rules_source is not None and self.rules is None

    @property
    def grading_version(self) -> int:
        return self.frozen_version or GRADING_VERSION

    @property
    def diagnostics(self) -> int:
        return self.frozen_diagnostics or DIAGNOSTICS

    @cached_property
    def quirks(self) -> Quirks:
        return quirks_of(grading_version=self.grading_version, diagnostics=self.diagnostics)

    def grading_digest(self, case: Case) -> str:
        """Of all that decides how an answer to `case` is graded."""
        code = case.plain({"id", "shots", "salt"}) if self.rules_source else None
        offered = [case.tools] if case.tools else []
        return digest_of([self._rules_digest, case.expected, case.accept, code, *offered])

    @cached_property
    def _rules_digest(self) -> str:
        grading = self.config.grading.model_dump(exclude_defaults=True, exclude={"baseline"})
        tables = [self.language_tables] if self.language_tables else []
        return digest_of([grading, self.schema, self.rules_source, self.grading_version, *tables])

    @cached_property
    def relations(self) -> Relations:
        return relate(self.cases, by_code_points=self.quirks.compares_code_points)

    @cached_property
    def step_schemas(self) -> list[dict[str, Any] | None]:
        """The schema of each turn's answer. Most suites have one turn."""
        steps = self.config.prompt.steps
        if steps and self.schema:
            return [only_fields(self.schema, step.fields) for step in steps]
        return [self.schema]

    @property
    def sealed(self) -> bool:
        return next(iter(self.cases)).salt is not None

    def messages(self, case: Case, answers: Sequence[str] = ()) -> list[Message]:
        """The conversation that follows the model's `answers` to the earlier turns."""
        own, told = self.own_messages(case, answers), self._instructions_for(case)
        if own[0].role == "system":
            told = own.pop(0).content
        shots = [self._shot(name) for name in case.shots or ()] if self.shots else []
        if not self.settings.chat:
            gaps = [self._shot_gap(name) for name in case.shots or ()] if self.shots else []
            solved = [
                asked.content + gap + answer.content
                for (asked, answer), gap in zip(shots, gaps, strict=True)
            ]
            parts = [*([told.rstrip()] if told else []), *solved, own[0].content]
            return [Message(role="user", content="\n\n".join(parts))]
        first, *rest = said = [*chain.from_iterable(shots), *own]
        if not told:
            return said
        if self.settings.system_role:
            return [Message(role="system", content=told), *said]
        if first.role == "user":
            return [first.but(content=f"{told.rstrip()}\n\n{first.content}"), *rest]
        return [Message(role="user", content=told), *said]

    def own_messages(self, case: Case, answers: Sequence[str] = ()) -> list[Message]:
        """That conversation without the instructions and the shots."""
        messages, steps = self.opening(case), self.config.prompt.steps
        if steps:
            last = messages.pop()
            messages.append(last.but(content=f"{last.content}\n\n{steps[0].prompt}"))
        for answer, step in zip(answers, steps[1:], strict=False):
            messages.append(Message(role="assistant", content=answer))
            messages.append(Message(role="user", content=step.prompt))
        return messages

    def request(self, case: Case, repeat: int = 0, answers: Sequence[str] = ()) -> Request:
        decoding = {name: getattr(self.settings, name) for name in _DECODING}
        decoding["seed"] = derived_seed(self.settings.seed, repeat)
        return Request(
            **self.kind.request(self, case, self.messages(case, answers)),
            constrain_calls=bool(case.tools) and self.settings.constrain,
            answer_schema=self.step_schemas[len(answers)] if self.settings.constrain else None,
            **decoding,
        )

    def request_digest(self, case: Case) -> str:
        """Covers every turn's messages, with the model's own answers left empty."""
        messages = self.messages(case, [""] * (len(self.step_schemas) - 1))
        asked = self.kind.request(self, case, messages)
        said = [message.plain() for message in asked.pop("messages")]
        return digest_of([said, *asked.values()] if asked else said, ordered=True)

    def _shot_gap(self, name: str) -> str:
        return self.gap_after_blank(self.shots[name]) if self.blank and self.shots else " "

    def _render_shot(self, name: str) -> list[Message]:
        assert self.shots is not None
        shot = self.shots[name]
        *earlier, asked = self.opening(shot)
        answer = self.kind.answer_text(shot)
        if self.blank:
            before, _, after = asked.content.partition(self.blank)
            asked, answer = asked.but(content=before + answer), after.strip()
        return [*earlier, asked, Message(role="assistant", content=answer)]

    @cached_property
    def _shot(self) -> Callable[[str], list[Message]]:
        return lru_cache(_KEPT_SHOTS)(self._render_shot)

    def _instructions_for(self, case: Case) -> str:
        filled = self.config.prompt.fill_instructions and self.instructions
        return str(self._filler.render(case.input, case.id)) if filled else self.instructions

    def opening(self, case: Case) -> list[Message]:
        """What the case itself says before the model's first answer."""
        if self.kind.is_conversation(case, self.config.prompt.conversation):
            own_system = self.config.takes("system") and not self.instructions
            *earlier, last = _conversation(case, own_system)
        else:
            text = self._renderer.render(case.input, case.id) if self._renderer else case.input
            earlier, last = [], Message(role="user", content=as_text(text))
        if case.choices:
            last = last.but(content=self.kind.question(case, last.content))
        if (blank := self.blank) and not last.content.partition(blank)[2].strip():
            raise BadInput(f"Case {case.id} needs the blank {blank} with some text after it.")
        return [*earlier, last]

    @cached_property
    def _filler(self) -> Any:
        from harness.suite.template import Template

        return Template(self.instructions, "instructions.md")

    @cached_property
    def _renderer(self) -> Any:
        if self.template is None:
            return None
        from harness.suite.template import Template

        return Template(self.template, self.config.prompt.template or "prompt.j2")


def derived_seed(seed: int, repeat: int) -> int:
    """Hashed, not added, so that repeats under seeds 1 and 2 share no sample."""
    return int(digest_of([seed, repeat])[-8:], 16) & MAX_SEED if repeat else seed


def _conversation(case: Case, own_system: bool) -> list[Message]:
    """With `own_system`, its first message may stand in for the suite's instructions."""
    where = f"The input of case {case.id}"
    if not isinstance(case.input, list) or not case.input:
        raise BadInput(f"{where} must be a list of messages, since conversation = true.")
    messages = [Message.parse(message, where) for message in case.input]
    later = messages[1:] if own_system else messages
    if messages[-1].role in ("assistant", "system") or any(m.role == "system" for m in later):
        raise BadInput(f"{where} must hold no system message and end with a user or tool message.")
    return messages
