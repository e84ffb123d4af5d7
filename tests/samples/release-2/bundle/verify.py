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
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import groupby
from math import exp, fsum, isclose, log
from pathlib import Path
from typing import Any

LEFT = [
    "intervals, ranks, sweeps, the kind of each failure and the rest of each summary",
    "partial credit, confusion matrices, and which nested fields have a check",
    "that each prompt renders its case and shots; each request's schema; each repeat's seed",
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
    yield from differs("the format", 2, listing["format"])
    here = {run: load(bundle / run / "run.json")["id"] for run in runs}
    yield from differs("the list of runs", here, listing["runs"])
    (block,) = re.findall('id="evidence">(.*?)</script>', read(bundle / "index.html"))
    shown = {r["folder"]: r["summary"] for g in json.loads(block)["groups"] for r in g["runs"]}
    yield from differs("the runs in index.html", runs, sorted(shown))
    for run in runs:
        status = load(bundle / run / "run.json")["status"]
        summary = load(bundle / run / "summary.json") if status == "complete" else {}
        score, cell = summary.get("score"), "stopped" if status == "stopped" else "unavailable"
        yield from differs(f"the score of {run} in index.html", score, shown[run]["score"])
        cell = "{passed}/{total}".format(**score) if score else cell
        if figures := summary.get("perplexity"):
            cell, page = figures["token_perplexity"]["value"], shown[run].get("perplexity")
            yield from differs(f"the perplexity of {run} in index.html", figures, page)
        if f"]({run}) | {cell} " not in read(bundle / "README.md"):
            yield f"README.md does not show {run} as {cell}"


def check_run(folder: Path, left: list[str]) -> Iterator[str]:
    info, manifest = load(folder / "run.json"), load(folder / "manifest.json")
    if info["status"] != "running":  # a killed run was never sealed
        yield from check_hashes(folder)
    fixed = pick(info, "manifest", "origin", "identity", "started", "sweep", "reuse")
    yield from differs("the run's id", digest(fixed)[-16:], info["id"])
    content = digest(pick(manifest, *manifest.keys() - {"format", "digest", "source"}))
    yield from differs("the manifest's digest", content, manifest["digest"])
    yield from differs("the run's manifest", content, info["manifest"])

    suite = folder / "suite"
    config = tomllib.loads(read(suite / "suite.toml"))
    schema = load(suite / "schema.json") if (suite / "schema.json").exists() else None
    grading, steps = config.get("grading", {}), config.get("prompt", {}).get("steps", [])
    cases = rows(suite / "cases.jsonl")
    salts = sorted(case["salt"] for case in cases if "salt" in case)
    told = config.get("prompt", {}).get("instructions", True)
    parts = {
        "instructions": told
        and sha256(read(suite / "instructions.md").removesuffix("\n").encode()),
        "schema": schema is not None and digest(schema, ordered=True),
        "steps": steps and digest(steps),
        "shots": (suite / "shots.jsonl").exists() and digest(rows(suite / "shots.jsonl")),
        "grading": digest([salts, grading] if salts else grading),
        "settings": digest(config["settings"]),
    }
    for part, name in (("template", "prompt.j2"), ("rules", "rules.py")):
        parts[part] = (suite / name).exists() and sha256(read(suite / name).encode())
    for part, value in parts.items():
        yield from differs(f"the suite's {part}", manifest["parts"].get(part), value or None)
    for frozen, case in zip(manifest["cases"], cases, strict=True):
        details = digest(pick(case, *case.keys() - {"expected"}))
        yield from differs(f"case {frozen['id']}", frozen["details"], details)
        answer = [case["salt"], case["expected"]] if "salt" in case else case["expected"]
        yield from differs(f"{case['id']}'s answer", frozen["expected"], digest(answer))

    unknown = ", ".join(sorted(unknown_keywords(schema, manifest["grading_version"])))
    if unknown:
        left.append(f"whether an answer to {info['suite']} breaks the schema's {unknown}")
    if parts["rules"]:
        left.append(f"the checks, labels and measures from the rules.py of {info['suite']}")
    grader = StandaloneGrader(schema, grading, steps, manifest["grading_version"])
    prompts = {case["id"]: case["request"] for case in manifest["cases"]}
    by_id = {case["id"]: case for case in cases}
    records = []
    with (folder / "records.jsonl").open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or info["status"] == "complete":
                record = json.loads(line)
                problems = [*check_record(record, info["id"], prompts[record["case"]], manifest)]
                if "grade" in record:
                    problems += check_grade(record, by_id[record["case"]], grader, bool(unknown))
                yield from (f"case {record['case']}: {problem}" for problem in problems)
                records.append(pick(record, "case", "repeat", "grade"))
    if info["status"] == "complete":
        yield from check_counts(records, cases, manifest, load(folder / "summary.json"))


def check_record(record: Table, run: str, prompt: str, manifest: Table) -> Iterator[str]:
    turns = [*record.get("earlier", ()), record]
    said = [turn["generation"] for turn in turns]
    content = [run, record["case"], record["repeat"], said, *pick(record, "reused").values()]
    if first := record.get("reused"):
        original = digest([first["run"], first["case"], first["repeat"], said])
        yield from differs("the digest of the output that it reuses", original, first["digest"])
    yield from differs("its run", run, record["run"])
    yield from differs("the digest of its output", digest(content), record["digest"])
    messages = list(record["request"]["messages"])
    for turn in range(1, len(turns)):  # the manifest leaves the model's earlier answers empty
        messages[-2 * turn] = {"role": "assistant", "content": ""}
    settings, request = manifest["settings"], record["request"]
    scored = [request.get("choices"), request.get("ending")]
    asked = [messages, *scored] if any(scored) else messages
    yield from differs("its prompt", prompt, digest(asked, ordered=True))
    others = {"constrain", "repeats", "system_role", "shots", "allow_duplicates"}
    others |= {"messages", "answer_schema", "choices", "ending"}
    for key in sorted({*settings, *request} - others - ({"seed"} if record["repeat"] else set())):
        yield from differs(f"its {key}", settings.get(key), request.get(key))


def check_grade(record: Table, case: Table, grader: StandaloneGrader, loose: bool) -> Iterator[str]:
    grade = record["grade"]
    if "method" in record["request"]:
        due = grade_scores(case, record, grader.grading)
        yield from differs("its grade", due, {key: grade.get(key, {}) for key in due})
        return
    turns = [turn["generation"] for turn in (*record.get("earlier", ()), record)]
    from_code = pick(grade["checks"], *grader.grading.get("checks", ()))
    nested = [name for name in grade["checks"] if "." in name]
    correct, checks = grader.grade(case, turns, lambda _: from_code, nested)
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
    yield from differs("the outcomes", dict(outcomes), dict(+Counter(summary["outcomes"])))
    if manifest["settings"].get("method") == "perplexity":
        yield from differs("the score", None, summary["score"])
        yield from _check_perplexity([record["grade"] for record in records], summary)
        return
    yield from differs("the perplexity", None, summary.get("perplexity"))
    score = {"passed": outcomes["correct"], "total": len(records)}
    yield from differs("the score", score, pick(summary["score"], *score))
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


def _check_perplexity(grades: list[Table], summary: Table) -> Iterator[str]:
    if any(grade["outcome"] != "measured" for grade in grades):
        yield from differs("the perplexity", None, summary.get("perplexity"))
        return
    stated, sums = summary["perplexity"], ("logprob", "tokens", "words", "bytes")
    totals = {name: fsum(grade["measures"][name] for grade in grades) for name in sums}
    due = {"bits_per_byte": -totals["logprob"] / totals["bytes"] / log(2)}
    for unit in ("token", "word", "byte"):
        due[f"{unit}_perplexity"] = exp(min(690, -totals["logprob"] / totals[f"{unit}s"]))
    for name, total in totals.items():
        yield from differs(f"the sum of {name}", round(total, 6), stated[name])
    for name, value in due.items():  # each is stored to six digits
        if not isclose(value, stated[name]["value"], rel_tol=6e-6):
            yield from differs(name, value, stated[name]["value"])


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
            keys = sorted(value, key=lambda key: key.encode("utf-16be"))
            return {key: lossless(value[key]) for key in keys}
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


def rows(path: Path) -> list[Table]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def load(path: Path) -> Any:
    return json.loads(read(path))


# The built-in graders.

Test = Callable[[str], object]

TOKEN = re.compile(
    r"\\[pP]\{[^}]*\}|\\u\{\w+\}|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\k<\w+>|\\c[A-Za-z]"
    r"|\\.|\(\?<(?![=!])|\[\^?\]?|.",
    re.DOTALL | re.ASCII,
)
_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_OUTSIDE_A_CLASS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "(?<": "(?P<",
    r"\B": r"(?!\b)",  # Python's own does not match in an empty text
    "[]": "(?!)",
    "[^]": "(?s:.)",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
}
_LONGEST = 2**21  # characters, of which each property takes up to some 15,000
_ONLY_ASCII = {r"\d", r"\D", r"\w", r"\W", r"\b", r"\B"}


