"""Decide which case each imported conversation answers.

The prompt decides. A name only chooses among cases that have the same prompt, so no answer is
ever attached to a case that was not asked.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from harness.base.errors import BadInput, Finding
from harness.base.generation import Message
from harness.core.digest import digest_of
from harness.core.strict_json import JsonError, brief, check_value, dumps
from harness.exchange.transcripts import Log, Transcript
from harness.runner.turns import CaseRepeat
from harness.suite.model import Suite

_Line = tuple[str, dict[str, Any]]  # a place, and a line of a responses file

_FAILED, _STRAY = "failed", "matching no case"
_FOLDED = "The instructions were sent inside the user message, not as a system message."
_IN_ORDER = "Answers to a prompt that several cases share were given to them in the file's order."
_NO_CALLS = "The file keeps no tool calls, so only the tools' results were compared."
_OTHER_PROMPTS = (
    "Name the suite, params and cases that were asked. To grade answers to other prompts, "
    "use `harness grade --responses`."
)


class _Answer(NamedTuple):
    place: str
    cases: list[str]  # those that it may be for
    named: bool
    repeat: int | None
    row: dict[str, Any]


class Matcher:
    """Collects the logs of one attempt. Call `rows` before reading `warnings`."""

    def __init__(self, suite: Suite) -> None:
        self.models: set[str] = set()
        self._suite = suite
        self._warnings: list[str] = []
        self._seen: set[str] = set()
        self._answers: list[_Answer] = []
        self._left_out: dict[str, list[Finding]] = defaultdict(list)
        self._faults: list[Finding] = []
        self._indexes: dict[bool, dict[str, list[str]]] = {}

    @property
    def warnings(self) -> list[str]:
        counted = [
            f"Left out {len(found)} of the conversations as {why}. The first is {found[0]}."
            for why, found in self._left_out.items()
        ]
        return [*dict.fromkeys(self._warnings), *counted]

    def add(self, log: Log) -> None:
        self._warnings += log.warnings
        for transcript in log.transcripts:
            if transcript.uid in self._seen:
                continue
            if transcript.uid:
                self._seen.add(transcript.uid)
            if transcript.failure:
                self._left_out[_FAILED].append(Finding(transcript.place, transcript.failure))
            elif not self._match(transcript, log.keeps_tool_calls):
                continue  # such as a judge's conversation, which is another model's
            if transcript.model:
                self.models.add(transcript.model)

    def rows(self) -> list[_Line]:
        if len(self.models) > 1:
            raise BadInput(
                f"The files hold answers of several models: {', '.join(sorted(self.models))}. "
                "A run is one model's, so import each model's files apart."
            )
        if not (self._faults or self._answers or _FAILED in self._left_out):
            strays = self._left_out[_STRAY]
            if not strays:
                raise BadInput("The files hold no conversation with a model.")
            self._faults = strays[:3]
        if self._faults:
            what = f"The prompts are not those of {self._suite.name}"
            raise BadInput.over(self._faults, what, _OTHER_PROMPTS, 5)
        return list(self._assigned())

    def _match(self, transcript: Transcript, calls: bool) -> bool:
        suite, place, name = self._suite, transcript.place, transcript.name
        try:
            check_value([[m.plain() for m in transcript.messages], transcript.details])
        except JsonError as error:
            raise BadInput(f"{place} cannot be stored: {error}.") from None
        messages, notes = transcript.messages, list[str]()
        if suite.has_system_message:
            messages, notes = _unfolded(messages, suite.instructions)
        turns = len(suite.step_schemas)
        answers = [message.content for message in messages[1 - 2 * turns :: 2]]
        prompt = _prompt(messages[:-1], turns, calls)
        candidates = self._index(calls).get(digest_of(prompt), [])
        if not candidates:
            case = name if name in suite.cases else suite.cases.ids[0]
            finding = _difference(place, case, self._prompt_of(case, calls), prompt)
            (self._faults if name == case else self._left_out[_STRAY]).append(finding)
            return False
        if not calls and any(message.role == "tool" for message in messages):
            notes.append(_NO_CALLS)
        self._warnings += [*notes, *transcript.warnings]
        row = {"text": answers[-1], "earlier": answers[:-1], **transcript.details}
        named = name in candidates
        cases = [name] if named else candidates
        self._answers.append(_Answer(place, cases, named, transcript.repeat, row))
        return True

    def _assigned(self) -> Iterator[_Line]:
        """Named answers first. Each goes to the first of its cases that still lacks one."""
        repeats = range(self._suite.settings.repeats)
        named = {answer.cases[0] for answer in self._answers if answer.named}
        taken: set[CaseRepeat] = set()
        free: dict[tuple[str, bool, int | None], Iterator[CaseRepeat]] = {}
        for answer in sorted(self._answers, key=lambda answer: not answer.named):
            cases, repeat = answer.cases, answer.repeat
            jobs = _jobs(cases, repeats if repeat is None else [repeat])
            jobs = free.setdefault((cases[0], answer.named, repeat), jobs)
            if job := next((job for job in jobs if job not in taken), None):
                taken.add(job)
                if len(cases) > 1:
                    self._warnings.append(_IN_ORDER)
                yield answer.place, answer.row | {"case": job[0], "repeat": job[1]}
            elif not answer.named and named.issuperset(cases):
                problem = f"case {cases[0]} has its prompt, but was answered under its own id"
                self._left_out[_STRAY].append(Finding(answer.place, problem))
            else:
                raise BadInput(
                    f"{answer.place} is one answer too many to the prompt of case {cases[0]}, and "
                    "no answer is picked over another. Import one attempt, or "
                    "`settings={'repeats': N}`."
                )

    def _index(self, calls: bool) -> dict[str, list[str]]:
        if calls not in self._indexes:
            index = self._indexes[calls] = defaultdict(list)
            for case in self._suite.cases.ids:
                index[digest_of(self._prompt_of(case, calls))].append(case)
        return self._indexes[calls]

    def _prompt_of(self, case: str, calls: bool) -> list[str]:
        turns = len(self._suite.step_schemas)
        messages = self._suite.messages(self._suite.cases[case], [""] * (turns - 1))
        return _prompt(messages, turns, calls)


def _jobs(cases: list[str], repeats: Iterable[int]) -> Iterator[CaseRepeat]:
    return ((case, repeat) for repeat in repeats for case in cases)


def _prompt(messages: list[Message], turns: int, calls: bool) -> list[str]:
    """A line for each message, without the model's own answers to the earlier turns."""
    answers = range(len(messages) - 2 * (turns - 1), len(messages), 2)
    lines = []
    for number, message in enumerate(messages):
        content = message.content.strip() if message.role == "system" else message.content
        made = [dumps([call.name, call.arguments]) for call in message.tool_calls or () if calls]
        lines.append(f"{message.role}{''.join(made)}: {'' if number in answers else content}")
    return lines


def _unfolded(messages: list[Message], instructions: str) -> tuple[list[Message], list[str]]:
    """Hand-written tasks often send instructions and input as one message."""
    first = messages[0]
    if first.role != "user" or not first.content.startswith(instructions + "\n"):
        return messages, []
    rest = first.content.removeprefix(instructions).lstrip("\n")
    opening = [Message(role="system", content=instructions), Message(role="user", content=rest)]
    return [*opening, *messages[1:]], [_FOLDED]


def _difference(place: str, case: str, expected: list[str], observed: list[str]) -> Finding:
    problem = f"its prompt is not that of case {case}"
    for number, lines in enumerate(zip(expected, observed, strict=False), 1):
        if lines[0] != lines[1]:
            same = takewhile(lambda pair: pair[0] == pair[1], zip(*lines, strict=False))
            start = max(0, sum(1 for _ in same) - 20)
            want, have = (brief(line[start:], 70) for line in lines)
            return Finding(place, f"{problem} in message {number}", want, have)
    return Finding(place, problem, f"{len(expected)} messages", str(len(observed)))
