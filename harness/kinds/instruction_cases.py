"""A case's instructions, from the ways in which people write them to the one that is stored."""

import inspect
import re
from functools import cache
from typing import Any

from harness.base.documents import parse_json, suggest
from harness.base.errors import BadInput
from harness.core.following import short_name
from harness.core.instructions import INSTRUCTIONS, RELATIONS
from harness.core.languages import LANGUAGES
from harness.core.prose import settled_form
from harness.core.strict_json import JsonObject, as_text, brief

_SHORT = {name.partition(":")[2]: name for name in INSTRUCTIONS}
_EXAMPLE = '["no_comma", "number_words: less than 50"]'
_BOUND = re.compile(r"(.*?)[\s,]*(-?[\d.]+(?:,\d{3})*)")
# Up to a comma, but for one within a number: 1,000 or 2,5.
_KEYWORD = re.compile(
    r"(?:(?<!\d)(?<!\d,)(?:\d{1,3}(?:,\d\d)*(?:,\d{3})+|\d+,\d\d?)(?!,?\d)|[^,])+"
)
_MOST_INSTRUCTIONS = 100


def standard_instructions(given: Any) -> list[JsonObject]:
    """From a list, or from a cell with an instruction on each line."""
    if isinstance(given, str) and given.lstrip().startswith("["):
        given = parse_json(given, "`expected`")
    elif isinstance(given, str):
        given = [line for line in given.splitlines() if line.strip()]
    if not isinstance(given, list) or not given:
        raise BadInput(f"`expected` should list instructions, as {_EXAMPLE} does")
    if len(given) > _MOST_INSTRUCTIONS:
        raise BadInput(f"a case can have at most {_MOST_INSTRUCTIONS} instructions. Split it")
    return list(map(_instruction, given))


def spelled(instruction: JsonObject) -> str:
    """As a cell would have it."""
    name, said = short_name(instruction), ""
    for key in _parameters(instruction["name"]):
        value = instruction["arguments"][key]
        said += ", ".join(value) if isinstance(value, list) else str(value)
        said += " " if key.endswith("relation") else ", "
    return f"{name}: {said.removesuffix(', ')}" if said else name


@cache
def _parameters(name: str) -> dict[str, Any]:
    """With their types, in order."""
    _, *rest = inspect.signature(INSTRUCTIONS[name]).parameters.values()
    return {each.name: each.annotation for each in rest if each.kind != each.KEYWORD_ONLY}


def _instruction(item: Any) -> JsonObject:
    if isinstance(item, str):
        text = item.strip()
        name = next((full for full in INSTRUCTIONS if f"{text}:".startswith(f"{full}:")), "")
        name = name or text.partition(":")[0]
        given: Any = text[len(name) + 1 :]
    elif isinstance(item, dict) and "name" in item and item.keys() <= {"name", "arguments"}:
        name, given = as_text(item["name"]), item.get("arguments")
    elif isinstance(item, dict) and len(item) == 1:
        [(name, given)] = item.items()
    else:
        raise BadInput(f"{brief(item, 60)} is not one instruction. List them as {_EXAMPLE} does")
    name = name.strip().lower()
    if (full := _SHORT.get(name, name)) not in INSTRUCTIONS:
        hint = suggest(name.rpartition(":")[2], list(_SHORT))
        raise BadInput(f"there is no instruction {brief(name, 60)} ({hint})")
    parameters = _parameters(full)
    named = given if isinstance(given, dict) else _by_position(name, given, list(parameters))
    named = {key: value for key, value in named.items() if value is not None}
    if unknown := min(named.keys() - parameters.keys(), default=None):
        raise BadInput(f"{name} has no argument '{unknown}' ({suggest(unknown, list(parameters))})")
    if missing := [key for key in parameters if key not in named]:
        raise BadInput(f"{name} lacks {missing[0]}. It takes {', '.join(parameters)}")
    arguments = {key: _argument(name, key, named[key], kind) for key, kind in parameters.items()}
    return {"name": full, "arguments": arguments}


def _by_position(name: str, given: Any, keys: list[str]) -> JsonObject:
    """Commas part the values, and the last one takes the rest. A relation needs no comma."""
    if given is None or given is True or (isinstance(given, str) and not given.strip()):
        return {}
    if not keys:
        raise BadInput(f"{name} takes no argument, and has {brief(given, 60)}")
    if len(keys) == 1:
        return {keys[0]: given}
    text = ", ".join(map(as_text, given)) if isinstance(given, list) else as_text(given).strip()
    if not keys[-2].endswith("relation"):
        return dict(zip(keys, text.split(",", len(keys) - 1), strict=False))
    if len(text) > 1000 or not (bound := _BOUND.fullmatch(text)):
        raise BadInput(f"{name} needs a bound, such as `at least 3` or `less than 50`")
    values = [*bound[1].rsplit(",", len(keys) - 2), bound[2]]
    return dict(zip(keys[-len(values) :], values, strict=True))


def _argument(name: str, key: str, value: Any, kind: Any) -> Any:
    def refused(wanted: str) -> BadInput:
        return BadInput(f"the {key} of {name} is {brief(value, 60)}, and should be {wanted}")

    if kind == list[str]:
        items = value if isinstance(value, list) else _KEYWORD.findall(as_text(value).strip(" ,"))
        if not items:
            raise refused("at least one word")
        return [_argument(name, key, item, str) for item in items]
    text = "" if isinstance(value, dict | list | None) else settled_form(as_text(value).strip())
    if kind is int:
        whole = re.fullmatch(r"([0-9]{1,9})(?:\.0)?", re.sub(r",(?=\d{3}\b)", "", text))
        least = 0 if key == "num_bullets" else 1  # any other bound of 0 decides nothing
        if not whole or int(whole[1]) < least:
            raise refused(f"a whole number from {least}")
        return int(whole[1])
    if key.endswith("relation") or key == "language":
        known = LANGUAGES if key == "language" else RELATIONS
        if text.lower() not in known:
            raise refused(f"one of: {', '.join(known)}")
        return text.lower()
    if not text:
        raise refused("some text")
    if key == "letter" and len(text) > 1:
        raise refused("one character")
    if key == "first_word" and re.search(r"""[\s.,?!'"]""", text):
        raise refused("one word, with no punctuation")
    return text
