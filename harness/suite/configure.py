"""Read suite.toml, and apply a variant, the params, rules.py and the settings, in that order."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.base.documents import parse_json, suggest
from harness.base.errors import BadInput
from harness.base.files import Encodings, inside, refuse_fence
from harness.base.generation import Settings
from harness.core.strict_json import NESTING, JsonError, check_value
from harness.suite.config import BASE, Selection, SuiteConfig, Variant
from harness.suite.parts import Parts
from harness.suite.rules import FILE, Rules, RulesError

EVERY_VARIANT = "all"

_PASTED = {"\u00a0": "no-break spaces", "”": "curly quotes"}
# Python 3.11's tomllib takes gigabytes for a dotted key of 60 kilobytes.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{NESTING}}}"""
)


def written_config(folder: Path, encodings: Encodings | None = None) -> SuiteConfig:
    """As its author wrote it."""
    table = _table(Parts(folder, encodings or Encodings()))
    return SuiteConfig.parse(table, str(folder / "suite.toml"))


def read_config(parts: Parts, selection: Selection) -> SuiteConfig:
    folder, table = parts.folder, _table(parts)
    config = SuiteConfig.parse(table, str(folder / "suite.toml"))
    if config.resolved and (selection.params or selection.variant):
        raise BadInput(f"{folder} is a snapshot, whose params are fixed. Name the suite itself.")
    variant = _variant(config, selection.variant)
    table["params"] = _with_params(config.params, variant.params | selection.params)
    if not config.resolved and parts.rules:
        table = _configured(table, parts.rules)
        config = SuiteConfig.parse(table, f"suite.toml as {FILE} configures it")
    changes = variant.settings | selection.settings
    table["settings"] = _with_settings(config.settings, changes)
    named = changes.keys() | (() if config.resolved else config.settings.model_fields_set)
    if "uncapped" not in named and ("max_tokens" in named or not config.resolved):
        table["settings"]["uncapped"] = "max_tokens" not in named
    if "own_start" not in named and not config.resolved:
        del table["settings"]["own_start"]  # its default depends on the method
    if selection.variant:
        files = variant.model_dump(include={"instructions", "template"}, exclude_none=True)
        table |= {"variant": selection.variant, "prompt": table.get("prompt", {}) | files}
    where = f"The variant {selection.variant}" if variant.settings else "`settings=`"
    return settled(SuiteConfig.parse(table, where))


def settled(config: SuiteConfig) -> SuiteConfig:
    """With the score that its method implies, once its settings are seen to fit together."""
    kind = config.kind()
    kind.refuse(config.settings)
    _require_coherent(config)
    score = kind.score(config.grading.score, published=config.dataset is not None)
    settings = config.settings
    # Unless somebody chose a cap, there is none.
    unchosen = settings.model_fields_set.isdisjoint({"max_tokens", "uncapped"})
    uncapped = (settings.uncapped or unchosen) and kind.output_tokens(settings) > 0
    if "own_start" not in settings.model_fields_set:
        settings = settings.but(own_start=config.takes("own_start") and not settings.half_chunks)
    return config.but(
        grading=config.grading.but(score=score), settings=settings.but(uncapped=uncapped)
    )


def _variant(config: SuiteConfig, name: str | None) -> Variant:
    if reserved := min(config.variants.keys() & {BASE, EVERY_VARIANT}, default=None):
        raise BadInput(f"The variant {reserved} has its own meaning. Rename [variants.{reserved}].")
    if name is not None and name not in config.variants:
        hint = suggest(name, [BASE, *config.variants])
        raise BadInput(f"{config.name} has no variant '{name}' ({hint}).")
    return Variant() if name is None else config.variants[name]


def _require_coherent(config: SuiteConfig) -> None:
    settings, prompt = config.settings, config.prompt
    if settings.half_chunks and not config.takes("half_chunks"):
        raise BadInput("The setting half_chunks takes method = perplexity.")
    if settings.own_start and not config.takes("own_start"):
        raise BadInput("The setting own_start takes method = perplexity or likelihood.")
    clashes = {
        "steps take method = generate, chat = true and no shots": prompt.steps
        and (not config.takes("steps") or not settings.chat or settings.shots),
        "conversation = true takes chat = true": prompt.conversation and not settings.chat,
        "blank takes method = likelihood": prompt.blank and not config.takes("blank"),
    }
    if clash := next(filter(clashes.get, clashes), None):
        raise BadInput(f"The settings do not fit [prompt] in suite.toml: {clash}.")


def _table(parts: Parts) -> dict[str, Any]:
    path = inside(parts.folder, "suite.toml")
    text = parts.read(path)
    refuse_fence(path, text)
    if _DEEP_KEY.search(text):
        raise BadInput(f"{path} has a key that is nested more than {NESTING} levels deep.")
    try:
        table = tomllib.loads(text)
        check_value(table)
    except (tomllib.TOMLDecodeError, JsonError, ValueError, RecursionError) as error:
        pasted = [name for mark, name in _PASTED.items() if mark in text]
        hint = f" It has {' and '.join(pasted)}: type plain ones." if pasted else ""
        raise BadInput(f"{path} is not valid: {error}.{hint}") from None
    if "version" not in table and (above := _has_version(table)):
        raise BadInput(
            f"{path} has `version` below [{above}], which makes it a key of that table. Move it to "
            "the first line."
        )
    return table


def _has_version(table: dict[str, Any]) -> str | None:
    for name in table.keys() - {"params", "variants"}:  # whose keys are the author's own
        for inner in table[name] if isinstance(table[name], list) else [table[name]]:
            if isinstance(inner, dict) and "version" in inner:
                return name
    return None


def _configured(table: dict[str, Any], rules: Rules) -> dict[str, Any]:
    params = table["params"]
    changes = rules.call("configure", "the params", params) if rules.get("configure") else {}
    if not isinstance(changes, dict) or not all(isinstance(c, dict) for c in changes.values()):
        raise RulesError(f"configure() in {FILE} must return tables, as suite.toml has them.")
    for name in ("checks", "labels", "score"):
        names = rules.get(name.upper())
        if names is not None:
            listed = list(names) if isinstance(names, tuple) else names
            changes.setdefault("grading", {}).setdefault(name, listed)
    for name, part in changes.items():
        current = table.get(name)
        table[name] = current | part if isinstance(current, dict) else part
    return table


def _with_settings(settings: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    """Every setting, those that are off too. A value may be text as typed: `off` turns one off."""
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


def _with_params(params: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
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
