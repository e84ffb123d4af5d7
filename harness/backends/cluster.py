"""Generate on the workers of a Dask cluster. To the runner it is one more backend.

Invariants:
- A worker generates only after it has shown the run's weights and build, however late it joins.
- Workers write nothing. Dask reruns a lost worker's shard elsewhere, and delivers it once.
"""

import asyncio
import os
import platform
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from harness import __version__
from harness.base.errors import BadInput, HarnessError, InfrastructureError, import_extra
from harness.base.generation import Backend, Generation, Identity, Preflight, PromptSize, Request

SHARD = 16  # the most cases in a task, and so the most work that a lost worker takes with it
CONNECT_SECONDS = 5
EMPTY_SECONDS = 20.0  # how long a cluster may have no worker: enough for one to be restarted

Shard = list[tuple[int, Request]]


@dataclass(frozen=True)
class _Assignment:
    """All that a worker needs to take part. It travels with every task."""

    run: str
    opener: Callable[[], Backend]
    reference: dict[str, Any] | None = None
    samples: list[Request] | None = None


class ClusterBackend:
    """`opener` is pickled, and each worker calls it once."""

    def __init__(self, address: str, opener: Callable[[], Backend]) -> None:
        self._dask = import_extra("distributed", "cluster")
        self._assignment = _Assignment(uuid.uuid4().hex, opener)
        self._numbers: dict[str, str] = {}
        if not address.strip():  # Dask would start a cluster of its own
            raise BadInput("`cluster=` needs a scheduler's address, such as tcp://127.0.0.1:8786.")
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError):
            raise BadInput(f"'{address}' is not a Dask address. Write tcp://HOST:PORT.") from None
        except (OSError, RuntimeError):
            raise InfrastructureError(
                f"No Dask scheduler answers at {address}. Start one with: dask scheduler"
            ) from None
        try:
            opened = self._everywhere(_identify)
            (first, (identity, _, reference)), *others = opened.items()
            for worker, (_, _, description) in others:
                if differences := _differences(reference, description):
                    raise BadInput(
                        f"The worker {worker} is refused, since it differs from {first} in "
                        f"{differences}. Give both the same weights and build, or stop one."
                    )
        except BaseException:
            self.close()
            raise
        self._assignment = replace(self._assignment, reference=reference)
        self._sizer = first
        self.identity: Identity = identity
        limits = [limit for _, limit, _ in opened.values() if limit]
        self.context_limit: int | None = min(limits, default=None)

    def measure(self, request: Request) -> PromptSize | None:
        if self._sizer:  # a call to one worker takes a fraction of the time of a scheduled task
            task, worker = _Task(_measure, self._assignment, request), self._sizer
            with self._reaching():
                sizes = self._client.run(_off_loop, task, workers=[worker], on_error="return")
            size: PromptSize | Exception | None = sizes[worker]
            if not isinstance(size, Exception):
                return size
            self._sizer = ""
        scheduled: PromptSize | None = self._first_result({self._submit(_measure, request)})
        return scheduled

    def prepare(self, samples: list[Request]) -> Preflight:
        self._assignment = replace(self._assignment, samples=samples)
        found: list[Preflight] = list(self._everywhere(_preflight).values())
        shared = {
            key: value
            for key, value in found[0].execution.items()
            if all(other.execution.get(key) == value for other in found)
        }
        return Preflight(
            applied=found[0].applied,
            execution=shared | {"workers": len(found)},
            unenforced=sorted({word for one in found for word in one.unenforced}),
            unconfirmed=sorted({word for one in found for word in one.unconfirmed}),
            warnings=sorted({line for one in found for line in one.warnings}),
        )

    def generate(self, requests: Iterable[Request]) -> Iterator[tuple[int, Generation]]:
        shards, running = self._shards(enumerate(requests)), set[Any]()
        clock = time.perf_counter()
        while True:
            # One at work and one waiting for each worker. Dask decides where they run.
            for shard in islice(shards, max(0, 2 * self._workers() - len(running))):
                running.add(self._submit(_generate, shard))
            if not running:
                return
            name, environment, answers = self._first_result(running)
            number = self._numbers.setdefault(name, str(len(self._numbers) + 1))
            worker = {"number": number, **environment}
            # Workers overlap, so the time since the last shard arrived is what this one cost.
            elapsed, clock = time.perf_counter() - clock, time.perf_counter()
            total = sum(answer.seconds or 0 for _, answer in answers)
            for position, answer in answers:
                share = (answer.seconds or 0) / total if total else 1 / len(answers)
                yield position, answer.but(worker=worker, seconds=elapsed * share)

    def confirm(self) -> None:
        """Each worker has confirmed its weights after each of its shards."""

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                self._client.run(_release, self._assignment.run, wait=False, on_error="ignore")
        with suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)

    def _shards(self, requests: Iterator[tuple[int, Request]]) -> Iterator[Shard]:
        while window := list(islice(requests, 4 * SHARD * (workers := self._workers()))):
            yield from cut_into_shards(window, min(SHARD, -(-len(window) // (2 * workers))))

    def _workers(self) -> int:
        """How many there are, after a bounded wait for the first."""
        deadline = time.monotonic() + EMPTY_SECONDS
        while True:
            with self._reaching():
                if count := len(self._client.nthreads()):
                    return count
            if time.monotonic() > deadline:
                raise InfrastructureError(
                    "The cluster has no workers. Start one with: dask worker ADDRESS --nthreads 1"
                )
            time.sleep(0.2)

    def _submit(self, task: Callable[..., Any], argument: Any) -> Any:
        with self._reaching():
            # As one object, so that Dask does not search the requests for tasks of its own.
            return self._client.submit(_Task(task, self._assignment, argument), pure=False)

    def _first_result(self, futures: set[Any]) -> Any:
        """Wait for one of `futures`, take it out, and return its result."""
        while True:
            with self._reaching(), self._client.as_current(), suppress(TimeoutError):
                done = self._dask.wait(futures, timeout=1, return_when="FIRST_COMPLETED").done
                future = min(done, key=lambda future: future.status != "finished")
                result = future.result(timeout=1)  # times out if its worker has just been lost
                futures.remove(future)
                return result
            self._workers()

    def _everywhere(self, task: Callable[..., Any]) -> dict[str, Any]:
        self._workers()
        with self._reaching():
            job = _Task(task, self._assignment)
            replies = self._client.run(_off_loop, job, on_error="return")
        for worker, reply in replies.items():
            if isinstance(reply, HarnessError):
                kind = BadInput if isinstance(reply, BadInput) else InfrastructureError
                raise kind(f"On the worker {worker}: {reply}")
            if isinstance(reply, Exception) and not isinstance(reply, OSError):
                raise InfrastructureError(
                    f"The worker {worker} failed ({reply!r}). It needs this version of harness."
                )
        # An OSError is a worker that has just been lost.
        results = {k: v for k, v in sorted(replies.items()) if not isinstance(v, OSError)}
        if not results:
            raise InfrastructureError("No worker of the cluster answers. See their logs.")
        return results

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        lost = InfrastructureError("The connection to the Dask scheduler was lost.")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except HarnessError:
            raise
        except self._dask.KilledWorker:
            raise InfrastructureError(
                "Several workers died on the same cases, perhaps for lack of memory. "
                "See their logs."
            ) from None
        except (OSError, CancelledError):
            raise lost from None
        except Exception as error:  # whatever a worker's runtime raised, or a closed client
            raise InfrastructureError(f"The cluster failed: {error!r}.") from error


def cut_into_shards(requests: Shard, most: int) -> Iterator[Shard]:
    """Sort by prompt, and cut where neighbours share least, since a shared prefix is read once."""
    texts = {n: "\0".join(message.content for message in r.messages) for n, r in requests}
    queue = sorted(requests, key=lambda item: texts[item[0]])

    def shared(cut: int) -> int:
        neighbours = [texts[n] for n, _ in queue[cut - 1 : cut + 1]]
        return len(os.path.commonprefix(neighbours))  # noqa: RUF071 (texts, not paths)

    while len(queue) > most:
        cut = min(range(most, most // 2, -1), key=shared)
        yield queue[:cut]
        queue = queue[cut:]
    yield queue


def _differences(reference: dict[str, Any], other: dict[str, Any]) -> str:
    unequal = (key for key in reference | other if reference.get(key) != other.get(key))
    return "; ".join(f"{key} ({other.get(key)}, not {reference.get(key)})" for key in unequal)


# What follows runs on the workers.


@dataclass
class _Loaded:
    run: str
    backend: Backend
    preflight: Preflight | None = None


_loaded: list[_Loaded] = []  # at most one, so that a coordinator that dies leaks no second model
_busy = threading.Lock()
_PROCESS = uuid.uuid4().hex


class _Task:
    def __init__(self, work: Callable[..., Any], assignment: _Assignment, *arguments: Any) -> None:
        self.__name__ = "harness" + work.__name__.replace("_", "-")  # as the dashboard shows it
        self._work, self._assignment, self._arguments = work, assignment, arguments

    def __call__(self) -> Any:
        with _busy:
            try:
                return self._work(_load(self._assignment), *self._arguments)
            except OSError as error:  # the coordinator would take it for a lost connection
                raise InfrastructureError(f"A worker failed: {error}.") from None


def _load(assignment: _Assignment) -> _Loaded:
    if _loaded and _loaded[0].run != assignment.run:
        _loaded.pop().backend.close()
    if not _loaded:
        _loaded.append(_Loaded(assignment.run, assignment.opener()))
    loaded = _loaded[0]
    reference = assignment.reference
    if reference and (differences := _differences(reference, _identify(loaded)[2])):
        raise InfrastructureError(
            f"A worker that joined during the run is refused, since it differs in {differences}. "
            "Stop that worker."
        )
    if assignment.samples is not None and loaded.preflight is None:
        loaded.preflight = loaded.backend.prepare(assignment.samples)
    return loaded


def _identify(loaded: _Loaded) -> tuple[Identity, int | None, dict[str, Any]]:
    identity = loaded.backend.identity
    description = identity.model_dump(exclude={"build", "commit"}) | identity.build
    return identity, loaded.backend.context_limit, description | {"harness": __version__}


def _measure(loaded: _Loaded, request: Request) -> PromptSize | None:
    return loaded.backend.measure(request)


def _preflight(loaded: _Loaded) -> Preflight | None:
    return loaded.preflight


def _generate(
    loaded: _Loaded, shard: Shard
) -> tuple[str, dict[str, str], list[tuple[int, Generation]]]:
    generations = loaded.backend.generate(request for _, request in shard)
    answers = [(shard[index][0], generation) for index, generation in generations]
    loaded.backend.confirm()
    execution = loaded.preflight.execution if loaded.preflight else {}
    environment = {
        "system": platform.system(),
        "machine": platform.machine(),
        "python": platform.python_version(),
        "harness": __version__,
        **{key: str(value) for key, value in execution.items()},
    }
    return f"{_PROCESS}-{os.getpid()}", environment, answers


async def _off_loop(task: _Task) -> Any:
    """Loading a model takes long, and a worker whose loop is blocked is taken for dead."""
    return await asyncio.to_thread(task)


async def _release(run: str) -> None:
    def close() -> None:
        with _busy:
            if _loaded and _loaded[0].run == run:
                _loaded.pop().backend.close()

    await asyncio.to_thread(close)
