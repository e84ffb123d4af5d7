"""The schedulers alone, on a simulated cache that rounds by batch shape as llama.cpp does."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.backends.llama.schedule.scheduler import (
    SPARE_CELLS,
    Scheduler,
    distinct_tokens,
    reading_order,
    shared_length,
)
from harness.backends.llama.schedule.shapes import FIRST_TILED, GRAINS, LONGEST_READ, SEQUENCES


class SimulatedCache:
    """A token's "logits" are a hash of the cells that it attends to, in cell order."""

    def __init__(self, cells, grain, tiled=True):
        self.cells, self.grain, self.tiled = cells, grain, tiled
        self.used = {}  # cell -> (position, entry, sequences)
        self.reads, self.steps = [], []

    def read(self, *runs):
        self.reads.append(sum(len(run.tokens) for run in runs))
        assert self.reads[-1] <= LONGEST_READ
        self._evaluate(runs)

    def step(self, runs):
        self.steps.append(sum(len(run.tokens) for run in runs))
        assert self.steps[-1] < 64
        return self._evaluate(runs)

    def share(self, source, target, start, end=-1):
        for position, _, holders in self.used.values():
            if source in holders and start <= position and (end < 0 or position < end):
                assert target not in holders
                holders.add(target)

    def drop(self, sequence, start=0):
        for cell, (position, _, holders) in list(self.used.items()):
            if sequence in holders and position >= start:
                holders.remove(sequence)
                if not holders:
                    del self.used[cell]

    def clear(self):
        self.used.clear()

    def _evaluate(self, runs):
        rows = sum(len(run.tokens) for run in runs)
        assert rows % self.grain == 0
        free = [cell for cell in range(self.cells) if cell not in self.used][:rows]
        assert len(free) == rows, "the cache overflowed"
        logits = []
        for sequence, start, tokens in runs:
            assert 0 <= sequence < SEQUENCES
            seen = sorted(cell for cell, entry in self.used.items() if sequence in entry[2])
            assert [self.used[cell][0] for cell in seen] == list(range(start))
            assert not seen or seen[-1] < free[0], "a token landed below an earlier one"
            entry = self.used[seen[-1]][1] if seen else 0
            for position, token in enumerate(tokens, start):
                entry = hash((entry, token, self.tiled and rows >= 64))
                self.used[free.pop(0)] = (position, entry, {sequence})
                logits.append(entry)
        return logits


class Job:
    """Writes three kinds of token and stops now and then. Guesses `draft` with `chance`."""

    def __init__(self, prompt, limit, draft=(), chance=0.0):
        self.prompt, self.limit, self.draft, self.chance = tuple(prompt), limit, draft, chance
        self.tokens, self.logits, self.done = [], [], False

    def advance(self, logits):
        assert not self.done
        self.logits.append(logits)
        self.tokens.append(logits % 3)
        self.done = len(self.tokens) == self.limit or logits % 41 == 0

    def guesses(self):
        return ((token, self.chance) for token in self.draft[len(self.tokens) :])


def finish(jobs, cells=4096, grain=4, tiled=True, joint=False, at_once=lambda: 32):
    cache = SimulatedCache(cells, grain, tiled)
    evaluations = Scheduler(cache, grain, tiled, joint=joint).run(jobs, at_once)
    done = [job for work in evaluations for job in work if job.done]
    assert sorted(map(id, done)) == sorted(map(id, jobs))
    return cache


def alone(job, tiled=True):
    twin = Job(job.prompt, job.limit)
    finish([twin], cells=1024, tiled=tiled)
    return twin


def family(rng, count):
    """Prompts that branch off one another at every depth."""
    prompts = [[rng.randrange(9) for _ in range(rng.choice([1, 30, 250, 330]))]]
    while len(prompts) < count:
        stem = rng.choice(prompts)
        kept = rng.choice([0, rng.randint(0, len(stem)), len(stem) - 1, len(stem)])
        tail = [rng.randrange(9) for _ in range(rng.choice([0, 1, 5, 70]))]
        prompts.append((stem[:kept] + tail or [1])[:400])
    return prompts


@pytest.mark.parametrize(("tiled", "joint"), [(False, False), (True, False), (False, True)])
@given(st.integers(0, 10**6), st.sampled_from(GRAINS), st.sampled_from([0, 100, 900]))
def test_a_job_sees_the_same_logits_whatever_its_company_drafts_and_cache(
    tiled, joint, seed, grain, extra
):
    rng = random.Random(seed)
    jobs = []
    for prompt in family(rng, rng.randint(1, 10)):
        draft = [rng.randrange(3) for _ in range(30)]
        jobs.append(Job(prompt, rng.randint(1, 24), draft, rng.choice([0.1, 0.9, 1.0])))
    smallest = max(len(job.prompt) + job.limit for job in jobs) + SPARE_CELLS
    finish(jobs, smallest + extra, grain, tiled, joint, lambda: rng.choice([2, 32, 32]))
    assert [job.logits for job in jobs] == [alone(job, tiled).logits for job in jobs]


