"""Regenerate a run's answers: the only check that shows that these weights wrote the text.

Every `Replayed` field is compared. One that differs is a finding, unless an honest run could differ
there too; then it stays on trust. Where that excuse rests on what the run says of its runtime or
its versions, which is itself on trust, the result is only partial.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import count, zip_longest

from harness import __version__
from harness.base.documents import value_findings
from harness.base.errors import BadInput, Finding
from harness.base.generation import (
    IN_PROCESS,
    Arithmetic,
    Backend,
    Generation,
    Identity,
    Preflight,
    Request,
    Retracing,
)
from harness.base.stored import Basis, Stored
from harness.core.strict_json import brief
from harness.legacy.identity import as_recorded
from harness.run.folder import Run
from harness.run.record import Record
from harness.runner.preflight import preflight
from harness.suite.model import Suite
from harness.verify.causes import OF_THE_WEIGHTS, Cause, causes, explanations
from harness.verify.result import Verification
from harness.verify.rounding import audit
from harness.weights.levels import LEVELS

Opener = Callable[[Identity, Arithmetic | None], AbstractContextManager[Backend]]

ROUNDED_ONLY = "That the answers repeat: they are only within rounding. See `allow_rounding=True`."
OTHER_SETUP = (
    "Only another runtime or version could explain that, and those are the run's own word. "
    "See `allow_rounding=True`."
)

_ANSWER = {"thinking", "text", "finish", "tokens", "choices", "tool_calls"}
_OF_THE_FILE = {"weights", "weights_bytes", "quantization"}
_ROUNDED = {"logprobs", "margins"}  # other arithmetic may still choose the same tokens
_PACKAGING = 2**16  # bytes: Ollama counts a template and a licence in with the weights


def replay_run(
    result: Verification, opener: Opener, sample: int | None, *, named: bool, allow_rounding: bool
) -> None:
    """Add what replaying all records, or `sample` of them, shows. `named`: a model was given."""
    try:
        run = Run(result.path)
        if not (run.suite and (total := sum(1 for _ in run.records()))):
            return
        if result.findings and not all(_asks_its_case(run.suite, r) for r in run.records()):
            result.notes.append("It was not replayed: its requests are not those of its suite.")
            return
    except BadInput:
        return  # what cannot be read is already a finding
    if run.info.origin == "elsewhere" and not named:
        result.unchecked.append("The replay: the text came from elsewhere. Give `model=`.")
        return
    was = run.info.identity
    # Drawn afresh each time: a fixed sample would tell a forger which records are safe to edit.
    chosen = set(random.SystemRandom().sample(range(total), min(sample or total, total)))

    def records() -> Iterator[Record]:
        return (record for number, record in enumerate(run.records()) if number in chosen)

    with opener(was, was.arithmetic) as backend:
        now, auditable = as_recorded(backend.identity, was), isinstance(backend, Retracing)
        if was.weights and now.weights and was.weights != now.weights:
            problem = f"{now.model} does not have the run's weights, so it cannot replay it"
            result.findings.append(Finding("replay", problem, was.weights, now.weights))
            if now.model == was.model and was.runtime == IN_PROCESS:  # they may have been made here
                result.notes += explanations(OF_THE_WEIGHTS, run.info, now)
            result.replay = {"replayed": 0, "repeated": 0, "verdict": "failed"}
            return
        whole = len(chosen) == total
        differences, at_work, excused = _replay(run, backend, result, records(), whole=whole)
    result.unchecked += unknown_arithmetic(was, now)
    result.notes += excused
    if excused and not (differences or allow_rounding):
        result.unchecked.append(f"What the notes say did not repeat. {OTHER_SETUP}")
    if was.model != now.model and now.weights:
        result.notes.append(f"It calls its model {was.model}; the replay used {now.model}.")
    result.replay = {"replayed": len(chosen), "repeated": len(chosen) - len(differences)}
    result.mention([f"replay: {result.replay['repeated']} of {len(chosen)} records repeated"])
    result.mention(map(str, environment_changes(was, now)))

    verdict = "identical"
    if differences and same_arithmetic(was, now):
        result.findings += differences
        unexplained = "nothing that was recorded about the environment explains it"
        result.notes += list(explanations(at_work, run.info, now)) or [unexplained]
    elif differences and not (auditable and was.weights):
        result.findings += differences
        advice = "name its GGUF file with `model=`" if was.weights else "it must record its weights"
        result.notes.append(f"a server need not repeat itself; for an audit of the run, {advice}")
    elif differences:
        heard = audit(was, partial(opener, was), records)
        if against := list(heard.findings()):
            result.findings += differences + against
        result.notes.append(str(heard))
        result.replay["audit"], verdict = heard.figures(), "consistent"
        if not (against or allow_rounding):
            result.unchecked.append(ROUNDED_ONLY)
    result.replay["verdict"] = "failed" if result.findings else verdict
    result.mention([f"verdict: {result.replay['verdict']}"])


def _asks_its_case(suite: Suite, record: Record) -> bool:
    """No other request has been checked by anything, so none may reach a runtime."""
    if record.case not in suite.cases or len(record.turns) != len(suite.step_schemas):
        return False
    case, answers = suite.cases[record.case], [each.text for each in record.generations]
    return all(
        turn.request == suite.request(case, record.repeat, answers[:step])
        for step, turn in enumerate(record.turns)
    )


def _replay(
    run: Run, backend: Backend, result: Verification, records: Iterator[Record], *, whole: bool
) -> tuple[list[Finding], set[Cause], list[str]]:
    """The first difference in each record that did not repeat, and what had a say in them.

    Last, the differences that are excused only because the run says that it was made otherwise.
    """
    was, now = run.info.identity, as_recorded(backend.identity, run.info.identity)
    exact, changes = was.runtime == now.runtime == IN_PROCESS, environment_changes(was, now)
    _check_labels(was, now, result, exact=exact, same=not changes)
    # What an earlier release left out is no finding, but nothing shows that it was not removed.
    result.confirm("run.json", _repeated("identity", Identity, _unequal(was, backend.identity)))
    lost = _check_caveats(run, preflight(run.suite, backend), result, same=not changes)

    excused = set() if same_arithmetic(was, now) else _ROUNDED
    differences: dict[str, Finding] = {}
    unequal, waived, at_work = set[str](), set[str](), set[Cause]()
    for record, request, stored, fresh in _regenerated(records, backend):
        names = _unequal(stored, fresh)
        unequal |= names
        if stored.blocks is None:  # earlier releases kept none
            names -= {"blocks"}
        stated = {n for n in names if None not in (getattr(stored, n), getattr(fresh, n))}
        if not exact:  # servers count in their own ways, and some keep no tokens
            same_kind = stored.tokens and fresh.tokens and was.arithmetic == now.arithmetic
            names &= _ANSWER if same_kind else _ANSWER - {"tokens"}
            if "finish" in names and _finish_is_moot(run.suite, record, stored, fresh):
                names.remove("finish")
                stated.remove("finish")
        if exact or was.runtime != now.runtime:  # a server that the replay reached is no excuse
            waived |= stated - (names - excused)
        if names := names - excused:
            difference = _difference(f"replay, {record.name}", stored, fresh, names)
            differences.setdefault(record.name, difference)
            at_work |= causes(request, stored, fresh)
    if whole:
        result.confirm("records.jsonl", _repeated("generation", Generation, unequal))
    unlike = [f"replay: these did not repeat: {', '.join(sorted(waived))}"] if waived else []
    return list(differences.values()), at_work, [*unlike, *lost]


def unknown_arithmetic(was: Identity, now: Identity) -> list[str]:
    """No rounding is excused in portable arithmetic, whatever version of it a run names."""
    if was.arithmetic is now.arithmetic is Arithmetic.PORTABLE and not same_arithmetic(was, now):
        name = brief(was.build["arithmetic"])
        return [f"Its numbers: this release has no arithmetic {name}. Upgrade harness."]
    return []


def same_arithmetic(was: Identity, now: Identity) -> bool:
    """Whether every number must repeat. llama.cpp's arithmetic changes with its surroundings."""
    if was.arithmetic is Arithmetic.PORTABLE:
        return was.build["arithmetic"] == now.build.get("arithmetic")
    return was.runtime == IN_PROCESS and not environment_changes(was, now)


