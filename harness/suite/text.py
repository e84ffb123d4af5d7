"""Text files as people save them: any byte order mark, any line ends, Unicode or Windows-1252."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from harness import limits
from harness.documents import brief, parse_json
from harness.errors import BadInput

WESTERN = "windows-1252"

_MARKS = {  # UTF-32's first, because it starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive, such as a workbook or a Word document",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office document",
    b"\x1f\x8b": "compressed with gzip",
    b"{\\rtf": "a rich text document",
}
# Nearly any bytes decode as Windows-1252, so it is assumed only where none of these shows.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]"  # bytes that it lacks
    rb"|[\xc2-\xdf][\x80\x82-\x84\x86-\x90\x98-\x9f\xa1-\xaa\xac-\xba\xbc-\xbf]|\xc3[\x80-\xbf]"
    rb"|[\xe0-\xef][\x80-\xbf]{2}(?<![\x85\xa0].)"  # this line and the last: UTF-8 mixed in
    rb"|[\xc0-\xff]{4}|(?:[\x80-\xff](?<![\x85\x91-\x97\xa0\xab\xbb])){4}"  # Cyrillic, Asian
    rb"|[a-z][\x82\x83\x87-\x8c\x8e\x9f\xa1-\xa5\xb3\xb9\xbf][a-z]"  # DOS, Mac, Central European
    rb"|[a-z]{2}[\x82\x83\x88\x8e\xc0-\xd6\xd8-\xde]"
)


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


def read_text(path: Path, limit: int = limits.TEXT_FILE_BYTES, encoding: str | None = None) -> str:
    """The file's text, with LF line ends and no byte order mark."""
    with _opened(path, limit, encoding) as file:
        return file.read().lstrip("\ufeff")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Lines that end in LF. Only CR and LF end a line: U+2028 and its like are data."""
    with _opened(path, limits.TABLE_FILE_BYTES, encoding) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), ""), 1):
            if len(line) == limits.LINE_BYTES:
                most = limits.LINE_BYTES // limits.MIB
                raise BadInput(f"{path}, line {number} is longer than the limit of {most} MiB.")
            yield line.lstrip("\ufeff") if number == 1 else line


def placed_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """(place, line) for each line of JSON Lines that is not blank."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        line = line.lstrip("\ufeff")  # files that were joined keep their marks
        if line.strip():
            yield f"{path.name}, line {number}", line


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """(place, value) for each line that is not blank."""
    for place, line in placed_lines(path):
        if line.strip() == "[":
            raise BadInput(f"{place} opens a JSON array. Write one object a line, with no array.")
        yield place, parse_json(line, place)


def refuse_fence(path: Path, text: str) -> None:
    if text.lstrip().startswith("```"):
        raise BadInput(f"{path} starts with a Markdown code fence. Delete the ``` lines.")


def encoding_of(path: Path, declared: str | None = None) -> str:
    """What a byte order mark says; else `declared`; else what the bytes leave no doubt about."""
    with path.open("rb") as file:
        head = file.read(4096)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise BadInput(f"{path} is {kind}, not plain text. Save it as UTF-8 text.")
    if declared:
        return declared
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 8, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    if _undecodable_line(path, "utf-8") is None:
        return "utf-8"
    _require_western(path)
    return WESTERN


@contextmanager
def _opened(path: Path, limit: int, declared: str | None) -> Iterator[TextIO]:
    require_file(path, limit)
    encoding = encoding_of(path, declared)
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise BadInput(
            f"{path}, line {_undecodable_line(path, encoding)} is not {encoding} text, "
            "so the file is damaged or has another encoding. Save it again as UTF-8."
        ) from None


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(limits.MIB), b"")
    yield b""


def _undecodable_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for chunk in _chunks(path):
        try:
            line += decoder.decode(chunk, final=not chunk).count("\n")
        except UnicodeError as error:
            return line + chunk[: getattr(error, "start", 0)].count(b"\n")
    return None


def _require_western(path: Path) -> None:
    line = 1
    for chunk in _chunks(path):
        if odd := _NOT_WESTERN.search(chunk):
            line += chunk.count(b"\n", 0, odd.start())
            sample = chunk[max(odd.start() - 12, 0) : odd.end() + 12].decode(WESTERN, "replace")
            raise BadInput(
                f"{path} is not UTF-8 (see line {_undecodable_line(path, 'utf-8')}), and as "
                f"Windows-1252 its line {line} would read {brief(sample)}. Save it as UTF-8; or, "
                'for a cases file, name its encoding in suite.toml: [cases] encoding = "cp1251"'
            )
        line += chunk.count(b"\n")
