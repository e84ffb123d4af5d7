"""Answers that are worked solutions, of which only the result is graded."""

import re
from dataclasses import dataclass

from harness.authoring.tables.infer import is_number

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


@dataclass(frozen=True)
class Finals:
    place: str  # in words
    pattern: str
    answers: list[str]  # empty where a solution marks none

    @property
    def compare(self) -> str:
        numbers = all(is_number(answer.replace(",", "")) for answer in filter(None, self.answers))
        return "number" if numbers else "text"

    @property
    def extract(self) -> str:
        """What finds the result in a reply that follows the `instructions`."""
        return _BOXED if self.pattern == _BOXED else _NUMBER if self.compare == "number" else _TEXT

    @property
    def instructions(self) -> str:
        what = "number" if self.compare == "number" else "answer"
        ending = f"Answer: <the {what} alone>"
        if self.pattern == _BOXED:
            ending = f"\\boxed{{<the {what} alone>}}"
        return f"Solve the problem step by step. End with a line of the form\n{ending}\n"


def final_answers(solutions: list[str]) -> Finals | None:
    for place, pattern in _MARKED.items():
        answers = [(re.findall(pattern, text) or [""])[-1].strip() for text in solutions]
        if sum(map(bool, answers)) >= _MOST * len(answers):
            return Finals(place, pattern, answers)
    return None
