"""The tables of suite.toml, and the options that shape a manifest."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from harness.base.documents import Model
from harness.base.generation import Settings
from harness.base.stored import Recomputed, Since, Stored, Trusted
from harness.core.standalone import form_of
from harness.ingest.source import CaseSource
from harness.kinds import kind_of
from harness.kinds.kind import Kind
from harness.suite.criteria import Grading
from harness.suite.errata import Errata, VersionName

BASE = "base"  # the variant that changes nothing
VariantName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=60)]


class Step(Model):
    """One turn of a multi-turn answer: what is asked, and which top-level fields it returns."""

    prompt: str
    fields: list[str]


class Prompt(Model):
    instructions: str | Literal[False] = "instructions.md"  # false: no system message
    template: str | None = None  # prompt.j2, if the suite has that file
    conversation: bool = False  # each input is a list of messages
    steps: list[Step] = []
    fill_instructions: bool = False  # they are a template too, which sees the case's input
    # Each choice goes where the prompt has this mark, and what follows the mark is scored.
    blank: Annotated[str, Field(min_length=1)] | None = None


class Shots(Model):
    """Which worked examples a case gets. `settings.shots` says how many."""

    file: str | None = None
    pick: Literal["first", "random"] = "first"
    same: str | None = None  # only those with the case's family, or its value of a key of meta
    spare: bool = False  # a random draw takes one more and drops it, as some of lm-eval's tasks do
    show: Literal["expected", "rationale"] = "expected"  # as a shot's answer


class Dataset(Model):
    """Rows that other people published: on the Hugging Face Hub, or in a wheel of that digest."""

    hub: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")] | None = None
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")] | None = None  # a commit
    wheel: Annotated[str, Field(pattern=r"^\w[\w.-]*==\w[\w.]*$")] | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    cases: str | list[str]  # patterns for the names of its files
    answers: list[str] = []  # files with more columns for the row of the same `id`
    shots: str | None = None
    rows: Annotated[int, Field(ge=1)]
    licence: str
    credit: str

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.hub) == bool(self.wheel) or bool(self.wheel) != bool(self.sha256):
            raise ValueError("it needs either hub, or wheel and sha256")
        return self

    @property
    def name(self) -> str:
        return self.hub or str(self.wheel)


class Origin(Model):
    """Whose rows a suite holds. Those that came from a local file have no revision or files."""

    hub: str  # or the name and version of a wheel, whose digest is then the revision
    rows: int  # as published
    licence: str
    credit: str
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")] | None = None
    files: dict[str, str] | None = None  # the digest of each


class Variant(Model):
    """What `--variant NAME` changes."""

    instructions: str | Literal[False] | None = None
    template: str | None = None
    params: dict[str, Any] = {}
    settings: dict[str, Any] = {}


class Stopping(Model):
    """A sweep's rule for stopping a level early. docs/statistics.md defines it."""

    rule: Literal["betting 1"] = "betting 1"
    margin: Annotated[float, Field(ge=0.0001, lt=1)]
    seed: int  # of the order of the cases
    step: Annotated[int, Field(ge=1)] = 32  # the fewest groups of cases between two looks


class Subset(Stored):
    of: Recomputed[int]  # the number of cases before the selection
    where: Recomputed[dict[str, list[str]]] = {}
    limit: Recomputed[int | None] = None
    sample: Annotated[Recomputed[int | None], Since(2)] = None
    stratify: Annotated[Recomputed[str | None], Since(2)] = None
    seed: Annotated[Recomputed[int | None], Since(2)] = None  # of the sample


class SuiteConfig(Stored):
    # It names files and folders, so it can hold no separator.
    name: Recomputed[Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=100)]]
    description: Trusted[str | None] = None
    # Only a snapshot has these five: its params and options are already applied.
    resolved: Recomputed[bool] = False
    subset: Recomputed[Subset | None] = None
    variant: Recomputed[VariantName | None] = None
    origin: Recomputed[Origin | None] = None
    stopping: Recomputed[Stopping | None] = None
    settings: Settings = Settings()
    grading: Recomputed[Grading] = Grading()
    prompt: Recomputed[Prompt] = Prompt()
    cases: Recomputed[CaseSource] = CaseSource()
    params: Recomputed[dict[str, Any]] = {}
    shots: Recomputed[Shots] = Shots()
    dataset: Recomputed[Dataset | None] = None
    variants: Recomputed[dict[VariantName, Variant]] = {}
    version: Recomputed[VersionName | None] = None
    """Raise it when you correct a suite that has runs. A suite that names none is version 1."""
    errata: Recomputed[Errata] = []
    """The reason for each correction."""

    @model_validator(mode="after")
    def _has_sound_errata(self) -> Self:
        if self.errata and self.version is None:
            raise ValueError('errata belong to a new version. Put version = "2" in the first line')
        if not self.resolved and any(each.salt or each.digest for each in self.errata):
            raise ValueError("an erratum has only a reason, and its case or part")
        return self

    @property
    def title(self) -> str:
        return self.name + (f" (variant {self.variant})" if self.variant else "")

    def takes(self, part: str) -> bool:
        """Whether its kind of answer has a use for that part of a suite."""
        return part in self.kind().takes

    def kind(self, schema: dict[str, Any] | None = None) -> Kind:
        return kind_of(self.settings.method, schema, form_of(vars(self.grading)))


class Selection(Model):
    """The options that shape a suite. A value may be text as it was typed."""

    settings: dict[str, Any] = {}
    params: dict[str, Any] = {}
    cases: str | None = None
    where: dict[str, list[str]] = {}
    limit: Annotated[int, Field(ge=1)] | None = None
    sample: Annotated[int, Field(ge=1)] | None = None
    stratify: str | None = None
    variant: str | None = None
