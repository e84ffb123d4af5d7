"""Runs of one task in tiers. Only a test that allows for the number of pairs parts two of them."""

from collections.abc import Sequence
from itertools import combinations
from operator import sub

from harness.analysis.compare import known, paired_difference
from harness.run.folder import Run
from harness.run.upgrades import ranked_under, same_task
from harness.statistics.differences import paired_rates
from harness.statistics.significance import LEVEL, holm, sign_flip


def tiers(runs: Sequence[Run]) -> list[int]:
    """Each run's tier, from 1. A run stands one tier below the lowest run that beats it.

    To beat is to win the paired test after Holm's correction over all pairs of runs. So no run
    beats another of its own tier, and each below the top is beaten by one of the tier above.
    """
    if (
        not all(same_task(runs[0], run) for run in runs)
        and len(set(ranked_under(runs).values())) > 1
    ):
        raise ValueError("runs of different manifests share no ranking")
    order = sorted(range(len(runs)), key=lambda index: -known(runs[index].headline).merit)
    matches = list(combinations(order, 2))
    p_values = _p_values(runs, matches) if matches else []
    levels = [1] * len(runs)
    for (upper, lower), p_value in zip(matches, holm(p_values), strict=True):
        if p_value <= LEVEL:
            levels[lower] = max(levels[lower], levels[upper] + 1)
    return levels


def parted_alone(ranks: dict[Run, int]) -> list[tuple[float, Run, Run]]:
    """(p-value, upper, lower) of the pairs that share a tier, yet differ if tested on their own.

    `ranks` has the best first, and the result the clearest.
    """
    runs = list(ranks)
    places = combinations(range(len(runs)), 2)
    matches = [(a, b) for a, b in places if ranks[runs[a]] == ranks[runs[b]]]
    tested = sorted(zip(_p_values(runs, matches), matches, strict=True))
    return [(p_value, runs[a], runs[b]) for p_value, (a, b) in tested if p_value <= LEVEL]


def _p_values(runs: Sequence[Run], matches: Sequence[tuple[int, int]]) -> list[float]:
    metric, groups = runs[0].suite.kind.metric, runs[0].suite.relations.clusters
    if metric.test is not paired_rates:
        cases = {case: case for case in groups}
        return [paired_difference(runs[a], runs[b], cases).p_value for a, b in matches]
    # The same test without its interval, and with each run summed once: pairs of runs are many.
    sums = [dict.fromkeys(groups.values(), 0) for _ in runs]
    for run, passes in zip(runs, sums, strict=True):
        for case, group in groups.items():
            passes[group] += run.passed(case)
    return [sign_flip(map(sub, sums[a].values(), sums[b].values())) for a, b in matches]


def standings(runs: Sequence[Run]) -> list[dict[Run, int | None]]:
    """For each manifest, its runs and their tiers, best first. A run with no score has no tier."""
    manifests: dict[str, list[Run]] = {}
    for run, digest in ranked_under(runs).items():
        manifests.setdefault(digest, []).append(run)
    groups = []
    for group in manifests.values():
        scored = [run for run in group if run.has_figures]
        levels = dict(zip(scored, tiers(scored), strict=True))
        scored.sort(key=lambda run: (levels[run], -known(run.headline).merit))
        groups.append({run: levels.get(run) for run in (*scored, *group)})
    return groups
