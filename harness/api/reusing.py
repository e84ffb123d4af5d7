"""Open the runs that are to be reused, and point out one that could be."""

from contextlib import suppress
from pathlib import Path

from harness.api.options import Runs, paths_of
from harness.base.errors import BadInput, Mismatch
from harness.base.generation import Identity
from harness.run.folder import Run, find_runs, runs_in
from harness.runner.reuse import best_to_reuse, other_model
from harness.suite.manifest import Manifest
from harness.verify.contents import find_contents
from harness.verify.runs import verify_run

_LATEST = 8  # earlier runs of the model whose manifests are read for a hint


def checked_sources(sources: Runs) -> list[Run]:
    """The runs at or under each path, in that order. Raises unless all of them verify."""
    folders = find_contents(paths_of(sources))[1]
    for folder in folders:
        # Its rules.py need not run: only the generations are taken, and they are graded anew.
        if findings := verify_run(folder).findings:
            what = f"The run in {folder} does not verify, so nothing can be taken from it"
            raise Mismatch.over(findings, what, "Restore it, or leave it out.", 5)
    return list(map(Run, folders))


def reuse_hint(manifest: Manifest, identity: Identity, folder: Path) -> str | None:
    """Looks under results/ and beside `folder`. A run of the same manifest is a wanted repeat."""
    near = list(runs_in(folder.parent))
    for found in find_runs(Path("results")):
        with suppress(BadInput, OSError):
            near.append(Run(found))
    fitting = {
        run.info.id: run
        for run in sorted(near, key=lambda run: run.info.started, reverse=True)
        if run.info.suite == manifest.suite
        and not manifest.same_content(run.info.manifest)
        and not other_model(run.info.identity, identity)
    }
    with suppress(BadInput, OSError):  # a damaged neighbour is no reason not to run
        if best := best_to_reuse(manifest, identity, list(fitting.values())[:_LATEST]):
            return (
                f"This model has already answered {best[1]:,} of these {len(manifest.cases):,} "
                f"cases. To generate only the others, add: `reuse={str(best[0].folder)!r}`"
            )
    return None
