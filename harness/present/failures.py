"""A failed case in a few lines: what was asked, what was expected, and what came back."""

from itertools import zip_longest
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.analysis.views import View, output_of
from harness.base.cases import Case
from harness.core.grader import WHOLE_ANSWER
from harness.core.strict_json import dumps
from harness.present import words
from harness.present.cases import difference_text, failed_checks
from harness.present.escape import one_line
from harness.present.excerpts import LINE, fits, input_lines, input_text, shortened
from harness.run.folder import Run

_WIDTH = LINE - 2
_LONGEST_ID = 48
_LONGEST_PATH = 32
_MOST_LINES = 3  # of what went wrong
_CONTEXT = 12  # characters before the first that differs


def failure_lines(run: Run, view: View, *, tight: bool = False) -> list[str]:
    """Its input has two lines, or one if room is `tight`."""
    case = run.suite.cases[view["case"]]
    name = shortened(case.id, _LONGEST_ID)
    asked = [shortened(f"{name}: {input_text(case)}", LINE)] if tight else input_lines(name, case)
    return [*asked, *(f"  {line}" for line in _what_went_wrong(run, case, view))]


def _what_went_wrong(run: Run, case: Case, view: View) -> list[str]:
    reply, answer = output_of(view["turns"][-1]), view.get("answer")
    if view["reason"] or not view["differences"]:
        why = view["reason"] or failed_checks(view, run.suite.config.grading)
        verdict = shortened(": ".join(filter(None, [view["outcome"], why])), _WIDTH)
        got = reply if view["reason"] or answer is None else answer
        return [verdict, *_sides("", dumps(_spelled(run, case, case.expected)), dumps(got))]
    # The rules that a text breaks, or the calls that it lacks, do not show the text.
    of_parts = all(difference["path"] != WHOLE_ANSWER for difference in view["differences"])
    if of_parts and reply and (isinstance(answer, str) or not answer):
        said = shortened(f"reply: {dumps(reply)}", _WIDTH)
        return [*_differences(run, case, view["differences"], _MOST_LINES - 1), said]
    return _differences(run, case, view["differences"], _MOST_LINES)


def _differences(run: Run, case: Case, differences: list[View], most: int) -> list[str]:
    told = [_difference(run, case, difference) for difference in differences[: most + 1]]
    if sum(map(len, told)) <= most:
        return [line for lines in told for line in lines]
    lines, *others = told
    shown = 1
    while others and len(lines) + len(others[0]) < most:
        lines, shown = lines + others.pop(0), shown + 1
    paths = [shortened(difference["path"], _LONGEST_PATH) for difference in differences[shown:]]
    rest = (f"also wrong: {words.some(paths, named)}" for named in (4, 3, 2, 1))
    return [*lines, next(line for line in rest if fits(line, _WIDTH))]


def _difference(run: Run, case: Case, difference: View) -> list[str]:
    path = difference["path"]
    values = {key: _spelled(run, case, v) for key, v in difference.items() if key != "path"}
    label = "" if path == WHOLE_ANSWER else f"{shortened(path, _LONGEST_PATH)}: "
    whole = one_line(difference_text(difference | values).removeprefix(f"{path}: "))
    if fits(label + whole, _WIDTH):
        return [label + whole]
    texts = (dumps(values[key]) if key in values else "nothing" for key in ("expected", "observed"))
    return _sides(label, *texts)


def _sides(label: str, expected: str, got: str) -> list[str]:
    """On one line; or else one above the other, from where they part."""
    if fits(line := one_line(f"{label}expected {expected}, got {got}"), _WIDTH):
        return [line]
    room, sides = _WIDTH - len(f"{label}expected "), [one_line(expected), one_line(got)]
    parting = (n for n, (one, other) in enumerate(zip_longest(*sides)) if one != other)
    alike = next(parting, 0) - _CONTEXT
    if alike > 0 and not all(fits(side, room) for side in sides):
        sides = [f"...{side[alike:]}" for side in sides]
    starts = f"{label}expected ", "got ".rjust(_WIDTH - room)
    return [shortened(a + shortened(b, room), _WIDTH) for a, b in zip(starts, sides, strict=True)]


def _spelled(run: Run, case: Case, value: Any) -> Any:
    """A letter comes with its choice, which the input does not show."""
    options = dict(zip(LETTERS, case.choices or (), strict=False))
    if isinstance(value, str):
        return value if options.get(value, value) == value else f"{value}. {options[value]}"
    return run.suite.kind.spelled(case, value)
