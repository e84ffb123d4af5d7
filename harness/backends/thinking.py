"""Apply the thinking settings through a Jinja chat template, in process and on llama-server.

With thinking on, a prompt ends inside an open thought. With it off, a prompt ends after a closed
one, or else a probe shows that the model opens none.
"""

import re
from collections.abc import Callable
from typing import Any

from harness.base.errors import BadInput
from harness.base.generation import Generation, Request
from harness.base.thoughts import HARMONY, SEED, THINK, has_thought, marks_of

Render = Callable[[dict[str, Any]], str]  # one conversation, under these variables

TURN_ON = "Use `settings={'thinking': True}`, with a max_tokens that leaves room for it."
_PROBE_TOKENS = 8
_OWN_SWITCH = re.compile(r"(?<![\w.])thinking is (not )?defined")  # as DeepSeek V3.1 publishes it


class Thinking:
    def __init__(self, template: str, name: str) -> None:
        self.marks, self._template, self._name = marks_of(template), template, name

    def variables(self, request: Request) -> dict[str, Any]:
        """Only those that this family reads: another template may have its own use for a name."""
        names = ["enable_thinking", *([self.marks.switch] if self.marks else [])]
        names += ["thinking"] if _OWN_SWITCH.search(self._template) else []
        found: dict[str, Any] = dict.fromkeys(names, request.thinking)
        if self.marks is SEED and (request.thinking_budget or not request.thinking):
            found["thinking_budget"] = request.thinking_budget or 0
        if request.reasoning_effort:
            found["reasoning_effort"] = request.reasoning_effort
        return found

    def applied(self, rendered: str, request: Request) -> str:
        """`rendered`, continued to where the model takes over."""
        marks, end = self.marks, rendered.rstrip()
        opened = marks is not None and end.endswith(marks.opens)
        closed = marks is not None and marks is not HARMONY and end.endswith(marks.closes)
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
        if opened or marks is HARMONY:
            raise BadInput(
                f"{self._name} always thinks, so thinking = false cannot be applied. {TURN_ON}"
            )
        return rendered + marks.lead if marks and closed and not request.tools else rendered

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


def require_effort(sample: Request, render: Callable[[Request], str], name: str) -> None:
    if not sample.reasoning_effort:
        return
    if render(sample.but(reasoning_effort="low")) == render(sample.but(reasoning_effort="high")):
        raise BadInput(
            f"{name} cannot apply reasoning_effort, since its chat template ignores it. Leave it "
            "out with `settings={'reasoning_effort': None}`. In process and on llama-server, "
            "thinking_budget limits any model's thinking."
        )
