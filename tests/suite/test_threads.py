"""One loaded suite, used from several threads at once."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import api
from harness.base import limits
from harness.base.generation import Generation
from tests.support.commands import write_suite
from tests.support.scores import sums

RULES = "def assess(case, answer):\n    return {'measures': {'n': sum(range(answer['total']))}}\n"
PROMPT = "{% for letter in input %}{{ letter }}{% endfor %}"


@pytest.fixture
def restless():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("restless")
@pytest.mark.parametrize("on_disk", [False, True])
def test_each_thread_gets_the_right_cases_prompts_and_grades(tmp_path, monkeypatch, on_disk):
    monkeypatch.setattr(limits, "PROMPT_CHARS", 130)  # enough for one prompt, and not for two
    suite = api.load_suite(write_suite(tmp_path, sums(300), rules=RULES, prompt=PROMPT))
    if on_disk:
        suite.cases._file.rollover()
    grader, stdout = suite.grader, sys.stdout

    def work(_):
        answer = [Generation(text='{"total": 99, "even": false}', finish="stop")]
        return [(case, suite.request(case), grader.grade(case, answer)) for case in suite.cases]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [work(0)] * 4
    assert sys.stdout is stdout
