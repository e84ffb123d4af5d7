"""A complete sweep as tables and a conclusion."""

from collections.abc import Iterator

from rich.filesize import decimal

from harness.base.generation import Method
from harness.present import words
from harness.present.blocks import Block, Heading, Note, Table
from harness.sweep.document import Comparison, Divergence, Level, Sweep

SPEED_UNITS = {"generate": "tokens/s", "likelihood": "cases/s", "perplexity": "tokens/s"}
_PASSAGES = {"generate": "answers", "likelihood": "choices", "perplexity": "texts"}


def sweep_blocks(sweep: Sweep) -> Iterator[Block]:
    reference = sweep.reference
    yield Heading(
        f"{sweep.title}: {words.count(len(sweep.levels), 'level')} against {reference.model}",
        "; ".join([*extent(sweep), f"manifest {words.short_digest(sweep.manifest)}"]),
    )
    yield _figures(sweep)
    if bits := [(v.name, v.perplexity.bits_per_byte) for v in sweep.levels if v.perplexity]:
        rows = [[name, *words.estimate(found)] for name, found in bits]
        yield Table("", ["Level", "Bits per byte", "95% interval"], rows)
    comparisons = [(level, level.comparison) for level in sweep.levels if level.comparison]
    unit = "percent of its perplexity" if sweep.method == "perplexity" else "points"
    yield Table(
        f"Change from {reference.name}, in {unit}",
        ["Level", "Change", "95% interval", "Verdict"],
        [[level.name, *_change(sweep, found)] for level, found in comparisons],
        "lrrl",
    )
    if sweep.method != "perplexity":
        yield Table(
            "Cases that flipped",
            ["Level", "Right to wrong", "Wrong to right", "Wrong to other wrong"],
            [
                [v.name, *map(str, (c.right_to_wrong, c.wrong_to_right, c.wrong_to_other_wrong))]
                for v, c in comparisons
            ],
        )
    if measured := [(level.name, level.divergence) for level in sweep.levels if level.divergence]:
        yield Table(
            f"KL divergence from {reference.name}, along {coverage(measured[0][1], sweep.method)}",
            ["Level", "Mean", "95% interval", "99th percentile", "Largest", "Same top token"],
            [[name, *_divergence(found)] for name, found in measured],
        )
    yield Note(conclusion(sweep))


def conclusion(sweep: Sweep) -> str:
    """The smallest level that is good enough, or why none can be named."""
    reference = sweep.reference
    margin = words.points(sweep.margin) + ("%" if sweep.method == "perplexity" else " points")
    found = {level.name: level.comparison for level in sweep.levels if level.comparison}
    sentences = [f"{text}." for text in extent(sweep) if sweep.subset]
    smaller = names = list(found)
    if sweep.smallest in found:
        place = names.index(sweep.smallest)
        how = "equivalent to" if found[sweep.smallest].within_margin else "no worse than"
        sentences.append(
            f"{sweep.smallest} is the smallest level that is {how} {reference.name} "
            f"within {margin}."
        )
        if doubtful := [name for name in names[:place] if not found[name].good_enough]:
            sentences.append(
                f"Treat that with care: {_are(doubtful)} larger, yet not shown to be as good."
            )
        smaller = names[place + 1 :]
    if worse := [name for name in smaller if found[name].verdict == "worse"]:
        sentences.append(f"{_are(worse)} worse than {reference.name}.")
    if unsettled := [name for name in smaller if found[name].verdict == "inconclusive"]:
        needed = max(found[name].cases_needed or 0 for name in unsettled)
        advice = f": about {needed:,} cases like these would settle it" if needed else ""
        sentences.append(
            f"This {'subset' if sweep.subset else 'suite'} is too small to tell whether "
            f"{_are(unsettled)} within {margin} of {reference.name}{advice}."
        )
    if stops := [f"{v.name} after {v.stopped_after:,}" for v in sweep.levels if v.stopped_after]:
        sentences.append(
            f"Stopped early, with a certain verdict and no score: {_listed(stops)} of the "
            f"{sweep.cases or 0:,} cases."
        )
    if reference.score and reference.score.rate <= sweep.margin:
        sentences.append(
            f"{reference.name} itself scores {words.fraction(reference.score)}, which "
            "leaves a level next to nothing to lose: this says little about quantization."
        )
    return " ".join(sentences)


def extent(sweep: Sweep) -> list[str]:
    """How many cases, and whether they are a subset. Format 1 does not say."""
    if sweep.cases is None:
        return []
    if sweep.subset:
        return [words.subset_text(sweep.subset, sweep.cases)]
    return [words.count(sweep.cases, "case")]


def coverage(found: Divergence, method: Method) -> str:
    text = f"{words.count(found.tokens, 'token')} of the {_PASSAGES[method]}"
    return f"{text} of {words.count(found.cases, 'case')}" if found.cases else text


def size(level: Level) -> str:
    return decimal(level.bytes) if level.bytes else "unknown"


def speed(level: Level, method: Method) -> float | None:
    """In the method's unit, over all the time that the run took to answer."""
    work = {
        "generate": level.output_tokens,
        "likelihood": level.score.total if level.score else level.stopped_after,
        "perplexity": level.perplexity.tokens if level.perplexity else None,
    }[method]
    return work / level.seconds if work is not None and level.seconds else None


def verdict(found: Comparison) -> str:
    small = found.within_margin and found.verdict != "equivalent"
    return found.verdict + ", within the margin" * small


def change(sweep: Sweep, found: Comparison) -> tuple[float, list[float]]:
    """With its interval. A perplexity that is worse has gone up."""
    if sweep.method == "perplexity":
        return -found.difference, sorted(-end for end in found.interval)
    return found.difference, found.interval


def stop(level: Level) -> str:
    return f"stopped after {level.stopped_after:,}" if level.stopped_after else words.NONE


def _figures(sweep: Sweep) -> Table:
    columns, rows = ["Score", "95% interval"], []
    for level in sweep.levels:
        cells = [stop(level), words.NONE]
        if level.score:
            cells = [words.fraction(level.score), words.interval(level.score)]
        elif found := level.perplexity:
            columns = ["Perplexity", "95% interval"]
            cells = words.estimate(found.token_perplexity)
        rate = speed(level, sweep.method)
        rows.append(
            [level.name, size(level), "unknown" if rate is None else f"{rate:,.1f}", *cells]
        )
    columns = ["Level", "Size", SPEED_UNITS[sweep.method].capitalize(), *columns]
    return Table("", columns, rows, bars=[words.bar(level.score) for level in sweep.levels])


def _change(sweep: Sweep, found: Comparison) -> list[str]:
    difference, interval = change(sweep, found)
    ends = " to ".join(words.points(end, "+") for end in interval)
    return [words.points(difference, "+"), ends, verdict(found)]


def _divergence(found: Divergence) -> list[str]:
    mean, p99, most, *ends = (
        f"{nats:.4f}"
        for nats in (found.kl_mean, found.kl_p99, found.kl_max, *(found.kl_interval or ()))
    )
    return [
        mean,
        " to ".join(ends) or words.NONE,
        p99,
        most,
        words.percent(found.top_token_agreement),
    ]


def _are(names: list[str]) -> str:
    return _listed(names) + (" are" if len(names) > 1 else " is")


def _listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
