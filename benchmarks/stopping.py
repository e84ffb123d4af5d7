"""How often `sweep --stop-early` is wrong, and how many cases it saves. Seeded, with no model.

Run it from the repository's root as `python -m benchmarks.stopping`.
docs/reference/figures.md has its results.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import click
import numpy as np

from harness.statistics.sequential import Evidence, Group, Inference, final_estimate, looks
from harness.suite.config import Stopping

RULE = Stopping(margin=0.05, seed=0)
SIZES = {
    "single cases": [1],
    "groups of 1 to 5": [1, 2, 3, 4, 5],
    "rare groups of 8": [1] * 19 + [8],
}
# The shares of cases that a level loses and wins.
LEVELS = {
    "1% flip, no loss": (0.005, 0.005),
    "6% flip, 1 point lost": (0.035, 0.025),
    "12% flip, 2 points lost": (0.07, 0.05),
    "20% flip, 10 points lost": (0.15, 0.05),
    "35% flip, 25 points lost": (0.3, 0.05),
}
BORDERS = {
    "equal, 20% flip": (0.1, 0.1),
    "at the margin": (0.1, 0.05),
    "at the margin, no wins": (0.05, 0),
}
SUITES = (1_000, 2_376, 14_042)


@dataclass(frozen=True)
class Trial:
    found: Inference
    cases: int  # that the level answered
    of: int


def draw(
    rng: np.random.Generator, cases: int, sizes: list[int], lost: float, won: float
) -> list[Group]:
    """The cases of a group all flip together, which is the hardest case for a test."""
    count = round(cases / np.mean(sizes))
    most = rng.choice(sizes, count)
    signs = rng.choice([-1, 1, 0], count, p=[lost, won, 1 - lost - won])
    return list(zip((signs * most).tolist(), most.tolist(), strict=True))


def run_level(groups: list[Group]) -> Trial:
    seen: Counter[Group] = Counter()
    evidence, cases = Evidence(seen, max(most for _, most in groups)), sum(m for _, m in groups)
    for start, end in pairwise([0, *looks(len(groups), RULE.step)]):
        seen.update(groups[start:end])
        if evidence.is_certain(RULE.margin):
            return Trial(evidence.estimate(RULE.margin), sum(m for _, m in groups[:end]), cases)
    return Trial(final_estimate(groups, RULE.margin), cases, cases)


def simulate(cases: int, sizes: list[int], lost: float, won: float, trials: int) -> list[Trial]:
    rng = np.random.default_rng(1)
    return [run_level(draw(rng, cases, sizes, lost, won)) for _ in range(trials)]


def errors(trials: list[Trial], truth: float) -> tuple[float, float]:
    """The share of wrong verdicts, and of intervals that miss the truth."""
    wrong = missed = 0
    for found in (trial.found for trial in trials):
        false_difference = found.differs and found.difference * truth <= 0
        wrong += false_difference or (found.within_margin and abs(truth) >= RULE.margin)
        missed += false_difference or not found.interval[0] <= truth <= found.interval[1]
    return wrong / len(trials), missed / len(trials)


def saving(trials: list[Trial]) -> tuple[float, float]:
    """The mean number of cases that a level answers, and how many times fewer than all that is."""
    answered = sum(trial.cases for trial in trials)
    return answered / len(trials), sum(trial.of for trial in trials) / answered


@click.command(help=__doc__)
@click.option("--trials", type=click.IntRange(4), default=2000, show_default=True)
def main(trials: int) -> None:
    print(f"Wrong verdicts / intervals that miss, in {trials:,} trials of 1,000 cases\n")
    print(f"| true difference | {' | '.join(SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for name, (lost, won) in BORDERS.items():
        found = (simulate(1000, sizes, lost, won, trials) for sizes in SIZES.values())
        cells = ("{:.1%} / {:.1%}".format(*errors(each, round(won - lost, 9))) for each in found)
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"\nMean cases that a level answers (times fewer), in {trials // 4:,} trials\n")
    print(f"| level | {' | '.join(f'of {n:,}' for n in SUITES)} |\n|---|{'--:|' * len(SUITES)}")
    for name, (lost, won) in LEVELS.items():
        found = (simulate(cases, [1], lost, won, trials // 4) for cases in SUITES)
        cells = ("{:,.0f} ({:.1f}x)".format(*saving(each)) for each in found)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
