"""sweep.json: one model at several levels, each an ordinary run in a folder beside it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.analysis.against import Amount, Change, Computed, Divergence
from harness.base.errors import BadInput
from harness.base.files import inside
from harness.base.generation import IN_PROCESS, CacheType, Identity, Method
from harness.base.stored import Document, Recomputed, Replayed, Since, Stored, Trusted
from harness.kinds.figures import Estimate, Rate, Score, Whole
from harness.legacy.quirks import Quirks, quirks_of
from harness.run.info import Plan
from harness.suite.config import Stopping, Subset

FILE = "sweep.json"
CHART = "sweep.svg"
LONGEST_LABEL = 100

_Ends = Annotated[list[float], Field(min_length=2, max_length=2)]
_Label = Annotated[str, Field(min_length=1, max_length=2 * LONGEST_LABEL)]


class _Estimate(Estimate):
    interval: Recomputed[_Ends | None] = None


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
    label: Annotated[Trusted[_Label | None], Since(3)] = None  # it is then the name
    cache_type: Annotated[Recomputed[CacheType | None], Since(3)] = None  # unknown on a server
    added: Annotated[Recomputed[bool], Since(3)] = False  # after other levels' scores were known
    # From the file's header, where this process opened it.
    imatrix: Annotated[Replayed[bool | None], Since(3)] = None
    parameters: Annotated[Replayed[Whole | None], Since(3)] = None
    tokenizer: Annotated[Replayed[str | None], Since(3)] = None  # a digest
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
    # The interval of the difference again, widened for the choice among all the levels.
    joint_interval: Annotated[Recomputed[_Ends | None], Since(3)] = None
    dominated_by: Annotated[Recomputed[str | None], Since(3)] = None  # a smaller level's name
    # Where it is not as the reference.
    arithmetic: Annotated[Recomputed[Computed | None], Since(3)] = None
    other_template: Annotated[Recomputed[bool], Since(3)] = False

    @property
    def title(self) -> str:
        return with_cache(self.model, self.cache_type)

    @property
    def key(self) -> "LevelKey":
        return self.weights or self.model, self.cache_type or "f16"


LevelKey = tuple[str, CacheType]  # what makes two levels the same, whatever they are called
OF_THE_FILE = ("imatrix", "parameters", "tokenizer")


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
    added_suites: Annotated[Recomputed[list[str] | None], Since(3)] = None  # as a level's `added`
    arithmetic: Annotated[Recomputed[Computed | None], Since(3)] = None  # all of format 3 have it
    cases_file: Annotated[Trusted[str | None], Since(3)] = None  # its name, if the user gave one
    max_size: Annotated[Trusted[Annotated[int, Field(ge=1, le=2**53)] | None], Since(3)] = None
    # The most that KL covers. None: any KL is along the openings of answers and texts.
    kl_tokens: Annotated[Trusted[Annotated[int, Field(ge=1, le=2**53)] | None], Since(3)] = None
    levels: Annotated[list[Level], Field(min_length=2)]  # the reference, then ever smaller ones
    smallest: Recomputed[str | None] = None  # the name of the smallest level that is good enough
    # What guessing scores, where the reference is not clear of that. No level is then named.
    chance: Annotated[Recomputed[Rate | None], Since(3)] = None
    best: Annotated[Recomputed[str | None], Since(3)] = None  # the level to take under `max_size`

    @model_validator(mode="after")
    def _levels_differ(self) -> Self:
        for key in ("name", "folder"):
            if len({getattr(level, key) for level in self.levels}) < len(self.levels):
                raise ValueError(f"two levels have the same {key}")
        return self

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
        models = [level.title for level in self.levels]
        added = [*(level.title for level in self.levels if level.added), *(self.added_suites or ())]
        plan = Plan(margin=self.margin, levels=models, suites=self.suites)
        return plan.but(added=sorted(added) or None)

    def with_level(self, place: int, **changes: object) -> Self:
        levels = list(self.levels)
        levels[place] = levels[place].but(**changes)
        return self.but(levels=levels)


def key_of(identity: Identity) -> LevelKey:
    return identity.weights or identity.model, identity.cache_type or "f16"


def cache_type_of(identity: Identity) -> CacheType | None:
    return (identity.cache_type or "f16") if identity.runtime == IN_PROCESS else None


def with_cache(name: str, cache_type: CacheType | None) -> str:
    return name if cache_type in (None, "f16") else f"{name} ({cache_type} cache)"


def suite_title(suite: str, variant: str | None) -> str:
    return f"{suite}-{variant}" if variant else suite


def read_sweep(folder: Path) -> Sweep:
    if not (folder / FILE).exists():
        raise BadInput(f"{folder} is not a sweep: it has no {FILE}.")
    return Sweep.load(inside(folder, FILE))
