"""SHA256SUMS, in the form that `sha256sum -c` reads."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.errors import BadInput, Finding
from harness.base.files import inside, read_text, visible_folders, write_atomically
from harness.core.digest import digest_file, digest_text
from harness.core.strict_json import dumps

FILE = "SHA256SUMS"

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_LITTER = ("__pycache__", "Thumbs.db", "desktop.ini")
_CONVERTED = (
    "only its line ends differ, as after a checkout with git's core.autocrlf. Put `* -text` in a "
    ".gitattributes beside SHA256SUMS, delete the file and check it out again"
)


def file_digests(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): digest_file(path) for path in files_in(folder)}


def files_in(folder: Path) -> Iterator[Path]:
    """Every file but SHA256SUMS itself, hidden files and what file browsers leave behind."""
    for parent, folders, files in visible_folders(folder):
        folders[:] = [name for name in folders if name not in _LITTER]
        for path in (parent / name for name in (*folders, *files) if name not in _LITTER):
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise BadInput(f"{path} is a link or a special file. Results hold plain files.")
            if path.is_file() and path != folder / FILE:
                yield path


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
            converted = _digest_with_lf(folder / name) == listed[name]
            problem = _CONVERTED if converted else f"it does not match {FILE}"
            yield Finding(name, problem, listed[name], present[name])


def seal(folder: Path, name: str, document: dict[str, Any]) -> None:
    """Write the checksums, and last the document whose status claims that all is there."""
    text = dumps(document, indent=2) + "\n"
    digests = file_digests(folder) | {name: digest_text(text)}
    write_atomically(folder / FILE, format_checksums(digests))
    write_atomically(folder / name, text)


def keep_line_ends(folder: Path) -> None:
    write_atomically(folder / ".gitattributes", "# Hashes cover exact bytes.\n* -text\n")


def _digest_with_lf(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for line in iter(lambda: file.readline(limits.LINE_BYTES), b""):
            digest.update(line.replace(b"\r\n", b"\n"))
    return f"sha256:{digest.hexdigest()}"
