"""Refuse runs that hold something private. No run is ever edited, so the way on is without them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.base.privacy import Allowed, private_in, refuse_private
from harness.present.next_steps import quoted
from harness.present.words import count
from harness.run import checksums


def require_public_runs(folders: Sequence[Path], allow: Allowed, out: Path | None = None) -> None:
    """`folders` are runs and whole sweeps. `out` is the bundle that they are for."""
    found = {folder: private_in(_files(folder), allow) for folder in folders}
    clean = [folder for folder in folders if not found[folder]]
    if len(clean) == len(folders):
        return
    if clean:
        named = quoted(folder.as_posix() for folder in clean)
        command = f"harness publish {named} -o {quoted([out.as_posix()])}" if out else named
        advice = (
            f"A run keeps its copy of the suite, so leave out the "
            f"{count(len(folders) - len(clean), 'folder')} with it, and name only the others:\n"
            f"  {command}\n"
        )
    else:
        advice = (
            "A run keeps its copy of the suite. Take it out of the suite, run that with `reuse=` "
            "and these runs, and name only the new ones. "
        )
    refuse_private([each for findings in found.values() for each in findings], advice)


def _files(folder: Path) -> Iterator[Path]:
    yield from checksums.files_in(folder)
    yield from folder.glob(checksums.FILE)  # a killed run has none
