"""Check this bundle with nothing but Python 3.11 or later:  python3 -I -S verify.py

It checks every hash, that each case has one record, that each grade follows from the raw text and
that each score follows from the grades. It writes nothing, runs no other file and uses no network.
Exit status: 0 if it found nothing wrong, otherwise 1.
"""

import json
import os
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import exp, fsum, isclose, log
from pathlib import Path
from typing import Any

from harness.core.assertions import unknown_keywords
from harness.core.digest import digest_file, digest_of, digest_text
from harness.core.errata import Versioned, false_claims, frozen_erratum, outline_of
from harness.core.grader import Grader
from harness.core.ngrams import LANGUAGE_TABLES
from harness.core.replies import Unparsed, as_reply
from harness.core.standalone import as_question, method_of, standalone_grader
from harness.core.strict_json import JsonObject
from harness.legacy.quirks import quirks_of
from harness.publish.errata_checks import check_histories, check_overview, check_reasons

LEFT = [
    "intervals, ranks, sweeps, the reason given for each failure and the rest of each summary",
    "confusion matrices, and which nested fields have a check",
    "that each prompt renders its case and shots; each request's schema; each repeat's seed",
    "everything in README.md and index.html but the scores, the versions and the errata",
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
    collect("the bundle", check_versions(bundle, runs))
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
                present[name] = digest_file(path)
    for name in sorted((listed | present).keys() - {"SHA256SUMS", unlisted}):
        yield from differs(f"the hash of {name}", listed.get(name), present.get(name))


def check_listing(bundle: Path, runs: list[str]) -> Iterator[str]:
    """bundle.json, the page and the README name the runs that are here, with their scores."""
    listing = load(bundle / "bundle.json")
    yield from differs("the format", 3, listing["format"])
    here = {run: load(bundle / run / "run.json")["id"] for run in runs}
    yield from differs("the list of runs", here, listing["runs"])
    groups = embedded(bundle, "evidence")["groups"]
    shown = {run["folder"]: run["summary"] for group in groups for run in group["runs"]}
    yield from differs("the runs in index.html", runs, sorted(shown))
    for run in runs:
        status = load(bundle / run / "run.json")["status"]
        summary = load(bundle / run / "summary.json") if status == "complete" else {}
        score, cell = summary.get("score"), "stopped" if status == "stopped" else "unavailable"
        yield from differs(f"the score of {run} in index.html", score, shown[run]["score"])
        cell = "{passed}/{total}".format(**score) if score else cell
        figures, page = summary.get("perplexity"), shown[run].get("perplexity")
        yield from differs(f"the perplexity of {run} in index.html", figures, page)
        cell = figures["token_perplexity"]["value"] if figures else cell
        if f"]({run}) | {cell} " not in read(bundle / "README.md"):
            yield f"README.md does not show {run} as {cell}"


def check_versions(bundle: Path, runs: list[str]) -> Iterator[str]:
    """What changed between a suite's versions, and why, is shown as the snapshots have it."""
    histories, here, scores = embedded(bundle, "evidence").get("versions", []), {}, {}
    for folder in map(bundle.joinpath, runs):
        info, config = load(folder / "run.json"), tomllib.loads(read(folder / "suite/suite.toml"))
        if "version" in config or any(each["suite"] == info["suite"] for each in histories):
            cases, parts = (
                rows(folder / "suite/cases.jsonl"),
                load(folder / "manifest.json")["parts"],
            )
            here[info["id"]] = Versioned(
                info, config.get("version"), outline_of(config, cases, parts)
            )
            if info["status"] == "complete" and (score := load(folder / "summary.json")["score"]):
                scores[info["id"]] = "{passed}/{total} ".format(**score)
    for history in histories:
        yield from check_overview(history, scores, read(bundle / "README.md"))
    yield from check_histories(list(here.values()), histories)
    yield from check_reasons(histories, read(bundle / "README.md"), embedded(bundle, "wording"))
    listed = [each for each in load(bundle / "bundle.json")["left_out"] if "suite" in each]
    shown = [each for history in histories for each in history["left_out"]]
    ordered = ({each["id"]: each for each in side} for side in (listed, shown))
    yield from differs("the other versions that are left out", *ordered)
    for id, run in here.items():
        for earlier in false_claims(run, here):
            yield f"run {id} says that every change since run {earlier} has an erratum"


def check_run(folder: Path, left: list[str]) -> Iterator[str]:
    info, manifest = load(folder / "run.json"), load(folder / "manifest.json")
    if info["status"] != "running":  # a killed run was never sealed
        yield from check_hashes(folder)
    fixed = pick(info, "manifest", "origin", "identity", "started", "sweep", "reuse")
    yield from differs("the run's id", digest_of(fixed)[-16:], info["id"])
    outside = {"format", "digest", "source", "encodings"}
    content = digest_of(pick(manifest, *manifest.keys() - outside))
    yield from differs("the manifest's digest", content, manifest["digest"])
    yield from differs("the run's manifest", content, info["manifest"])

    suite = folder / "suite"
    config = tomllib.loads(read(suite / "suite.toml"))
    schema = load(suite / "schema.json") if (suite / "schema.json").exists() else None
    cases = rows(suite / "cases.jsonl")
    yield from check_suite(suite, config, schema, cases, manifest)

    diagnostics = info.get("diagnostics", 1)
    quirks = quirks_of(grading_version=manifest["grading_version"], diagnostics=diagnostics)
    unknown = ", ".join(sorted(unknown_keywords(schema, quirks)))
    if unknown:
        left.append(f"whether an answer to {info['suite']} breaks the schema's {unknown}")
    if "rules" in manifest["parts"]:
        left.append(f"the checks, labels and measures from the rules.py of {info['suite']}")
    tables = load(suite / LANGUAGE_TABLES) if "languages" in manifest["parts"] else None
    grader = standalone_grader(config, schema, quirks, tables)
    prompts = {case["id"]: case["request"] for case in manifest["cases"]}
    by_id = {case["id"]: case for case in cases}
    records = []
    with (folder / "records.jsonl").open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or info["status"] == "complete":
                record = json.loads(line)
                problems = [*check_record(record, info["id"], prompts[record["case"]], manifest)]
                if "grade" in record:
                    own = _as_told(grader, record["grade"], "rules" in manifest["parts"])
                    problems += check_grade(record, by_id[record["case"]], own, bool(unknown))
                yield from (f"case {record['case']}: {problem}" for problem in problems)
                records.append(pick(record, "case", "repeat", "grade"))
    if info["status"] == "complete":
        summary = load(folder / "summary.json")
        yield from check_ratios(records, summary, grader)
        yield from check_counts(records, cases, manifest, summary)


def check_suite(
    suite: Path,
    config: JsonObject,
    schema: JsonObject | None,
    cases: list[JsonObject],
    manifest: JsonObject,
) -> Iterator[str]:
    """The snapshot is what the manifest froze."""
    grading, steps = config.get("grading", {}), config.get("prompt", {}).get("steps", [])
    salts = sorted(case["salt"] for case in cases if "salt" in case)
    told = config.get("prompt", {}).get("instructions", True)
    parts = {
        "instructions": told and digest_text(read(suite / "instructions.md").removesuffix("\n")),
        "schema": schema is not None and digest_of(schema, ordered=True),
        "steps": steps and digest_of(steps),
        "shots": (suite / "shots.jsonl").exists() and digest_of(rows(suite / "shots.jsonl")),
        "languages": "languages" in grading and digest_of(load(suite / LANGUAGE_TABLES)),
        "grading": digest_of([salts, grading] if salts else grading),
        "settings": digest_of(config["settings"]),
    }
    for part, name in (("template", "prompt.j2"), ("rules", "rules.py")):
        parts[part] = (suite / name).exists() and digest_file(suite / name)
    for part, value in parts.items():
        yield from differs(f"the suite's {part}", manifest["parts"].get(part), value or None)
    yield from differs("the suite's version", manifest.get("version"), config.get("version"))
    errata = list(map(frozen_erratum, config.get("errata", ())))
    yield from differs("the suite's errata", manifest.get("errata", []), errata)
    for frozen, case in zip(manifest["cases"], cases, strict=True):
        details = digest_of(pick(case, *case.keys() - {"expected"}))
        yield from differs(f"case {frozen['id']}", frozen["details"], details)
        answer = [case["salt"], case["expected"]] if "salt" in case else case["expected"]
        yield from differs(f"{case['id']}'s answer", frozen["expected"], digest_of(answer))


def check_record(record: JsonObject, run: str, prompt: str, manifest: JsonObject) -> Iterator[str]:
    turns = [*record.get("earlier", ()), record]
    said = [turn["generation"] for turn in turns]
    content = [run, record["case"], record["repeat"], said, *pick(record, "reused").values()]
    if first := record.get("reused"):
        original = digest_of([first["run"], first["case"], first["repeat"], said])
        yield from differs("the digest of the output that it reuses", original, first["digest"])
    yield from differs("its run", run, record["run"])
    yield from differs("the digest of its output", digest_of(content), record["digest"])
    messages = list(record["request"]["messages"])
    for turn in range(1, len(turns)):  # the manifest leaves the model's earlier answers empty
        messages[-2 * turn] = {"role": "assistant", "content": ""}
    settings, request = manifest["settings"], record["request"]
    scored = [request.get("choices"), request.get("ending")]
    asked = [messages, *scored] if any(scored) else messages
    if "tools" in request:
        asked = [messages, request["tools"]]
    held = "tools" in request and settings["constrain"]
    yield from differs("its constrain_calls", held, request.get("constrain_calls", False))
    yield from differs("its prompt", prompt, digest_of(asked, ordered=True))
    others = {"constrain", "repeats", "system_role", "shots", "allow_duplicates", "uncapped"}
    if settings.get("uncapped") and request["max_tokens"] > settings["max_tokens"]:
        others.add("max_tokens")
    others |= {"messages", "answer_schema", "choices", "ending", "tools", "constrain_calls"}
    for key in sorted({*settings, *request} - others - ({"seed"} if record["repeat"] else set())):
        yield from differs(f"its {key}", settings.get(key), request.get(key))


def check_grade(
    record: JsonObject, case: JsonObject, grader: Grader[JsonObject], loose: bool
) -> Iterator[str]:
    """`loose`: a keyword of the schema that this file does not know may have failed the answer."""
    grade, question = {"measures": {}} | record["grade"], as_question(case)
    replies = [as_reply(turn["generation"]) for turn in (*record.get("earlier", ()), record)]
    if loose and grade["outcome"] == "malformed":
        due = grader.grade_unparsed(question, Unparsed("malformed", "schema_violation", ""))
    else:
        due = grader.grade(question, replies)
    correct = (each["outcome"] == "correct" for each in (due, grade))
    yield from differs("whether it is correct", *correct)
    for key in ("outcome", "checks", "measures", "labels"):
        if not (loose and key == "labels"):
            yield from differs(f"its grade: its {key}", due[key], grade[key])


def _as_told(grader: Grader[JsonObject], grade: JsonObject, has_rules: bool) -> Grader[JsonObject]:
    """The grader, taking from a stored grade its nested checks' names and what rules.py added."""
    criteria, stated = grader.criteria, grade["checks"]

    def assess(case: Any, answer: Any, built_in: dict[str, bool]) -> JsonObject:
        # A check of the score that a record leaves out must not count as passed.
        missing = {*criteria.score} - {*built_in, *grader.CHECKS}
        checks = dict.fromkeys(missing, False)
        checks |= {name: stated.get(name, False) for name in criteria.checks}
        added = pick(grade, "labels", "measures") if has_rules else {}
        return added | {"checks": checks}

    return replace(grader, nested=lambda _: [name for name in stated if "." in name], assess=assess)


def check_ratios(
    records: list[JsonObject], summary: JsonObject, grader: Grader[JsonObject]
) -> Iterator[str]:
    """Takes them out of the summary's checks, and so leaves those that count whole answers."""
    for name, *measures in grader.RATIOS:
        passed, total = (sum(r["grade"]["measures"][key] for r in records) for key in measures)
        stated = summary["checks"].pop(name, None)
        yield from differs(f"the check {name}", {"passed": passed, "total": total}, stated)


def check_counts(
    records: list[JsonObject], cases: list[JsonObject], manifest: JsonObject, summary: JsonObject
) -> Iterator[str]:
    planned = Counter((c["id"], n) for c in cases for n in range(manifest["settings"]["repeats"]))
    found = Counter((record["case"], record["repeat"]) for record in records)
    for case, repeat in (planned - found) + (found - planned):
        yield f"case {case}, repeat {repeat} has {found[case, repeat]} records"
    outcomes = Counter(record["grade"]["outcome"] for record in records)
    yield from differs("the outcomes", dict(outcomes), dict(+Counter(summary["outcomes"])))
    yield from _FIGURES.get(method_of(manifest), _check_score)(records, cases, summary)


def _check_score(
    records: list[JsonObject], cases: list[JsonObject], summary: JsonObject
) -> Iterator[str]:
    yield from differs("the perplexity", None, summary.get("perplexity"))
    correct = [record for record in records if record["grade"]["outcome"] == "correct"]
    score = {"passed": len(correct), "total": len(records)}
    yield from differs("the score", score, pick(summary["score"], *score))
    halves = Counter(case["pair"] for case in cases if "pair" in case)
    pair = {case["id"]: case.get("pair") for case in cases}
    right = Counter((pair[record["case"]], record["repeat"]) for record in correct)
    whole = sum(count == halves[name] > 1 for (name, _), count in right.items())
    yield from differs("the pairs passed", whole, summary["pairs"]["passed"])
    passed = Counter(name for r in records for name, ok in r["grade"]["checks"].items() if ok)
    stated = Counter({name: check["passed"] for name, check in summary["checks"].items()})
    yield from differs("the checks passed", dict(passed), dict(+stated))


def _check_perplexity(
    records: list[JsonObject], cases: list[JsonObject], summary: JsonObject
) -> Iterator[str]:
    yield from differs("the score", None, summary["score"])
    grades = [record["grade"] for record in records]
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


_FIGURES = {"perplexity": _check_perplexity}  # by method, where the figure is not a score


def differs(what: str, expected: Any, observed: Any) -> Iterator[str]:
    if expected != observed:
        yield f"{what}: expected {expected}, observed {observed}"


def pick(table: JsonObject, *keys: str) -> JsonObject:
    return {key: table[key] for key in keys if key in table}


def read(path: Path) -> str:
    return path.read_bytes().decode()


def embedded(bundle: Path, name: str) -> Any:
    (block,) = re.findall(f'id="{name}">(.*?)</script>', read(bundle / "index.html"))
    return json.loads(block)


def rows(path: Path) -> list[JsonObject]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def load(path: Path) -> Any:
    return json.loads(read(path))


if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
