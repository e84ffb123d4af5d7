"""Put cases to a backend, one turn or several, and hand back each finished conversation."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

from harness.base.errors import InfrastructureError
from harness.base.generation import Backend, Request
from harness.run.record import Turn
from harness.suite.model import Suite

CaseRepeat = tuple[str, int]  # a case's id, and which repeat
_Conversation = tuple[CaseRepeat, list[Turn]]

# With several turns, a crash loses the first turns of at most this many cases.
_GROUP = 16


def all_jobs(suite: Suite) -> Iterator[CaseRepeat]:
    return ((case, repeat) for case in suite.cases.ids for repeat in range(suite.settings.repeats))


def converse(suite: Suite, backend: Backend, jobs: Iterable[CaseRepeat]) -> Iterator[_Conversation]:
    fresh: Iterator[_Conversation] = ((job, []) for job in jobs)
    if len(suite.step_schemas) == 1:
        yield from _next_turn(suite, backend, fresh)
        return
    while group := list(islice(fresh, _GROUP)):
        for _ in suite.step_schemas[1:]:
            group = list(_next_turn(suite, backend, group))
        yield from _next_turn(suite, backend, group)


def _next_turn(
    suite: Suite, backend: Backend, conversations: Iterable[_Conversation]
) -> Iterator[_Conversation]:
    waiting: dict[int, tuple[CaseRepeat, list[Turn], Request]] = {}
    positions = count()

    def ask(conversation: _Conversation) -> Request:
        (case, repeat), turns = conversation
        request = suite.request(suite.cases[case], repeat, [t.generation.text for t in turns])
        waiting[next(positions)] = (case, repeat), turns, request
        return request

    requests = map(ask, conversations)
    for position, generation in backend.generate(requests):
        job, turns, request = waiting.pop(position)
        yield job, [*turns, Turn(request=request, generation=generation)]
    if waiting or any(requests):
        raise InfrastructureError("The runtime stopped without answering every case.")