def environment_changes(was: Identity, now: Identity) -> list[Finding]:
    """What could make the same weights answer otherwise."""
    now, fixed = as_recorded(now, was), _OF_THE_FILE | {"model", "commit", "imatrix"}
    if was.runtime == now.runtime == IN_PROCESS:
        fixed |= {"chat_template"}  # it is read from the weights
    return list(value_findings("environment", "it differs", was.plain(fixed), now.plain(fixed)))


def _check_labels(
    was: Identity, now: Identity, result: Verification, *, exact: bool, same: bool
) -> None:
    """What the run says of its weights. A server may not know, or may put it in other words."""
    for name in sorted(_unequal(was, now) & {*_OF_THE_FILE, "chat_template"}):
        stated, true = getattr(was, name), getattr(now, name)
        problem = f"identity.{name} is not that of the weights"
        finding = Finding("run.json", problem, brief(true), brief(stated))
        if exact or (same and None not in (stated, true)):
            result.findings.append(finding)
        elif None in (stated, true) or name == "chat_template":  # the prompts are compared
            continue
        elif now.runtime == IN_PROCESS and _no_wording_explains(stated, true):
            result.findings.append(finding)
        elif not (name == "weights_bytes" and abs(stated - true) <= _PACKAGING):
            result.unchecked.append(f"Its label, which a server may word otherwise: {finding}")


