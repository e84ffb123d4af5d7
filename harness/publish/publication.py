"""What a bundle shows. Its data, its page and its README are each made from this."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.analysis.attempts import LeftOut
from harness.analysis.grid import Grid, rankings
from harness.analysis.review import SuiteReview, review_runs
from harness.analysis.variants import variant_grids
from harness.analysis.versions import History, histories
from harness.base.cases import Case
from harness.legacy.quirks import Quirks
from harness.publish.titles import attempt_names, distinction, names_by_rank
from harness.run.folder import Run
from harness.sweep.document import Sweep

NO_RUN = "chosen in advance, no run here"  # such a LeftOut has no id and no start
# Stored runs of the perplexity suite are described so, which is no use to their reader.
_HOW_TO_RUN = "Perplexity on your own text: add "


@dataclass(frozen=True)
class Tab:
    """All about one manifest."""

    ranking: Grid
    sweeps: list[Sweep]
    left_out: list[LeftOut]
    names: dict[Run, str]  # best first, and numbered where a model has several runs
    distinction: str  # from the other manifests of its suite
    review: SuiteReview | None  # of its whole suite, if its cases are those that were reviewed

    @property
    def first(self) -> Run:
        return next(iter(self.ranking.runs))

    @property
    def title(self) -> str:
        suite = self.first.info.suite
        return f"{suite} ({self.distinction})" if self.distinction else suite

    @property
    def description(self) -> str | None:
        text = self.first.suite.config.description
        return None if text and text.startswith(_HOW_TO_RUN) else text

    @property
    def ranked(self) -> list[Run]:
        return [run for run, cell in self.ranking.runs.items() if cell.rank]

    @cached_property
    def cases(self) -> list[Case]:
        """Read once: a suite parses them at every pass."""
        return list(self.first.suite.cases)

    def levels(self, sweep: Sweep) -> list[Run]:
        """Its runs. Another sweep may hold copies of some."""
        ids = [level.run for level in sweep.levels]
        places: dict[Path, dict[str | None, Run]] = defaultdict(dict)
        for run in self.names:
            places[run.folder.parent][run.info.id] = run
        own = next(runs for runs in places.values() if runs.keys() == set(ids))
        return [own[id] for id in ids]


@dataclass(frozen=True)
class Publication:
    folders: Mapping[Run, str | None]  # each run's in the bundle; None where there is no bundle
    tabs: list[Tab]
    variants: list[Grid]
    histories: list[History]
    names: Mapping[Run, str]  # of each run's model
    private: Sequence[Path] = ()  # where the runs are, if it is only for their owner

    @property
    def title(self) -> str:
        return ", ".join(dict.fromkeys(tab.first.suite.name for tab in self.tabs))

    @property
    def is_bundle(self) -> bool:
        return all(self.folders.values())


def arranged(
    folders: Mapping[Run, str | None],
    names: Mapping[Run, str],
    sweeps: Sequence[Sweep],
    left_out: Sequence[LeftOut],
    quirks: Quirks = Quirks(),  # noqa: B008
) -> Publication:
    """Each digest has a tab, so that nothing in a bundle rests on grading answers another way."""
    versions = [] if quirks.no_versions else histories(folders, left_out)
    labels = {run: label for history in versions for run, label in history.labels.items()}
    left_out = [each for each in left_out if not each.suite]
    groups, tabs = _by_manifest(folders, versions, quirks), []
    reviews = _reviews(groups.values() if quirks.review_by_manifest else [list(folders)], quirks)
    for digest, runs in groups.items():
        [ranking] = rankings(runs)
        manifest = runs[0].manifest
        attempts = [
            each
            for each in left_out
            if each.manifest == digest
            or (each.manifest not in groups and manifest.same_content(each.manifest))
        ]
        unseen = [(each.model, each.started) for each in attempts if each.started]
        numbered = attempt_names({run: names[run] for run in ranking.runs}, unseen)
        tab = Tab(
            ranking,
            [sweep for sweep in sweeps if sweep.manifest == digest],
            attempts,
            names_by_rank(ranking.runs) if quirks.numbered_by_rank else numbered,
            distinction(runs[0], folders, labels),
            reviews.get(digest),
        )
        tabs.append(tab)
    variants = variant_grids(folders, exact=True, quirks=quirks)
    return Publication(folders, tabs, variants, versions, names)


def _by_manifest(
    runs: Iterable[Run], versions: Sequence[History], quirks: Quirks
) -> dict[str, list[Run]]:
    """A suite's current version comes first, and within that the manifest that was run first."""
    ages = {
        run: age
        for history in versions
        for age, version in enumerate(reversed(history.versions))
        for run in version.runs
    }
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.info.identity.model, run.info.started)):
        groups[run.info.manifest].append(run)

    def order(digest: str) -> tuple[str, int, bool, str, str, str]:
        first = groups[digest][0]
        began = "" if quirks.tabs_by_digest else min(run.info.started for run in groups[digest])
        config, age = first.suite.config, ages.get(first, 0)
        return first.info.suite, age, bool(config.subset), config.variant or "", began, digest

    return {digest: groups[digest] for digest in sorted(groups, key=order)}


def _reviews(groups: Iterable[Sequence[Run]], quirks: Quirks) -> dict[str, SuiteReview]:
    """By manifest. A suite has none with fewer than two models."""
    found = (review_runs({run.info.id: run for run in runs}.values(), quirks) for runs in groups)
    return {suite.manifest: suite for review in found for suite in review.suites}
