"""Write a bundle: verified runs, and all that a stranger needs to explore and check them.

Invariants:
- Every refusal comes before the first write, and the folder appears whole by one rename.
- Runs are copied byte for byte. The page and the README are made from the copies.
"""

import logging
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from harness import __version__
from harness.analysis.names import Given, short_names
from harness.base.documents import write_json
from harness.base.errors import BadInput, InfrastructureError, Mismatch
from harness.base.files import drafted, is_free, write_atomically
from harness.base.places import results_around
from harness.base.privacy import Allowed, require_public_text
from harness.present.words import count as counted
from harness.publish import listing, page, readme, script, signing
from harness.publish.evidence import EDITION
from harness.publish.listing import Listing
from harness.publish.private_runs import require_public_runs
from harness.publish.publication import Publication, arranged
from harness.run import checksums
from harness.run.folder import Run
from harness.suite import seal
from harness.suite.language_tables import TERMS
from harness.sweep import document as sweep
from harness.sweep.check import with_extent
from harness.verify.contents import find_contents, verify_contents
from harness.verify.result import Verification
from harness.verify.sweeps import sealed_sweep

if TYPE_CHECKING:
    from securesystemslib.signer import Signer

log = logging.getLogger(__name__)


def publish(
    runs: Run | str | Path | Sequence[Run | str | Path],
    out: str | Path,
    *,
    names: Given = None,
    sign: str | Path | None = None,
    trust_code: bool = False,
    allow_incomplete: bool = False,
    allow: Allowed = (),
) -> Path:
    """Verify runs, sweeps or folders of them, and write their bundle to the new folder `out`.

    `sign` is an Ed25519 private key. `allow` holds the starts of paths and keys that may be public.
    `names` is as for `report`.
    Before anything is copied, a warning says whose rows and which sealed answers become public.
    """
    given = [runs] if isinstance(runs, Run | str | Path) else runs
    if not given:
        raise BadInput("There is nothing to publish. Name at least one run.")
    signer = None if sign is None else signing.read_private_key(Path(sign))
    _require_new(out := Path(out))
    sweeps, folders = find_contents([run.folder if isinstance(run, Run) else run for run in given])
    _require_verified(verify_contents(sweeps, folders, trust_code), allow_incomplete)
    results = list(map(Run, folders))
    places = _places(sweeps, results)
    files = {
        f"{place}/{file.relative_to(source).as_posix()}": file
        for source, place in places.items()
        for file in (*checksums.files_in(source), source / checksums.FILE)
        if file.exists()  # a killed run has no checksums
    }
    _require_no_secret(files.values())
    require_public_runs([each for each in places if each.parent not in sweeps], allow, out)
    seal.require_nothing_held_out((run.suite for run in results), allow)
    placed = [result for result in results if result.folder in places]
    contents = Listing.new(
        harness=__version__,
        edition=EDITION,
        runs={places[run.folder]: run.info.id for run in placed},
        sweeps=[places[folder] for folder in sweeps],
        left_out=list(listing.left_out(placed)),
        names=listing.names_of(results, names),
    )
    require_public_text("the names", "\n".join((contents.names or {}).values()), allow)
    for notice in dict.fromkeys(notice for run in placed for notice in _notices(run)):
        log.warning(notice)
    with drafted(out.resolve()) as draft:
        _fill(draft, files, contents, signer)
    return out


def explorer(runs: Sequence[Run], paths: Sequence[str | Path], allow: Allowed = ()) -> str:
    """The page of `runs`, with the finished sweeps under `paths`. Nothing is regraded."""
    require_public_runs([run.folder for run in runs], allow)
    return page.page_of(unpublished(runs, paths))


def unpublished(
    runs: Sequence[Run], paths: Sequence[str | Path], names: Given = None
) -> Publication:
    """`runs` where they are, with those sweeps under `paths` that are finished and all there."""
    ids, sweeps = {run.info.id for run in runs}, []
    for folder in find_contents(paths)[0]:
        if {level.run for level in sweep.read_sweep(folder).levels} <= ids:
            sweeps.append(with_extent(sealed_sweep(folder), folder))
    finished = [each for each in sweeps if each.status == "complete"]
    left_out = list(listing.left_out(runs))
    return arranged(dict.fromkeys(runs), short_names(runs, names), finished, left_out)


