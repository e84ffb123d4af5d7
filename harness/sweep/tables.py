"""A complete sweep as tables and a conclusion."""

from collections.abc import Iterator

from rich.filesize import decimal

from harness.report import words
from harness.report.blocks import Block, Heading, Note, Table
from harness.sweep.document import Comparison, Level, Sweep


def sweep_blocks(sweep: Sweep) -> Iterator[Block]:
    reference = sweep.reference
    yield Heading(
        f"{sweep.suite}: {words.count(len(sweep.levels), 'level')} against {reference.model}",
        f"manifest {words.short_digest(sweep.manifest)}",
    )
    scores = [(level, level.score) for level in sweep.levels if level.score]
    yield Table(
        "",
        ["Level", "Size", "Tokens/s", "Score", "95% interval"],
        [
            [level.name, size(level), _speed(level), words.fraction(score), words.interval(score)]
            for level, score in scores
        ],
        bars=[words.bar(score) for _, score in scores],
    )
    comparisons = [(level.name, level.comparison) for level in sweep.levels if level.comparison]
    yield Table(
        f"Change from {reference.name}, in points",
        ["Level", "Change", "95% interval", "Verdict"],
        [[name, *_change(found)] for name, found in comparisons],
        "lrrl",
    )
    yield Table(
        "Cases that flipped",
        ["Level", "Right to wrong", "Wrong to right", "Wrong to other wrong"],
        [
            [name, *map(str, (c.right_to_wrong, c.wrong_to_right, c.wrong_to_other_wrong))]
            for name, c in comparisons
        ],
    )
    if measured := [(level.name, level.divergence) for level in sweep.levels if level.divergence]:
        yield Table(
            f"Along {words.count(measured[0][1].tokens, 'token')} of {reference.name}'s answers",
            ["Level", "Mean KL", "99th percentile", "Largest", "Same top token"],
            [
                [
                    name,
                    *(f"{nats:.4f}" for nats in (found.kl_mean, found.kl_p99, found.kl_max)),
                    words.percent(found.top_token_agreement),
                ]
                for name, found in measured
            ],
        )
    yield Note(conclusion(sweep))


def conclusion(sweep: Sweep) -> str:
    """The smallest level that holds, or why none can be named."""
    reference = sweep.reference
    margin = f"{words.points(sweep.margin)} points"
    found = {level.name: level.comparison for level in sweep.levels if level.comparison}
    names = list(found)
    if sweep.smallest not in found:
        sentences, smaller = [], names
    else:
        place = names.index(sweep.smallest)
        how = "equivalent to" if found[sweep.smallest].within_margin else "no worse than"
        sentences = [
            f"{sweep.smallest} is the smallest level that is {how} {reference.name} "
            f"within {margin}."
        ]
        if doubtful := [name for name in names[:place] if not found[name].holds]:
            sentences.append(f"Treat that with care: {_are(doubtful)} larger and did not hold.")
        smaller = names[place + 1 :]
    if worse := [name for name in smaller if found[name].verdict == "worse"]:
        sentences.append(f"{_are(worse)} worse than {reference.name}.")
    if unsettled := [name for name in smaller if found[name].verdict == "inconclusive"]:
        needed = max(found[name].cases_needed or 0 for name in unsettled)
        sentences.append(
            f"This suite is too small to tell whether {_are(unsettled)} within {margin} of "
            f"{reference.name}: about {needed:,} cases like these would settle it."
        )
    if reference.score and reference.score.rate <= sweep.margin:
        sentences.append(
            f"{reference.name} itself scores {words.fraction(reference.score)}, which "
            "leaves a level next to nothing to lose: this says little about quantization."
        )
    return " ".join(sentences)


def size(level: Level) -> str:
    return decimal(level.bytes) if level.bytes else "unknown"


def verdict(found: Comparison) -> str:
    small = found.within_margin and found.verdict != "equivalent"
    return found.verdict + ", within the margin" * small


def _speed(level: Level) -> str:
    if level.output_tokens is None or not level.seconds:
        return "unknown"
    return f"{level.output_tokens / level.seconds:,.1f}"


def _change(found: Comparison) -> list[str]:
    ends = " to ".join(words.points(end, "+") for end in found.interval)
    return [words.points(found.difference, "+"), ends, verdict(found)]


def _are(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last} are" if others else f"{last} is"
