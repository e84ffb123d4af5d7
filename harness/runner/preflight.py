"""Before the first case: every prompt fits, and the runtime confirms what it was asked for."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from heapq import nlargest

from harness.base.arguments import as_flags
from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.base.generation import Backend, Preflight, PromptSize, Request, Settings, ShortNumbers
from harness.core.fields import graded_values
from harness.core.strict_json import dumps
from harness.runner.calibration import calibration_warnings
from harness.suite.model import Suite

log = logging.getLogger(__name__)

_MOST_GROUPS = 8
_ANSWERS_MEASURED = 20


@dataclass(frozen=True)
class Need:
    """The context that a case needs: its prompt, and the output cap of each turn."""

    case: str
    prompt: PromptSize
    output: int

    @property
    def tokens(self) -> int:
        return self.prompt.tokens + self.output


def preflight(suite: Suite, backend: Backend, *, aloud: bool = False) -> Preflight:
    """As a run stores it. With `aloud`, the caller also hears its caveats."""
    needs = context_needs(suite, backend)
    if problem := fit_problem(suite, needs, backend):
        raise BadInput(problem)
    first = next(iter(suite.cases))
    steps = range(len(suite.step_schemas))
    samples = [suite.request(first, 0, ["{}"] * step) for step in steps]
    if suite.settings.constrain and suite.config.takes("tools"):  # each list has its own grammar
        offers = {dumps(case.tools): case for case in suite.cases}
        samples += [suite.request(case) for case in offers.values() if case.tools != first.tools]
    confirmed = backend.prepare(samples)
    confirmed = confirmed.but(warnings=confirmed.warnings + calibration_warnings(suite, backend))
    if aloud:
        for warning in confirmed.warnings:
            log.warning(warning)
        if confirmed.unenforced:
            log.warning(f"Checked only after generation: {', '.join(confirmed.unenforced)}.")
    return confirmed.but(warnings=list(map(as_flags, confirmed.warnings)))


def context_needs(suite: Suite, backend: Backend) -> list[Need]:
    """One for each case whose prompt the runtime can size."""
    turns = len(suite.step_schemas)
    output = turns * suite.kind.output_tokens(suite.settings)
    needs = []
    for case in suite.cases:
        # The last turn is the longest. Earlier answers are counted at the cap.
        request = suite.request(case, 0, ["{}"] * (turns - 1))
        try:
            size = backend.measure(request.but(max_tokens=output) if output else request)
        except BadInput as error:
            raise BadInput(f"Case {case.id}: {error}") from error
        if size is not None:
            needs.append(Need(case.id, size, output))
    return needs


def fit_problem(suite: Suite, needs: list[Need], backend: Backend) -> str | None:
    """Why the suite cannot run uncut on this model, and what would; None if it can."""
    context, limit = suite.settings.context, backend.context_limit
    room = min(context, limit or context)
    too_long = [need for need in needs if need.tokens > room]
    lines = []
    if context > room:
        lines.append(
            f"The suite asks for a context of {context} tokens, and "
            f"{backend.identity.model} has {room}."
        )
    if too_long:
        worst = max(too_long, key=lambda need: need.tokens)
        bound = "" if worst.prompt.bound == "exact" else f"{worst.prompt.bound} "
        parts = f"{worst.prompt.tokens} for its prompt and {worst.output} for the answer"
        lines.append(
            f"{len(too_long)} of {len(suite.cases)} cases do not fit in {room} tokens, and a "
            f"prompt is never cut. Case {worst.case} needs a context of {bound}{worst.tokens}: "
            f"{parts if worst.output else 'its prompt and its longest choice'}."
        )
        if limit is None or worst.tokens <= limit:
            lines.append(f"Raise the context: `settings={{'context': {worst.tokens}}}`")
        else:
            if worst.output:
                lines += _what_fits(suite, needs, limit)
            if suite.settings.shots:
                lines.append("Fewer shots may fit: `settings={'shots': N}`")
            lines.append("For the whole suite, use a model with a longer context.")
    elif lines:
        lines.append(f"Lower it: `settings={{'context': {room}}}`")
    lines += filter(None, (cap_problem(suite, backend), _digits_problem(suite, backend)))
    return "\n".join(lines) or None


def _digits_problem(suite: Suite, backend: Backend) -> str | None:
    """Why the runtime's grammar would keep every model from some case's right answer."""
    first = suite.request(next(iter(suite.cases)))
    if first.answer_schema is None or not isinstance(backend, ShortNumbers):
        return None
    listed = dumps(suite.step_schemas)  # a number that an enum has is written as a whole
    for case in suite.cases:
        for _, rule, value in graded_values(case.expected, suite.grader.criteria):
            exact = type(value) is int and not (rule.relative_tolerance or case.accept)
            if exact and abs(value) >= 10**backend.most_digits and str(value) not in listed:
                return (
                    f"Case {case.id} expects {value}, and a server's grammar may end a number "
                    f"after {backend.most_digits} digits. Make that field a string, run the "
                    "weights in process, or use `settings={'constrain': False}`."
                )
    return None


def cap_problem(suite: Suite, backend: Backend) -> str | None:
    """Why no model could write some case's right answer; None if each has room."""
    cap = suite.kind.output_tokens(suite.settings)
    as_published = suite.is_published and "max_tokens" not in suite.selection.settings
    if as_published or suite.quirks.default_cap or not cap:
        return None
    room = cap * len(suite.step_schemas)
    if suite.grading.as_written:  # a cap below the usual one is meant to cut answers short
        room = max(cap, Settings().max_tokens) * len(suite.step_schemas)
    size, case = longest_answer(suite, backend, above=room) or (0, "")
    if size <= room + 1:  # the blank that it was measured after may be a token
        return None
    return (
        f"The expected answer of case {case} has about {size:,} tokens, and max_tokens leaves room "
        f"for {cap:,}. Raise it: `settings={{'max_tokens': {2 * size}}}`"
    )


