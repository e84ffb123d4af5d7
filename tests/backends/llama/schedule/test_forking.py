"""The scheduler for recurrent models alone, on a simulated cache that cannot go back."""

import random

from hypothesis import given
from hypothesis import strategies as st

from harness.backends.llama.schedule.forking import FEWEST_STATES, MOST_STATES, ForkingScheduler
from harness.backends.llama.schedule.scheduler import distinct_tokens, reading_order
from tests.backends.llama.schedule.test_scheduler import Job, SimulatedCache, alone, family


class RecurrentCache(SimulatedCache):
    def __init__(self, cells, sequences):
        super().__init__(cells, grain=1, tiled=False)
        self.sequences = sequences

    def share(self, source, target, start, end=-1):
        assert end == -1 and (start == 0 or target == 0), "only a whole state can be copied"
        assert target < self.sequences
        super().share(source, target, start, end)

    def drop(self, sequence, start=0):
        assert start == 0, "a state cannot go back"
        super().drop(sequence)


def ordered(jobs):
    return [jobs[index] for index in reading_order([job.prompt for job in jobs])]


@given(st.integers(0, 10**6), st.integers(FEWEST_STATES, MOST_STATES), st.sampled_from([0, 900]))
def test_a_job_sees_the_same_logits_whatever_its_company_and_cache(seed, sequences, extra):
    rng = random.Random(seed)
    jobs = [Job(prompt, rng.randint(1, 24)) for prompt in family(rng, rng.randint(1, 14))]
    cells = max(len(job.prompt) + job.limit for job in jobs) + extra
    scheduler = ForkingScheduler(RecurrentCache(cells, sequences), sequences)
    next(scheduler.run(Job(job.prompt, 1) for job in ordered(jobs)))  # abandoned
    for part in (jobs[::2], jobs[1::2]):
        list(scheduler.run(ordered(part), lambda: rng.choice([2, 32, 32])))
    expected = [alone(job, tiled=False).logits for job in jobs]
    assert [job.logits for job in jobs] == expected
    assert [list(scheduler.follow(job.prompt, job.tokens)) for job in jobs] == expected


def test_each_distinct_prefix_is_read_once_and_jobs_step_together():
    prompts = [[7] * 600 + [a] * 40 + [b] * 9 + [0] for a in (1, 2, 3) for b in (4, 5)]
    cache = RecurrentCache(4096, MOST_STATES)
    list(ForkingScheduler(cache, MOST_STATES).run(ordered([Job(p, 5) for p in prompts])))
    assert sum(cache.reads) == distinct_tokens([prompt[:-1] for prompt in prompts])
    assert cache.steps[0] == len(prompts)


def test_the_common_prefix_survives_a_full_cache_and_the_next_run():
    cache = RecurrentCache(340, MOST_STATES)
    scheduler = ForkingScheduler(cache, MOST_STATES)
    for first in (0, 10):
        list(scheduler.run([Job([7] * 300 + [100 + n] * 21, 5) for n in range(first, first + 10)]))
    assert sum(cache.reads) == 300 + 20 * 20
