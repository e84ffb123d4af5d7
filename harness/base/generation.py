"""What goes to a runtime, what comes back, and the contract that every adapter keeps.

A Request has no place for an id, an expected answer or a rationale, so none can reach a model.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, Protocol, Self, get_args, runtime_checkable

from pydantic import Field, model_validator

from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.base.stored import Recomputed, Replayed, Since, Stored, Trusted
from harness.base.tools import Tool, in_openai_shape
from harness.core.strict_json import brief

# Runtimes treat -1 and 2^32 - 1 as "pick at random", and some wrap larger seeds.
MAX_SEED = 2**31 - 1
Commit = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]
Effort = Literal["low", "medium", "high"]
CacheType = Literal["f16", "q8_0", "q4_0"]  # of the in-process engine's keys and values
Method = Literal["generate", "likelihood", "perplexity"]
_Count = Annotated[int, Field(ge=1, le=2**24)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Stop = Annotated[str, Field(min_length=1, max_length=1000)]
_Stops = Annotated[list[_Stop], Field(min_length=1, max_length=16)]
IN_PROCESS = "llama.cpp"  # the one runtime that promises to repeat itself
FUNCTION = "python"  # the one that may be another model whenever it is called
FOLD = "To put the instructions in the user message instead, use `settings={'system_role': False}`."


class Arithmetic(StrEnum):
    """How the in-process engine computes. A server computes in its own way, and has none."""

    PORTABLE = "portable"
    LLAMA_CPP = "llama.cpp"


class Decoding(Stored):
    """How one request is decoded. A setting that is None is off, and so is every other sampler."""

    temperature: Recomputed[Annotated[float, Field(ge=0, le=10)]] = 0.0
    """At 0 the likeliest token is always taken."""
    seed: Recomputed[Annotated[int, Field(ge=0, le=MAX_SEED)]] = 42
    """The seed of sampling and of `--sample`, from 0 to 2147483647."""
    context: Recomputed[Annotated[int, Field(ge=16, le=2**24)]] = 4096
    """Every prompt, with `max_tokens` for each turn, must fit in this many tokens."""
    max_tokens: Recomputed[Annotated[int, Field(ge=1, le=2**24)]] = 256
    """The cap on each turn's output, thinking included. There is none unless you set it.

    Without a cap, an answer first gets 256 tokens, which keeps batches large. One that this cuts
    off is asked for again with more, up to the whole context. An answer that fills the context is
    `truncated` if it loops, or if the suite sets another `context`. Otherwise the run stops with no
    score. Set a cap to save the time that a looping model takes.
    """
    thinking: Recomputed[bool] = False
    """Let the model think first. The thought is stored apart and is never graded."""
    thinking_budget: Annotated[Recomputed[_Count | None], Since(2)] = None
    """After this many of `max_tokens`, the thought is closed for the model, and it answers."""
    reasoning_effort: Annotated[Recomputed[Effort | None], Since(2)] = None
    """`low`, `medium` or `high`, for a template or a server that reads it, as gpt-oss's does."""
    top_k: Annotated[Recomputed[_Count | None], Since(2)] = None
    """Keep this many of the likeliest tokens. It applies after the temperature and the schema."""
    top_p: Annotated[Recomputed[_Share | None], Since(2)] = None
    """Of those, keep the fewest that have this share of the probability."""
    min_p: Annotated[Recomputed[_Share | None], Since(2)] = None
    """Of those, keep the ones that are at least this likely, as a share of the likeliest."""
    stop: Annotated[Recomputed[_Stops | None], Since(2)] = None
    """Texts that end the answer and are no part of it. They do not end a thought."""
    method: Annotated[Recomputed[Method], Since(2)] = "generate"
    """`generate` has the model write, `likelihood` scores each choice, and `perplexity` a text.

    Likelihood scores the tokens that lm-eval does. With `chat = false`, one space goes before each
    choice, and the instructions, the shots and the case are joined by blank lines. White space at
    the end of the prompt moves onto the choice. The prompt is tokenized alone and with each choice,
    and the tokens past its own length are scored, with no end token. Unlike in lm-eval, text that
    spells a control token stays text.
    """
    chat: Annotated[Recomputed[bool], Since(2)] = True
    """With `false`, the prompt is sent as it stands, with no chat template."""
    half_chunks: Annotated[Recomputed[bool], Since(3)] = False
    """For perplexity, score only the second half of each context, as llama-perplexity does."""
    own_start: Annotated[Recomputed[bool], Since(3)] = False
    """A scored text has a start token only if the tokenizer adds one. In lm-eval, all have one.

    Unless you set it, it is on for perplexity, and for choices where a bare prompt is empty. A
    model with no start token then gets a line end for that prompt.
    """

    def decoding(self) -> dict[str, Any]:
        """Without the settings that are off."""
        return self.model_dump(include=set(Decoding.model_fields))

    @property
    def filters(self) -> dict[str, float]:
        """Those that are set, in the order in which they apply."""
        return self.model_dump(include={"top_k", "top_p", "min_p"})


