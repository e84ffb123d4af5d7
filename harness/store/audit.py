"""Hold stored records against their suite. Both verifying and resuming go through this."""

from collections.abc import Iterator
from typing import Any

from harness.digest import digest_of
from harness.documents import brief
from harness.errors import Finding
from harness.generation import Request
from harness.grading.grader import Grade, Grader
from harness.store.models import Record, RunInfo, record_name
from harness.suite.model import Suite


class RecordAudit:
    def __init__(self, suite: Suite, info: RunInfo) -> None:
        self._suite = suite
        self._info = info
        self._grader = Grader(suite)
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
        turns = record.turns
        if len(turns) != len(suite.step_schemas):
            counts = str(len(suite.step_schemas)), str(len(turns))
            yield Finding(where, "it has the wrong number of turns", *counts)
            return
        case = suite.cases[record.case]
        answers = [turn.generation.text for turn in turns]
        for step, turn in enumerate(turns):
            rebuilt = suite.request(case, record.repeat, answers[:step])
            yield from _request_findings(where, rebuilt, turn.request)
        if record.grade is not None:
            regraded = self._grader.grade(case, record.generations)
            yield from self._grade_findings(where, regraded, record.grade)
        elif self._info.status == "complete":
            yield Finding(where, "it has no grade")

    def missing(self) -> Iterator[Finding]:
        for case_id in self._suite.cases.ids:
            for repeat in range(self._suite.settings.repeats):
                if (case_id, repeat) not in self.seen:
                    where = f"records.jsonl, {record_name(case_id, repeat)}"
                    yield Finding(where, "a dropped record: it is missing")

    def _grade_findings(self, where: str, regraded: Grade, stored: Grade) -> Iterator[Finding]:
        want, have = regraded.plain(), stored.plain()
        if self._grader.lacks_rules and regraded.reason is None:
            # Take what rules.py added on trust; the built-in checks and the outcome must follow.
            checks = stored.checks | regraded.checks
            want = have | {"checks": checks, "outcome": regraded.outcome}
            if not all(checks.get(name) for name in self._suite.config.grading.score):
                want["outcome"] = "wrong"
        yield from value_findings(where, "the grade does not follow from the output", want, have)


def value_findings(
    where: str, problem: str, expected: Any, observed: Any, path: str = ""
) -> Iterator[Finding]:
    """One finding for each key at which two JSON values differ."""
    if isinstance(expected, dict) and isinstance(observed, dict):
        for key in expected | observed:
            inner = f"{path}.{key}" if path else key
            if key in expected and key in observed:
                yield from value_findings(where, problem, expected[key], observed[key], inner)
            else:
                values = (brief(v[key]) if key in v else "nothing" for v in (expected, observed))
                yield Finding(where, f"{problem}: {inner}", next(values), next(values))
    elif expected != observed or isinstance(expected, bool) != isinstance(observed, bool):
        problem = f"{problem}: {path}" if path else problem
        yield Finding(where, problem, brief(expected), brief(observed))


def _request_findings(where: str, rebuilt: Request, stored: Request) -> Iterator[Finding]:
    # Compared as text, because key order reaches the model and == does not see it.
    if rebuilt.model_dump_json() == stored.model_dump_json():
        return
    want, have = rebuilt.plain(), stored.plain()
    for key, name in (("messages", "prompt"), ("answer_schema", "schema")):
        ours, theirs = (digest_of(side.pop(key, None), ordered=True) for side in (want, have))
        if ours != theirs:
            yield Finding(where, f"the request's {name} is not the suite's", ours, theirs)
    yield from value_findings(where, "a setting is not the suite's", want, have)
