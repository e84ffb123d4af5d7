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
    """One turn of an answer that is given over several. Together they name each field once."""

    prompt: str
    """The first step's is added to the case's message. Each later one is a new user message."""
    fields: list[str]
    """The top-level fields of the schema that this turn returns."""


class Prompt(Model):
    """How a case becomes messages."""

    instructions: str | Literal[False] = "instructions.md"
    """The file with the system message, or `false` for none."""
    template: str | None = None
    """The file that lays out the user message. It is `prompt.j2`, if the suite has that.

    Without a template, a text input is the user message, and any other input is written as JSON. A
    template is Jinja, and sees `input` and the input's keys by name. Verifying a stranger's run
    renders their template, so it has a budget of work. It may use only loops, conditions,
    comparisons, `+`, `-`, `~`, the methods `items`, `keys` and `values`, and the filters
    `capitalize`, `default`, `first`, `items`, `join`, `last`, `length`, `lower`, `tojson`, `trim`
    and `upper`.
    """
    conversation: bool = False
    """Each input is a list of messages. Without the key, an input that looks like one is one.

    A message has a `role` and `content`, or `from` and `value`. An assistant's may have
    `tool_calls`, each with an `id`, a `name` and `arguments`, and a tool's has a `tool_call_id`.
    The last message is the user's or a tool's.
    """
    steps: list[Step] = []
    """Ask for the answer over several turns, whose fields are graded as one answer."""
    fill_instructions: bool = False
    """The instructions are a template too, which sees the case's input."""
    blank: Annotated[str, Field(min_length=1)] | None = None
    """For likelihood: each choice goes where the prompt has this mark, and the rest is scored."""


class Shots(Model):
    """Which worked examples a case gets. `shots` under `[settings]` says how many.

    They are picked before any subset is taken, so a case has the same ones in a sample as in the
    whole suite.
    """

    file: str | None = None
    """Their table, with the columns of the cases. Otherwise it is `shots.*`, beside the cases."""
    pick: Literal["first", "random"] = "first"
    """`first`, or `random` to draw them anew for each case, with lm-eval's fixed seed."""
    same: str | None = None
    """`family` or a key of `meta`: a case gets only shots with its own value of that."""
    spare: bool = False
    """A random draw takes one more and drops it, as some of lm-eval's tasks do."""
    show: Literal["expected", "rationale"] = "expected"
    """What stands as a shot's answer: its `expected` answer, or its `rationale`."""


class Dataset(Model):
    """Rows that other people published. They are downloaded at first use."""

    hub: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")] | None = None
    """Their repository on the Hugging Face Hub."""
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")] | None = None
    """The commit of that repository."""
    wheel: Annotated[str, Field(pattern=r"^\w[\w.-]*==\w[\w.]*$")] | None = None
    """In place of `hub`, a wheel as `NAME==VERSION`. pip downloads it, and it is never installed.
    """
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """The digest of that wheel."""
    cases: str | list[str]
    """Patterns for the names of the files with the cases."""
    answers: list[str] = []
    """Files with more columns for the row of the same `id`."""
    shots: str | None = None
    """A pattern for the files with the worked examples."""
    rows: Annotated[int, Field(ge=1)]
    """How many rows were published. A report says so if a run has another number."""
    licence: str
    """The rows' licence, which `publish` prints before it copies them."""
    credit: str
    """Whom reports and bundles credit for the rows."""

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
    """Another way to ask the same cases, which `--variant NAME` chooses.

    Each variant has a manifest of its own, and adding one leaves the suite's digest as it was.
    """

    instructions: str | Literal[False] | None = None
    """Another file of instructions, or `false` for none."""
    template: str | None = None
    """Another template."""
    params: dict[str, Any] = {}
    """Other values of params. `--param` applies on top of them."""
    settings: dict[str, Any] = {}
    """Other settings. `--set` applies on top of them."""


class Stopping(Model):
    """A sweep's rule for stopping a level early. docs/reference/figures.md defines it."""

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
    """A suite is a folder. Files with these names are found in it without configuration.

    | file | holds |
    |---|---|
    | `suite.toml` | the keys below. An unknown key is an error |
    | `instructions.md` | the system message |
    | `cases.jsonl`, `.csv`, `.tsv`, `.xlsx`, `.json`, `.yaml` or `.parquet` | the cases |
    | `schema.json` | the JSON Schema of an answer. Without it, answers are free text |
    | `tools.json` | OpenAI's list of tools, or bare functions. Answers are then calls |
    | `shots.jsonl`, or another of the cases' formats | worked examples |
    | `prompt.j2` | a template for the user message |
    | `rules.py` | code that makes cases or grades answers |
    | `seal.key` | the secret of a sealed manifest |

    A schema is of draft 2020-12, unless its `$schema` names draft 4, 6, 7 or 2019-09. A `pattern`
    is ECMA-262 with Unicode. Of the values of `format`, only `date`, `email`, `ipv4`, `ipv6` and
    `uuid` are checked. A `$ref` must lead into the same file. `harness check` lists the keywords
    that a runtime cannot enforce, which are checked when the answer is graded.
    """

    name: Recomputed[Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=100)]]
    """The suite's name in manifests, reports and the names of folders."""
    description: Trusted[str | None] = None
    """One line for `harness list` and for bundles. It is in no digest."""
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
    """Options that the suite's `rules.py` reads, each with its default. `--param` changes one."""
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
