"""Which difference between two installations may explain an answer that did not repeat.

Versions are taken on trust, so they never excuse a difference. They only say where to look.
"""

from collections.abc import Iterator
from enum import Enum

from harness import __version__
from harness.base.generation import Generation, Identity, Request
from harness.core.strict_json import brief
from harness.run.info import RunInfo


class Cause(Enum):
    """A part of an installation, and what it decides."""

    HARNESS = "the harness", "renders the prompt and runs the model"
    RUNTIME = "the runtime", "tokenizes the prompt and builds the model's graph"
    LLGUIDANCE = "llguidance", "decides which tokens a schema allows"
    CONVERTER = "the harness", "converts and quantizes weights"
    QUANTIZER = "the runtime", "chooses each tensor's type in quantizing"


OF_THE_WEIGHTS = {Cause.CONVERTER, Cause.QUANTIZER}


def causes(request: Request, stored: Generation, fresh: Generation) -> set[Cause]:
    """The parts that had a say in how these two differ."""
    if stored.prompt_digest != fresh.prompt_digest:
        return {Cause.HARNESS}
    chose_otherwise = (stored.tokens, stored.margins) != (fresh.tokens, fresh.margins)
    held = request.answer_schema or request.constrain_calls
    grammar = {Cause.LLGUIDANCE} if held and chose_otherwise else set()
    return {Cause.HARNESS, Cause.RUNTIME} | grammar


def explanations(found: set[Cause], run: RunInfo, now: Identity) -> Iterator[str]:
    """A line for each of them that has another version here."""
    was, here = _versions(run.harness, run.identity), _versions(__version__, now)
    for cause in Cause:
        part, role = cause.value
        if cause in found and was[part] != here[part]:
            change = f"was {brief(was[part])} and is {brief(here[part])}"
            yield f"may explain it: {part}, which {role}, {change}"


def _versions(harness: str, of: Identity) -> dict[str, str | None]:
    grammar = of.build.get("llguidance")
    return {"the harness": harness, "the runtime": of.runtime_version, "llguidance": grammar}
