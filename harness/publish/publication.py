"""What a bundle shows. Its data, its page and its README are each made from this."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from harness.analysis.attempts import LeftOut
from harness.analysis.grid import Grid, rankings
from harness.analysis.review import SuiteReview, review_runs
from harness.analysis.variants import variant_grids
from harness.analysis.versions import History, histories
from harness.base.cases import Case
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.sweep.document import Sweep

NO_RUN = "chosen in advance, no run here"  # such a LeftOut has no id and no start


@dataclass(frozen=True)
class Tab:
    """All about one manifest."""

    ranking: Grid
    sweeps: list[Sweep]
    left_out: list[LeftOut]

    @property
    def first(self) -> Run:
        return next(iter(self.ranking.runs))

    @property
    def ranked(self) -> list[Run]:
        return [run for run, cell in self.ranking.runs.items() if cell.rank]

    @cached_property
    def cases(self) -> list[Case]:
        """Read once: a suite parses them at every pass."""
        return list(self.first.suite.cases)

    @cached_property
    def names(self) -> dict[Run, str]:
        """Models' names, numbered where one has several runs."""
        uses, seen = Counter(row.model for row in self.ranking.rows), Counter[str]()
        names = {}
        for run, cell in self.ranking.runs.items():
            model = cell.row.model
            seen[model] += 1
            names[run] = f"{model} ({seen[model]})" if uses[model] > 1 else model
        return names

    @cached_property
    def review(self) -> SuiteReview | None:
        """None with fewer than two models."""
        return next(iter(review_runs(self.ranking.runs).suites), None)


@dataclass(frozen=True)
class Publication:
    folders: Mapping[Run, str | None]  # each run's in the bundle; None where there is no bundle
    tabs: list[Tab]
    variants: list[Grid]
    histories: list[History]

    @property
    def title(self) -> str:
        return ", ".join(dict.fromkeys(tab.first.suite.name for tab in self.tabs))


def arranged(
    folders: Mapping[Run, str | None],
    sweeps: Sequence[Sweep],
    left_out: Sequence[LeftOut],
    quirks: Quirks = Quirks(),  # noqa: B008
) -> Publication:
    """Each digest has a tab, so that nothing in a bundle rests on grading answers another way."""
    versions = [] if quirks.no_versions else histories(folders, left_out)
    left_out = [each for each in left_out if not each.suite]
    digests, tabs = {run.info.manifest for run in folders}, []
    for digest, runs in groupby(sorted(folders, key=_order), lambda run: run.info.manifest):
        [ranking] = rankings(list(runs))
        manifest = next(iter(ranking.runs)).manifest
        attempts = [
            each
            for each in left_out
            if each.manifest == digest
            or (each.manifest not in digests and manifest.same_content(each.manifest))
        ]
        tabs.append(Tab(ranking, [sweep for sweep in sweeps if sweep.manifest == digest], attempts))
    return Publication(folders, tabs, variant_grids(folders, exact=True, quirks=quirks), versions)


def _order(run: Run) -> tuple[str, bool, str, str, str, str]:
    info, config = run.info, run.suite.config
    manifest = info.suite, bool(config.subset), config.variant or "", info.manifest
    return *manifest, info.identity.model, info.started
