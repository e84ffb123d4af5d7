"""SHA256SUMS, in the form that `sha256sum -c` reads."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from harness.digest import digest_file
from harness.errors import BadInput, Finding
from harness.suite.text import inside, read_text

FILE = "SHA256SUMS"

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_LITTER = ("__pycache__", "Thumbs.db", "desktop.ini")


def file_digests(folder: Path) -> dict[str, str]:
    """Of every file but SHA256SUMS itself, hidden files and what file browsers leave behind."""
    digests = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = filter(_counts, folders)
        for name in (*folders, *filter(_counts, files)):
            path = Path(parent, name)
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise BadInput(f"{path} is a link or a special file. Results hold plain files.")
            if path.is_file() and path != folder / FILE:
                digests[path.relative_to(folder).as_posix()] = digest_file(path)
    return digests


def format_checksums(digests: dict[str, str]) -> str:
    return "".join(f"{digests[name].removeprefix('sha256:')}  {name}\n" for name in sorted(digests))


def check_checksums(folder: Path) -> Iterator[Finding]:
    """Names every extra, missing and changed file."""
    listed = {}
    for number, line in enumerate(read_text(inside(folder, FILE)).splitlines(), 1):
        if match := _LINE.fullmatch(line):
            listed[match[2].removeprefix("./")] = f"sha256:{match[1]}"
        else:
            yield Finding(f"{FILE}, line {number}", "it is not a checksum and a file name")
    present = file_digests(folder)
    for name in sorted(listed | present):
        if name not in present:
            yield Finding(name, f"it is listed in {FILE} and missing")
        elif name not in listed:
            yield Finding(name, f"it is not listed in {FILE}")
        elif listed[name] != present[name]:
            yield Finding(name, f"it does not match {FILE}", listed[name], present[name])


def _counts(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER
