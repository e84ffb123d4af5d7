"""The built-in graders on the standard library alone, for files that leave the harness.

This source is copied whole into a bundle's verify.py and into an exported Kaggle task. It says
whether an answer is correct and which checks it passes, but not what kind of failure it is. The
harness itself compares single values with the same functions.
"""

import json
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

Table = dict[str, Any]
Keys = tuple[str, ...]

_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "null": type(None)}
_SIZES: dict[str, Any] = {"Length": str, "Items": list, "Properties": dict}
_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_UNKNOWN = re.compile(
    r"contains|dependent.+|if|multipleOf|patternProperties|propertyNames|unevaluated.+|\$dynamicRef"
)


class StandaloneGrader:
    """Takes a suite's [grading] and [prompt].steps without their defaults, and grading version."""

    def __init__(
        self, schema: Table | None, grading: Table, steps: list[Table], version: int
    ) -> None:
        self.schema, self.grading, self.steps, self.version = schema, grading, steps, version
        self.rules: Table = grading.get("fields", {})

    def grade(
        self, expected: Any, turns: list[Table], assess: Callable[[Any], Table] = lambda _: {}
    ) -> tuple[bool, dict[str, bool]]:
        """Whether `turns`, each {"text", "finish"}, are correct; and each named check.

        `assess` is given the parsed answer, if there is one, and returns the checks of rules.py.
        """
        by_field = self.schema is not None and isinstance(expected, dict)
        names = ["answer"]
        if self.schema is not None and by_field:
            names = [*self.schema.get("properties", ()), *expected, *self.rules]
            names = [name for name in names if self.rules.get(name, {}).get("compare") != "ignore"]
        try:
            answer = self._answer(turns, Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            return False, dict.fromkeys([*names, *self.grading.get("checks", ())], False)
        as_text = self.schema is None and self.grading.get("compare") != "number"
        if as_text and not isinstance(expected, str):
            expected = json.dumps(expected, ensure_ascii=False)
        wrong = list(self._wrong(expected, answer, (), self.grading))
        checks = {n: not any(not by_field or self._fails(n, keys) for keys in wrong) for n in names}
        checks |= assess(self._answer(turns, float))
        score = self.grading.get("score")
        return all(checks.get(name) for name in score) if score else not wrong, checks

    def _answer(self, turns: list[Table], number: Callable[[str], Any]) -> Any:
        """Raises ValueError unless the turns hold a whole, well-formed answer."""
        if self.schema is None:
            return _text_answer(turns[-1], self.grading.get("extract"))
        schemas = [_only(self.schema, step["fields"]) for step in self.steps] or [self.schema]
        parts = [_json_answer(*pair, number) for pair in zip(turns, schemas, strict=True)]
        if len(parts) == 1:
            return parts[0]
        _require(all(isinstance(part, dict) for part in parts))
        return {key: value for part in reversed(parts) for key, value in part.items()}

    def _wrong(self, want: Any, got: Any, keys: Keys, rule: Table) -> Iterator[Keys]:
        """The keys that lead to each field that fails its rule."""
        compare = rule.get("compare")
        if compare == "ignore":
            return
        if isinstance(want, dict) and isinstance(got, dict):
            for key in want | got:
                lost = self.version == 1 and key.endswith("]")
                inner = rule if lost else self.rules.get(".".join((*keys, key)), rule)
                yield from self._wrong(want.get(key, ...), got.get(key, ...), (*keys, key), inner)
        elif not (isinstance(want, list) and isinstance(got, list)):
            yield from [] if same_value(want, got, rule) else [keys]
        elif compare == "set":
            same = [[not list(self._wrong(w, g, keys, {})) for g in got] for w in want]
            found = [any(row[column] for row in same) for column in range(len(got))]
            yield from [] if all(map(any, same)) and all(found) else [keys]
        elif len(want) != len(got):
            yield keys
        else:
            for one, other in zip(want, got, strict=True):
                yield from self._wrong(one, other, keys, rule)

    def _fails(self, check: str, keys: Keys) -> bool:
        """The check is of the field that is wrong, of one around it, or of one within it."""
        field = ".".join(keys)
        around, within = f"{field}.".startswith(f"{check}."), check.startswith(f"{field}.")
        if self.version > 1:  # a dot in a field's own name encloses nothing
            around = any(check == ".".join(keys[: end + 1]) for end in range(len(keys)))
            within &= check not in (self.schema or {}).get("properties", ())
        return not field or around or within


def unknown_keywords(schema: Any, depth: int = 0) -> set[str]:
    """The keywords in `schema` that the harness asserts and this grader does not."""
    if not isinstance(schema, dict):
        return set()
    unknown = set(filter(_UNKNOWN.fullmatch, schema)) | ({"$id"} & set(schema if depth else ()))
    if schema.get("format") in ("ipv4", "ipv6", "uuid"):
        unknown.add("format")
    if not re.fullmatch(r"#(/(\$defs|definitions)/[\w.-]+)?", schema.get("$ref", "#")):
        unknown.add("$ref")
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    for key in ("prefixItems", "allOf", "anyOf", "oneOf"):
        parts += schema.get(key, [])
    return unknown.union(*(unknown_keywords(part, depth + 1) for part in parts))


def _text_answer(turn: Table, extract: str | None) -> str:
    text: str = turn["text"]
    _require(text.strip() and len(text) <= 2**22 and not _cut(turn))
    if extract is None:
        return text.strip()
    matches = [match for match in re.finditer(extract, text) if match[0]]
    _require(matches)
    return (matches[-1][1] or "").strip()


def _json_answer(turn: Table, schema: Table, number: Callable[[str], Any]) -> Any:
    """Bare JSON with no doubled key, NaN or lone surrogate, that meets the schema."""

    def unique(pairs: list[tuple[str, Any]]) -> Table:
        _require(len(dict(pairs)) == len(pairs))
        return dict(pairs)

    def bounded(digits: str) -> int | float:
        _require(len(digits) <= 1000 and not re.search(r"[eE][-+]?0*[1-9]\d{3}", digits))
        return int(digits) if digits.lstrip("-").isdigit() else float(digits)

    text = turn["text"]
    plain = json.loads(text, object_pairs_hook=unique, parse_int=bounded, parse_float=bounded)
    json.dumps(plain, ensure_ascii=False, allow_nan=False).encode()
    _require(len(text) <= 2**22 and _depth(plain) <= 64 and _valid(plain, schema, schema))
    _require(not (text[-1].isdigit() and _cut(turn)))  # more digits might have followed
    return json.loads(text, parse_float=number)


def _valid(value: Any, schema: Any, root: Table) -> bool:
    return schema if isinstance(schema, bool) else all(_assertions(value, schema, root))


def _assertions(value: Any, schema: Table, root: Table) -> Iterator[Any]:
    """Draft 2020-12, but for `unknown_keywords`: one truth value for each assertion."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    for key, rule in schema.items():
        if key == "type":
            kinds = {name: isinstance(value, kind) for name, kind in _TYPES.items()}
            kinds |= {"number": number, "integer": number and value == math.floor(value)}
            yield any(kinds[name] for name in ([rule] if isinstance(rule, str) else rule))
        elif key in ("enum", "const"):
            yield exact_key(value) in map(exact_key, rule if key == "enum" else [rule])
        elif key in ("allOf", "anyOf", "oneOf"):
            met = sum(_valid(value, part, root) for part in rule)
            yield {"allOf": met == len(rule), "anyOf": met > 0, "oneOf": met == 1}[key]
        elif key == "not":
            yield not _valid(value, rule, root)
        elif key == "$ref":
            path = rule.split("/")
            yield _valid(value, root[path[1]][path[2]] if path[1:] else root, root)
        elif key in _BOUNDS and number:
            yield _BOUNDS[key](value, rule)
        elif key[:3] in ("min", "max") and isinstance(value, _SIZES.get(key[3:], ())):
            yield len(value) >= rule if key[:3] == "min" else len(value) <= rule
    if isinstance(value, dict):
        yield all(key in value for key in schema.get("required", ()))
        named, other = schema.get("properties", {}), schema.get("additionalProperties", True)
        yield all(_valid(item, named.get(key, other), root) for key, item in value.items())
    elif isinstance(value, list):
        parts = schema.get("prefixItems", []) + [schema.get("items", True)] * len(value)
        yield all(_valid(item, part, root) for item, part in zip(value, parts, strict=False))
        yield not schema.get("uniqueItems") or len(set(map(exact_key, value))) == len(value)
    elif isinstance(value, str):
        yield re.search(schema.get("pattern", ""), value)
        yield schema.get("format") != "email" or "@" in value
        yield schema.get("format") != "date" or _is_date(value)


def same_value(want: Any, got: Any, rule: Table) -> bool:
    if rule.get("compare") == "number":
        one, other = (to_number(value, rule.get("decimal_mark", ".")) for value in (want, got))
        if one is not None and other is not None:
            relative = Fraction(str(rule.get("relative_tolerance", 0))) * abs(one)
            return abs(one - other) <= max(Fraction(str(rule.get("tolerance", 0))), relative)
    if rule.get("compare") == "text" and isinstance(want, str) and isinstance(got, str):
        want, got = (unicodedata.normalize("NFKC", text).casefold().split() for text in (want, got))
    return exact_key(want) == exact_key(got)


def to_number(value: Any, mark: str = ".") -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return Fraction(Decimal(str(getattr(value, "digits", value))))  # as it was spelled
    if not isinstance(value, str) or len(value) > 1000:
        return None
    text = re.sub("[\u00a0\u202f]", " ", value).strip().replace("\u2212", "-").removesuffix(".")
    group = "[, ]" if mark == "." else "[. ]"
    whole, decimals = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|\d+", rf"[{mark}]\d+"
    if not re.fullmatch(rf"[-+]?(({whole})({decimals})?|{decimals})", text, re.ASCII):
        return None
    return Fraction(re.sub(group, "", text).replace(",", "."))


def exact_key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, exact_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(exact_key, value))
    return isinstance(value, bool), to_number(value) if isinstance(value, float) else value


def _only(schema: Table, fields: list[str]) -> Table:
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def _depth(value: Any) -> int:
    value = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _cut(turn: Table) -> bool:
    return turn.get("finish") in ("length", "repetition")


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("there is no answer to compare")