class Settings(Decoding):
    """How the model is asked. A setting that a runtime cannot apply stops the run.

    `--set KEY=VALUE` changes one, and `--set KEY=off` unsets one that has no default. Penalties are
    always off. Ollama and chat APIs apply samplers in their own order.
    """

    constrain: Recomputed[bool] = True
    """Allow only tokens that keep the answer within `schema.json`, or a call within its tool's."""
    repeats: Recomputed[Annotated[int, Field(ge=1, le=1000)]] = 1
    """Answers to each case. The first uses `seed`, and the others use seeds derived from it."""
    system_role: Annotated[Recomputed[bool], Since(2)] = True
    """With `false`, the instructions open the first user message, as Gemma 2's template needs."""
    shots: Annotated[Recomputed[Annotated[int, Field(ge=0, le=1000)]], Since(2)] = 0
    """How many worked examples come before each case. `[shots]` says which."""
    allow_duplicates: Annotated[Recomputed[bool], Since(2)] = False
    """Only warn if a question has two expected answers, or if up to half the shots are cases."""
    uncapped: Annotated[Recomputed[bool], Since(3)] = False
    """Set by the harness where a suite names no `max_tokens`, which is then only the first room."""

    @property
    def most_tokens(self) -> int:
        """The cap to name where an answer cannot be asked for again."""
        return self.context if self.uncapped else self.max_tokens

    @model_validator(mode="after")
    def _thinks_enough(self) -> Self:
        if (self.thinking_budget or self.reasoning_effort) and not self.thinking:
            raise ValueError("thinking_budget and reasoning_effort need thinking = true")
        if (self.thinking_budget or 0) >= self.max_tokens:
            raise ValueError("thinking_budget is a part of max_tokens, so it must be smaller")
        if self.thinking and not self.chat:
            raise ValueError("thinking is switched by a chat template, so it needs chat = true")
        return self


class ToolCall(Model):
    id: str
    name: str
    arguments: dict[str, Any] = {}


class Message(Model):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[ToolCall] | None = None  # on an assistant message
    tool_call_id: str | None = None  # on a tool message

    def for_chat(self, arguments_as: Callable[[dict[str, Any]], Any] = dict) -> dict[str, Any]:
        """As a chat template takes it. So does OpenAI's API, with the arguments as text."""
        data: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.tool_call_id is not None:
            data["tool_call_id"] = self.tool_call_id
        for call in self.tool_calls or ():
            function = {"name": call.name, "arguments": arguments_as(call.arguments)}
            entry = {"id": call.id, "type": "function", "function": function}
            data.setdefault("tool_calls", []).append(entry)
        return data


