"""What is kept of one run against its reference: in sweep.json, and in the cell of a grid."""

from typing import Annotated, Literal

from pydantic import Field

from harness.base.documents import Model
from harness.base.generation import Arithmetic, Identity
from harness.base.stored import Recomputed, Replayed, Since, Stored
from harness.kinds.figures import Rate, Whole
from harness.statistics.significance import Verdict

_Gain = Annotated[float, Field(ge=-1e300, le=1)]  # below -1 where a perplexity more than doubles
Amount = Annotated[float, Field(ge=0, le=1e15)]
_Ends = Annotated[list[Amount], Field(min_length=2, max_length=2)]
Computed = Literal["portable", "llama.cpp", "server"]  # in whose arithmetic


def computed(identity: Identity) -> Computed:
    if identity.arithmetic is None:
        return "server"
    return "portable" if identity.arithmetic is Arithmetic.PORTABLE else "llama.cpp"


class Change(Stored):
    """A run against its reference, on the cases that it answered.

    For a perplexity, the difference is the part of the reference's that is saved. Nothing flips.
    One that is lower, and not within the margin, is no better: the model has `changed`.
    """

    verdict: Recomputed[Verdict | Literal["changed"]]
    difference: Recomputed[_Gain]
    interval: Recomputed[Annotated[list[_Gain], Field(min_length=2, max_length=2)]]
    p_value: Recomputed[Rate]
    within_margin: Recomputed[bool]  # can be true beside `better` or `worse`: real, but small
    right_to_wrong: Recomputed[Whole]
    wrong_to_right: Recomputed[Whole]
    wrong_to_other_wrong: Recomputed[Whole]
    cases_needed: Recomputed[Whole | None] = None

    @property
    def good_enough(self) -> bool:
        """Whether the run is shown to lose no more than the margin."""
        return self.within_margin or self.verdict == "better"

    @property
    def has_interval(self) -> bool:
        """One short text gives none, and all that is possible is stored in its place."""
        return self.interval[0] > -1 or self.interval[1] < 1


class Portion(Model):
    """Some of the tokens of a divergence."""

    name: str
    tokens: Whole
    kl_mean: Amount


class Divergence(Stored):
    """KL(reference || level) in nats, at tokens that the reference wrote or scored."""

    tokens: Replayed[Whole]
    kl_mean: Replayed[Amount]
    kl_p99: Replayed[Amount]
    kl_max: Replayed[Amount]
    top_token_agreement: Replayed[Rate]
    cases: Annotated[Replayed[Whole | None], Since(2)] = None  # that the tokens came from
    kl_interval: Annotated[Replayed[_Ends | None], Since(2)] = None  # of the mean; not for one case
    by_position: Annotated[Replayed[list[Portion] | None], Since(3)] = None  # in the context
    by_family: Annotated[Replayed[list[Portion] | None], Since(3)] = None  # if there are several
