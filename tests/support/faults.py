"""A backend that fails on cue."""

import json

from harness.base.errors import InfrastructureError
from harness.base.generation import Generation, Identity, Preflight, PromptSize
from tests.support.commands import CASES

ANSWERS = {case["input"]: json.dumps(case["expected"]) for case in CASES} | {"7 - 5": "no idea"}


class FaultyBackend:
    """Answers the `sums` suite with one mistake, and raises `fault` after `after` answers."""

    context_limit = 8192

    def __init__(self, after=None, fault=None, **identity):
        self.identity = Identity(**{"model": "m", "runtime": "faulty", "weights": "w1"} | identity)
        self.after = after
        self.fault = fault or InfrastructureError("The runtime died.")
        self.asked = []

    def measure(self, request):
        return PromptSize(len(request.messages[-1].content))

    def prepare(self, samples):
        return Preflight()

    def generate(self, requests):
        for position, request in enumerate(requests):
            if len(self.asked) == self.after:
                raise self.fault
            self.asked.append(request)
            text = ANSWERS.get(request.messages[-1].content, "{}")
            yield position, Generation(text=text, finish="stop")

    def confirm(self):
        pass

    def close(self):
        pass
