"""The plain path: on a simulated cache that rounds by batch shape, and on real ones."""

import random
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.backends.llama.binding.context import Context
from harness.backends.llama.schedule.plain import CHUNK, PlainScheduler
from harness.backends.llama.schedule.scheduler import distinct_tokens
from tests.backends.llama.arithmetic.families import write_family
from tests.backends.llama.schedule.test_forking import ordered
from tests.backends.llama.schedule.test_scheduler import Job, SimulatedCache, family
from tests.backends.llama.tiny import answers, ask, opened

CELLS = 2048


class OneSequence(SimulatedCache):
    def __init__(self, reach, recurrent):
        super().__init__(CELLS, grain=1)
        self.reach, self.recurrent, self.restored = reach, recurrent, None

    def state(self):
        return dict(self.used)

    def restore(self, state):
        assert all(self.used[cell] == entry for cell, entry in state.items())
        self.restored = len(state)

    def drop(self, sequence, start=0):
        assert len(self.used) <= self.reach, "the window has wrapped round"
        assert not self.recurrent or self.restored == start, "a state cannot go back"
        self.restored = None
        super().drop(sequence, start)


def plain(cut=CHUNK, reach=CELLS, recurrent=False):
    cache = OneSequence(reach, recurrent)
    return cache, PlainScheduler(cache, cut, reach, recurrent)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([0, 300, CELLS]), st.booleans())
def test_a_job_sees_the_same_logits_whatever_came_before(seed, reach, recurrent):
    rng = random.Random(seed)
    jobs = [Job(prompt, rng.randint(1, 9)) for prompt in family(rng, rng.randint(1, 8))]
    _, scheduler = plain(reach=reach, recurrent=recurrent)
    for part in (ordered(jobs[::2]), jobs[1::2]):
        list(scheduler.run(part))
    expected = [list(plain()[1].follow(job.prompt, job.tokens)) for job in jobs]
    assert [job.logits for job in jobs] == expected
    assert [list(scheduler.follow(job.prompt, job.tokens)) for job in jobs] == expected


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize(("cut", "length"), [(CHUNK, CHUNK), (1, 50)])
def test_each_distinct_prefix_is_read_once(cut, length, recurrent):
    parts = [(7, 7, a, b) for a in (1, 2, 3) for b in (4, 5)]
    prompts = [[token for token in each for _ in range(length)] for each in parts]
    cache, scheduler = plain(cut, recurrent=recurrent)
    list(scheduler.run(ordered([Job([*prompt, 0], 3) for prompt in prompts])))
    assert sum(cache.reads) == distinct_tokens(prompts)


def long_rope(writer):
    writer.add_rope_scaling_orig_ctx_len(512)


@pytest.mark.parametrize(
    ("name", "arithmetic", "rule", "window_bytes"),
    [
        ("gemma3", "llama.cpp", 1000, None),  # longer than a short cache of its window
        pytest.param("gemma3", "llama.cpp", 300, 0, marks=pytest.mark.slow),
        ("qwen35", "llama.cpp", 300, None),
        pytest.param("granitehybrid", "llama.cpp", 300, None, marks=pytest.mark.slow),
        pytest.param("mamba", "llama.cpp", 300, None, marks=pytest.mark.slow),
        pytest.param("gemma3", "portable", 300, None, marks=pytest.mark.slow),
    ],
)
def test_a_model_reads_a_shared_prefix_once_and_no_bit_changes(
    name, arithmetic, rule, window_bytes, tmp_path, monkeypatch
):
    if window_bytes is not None:
        monkeypatch.setattr("harness.backends.llama.engine._MOST_FOR_WINDOWS", window_bytes)
    portable = arithmetic == "portable"
    path = write_family(tmp_path / "m.gguf", name, long_rope if portable else lambda _: None)
    system = "".join(random.Random(0).choices("bcdefg", k=rule))
    requests = [ask(str(n) * (1 + 70 * n), system, context=2048) for n in range(3)]
    expected, read, rows = [], Context.read, []
    for request in requests:
        with closing(opened(path, arithmetic=arithmetic)) as backend:
            expected += answers(backend, [request])
    with closing(opened(path, arithmetic=arithmetic)) as backend:
        assert backend.prepare([]).execution["path"] == "plain"
        monkeypatch.setattr(Context, "read", lambda c, run: read(c, run) or rows.extend(run.tokens))
        assert answers(backend, requests) == expected
        once = distinct_tokens([backend.prompt_tokens(request)[:-1] for request in requests])
    assert once <= len(rows) <= once + (0 if portable else 2 * (CHUNK - 1))
