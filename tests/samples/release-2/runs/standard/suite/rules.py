"""WinoGrande, whose answers count from 1."""

from typing import Any


def read_row(row: dict[str, Any]) -> dict[str, Any] | str:
    if missing := [
        name for name in ("sentence", "option1", "option2", "answer") if name not in row
    ]:
        return f"it has no column {missing[0]}"
    if (answer := str(row["answer"])) not in ("1", "2"):
        return f"its answer {answer!r} is outside its choices, 1 and 2"
    options = [row["option1"], row["option2"]]
    return {"input": row["sentence"], "choices": options, "expected": int(answer) - 1}