def longest_answer(suite: Suite, backend: Backend, above: int = 0) -> tuple[int, str] | None:
    """The tokens and the case of the longest answer that a reply must spell out to be right.

    One of no more than `above` bytes is not measured.
    """
    criteria = suite.grader.criteria
    if criteria.score or any(rule.compare in ("ignore", "regex") for rule in criteria.rules):
        return None

    def shortest(case: Case) -> tuple[int, str, str]:
        texts = (suite.kind.answer_text(case.but(expected=right)) for right in case.right_answers)
        return min((len(text.encode()), text, case.id) for text in texts)

    longest = nlargest(_ANSWERS_MEASURED, map(shortest, suite.cases))
    sizes = (
        (_tokens(suite.request(suite.cases[case]), text, backend), case)
        for size, text, case in longest
        if size > above
    )
    return max(sizes, default=None)


def _tokens(request: Request, answer: str, backend: Backend) -> int:
    """A runtime sizes only prompts, so this is how much the answer adds to one."""
    *earlier, last = request.messages
    longer = last.but(content=f"{last.content} {answer}")
    with suppress(BadInput):
        before = backend.measure(request)
        after = backend.measure(request.but(messages=[*earlier, longer]))
        if before and after and before.bound == after.bound == "exact":
            return after.tokens - before.tokens
    return len(answer.split())  # a word is at least one token


def _what_fits(suite: Suite, needs: list[Need], limit: int) -> list[str]:
    """Advice by the first key of `meta`, or else family, that separates fitting cases."""
    turns = len(suite.step_schemas)
    for key in [*next(iter(suite.cases)).meta, "family"]:
        longest: dict[str | None, int] = defaultdict(int)
        for need in needs:
            value = suite.cases[need.case].group(key)
            known = need.prompt.bound != "at least"
            longest[value] = max(longest[value], need.prompt.tokens if known else limit)
        caps = {value: (limit - tokens) // turns for value, tokens in longest.items()}
        fitting = {value: cap for value, cap in caps.items() if value and cap > 0}
        if fitting and 1 < len(longest) <= _MOST_GROUPS:
            return [
                f"The cases with {key}={value} fit, leaving {cap} tokens for an answer: "
                f"`where={ {key: value} }, settings={{'context': {limit}, "
                f"'max_tokens': {min(cap, suite.settings.max_tokens)}}}`"
                for value, cap in fitting.items()
            ]
    return []