def _fill(draft: Path, files: dict[str, Path], contents: Listing, signer: "Signer | None") -> None:
    for name, source in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, draft / name)
    shown, signed = contents.publication(draft), signer is not None
    checksums.keep_line_ends(draft)
    texts = {
        ".nojekyll": "",  # GitHub Pages would otherwise rewrite Markdown and drop some files
        page.FILE: page.page_of(shown, signed=signed),
        readme.FILE: readme.render_readme(shown, signed=signed),
        script.FILE: script.verify_script(),
    }
    for name, text in texts.items():
        write_atomically(draft / name, text)
    write_json(draft / listing.FILE, contents.plain())
    sums = checksums.format_checksums(checksums.file_digests(draft))
    write_atomically(draft / checksums.FILE, sums)
    if signer:
        signing.sign(draft, "bundle", signer, [tab.first.info.manifest for tab in shown.tabs])


def _notices(run: Run) -> Iterator[str]:
    manifest = run.manifest
    if origin := manifest.origin:
        yield (
            f"The bundle will copy {counted(len(manifest.cases), 'row')} of {origin.hub}. "
            f"Licence: {origin.licence.rstrip('.')}. Credit: {origin.credit.rstrip('.')}."
        )
    if named := run.suite.grading.languages:
        yield f"The bundle will copy the language tables of {named}. {TERMS}"
    if manifest.sealed:
        yield (
            f"{manifest.suite} is sealed. The bundle will reveal the expected answers of "
            f"{counted(len(manifest.cases), 'case')}, and not its {seal.FILE}."
        )


def _require_new(out: Path) -> None:
    if not is_free(out):
        raise BadInput(f"{out} is in use, and nothing is overwritten. Give `out=` a new folder.")
    if folder := results_around(out):
        raise BadInput(f"{out} is inside {folder}, which must not change. Choose another `out=`.")


def _require_verified(results: list[Verification], allow_incomplete: bool) -> None:
    if found := [replace(f, where=f"{r.path}, {f.where}") for r in results for f in r.findings[:5]]:
        what = "Nothing was published, because this does not verify"
        raise Mismatch.over(found, what, "`harness verify` lists every finding.")
    for result in results:
        if result.unchecked:
            raise Mismatch(f"{result.path} could not be checked in full. {result.unchecked[0]}")
        if result.kind == "sweep" and not result.complete:
            raise InfrastructureError(
                f"The sweep in {result.path} is incomplete. Finish it with `resume=True`, or name "
                "the folders of its finished runs."
            )
        known = result.complete or Run(result.path).info.status == "unavailable"
        if not (known or allow_incomplete):
            raise InfrastructureError(
                f"{result.path} is incomplete, so it has no score. Finish it with `resume=True`, "
                "or add `allow_incomplete=True` to show its model as unavailable."
            )


def _require_no_secret(files: Iterable[Path]) -> None:
    # No run is written with one, and a copy that lacked a listed file would not verify.
    if secret := next((path for path in files if path.name.endswith(seal.FILE)), None):
        raise Mismatch(
            f"Nothing was published, because {secret} is the secret of a sealed suite. It belongs "
            "in the suite's own folder: run again, and add nothing to the results."
        )


def _places(sweeps: list[Path], runs: list[Run]) -> dict[Path, str]:
    """Each source's folder in the bundle. A run that was given twice is placed once."""
    places: dict[Path, str] = {}

    def place(source: Path, kind: str, suite: str) -> None:
        # Plain ASCII, and distinct without regard to case, so that any file system can hold it.
        names = (re.sub(r"[^a-zA-Z0-9.]+", "-", name) for name in (suite, source.resolve().name))
        stem = "/".join([kind, *(name[:80].strip("-.") or "unnamed" for name in names)])
        taken = {name.lower() for name in places.values()}
        numbered = (stem + (f"-{n}" if n > 1 else "") for n in count(1))
        places[source] = next(name for name in numbered if name.lower() not in taken)

    for folder in sweeps:
        place(folder, "sweeps", sweep.read_sweep(folder).suite)
    seen = set()
    # Of two copies of a run, the one in a sweep is kept, or else the one that finished.
    ranked = sorted(
        runs, key=lambda r: (r.folder.parent not in sweeps, r.info.status != "complete")
    )
    for run in ranked:
        folder = run.folder
        if folder.parent in sweeps:
            places[folder] = f"{places[folder.parent]}/{folder.name}"
        elif run.info.id not in seen:
            place(folder, "runs", run.info.suite)
        seen.add(run.info.id)
    return places
