"""Text files as people save them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import limits
from harness.documents import parse_json
from harness.errors import BadInput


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


def read_text(path: Path, limit: int = limits.TEXT_FILE_BYTES) -> str:
    """The file's text, with LF line ends and no byte order mark."""
    require_file(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 text.") from None


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """(place, value) for each line that is not blank."""
    require_file(path, limits.TABLE_FILE_BYTES)
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                place = f"{path.name}, line {number}"
                yield place, parse_json(line, place)
