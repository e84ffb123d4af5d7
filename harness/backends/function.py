"""A Python function as the model: an application, with whatever it calls.

Nothing shows what it does with a request, so its run confirms nothing. It is called only when the
user names it, and never because a run or a manifest does. Nothing shows that its imports, files and
services are as they were either, so its runs are neither resumed nor reused.
"""

import asyncio
import inspect
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic_core import to_jsonable_python

from harness.backends.pool import each_answer
from harness.backends.servers.server import chat_messages, require_chat
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import (
    FUNCTION,
    Generation,
    Identity,
    ParsedCall,
    Preflight,
    Request,
    RuntimeOptions,
)
from harness.base.thoughts import thought_apart
from harness.core.digest import digest_file, digest_of
from harness.core.strict_json import brief, dumps
from harness.weights import ModelSpec

log = logging.getLogger(__name__)


class FunctionBackend:
    context_limit = None

    def __init__(self, spec: ModelSpec, options: RuntimeOptions) -> None:
        self._function = function = spec.function or _imported(spec.name)
        self._name, self._concurrency = str(spec), options.concurrency
        self._takes = list(inspect.signature(function).parameters)
        if not self._takes:
            raise BadInput(f"{spec} takes no argument. Give it one: `text`, or `messages`.")
        self.identity = Identity(
            model=self._name, runtime=FUNCTION, build={"source": _source_digest(function)}
        )
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock, self._last_finish = threading.Lock(), 0.0

    def measure(self, request: Request) -> None:
        require_chat(request, "a function")
        turns = [message.role for message in request.messages if message.role != "system"]
        if turns != ["user"] and self._takes[0] != "messages":
            raise BadInput(
                f"{self._name} takes one text, and this is a conversation. To be given all of it, "
                "name its first parameter `messages`."
            )

    def prepare(self, samples: list[Request]) -> Preflight:
        settings = list(samples[0].decoding()) if samples else []
        return Preflight(
            execution={"concurrency": self._concurrency},
            unconfirmed=["weights", "prompt", "constrain", *settings],
            warnings=["A Python function wrote these answers, so the run cannot be replayed."],
        )

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        return each_answer(self._answer, requests, self._concurrency)

    def confirm(self) -> None:
        """There is nothing to ask."""

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _answer(self, request: Request) -> Generation:
        self.measure(request)
        asked = request.messages[-1].content
        known = request.model_dump(include={"temperature", "seed"})
        known |= {"schema": request.answer_schema, "tools": request.openai_tools or None}
        start = time.perf_counter()
        try:
            result = self._function(
                chat_messages(request) if self._takes[0] == "messages" else asked,
                **{name: value for name, value in known.items() if name in self._takes[1:]},
            )
            result = self._awaited(result) if inspect.isawaitable(result) else result
        except Exception as error:  # the run stores our words, and its own may hold a secret
            raised, at = f"{self._name} raised {type(error).__name__}", _place_of(error)
            log.error(f"{raised}: {error} ({at}, asked {brief(asked)})")
            raise InfrastructureError(f"{raised}.") from error
        with self._lock:  # time in which calls overlapped is counted once
            start, self._last_finish = max(start, self._last_finish), time.perf_counter()
            seconds = self._last_finish - start
        try:
            generation = _generation(to_jsonable_python(result), request)
        except (ValueError, LookupError, TypeError) as error:
            raise InfrastructureError(
                f"{self._name} returned a {type(result).__name__} that is no answer. Return text, "
                "data that JSON can hold, or for tools a list of calls with `name` and `arguments`."
            ) from error
        return thought_apart(generation, opened=request.thinking).but(seconds=seconds)

    def _awaited(self, result: Awaitable[Any]) -> Any:
        """On one loop, to which clients bind, and in its own thread: a notebook's is taken."""

        async def wait() -> Any:
            return await result

        def serve(loop: asyncio.AbstractEventLoop) -> None:
            loop.run_forever()
            loop.close()

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=serve, args=[self._loop], daemon=True).start()
        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()


def _place_of(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{frame.filename}, line {frame.lineno}"


def _generation(value: Any, request: Request) -> Generation:
    if value is None:
        raise TypeError("a function that forgets to return")
    if isinstance(value, str) or not request.tools:
        return Generation(text=value if isinstance(value, str) else dumps(value), finish="unknown")
    message = {"tool_calls": value if isinstance(value, list) else [value]}
    if isinstance(value, dict) and value.keys() & {"tool_calls", "content"}:
        message = value
    calls = []
    for call in message.get("tool_calls") or ():
        function = call["function"] if "function" in call else call  # noqa: SIM401
        given = function["arguments"]
        text = given if isinstance(given, str) else dumps(given)
        calls.append(ParsedCall(name=function["name"], arguments=text))
    said: Any = message.get("content") or ""
    return Generation(text=said, finish="unknown", tool_calls=calls or None)


def _imported(name: str) -> Callable[..., Any]:
    if os.getcwd() not in sys.path:  # as `python -m` has it
        sys.path.append(os.getcwd())
    try:
        function = resolve_name(name)
    except Exception as error:  # whatever the user's module raises
        raise BadInput(
            f"python:{name} cannot be imported ({type(error).__name__}: {brief(str(error), 200)}). "
            "For the function `answer` in ./app.py, use `model='python:app:answer'`."
        ) from error
    if not callable(function):
        raise BadInput(f"python:{name} is no function. Name one, as in python:{name}:answer.")
    return function  # type: ignore[no-any-return]


def _source_digest(function: Callable[..., Any]) -> str:
    """Of its file and the plain values bound to it. It tells functions apart, and no more."""
    bound: list[Any] = []
    while isinstance(function, partial):
        bound += [*function.args, *function.keywords.values()]
        function = function.func
    function = inspect.unwrap(function)
    owner = getattr(function, "__self__", function)
    bound += getattr(owner, "__dict__", {}).values()
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # it is empty
            bound.append(cell.cell_contents)
    code = function if inspect.isroutine(function) else type(function)
    sources = [repr(value) for value in bound if isinstance(value, str | int | float)]
    with suppress(OSError, TypeError):  # two lambdas have one name and file
        sources.append(inspect.getsource(code))
    with suppress(OSError, TypeError):  # a notebook has no file
        sources.append(digest_file(Path(inspect.getfile(code))))
    return digest_of(sources)
