"""Settings and params that a caller or a variant changes. A value may be text as it was typed."""

from collections.abc import Collection
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.base.documents import parse_json, suggest
from harness.base.errors import BadInput
from harness.base.generation import Settings


def with_settings(settings: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    """Every setting, those that are off too. As typed, `off` turns one off."""
    values = dict(settings)
    for key, value in changes.items():
        _require_known("setting", key, values)
        field = Settings.model_fields[key]
        if value == "off" and field.default is None:
            value = None
        elif key == "stop" and isinstance(value, str):  # a comma may be the very text
            value = parse_json(value, "The setting stop") if value.startswith('["') else [value]
        elif isinstance(value, str):
            value = _typed(value, field.annotation, f"The setting {key}")
        values[key] = value
    return values


def with_params(params: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A param has the type of its default."""
    values = dict(params)
    for key, value in changes.items():
        _require_known("param", key, params)
        values[key] = _like(params[key], value, key) if isinstance(value, str) else value
    return values


def _like(default: Any, text: str, key: str) -> Any:
    if isinstance(default, list):
        return [_like(next(iter(default), ""), item.strip(), key) for item in text.split(",")]
    if isinstance(default, int | float):
        return _typed(text, type(default), f"The param {key}")
    return text


def _typed(text: str, annotation: Any, what: str) -> Any:
    try:
        return TypeAdapter(annotation).validate_strings(text.strip())
    except ValidationError as error:
        why = error.errors()[0]["msg"].partition(", unable to")[0]
        raise BadInput(f"{what} cannot be '{text}'. {why}.") from None


def _require_known(what: str, key: str, known: Collection[str]) -> None:
    if key not in known:
        raise BadInput(f"There is no {what} '{key}' ({suggest(key, list(known))}).")
