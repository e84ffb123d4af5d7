"""What `show` prints: a run's failures, or one case beside the other half of its pair."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from harness.analysis.views import View, failed_cases, output_of
from harness.core.fields import differences
from harness.core.grader import WHOLE_ANSWER
from harness.core.places import ABSENT, Criteria
from harness.core.strict_json import brief, dumps
from harness.core.values import exact_key
from harness.present import words
from harness.present.blocks import Block, Heading, Items, Note, Table, Verbatim
from harness.present.excerpts import input_lines
from harness.present.next_steps import show_one
from harness.present.single import run_heading, unscored
from harness.run.folder import Run, model_name
from harness.suite.criteria import Grading

_MOST_DIFFERENCES = 4  # of each failure in a list; the case's own page has them all
_MOST_WORDS = 2000  # comparing two texts takes quadratic time
_CELL = 200
_FIELD_CELL = 28  # two of these and a name fit on a line


def failure_blocks(run: Run, views: dict[str, list[View]], left_out: int) -> Iterator[Block]:
    yield run_heading(run)
    if not run.has_figures:
        yield unscored(run)
        if unanswered := run.unanswered:
            yield Items("Not answered", [words.some(unanswered, 20)])
        return
    failed = len(failed_cases(run))
    how = " in at least one repeat" if run.totals.repeats > 1 else ""
    if run.rate is None:
        measured = f"{run.suite.kind.words.case.capitalize()}s are measured"
        yield Note(f"{measured}, so none passes or fails. `everything=True` lists their figures.")
    else:
        yield Note(f"{failed:,} of {words.count(len(run.graded), 'case')} failed{how}.")
    for case, records in views.items():
        view = next((view for view in records if view["outcome"] != "correct"), records[0])
        title = f"{case}: {_verdict(view)}"
        if run.totals.repeats > 1:
            title += f"; correct in {run.passed(case)} of {run.totals.repeats} repeats"
        lines = input_lines("input", asked := run.suite.cases[case])
        if view["outcome"] not in ("correct", "measured") and not view["differences"]:
            lines.append(f"expected: {brief(run.suite.kind.spelled(asked, asked.expected), 110)}")
        yield Items(title, [*lines, *_explain(view, run.suite.config.grading, _MOST_DIFFERENCES)])
    if left_out:
        yield Note(f"And {left_out:,} more. `everything=True` lists every case.")
    if views:
        yield show_one(run, next(iter(views)))


def case_blocks(run: Run, view: View) -> Iterator[Block]:
    case, grading = view["case"], run.suite.config.grading
    steps = run.suite.config.prompt.steps
    facts = {key: case[key] for key in ("pair", "family") if key in case} | case.get("meta", {})
    about = [f"{key} {v if isinstance(v, str) else brief(v, 40)}" for key, v in facts.items()]
    yield Heading(f"{case['id']}: {model_name(run)}", ", ".join([run.info.suite, *about]))
    if not run.has_figures:
        yield unscored(run)
    generated = not any(
        turn.choices for record in islice(run.records(), 1) for turn in record.generations
    )
    if case.get("tools"):
        yield Verbatim("Tools", "\n".join(map(dumps, case["tools"])))
    for message in view["messages"]:
        calls = [dumps(call) for call in message.get("tool_calls", ())]
        text = "\n".join(filter(None, [message["content"], *calls]))
        yield Verbatim(f"Prompt: {message['role']}", text)
    if not view["records"]:
        yield Note("This case was not answered.")
    for record in view["records"]:
        suffix = f", repeat {record['repeat']}" if run.totals.repeats > 1 else ""
        for step, turn in enumerate(record["turns"] if generated else ()):
            if 0 < step < len(steps):
                yield Verbatim("Prompt: user", steps[step].prompt)
            if "thinking" in turn:
                yield Verbatim(f"Thinking{suffix}", turn["thinking"])
            yield Verbatim(f"Raw output{suffix}", output_of(turn))
        yield Items(f"Outcome{suffix}: {_verdict(record)}", list(_explain(record, grading, 100)))
        if "tools" in case:
            rows = [[name, "right" if ok else "WRONG"] for name, ok in record["checks"].items()]
            yield Table("", ["Check", ""], rows, "lr")
        elif generated:
            yield _fields(case, record)
        elif record.get("choices"):
            yield _choices(record["choices"])
        if record["measures"]:
            rows = [[name, words.number(value)] for name, value in record["measures"].items()]
            yield Table("", ["Measure", ""], rows)
    if any(len(dumps(value)) > _FIELD_CELL for value in _by_field(case["expected"]).values()):
        yield Verbatim("Expected, in full", dumps(case["expected"]))
    if case.get("accept"):
        yield Items("Also accepted", [brief(answer, _CELL) for answer in case["accept"]])
    if "rationale" in case:
        yield Note(case["rationale"], "Rationale:")
    for other in view["others"]:
        yield from _beside(view, other)


def _verdict(view: View) -> str:
    labels = f" ({', '.join(view['labels'])})" if view["labels"] else ""
    return f"{view['outcome'] or 'not graded'}{labels}"


def _explain(view: View, grading: Grading, most: int) -> Iterator[str]:
    if view["reason"]:
        yield f"{view['reason']}: {brief(output_of(view['turns'][-1]), 110)}"
        return
    if view["outcome"] == "measured":
        yield ", ".join(f"{name} {words.number(n)}" for name, n in view["measures"].items())
    if view.get("choices"):
        for mark in ("expected", "chosen") if view["differences"] else ():
            for choice in (choice for choice in view["choices"] if choice[mark]):
                yield f"{mark} {brief(choice['text'], 100)}, with {words.percent(choice['share'])}"
        return
    if failed := failed_checks(view, grading):
        yield failed
    yield from map(difference_text, view["differences"][:most])
    if len(view["differences"]) > most:
        yield f"and {words.count(len(view['differences']) - most, 'more difference')}"


def failed_checks(view: View, grading: Grading) -> str:
    """Those of the suite's own code, which no difference explains."""
    failed = [name for name in grading.checks if view["checks"].get(name) is False]
    return f"failed checks: {', '.join(failed)}" if failed else ""


