"""Apply the thinking settings through a Jinja chat template, in process and on llama-server.

With thinking on, a prompt ends inside an open thought. With it off, a prompt ends after a closed
one, or else a probe shows that the model opens none.
"""

import re
from collections.abc import Callable
from typing import Any

from harness.base.errors import BadInput
from harness.base.generation import Generation, Request
from harness.base.thoughts import SEED, THINK, Marks, has_thought, marks_of

Render = Callable[[dict[str, Any]], str]  # one conversation, under these variables

TURN_ON = "Use `settings={'thinking': True}`, with a max_tokens that leaves room for it."
_SCORE_BARE = "Choices are scored with no thought before them, so use `settings={'chat': False}`."
_PROBE_TOKENS = 8
# A mark of no known family that can only open a thought.
_OPEN_THOUGHT = re.compile(
    r"(?i)<(?![^<>]*(/|end|stop|close|no))[^<>\s]*(think|thought|reason)[^<>\s]*>$"
)
_OWN_SWITCH = re.compile(r"(?<![\w.])thinking is (not )?defined")  # as DeepSeek V3.1 publishes it


class Thinking:
    def __init__(self, template: str, name: str) -> None:
        self.marks, self._template, self._name = marks_of(template), template, name

    def variables(self, request: Request) -> dict[str, Any]:
        """Only those that this family reads: another template may have its own use for a name."""
        found: dict[str, Any] = {"enable_thinking": request.thinking}
        if _OWN_SWITCH.search(self._template):
            found["thinking"] = request.thinking
        if self.marks:
            found[self.marks.switch] = self.marks.positions[request.thinking]
        if self.marks is SEED and (request.thinking_budget or not request.thinking):
            found["thinking_budget"] = request.thinking_budget or 0
        if request.reasoning_effort:
            found["reasoning_effort"] = request.reasoning_effort
        return found

    def applied(self, rendered: str, request: Request) -> str:
        """`rendered`, continued to where the model takes over."""
        marks, end = self.marks, rendered.rstrip()
        opened = marks is not None and end.endswith(marks.opens)
        closed = marks is not None and _is_closed(end, marks)
        if not opened and (unknown := _OPEN_THOUGHT.search(end[-100:])):
            advice = "`settings={'chat': False}`, or a server that knows this model"
            if request.reasoning_effort:
                advice = "`settings={'reasoning_effort': None}`"
            raise BadInput(
                f"The chat template of {self._name} opens a thought with {unknown[0]}, and harness "
                f"does not know how that ends. Use {advice}."
            )
        if marks and not end.endswith(marks.header):
            rendered += marks.header
        if request.thinking:
            if marks is None or closed:
                has = "closes the thought at once" if closed else "has no section for a thought"
                raise BadInput(
                    f"thinking = true cannot be applied: the chat template of {self._name} {has}. "
                    "Use `settings={'thinking': False}`, or a thinking model."
                )
            return rendered if opened else rendered + marks.opens
        if opened and "/no_think" in self._template:  # Nemotron Nano v2's own way to close it
            return end + THINK.closes
        if opened or (marks and marks.always):
            raise BadInput(
                f"{self._name} always thinks, so thinking = false cannot be applied. "
                + (TURN_ON if request.method == "generate" else _SCORE_BARE)
            )
        if marks is None or request.tools:  # what leads to an answer would rule out a call
            return rendered
        return rendered + (marks.direct or (marks.lead if closed else ""))

    def stops(self, request: Request) -> list[str]:
        """The texts that end an answer, and are no part of it."""
        trail = [self.marks.trail] if self.marks and self.marks.trail else []
        return [*(request.stop or ()), *trail]

    def confirm(
        self, sample: Request, render: Render, answer: Callable[[Request], Generation]
    ) -> None:
        """Refuse what the template ignores. Where it settles nothing, see what the model does."""
        require_effort(sample, lambda request: render(self.variables(request)), self._name)
        rendered, marks = render(self.variables(sample)), self.marks
        if marks is None or rendered.rstrip().endswith((marks.opens, marks.closes)):
            return
        if not sample.thinking and marks.lead:
            answer_begun = (marks.lead, marks.direct or marks.lead)
            if self.applied(rendered, sample).endswith(answer_begun):
                return
        off = dict.fromkeys(("thinking_budget", "reasoning_effort", "stop", "answer_schema"))
        probe = sample.but(thinking=False, temperature=0.0, constrain_calls=False, **off)
        # Many templates mention <think> only to strip it from earlier turns.
        if sample.thinking and (marks is not THINK or render(self.variables(probe)) != rendered):
            return
        thinks = has_thought(answer(probe.but(max_tokens=min(_PROBE_TOKENS, sample.max_tokens))))
        if thinks and not sample.thinking:
            raise BadInput(
                f"thinking = false cannot be applied: {self._name} opens a thought all the same. "
                f"{TURN_ON}"
            )
        if sample.thinking and not thinks:
            raise BadInput(
                f"thinking = true cannot be applied: {self._name} has no switch for it, and opens "
                "no thought by itself. Use `settings={'thinking': False}`, or a thinking model."
            )


def _is_closed(prompt: str, marks: Marks) -> bool:
    if marks.header:  # its closing mark ends every message
        return prompt.removesuffix(marks.header).endswith(marks.opens + marks.closes)
    return not marks.always and prompt.endswith(marks.closes)


def require_effort(sample: Request, render: Callable[[Request], str], name: str) -> None:
    if not sample.reasoning_effort:
        return
    if render(sample.but(reasoning_effort="low")) == render(sample.but(reasoning_effort="high")):
        raise BadInput(
            f"{name} cannot apply reasoning_effort, since its chat template ignores it. Leave it "
            "out with `settings={'reasoning_effort': None}`. In process and on llama-server, "
            "thinking_budget limits any model's thinking."
        )
