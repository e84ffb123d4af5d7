"""Which cases of a suite deserve a second look, going by what several models did with them.

A model has one vote, however many runs and repeats it has. An answer counts only for the prompt
that it answered, and only once, however often it was reused. These are facts and no wording, so
that a bundle can store them.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean
from typing import Any, Literal

from harness.analysis.pairing import same_questions
from harness.analysis.views import View, record_views
from harness.base.documents import Model
from harness.core.errata import version_order
from harness.core.values import exact_key
from harness.legacy.quirks import Quirks
from harness.run.folder import Origin, Run
from harness.run.rows import RecordRow
from harness.statistics.intervals import rounded

_HABIT = 0.75  # of a model's answers

# What was said: a field's path and value, or None and the whole answer.
_Claim = tuple[str | None, Hashable]


class Suspect(Model):
    """Most models, and at least two, give the same answer, which is not the expected one."""

    case: str
    models: list[str]  # that agree
    of: int  # the models that answered it
    whole: bool  # they agree on the whole answer, and not only on these differences
    differences: list[dict[str, Any]]  # as in `show`: `path`, `expected` and `observed`
    habit: bool  # most of them say this to nearly every case, so their agreement means little
    run: str  # the id of a run that gives this answer
    run_case: str  # the case's id in that run


class Telling(Model):
    """Some models pass it more often than others."""

    case: str
    rates: dict[str, float]  # by model
    # On the other cases, how far the models that pass it are ahead of those that fail it.
    gap: float


class SuiteReview(Model):
    suite: str
    manifest: str  # whose cases and ids these are
    cases: int  # that at least two models answered
    models: dict[str, float]  # and the rate of each on those cases, best first
    runs: list[str]  # their ids
    outdated: int  # answers that are left out, since their prompt or grading is another, or gone
    suspect: list[Suspect]  # the most telling first
    all_pass: list[str]
    all_fail: list[str]
    telling: list[Telling]  # by their gap, the largest first


class Unreviewed(Model):
    run: str
    reason: Literal["no score", "no other model"]


class Review(Model):
    """The cases to look at. Each suite has `suspect`, `all_pass`, `all_fail` and `telling`."""

    format: Literal[1] = 1
    suites: list[SuiteReview]
    left_out: list[Unreviewed]


@dataclass(frozen=True)
class _Vote:
    run: Run
    case: str  # its id in that run
    row: RecordRow


_Votes = dict[str, list[_Vote]]  # to one case, by model


def review_runs(runs: Iterable[Run], quirks: Quirks = Quirks()) -> Review:  # noqa: B008
    """Runs of one suite count together, wherever they asked the same. `quirks` are a bundle's."""
    suites, left_out = defaultdict(list), []
    for run in sorted(runs, key=lambda run: (run.info.suite, run.info.started, run.info.id)):
        if run.rate is None:
            left_out.append(Unreviewed(run=run.info.id, reason="no score"))
        else:
            suites[run.info.suite].append(run)
    reviews = []
    for group in suites.values():
        if found := _review(group, quirks):
            reviews.append(found)
        else:
            left_out += [Unreviewed(run=run.info.id, reason="no other model") for run in group]
    return Review(suites=reviews, left_out=left_out)


def _review(runs: Sequence[Run], quirks: Quirks) -> SuiteReview | None:
    # The suite as it is now: its latest version's last run, at best whole and of no variant.
    newest = max(reversed(runs), key=_recency)
    gathered, outdated = _gather(newest, runs, quirks)
    answers = {case: found for case, found in gathered.items() if len(found) > 1}
    if not answers:
        return None
    rates = {
        case: {model: fmean(a.row.correct for a in given) for model, given in found.items()}
        for case, found in answers.items()
    }
    by_model = defaultdict(list)
    for model, rate in (each for found in rates.values() for each in found.items()):
        by_model[model].append(rate)
    totals = {model: (fsum(found), len(found)) for model, found in by_model.items()}
    scores = {model: rounded(passed / count) for model, (passed, count) in totals.items()}
    telling = [
        Telling(case=case, rates={m: rounded(r) for m, r in found.items()}, gap=_gap(found, totals))
        for case, found in rates.items()
        if len(set(found.values())) > 1
    ]
    return SuiteReview(
        suite=newest.info.suite,
        manifest=newest.info.manifest,
        cases=len(answers),
        models=dict(sorted(scores.items(), key=lambda score: -score[1])),
        runs=[run.info.id for run in runs],
        outdated=outdated,
        suspect=sorted(_suspects(answers), key=lambda s: (s.habit, -len(s.models) / s.of)),
        all_pass=[case for case, found in rates.items() if set(found.values()) == {1}],
        all_fail=[case for case, found in rates.items() if set(found.values()) == {0}],
        telling=sorted(telling, key=lambda found: -found.gap),
    )


def _recency(run: Run) -> tuple[tuple[int, ...], bool, bool]:
    config = run.suite.config
    return version_order(config.version), config.subset is None, config.variant is None


