"""Open the explorer on runs that are not published."""

import logging
import os
import sys
import webbrowser
from dataclasses import replace
from pathlib import Path

from harness.analysis.names import Given
from harness.api.options import Runs, at_least_one, paths_of
from harness.api.results import open_runs
from harness.base.files import write_atomically
from harness.core.digest import digest_of
from harness.present.saving import PAGE, form_of, save
from harness.weights import cache_folder

log = logging.getLogger(__name__)

_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")


def explore(
    runs: Runs, out: str | Path | None = None, *, names: Given = None, open: bool = True
) -> Path:
    """Write the explorer's page of runs and sweeps, `open` it in a browser, and return its path.

    Only you can read the file, which is `out` or else one in the cache. It is not for sharing: it
    may show sealed answers and local paths, and nothing is regraded. `publish` is for that.
    `names` is as for `report`.
    """
    from harness.publish import bundle, page

    paths = paths_of(given := at_least_one(runs, "run"))
    if out is not None:
        form_of(Path(out), None, PAGE)
    shown = bundle.unpublished(open_runs(given), paths, names)
    text = page.page_of(replace(shown, private=paths))
    if out is None:
        write_atomically(file := _cached(paths), text)
    else:
        save(file := Path(out).absolute(), text)
    file.chmod(0o600)
    if open and not (_has_desktop() and webbrowser.open(file.as_uri())):
        log.info("No browser was found. Open the file in one: it needs no other file or network.")
    return file


def _cached(paths: list[Path]) -> Path:
    """The same for the same paths, so that pages do not pile up, and a tab can be reloaded."""
    (folder := cache_folder() / "pages").mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{digest_of(sorted(path.resolve().as_uri() for path in paths))[-12:]}.html"


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal, and run none of the page."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, _DESKTOP))