def general_category(name: str) -> Test:
    """The test for a property such as L or Lu. Raises re.error for any other."""
    if not re.fullmatch(
        "[LMNPSZC]|L[ultmo]|M[nce]|N[dlo]|P[cdseifo]|S[mcko]|Z[slp]|C[cfson]", name
    ):
        raise re.error(f"unknown property {name}")
    return lambda character: unicodedata.category(character).startswith(name)


@cache
def python_pattern(pattern: str, properties: Callable[[str], Test] = general_category) -> str:
    """Raises re.error for a Unicode property that `properties` does not know."""
    parts, in_class = [], False
    tokens = TOKEN.findall(pattern)
    for token in tokens:
        if token[:3] in (r"\p{", r"\P{"):
            members = _members(properties, token[3:-1], token[1] == "p")
            parts.append(members if in_class else f"[{members}]" if members else "(?!)")
        elif token[:2] in (r"\u", r"\c", r"\k") and token[2:]:
            parts.append(_escape(token))
        elif not in_class:
            parts.append(_OUTSIDE_A_CLASS.get(token, token))
            in_class = token in ("[", "[^")
        else:
            spaces = _members(_spaces, "", token == r"\s") if token in (r"\s", r"\S") else ""
            parts.append(spaces or (f"\\{token}" if token[0] in "[&~|" else token))
            in_class = token not in ("]", "[]", "[^]")
    if sum(map(len, parts)) > _LONGEST:
        raise re.error("it is too long")
    return ("(?a)" if _ONLY_ASCII & set(tokens) else "") + "".join(parts)