def test_without_tiles_each_distinct_token_is_read_once_and_padded_only_to_fours():
    jobs = [Job([7] * 600 + [n] * n + [0], 1) for n in (1, 2, 3)]
    assert finish(jobs, grain=1, tiled=False).reads == [512, 92, 4, 4]


def test_short_prompts_share_a_read_unless_one_needs_the_others_tokens():
    jobs = [Job([7] * 100 + [n] * 16, 1) for n in range(10, 21)]
    assert finish(jobs, grain=1, tiled=False, joint=True).reads == [116, 152]


def test_a_read_that_was_interrupted_is_not_relied_on(monkeypatch):
    cache, jobs = SimulatedCache(1024, 1, tiled=False), [Job([n] * 9, 5) for n in (1, 2)]
    scheduler = Scheduler(cache, 1, tiled=False, joint=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(cache, "read", lambda *runs: 1 / 0)
        list(scheduler.run(jobs))
    list(scheduler.run(jobs))
    assert [job.logits for job in jobs] == [alone(job, tiled=False).logits for job in jobs]


@pytest.mark.parametrize("joint", [False, True])
def test_more_jobs_than_sequences_stay_exact(joint):
    jobs = [Job([1, 2, 3, n // 10, n, 4], 6, [0] * 6, 1.0) for n in range(3 * SEQUENCES)]
    finish(jobs, cells=2048, joint=joint, tiled=not joint)
    assert [job.logits for job in jobs] == [alone(job, not joint).logits for job in jobs]


def test_each_distinct_prefix_is_read_once():
    instructions = [7] * FIRST_TILED
    prompts = [instructions + [a] * 128 + [b] * 64 + [0] for a in (1, 2, 3) for b in (4, 5)]
    cache = finish([Job(prompt, 2) for prompt in prompts])
    assert sum(cache.reads) == FIRST_TILED + 3 * 128 + 6 * 64


def test_short_prompts_are_not_padded_to_a_tile():
    cache = finish([Job([n] * 13, 1) for n in range(1, 9)])
    assert cache.reads == [12] * 8


def test_the_common_prefix_survives_a_full_cache_and_the_next_run():
    cache = SimulatedCache(600, 4)
    scheduler = Scheduler(cache, 4, tiled=True)
    for _ in range(2):
        jobs = [Job([7] * FIRST_TILED + [n] * 65, 40) for n in range(6)]
        list(scheduler.run(jobs))
    assert sum(cache.reads) == FIRST_TILED + 12 * 64


def test_steps_are_filled_with_other_jobs_rather_than_doubtful_drafts():
    jobs = [Job([n, n], 30, [0] * 30, 0.3) for n in range(64)]
    cache = finish(jobs)
    assert sum(cache.steps) <= 1.05 * sum(len(job.tokens) for job in jobs)
    assert max(cache.steps) == 32


def test_right_drafts_save_steps():
    known = max((alone(Job([n, n], 40)) for n in range(20)), key=lambda job: len(job.tokens))
    assert len(known.tokens) == 40
    assert finish([Job(known.prompt, 40, known.tokens, 1.0)]).steps == [40]


def test_jobs_are_drawn_only_as_they_start():
    jobs = (Job([n, n], 5) for n in range(1000))
    next(Scheduler(SimulatedCache(4096, 4), 4, tiled=True).run(jobs))
    assert len(list(jobs)) >= 998


@pytest.mark.parametrize("length", [1, 20, 300])
def test_following_an_answer_gives_its_logits_even_after_an_abandoned_run(length):
    job = alone(Job([5] * length, 70))
    scheduler = Scheduler(SimulatedCache(1024, 4), 4, tiled=True)
    next(scheduler.run([Job([5] * 290 + [6, 6], 9)]))
    assert list(scheduler.follow(job.prompt, job.tokens)) == job.logits


@given(st.lists(st.lists(st.integers(0, 2), max_size=6), max_size=12))
def test_in_reading_order_only_the_previous_prompt_is_needed_to_read_each_prefix_once(prompts):
    order = reading_order(prompts)
    assert sorted(order) == list(range(len(prompts)))
    ordered = [prompts[index] for index in order]
    read = sum(len(b) - shared_length(a, b) for a, b in itertools.pairwise([[], *ordered]))
    assert read == len({tuple(p[: end + 1]) for p in prompts for end in range(len(p))})
    assert read == distinct_tokens(prompts)
    assert not prompts or len(ordered[0]) == min(map(len, prompts))


@given(*[st.lists(st.integers(0, 1), max_size=9)] * 2)
def test_shared_length_is_that_of_the_longest_common_prefix(first, second):
    length = shared_length(first, second)
    assert first[:length] == second[:length]
    assert length == min(len(first), len(second)) or first[length] != second[length]
