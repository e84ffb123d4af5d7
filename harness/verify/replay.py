"""Regenerate a run's answers: the only check that shows that these weights wrote the text."""

import random
from collections.abc import Iterator
from itertools import count, zip_longest

from harness.documents import brief
from harness.errors import Finding
from harness.generation import Backend, Generation, Request
from harness.runner.preflight import preflight
from harness.store.audit import value_findings
from harness.store.reader import StoredRun
from harness.verify.result import Verification


def replay(run: StoredRun, backend: Backend, result: Verification, sample: int | None) -> None:
    """Add to `result` what replaying all records, or `sample` of them, shows."""
    was, now = run.info.identity, backend.identity
    if was.weights and now.weights and was.weights != now.weights:
        problem = f"{now.model} does not have the run's weights, so it cannot replay it"
        result.findings.append(Finding("replay", problem, was.weights, now.weights))
        return
    changes = list(value_findings("environment", "it differs", was.plain(), now.plain()))
    changes = [change for change in changes if not change.problem.endswith(": model")]
    preflight(run.suite, backend)

    total = sum(1 for _ in run.lines())
    # Drawn afresh each time: a fixed sample would tell a forger which records are safe to edit.
    chosen = set(random.SystemRandom().sample(range(total), min(sample or total, total)))
    waiting: dict[int, tuple[str, Generation]] = {}
    positions = count()

    def requests() -> Iterator[Request]:
        for number, record in enumerate(run.records()):
            for turn in record.turns if number in chosen else ():
                waiting[next(positions)] = record.name, turn.generation
                yield turn.request

    differing = set()
    for position, fresh in backend.generate(requests()):
        name, stored = waiting.pop(position)
        if finding := _difference(f"replay, {name}", stored, fresh, same_environment=not changes):
            result.findings.append(finding)
            differing.add(name)
    backend.confirm()

    result.replay = {"replayed": len(chosen), "repeated": len(chosen) - len(differing)}
    result.notes.append(f"replay: {result.replay['repeated']} of {len(chosen)} records repeated")
    if differing:
        result.notes += map(str, changes)
        if not changes:
            result.notes.append("nothing that was recorded about the environment differs")
        if "path" not in run.info.preflight.execution:
            result.notes.append("a server need not repeat itself, so this alone shows no edit")


def _difference(
    where: str, stored: Generation, fresh: Generation, *, same_environment: bool
) -> Finding | None:
    texts = [(generation.thinking or "") + generation.text for generation in (stored, fresh)]
    token = None
    if stored.tokens is not None and fresh.tokens is not None:
        token = _first_difference(stored.tokens, fresh.tokens)
    character = _first_difference(texts[0], texts[1])
    if character is not None or token is not None:
        start = character or 0
        problem = f"the text differs from character {start}" if character is not None else ""
        if token is not None:
            problem = f"{problem or 'the text is the same'}; {_choice(stored, fresh, token)}"
        return Finding(where, problem, brief(texts[0][start:], 50), brief(texts[1][start:], 50))
    if stored.finish not in (fresh.finish, "unknown"):
        return Finding(where, "it ended for another reason", stored.finish, fresh.finish)
    # Another processor or build rounds differently, and still may choose the same tokens.
    if same_environment and stored.logprobs and fresh.logprobs:
        token = _first_difference(stored.logprobs, fresh.logprobs)
        if token is not None:
            return Finding(where, f"the text repeats, but token {token}'s log-probability differs")
    return None


def _choice(stored: Generation, fresh: Generation, token: int) -> str:
    sides = []
    for name, generation in (("recorded", stored), ("replayed", fresh)):
        tokens, margins = generation.tokens or [], generation.margins or []
        side = f"{name} id {tokens[token]}" if token < len(tokens) else f"{name} text ends"
        if token < len(margins):
            side += f", ahead of the next choice by {margins[token]:.4f}"
        sides.append(side)
    return f"the first differing token is number {token}: {'; '.join(sides)}"


def _first_difference(
    one: str | list[int] | list[float], other: str | list[int] | list[float]
) -> int | None:
    return next((n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b), None)
