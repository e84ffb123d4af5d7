"""Hold stored records against their suite. Both verifying and resuming go through this."""

from collections.abc import Iterator

from harness.base.documents import value_findings
from harness.base.errors import Finding
from harness.base.generation import Generation, Request
from harness.base.grade import Grade
from harness.core.digest import digest_of
from harness.core.strict_json import brief
from harness.run.caps import as_first_asked, with_more_room
from harness.run.info import WHOLE, RunInfo
from harness.run.record import Record, record_name
from harness.suite.model import Suite


class RecordAudit:
    def __init__(self, suite: Suite, info: RunInfo) -> None:
        self._suite, self._info, self._grader = suite, info, suite.grader
        self.seen: set[tuple[str, int]] = set()

    def check(self, record: Record, place: str) -> Iterator[Finding]:
        """Rebuild the record's requests and regrade its raw text."""
        suite, where = self._suite, f"{place}, {record.name}"
        if record.case not in suite.cases or record.repeat >= suite.settings.repeats:
            yield Finding(where, "a foreign record: the manifest has no such case")
            return
        if (record.case, record.repeat) in self.seen:
            yield Finding(where, "a doubled record")
        self.seen.add((record.case, record.repeat))
        if record.run != self._info.id:
            yield Finding(where, "a foreign record: it is another run's", self._info.id, record.run)
        if (digest := record.content_digest()) != record.digest:
            yield Finding(where, "the output was edited", record.digest, digest)
        yield from self._reuse_findings(where, record)
        turns = record.turns
        if len(turns) != len(suite.step_schemas):
            counts = str(len(suite.step_schemas)), str(len(turns))
            yield Finding(where, "it has the wrong number of turns", *counts)
            return
        case = suite.cases[record.case]
        answers = [turn.generation.text for turn in turns]
        settings = suite.settings
        asks_again = settings.uncapped and self._info.origin == "harness"
        for step, turn in enumerate(turns):
            rebuilt = suite.request(case, record.repeat, answers[:step])
            yield from _request_findings(where, rebuilt, as_first_asked(turn.request, settings))
            if asks_again and not record.reused and with_more_room(turn.request, turn.generation):
                yield Finding(where, "it was left cut off, though the suite has no cap")
            yield from _token_findings(where, turn.generation)
        if record.grade is not None:
            regraded = self._grader.grade(case, record.generations)
            yield from self._grade_findings(where, regraded, record.grade)
        elif self._info.status in WHOLE:
            yield Finding(where, "it has no grade")

    def missing(self) -> Iterator[Finding]:
        for case_id in self._suite.cases.ids:
            for repeat in range(self._suite.settings.repeats):
                if (case_id, repeat) not in self.seen:
                    where = f"records.jsonl, {record_name(case_id, repeat)}"
                    yield Finding(where, "a dropped record: it is missing")

    def _reuse_findings(self, where: str, record: Record) -> Iterator[Finding]:
        if not (first := record.reused):
            return
        if (digest := record.original_digest()) != first.digest:
            problem = f"the output is not the one that it reuses from the run {first.run}"
            yield Finding(where, problem, first.digest, digest)
        if all(earlier.run != first.run for earlier in self._info.reuse or ()):
            yield Finding(where, f"it reuses the run {first.run}, which run.json does not list")

    def _grade_findings(self, where: str, regraded: Grade, stored: Grade) -> Iterator[Finding]:
        want, have = regraded.plain(), stored.plain()
        if self._suite.lacks_rules and regraded.reason is None:
            # Take what rules.py added on trust; the built-in checks and the outcome must follow.
            checks = stored.checks | regraded.checks
            measures = stored.measures | regraded.measures
            want = have | {"checks": checks, "measures": measures, "outcome": regraded.outcome}
            if not all(checks.get(name) for name in self._suite.config.grading.score):
                want["outcome"] = "wrong"
        yield from value_findings(where, "the grade does not follow from the output", want, have)


def _token_findings(where: str, generation: Generation) -> Iterator[Finding]:
    """What is stored for each token needs the tokens, and all of it must count as many."""
    tokens, scores = generation.tokens, (generation.logprobs, generation.margins)
    counts = [None if tokens is None else len(tokens), generation.output_tokens]
    counts += [len(values) for values in scores if values is not None]
    if (tokens is not None or any(scores)) and len(set(counts)) > 1:
        problem = "its tokens, output_tokens, logprobs and margins disagree in number"
        yield Finding(where, problem, observed=brief(counts))
    if tokens is not None and generation.tool_calls:
        yield Finding(where, "it has parsed calls, though its tokens say that its text is raw")
    if min(tokens or [0]) < 0:
        yield Finding(where, "a token's id is negative")


def _request_findings(where: str, rebuilt: Request, stored: Request) -> Iterator[Finding]:
    # Compared as text, because key order reaches the model and == does not see it.
    if rebuilt.model_dump_json() == stored.model_dump_json():
        return
    want, have = rebuilt.plain(), stored.plain()
    for key, name in (
        ("messages", "prompt"),
        ("answer_schema", "schema"),
        ("tools", "list of tools"),
    ):
        ours, theirs = (digest_of(side.pop(key, None), ordered=True) for side in (want, have))
        if ours != theirs:
            yield Finding(where, f"the request's {name} is not the suite's", ours, theirs)
    yield from value_findings(where, "a setting is not the suite's", want, have)