def compiles(pattern: str, properties: Callable[[str], Test] = general_category) -> bool:
    try:
        return bool(re.compile(python_pattern(pattern, properties)))
    except (re.error, OverflowError, RecursionError):
        return False


def _spaces(_: str) -> Test:
    return re.compile(f"[{_SPACES}]").match


@cache
def _members(properties: Callable[[str], Test], name: str, having: bool) -> str:
    """The characters that have a property, or lack it, as the inside of a class."""
    test = properties(name)
    runs = groupby(range(0x110000), lambda point: bool(test(chr(point))))
    spans = ([*points] for has, points in runs if has == having)
    return "".join(rf"\U{span[0]:08x}-\U{span[-1]:08x}" for span in spans)


def _escape(token: str) -> str:
    if token[1] == "k":
        return f"(?P={token[3:-1]})"
    if token[1] == "c":
        return rf"\x{ord(token[2]) % 32:02x}"
    if token[2] == "{":
        return rf"\U{token[3:-1].lstrip('0'):0>8}"
    try:
        return bytes.fromhex(token.replace(r"\u", "")).decode("utf-16be")
    except ValueError:
        raise re.error(f"bad escape {token}") from None


Table = dict[str, Any]
# For each expected member of a list, the positions in the answer of those that equal it.
Fits = list[list[int]]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:the )?"
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?(?: of)?[-/., ]+(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+"
    r"(\d{1,4})(?:[ t]0?0:00(?::00(?:\.0+)?)?z?)?\.?",
    re.ASCII,
)


def same_value(want: Any, got: Any, rule: Table) -> bool:
    """Where a rule does not apply to these two values, they are compared exactly."""
    compare = COMPARISONS.get(rule.get("compare", ""))
    verdict = compare(want, got, rule) if compare else None
    return exact_key(want) == exact_key(got) if verdict is None else verdict


def _same_number(want: Any, got: Any, rule: Table) -> bool | None:
    one, other = (to_number(value, rule.get("decimal_mark", ".")) for value in (want, got))
    if one is None or other is None:
        return None
    relative = Fraction(str(rule.get("relative_tolerance", 0))) * abs(one)
    return abs(one - other) <= max(Fraction(str(rule.get("tolerance", 0))), relative)