def _gather(newest: Run, runs: Sequence[Run], quirks: Quirks) -> tuple[dict[str, _Votes], int]:
    """The answers to each case of `newest`, and the number of those that fit none."""
    manifests = {run.info.manifest: run for run in runs}
    matched = {digest: same_questions(newest, run) for digest, run in manifests.items()}
    votes: dict[str, dict[Origin, _Vote]] = {case: {} for case in newest.graded}
    for run in runs:
        for case, own in matched[run.info.manifest].items():
            for row in run.graded[own]:
                origin = run.origins[own, row.repeat]
                if quirks.reused_votes_again:
                    origin = run.info.id, own, row.repeat
                known = votes[case].get(origin)
                if not known or _recency(run) >= _recency(known.run):
                    votes[case][origin] = _Vote(run, own, row)
    names: dict[str, str] = {}
    models = {}
    for run in runs:  # the same weights under two names would always agree
        identity = run.info.identity
        models[run] = names.setdefault(identity.weights or identity.model, identity.model)
    answers: dict[str, _Votes] = {case: defaultdict(list) for case in votes}
    for case, given in votes.items():
        for vote in given.values():
            answers[case][models[vote.run]].append(vote)
    every = {origin for run in runs for origin in run.origins.values()}
    return answers, len(every.difference(*votes.values()))


def _gap(rates: dict[str, float], totals: dict[str, tuple[float, int]]) -> float:
    rest = {m: (totals[m][0] - rate) / max(1, totals[m][1] - 1) for m, rate in rates.items()}
    passing = fsum(rest[m] * rate for m, rate in rates.items()) / fsum(rates.values())
    misses = {m: 1 - rate for m, rate in rates.items()}
    failing = fsum(rest[m] * miss for m, miss in misses.items()) / fsum(misses.values())
    return rounded(passing - failing)


def _most(votes: int, voters: int) -> bool:
    return 2 * votes > voters


def _suspects(answers: dict[str, _Votes]) -> Iterator[Suspect]:
    def errs(given: list[_Vote]) -> bool:
        return _most(sum(answer.row.outcome == "wrong" for answer in given), len(given))

    doubted = {c: by for c, by in answers.items() if _most(sum(map(errs, by.values())), len(by))}
    wanted = defaultdict(list)
    for answer in (a for by in doubted.values() for given in by.values() for a in given):
        wanted[answer.run].append(answer.case)
    views = {
        (run, case, view["repeat"]): view["differences"]
        for run, cases in wanted.items()
        for case, repeats in record_views(run, cases).items()
        for view in repeats
    }
    habits = _habits(answers)
    for case, by_model in doubted.items():
        differences = {
            answer: views[answer.run, answer.case, answer.row.repeat]
            for given in by_model.values()
            for answer in given
            if answer.row.outcome == "wrong"
        }
        if suspect := _suspect(case, by_model, differences, habits):
            yield suspect


def _suspect(
    case: str,
    by_model: _Votes,
    differences: dict[_Vote, list[View]],
    habits: dict[str, set[_Claim]],
) -> Suspect | None:
    claims = {a: [(None, a.row.answer), *map(_claim, found)] for a, found in differences.items()}
    voters = defaultdict(list)
    for model, given in by_model.items():
        for claim, count in Counter(c for answer in given for c in claims.get(answer, ())).items():
            if _most(count, len(given)):
                voters[claim].append(model)
    if not voters:
        return None
    best = max(voters, key=lambda claim: (len(voters[claim]), claim[0] is None))
    models, whole = voters[best], best[0] is None
    if not _most(len(models), len(by_model)):
        return None
    example = next(answer for answer in by_model[models[0]] if best in claims.get(answer, ()))
    agreed = [d for d in differences[example] if whole or voters.get(_claim(d)) == models]
    labels = {field: (field, answered) for field, _, answered in example.row.classes}
    said = [labels.get(difference["path"]) for difference in agreed]

    def habitual(model: str) -> bool:
        return best in habits[model] or bool(said and all(s in habits[model] for s in said))

    return Suspect(
        case=case,
        models=models,
        of=len(by_model),
        whole=whole,
        differences=agreed,
        habit=_most(sum(map(habitual, models)), len(models)),
        run=example.run.info.id,
        run_case=example.case,
    )


def _claim(difference: View) -> _Claim:
    """A field that was left out has no value, which is not the value null."""
    said = [difference["observed"]] if "observed" in difference else []
    return difference["path"], exact_key(said)


def _habits(answers: dict[str, _Votes]) -> dict[str, set[_Claim]]:
    """For each model, the whole answers and the labels that it gives to nearly every case."""
    rows: dict[str, list[RecordRow]] = defaultdict(list)
    for model, given in (each for by_model in answers.values() for each in by_model.items()):
        rows[model] += [answer.row for answer in given]
    habits = {}
    for model, found in rows.items():
        said: Counter[_Claim] = Counter((None, row.answer) for row in found)
        said.update((field, label) for row in found for field, _, label in row.classes)
        habits[model] = {claim for claim, count in said.items() if count > _HABIT * len(found)}
    return habits
