"""Answers that a model gives in free text: worked solutions, formulas and quizzes."""

import re
from statistics import median

from harness.authoring.exposure import occurrences, searchable, spread
from harness.authoring.tables.column import plain_data, text_of
from harness.authoring.tables.form import Form
from harness.authoring.tables.infer import infer_schema, is_number
from harness.authoring.tables.roles import Roles
from harness.core.formulas import looks_like_formula

_SHORT_WORDS = 4
_ECHOED = 0.05  # the share of answers that may stand in their question, as a few do in any quiz
ALONE = "Reply to the message with the answer alone.\n"
_STEPWISE = "Solve the problem step by step. End with a line of the form\n"
_FORMULAS = 0.1  # the share that marks a set of mathematics, where most answers are plain numbers
_MOST = 0.9  # of the solutions must mark their result; `check` lists the others
_BOXED = r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})+)\}"
_MARKED = {
    "what follows ####": r"####[ \t]*(\S.*)",
    "what is in \\boxed{}": _BOXED,
    "what follows 'The answer is'": r"[Tt]he answer is:?[ \t]+(\S.*?)\.?\s*$",
}
# Models put bold type, a currency sign or a unit around a result. A line with more on it, such as
# "1/2" or "12 or 13", is taken whole and is no number.
_NUMBER = (
    r"(?im)answer[*_]*:[\s*_$€£]*"
    r"(-?[\d,]*\.?\d+(?=[^\w\n]*(?: (?!hundred|thousand|\w+illion)[a-z]+[^\w\n]*)?$)|.+)"
)
_TEXT = r"(?im)answer[*_]*:[\s*]*(.*[^\s*.])"


def free_text_form(roles: Roles, said: list[str]) -> Form | None:
    return _worked(roles, said) or _formulas(roles, said) or _short(roles, said)


def final_answers(solutions: list[str]) -> tuple[str, list[str]]:
    """Which of _MARKED finds them, and each one's result; empty where it marks none."""
    for place, pattern in _MARKED.items():
        answers = [(re.findall(pattern, text) or [""])[-1].strip() for text in solutions]
        if sum(map(bool, answers)) >= _MOST * len(answers):
            return place, answers
    return "", []


def _worked(roles: Roles, said: list[str]) -> Form | None:
    """Of worked solutions, only the result is graded."""
    [column, *others] = roles.expected
    place, answers = final_answers([v if isinstance(v, str) else "" for v in column.values])
    if others or roles.accept or not answers:
        return None
    numbers = all(is_number(answer.replace(",", "")) for answer in answers if answer)
    what = f"<the {'number' if numbers else 'answer'} alone>"
    ending, extract = f"Answer: {what}", _NUMBER if numbers else _TEXT
    formulas = _MARKED[place] == _BOXED or _are_formulas(answers)
    compare = "number" if numbers else "formula" if formulas else "text"
    if _MARKED[place] == _BOXED:
        ending, extract = f"\\boxed{{{what}}}", _BOXED
    said.append(
        f"The answer is {place}. The model reasons in free text, and the result on its last "
        f"line is compared as {'text' if compare == 'text' else 'a ' + compare}."
    )
    return Form(
        f"{_STEPWISE}{ending}\n",
        {"expected": column.name, "expected_pattern": _MARKED[place]},
        grading={"extract": extract, "compare": compare},
    )


def _are_formulas(answers: list[str]) -> bool:
    return sum(map(looks_like_formula, answers)) >= _FORMULAS * len(answers)


def _formulas(roles: Roles, said: list[str]) -> Form | None:
    [column, *others] = roles.expected
    if others or column.prefix or column.holds(dict | list):
        return None
    if not _are_formulas(list(map(text_of, column.present))):
        return None
    if infer_schema(column.values)["type"] not in ("string", ["string", "null"]):
        return None
    said.append("The model reasons in free text, and what it boxes is compared as a formula.")
    return Form(
        f"{_STEPWISE}\\boxed{{<the answer alone>}}\n",
        {"expected": column.name},
        grading={"extract": _BOXED, "compare": "formula"},
    )


def _short(roles: Roles, said: list[str]) -> Form | None:
    """A quiz. Held to JSON, a small model copies a word of the question, though it knows better."""
    [column, *others] = roles.expected
    if others or column.prefix or column.is_called("label"):
        return None
    if not roles.accept and infer_schema(column.values) != {"type": "string"}:
        return None
    firsts = [v[0] if v and isinstance(v, list) else v for v in spread(column.values)]
    answers = [searchable(plain_data(value)) for value in firsts]
    asked = map("\n".join, zip(*(each.texts for each in roles.inputs), strict=True))
    # A reply that repeats the input must not pass.
    echoed = sum(any(occurrences(*pair)) for pair in zip(answers, asked, strict=True))
    worded = sum(bool(re.search(r"[^\W\d_]{2}", answer)) for answer in answers)
    short = median(len(answer.split()) for answer in answers) <= _SHORT_WORDS
    if not short or echoed > _ECHOED * len(answers) or worded <= len(answers) / 2:
        return None
    said.append("The reply is free text, and is right if it gives the answer and no other.")
    return Form(ALONE, {"expected": column.name}, grading={"compare": "short_answer"})