class Request(Decoding):
    """One fresh conversation. `seed` is already the one derived for this repeat."""

    messages: Recomputed[list[Message]]
    answer_schema: Recomputed[dict[str, Any] | None] = None  # None is unconstrained
    # For likelihood: each continues the prompt, and is scored. With an `ending`, each continues
    # the last message instead, and the ending after it is scored.
    choices: Annotated[Recomputed[list[str] | None], Since(2)] = None
    ending: Annotated[Recomputed[str | None], Since(2)] = None
    tools: Annotated[Recomputed[list[Tool] | None], Since(3)] = None
    # A grammar is to hold each call to its tool's schema. The model may still call none.
    constrain_calls: Annotated[Recomputed[bool], Since(3)] = False

    @property
    def openai_tools(self) -> list[Tool]:
        return [in_openai_shape(tool) for tool in self.tools or ()]

    def require_room(self, prompt_tokens: int, context: int) -> None:
        if (needed := prompt_tokens + self.max_tokens) > context:
            raise BadInput(
                f"A prompt of {prompt_tokens} tokens and max_tokens of {self.max_tokens} do not "
                f"fit in a context of {context}. Lower max_tokens, or raise it: "
                f"`settings={{'context': {needed}}}`"
            )


# `length`: the cap or the context ended it. `repetition`: the runtime gave up on a looping model.
# `unknown`: the text was produced elsewhere and nobody recorded why it ended.
Finish = Literal["stop", "length", "repetition", "unknown"]


class Scored(Model):
    """How likely a text is, in nats, and of how many tokens that is the sum."""

    logprob: Annotated[float, Field(ge=-1e15, le=0)]
    tokens: Annotated[int, Field(ge=1, le=2**53)]
    size: dict[str, int] | None = None  # their words and bytes, if they are not the whole text's
    unscored: dict[str, Annotated[int, Field(ge=0)]] | None = None  # those of a token before them


class ParsedCall(Model):
    """A call that a server took out of the model's text. `arguments` is JSON text, unrepaired."""

    name: str
    arguments: str


class Generation(Stored):
    """What a runtime returned for one request, untouched. None means that it did not say."""

    text: Replayed[str]
    finish: Replayed[Finish]
    thinking: Replayed[str | None] = None
    prompt_tokens: Replayed[int | None] = None
    output_tokens: Replayed[int | None] = None
    seconds: Trusted[float | None] = None  # its share of the wall time, so that shares add up
    tokens: Replayed[list[int] | None] = None
    logprobs: Replayed[list[float] | None] = None  # before the grammar, at temperature 1
    margins: Replayed[list[float] | None] = None  # by how much each token beat the next allowed one
    # For likelihood one for each choice, and for perplexity one for the text. `text` is then empty.
    choices: Annotated[Replayed[list[Scored] | None], Since(2)] = None
    blocks: Annotated[Replayed[list[Scored] | None], Since(3)] = None  # of a long text, in order
    # Only from a runtime that keeps the raw text of calls to itself. `text` is then what is left.
    tool_calls: Annotated[Replayed[list[ParsedCall] | None], Since(3)] = None
    prompt_digest: Replayed[str | None] = None  # of the prompt as the chat template rendered it
    retries: Trusted[list[str] | None] = None  # the transport errors that came before this reply
    worker: Trusted[dict[str, str] | None] = None  # the cluster worker that made it


class Identity(Stored):
    """Which weights on which runtime. Holds no path, host or key."""

    model: Replayed[str]  # the name shown in reports
    runtime: Replayed[str]
    runtime_version: Replayed[str | None] = None
    weights: Replayed[str | None] = None  # sha256:<hex> of the weights file
    weights_bytes: Replayed[int | None] = None
    # Of the Hub repository. It only says where to find the weights: their digest decides.
    commit: Annotated[Replayed[Commit | None], Since(2)] = None
    quantization: Replayed[str | None] = None
    # The digest of the importance matrix in the run's folder, with which the weights were made.
    imatrix: Annotated[Replayed[str | None], Since(3)] = None
    chat_template: Replayed[str | None] = None  # a digest
    device: Replayed[str | None] = None  # "cpu" or "gpu"
    # None: f16 in process, and unknown on a server.
    cache_type: Annotated[Replayed[Literal["q8_0", "q4_0"] | None], Since(3)] = None
    build: Replayed[dict[str, str]] = {}  # whatever else can change a generation

    @property
    def arithmetic(self) -> Arithmetic | None:
        """None for a server. Runs that record none had llama.cpp's."""
        if self.runtime != IN_PROCESS:
            return None
        portable = self.build.get("arithmetic", "").startswith(Arithmetic.PORTABLE)
        return Arithmetic.PORTABLE if portable else Arithmetic.LLAMA_CPP


