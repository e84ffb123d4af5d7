"""Put cases to a backend, one turn or several, and hand back each finished conversation."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import Backend, Generation, Request, Settings
from harness.run.caps import loops, was_cut, with_more_room
from harness.run.record import Turn
from harness.suite.model import Suite

CaseRepeat = tuple[str, int]  # a case's id, and which repeat
_Conversation = tuple[CaseRepeat, list[Turn]]
_Asked = tuple[_Conversation, Request]

# With several turns, a crash loses the first turns of at most this many cases.
_GROUP = 16


class NoRoom(BadInput):
    """Under these settings the run can never have a score, so it is no use to resume it."""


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
    def asked(conversation: _Conversation) -> _Asked:
        (case, repeat), turns = conversation
        answers = [turn.generation.text for turn in turns]
        return conversation, suite.request(suite.cases[case], repeat, answers)

    return _answered(suite, backend, map(asked, conversations))


def _answered(suite: Suite, backend: Backend, asked: Iterator[_Asked]) -> Iterator[_Conversation]:
    """Where the suite has no cap, an answer that is cut off is asked for again with more room."""
    again: list[_Asked] = []

    def until_enough_are_cut() -> Iterator[_Asked]:
        while len(again) < _GROUP and (each := next(asked, None)):
            yield each

    for first in asked:
        fed = chain([first], until_enough_are_cut())
        for ((job, turns), request), generation in _generated(backend, fed):
            if suite.settings.uncapped and (more := with_more_room(request, generation)):
                again.append(((job, turns), more))
                continue
            if suite.settings.uncapped and was_cut(request, generation):
                _require_chosen_end(job[0], request, generation)
            yield job, [*turns, Turn(request=request, generation=generation)]
        yield from _answered(suite, backend, iter(again))
        again.clear()


def _generated(backend: Backend, asked: Iterator[_Asked]) -> Iterator[tuple[_Asked, Generation]]:
    waiting: dict[int, _Asked] = {}

    def ask(position: int, each: _Asked) -> Request:
        waiting[position] = each
        return each[1]

    requests = map(ask, count(), asked)
    for position, generation in backend.generate(requests):
        yield waiting.pop(position), generation
    if waiting or any(requests):
        raise InfrastructureError("The runtime stopped without answering every case.")


def _require_chosen_end(case: str, request: Request, generation: Generation) -> None:
    """An answer that fills the context has failed only if it loops, or somebody chose that size."""
    if request.context == Settings().context and not loops(generation):
        raise NoRoom(
            f"The answer to case {case} was still going on at the end of the context, after "
            f"{request.max_tokens:,} tokens. Give it room with "
            f"`settings={{'context': {4 * request.context}}}`, or let such answers fail with "
            f"`settings={{'max_tokens': {request.max_tokens // 2}}}`."
        )
