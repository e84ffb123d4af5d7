"""The Backend contract on llama.cpp, in this process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import psutil
from llguidance import LLMatcher

from harness.backends.llama.answer import Answer, raise_if_failed
from harness.backends.llama.arithmetic.sampling import NumpySampling
from harness.backends.llama.engine import Engine
from harness.backends.llama.retrace import Retraced, spellings_of
from harness.backends.llama.schedule.drafts import Experience
from harness.backends.llama.schedule.scheduler import distinct_tokens, reading_order
from harness.backends.llama.schedule.shapes import Logits
from harness.backends.llama.schedule.stake import Stake
from harness.backends.llama.scoring import score
from harness.backends.llama.text.call_grammar import calls_source, can_hold, unenforced_of
from harness.backends.llama.text.grammar import grammar_for
from harness.backends.llama.text.passages import Passages, passages_of
from harness.backends.llama.text.prompt import Prompter, Tokenized
from harness.backends.llama.text.tasks import Task, Tasks
from harness.base.errors import BadInput
from harness.base.generation import (
    IN_PROCESS,
    Arithmetic,
    Generation,
    Identity,
    Preflight,
    PromptSize,
    Request,
    RuntimeOptions,
)
from harness.core.digest import digest_text
from harness.native.pin import VERSION
from harness.schema.loosening import portable
from harness.weights import Weights

T = TypeVar("T")


class LlamaBackend:
    """Of the iterators that `generate` and `distributions` return, only the latest may be used."""

    def __init__(self, weights: Weights, options: RuntimeOptions) -> None:
        self._weights, self.calibration = weights, weights.calibration
        self._engine = Engine(weights, options)
        self._vocabulary = self._engine.vocabulary
        self._experience = Experience()
        self._longest = 0  # of the requests measured so far, answer included
        self._turn = 0
        self.on_progress: Callable[[float], None] = lambda under_way: None
        self.peak_bytes, self._process = 0, psutil.Process()
        self._blank_matcher = lru_cache(maxsize=16)(self._compile)
        try:
            self._template = Prompter(self._vocabulary, weights.name)
        except BadInput:
            self.close()
            raise
        self._tasks = Tasks(self._template, weights.name, self.context_limit)

    @property
    def identity(self) -> Identity:
        return Identity(
            model=self._weights.name,
            runtime=IN_PROCESS,
            runtime_version=f"llama-cpp-python {VERSION}",
            weights=self._weights.digest,
            weights_bytes=self._weights.size_bytes,
            commit=self._weights.commit,
            quantization=self._weights.quantization,
            imatrix=self._weights.imatrix,
            chat_template=digest_text(source) if (source := self._template.source) else None,
            device="gpu" if self._engine.gpu_layers else "cpu",
            cache_type=None if self._engine.cache_type == "f16" else self._engine.cache_type,
            build=self._engine.build,
        )

    @property
    def context_limit(self) -> int | None:
        return self._vocabulary.count(".context_length") or None

    @property
    def weights_file(self) -> Path:
        return self._weights.path

    def measure(self, request: Request) -> PromptSize:
        if request.method != "generate":
            passages = passages_of(request, self._template)
            if passages.size <= request.context:
                self._longest = max(self._longest, passages.cells)
            return PromptSize(passages.size)
        size = len(self._template.prompt(request).tokens)
        if size + request.max_tokens <= request.context:
            self._longest = max(self._longest, size + request.max_tokens)
        return PromptSize(size)

    def prompt_tokens(self, request: Request) -> list[int]:
        return list(self._template.prompt(request).tokens)

    def prepare(self, samples: list[Request]) -> Preflight:
        self._turn += 1
        self.peak_bytes = 0
        unenforced: set[str] = set()
        for request in samples:
            longest = max(self._longest, self._tasks.of(request).cells)
            self._engine.scheduler(longest, request.context)
            if request.answer_schema is not None:
                self._matcher(request)
                unenforced.update(grammar_for(request.answer_schema).unenforced)
            if request.constrain_calls:
                format, held = str(self._template.tools.format), self._matcher(request)
                unenforced |= unenforced_of(format, request.openai_tools) if held else {"tools"}
        applied = samples[0].decoding() if samples else {}
        if any(request.tools for request in samples):
            applied["constrain_calls"] = any(map(self._holds_calls, samples))
        if samples and (request := samples[0]).chat and request.method == "generate":
            render = self._template.renderer(request)
            self._template.thinking.confirm(request, render, self._answer_alone)
        return Preflight(
            applied=applied,
            execution=self._engine.execution,
            unenforced=sorted(unenforced),
            warnings=self._warnings(),
        )

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        return self._exclusively(self._generate(requests))

    def distributions(self, request: Request, tokens: Sequence[int]) -> Iterator[Logits]:
        """Log-probabilities over the vocabulary, before the grammar, at each of `tokens`."""
        if not all(0 <= token < self._vocabulary.vocabulary_size for token in tokens):
            raise BadInput(f"These tokens are not in the vocabulary of {self._weights.name}.")
        cap = max(len(tokens), request.max_tokens)
        task = self._tasks.to_write(request.but(max_tokens=cap))
        scheduler = self._engine.scheduler(max(self._longest, task.cells), request.context)
        rows = scheduler.follow(task.prompt.tokens, tokens)
        return self._exclusively(map(self._engine.sampling.log_probabilities, rows))

    def scored_distributions(self, request: Request, most: int) -> Iterator[Logits]:
        """The same at the first `most` tokens that a likelihood or perplexity request scores."""
        task = self._tasks.to_score(request)
        scheduler = self._engine.scheduler(max(self._longest, task.cells), request.context)

        def rows(left: int) -> Iterator[Logits]:
            for _, context, tokens in task.prompt.parts:
                if left > 0:
                    yield from scheduler.follow(context, tokens[:left])
                left -= len(tokens)

        return self._exclusively(map(self._engine.sampling.log_probabilities, rows(most)))

    def sampled_distributions(
        self, request: Request, most: int
    ) -> Iterator[tuple[int, int, Logits]]:
        """The same at a sample of them, each with its position and its token."""
        task = self._tasks.to_score(request)
        scheduler = self._engine.scheduler(max(self._longest, task.cells), request.context)

        def steps() -> Iterator[tuple[int, int, Logits]]:
            for _, context, tokens in task.prompt.sample(most):
                rows = map(
                    self._engine.sampling.log_probabilities, scheduler.follow(context, tokens)
                )
                yield from zip(count(len(context)), tokens, rows, strict=False)

        return self._exclusively(steps())

    def retrace(
        self, answers: Sequence[tuple[Request, Generation]], writer: Identity
    ) -> list[Generation]:
        self._turn += 1
        if answers[0][0].method != "generate":
            fresh = dict(self.generate(request for request, _ in answers))
            return [fresh[index] for index in range(len(answers))]
        served = writer.arithmetic is None
        by_text = served and not all(stored.tokens for _, stored in answers)
        spellings = spellings_of(self._vocabulary) if by_text else None
        portable_noise = writer.arithmetic is Arithmetic.PORTABLE
        sampling = self._engine.sampling if portable_noise else NumpySampling()
        tasks = [self._tasks.to_write(request) for request, _ in answers]
        jobs: dict[int, Answer] = {}

        def begin(index: int) -> Answer:
            request, stored = answers[index]
            parts = self._vocabulary, self._matcher(request, served), self._experience, sampling
            jobs[index] = Retraced(stored, spellings, request, tasks[index].prompt, *parts)
            return jobs[index]

        for _ in self._run(tasks, begin):
            pass
        return [jobs[index].generation(0) for index in range(len(tasks))]

    def confirm(self) -> None:
        self._engine.confirm()

    def close(self) -> None:
        self._turn += 1
        self._engine.close()

    def _exclusively(self, items: Iterator[T]) -> Iterator[T]:
        """An older iterator would go on in a cache that has been rewritten or freed."""
        turn = self._turn = self._turn + 1

        def guarded() -> Iterator[T]:
            while turn == self._turn:
                try:
                    item = next(items)
                except StopIteration:
                    return
                yield item
            raise RuntimeError("The engine was closed or used again before this call had finished.")

        return guarded()

    def _generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        for tasks in self._tasks.groups(requests):
            work = self._answer if tasks[0].request.method == "generate" else self._score
            yield from work(tasks)

    def _run(
        self, tasks: list[Task[Tokenized]], begin: Callable[[int], Answer]
    ) -> Iterator[dict[Answer, float]]:
        """`begin` is given a task's index when its turn comes."""
        prompts = [task.prompt.tokens for task in tasks]
        total = distinct_tokens(prompts) + sum(task.request.max_tokens for task in tasks)
        longest = max(tasks, key=lambda task: task.cells)
        scheduler = self._engine.scheduler(longest.cells, longest.request.context, total)
        stake = Stake(len(tasks))
        return stake.watch(scheduler.run(map(begin, reading_order(prompts)), stake.at_once))

    def _answer(self, tasks: list[Task[Tokenized]]) -> Iterator[tuple[int, Generation]]:
        positions: dict[Answer, list[int]] = {}
        seconds: dict[Answer, float] = {}

        def begin(index: int) -> Answer:
            task, sampling = tasks[index], self._engine.sampling
            parts = self._vocabulary, self._matcher(task.request), self._experience, sampling
            answer = Answer(task.request, task.prompt, *parts)
            positions[answer], seconds[answer] = task.positions, 0.0
            return answer

        for work in self._run(tasks, begin):
            for answer, spent in work.items():
                seconds[answer] += spent
                if answer.done:
                    places = positions.pop(answer)
                    generation = answer.generation(seconds.pop(answer) / len(places))
                    yield from ((place, generation) for place in places)
            self._report(sum(len(places) * _share_done(a) for a, places in positions.items()))

    def _score(self, tasks: list[Task[Passages]]) -> Iterator[tuple[int, Generation]]:
        context = tasks[0].request.context
        for finished in score([task.prompt for task in tasks], self._engine, context):
            for index, generation in finished.items():
                places = tasks[index].positions
                share = round((generation.seconds or 0) / len(places), 6)
                yield from ((place, generation.but(seconds=share)) for place in places)
            self._report(0)

    def _report(self, under_way: float) -> None:
        self.peak_bytes = max(self.peak_bytes, self._process.memory_info().rss)
        self.on_progress(under_way)

    def _answer_alone(self, request: Request) -> Generation:
        [(_, generation)] = self._generate([request])
        return generation

    def _holds_calls(self, request: Request) -> bool:
        return request.constrain_calls and can_hold(self._template.tools.format)

    def _matcher(self, request: Request, served: bool = False) -> LLMatcher | None:
        if self._holds_calls(request):
            format, control = str(self._template.tools.format), self._template.control
            source = calls_source(format, request.openai_tools, control)
            return self._blank_matcher(source, allows_prose=True).deep_copy()
        if request.answer_schema is None:
            return None
        schema = portable(request.answer_schema)[0] if served else request.answer_schema
        source = grammar_for(schema).source(request.thinking, served)
        return self._blank_matcher(source).deep_copy()

    def _compile(self, source: str, *, allows_prose: bool = False) -> LLMatcher:
        """A matcher for this very grammar and vocabulary, seen to refuse prose and silence."""
        matcher = LLMatcher(self._vocabulary.for_grammars, source, log_level=0)
        matcher.compute_bitmask()
        raise_if_failed(matcher)
        if allows_prose:
            return matcher
        prose = self._vocabulary.tokenize("Sure!", special=False)
        if matcher.is_accepting() or matcher.validate_tokens(prose) == len(prose):
            raise BadInput(
                f"The answer schema does not constrain {self._weights.name}: its grammar allows "
                "text that is not JSON. Use `settings={'constrain': False}`, or another model."
            )
        return matcher

    def _warnings(self) -> list[str]:
        found = []
        pre_tokenizer = self._vocabulary.metadata("tokenizer.ggml.pre") or "default"
        byte_pairs = self._vocabulary.metadata("tokenizer.ggml.model") == "gpt2"
        if pre_tokenizer == "default" and byte_pairs:
            found.append(
                f"{self._weights.name} does not name its pre-tokenizer (tokenizer.ggml.pre is "
                "'default'), so JSON and punctuation may be tokenized unlike in training. "
                "Prefer a GGUF from the model's publisher, or hf:ORG/REPO:QUANT."
            )
        return [*found, *self._engine.plan.warnings]


def _share_done(answer: Answer) -> float:
    """A guess for the progress bar: reading the prompt is half, and nobody knows the length."""
    return 1 - 0.5 * 16 / (16 + len(answer.tokens))
