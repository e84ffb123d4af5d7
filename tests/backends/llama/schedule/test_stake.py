"""What a killed run would lose, on a simulated cache whose rows take a given time."""

import pytest

from harness.backends.llama.schedule import stake
from harness.backends.llama.schedule.forking import MOST_STATES, ForkingScheduler
from harness.backends.llama.schedule.scheduler import Scheduler
from harness.backends.llama.schedule.stake import SPARE_SECONDS, Stake
from tests.backends.llama.schedule.test_scheduler import Job, SimulatedCache

LENGTH = 100


class LongJob(Job):
    def advance(self, logits):
        super().advance(logits)
        self.done = len(self.tokens) == self.limit


@pytest.fixture
def run(monkeypatch):
    def run(count, seconds_a_row, forking=False):
        """The sizes of the steps, and the most seconds that were ever in unfinished jobs."""
        cache, kept = SimulatedCache(4096, 1, tiled=False), Stake(count)
        monkeypatch.setattr(stake.time, "perf_counter", lambda: sum(cache.steps) * seconds_a_row)
        jobs, most = [LongJob([n], LENGTH) for n in range(count)], 0
        scheduler = ForkingScheduler(cache, MOST_STATES) if forking else Scheduler(cache, 1, False)
        for _ in kept.watch(scheduler.run(jobs, kept.at_once)):
            most = max(most, sum(len(job.tokens) for job in jobs if not job.done) * seconds_a_row)
        assert all(job.done for job in jobs)
        return cache.steps, most

    return run


def test_jobs_that_cost_little_all_advance_together(run):
    assert run(20, 0.01)[0] == [20] * LENGTH


@pytest.mark.parametrize(("count", "forking"), [(20, False), (12, True)])
def test_no_more_is_at_stake_than_a_quarter_of_the_jobs_and_the_spare_time(run, count, forking):
    steps, most = run(count, 1, forking)
    few = max(4, count // 4)
    assert steps[0] > few and min(steps) >= 4
    assert most <= few * LENGTH + SPARE_SECONDS + steps[0]
