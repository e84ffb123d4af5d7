import itertools
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks.workloads import WORKLOADS
from harness.backends.llama.binding.context import Context
from harness.backends.llama.schedule import stake
from harness.base.limits import MIB
from tests.backends.llama.tiny import opened

PEAK = """
import sys
from tests.backends.llama.tiny import ask, opened

backend = opened(sys.argv[1], memory=int(sys.argv[2]))
settings = {"max_tokens": 900, "answer_schema": {"const": 1}}
assert len(list(backend.generate(ask(f"Say {n}.", "Reply.", **settings) for n in range(20)))) == 20
"""
# A process's peak counts that of its parent, so the parent must be a small one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def test_peak_memory_stays_within_a_budget_that_binds(gguf, pytestconfig):
    budget = 470 * MIB  # without one, these requests take about 490 MiB
    python = [sys.executable, "-c"]
    command = [*python, LAUNCHER, *python, PEAK, str(gguf("Q4_0")), str(budget)]
    child = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, check=True)
    assert budget / 3 < int(child.stdout) <= budget


@pytest.mark.slow
def test_answers_arrive_throughout_the_work_of_a_suite(gguf, monkeypatch):
    monkeypatch.setattr(stake, "SPARE_SECONDS", 0)  # as with a model that takes far longer
    evaluate, rows = Context._evaluate, []

    def counted(*arguments, **options):
        rows.append(evaluate(*arguments, **options))
        return rows[-1]

    with closing(opened(gguf("Q8_0"))) as backend:
        backend.prepare([])
        monkeypatch.setattr(Context, "_evaluate", counted)
        arrivals = [sum(rows) for _ in backend.generate(WORKLOADS["payments"]())]
    shares = [arrival / sum(rows) for arrival in arrivals]
    assert shares[0] < 0.45
    assert sum(share <= 0.6 for share in shares) >= len(shares) / 3
    assert max(b - a for a, b in itertools.pairwise(shares)) < 0.25


def test_an_unnamed_pre_tokenizer_is_warned_of(gguf, tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(gguf("Q4_0").read_bytes().replace(b"ggml.pre", b"ggml.prx", 1))
    with closing(opened(gguf("Q4_0"))) as named, closing(opened(path)) as unnamed:
        assert named.prepare([]).warnings == []
        [warning] = unnamed.prepare([]).warnings
    assert "tokenizer.ggml.pre" in warning