def _same_text(want: Any, got: Any, rule: Table) -> bool | None:
    return fold(want) == fold(got) if isinstance(want, str) and isinstance(got, str) else None


def _same_date(want: Any, got: Any, rule: Table) -> bool | None:
    one, other = (to_dates(value, rule.get("day_first")) for value in (want, got))
    return one == other if len(one) == 1 else None


COMPARISONS: dict[str, Callable[[Any, Any, Table], bool | None]] = {
    "number": _same_number,
    "text": _same_text,
    "date": _same_date,
}


def _multiset_overlap(fits: Fits, answered: int) -> tuple[int, int]:
    """The most pairs, by augmenting paths: under a tolerance, the first fit may be a poor one."""
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for start in range(len(fits)):
        reached: dict[int, int] = {}
        rows, free = [start], None
        for row in rows:
            new = [column for column in fits[row] if column not in reached]
            reached |= dict.fromkeys(new, row)
            if (free := next((column for column in new if column not in row_of), None)) is not None:
                break
            rows += [row_of[column] for column in new]
        while free is not None:
            row = row_of[free] = reached[free]
            column_of[row], free = free, column_of.get(row)
    return len(row_of), len(fits) + answered - len(row_of)


# The rules that take lists in any order. Each gives the members that are right, and of how many.
UNORDERED: dict[str, Callable[[Fits, int], tuple[int, int]]] = {
    "multiset": _multiset_overlap,
}


def is_void(value: Any, field: str, nulls: bool, blank: Sequence[str]) -> bool:
    """Whether it counts as a field left out, which is `...`. See `absent` and `blank`."""
    if isinstance(value, dict) and any(name.startswith(f"{field}.") for name in blank):
        return all(is_void(item, f"{field}.{key}", nulls, blank) for key, item in value.items())
    return value in ((..., None, "", [], {}) if field in blank else (..., None if nulls else ...))


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def to_number(value: Any, mark: str = ".") -> Fraction | None:
    """The exact value of a JSON number, or of text such as `1,250.50`."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _as_spelled(value)
    if not isinstance(value, str) or len(value) > 1000:
        return None
    text = re.sub("[\u00a0\u202f]", " ", value).strip().replace("\u2212", "-").removesuffix(".")
    group = "[, ]" if mark == "." else "[. ]"
    whole, decimals = rf"[1-9]\d{{0,2}}({group}\d{{3}})+|\d+", rf"[{mark}]\d+"
    if not re.fullmatch(rf"[-+]?(({whole})({decimals})?|{decimals})", text, re.ASCII):
        return None
    return Fraction(re.sub(group, "", text).replace(",", "."))


def to_dates(value: Any, day_first: bool | None = None) -> set[date]:
    """Each day that a text can mean. Without `day_first`, 3/4/2024 is two."""
    if not (isinstance(value, str) and len(value) < 100 and (m := _DATE.fullmatch(fold(value)))):
        return set()
    first, second, last = m.groups()
    orders = [(last, second, first), (last, first, second)]
    if day_first is not None and (first + second).isdigit():
        del orders[day_first]
    found = set()
    for year, month, day in [(first, second, last), *orders]:
        named = [n for n, name in enumerate(_MONTHS, 1) if month[2:] and name.startswith(month)]
        with suppress(ValueError):
            if len(year) == 4:
                found.add(date(int(year), named[0] if named else int(month), int(day)))
    return found


def exact_key(value: Any) -> Hashable:
    """Equal for equal JSON values only: Python alone takes True for 1."""
    if isinstance(value, dict):
        return frozenset((key, exact_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(exact_key, value))
    return isinstance(value, bool), _as_spelled(value) if isinstance(value, float) else value


def _as_spelled(number: float | Decimal) -> Fraction:
    return Fraction(Decimal(str(getattr(number, "digits", number))))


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


def unknown_keywords(schema: Any, version: int = 1, depth: int = 0) -> set[str]:
    """The keywords in `schema` that the harness asserts and this grader does not."""
    if not isinstance(schema, dict):
        return set()
    unknown = set(filter(_UNKNOWN.fullmatch, schema)) | ({"$id"} & set(schema if depth else ()))
    if schema.get("format") in ("ipv4", "ipv6", "uuid"):
        unknown.add("format")
    unknown |= {"pattern"} if version > 2 and _beyond(schema) else set()
    if not re.fullmatch(r"#(/(\$defs|definitions)/[\w.-]+)?", schema.get("$ref", "#")):
        unknown.add("$ref")
    parts = [schema.get(key) for key in ("items", "additionalProperties", "not")]
    for key in ("properties", "$defs", "definitions"):
        parts += schema.get(key, {}).values()
    for key in ("prefixItems", "allOf", "anyOf", "oneOf"):
        parts += schema.get(key, [])
    return unknown.union(*(unknown_keywords(part, version, depth + 1) for part in parts))


def _beyond(schema: Table) -> bool:
    """The standard library knows Unicode's general categories, but not its scripts."""
    return not compiles(schema.get("pattern", ""))


