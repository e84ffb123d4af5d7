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

from harness.analysis.attempts import LeftOut, left_out_as, runs_near
from harness.base.errors import HarnessError
from harness.core.errata import Amendment, amendments, new_errata, version_order
from harness.core.strict_json import JsonObject
from harness.run.folder import Run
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


@dataclass(frozen=True)
class Version:
    name: str
    manifests: _Manifests  # first the one that stands for it: whole, and of no variant
    before: "Version | None"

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
        return labels

    @cached_property
    def scores(self) -> list[list[Run | None]]:
        """For each model, its first run with figures in each version, and not its best."""
        rows: dict[tuple[str, str | None], list[Run | None]] = {}
        for place, version in enumerate(self.versions):
            for run in (run for run in version.manifests[0] if run.has_figures):
                model = run.info.identity.model, run.info.identity.cache_type
                row = rows.setdefault(model, [None] * len(self.versions))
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


def current_runs(runs: Sequence[Run]) -> list[Run]:
    """Without those of a version that another of them supersedes."""
    old = {
        run for each in histories(runs) for version in each.versions[:-1] for run in version.runs
    }
    return [run for run in runs if run not in old]


def version_labels(runs: Iterable[Run]) -> dict[Run, str]:
    """Only for the runs of suites that have versions."""
    return {run: label for history in histories(runs) for run, label in history.labels.items()}


def _versions(manifests: _Manifests) -> list[Version]:
    def named(runs: list[Run]) -> str:
        return runs[0].suite.config.version or FIRST

    def age(runs: list[Run]) -> tuple[tuple[int, ...], str, str]:
        """Of two with one name, the suite is now as it was last run."""
        return version_order(runs[0].suite.config.version), named(runs), runs[-1].info.started

    groups: list[_Manifests] = []
    for runs in sorted(manifests, key=age):
        last = groups[-1] if groups else []
        if last and named(last[0]) == named(runs) and not any(_edited(e, runs) for e in last):
            last.append(runs)
        else:
            groups.append([runs])
    versions: list[Version] = []
    uses = Counter[str]()
    for group in groups:
        name = named(group[0])
        edits, uses[name] = uses[name], uses[name] + 1
        if edits:
            name += " (edited)" if edits == 1 else f" (edited {edits} times)"
        before = versions[-1] if versions else None
        versions.append(Version(name, sorted(group, key=_standing), before))
    return versions


def _edited(earlier: list[Run], later: list[Run]) -> bool:
    one, other = earlier[0], later[0]
    return may_revise(one.manifest, other.manifest) and revises(one.suite, other.suite)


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
    here = [n for n, each in enumerate(versions) if any(r.info.id in shown for r in each.runs)]
    latest = versions[here[-1]]
    for place, version in enumerate(versions):
        hidden = [run for run in version.runs if run.info.id not in shown]
        if here == [place] or not hidden:
            continue
        later, name = place > here[-1], version.suite.config.version or FIRST
        edit = ""
        if name == (latest.suite.config.version or FIRST) and version is not latest:
            edit = ", after an edit" if later else ", before an edit"
        lacking = None if later else len(unexplained(version.suite, latest.suite))
        for run in hidden:
            about = {"version": name + edit, "later": later or None}
            yield left_out_as(run).but(suite=history.suite, no_erratum=lacking or None, **about)