class Preflight(Stored):
    """What a runtime confirmed before the first case."""

    applied: Replayed[dict[str, Any]] = {}  # the settings as the runtime took them
    execution: Trusted[dict[str, Any]] = {}  # how it ran: engine path, threads, concurrency
    unenforced: Replayed[list[str]] = []  # schema keywords that are checked only after generation
    unconfirmed: Replayed[list[str]] = []  # such as "weights", "context" or "seed"
    warnings: Replayed[list[str]] = []


@dataclass(frozen=True)
class PromptSize:
    """A prompt's length in tokens. A runtime with no tokenizer endpoint may give only a bound."""

    tokens: int
    bound: Literal["exact", "at most", "at least"] = "exact"


@dataclass(frozen=True)
class RuntimeOptions:
    """Where and how fast a model runs; never what is asked of it."""

    threads: int | None = None
    host: str | None = None
    concurrency: int = 1
    timeout: float = 600.0  # seconds that one request to a server may take
    memory: int | None = None  # bytes that the in-process engine may use, weights included
    gpu_layers: int | None = None  # None: all of them, where the build has a GPU
    cluster: str | None = None  # the address of a Dask scheduler, whose workers run the model
    arithmetic: Arithmetic | None = None  # None: portable where it can run
    cache_type: CacheType | None = None  # None: f16, or that of the run that is resumed

    def __post_init__(self) -> None:
        if self.arithmetic not in (None, *Arithmetic):
            asked = brief(self.arithmetic)
            raise BadInput(f"The arithmetic is portable or llama.cpp, not {asked}.")
        if self.cache_type not in (None, *get_args(CacheType)):
            raise BadInput(f"The cache type is f16, q8_0 or q4_0, not {brief(self.cache_type)}.")
        if self.arithmetic:  # a caller may name it by a string
            object.__setattr__(self, "arithmetic", Arithmetic(self.arithmetic))


class Backend(Protocol):
    """An open model. The runner calls `measure` on every request, `prepare`, then `generate`.

    A setting is applied or refused with BadInput, never ignored. A failure of the runtime raises
    InfrastructureError and never becomes a Generation.
    """

    @property
    def identity(self) -> Identity: ...

    @property
    def context_limit(self) -> int | None:
        """The largest context that this model can be given here, if known."""

    def measure(self, request: Request) -> PromptSize | None:
        """Size the rendered prompt, whether or not it fits; None if the runtime cannot.

        A bound must be tight enough to settle whether the prompt and `max_tokens` fit in
        `context`. Raises BadInput if the request cannot reach the model intact: the template
        drops a message, or case text would become a control token.
        """

    def prepare(self, samples: list[Request]) -> Preflight:
        """Confirm the context, settings and schemas. `samples` has one request for each schema."""

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        """Yield (position in `requests`, generation) as each finishes, in any order.

        Reads only a bounded number of requests ahead, and may be called many times.
        """

    def confirm(self) -> None:
        """After the last case: raise InfrastructureError if the weights have changed since."""

    def close(self) -> None: ...


@runtime_checkable
class Batching(Protocol):
    """A backend that works on many requests at once, and so finishes none for a long while."""

    on_progress: Callable[[float], None]  # hears how many answers its unfinished work is worth
    peak_bytes: int  # the most memory that the process was seen to hold since `prepare`


@runtime_checkable
class Calibrated(Protocol):
    calibration: str | None  # the text that its importance matrix was computed from, if it is known


@runtime_checkable
class ShortNumbers(Protocol):
    most_digits: int  # of a whole number that its grammar lets a model write


@runtime_checkable
class Retracing(Protocol):
    """A backend that can score answers which it did not write."""

    def retrace(
        self, answers: Sequence[tuple[Request, Generation]], writer: Identity
    ) -> list[Generation]:
        """Feed each answer back, under the grammar and the sampling noise of its `writer`.

        A margin is below zero where another allowed token is better. An answer that leaves the
        grammar ends there, with the finish `unknown`.
        """
