"""Requests as the engine takes them: tokenized, seen to fit, and read a window at a time."""

import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from harness.backends.llama.text.passages import Passages, passages_of
from harness.backends.llama.text.prompt import Prompter, Tokenized
from harness.base.errors import BadInput
from harness.base.generation import Request
from harness.core.digest import digest_text

P = TypeVar("P", bound=Tokenized | Passages, covariant=True)

_WINDOW_REQUESTS = 512
_WINDOW_TOKENS = 500_000


@dataclass(frozen=True)
class Task(Generic[P]):
    request: Request
    prompt: P
    tokens: int  # that it holds while it waits
    cells: int  # of cache that it needs
    positions: list[int] = field(default_factory=list)  # of every request that is equal to this one


@dataclass(frozen=True)
class Tasks:
    """For the model `name`, whose context has `limit` tokens."""

    prompter: Prompter
    name: str
    limit: int | None

    def of(self, request: Request) -> Task[Tokenized | Passages]:
        return self.to_write(request) if request.method == "generate" else self.to_score(request)

    def to_write(self, request: Request) -> Task[Tokenized]:
        self._require_context(request)
        prompt = self.prompter.prompt(request)
        request.require_room(size := len(prompt.tokens), request.context)
        return Task(request, prompt, size, size + request.max_tokens)

    def to_score(self, request: Request) -> Task[Passages]:
        self._require_context(request)
        passages = passages_of(request, self.prompter)
        if passages.size > request.context:
            raise BadInput(
                f"A prompt and its longest choice have {passages.size} tokens, which do not fit in "
                f"a context of {request.context}. "
                f"Raise it: `settings={{'context': {passages.size}}}`"
            )
        tokens = passages.size + sum(len(part.scored) for part in passages.parts)
        return Task(request, passages, tokens, passages.cells)

    def groups(self, requests: Iterable[Request]) -> Iterator[list[Task[Any]]]:
        """Each has one context, and is all to write or all to score."""
        numbered = enumerate(requests)
        while window := self._window(numbered):
            for _, tasks in itertools.groupby(sorted(window, key=_kind), _kind):
                yield list(tasks)

    def _window(self, numbered: Iterator[tuple[int, Request]]) -> list[Task[Any]]:
        """Equal requests have equal answers, so they are one task."""
        tasks: dict[str, Task[Any]] = {}
        tokens = 0
        for position, request in itertools.islice(numbered, _WINDOW_REQUESTS):
            key = digest_text(json.dumps(request.model_dump()))
            if key not in tasks:
                tasks[key] = self.of(request)
                tokens += tasks[key].tokens
            tasks[key].positions.append(position)
            if tokens >= _WINDOW_TOKENS:
                break
        return list(tasks.values())

    def _require_context(self, request: Request) -> None:
        if request.context > (self.limit or request.context):
            raise BadInput(
                f"{self.name} has a context of {self.limit} tokens, and "
                f"{request.context} were asked for. "
                f"Lower it: `settings={{'context': {self.limit}}}`"
            )


def _kind(task: Task[Any]) -> tuple[int, bool]:
    return task.request.context, task.request.method == "generate"