def _no_wording_explains(stated: str | int, true: str | int) -> bool:
    """No server's model is smaller than its weights, and none names one level by another's name."""
    if isinstance(stated, int) and isinstance(true, int):
        return stated < true
    return stated in LEVELS and true in LEVELS


def _check_caveats(run: Run, fresh: Preflight, result: Verification, *, same: bool) -> list[str]:
    """A run may have more caveats than its replay, as that of concurrency, but none fewer.

    Returns those that it lacks where another runtime or release may have had other things to say.
    """
    stored, excused = run.info.preflight, []
    result.confirm("run.json", _repeated("preflight", Preflight, _unequal(stored, fresh)))
    if "prompt" in stored.unconfirmed and run.info.origin == "elsewhere":
        return []  # it is shown as confirming nothing, which says more than any runtime's caveat
    for name in ("unenforced", "unconfirmed", "warnings"):
        if lost := [line for line in getattr(fresh, name) if line not in getattr(stored, name)]:
            finding = Finding("run.json", f"preflight.{name} lacks {brief(lost, 300)}")
            if same and run.info.harness == __version__:
                result.findings.append(finding)
            else:
                excused.append(str(finding))
    return excused


def _regenerated(
    records: Iterator[Record], backend: Backend
) -> Iterator[tuple[Record, Request, Generation, Generation]]:
    """(record, request, stored, fresh) for each turn of the records."""
    waiting: dict[int, tuple[Record, Request, Generation]] = {}
    positions = count()

    def requests() -> Iterator[Request]:
        for record in records:
            for turn in record.turns:
                waiting[next(positions)] = record, turn.request, turn.generation
                yield turn.request

    for position, fresh in backend.generate(requests()):
        yield *waiting.pop(position), fresh
    backend.confirm()


def _replayed(model: type[Stored]) -> list[str]:
    return [name for name, basis in model.bases() if basis is Basis.REPLAYED]


def _unequal(stored: Stored, fresh: Stored) -> set[str]:
    return {n for n in _replayed(type(stored)) if getattr(stored, n) != getattr(fresh, n)}


def _repeated(part: str, model: type[Stored], unequal: set[str]) -> list[str]:
    return [f"{part}.{name}" for name in _replayed(model) if name not in unequal]


def _finish_is_moot(suite: Suite, record: Record, stored: Generation, fresh: Generation) -> bool:
    """Nobody recorded why the text ended, and knowing it would not change the score."""
    if stored.finish != "unknown" or record.case not in suite.cases:
        return False
    known = [fresh if turn is stored else turn for turn in record.generations]
    grades = (suite.grader.grade(suite.cases[record.case], g) for g in (record.generations, known))
    return len({grade.outcome == "correct" for grade in grades}) == 1


def _difference(where: str, stored: Generation, fresh: Generation, names: set[str]) -> Finding:
    """The first thing that did not repeat, of `names`."""
    if "choices" in names:
        pairs = enumerate(zip_longest(stored.choices or (), fresh.choices or ()))
        unequal = ((n, pair) for n, pair in pairs if pair[0] != pair[1])
        index, sides = next(unequal, (0, (None, None)))
        was, now = (brief(side and side.plain()) for side in sides)
        return Finding(where, f"its log-probability number {index} does not repeat", was, now)
    choice = ""
    if "tokens" in names and stored.tokens and fresh.tokens:
        choice = "; " + _choice(stored, fresh, _first_difference(stored.tokens, fresh.tokens))
    for name in ("thinking", "text"):
        if name in names:
            texts = getattr(stored, name) or "", getattr(fresh, name) or ""
            start = _first_difference(*texts)
            problem = f"the {name} differs from character {start}{choice}"
            return Finding(where, problem, brief(texts[0][start:], 50), brief(texts[1][start:], 50))
    if choice:
        return Finding(where, f"the text is the same{choice}")
    if "tool_calls" in names:
        calls = (brief(generation.plain().get("tool_calls")) for generation in (stored, fresh))
        return Finding(where, "its tool calls do not repeat", next(calls), next(calls))
    name = "finish" if "finish" in names else "tokens" if "tokens" in names else min(names)
    values = (brief(getattr(generation, name), 50) for generation in (stored, fresh))
    return Finding(where, f"the text repeats, but not its {name}", next(values), next(values))


def _choice(stored: Generation, fresh: Generation, token: int) -> str:
    sides = []
    for name, generation in (("recorded", stored), ("replayed", fresh)):
        tokens, margins = generation.tokens or [], generation.margins or []
        side = f"{name} id {tokens[token]}" if token < len(tokens) else f"{name} text ends"
        if token < len(margins):
            side += f", ahead of the next choice by {margins[token]:.4f}"
        sides.append(side)
    return f"the first differing token is number {token}: {'; '.join(sides)}"


def _first_difference(one: str | list[int], other: str | list[int]) -> int:
    return next((n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)