def valid(value: Any, schema: Any, root: Table, version: int) -> bool:
    return schema if isinstance(schema, bool) else all(_assertions(value, schema, root, version))


def _assertions(value: Any, schema: Table, root: Table, version: int) -> Iterator[Any]:
    """Draft 2020-12, but for `unknown_keywords`: one truth value for each assertion."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    whole = number and value == math.floor(value)
    for key, rule in schema.items():
        if key == "type":
            kinds = {name: isinstance(value, kind) for name, kind in _TYPES.items()}
            kinds |= {"number": number, "integer": whole}
            yield any(kinds[name] for name in ([rule] if isinstance(rule, str) else rule))
        elif key in ("enum", "const"):
            yield exact_key(value) in map(exact_key, rule if key == "enum" else [rule])
        elif key in ("allOf", "anyOf", "oneOf"):
            met = sum(valid(value, part, root, version) for part in rule)
            yield {"allOf": met == len(rule), "anyOf": met > 0, "oneOf": met == 1}[key]
        elif key == "not":
            yield not valid(value, rule, root, version)
        elif key == "$ref":
            path = rule.split("/")
            yield valid(value, root[path[1]][path[2]] if path[1:] else root, root, version)
        elif key in _BOUNDS and number:
            yield _BOUNDS[key](value, rule)
        elif key[:3] in ("min", "max") and isinstance(value, _SIZES.get(key[3:], ())):
            yield len(value) >= rule if key[:3] == "min" else len(value) <= rule
    if isinstance(value, dict):
        yield all(key in value for key in schema.get("required", ()))
        named, other = schema.get("properties", {}), schema.get("additionalProperties", True)
        yield all(valid(item, named.get(key, other), root, version) for key, item in value.items())
    elif isinstance(value, list):
        parts = schema.get("prefixItems", []) + [schema.get("items", True)] * len(value)
        yield all(valid(*pair, root, version) for pair in zip(value, parts, strict=False))
        yield not schema.get("uniqueItems") or len(set(map(exact_key, value))) == len(value)
    elif isinstance(value, str):
        pattern = schema.get("pattern", "")
        pattern = _translated(pattern) if version > 2 else pattern
        yield re.search(pattern, value)
        yield schema.get("format") != "email" or "@" in value
        yield schema.get("format") != "date" or _is_date(value)


def _translated(pattern: str) -> str:
    return python_pattern(pattern) if compiles(pattern) else ""


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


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
            want = _spelled(want, grading) if self.schema is None else want
            wrong = list(self._wrong(want, answer, (), grading))
            checks = {n: not any(not by_field or self._fails(n, k) for k in wrong) for n in names}
            tries.append((not all(checks.get(n, True) for n in score), len(wrong), checks))
        _, mistakes, checks = min(tries, key=lambda tried: tried[:2])
        checks |= assess(self._answer(turns, float))
        return all(checks.get(name) for name in score) if score else not mistakes, checks

    def _answer(self, turns: list[Table], number: Callable[[str], Any]) -> Any:
        """Raises ValueError unless the turns hold a whole, well-formed answer."""
        if self.schema is None:
            return _text_answer(turns[-1], self.grading, self.version)
        assert self.schema is not None
        schemas = [self.schema]
        pairs = zip(turns, schemas, strict=True)
        parts = [_json_answer(*pair, number, self.version) for pair in pairs]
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
                if _both_void(pair, field, inner, self.grading):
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


def _depth(value: Any) -> int:
    value = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _cut(turn: Table) -> bool:
    return turn.get("finish") in ("length", "repetition")


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("there is no answer to compare")


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
