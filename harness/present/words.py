"""Figures and caveats in plain words, the same in every kind of report."""

from collections.abc import Iterator, Sequence

from harness.kinds.figures import Count, Estimate
from harness.kinds.headline import RATE, Headline, Metric
from harness.present.blocks import Bar
from harness.run.folder import Run
from harness.run.summary import Summary
from harness.statistics.significance import FEWEST_FLIPS, smallest_detectable
from harness.suite.config import Origin, Subset

NONE = "-"
TO_THINK = "Some models think only without a system message: try `settings={'system_role': False}`."
REUSED = "Answers were reused from an earlier run."
RESUMED = "It was resumed after an interruption."
ARITHMETIC = {
    "portable": "portable arithmetic",
    "llama.cpp": "llama.cpp's arithmetic",
    "server": "a server's arithmetic",
}
OUTCOMES = {
    "correct": "the only outcome that scores",
    "wrong": "well formed, but not right",
    "malformed": "not in the form that was asked for",
    "refused": "declined in prose, going by its first words",
    "truncated": "cut off before it ended",
    "measured": "a text whose likelihood was measured",
}


def fraction(counts: Count | None) -> str:
    return f"{counts.passed}/{counts.total}" if counts and counts.total else NONE


def percent(rate: float) -> str:
    """0% and 100% are kept for none and all."""
    if 0 < rate < 1:
        return f"{min(max(rate * 100, 0.1), 99.9):.1f}%"
    return f"{rate:.0%}"


def fraction_and_percent(counts: Count) -> str:
    return f"{fraction(counts)} ({percent(counts.rate)})"


def value(found: Headline) -> str:
    return percent(found.value) if found.unit == RATE else precise(found.value)


def interval(found: Headline) -> str:
    return (
        " to ".join(map(percent if found.unit == RATE else precise, found.interval or ())) or NONE
    )


def figure(found: Headline) -> str:
    """As a count of cases, where it is one."""
    return fraction(found.count) if found.count else value(found)


def brief_figure(found: Headline) -> str:
    """For a cell that stands alone, beside those of other models."""
    if found.count:
        return fraction_and_percent(found.count)
    return f"{value(found.comparable)} {found.comparable.title}"


def bar(found: Headline | None) -> Bar | None:
    if not (found and found.unit == RATE and found.interval):
        return None
    return found.interval[0], found.value, found.interval[1]


def better(metric: Metric) -> str:
    return "Higher is better" if metric.direction > 0 else "Lower is better"


def change(amount: float, metric: Metric) -> str:
    """The size of a change, with its unit."""
    return points(amount) + (change_sign(metric) or f" {metric.change_unit}")


def change_sign(metric: Metric) -> str:
    return "%" if metric.change_unit == "percent" else ""


def change_unit(metric: Metric, whose: str = "") -> str:
    return f"percent of {whose}{metric.name}" if change_sign(metric) else metric.change_unit


def points(rate: float, sign: str = "") -> str:
    """A difference of rates in percentage points, with a second decimal where it is small."""
    digits = 2 if 0 < abs(rate) < 0.001 else 1
    return f"{rate * 100:{sign}.{digits}f}".removesuffix(".0") if rate else "0"


def number(value: float) -> str:
    if abs(value) >= 1e12 or 0 < abs(value) < 0.001:
        return f"{value:.3g}"
    return f"{value:,.{3 if abs(value) < 10 else 1}f}".rstrip("0").rstrip(".")


def precise(value: float) -> str:
    """Five digits, since two quantizations' perplexities may differ only in the last."""
    return f"{value:,.0f}" if 1e4 <= value < 1e9 else f"{value:#.5g}"


def rate_estimate(found: Estimate) -> list[str]:
    return [percent(found.value), " to ".join(map(percent, found.interval or ())) or NONE]


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" + ("" if amount == 1 else "s")


