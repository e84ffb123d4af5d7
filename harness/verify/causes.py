"""Which difference between two installations may explain an answer that did not repeat.

Versions are taken on trust, so they never excuse a difference. They only say where to look.
"""

from collections.abc import Iterator
from enum import Enum

from harness import __version__
from harness.base.generation import Generation, Identity, Request
from harness.core.strict_json import brief
from harness.run.info import RunInfo


class Suspect(Enum):
    """A part of an installation, and what it decides."""

    HARNESS = "the harness", "renders the prompt and runs the model"
    RUNTIME = "the runtime", "tokenizes the prompt and builds the model's graph"
    LLGUIDANCE = "llguidance", "decides which tokens a schema allows"
    CONVERTER = "the harness", "converts and quantizes weights"
    QUANTIZER = "the runtime", "chooses each tensor's type in quantizing"


OF_THE_WEIGHTS = {Suspect.CONVERTER, Suspect.QUANTIZER}


def suspects(request: Request, stored: Generation, fresh: Generation) -> set[Suspect]:
    """The parts that had a say in how these two differ."""
    if stored.prompt_digest != fresh.prompt_digest:
        return {Suspect.HARNESS}
    chose_otherwise = (stored.tokens, stored.margins) != (fresh.tokens, fresh.margins)
    grammar = {Suspect.LLGUIDANCE} if request.answer_schema and chose_otherwise else set()
    return {Suspect.HARNESS, Suspect.RUNTIME} | grammar


def explanations(found: set[Suspect], run: RunInfo, now: Identity) -> Iterator[str]:
    """A line for each of them that has another version here."""
    harness = run.harness, __version__
    runtime = run.identity.runtime_version, now.runtime_version
    versions = {
        Suspect.HARNESS: harness,
        Suspect.RUNTIME: runtime,
        Suspect.LLGUIDANCE: (run.identity.build.get("llguidance"), now.build.get("llguidance")),
        Suspect.CONVERTER: harness,
        Suspect.QUANTIZER: runtime,
    }
    for suspect, (was, here) in versions.items():
        if suspect in found and was != here:
            part, role = suspect.value
            yield f"may explain it: {part}, which {role}, was {brief(was)} and is {brief(here)}"
