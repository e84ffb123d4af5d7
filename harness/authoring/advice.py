"""What deserves an author's look but leaves the score sound: warnings, and notes on the suite."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import partial
from itertools import chain, islice
from string import ascii_uppercase
from typing import Any

from harness.authoring.damage import spoilt_answers
from harness.authoring.exposure import texts_in
from harness.base.cases import Case
from harness.base.errors import BadInput, Finding
from harness.core.digest import fingerprint
from harness.core.fields import differences, graded_values
from harness.core.places import ABSENT, Criteria
from harness.core.strict_json import as_text, brief, dumps
from harness.core.texts import composed
from harness.core.values import fold
from harness.kinds.lint import is_blank
from harness.statistics.significance import FEWEST_FLIPS, smallest_detectable
from harness.suite.model import Suite

_MOST_LISTED = 50  # findings of one kind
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

note = partial(Finding, severity="note")
warning = partial(Finding, severity="warning")


def capped(findings: Iterator[Finding], what: str, said: partial[Finding]) -> Iterator[Finding]:
    yield from islice(findings, _MOST_LISTED)
    if rest := sum(1 for _ in findings):
        yield said("cases", f"there are {rest:,} more {what}")


def index_of(answer: Any) -> int:
    """Of the choice that it names: by that, by a letter, or by an object that holds a letter."""
    mark = next(iter(answer.values())) if isinstance(answer, dict) else answer
    return mark if isinstance(mark, int) else ascii_uppercase.index(mark)


def prompt_key(suite: Suite, case: Case) -> bytes:
    """Equal for cases that a model cannot tell apart."""
    prompt = suite.config.prompt
    if prompt.fill_instructions or (suite.template is None and not prompt.conversation):
        text = as_text(case.input)
    else:
        text = dumps([message.plain() for message in suite.own_messages(case)])
    offered = case.choices or case.tools
    return fingerprint(composed(dumps([text, offered]) if offered else text))


def case_advice(suite: Suite) -> Iterator[Finding]:
    yield from capped(_odd_cases(suite), "warnings about their text", warning)
    yield from capped(_identical_inputs(suite), "groups of identical inputs", note)
    yield from suite.kind.advice(suite)
    if "expected" not in suite.kind.takes:
        return
    relations = suite.relations
    pairs = [_pair(suite, name, *ids) for name, ids in relations.pairs.items() if len(ids) == 2]
    yield from (finding for finding in pairs if finding.severity == "warning")
    yield from capped((finding for finding in pairs if finding.severity == "note"), "pairs", note)
    yield from _balance(suite)
    yield from _baselines(suite)
    yield from _choices(suite)
    yield from _shots(suite)
    yield _size(len(suite.cases), relations.cluster_count)


def _odd_cases(suite: Suite) -> Iterator[Finding]:
    shots = (("shot", shot) for shot in suite.shots or ())
    for what, case in chain((("case", case) for case in suite.cases), shots):
        where = f"{what} {case.id}"
        if is_blank(case.input):
            yield warning(where, "its input is empty")
        if case.choices and suite.is_published:
            right = case.choices[index_of(case.expected)]
            if case.choices.count(right) > 1 + len(case.accept or ()):
                problem = f"its right choice, {brief(right, 60)}, is there twice, and one counts"
                yield warning(where, problem)
        spoilt = what == "case" and any(spoilt_answers(suite, case))  # `suite_errors` names those
        for field, value in () if spoilt else texts_in([case.input, case.choices, case.expected]):
            for kind, pattern in _ODD_TEXT.items():
                if found := pattern.search(value):
                    yield warning(where, f"{field or 'it'} has {kind}: {brief(found[0])}")
        for problem in suite.kind.oddities(suite, case):
            yield warning(where, problem)


def _identical_inputs(suite: Suite) -> Iterator[Finding]:
    groups = defaultdict(list)
    for case in suite.cases:
        with suppress(BadInput):  # already an error
            groups[prompt_key(suite, case)].append(case.id)
    for ids in groups.values():
        if len(ids) > 1:
            text = f"they have the same input, so intervals count these {len(ids)} as one group"
            yield note(f"cases {brief(ids, 200)}", text)


def _pair(suite: Suite, name: str, first_id: str, second_id: str) -> Finding:
    first, second = suite.cases[first_id], suite.cases[second_id]
    where = f"pair {name}"
    inputs = _changes(first.input, second.input, Criteria())
    inputs = inputs or _changes({"choices": first.choices}, {"choices": second.choices}, Criteria())
    if not inputs:
        return warning(where, "its two cases have the same input, so it contrasts nothing")
    answers = _changes(first.expected, second.expected, suite.grader.criteria)
    return note(where, f"the input changes {inputs}; the answer changes {answers or 'nothing'}")


def _changes(before: Any, after: Any, criteria: Criteria) -> str:
    found = differences(before, after, criteria)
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
        for field, rule, value in graded_values(case.expected, suite.grader.criteria):
            short = not isinstance(value, dict | list) and len(dumps(value)) <= 60
            if short and len(counts[field]) <= _MOST_CLASSES:
                loose = rule.compare == "text" and isinstance(value, str)
                counts[field][dumps(fold(value) if loose else value)] += 1
    for field, counted in counts.items():
        if len(counted) <= min(_MOST_CLASSES, counted.total() / 2):
            spread = ", ".join(f"{count} x {value}" for value, count in counted.most_common())
            what = suite.kind.words.expected or field or "the answer"
            yield note(what, f"the balance is {spread}")


def _baselines(suite: Suite) -> Iterator[Finding]:
    baselines = suite.kind.baselines(suite)
    fields = baselines["fields"] if len(baselines["fields"]) > 1 else {}
    for name, best in [(None, baselines["answer"]), *fields.items()]:
        if best:
            value = brief(best["value"]) if "value" in best else "one fixed value"
            how = suite.kind.words.constant
            text = f"always {how} {value} passes {best['passed']:,} of {best['total']:,}"
            lopsided = name is None and best["passed"] >= max(2, _LOPSIDED * best["total"])
            yield (warning if lopsided else note)(f"baseline of {name or 'the score'}", text)


def _choices(suite: Suite) -> Iterator[Finding]:
    """What a model scores that never reads the question."""
    total, chance, longest = 0, 0.0, 0.0
    for case in suite.cases:
        if case.choices:
            right, most = set(map(index_of, case.right_answers)), max(map(len, case.choices))
            long = {n for n, choice in enumerate(case.choices) if len(choice) == most}
            total += 1
            chance += len(right) / len(case.choices)
            longest += len(right & long) / len(long)
    if total:
        yield note("baseline of the score", f"guessing passes about {chance:,.0f} of {total:,}")
        text = f"always taking the longest choice passes about {longest:,.0f} of {total:,}"
        telling = longest >= max(FEWEST_FLIPS, _LOPSIDED * total)
        yield (warning if telling else note)("baseline of the score", text)


def _shots(suite: Suite) -> Iterator[Finding]:
    """A model copies the pattern of its examples."""
    if not (shots := suite.shots):
        return
    count = suite.settings.shots
    yield note("shots", f"each case is shown {count} of {len(shots):,} worked examples")
    answers = {dumps(shot.expected) for shot in shots}
    alike = len(shots) > 2 and len(answers) == 1
    if alike and any(dumps(case.expected) not in answers for case in suite.cases):
        only = brief(next(iter(shots)).expected, 60)
        yield warning("shots", f"all have the answer {only}, which a model will tend to repeat")


def _size(cases: int, clusters: int) -> Finding:
    where = f"{cases:,} cases in {clusters:,} independent groups"
    smallest = smallest_detectable(clusters, cases)
    if smallest is None:
        return warning(
            where,
            "no difference between two models can be told from chance, "
            f"which takes at least {FEWEST_FLIPS} groups",
        )
    return note(
        where,
        f"the smallest difference between two models that they can detect is "
        f"{100 * smallest:.3g} points: {FEWEST_FLIPS} cases, all flipping one way",
    )
