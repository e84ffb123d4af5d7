"""Keep several requests in flight to something that answers one at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from harness.base.generation import Generation, Request


def each_answer(
    answer: Callable[[Request], Generation], requests: Iterable[Request], concurrency: int
) -> Iterator[tuple[int, Generation]]:
    """As `Backend.generate` yields them."""
    queue = enumerate(requests)
    if concurrency <= 1:
        for position, request in queue:
            yield position, answer(request)
        return
    pool = ThreadPoolExecutor(concurrency)
    running: dict[Future[Generation], int] = {}
    try:
        while True:
            for position, request in islice(queue, concurrency - len(running)):
                running[pool.submit(answer, request)] = position
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            # Answers first, so that a neighbour's failure does not lose them.
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield running.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
