"""The built-in grader on the standard library alone, for files that leave the harness.

`source.py` copies it into a bundle's verify.py and into an exported Kaggle task. It says whether
an answer is correct and which checks it passes, but not what kind of failure it is.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

from harness.grading.assertions import valid
from harness.grading.values import UNORDERED, Table, is_void, same_value

Keys = tuple[str, ...]


class StandaloneGrader:
    """Takes a suite's [grading] and [prompt].steps without their defaults, and grading version."""

    def __init__(
        self, schema: Table | None, grading: Table, steps: list[Table], version: int
    ) -> None:
        self.schema, self.grading, self.steps, self.version = schema, grading, steps, version
        self.rules: Table = grading.get("fields", {})

    def grade(
        self, case: Table, turns: list[Table], assess: Callable[[Any], Table], also: Iterable[str]
    ) -> tuple[bool, dict[str, bool]]:
        """Whether `turns`, each {"text", "finish"}, are correct; and each named check.

        `assess` gives the checks of rules.py for a parsed answer. `also` names nested fields.
        """
        grading, score = self.grading, self.grading.get("score", ())
        by_field = self.schema is not None and isinstance(case["expected"], dict)
        to_code = grading.get("score_unfinished") and grading.get("compare") == "ignore"
        names = [] if to_code else ["answer"]
        if self.schema is not None and by_field:
            names = [*self.schema.get("properties", ()), *case["expected"], *self.rules, *also]
            names = [name for name in names if self.rules.get(name, {}).get("compare") != "ignore"]
        try:
            answer = self._answer(turns, Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            return False, dict.fromkeys([*names, *grading.get("checks", ())], False)
        tries = []
        for want in [case["expected"], *case.get("accept", ())]:
            want = _spelled(want, grading) if self.schema is None else want  # for free text
            wrong = list(self._wrong(want, answer, (), grading))
            checks = {n: not any(not by_field or self._fails(n, k) for k in wrong) for n in names}
            tries.append((not all(checks.get(n, True) for n in score), len(wrong), checks))
        _, mistakes, checks = min(tries, key=lambda tried: tried[:2])
        checks |= assess(self._answer(turns, float))
        return all(checks.get(name) for name in score) if score else not mistakes, checks

    def _answer(self, turns: list[Table], number: Callable[[str], Any]) -> Any:
        """Raises ValueError unless the turns hold a whole, well-formed answer."""
        if self.schema is None:  # for free text
            return _text_answer(turns[-1], self.grading, self.version)
        assert self.schema is not None
        schemas = [self.schema]
        if self.steps:  # for steps
            schemas = [_only(self.schema, step["fields"]) for step in self.steps]
        pairs = zip(turns, schemas, strict=True)
        parts = [_json_answer(*pair, number, self.version) for pair in pairs]
        if len(parts) > 1:  # for steps
            _require(all(isinstance(part, dict) for part in parts))
            return {key: value for part in reversed(parts) for key, value in part.items()}
        return parts[0]

    def _wrong(self, want: Any, got: Any, keys: Keys, rule: Table) -> Iterator[Keys]:
        """The keys that lead to each field that fails its rule."""
        compare, around = rule.get("compare", ""), {"absent": rule.get("absent")}
        if compare == "ignore":
            return
        if isinstance(want, dict) and isinstance(got, dict):
            for key in want | got:
                field, pair = ".".join((*keys, key)), (want.get(key, ...), got.get(key, ...))
                lost = self.version == 1 and key.endswith("]")
                inner = rule if lost else around | self.rules.get(field, rule)
                if _both_void(pair, field, inner, self.grading):  # for absent, blank
                    continue
                yield from self._wrong(*pair, (*keys, key), inner)
        elif not (isinstance(want, list) and isinstance(got, list)):
            yield from [] if same_value(want, got, rule) else [keys]
        elif compare in UNORDERED:
            same = [[not list(self._wrong(w, g, keys, around)) for g in got] for w in want]
            fits = [[n for n, equal in enumerate(row) if equal] for row in same]
            right, of = UNORDERED[compare](fits, len(got))
            yield from [] if right == of else [keys]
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


def grade_scores(case: Table, record: Table, grading: Table) -> Table:
    """The grade of a record's log-probabilities, without its labels and reason."""
    scored, choices = record["generation"].get("choices", []), case.get("choices", [])
    if record["request"]["method"] == "perplexity":
        if len(scored) != 1:
            return {"outcome": "malformed", "checks": {}, "measures": {}}
        measures = scored[0] | {"logprob": round(scored[0]["logprob"], 6)} | case["expected"]
        return {"outcome": "measured", "checks": {}, "measures": measures}
    checks, outcome = {"acc": False, "acc_norm": False}, "malformed"
    if scored and len(scored) == len(choices):
        for name in checks:  # after a blank, one ending is scored for all the choices
            by_length = name == "acc_norm" and "ending" not in record["request"]
            sizes = [len(choice) if by_length else 1 for choice in choices]
            merits = [each["logprob"] / size for each, size in zip(scored, sizes, strict=True)]
            checks[name] = merits.index(max(merits)) in [case["expected"], *case.get("accept", ())]
        outcome = "correct" if checks[grading["score"][0]] else "wrong"
    return {"outcome": outcome, "checks": checks, "measures": {}}


def _both_void(pair: tuple[Any, Any], field: str, rule: Table, grading: Table) -> bool:
    nulls, blank = bool(rule.get("absent")), grading.get("blank", ())
    return all(is_void(value, field, nulls, blank) for value in pair)


def _spelled(expected: Any, grading: Table) -> Any:
    """Free text has no types, so there an expected 4 or true stands for its spelling."""
    if isinstance(expected, list) and grading.get("compare") == "contains":
        return [_spelled(part, {}) for part in expected]
    keep = isinstance(expected, str) or grading.get("compare") == "number"
    return expected if keep else json.dumps(expected, ensure_ascii=False)


def _text_answer(turn: Table, grading: Table, version: int) -> str:
    text: str = turn["text"]
    _require(text.strip() and len(text) <= 2**22)
    _require(grading.get("score_unfinished") or not _cut(turn))
    if not grading.get("extract"):
        return text.strip()
    matches = [match for match in re.finditer(grading["extract"], text) if match[0]]
    _require(matches)
    groups = matches[-1].groups()[: None if version > 2 else 1]
    return next((group for group in groups if group is not None), "").strip()


def _json_answer(turn: Table, schema: Table, number: Callable[[str], Any], version: int) -> Any:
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
    _require(len(text) <= 2**22 and _depth(plain) <= 64 and valid(plain, schema, schema, version))
    _require(not (text[-1].isdigit() and _cut(turn)))  # more digits might have followed
    return json.loads(text, parse_float=number)


def _only(schema: Table, fields: list[str]) -> Table:
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def _depth(value: Any) -> int:
    value = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _cut(turn: Table) -> bool:
    return turn.get("finish") in ("length", "repetition")


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("there is no answer to compare")