def difference_text(difference: View) -> str:
    expected, observed = (difference.get(side, ABSENT) for side in ("expected", "observed"))
    if isinstance(expected, list) and isinstance(observed, list) and len(expected + observed) > 4:
        lacks = {"missing": _without(expected, observed), "extra": _without(observed, expected)}
        if told := [f"{kind} {words.some(items, 3)}" for kind, items in lacks.items() if items]:
            return f"{difference['path']}: {'; '.join(told)}"
    return f"{difference['path']}: expected {_value(expected, 100)}, got {_value(observed, 100)}"


def _without(items: list[Any], others: list[Any]) -> list[str]:
    present = set(map(exact_key, others))
    return list(dict.fromkeys(brief(i, 40) for i in items if exact_key(i) not in present))


def _value(value: Any, width: int = _CELL) -> str:
    return "nothing" if value is ABSENT else brief(value, width)


def _by_field(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is ABSENT else {WHOLE_ANSWER: value}


def _choices(choices: list[View]) -> Table:
    rows = [
        [
            str(index),
            choice["text"][:_CELL],
            f"{choice['logprob']:.3f}",
            str(choice["tokens"]),
            words.percent(choice["share"]),
            ", ".join(mark for mark in ("chosen", "expected") if choice[mark]),
        ]
        for index, choice in enumerate(choices)
    ]
    return Table("", ["", "Choice", "Log-probability", "Tokens", "Share", ""], rows, "rlrrrl")


def _fields(case: View, record: View) -> Table:
    expected, answer = _by_field(case["expected"]), _by_field(record.get("answer", ABSENT))
    marks = {True: "right", False: "WRONG", None: ""}
    rows = [
        [
            name,
            _value(expected.get(name, ABSENT), _FIELD_CELL),
            _value(answer.get(name, ABSENT), _FIELD_CELL),
            marks[record["checks"].get(name)],
        ]
        for name in expected | answer
    ]
    return Table("", ["Field", "Expected", "Answer", ""], rows, "lllr")


def _beside(view: View, other: View) -> Iterator[Block]:
    cases = view["case"], other["case"]
    yield Heading(f"The other half of the pair: {cases[1]['id']}")
    rows = list(islice(_input_changes(cases[0]["input"], cases[1]["input"]), 20))
    firsts: list[View] = [half["records"][0] if half["records"] else {} for half in (view, other)]
    sides = {
        "expected": [_by_field(case["expected"]) for case in cases],
        "answered": [_by_field(first.get("answer", ABSENT)) for first in firsts],
    }
    for name in sides["expected"][0] | sides["expected"][1]:
        cells = {s: [_value(v.get(name, ABSENT)) for v in values] for s, values in sides.items()}
        if len({*cells["expected"], *cells["answered"]}) > 1:
            rows += [[f"{side} {name}", *values] for side, values in cells.items()]
    rows.append(["outcome", *(_verdict(first) if first else "not answered" for first in firsts)])
    yield Table("", ["What differs", *(case["id"] for case in cases)], rows, "lll")
    if firsts[1] and "choices" not in firsts[1]:
        yield Verbatim("Its raw output", output_of(firsts[1]["turns"][-1]))


def _input_changes(one: Any, other: Any) -> Iterator[list[str]]:
    for change in differences(one, other, Criteria()):
        name = f"input {change.path}".strip()
        sides = change.values
        if all(isinstance(side, str) for side in sides) and max(map(len, sides)) > 40:
            left, right = (side.split(" ") for side in sides)
            if max(len(left), len(right)) <= _MOST_WORDS:
                for group in SequenceMatcher(None, left, right).get_grouped_opcodes(2):
                    first, last = group[0], group[-1]
                    parts = left[first[1] : last[2]], right[first[3] : last[4]]
                    yield [name, *(_value(" ".join(part)) for part in parts)]
                continue
        yield [name, *map(_value, sides)]
