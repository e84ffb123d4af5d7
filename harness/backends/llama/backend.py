"""The Backend contract on llama.cpp, in this process."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import llama_cpp
from llguidance import LLMatcher, LLTokenizer
from llguidance.llamacpp import lltokenizer_from_vocab

from harness import __version__
from harness.backends.llama import checks, machine
from harness.backends.llama.answer import Answer, log_probabilities
from harness.backends.llama.context import Context
from harness.backends.llama.drafts import Experience
from harness.backends.llama.grammar import grammar_for
from harness.backends.llama.model import Model, silence
from harness.backends.llama.plain import PlainScheduler
from harness.backends.llama.prompt import ChatTemplate, Prompt
from harness.backends.llama.scheduler import SPARE_CELLS, Scheduler
from harness.backends.llama.shapes import SEQUENCES, Logits
from harness.digest import digest_file, digest_text
from harness.errors import BadInput, InfrastructureError
from harness.generation import (
    Decoding,
    Generation,
    Identity,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.limits import MIB
from harness.weights import Weights

_WINDOW_REQUESTS = 512
_WINDOW_TOKENS = 500_000
_PAGE = 256  # llama.cpp rounds a cache up to a multiple of this many cells
# A cache with more cells than either of these is no faster.
_AMPLE_CELLS = 12_288
_AMPLE_CASES = 8


@dataclass(frozen=True)
class _Task:
    request: Request
    prompt: Prompt
    positions: list[int]  # of every request that is equal to this one

    @property
    def cells(self) -> int:
        return len(self.prompt.tokens) + self.request.max_tokens


class LlamaBackend:
    """Opening reads only the vocabulary. The tensors are loaded when they are first needed."""

    def __init__(self, weights: Weights, options: RuntimeOptions) -> None:
        silence()
        self._weights, self._stamp = weights, _stamp(weights)
        self._threads = options.threads or machine.default_threads()
        self._budget = options.memory or machine.default_budget(weights.size_bytes)
        self._gpu_layers = _gpu_layers(options.gpu_layers)
        self._build = machine.describe_build()
        if self._gpu_layers:
            self._build["gpu_layers"] = "all" if self._gpu_layers < 0 else str(self._gpu_layers)
        self._key = [weights.digest, __version__, llama_cpp.__version__, dict(self._build)]
        self._traits = checks.remembered(
            checks.Traits, self._key, lambda: checks.try_loading(weights.path)
        )
        self._vocabulary = Model(weights.path, vocab_only=True)
        self._models = [self._vocabulary]
        self._context: Context | None = None
        self._scheduler: Scheduler[Answer] | PlainScheduler[Answer] | None = None
        self._experience = Experience()
        self._longest = 0  # the most cells that any measured request needs
        self._turn = 0
        self._blank_matcher = lru_cache(maxsize=16)(self._compile)
        try:
            self._template = ChatTemplate(self._vocabulary, weights.name)
        except BadInput:
            self.close()
            raise

    @property
    def identity(self) -> Identity:
        return Identity(
            model=self._weights.name,
            runtime="llama.cpp",
            runtime_version=f"llama-cpp-python {llama_cpp.__version__}",
            weights=self._weights.digest,
            weights_bytes=self._weights.size_bytes,
            quantization=self._weights.quantization,
            chat_template=digest_text(self._template.source),
            device="gpu" if self._gpu_layers else "cpu",
            build={**self._build, "path": self._path},
        )

    @property
    def context_limit(self) -> int | None:
        return self._vocabulary.count(".context_length") or None

    def measure(self, request: Request) -> PromptSize:
        size = len(self._template.prompt(request).tokens)
        if size + request.max_tokens <= request.context:
            self._longest = max(self._longest, size + request.max_tokens)
        return PromptSize(size)

    def prepare(self, samples: list[Request]) -> Preflight:
        unenforced: set[str] = set()
        for request in samples:
            cells = max(self._longest, self._task(request).cells)
            self._cells_within_budget(cells + SPARE_CELLS if self._grain else request.context)
            if request.answer_schema is not None:
                self._matcher(request)
                unenforced.update(grammar_for(request.answer_schema).unenforced)
        return Preflight(
            applied=samples[0].model_dump(include=set(Decoding.model_fields)) if samples else {},
            execution={"path": self._path, "threads": self._threads},
            unenforced=sorted(unenforced),
            warnings=self._warnings(),
        )

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        numbered = enumerate(requests)
        while True:
            started = time.perf_counter()
            if not (window := self._read_window(numbered)):
                return
            yield from self._answer(window, started)

    def distributions(self, request: Request, tokens: Sequence[int]) -> Iterator[Logits]:
        """Log-probabilities over the vocabulary, before the grammar, at each of `tokens`."""
        if not all(0 <= token < self._vocabulary.vocabulary_size for token in tokens):
            raise BadInput(f"These tokens are not in the vocabulary of {self._weights.name}.")
        task = self._task(request.model_copy(update={"max_tokens": len(tokens)}))
        scheduler, turn = self._take_turn([task])
        for logits in scheduler.follow(task.prompt.tokens, tokens):
            yield log_probabilities(logits)
            self._check_turn(turn)

    def confirm(self) -> None:
        weights = self._weights
        stamp = _stamp(weights)
        if stamp != self._stamp and (not stamp or digest_file(weights.path) != weights.digest):
            raise InfrastructureError(
                f"{weights.path} has changed or gone since it was opened. Restore it and resume."
            )

    def close(self) -> None:
        self._turn += 1
        self._close_context()
        while self._models:
            self._models.pop().close()

    @cached_property
    def _model(self) -> Model:
        self._cells_within_budget(_PAGE)
        self.confirm()
        # Mapped, the weights that llama.cpp repacks would be in memory twice.
        mode = llama_cpp.LLAMA_LOAD_MODE_NONE
        self._models.append(
            Model(self._weights.path, n_gpu_layers=self._gpu_layers, load_mode=mode)
        )
        return self._models[-1]

    @cached_property
    def _grain(self) -> int | None:
        """None if this model must take the plain path."""
        model = self._vocabulary
        # An expert's kernel depends on how many rows chose it, and LongRoPE's factors on the size
        # of the whole cache. A short test could miss either.
        original = model.count(".rope.scaling.original_context_length")
        long_rope = 0 < original < model.count(".context_length")
        long_rope &= model.metadata(".rope.scaling.type") not in ("yarn", "linear")
        if not self._traits.rolls_back or model.count(".expert_count") or long_rope:
            return None
        return checks.remembered(
            checks.Exactness, self._key, lambda: checks.self_test(self._model, self._threads)
        ).grain

    @property
    def _path(self) -> str:
        return "batched" if self._grain else "plain"

    @cached_property
    def _tokenizer(self) -> LLTokenizer:
        ends = self._vocabulary.end_tokens or None
        return lltokenizer_from_vocab(self._vocabulary.vocab, eos_token=ends)

    def _compile(self, source: str) -> LLMatcher:
        """A matcher for this very grammar and vocabulary, shown to refuse what is not JSON."""
        matcher = LLMatcher(self._tokenizer, source, log_level=0)
        matcher.compute_bitmask()
        prose = self._vocabulary.tokenize("Sure!", special=False)
        if matcher.is_error() or matcher.is_accepting() or matcher.validate_tokens(prose) > 1:
            reason = matcher.get_error().partition("\n")[0] or "it allows text that is not JSON"
            raise BadInput(
                f"llguidance cannot enforce the answer schema on {self._weights.name} ({reason}). "
                "Simplify the schema, or use --set constrain=false."
            )
        return matcher

    def _matcher(self, request: Request) -> LLMatcher | None:
        if request.answer_schema is None:
            return None
        source = grammar_for(request.answer_schema).source(request.thinking)
        return self._blank_matcher(source).deep_copy()

    def _warnings(self) -> list[str]:
        read = self._vocabulary.metadata
        if read("tokenizer.ggml.model") != "gpt2" or read("tokenizer.ggml.pre") not in (
            None,
            "default",
        ):
            return []
        return [
            f"{self._weights.name} does not name its pre-tokenizer (tokenizer.ggml.pre is "
            "'default'), so JSON and punctuation may be tokenized unlike in training. "
            "Prefer a GGUF from the model's publisher, or hf:ORG/REPO:QUANT."
        ]

    def _task(self, request: Request) -> _Task:
        if request.context > (self.context_limit or request.context):
            raise BadInput(
                f"{self._weights.name} has a context of {self.context_limit:,} tokens, and "
                f"{request.context:,} were asked for. Lower it with --set context=N."
            )
        task = _Task(request, self._template.prompt(request), [])
        if task.cells > request.context:
            raise BadInput(
                f"A prompt of {len(task.prompt.tokens):,} tokens and max_tokens of "
                f"{request.max_tokens:,} do not fit in a context of {request.context:,}. "
                f"Use --set context={task.cells} or more."
            )
        return task

    def _read_window(self, numbered: Iterator[tuple[int, Request]]) -> list[_Task]:
        """The next requests, in the order of their prompts. Equal requests have equal answers."""
        tasks: dict[str, _Task] = {}
        tokens = 0
        for count, (position, request) in enumerate(numbered, 1):
            key = digest_text(json.dumps(request.model_dump()))
            if key not in tasks:
                tasks[key] = self._task(request)
                tokens += len(tasks[key].prompt.tokens)
            tasks[key].positions.append(position)
            if count == _WINDOW_REQUESTS or tokens >= _WINDOW_TOKENS:
                break
        return sorted(tasks.values(), key=lambda task: task.prompt.tokens)

    def _answer(self, window: list[_Task], started: float) -> Iterator[tuple[int, Generation]]:
        positions: dict[Answer, list[int]] = {}
        seconds: dict[Answer, float] = {}

        def begin(task: _Task) -> Answer:
            matcher = self._matcher(task.request)
            answer = Answer(task.request, task.prompt, self._vocabulary, matcher, self._experience)
            positions[answer], seconds[answer] = task.positions, 0.0
            return answer

        # The plain path gives each request exactly its context, on which LongRoPE depends.
        contexts = sorted({0 if self._grain else task.request.context for task in window})
        for context in contexts:
            tasks = [task for task in window if context in (0, task.request.context)]
            scheduler, turn = self._take_turn(tasks)
            for work in scheduler.run(map(begin, tasks)):
                by_row = (time.perf_counter() - started) / max(1, sum(work.values()))
                for answer, rows in work.items():
                    seconds[answer] += rows * by_row
                    if answer.done:
                        places = positions.pop(answer)
                        generation = answer.generation(seconds.pop(answer) / len(places))
                        for place in places:
                            yield place, generation
                self._check_turn(turn)
                started = time.perf_counter()

    def _take_turn(
        self, tasks: list[_Task]
    ) -> tuple[Scheduler[Answer] | PlainScheduler[Answer], int]:
        """A scheduler whose cache suits `tasks`. Whoever had the last turn loses it."""
        self._turn += 1
        present = self._context.cells if self._context else 0
        if self._grain:
            longest = max(task.cells for task in tasks)
            least = max(longest, self._longest) + SPARE_CELLS
            ample = max(_AMPLE_CELLS, _AMPLE_CASES * longest)
            useful = min(ample, sum(task.cells for task in tasks) + 2 * SPARE_CELLS)
            cells = max(present, min(_paged(useful), self._cells_within_budget(least)))
            cells = max(cells, _paged(least))
        else:
            cells = _paged(tasks[0].request.context)
            self._cells_within_budget(cells)
        if self._scheduler is None or cells != present:
            self._close_context()
            sequences = SEQUENCES if self._grain else 1
            self._context = Context(self._model, cells, sequences, self._threads)
            if self._grain:
                self._scheduler = Scheduler(self._context, self._grain)
            else:
                self._scheduler = PlainScheduler(self._context, self._traits.rolls_back)
        return self._scheduler, self._turn

    def _check_turn(self, turn: int) -> None:
        if turn != self._turn:
            raise RuntimeError("The engine was closed or used again before this call had finished.")

    def _close_context(self) -> None:
        if self._context:
            self._context.close()
        self._context = self._scheduler = None

    def _cells_within_budget(self, least: int) -> int:
        fixed, each = machine.memory_needs(self._vocabulary, self._traits, self._weights.size_bytes)
        needed = fixed + _paged(least) * each
        if needed > self._budget:
            raise BadInput(
                f"{self._weights.name} needs {-(-needed // MIB):,} MiB with a cache of {least:,} "
                f"tokens, and the memory budget is {self._budget // MIB:,} MiB. Raise it with "
                "--memory, or use a smaller model, context or max_tokens."
            )
        return (self._budget - fixed) // max(1, each) // _PAGE * _PAGE


def _paged(cells: int) -> int:
    return cells + -cells % _PAGE


def _gpu_layers(asked: int | None) -> int:
    """As llama.cpp spells it: -1 is all of them."""
    if llama_cpp.llama_supports_gpu_offload():
        return -1 if asked is None else asked
    if asked:
        raise BadInput(
            "GPU layers were asked for, but this build of llama-cpp-python has no GPU. "
            "Leave the option out, or reinstall it with a GPU backend (see docs/engine.md)."
        )
    return 0


def _stamp(weights: Weights) -> tuple[int, ...]:
    try:
        status = weights.path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
