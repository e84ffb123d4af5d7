"""The grader of replies that have no one right text, and must follow a case's instructions."""

from collections.abc import Sequence
from typing import Any

from harness.core.grader import DECIMALS, G, Grader, Question
from harness.core.instructions import BY_LANGUAGE, INSTRUCTIONS
from harness.core.languages import Detector, languages_of
from harness.core.prose import settled_form
from harness.core.replies import Reply, Unparsed, parse_text_answer
from harness.core.strict_json import JsonObject


def short_name(instruction: JsonObject) -> str:
    """Without the group that IFEval puts it in."""
    return str(instruction["name"]).partition(":")[2]


def follows(text: str, instruction: JsonObject, detect: Detector = languages_of) -> bool:
    check, arguments = INSTRUCTIONS[instruction["name"]], instruction["arguments"]
    if check in BY_LANGUAGE:
        arguments = arguments | {"detect": detect}
    return bool(text.strip()) and check(settled_form(text), **arguments)


def follows_loosely(text: str, instruction: JsonObject, detect: Detector = languages_of) -> bool:
    """Also without its first line, its last or both, and each of those without its `*`."""
    lines = text.split("\n")
    cut = ["\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1])]
    readings = (each for whole in (text, *cut) for each in (whole, whole.replace("*", "")))
    return any(follows(reading, instruction, detect) for reading in dict.fromkeys(readings))


class InstructionsGrader(Grader[G]):
    """A case expects a list of instructions, each with a `name` and `arguments`."""

    CHECKS = ("prompt_strict", "prompt_loose")
    RATIOS = (
        ("instruction_strict", "followed_strict", "instructions"),
        ("instruction_loose", "followed_loose", "instructions"),
    )

    def answer(self, case: Question, replies: Sequence[Reply]) -> Any:
        """With the blanks around it, which count for its lines, but not those after a thought."""
        reply = self.last_reply(case, replies)
        read = parse_text_answer(reply, self.criteria, first_group_only=False)
        if isinstance(read, Unparsed) or self.criteria.extract or reply.thinking:
            return read
        return reply.text

    def grade_answer(self, case: Question, answer: Any, replies: Sequence[Reply] = ()) -> G:
        broken = [each for each in case.expected if not follows(answer, each, self.detect)]
        loosely = [each for each in broken if not follows_loosely(answer, each, self.detect)]
        checks = {"prompt_strict": not broken, "prompt_loose": not loosely}
        added = self.assess(case, answer, checks)
        checks |= added.get("checks", {})
        correct = self._passes(checks) if self.criteria.score else not broken
        measures = {name: round(n, DECIMALS) for name, n in added.get("measures", {}).items()}
        return self.new_grade(
            outcome="correct" if correct else "wrong",
            checks=checks,
            labels=sorted({*added.get("labels", ()), *map(short_name, broken)}),
            measures=measures | _followed(case.expected, broken, loosely),
        )

    def grade_unparsed(self, case: Question, why: Unparsed, replies: Sequence[Reply] = ()) -> G:
        """It follows none of its instructions, and they all count."""
        return self.new_grade(
            outcome=why.outcome,
            checks=dict.fromkeys([*self.CHECKS, *self.criteria.checks], False),
            labels=[why.label],
            measures=_followed(case.expected, case.expected, case.expected),
            reason=why.reason,
        )


def _followed(asked: list[Any], broken: list[Any], loosely: list[Any]) -> dict[str, int]:
    return {
        "instructions": len(asked),
        "followed_strict": len(asked) - len(broken),
        "followed_loose": len(asked) - len(loosely),
    }
