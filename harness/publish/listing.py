"""bundle.json: which runs and sweeps a bundle holds, and which attempts it leaves out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from harness.analysis.attempts import LeftOut, left_out_as, missing_models, other_attempts
from harness.analysis.names import Given, given_names, short_names
from harness.analysis.versions import other_versions
from harness.base.files import inside
from harness.base.stored import Document, Recomputed, Since, Trusted
from harness.legacy.quirks import Quirks, quirks_of
from harness.publish.evidence import EDITION
from harness.publish.publication import NO_RUN, Publication, arranged
from harness.run import checksums
from harness.run.folder import Run
from harness.sweep import document as sweep
from harness.sweep.check import with_extent

FILE = "bundle.json"


class Listing(Document):
    harness: Trusted[str]  # the version that published it
    # Of its data document.
    edition: Annotated[Recomputed[Annotated[int, Field(ge=1, le=EDITION)]], Since(2)] = 1
    runs: Recomputed[dict[str, str]]  # each run's id, by its folder
    sweeps: Recomputed[list[str]]
    left_out: Trusted[list[LeftOut]]
    # What each run's model is called, by the run's id. So a release may shorten names otherwise.
    names: Annotated[Trusted[dict[str, str] | None], Since(3)] = None

    @property
    def quirks(self) -> Quirks:
        return quirks_of(edition=self.edition)

    def publication(self, bundle: Path) -> Publication:
        """What the bundle's page and README must show. It runs no code that came with the runs."""
        runs = {Run(inside(bundle, folder)): folder for folder in self.runs}
        places = [inside(bundle, folder) for folder in self.sweeps]
        sweeps = list(map(sweep.read_sweep, places))
        if not self.quirks.sweeps_as_stored:
            sweeps = list(map(with_extent, sweeps, places))
        names = {run: (self.names or {}).get(run.info.id, run.info.identity.model) for run in runs}
        return arranged(runs, names, sweeps, self.left_out, self.quirks)


def left_out(runs: Sequence[Run]) -> Iterator[LeftOut]:
    attempts = (run for found in other_attempts(runs).values() for run in found)
    others = {run.info.id: left_out_as(run) for run in attempts}
    others |= {each.id: each for each in other_versions(runs) if each.id not in others}
    yield from others.values()
    seen = {*others, *(run.info.id for run in runs)}
    yield from (attempt for id, attempt in _listed_before(runs).items() if id not in seen)
    yield from without_a_run(runs)


def without_a_run(runs: Sequence[Run]) -> Iterator[LeftOut]:
    """The models that were chosen in advance and are not here. `verify` works these out too."""
    for each in missing_models(runs):
        yield LeftOut(id="", manifest=each.manifest, model=each.model, started="", status=NO_RUN)


def names_of(runs: Sequence[Run], given: Given) -> dict[str, str]:
    """By id. A run from a bundle keeps the name that it was given there, unless it gets another."""
    chosen: dict[Run, str] = {}
    for folder, listed in _bundles_around(runs):
        usual = short_names(run for run in runs if folder in run.folder.resolve().parents)
        stored = {run: (listed.names or {}).get(run.info.id, usual[run]) for run in usual}
        chosen |= {run: name for run, name in stored.items() if name != usual[run]}
    chosen |= given_names(runs, given)
    targets = defaultdict(list)
    for run, name in chosen.items():
        targets[name].append(run)
    return {run.info.id: name for run, name in short_names(runs, targets).items()}


def _bundles_around(runs: Sequence[Run]) -> Iterator[tuple[Path, Listing]]:
    for folder in sorted({folder for run in runs for folder in run.folder.resolve().parents}):
        if (folder / FILE).is_file() and (folder / checksums.FILE).is_file():
            yield folder, Listing.load(inside(folder, FILE))


def _listed_before(runs: Sequence[Run]) -> dict[str, LeftOut]:
    """By the bundles that these runs come from: publishing one again must not lose an attempt."""
    attempts = (each for _, listed in _bundles_around(runs) for each in listed.left_out)
    tried = (each for each in attempts if each.status != NO_RUN)
    return {
        each.id: each
        for each in tried
        if any(r.info.suite == each.suite or r.manifest.same_content(each.manifest) for r in runs)
    }
