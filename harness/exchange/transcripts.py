"""What another tool's file says was asked and answered, whichever tool wrote it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.base import limits
from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.base.files import Encodings, read_text, require_file
from harness.base.generation import Message
from harness.base.plugins import IMPORTERS
from harness.suite.model import Suite


class Foreign(Model, extra="ignore"):
    """The part of another tool's document that is read."""


@dataclass(frozen=True)
class Transcript:
    """One conversation. Unless it failed, its last message is the model's."""

    place: str
    uid: str | None  # the same conversation can be in several files
    model: str | None
    name: str  # it may be a case's id
    repeat: int | None
    messages: list[Message]
    failure: str | None = None  # why it holds no answer
    details: dict[str, Any] = field(default_factory=dict)  # of the last reply, as in a Response
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Log:
    """What an importer found in another tool's file."""

    tool: str
    version: str | None
    transcripts: Iterable[Transcript]
    keeps_tool_calls: bool
    manifest: str | None = None  # the digest, if the file began as one of our exports
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ForeignFile:
    """A file to import, which is parsed once however many importers look at it."""

    path: Path

    @cached_property
    def data(self) -> dict[str, Any]:
        """Its JSON object. Raises BadInput if it is not JSON."""
        value = parse_foreign(
            read_text(self.path, limits.DOCUMENT_BYTES, Encodings().of(self.path)), str(self.path)
        )
        return value if isinstance(value, dict) else {}


def parse_foreign(text: str | bytes, where: str) -> Any:
    """Not strict JSON: Inspect writes NaN for a metric that it cannot compute."""
    try:
        return json.loads(text)
    except RecursionError:
        raise BadInput(f"{where} is nested too deeply.") from None
    except ValueError as error:
        raise BadInput(
            f"{where} is not valid JSON: {error}. Give the file as the other tool wrote it."
        ) from None


def read_log(path: Path, suite: Suite) -> Log:
    """Tell which tool wrote a file, and read it."""
    require_file(path, limits.TABLE_FILE_BYTES)
    file = ForeignFile(path)
    # Ours come last, since they refuse a file that is not JSON.
    for name in (*IMPORTERS.installed(), *IMPORTERS.built_in):
        log: Log | None = IMPORTERS.load(name)(file, suite)
        if log:
            return log
    raise BadInput(
        f"{path} is neither a Kaggle run file (*.run.json) nor an Inspect log (*.eval, *.json). "
        "For plain responses, use `harness grade --responses`."
    )
