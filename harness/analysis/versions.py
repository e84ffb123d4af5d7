"""The versions of a suite that some runs hold: which is current, what changed, and why.

An edit that bears on the answers makes a version even where its author named none. So running a
changed suite afresh hides no more than grading the old answers again.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from harness.analysis.attempts import LeftOut, left_out_as, runs_near
from harness.base.errors import HarnessError
from harness.core.errata import Amendment, amendments, new_errata, version_order
from harness.core.strict_json import JsonObject
from harness.run.folder import Run
from harness.run.upgrades import same_but_notes
from harness.suite.model import Suite
from harness.suite.versions import (
    FIRST,
    may_revise,
    outline,
    revises,
    skips_a_number,
    unexplained,
)

_Manifests = list[list[Run]]  # the runs of each
_DRAFT = "before its errata"
_NOTES = ("rationale", "family", "meta")


@dataclass(frozen=True)
class Version:
    name: str
    manifests: _Manifests  # first the one that stands for it: whole, and of no variant
    before: "Version | None"
    drafts: list[Run]  # of the same suite, before its author had written the errata

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.manifests for run in runs]

    @property
    def suite(self) -> Suite:
        return self.manifests[0][0].suite

    @cached_property
    def changes(self) -> list[Amendment]:
        return amendments(outline(self.before.suite), outline(self.suite)) if self.before else []

    @cached_property
    def errata(self) -> list[JsonObject]:
        """Those that the version before it lacks."""
        known = outline(self.before.suite).errata if self.before else []
        return new_errata(known, outline(self.suite).errata)


@dataclass(frozen=True)
class History:
    versions: list[Version]  # the oldest first
    left_out: Sequence[LeftOut] = ()  # runs of other versions

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def suite(self) -> str:
        return self.current.suite.name

    @property
    def earlier_missing(self) -> bool:
        """Whether the current version has a forerunner of which no run is here."""
        names = [version.suite.config.version for version in self.versions]
        first = self.versions[0]
        is_first = version_order(names[0]) <= version_order(FIRST) and not first.errata
        return not is_first or any(skips_a_number(*pair) for pair in pairwise(names))

    @cached_property
    def labels(self) -> dict[Run, str]:
        """Such as `version 2, current`."""
        labels: dict[Run, str] = {}
        for version in self.versions:
            label = f"version {version.name}"
            if len(self.versions) > 1:
                label += ", current" if version is self.current else ", superseded"
            labels |= dict.fromkeys(version.runs, label)
            labels |= dict.fromkeys(version.drafts, f"version {version.name}, {_DRAFT}")
        return labels

    @cached_property
    def scores(self) -> list[list[Run | None]]:
        """For each model, its first run with figures in each version, and not its best."""
        rows: dict[tuple[str, str, str | None], list[Run | None]] = {}
        for place, version in enumerate(self.versions):
            for run in (run for run in version.manifests[0] if run.has_figures):
                row = rows.setdefault(_attempter(run), [None] * len(self.versions))
                row[place] = row[place] or run
        return list(rows.values())


def histories(runs: Iterable[Run], left_out: Sequence[LeftOut] = ()) -> list[History]:
    """One for each suite that names a version, was edited between runs, or has `left_out` ones."""
    suites: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: (run.info.started, run.info.id)):
        suites[run.info.suite][run.info.manifest].append(run)
    found = []
    for name in sorted(suites):
        versions = _versions(list(suites[name].values()))
        others = [each for each in left_out if each.suite == name]
        if len(versions) > 1 or others or versions[0].suite.config.version:
            found.append(History(versions, others))
    return found


def histories_around(runs: Sequence[Run]) -> list[History]:
    """For a report: with the runs nearby that led up to these, and the others as left out.

    Reading the neighbours' suites takes time, which is spared where none names a version.
    """
    shown = {run.info.id for run in runs}
    near = runs_near({(run.folder, run.info.suite) for run in runs})
    near = [run for run in near if run.info.id not in shown]
    digests = {run.info.manifest for run in runs}
    others = {run.info.manifest: run for run in near if run.info.manifest not in digests}
    suites = {run.info.suite for run in runs if run.suite.config.version}
    suites |= {run.info.suite for run in others.values() if _names_a_version(run)}
    own = [run for run in runs if run.info.suite in suites]
    sources = _forerunners(own, near)
    return histories([*runs, *sources], list(other_versions([*own, *sources])) if own else [])


def later_places(runs: Sequence[Run], shown: Sequence[History]) -> list[Path]:
    """The folders that hold the runs of later versions than these."""
    ids = {each.id for history in shown for each in history.left_out if each.later}
    near = runs_near({(run.folder, run.info.suite) for run in runs}) if ids else []
    return list(dict.fromkeys(run.folder.parent for run in near if run.info.id in ids))


def _names_a_version(run: Run) -> bool:
    with suppress(HarnessError, OSError):
        return run.manifest.version is not None
    return False


def _forerunners(runs: Sequence[Run], near: Sequence[Run]) -> list[Run]:
    """Those whose answers these reuse, and the same model's runs of the versions in between.

    The first run that has an answer gives it, so a run may name version 1 and not version 2.
    """
    found: dict[Run, None] = {}
    for run in (run for run in runs if run.info.reuse):
        reused = {each.run for each in run.info.reuse or ()}
        sources = list(readable(other for other in near if other.info.id in reused))
        found |= dict.fromkeys(sources)
        own = _order(run)
        first = min(map(_order, sources), default=own)
        alike = (other for other in near if first < own and _attempter(other) == _attempter(run))
        found |= dict.fromkeys(other for other in readable(alike) if first < _order(other) < own)
    return [run for run in found if left_out_as(run).status == "complete"]


def _order(run: Run) -> tuple[int, ...]:
    return version_order(run.suite.config.version)


def _attempter(run: Run) -> tuple[str, str, str | None]:
    identity = run.info.identity
    return run.info.suite, identity.weights or identity.model, identity.cache_type


def current_runs(runs: Sequence[Run]) -> list[Run]:
    """Without those that another of them supersedes: by its version, or by its notes."""
    old = {run for each in histories(runs) for run in each.labels.keys() - each.current.runs}
    current = [run for run in runs if run not in old]
    models = defaultdict(list)
    for run in (run for run in current if run.has_figures):
        models[_attempter(run)].append(run)
    old = {run for own in models.values() for run in _copied(own)}
    return [run for run in current if run not in old]


def _copied(runs: list[Run]) -> Iterator[Run]:
    """Of one model's, those that it reused whole after an edit that no model or grader sees.

    None if it has other answers too, or a later attempt could take the first one's place.
    """
    for later in (run for run in runs if run.info.reuse):
        alike = [run for run in runs if same_but_notes(run, later, _NOTES)]
        before = [run for run in alike if run.info.started < later.info.started]
        before = [run for run in before if run.info.manifest != later.info.manifest]
        if before and all(run.origins == later.origins for run in alike):
            yield from before


def version_labels(runs: Iterable[Run]) -> dict[Run, str]:
    """Only for the runs of suites that have versions."""
    return {run: label for history in histories(runs) for run, label in history.labels.items()}


def _versions(manifests: _Manifests) -> list[Version]:
    ordered, drafts = sorted(manifests, key=_age), defaultdict[Run, list[Run]](list)
    groups: list[_Manifests] = []
    for place, runs in enumerate(ordered):
        last = groups[-1] if groups and _named(groups[-1][0]) == _named(runs) else []
        edited = any(_edited(earlier, runs) for earlier in last)
        later = (each[0] for each in ordered[place + 1 :] if edited or _named(each) == _named(runs))
        if final := next((run for run in later if _explains(run, runs[0])), None):
            drafts[final] += runs + drafts[runs[0]]
        elif last and not edited:
            last.append(runs)
        else:
            groups.append([runs])
    versions: list[Version] = []
    uses = Counter[str]()
    for group in groups:
        name = _named(group[0])
        edits, uses[name] = uses[name], uses[name] + 1
        if edits:
            name += " (edited)" if edits == 1 else f" (edited {edits} times)"
        before = versions[-1] if versions else None
        own = [run for runs in group for run in drafts[runs[0]]]
        versions.append(Version(name, sorted(group, key=_standing), before, own))
    return versions


def _named(runs: list[Run]) -> str:
    return runs[0].suite.config.version or FIRST


def _age(runs: list[Run]) -> tuple[tuple[int, ...], str, str]:
    """Of two with one name, the suite is now as it was last run."""
    return version_order(runs[0].suite.config.version), _named(runs), runs[-1].info.started


def _edited(earlier: list[Run], later: list[Run]) -> bool:
    one, other = earlier[0], later[0]
    return may_revise(one.manifest, other.manifest) and revises(one.suite, other.suite)


def _explains(later: Run, draft: Run) -> bool:
    """Whether it is the same suite but for new errata, as when an author has taken our advice."""
    if len(later.suite.config.errata) < max(1, len(draft.suite.config.errata)):
        return False
    before, after = outline(draft.suite), outline(later.suite)
    same = before.subset == after.subset and not amendments(before, after)
    return same and bool(new_errata(before.errata, after.errata))


def _standing(runs: list[Run]) -> tuple[bool, bool, int, int, int, str]:
    first, config = runs[0], runs[0].suite.config
    sizes = -len(config.errata), -len(first.suite.cases), -len(runs)
    return bool(config.subset), bool(config.variant), *sizes, first.info.started


def other_versions(runs: Sequence[Run]) -> Iterator[LeftOut]:
    """Runs nearby that are not among `runs`, and are of another version than one of them."""
    shown = {run.info.id: run for run in runs}
    models = {(run.info.suite, run.info.identity.model) for run in runs}
    manifests = {run.info.manifest for run in runs}
    near = [
        run
        for run in runs_near({(run.folder, run.info.suite) for run in runs})
        if run.info.id not in shown and run.info.status != "unavailable"
        # A model that is nowhere among them is no attempt of theirs at a version that is.
        if run.info.manifest not in manifests or (run.info.suite, run.info.identity.model) in models
    ]
    for history in histories([*shown.values(), *readable(near)]) if near else ():
        yield from _left_out(history, shown)


def readable(runs: Iterable[Run]) -> Iterator[Run]:
    """A damaged neighbour is no reason to stop."""
    for run in runs:
        with suppress(HarnessError, OSError):
            if run.suite.name == run.manifest.suite:
                yield run


def _left_out(history: History, shown: Container[str]) -> Iterator[LeftOut]:
    versions = history.versions
    ids = [[run.info.id for run in (*each.runs, *each.drafts)] for each in versions]
    here = [place for place, own in enumerate(ids) if any(id in shown for id in own)]
    latest = versions[here[-1]]
    for place, version in enumerate(versions):
        later, name = place > here[-1], _named(version.runs)
        edit = ""
        if name == _named(latest.runs) and version is not latest:
            edit = ", after an edit" if later else ", before an edit"
        others = dict.fromkeys(() if here == [place] else version.runs, name + edit)
        others |= dict.fromkeys(version.drafts, f"{name}, {_DRAFT}")
        lacking = 0 if place >= here[-1] else len(unexplained(version.suite, latest.suite))
        about = {"suite": history.suite, "later": later or None, "no_erratum": lacking or None}
        hidden = (run for run in others if run.info.id not in shown)
        yield from (left_out_as(run).but(version=others[run], **about) for run in hidden)
