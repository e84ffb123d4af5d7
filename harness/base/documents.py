"""Strict models, and the files of JSON that hold them."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.base import limits
from harness.base.errors import BadInput, Finding
from harness.base.files import read_lines, read_text, write_atomically
from harness.core.strict_json import JsonError, brief, dumps, loads


class Model(BaseModel):
    """Frozen, with no coercion and no unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parse(cls, data: Any, where: str) -> Self:
        """Validate `data`, or raise BadInput that names `where` and every fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            faults = [_explain(cls, fault) for fault in error.errors()[:10]]
            raise BadInput(f"{where}: {'; '.join(faults)}.") from None

    @classmethod
    def load(cls, path: Path, limit: int = limits.TEXT_FILE_BYTES) -> Self:
        return cls.parse(read_json(path, limit), str(path))

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def plain(self, without: Any = None) -> dict[str, Any]:
        """As JSON data, without the optional fields that are None."""
        return self.model_dump(exclude_none=True, exclude=without)


def parse_json(text: str, where: str) -> Any:
    try:
        return loads(text)
    except JsonError as error:
        raise BadInput(f"{where} is not valid JSON: {error}.") from None


def read_json(path: Path, limit: int = limits.TEXT_FILE_BYTES) -> Any:
    return parse_json(read_text(path, limit), str(path))


def placed_lines(path: Path, encoding: str = "utf-8") -> Iterator[tuple[str, str]]:
    """(place, line) for each line of JSON Lines that is not blank."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        line = line.lstrip("\ufeff")  # files that were joined keep their marks
        if line.strip():
            yield f"{path.name}, line {number}", line


def read_json_lines(path: Path, encoding: str = "utf-8") -> Iterator[tuple[str, Any]]:
    """(place, value) for each line that is not blank."""
    for place, line in placed_lines(path, encoding):
        if line.strip() == "[":
            raise BadInput(f"{place} opens a JSON array. Write one object a line, with no array.")
        yield place, parse_json(line, place)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, dumps(value, indent=2) + "\n")


def flat(value: Any, name: str) -> dict[str, Any]:
    """Nested objects as columns with dotted names. A baseline's `value` stays whole."""
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    columns: dict[str, Any] = {}
    for key, item in value.items():
        whole = key == "value" and "passed" in value and not isinstance(value["passed"], dict)
        columns |= {f"{name}.{key}": item} if whole else flat(item, f"{name}.{key}")
    return columns


def value_findings(
    where: str, problem: str, expected: Any, observed: Any, path: str = ""
) -> Iterator[Finding]:
    """One finding for each key at which two JSON values differ."""
    if isinstance(expected, list) and isinstance(observed, list) and len(expected) == len(observed):
        expected, observed = dict(enumerate(expected)), dict(enumerate(observed))
    if isinstance(expected, dict) and isinstance(observed, dict):
        for key in expected | observed:
            inner = f"{path}.{key}" if path else str(key)
            if key in expected and key in observed:
                yield from value_findings(where, problem, expected[key], observed[key], inner)
            else:
                values = (brief(v[key]) if key in v else "nothing" for v in (expected, observed))
                yield Finding(where, f"{problem}: {inner}", next(values), next(values))
    elif expected != observed or isinstance(expected, bool) != isinstance(observed, bool):
        problem = f"{problem}: {path}" if path else problem
        yield Finding(where, problem, brief(expected), brief(observed))


def suggest(word: str, known: list[str]) -> str:
    """A hint for a misspelt name: the nearest known one, or else all of them."""
    close = get_close_matches(word, known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"known: {', '.join(known) or 'none'}"


def _explain(model: type[BaseModel], fault: Any) -> str:
    path = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        owner: Any = model
        for part in fault["loc"][:-1]:
            owner = getattr(getattr(owner, "model_fields", {}).get(part), "annotation", None)
        known = list(getattr(owner, "model_fields", ()))
        hint = f" ({suggest(str(fault['loc'][-1]), known)})" if known else ""
        return f"unknown key '{path}'{hint}"
    if fault["type"] == "missing":
        return f"'{path}' is missing"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "model_type":
        message = "it should be an object"
    return f"'{path}' is {brief(fault['input'], 60)}, but {message}" if path else str(message)
