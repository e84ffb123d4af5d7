"""Cases for perplexity: texts, each of which expects nothing but has a size."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.errors import BadInput
from harness.base.files import read_text

SUFFIXES = (".txt", ".md")
PASSAGE = 4000  # characters, at most


def passages(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """The file in pieces that are scored alone, and so give an interval. Nothing is left out."""
    text, start, number = read_text(path, limits.DOCUMENT_BYTES, encoding).strip(), 0, 1
    while start < len(text):
        end = start + PASSAGE
        if end < len(text):
            ends = (text.rfind(mark, end - PASSAGE // 2, end) for mark in ("\n\n", "\n", " "))
            end = next((at for at in ends if at >= 0), end)
        yield f"{path.name}, passage {number}", {"id": str(number), "input": text[start:end]}
        start, number = end, number + 1


def with_size(row: dict[str, Any]) -> dict[str, Any]:
    """A row may bring the size of its text as it was published."""
    if not (isinstance(text := row.get("input"), str) and text):
        raise BadInput("perplexity needs an input that is text, and not empty")
    size = row.get("expected", {"words": max(1, len(text.split())), "bytes": len(text.encode())})
    sound = isinstance(size, dict) and size.keys() == {"words", "bytes"}
    if not (sound and all(type(count) is int and count > 0 for count in size.values())):
        raise BadInput("perplexity takes no expected answer. Leave that column out")
    return row | {"expected": size}
