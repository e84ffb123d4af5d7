"""Small suites and runs for the tests of grading, and a runtime that scores texts on cue."""

import json
from dataclasses import replace

from harness import api
from harness.base.generation import Generation, Identity, Preflight, Scored
from harness.core.replies import as_reply
from harness.core.standalone import as_question, standalone_grader
from harness.runner.attempt import Attempt, run_attempt
from harness.suite.manifest import freeze
from tests.support.commands import write_suite

LIKELIHOOD = '[settings]\nmethod = "likelihood"\nchat = false\n'
PERPLEXITY = '[settings]\nmethod = "perplexity"\nchat = false\n'
QUESTIONS = [
    {"id": "pet", "input": "It purrs:", "choices": ["dog", "a small cat"], "expected": 1},
    {"id": "sky", "input": "The sky is", "choices": ["blue", "tin", "up"], "expected": "blue"},
    {"id": "two", "input": "One more than one:", "choices": ["six", "two"], "expected": 1},
]
# acc picks dog, blue and six (a tie); acc_norm picks a small cat, blue and six.
LOGPROBS = {"dog": -3.0, "a small cat": -5.5, "blue": -1.0, "tin": -9.0, "six": -2.0, "two": -2.0}
TEXTS = [{"id": "a", "input": "Rain fell all day."}, {"id": "b", "input": "Até já"}]


def grade(answer, expected, schema=None, *, finish="stop", case=None, **grading):
    """The grade of one answer, on which verify.py must agree. No schema is free text."""
    row = {"id": "x", "input": "?", "expected": expected} | (case or {})
    suite = api.build_suite("s", "Answer.", [row], answer=schema, grading=grading)
    return graded_alike(suite, "x", answer if schema is None else json.dumps(answer), finish)


def graded_alike(suite, case_id, text, finish="stop"):
    return assert_alike(suite, suite.cases[case_id], [{"text": text, "finish": finish}])


def assert_alike(suite, case, turns):
    """The harness's grade, which the grader must also give with no library, as in verify.py."""
    ours = suite.grader.grade(case, [Generation(**turn) for turn in turns])
    config = suite.config.model_dump(exclude_defaults=True)
    alone = standalone_grader(config, suite.schema, suite.quirks, suite.language_tables)
    alone = replace(alone, nested=lambda _: [name for name in ours.checks if "." in name])
    theirs = alone.grade(as_question(case.plain()), list(map(as_reply, turns)))
    assert theirs | {"reason": None} == ours.model_dump() | {"reason": None}
    return ours


class ScoringBackend:
    """Gives each choice its log-probability in LOGPROBS, and a text half a nat a character."""

    context_limit = None
    identity = Identity(model="scorer", runtime="scripted", weights="w1")

    def measure(self, request):
        return None

    def prepare(self, samples):
        return Preflight()

    def generate(self, requests):
        for position, request in enumerate(requests):
            text = request.messages[-1].content
            scored = [Scored(logprob=-len(text) / 2, tokens=len(text.split()) + 1)]
            if request.choices:
                nats = (LOGPROBS.get(choice.strip(), -20.0) for choice in request.choices)
                scored = [Scored(logprob=logprob, tokens=1) for logprob in nats]
            yield position, Generation(text="", finish="stop", choices=scored)

    def confirm(self):
        pass


def scored_run(folder, cases=QUESTIONS, toml=LIKELIHOOD, **shape):
    suite = api.load_suite(write_suite(folder / "suite", cases, None, toml), **shape)
    return run_attempt(Attempt(suite, freeze(suite), folder / "run"), ScoringBackend())
