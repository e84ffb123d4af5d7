"""Bounded reads of text, the encodings of users' files, safe paths, and writes that land whole."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from harness.base import limits
from harness.base.errors import BadInput
from harness.core.strict_json import brief

log = logging.getLogger(__name__)

_OTHER_ENCODING = (
    "If it has another encoding, save it as UTF-8. For cases, you can also name it, to init with "
    '`encoding=NAME` or in suite.toml: [cases] encoding = "NAME"'
)

_DRAFT = ".partial-"
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # with a byte order mark
_BEYOND_ASCII = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")
_SHOWN_WORDS = 5
# Bytes of plain ASCII on either side of any other. With fewer, a lone £ passes for a letter of
# another alphabet; with more, English outweighs a few words of Russian.
_CONTEXT = 24
_PLAIN_RUN = re.compile(rb"(?<![\t-\r -~])[\t-\r -~]{%d,}" % (2 * _CONTEXT))
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as a workbook or a Word document",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office document",
    b"\x1f\x8b": "compressed with gzip",
    b"{\\rtf": "a rich text document",
}


def inside(folder: Path, name: str) -> Path:
    """`folder/name`, refusing a path or link that leads out of the folder."""
    path = folder / name
    try:
        if path.resolve().is_relative_to(folder.resolve()):
            return path
    except (OSError, RuntimeError, ValueError) as error:
        raise BadInput(f"{path} cannot be read: {error}.") from None
    raise BadInput(f"{path} leads outside {folder}. Put the file itself in the folder.")


def require_file(path: Path, limit: int) -> None:
    """Refuse what is missing, is not a plain file (a pipe would hang) or is too large."""
    if not path.is_file():
        raise BadInput(f"{path} is missing or is not a file.")
    if path.stat().st_size > limit:
        raise BadInput(f"{path} is larger than the limit of {limit // limits.MIB} MiB.")


def read_text(path: Path, limit: int = limits.TEXT_FILE_BYTES, encoding: str = "utf-8") -> str:
    """The file's text, with LF line ends and no byte order mark."""
    with _opened(path, limit, encoding) as file:
        return file.read().lstrip("\ufeff")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Lines that end in LF. Only CR and LF end a line: U+2028 and its like are data."""
    with _opened(path, limits.TABLE_FILE_BYTES, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), ""), 1):
            if len(line) == limits.LINE_BYTES:
                most = limits.LINE_BYTES // limits.MIB
                raise BadInput(f"{path}, line {number} is longer than the limit of {most} MiB.")
            yield line.lstrip("\ufeff") if number == 1 else line


def refuse_fence(path: Path, text: str) -> None:
    if text.lstrip().startswith("```"):
        raise BadInput(f"{path} starts with a Markdown code fence. Delete the ``` lines.")


def encoding_of(path: Path, named: str | None = None) -> str:
    """Of a file that a user saved. Only a byte order mark outweighs the one that they `named`."""
    import chardet

    data = _telling_bytes(path)
    for magic, kind in _NOT_TEXT.items():
        if data.startswith(magic):
            raise BadInput(f"{path} is {kind}, not plain text. Save it as UTF-8 text.")
    # Among all that it knows, chardet 7.8 takes a lone € or curly quote for a letter of Mac or DOS.
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        compat_names=False,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )["encoding"]
    if named and found not in _MARKED:
        return named
    return "utf-8" if found is None or found in ("ascii", "utf-8-sig") else found


def _telling_bytes(path: Path) -> bytes:
    """The file without most of its ASCII. chardet 7.8 weighs 16 kB, and every byte of it alike."""

    def ends(run: re.Match[bytes]) -> bytes:
        odd = len(run[0]) % 2  # in UTF-16, kana look like ASCII, and must stay in pairs
        return run[0][:_CONTEXT] + run[0][-_CONTEXT - odd :]

    require_file(path, limits.TABLE_FILE_BYTES)
    return _PLAIN_RUN.sub(ends, path.read_bytes())


def _telling_words(path: Path, encoding: str) -> list[str]:
    """Each with a special character that those before it lack: a wrong guess gets some right."""
    words: list[str] = []
    text = _telling_bytes(path)[: limits.MIB].decode(encoding, "replace")
    for word in _BEYOND_ASCII.findall(text):
        if any(not mark.isascii() and mark not in "".join(words) for mark in word):
            words.append(word)
        if len(words) == _SHOWN_WORDS:
            break
    return words


@dataclass
class Encodings:
    """Those of one suite's files. One that is not Unicode is a guess, which a manifest records."""

    guessed: dict[str, str] = field(default_factory=dict)  # by file name
    otherwise: str | None = None  # in place of a guess that `guessed` does not have yet

    def of(self, path: Path, named: str | None = None) -> str:
        found = encoding_of(path, named)
        if named or found.startswith("utf"):
            return found
        if path.name not in self.guessed:
            self.guessed[path.name] = read_as = self.otherwise or found
            words = ", ".join(map(brief, _telling_words(path, read_as)))
            shown = f", as in {words}" if words else ""
            log.warning(
                f"{path} is not Unicode, so it is read as {read_as}{shown}. {_OTHER_ENCODING}"
            )
        return self.guessed[path.name]

    def read(self, path: Path) -> str:
        require_file(path, limits.TEXT_FILE_BYTES)
        return read_text(path, encoding=self.of(path))


def visible_folders(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As os.walk, in order and without hidden names, such as the `._x` that macOS puts by `x`."""
    for parent, folders, files in os.walk(root):
        folders[:], files = (sorted(n for n in names if n[0] != ".") for names in (folders, files))
        yield Path(parent), folders, files


def is_free(folder: Path) -> bool:
    """Whether `drafted` can put a folder here without losing anything."""
    if not folder.is_dir() or folder.resolve() == Path.cwd():
        return not folder.exists()
    return all(path.name.startswith(_DRAFT) for path in folder.iterdir())


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left there."""
    for leftover in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk's error names no file, or a draft that the user never saw."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _DRAFT in str(error.filename)):
            error.filename, error.filename2 = re.sub(rf"{_DRAFT}\w+[/\\]", "", str(path)), None
        raise


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Where to build a file or folder. It then becomes `path` by one rename, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as scratch:
        yield (draft := Path(scratch, path.name))
        if draft.is_dir() and path.is_dir() and is_free(path):
            remove_drafts(path)
            if os.name == "nt":
                path.rmdir()  # Windows cannot rename over it
        draft.replace(path)


def write_atomically(path: Path, text: str | Iterable[str]) -> None:
    """After a crash, `path` holds either all of the old text or all of the new."""
    with drafted(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines([text] if isinstance(text, str) else text)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _opened(path: Path, limit: int, encoding: str) -> Iterator[TextIO]:
    require_file(path, limit)
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError:
        before = path.read_bytes().decode(encoding, "replace").partition("\ufffd")[0]
        line = max(before.count("\n"), before.count("\r")) + 1
        raise BadInput(f"{path}, line {line} is not {encoding} text. {_OTHER_ENCODING}") from None
