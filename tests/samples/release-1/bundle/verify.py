"""Check this bundle with nothing but Python 3.11 or later:  python3 -I -S verify.py

It checks every hash, that each case has one record, that each grade follows from the raw text and
that each score follows from the grades. It writes nothing, runs no other file and uses no network.
Exit status: 0 if it found nothing wrong, otherwise 1.
"""

from __future__ import annotations

import hashlib
import json
import math
import operator
import os
import re
import sys
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

LEFT = [
    "intervals, tiers, sweeps, the kind of each failure and the rest of each summary",
    "that each prompt renders its case's input; each request's schema; each repeat's seed",
    "everything in README.md and index.html but the scores",
    "the signature, if there is one",
]


def main(bundle: Path) -> int:
    findings: list[str] = []
    left = list(LEFT)

    def collect(where: str, problems: Iterator[str]) -> None:
        try:
            findings.extend(f"{where}: {problem}" for problem in problems)
        except Exception as error:  # a damaged file is a finding, whatever it breaks
            findings.append(f"{where}: it cannot be checked: {type(error).__name__}: {error}")

    runs = sorted(path.parent.relative_to(bundle).as_posix() for path in bundle.glob("**/run.json"))
    collect("the bundle", check_hashes(bundle, unlisted="signature.dsse"))
    collect("the bundle", check_listing(bundle, runs))
    for run in runs:
        collect(run, check_run(bundle / run, left))
    lines = [*findings, "Left to `harness verify`:", *(f"  - {x}" for x in dict.fromkeys(left))]
    lines.append("FAILED" if findings else f"OK: hashes, grades and scores of {len(runs)} run(s).")
    for line in lines:
        print(line.encode("unicode_escape").decode())  # no control sequence reaches the terminal
    return 1 if findings else 0


