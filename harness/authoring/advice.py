"""What deserves an author's look but leaves the score sound: warnings, and notes on the suite."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from harness.authoring.lint import is_blank, prompt_key
from harness.documents import brief, dumps
from harness.errors import BadInput, Finding
from harness.grading.baselines import constant_baselines
from harness.grading.fields import differences, graded_values
from harness.grading.places import ABSENT
from harness.statistics.significance import FEWEST_FLIPS, smallest_detectable
from harness.suite.cases import Case
from harness.suite.criteria import Grading
from harness.suite.model import Suite
from harness.suite.readers.columns import folded

_MOST_LISTED = 50  # notes of one kind
_MOST_CLASSES = 12
_LOPSIDED = 0.8
_DIFF_WORDS = 500  # beyond it difflib gets slow
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_ODD_TEXT = {
    "a spreadsheet's error value": re.compile(r"^#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!)$"),
    "what a spreadsheet makes of a code or a fraction": re.compile(
        rf"^(?:\d(?:\.\d+)?E\+\d\d|\d\d?-{_MONTH}|{_MONTH}-\d\d)$"
    ),
    "text that was decoded wrongly": re.compile("\ufffd|Ã[\u00a1-\u00bf]|â€"),
    "a control character": re.compile("[\x00-\x08\x0e-\x1f]"),
}


def note(where: str, text: str) -> Finding:
    return Finding(where, text, severity="note")


def warning(where: str, text: str) -> Finding:
    return Finding(where, text, severity="warning")


def case_advice(suite: Suite) -> Iterator[Finding]:
    yield from _odd_cases(suite)
    yield from _capped(_identical_inputs(suite), "groups of identical inputs")
    relations = suite.relations
    pairs = [_pair(suite, name, *ids) for name, ids in relations.pairs.items() if len(ids) == 2]
    yield from (finding for finding in pairs if finding.severity == "warning")
    yield from _capped((finding for finding in pairs if finding.severity == "note"), "pairs")
    yield from _balance(suite)
    yield from _baselines(suite)
    yield _size(len(suite.cases), relations.cluster_count)


def _capped(findings: Iterator[Finding], what: str) -> Iterator[Finding]:
    yield from islice(findings, _MOST_LISTED)
    if rest := sum(1 for _ in findings):
        yield note("cases", f"there are {rest:,} more {what}")


def _odd_cases(suite: Suite) -> Iterator[Finding]:
    grading = suite.config.grading
    for case in suite.cases:
        where = f"case {case.id}"
        if is_blank(case.input):
            yield warning(where, "its input is empty")
        for field, _, value in graded_values([case.input, case.expected], Grading()):
            for kind, pattern in _ODD_TEXT.items() if isinstance(value, str) else ():
                if found := pattern.search(value):
                    yield warning(where, f"{field or 'it'} holds {kind}: {brief(found[0])}")
        for field, rule, value in graded_values(case.expected, grading):
            exact = rule.compare != "text" and isinstance(value, str)
            if exact and suite.schema is not None and value != value.strip():
                text = f"{field or 'the expected answer'} is {brief(value, 60)}"
                yield warning(where, f"{text}, and the blanks around it must be matched too")
            if exact and not unicodedata.is_normalized("NFC", value):
                yield warning(
                    where,
                    f"{field or 'the expected answer'} has accents as separate characters, which "
                    'models seldom write; retype it, or use compare = "text"',
                )
    if suite.schema is None and any(isinstance(case.expected, dict | list) for case in suite.cases):
        yield warning("schema.json", "there is none, so expected JSON is compared as plain text")


def _identical_inputs(suite: Suite) -> Iterator[Finding]:
    groups = defaultdict(list)
    for case in suite.cases:
        try:
            groups[prompt_key(suite, case)].append(case.id)
        except BadInput:
            continue  # already an error
    for ids in groups.values():
        if len(ids) > 1:
            text = f"they have the same input, so intervals count these {len(ids)} as one cluster"
            yield note(f"cases {brief(ids, 200)}", text)


def _pair(suite: Suite, name: str, first_id: str, second_id: str) -> Finding:
    first, second = suite.cases[first_id], suite.cases[second_id]
    where = f"pair {name}"
    inputs = _changes(first.input, second.input, Grading())
    if not inputs:
        return warning(where, "its two cases have the same input, so it contrasts nothing")
    answers = _changes(first.expected, second.expected, suite.config.grading)
    return note(where, f"the input changes {inputs}; the answer changes {answers or 'nothing'}")


def _changes(before: Any, after: Any, grading: Grading) -> str:
    found = differences(before, after, grading)
    shown = [f"{change.path} {_change(*change.values)}".strip() for change in found[:3]]
    return ", ".join(shown) + (f" and {len(found) - 3} more" if len(found) > 3 else "")


def _change(before: Any, after: Any) -> str:
    if isinstance(before, str) and isinstance(after, str):
        old, new = before.split(), after.split()
        if 0 < min(len(old), len(new)) <= max(len(old), len(new)) <= _DIFF_WORDS:
            matcher = SequenceMatcher(None, old, new, autojunk=False)
            edits = [edit[1:] for edit in matcher.get_opcodes() if edit[0] != "equal"]
            if 0 < len(edits) <= 2:
                spans = ((" ".join(old[a:b]), " ".join(new[c:d])) for a, b, c, d in edits)
                return " and ".join(f"{brief(x, 40)} -> {brief(y, 40)}" for x, y in spans)
    if isinstance(before, list) and isinstance(after, list) and len(before) != len(after):
        return f"{len(before)} -> {len(after)} items"
    return " -> ".join("nothing" if v is ABSENT else brief(v, 40) for v in (before, after))


def _balance(suite: Suite) -> Iterator[Finding]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in suite.cases:
        for field, value in _classes(case, suite.config.grading):
            if len(counts[field]) <= _MOST_CLASSES:
                counts[field][value] += 1
    for field, counted in counts.items():
        if len(counted) <= min(_MOST_CLASSES, counted.total() / 2):
            spread = ", ".join(f"{count} x {value}" for value, count in counted.most_common())
            yield note(field or "the answer", f"the balance is {spread}")


def _classes(case: Case, grading: Grading) -> Iterator[tuple[str, str]]:
    for field, rule, value in graded_values(case.expected, grading):
        if not isinstance(value, dict | list) and len(dumps(value)) <= 60:
            loose = rule.compare == "text" and isinstance(value, str)
            yield field, dumps(folded(value) if loose else value)


def _baselines(suite: Suite) -> Iterator[Finding]:
    baselines = constant_baselines(suite)
    fields = baselines["fields"] if len(baselines["fields"]) > 1 else {}
    for name, best in [(None, baselines["answer"]), *fields.items()]:
        if best:
            value = brief(best["value"]) if "value" in best else "one fixed value"
            text = f"always answering {value} passes {best['passed']:,} of {best['total']:,}"
            lopsided = name is None and best["passed"] >= max(2, _LOPSIDED * best["total"])
            yield (warning if lopsided else note)(f"baseline of {name or 'the score'}", text)


def _size(cases: int, clusters: int) -> Finding:
    where = f"{cases:,} cases in {clusters:,} independent clusters"
    smallest = smallest_detectable(clusters, cases)
    if smallest is None:
        return warning(
            where,
            "no difference between two models can be told from chance, "
            f"which takes at least {FEWEST_FLIPS} clusters",
        )
    return note(
        where,
        f"the smallest difference between two models that they can detect is "
        f"{100 * smallest:.3g} points: {FEWEST_FLIPS} cases, all flipping one way",
    )
