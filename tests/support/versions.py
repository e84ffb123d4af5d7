"""The suite `sums` in its later versions."""

import json

from tests.support.commands import CASES, grade_answers, right_answers, write_suite

ODD = {"total": 1, "even": False}
WRONG = [*CASES[:4], CASES[4] | {"expected": ODD}]  # 0 + 0 is mislabelled
WHY = "The sum of two zeros is zero."
ADDED = {"id": "d", "input": "4 + 4", "expected": {"total": 8, "even": True}}


def errata(version, *entries):
    """For suite.toml. An entry is (case, reason), or a table."""
    tables = (
        dict(zip(("case", "reason"), e, strict=True)) if type(e) is tuple else e for e in entries
    )
    lines = [f"version = {json.dumps(version)}"]
    for table in tables:
        lines += ["[[errata]]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    return "\n".join(lines) + "\n"


def pilot(cases=WRONG, out="results/sums"):
    """On the wrong label, `careful` scores 4/5 and `lucky` 5/5."""
    write_suite("suite", cases)
    grade_answers("suite", right_answers(), f"{out}/careful", name="careful")
    grade_answers("suite", right_answers(WRONG), f"{out}/lucky", name="lucky")


def correct(*entries, cases=CASES, version="2", toml=""):
    return write_suite("suite", cases, toml=errata(version, *(entries or [("c", WHY)])) + toml)


def words_of(result):
    return " ".join(result.output.split())