def some(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def ending(name: str, most: int) -> str:
    """A level is named at the end of a model's name, so the end is kept."""
    return name if len(name) <= most else "..." + name[3 - most :]


def short_digest(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]


def groups(amount: int) -> str:
    return count(amount, "independent group")


def subset_text(subset: Subset, cases: int) -> str:
    chosen = [f"{key}={','.join(values)}" for key, values in subset.where.items()]
    chosen += [f"the first {subset.limit}"] if subset.limit else []
    if subset.sample:
        strata = f" stratified by {subset.stratify}" if subset.stratify else ""
        seed = "" if subset.seed is None else f", seed {subset.seed}"
        chosen.append(f"a random sample{strata}{seed}")
    return f"A subset ({'; '.join(chosen)}): {cases:,} of {count(subset.of, 'case')}"


def cases_line(run: Run) -> str:
    """The size of a run's manifest, and whether it is only a part of its suite."""
    totals, config = run.totals, run.suite.config
    cases, unit = totals.cases.planned, run.suite.kind.words.case
    text = subset_text(config.subset, cases) if config.subset else count(cases, unit)
    if totals.clusters < cases:
        text += f" in {groups(totals.clusters)}"
    return f"{text}; version {config.version}" if config.version else text


def manifest_line(run: Run, *others: Run) -> str:
    """`others` are ranked with it, so their manifests may differ in grading version or notes."""
    totals, config, text = run.totals, run.suite.config, cases_line(run)
    if totals.repeats > 1:
        text += f", {totals.repeats} repeats each"
    if config.settings.shots:
        text += f", {count(config.settings.shots, 'shot')}"
    if config.variant:
        text += f"; variant {config.variant}"
    digests = dict.fromkeys(short_digest(each.info.manifest) for each in (run, *others))
    return f"{text}; manifest {' and '.join(digests)}"


def resolution(totals: Summary) -> str:
    """What a suite of this size can tell apart."""
    clusters, cases = totals.clusters, totals.cases.planned
    unit = "independent group" if clusters < cases else "case"
    smallest = smallest_detectable(clusters, cases * totals.repeats)
    if smallest is None:
        return (
            f"With {count(clusters, unit)}, no difference between two models can be told from "
            f"chance: that takes at least {FEWEST_FLIPS}."
        )
    return (
        f"Two models must differ in at least {FEWEST_FLIPS} of the {count(clusters, unit)} "
        f"({points(smallest)} points or more) before chance can be ruled out."
    )


def no_score(run: Run) -> str:
    """Why a run has no score, with what it recorded of the cause."""
    if run.complete or run.info.status == "stopped":
        return shortcoming(run)
    stops = run.info.interruptions
    reason = stops[-1].reason if stops else ""
    if run.info.status == "running" or not reason:
        reason = "It is still running, or its process was killed."
    return f"{shortcoming(run)} {' '.join(reason.split())}"


def shortcoming(run: Run) -> str:
    cases = run.totals.cases
    if run.info.status == "stopped":
        return (
            f"A sweep stopped it after {cases.answered:,} of {count(cases.planned, 'case')}, when "
            "its verdict was reached. Those cases give no score for the whole suite."
        )
    if run.complete:
        return "A text has no log-probability, so there is no perplexity of them all."
    return (
        f"{cases.answered:,} of {count(cases.planned, 'planned case')} answered, "
        f"{run.totals.blocked:,} unanswered."
    )


def caveats(run: Run, *, exact: bool = True) -> Iterator[str]:
    """What a reader should know before trusting a run's figures.

    Unless `exact`, its history has no counts or ids, so that several runs can share one note.
    """
    info, preflight = run.info, run.info.preflight
    if info.origin == "elsewhere":
        yield "The text was produced elsewhere, and only graded here."
    if not run.frozen_first:
        yield edited(run)
    if reused := run.totals.reused:
        sources = some([earlier.run for earlier in info.reuse or ()], 3)
        answers = count(reused.records, "answer")
        yield f"It reused {answers} of an earlier run ({sources})." if exact else REUSED
    config = run.suite.config
    yield from whose_rows(run)
    if config.subset and config.subset.stratify and run.suite.quirks.rare_strata_first:
        yield "Its sample favours rare values, so its rate is no estimate of the whole suite's."
    if run.never_thought:
        yield "It never thought: thinking was on, and every thought is empty."
    elif run.empty_thoughts:
        yield f"Thinking was on, and the thought is empty in {count(run.empty_thoughts, 'answer')}."
    if config.settings.allow_duplicates:
        yield (
            "The suite sets allow_duplicates: a question may occur with two expected answers, or "
            "among the shots. `harness check` lists any that do."
        )
    if preflight.unconfirmed:
        yield f"These are unconfirmed: {', '.join(preflight.unconfirmed)}."
    if preflight.unenforced:
        yield f"Schema keywords checked only after generation: {', '.join(preflight.unenforced)}."
    yield from preflight.warnings
    if info.status == "complete" and info.interruptions:
        stops = count(len(info.interruptions), "interruption")
        yield f"It was resumed after {stops}." if exact else RESUMED


def whose_rows(run: Run) -> Iterator[str]:
    config = run.suite.config
    if config.origin:
        rows = config.subset.of if config.subset else len(run.graded)
        yield from origin_sentences(config.origin, rows)


def origin_sentences(origin: Origin, rows: int) -> Iterator[str]:
    """Whose rows a suite has. `rows` counts them before any subset."""
    terms = f"Credit: {origin.credit.rstrip('.')}. Licence: {origin.licence.rstrip('.')}."
    if origin.revision:
        yield f"The rows are those of {origin.hub} at revision {origin.revision[:12]}. {terms}"
    else:
        yield f"The rows came from a local file, given in place of {origin.hub}. {terms}"
    if rows != origin.rows:
        yield (
            f"It has {count(rows, 'row')} where {origin.rows:,} were published, so its figures are "
            "not those of the published benchmark."
        )


def edited(run: Run, who: str = "the model") -> str:
    """Of a run that is not frozen first."""
    reused, changes = run.totals.reused, []
    if reused and reused.regraded:
        answers = count(reused.regraded, "answer")
        changes.append(f"the expected answer or the rules changed for {answers}")
    if run.dropped:
        changes.append(f"the suite dropped or reworded {count(run.dropped, 'answered case')}")
    what = f"after {who} had answered, {' and '.join(changes)}"
    if run.corrected:
        return f"Corrected with errata: {what}."
    return f"Not frozen first: {what}."