def check_hashes(folder: Path, unlisted: str = "") -> Iterator[str]:
    sums = re.findall(r"([0-9a-f]{64}) [ *](.+)", read(folder / "SHA256SUMS"))
    listed, present = {name: f"sha256:{value}" for value, name in sums}, {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        for path in (Path(parent, name) for name in (*folders, *files) if name[0] != "."):
            name = path.relative_to(folder).as_posix()
            if path.is_symlink():
                yield f"{name} is a link"
            elif path.is_file() and path.name not in ("Thumbs.db", "desktop.ini"):
                present[name] = sha256(path.read_bytes())
    for name in sorted((listed | present).keys() - {"SHA256SUMS", unlisted}):
        yield from differs(f"the hash of {name}", listed.get(name), present.get(name))


def check_listing(bundle: Path, runs: list[str]) -> Iterator[str]:
    """bundle.json, the page and the README name the runs that are here, with their scores."""
    listing = load(bundle / "bundle.json")
    yield from differs("the format", 1, listing["format"])
    here = {run: load(bundle / run / "run.json")["id"] for run in runs}
    yield from differs("the list of runs", here, listing["runs"])
    (block,) = re.findall('id="evidence">(.*?)</script>', read(bundle / "index.html"))
    shown = {r["folder"]: r["summary"] for g in json.loads(block)["groups"] for r in g["runs"]}
    yield from differs("the runs in index.html", runs, sorted(shown))
    for run in runs:
        score = None
        if load(bundle / run / "run.json")["status"] == "complete":
            score = load(bundle / run / "summary.json")["score"]
        yield from differs(f"the score of {run} in index.html", score, shown[run]["score"])
        cell = "{passed}/{total}".format(**score) if score else "unavailable"
        if f"]({run}) | {cell} " not in read(bundle / "README.md"):
            yield f"README.md does not show {run} as {cell}"


def check_run(folder: Path, left: list[str]) -> Iterator[str]:
    info, manifest = load(folder / "run.json"), load(folder / "manifest.json")
    if info["status"] != "running":  # a killed run was never sealed
        yield from check_hashes(folder)
    fixed = pick(info, "manifest", "origin", "identity", "started")
    yield from differs("the run's id", digest(fixed)[-16:], info["id"])
    content = digest(pick(manifest, *manifest.keys() - {"format", "digest", "source"}))
    yield from differs("the manifest's digest", content, manifest["digest"])
    yield from differs("the run's manifest", content, info["manifest"])

    suite = folder / "suite"
    config = tomllib.loads(read(suite / "suite.toml"))
    schema = load(suite / "schema.json") if (suite / "schema.json").exists() else None
    grading, steps = config.get("grading", {}), config.get("prompt", {}).get("steps", [])
    cases = list(map(json.loads, (suite / "cases.jsonl").read_bytes().splitlines()))
    parts = {
        "instructions": sha256(read(suite / "instructions.md").removesuffix("\n").encode()),
        "schema": schema is not None and digest(schema, ordered=True),
        "steps": steps and digest(steps),
        "grading": digest(grading),
        "settings": digest(config["settings"]),
    }
    for part, name in (("template", "prompt.j2"), ("rules", "rules.py")):
        parts[part] = (suite / name).exists() and sha256(read(suite / name).encode())
    for part, value in parts.items():
        yield from differs(f"the suite's {part}", manifest["parts"].get(part), value or None)
    for frozen, case in zip(manifest["cases"], cases, strict=True):
        details = digest(pick(case, *case.keys() - {"expected"}))
        yield from differs(f"case {frozen['id']}", frozen["details"], details)
        yield from differs(f"{case['id']}'s answer", frozen["expected"], digest(case["expected"]))

    unknown = ", ".join(sorted(unknown_keywords(schema)))
    if unknown:
        left.append(f"whether an answer to {info['suite']} breaks the schema's {unknown}")
    if parts["rules"]:
        left.append(f"the checks, labels and measures from the rules.py of {info['suite']}")
    grader = StandaloneGrader(schema, grading, steps)
    prompts = {case["id"]: case["request"] for case in manifest["cases"]}
    answers = {case["id"]: case["expected"] for case in cases}
    records = []
    with (folder / "records.jsonl").open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or info["status"] == "complete":
                record = json.loads(line)
                problems = [*check_record(record, info["id"], prompts[record["case"]], manifest)]
                if "grade" in record:
                    problems += check_grade(record, answers[record["case"]], grader, bool(unknown))
                yield from (f"case {record['case']}: {problem}" for problem in problems)
                records.append(pick(record, "case", "repeat", "grade"))
    if info["status"] == "complete":
        yield from check_counts(records, cases, manifest, load(folder / "summary.json"))


def check_record(record: Table, run: str, prompt: str, manifest: Table) -> Iterator[str]:
    turns = [*record.get("earlier", ()), record]
    content = [run, record["case"], record["repeat"], [turn["generation"] for turn in turns]]
    yield from differs("its run", run, record["run"])
    yield from differs("the digest of its output", digest(content), record["digest"])
    messages = list(record["request"]["messages"])
    for turn in range(1, len(turns)):  # the manifest leaves the model's earlier answers empty
        messages[-2 * turn] = {"role": "assistant", "content": ""}
    yield from differs("its prompt", prompt, digest(messages, ordered=True))
    keys = ["temperature", "context", "max_tokens", "thinking"] + ["seed"] * (not record["repeat"])
    for key in keys:
        yield from differs(f"its {key}", manifest["settings"][key], record["request"][key])


def check_grade(record: Table, answer: Any, grader: StandaloneGrader, loose: bool) -> Iterator[str]:
    grade = record["grade"]
    turns = [turn["generation"] for turn in (*record.get("earlier", ()), record)]
    from_code = pick(grade["checks"], *grader.grading.get("checks", ()))
    correct, checks = grader.grade(answer, turns, lambda _: from_code)
    # A keyword unknown to this file may have failed an answer. Prose that refuses fails each check.
    refusal = grader.schema is None and grade["outcome"] == "refused" and not correct
    if refusal or (loose and grade["outcome"] == "malformed"):
        correct, checks = False, dict.fromkeys(checks, False)
    yield from differs("whether it is correct", correct, grade["outcome"] == "correct")
    yield from differs("its checks", checks, grade["checks"])


def check_counts(
    records: list[Table], cases: list[Table], manifest: Table, summary: Table
) -> Iterator[str]:
    planned = Counter((c["id"], n) for c in cases for n in range(manifest["settings"]["repeats"]))
    found = Counter((record["case"], record["repeat"]) for record in records)
    for case, repeat in (planned - found) + (found - planned):
        yield f"case {case}, repeat {repeat} has {found[case, repeat]} records"
    outcomes = Counter(record["grade"]["outcome"] for record in records)
    score = {"passed": outcomes["correct"], "total": len(records)}
    yield from differs("the score", score, pick(summary["score"], *score))
    yield from differs("the outcomes", dict(outcomes), dict(+Counter(summary["outcomes"])))
    halves = Counter(case["pair"] for case in cases if "pair" in case)
    pair = {case["id"]: case.get("pair") for case in cases}
    right = Counter(
        (pair[r["case"]], r["repeat"]) for r in records if r["grade"]["outcome"] == "correct"
    )
    whole = sum(count == halves[name] > 1 for (name, _), count in right.items())
    yield from differs("the pairs passed", whole, summary["pairs"]["passed"])
    passed = Counter(name for r in records for name, ok in r["grade"]["checks"].items() if ok)
    stated = Counter({name: check["passed"] for name, check in summary["checks"].items()})
    yield from differs("the checks passed", dict(passed), dict(+stated))


def differs(what: str, expected: Any, observed: Any) -> Iterator[str]:
    if expected != observed:
        yield f"{what}: expected {expected}, observed {observed}"


def digest(value: Any, ordered: bool = False) -> str:
    """SHA-256 of RFC 8785 text. `lossless` leaves no fraction, so `json` writes those bytes."""

    def lossless(value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return value
        if isinstance(value, list):
            return ["array", *map(lossless, value)]
        if isinstance(value, dict) and ordered:
            return ["object", *([key, lossless(item)] for key, item in value.items())]
        if isinstance(value, dict):
            return {
                k: lossless(value[k]) for k in sorted(value, key=lambda k: k.encode("utf-16be"))
            }
        number = Decimal(repr(value))
        if number != number.to_integral_value():
            return ["number", format(number, "f")]
        return int(number) if abs(number) < 2**53 else ["number", str(int(number))]

    return sha256(json.dumps(lossless(value), ensure_ascii=False, separators=(",", ":")).encode())


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def pick(table: Table, *keys: str) -> Table:
    return {key: table[key] for key in keys if key in table}


def read(path: Path) -> str:
    return path.read_bytes().decode()


def load(path: Path) -> Any:
    return json.loads(read(path))


# The built-in graders.

Table = dict[str, Any]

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
    """`grading` and `steps` are a suite's [grading] and [prompt].steps, without their defaults."""

    def __init__(self, schema: Table | None, grading: Table, steps: list[Table]) -> None:
        self.schema, self.grading, self.steps = schema, grading, steps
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
        wrong = list(self._wrong(expected, answer, "", self.grading))
        checks = {n: not any(not by_field or _overlap(n, field) for field in wrong) for n in names}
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

    def _wrong(self, want: Any, got: Any, field: str, rule: Table) -> Iterator[str]:
        """The dotted names of the fields that fail their rule."""
        compare, prefix = rule.get("compare"), f"{field}." if field else ""
        if compare == "ignore":
            return
        if isinstance(want, dict) and isinstance(got, dict):
            for key in want | got:
                inner = self.rules.get(prefix + key, rule)
                yield from self._wrong(want.get(key, ...), got.get(key, ...), prefix + key, inner)
        elif not (isinstance(want, list) and isinstance(got, list)):
            yield from [] if _same(want, got, rule) else [field]
        elif compare == "set":
            same = [[not list(self._wrong(w, g, field, {})) for g in got] for w in want]
            found = [any(row[column] for row in same) for column in range(len(got))]
            yield from [] if all(map(any, same)) and all(found) else [field]
        elif len(want) != len(got):
            yield field
        else:
            for one, other in zip(want, got, strict=True):
                yield from self._wrong(one, other, field, rule)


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
            yield _key(value) in map(_key, rule if key == "enum" else [rule])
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
        yield not schema.get("uniqueItems") or len(set(map(_key, value))) == len(value)
    elif isinstance(value, str):
        yield re.search(schema.get("pattern", ""), value)
        yield schema.get("format") != "email" or "@" in value
        yield schema.get("format") != "date" or _is_date(value)


def _same(want: Any, got: Any, rule: Table) -> bool:
    if rule.get("compare") == "number":
        one, other = (_number(value, rule.get("decimal_mark", ".")) for value in (want, got))
        if one is not None and other is not None:
            relative = Fraction(str(rule.get("relative_tolerance", 0))) * abs(one)
            return abs(one - other) <= max(Fraction(str(rule.get("tolerance", 0))), relative)
    if rule.get("compare") == "text" and isinstance(want, str) and isinstance(got, str):
        want, got = (unicodedata.normalize("NFKC", text).casefold().split() for text in (want, got))
    return _key(want) == _key(got)


def _number(value: Any, mark: str) -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return Fraction(Decimal(str(value)))
    if not isinstance(value, str) or len(value) > 1000:
        return None
    text = re.sub("[\u00a0\u202f]", " ", value).strip().replace("\u2212", "-").removesuffix(".")
    group = "[, ]" if mark == "." else "[. ]"
    whole, decimals = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|\d+", rf"[{mark}]\d+"
    if not re.fullmatch(rf"[-+]?(({whole})({decimals})?|{decimals})", text, re.ASCII):
        return None
    return Fraction(re.sub(group, "", text).replace(",", "."))


def _key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, _key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(_key, value))
    return isinstance(value, bool), Decimal(str(value)) if isinstance(value, float) else value


def _only(schema: Table, fields: list[str]) -> Table:
    return schema | {
        "properties": {key: schema["properties"][key] for key in fields},
        "required": [key for key in schema.get("required", []) if key in fields],
    }


def _overlap(name: str, field: str) -> bool:
    return not field or f"{name}.".startswith(f"{field}.") or field.startswith(f"{name}.")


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


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
