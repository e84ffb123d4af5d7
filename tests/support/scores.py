"""Runs with a chosen pattern of right and wrong answers, on suites of any shape."""

import json

from tests.support.commands import invoke, write_lines, write_suite

RIGHT, WRONG, OTHER_WRONG = "1", "0", "2"


def sums(count, *, paired=False, prefix="c"):
    """Independent cases, or pairs of neighbours."""
    return [
        {"id": f"{prefix}{n}", "input": f"{n} + 0", "expected": {"total": n, "even": n % 2 == 0}}
        | ({"pair": f"p{n // 2}"} if paired else {})
        for n in range(count)
    ]


def scored_run(out, *patterns, cases=None, name=None, status=0, **files):
    """A run from a pattern for each repeat, with a character for each case: "1101"."""
    cases = cases or sums(len(patterns[0]))
    suite = write_suite(f"{out}.suite", cases, **files)
    errors = {RIGHT: 0, WRONG: 1000, OTHER_WRONG: 2000}
    rows = [
        {
            "case": case["id"],
            "repeat": repeat,
            "text": json.dumps(
                case["expected"] | {"total": case["expected"]["total"] + errors[mark]}
            ),
        }
        for repeat, pattern in enumerate(patterns)
        for case, mark in zip(cases, pattern, strict=False)
    ]
    responses = write_lines(f"{out}.jsonl", rows)
    options = ("--name", name or out, "--out", out, "--set", f"repeats={len(patterns)}")
    invoke("grade", suite, "--responses", responses, *options, status=status)
    return out


def printed_json(*arguments, status=0):
    return json.loads(invoke(*arguments, "--json", status=status).stdout)


def printed(*arguments, status=0):
    """Standard output on one line, since prose is wrapped and tables are padded."""
    return " ".join(invoke(*arguments, status=status).stdout.split())
