"""A table of texts, one a row. A .txt or .md file needs no code."""

from typing import Any


def read_row(row: dict[str, Any]) -> dict[str, Any] | str:
    for column in ("text", "input", "page", "content"):
        if column in row:
            return {"input": row[column]} | ({"id": str(row["id"])} if "id" in row else {})
    return "it has no column text"
