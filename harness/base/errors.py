"""The errors a user can meet. Each is a sentence with the place, the cause and the next step."""

import importlib
import tempfile
from dataclasses import dataclass
from types import ModuleType
from typing import Literal, Self


class HarnessError(Exception):
    """Base of every expected failure; the command line prints it and exits with its status."""

    exit_status = 2

    @classmethod
    def over(cls, findings: "list[Finding]", what: str, advice: str = "", most: int = 20) -> Self:
        more = [f"and {len(findings) - most} more"] if len(findings) > most else []
        listed = "".join(f"\n  {line}" for line in (*findings[:most], *more))
        return cls(f"{what}:{listed}\n{advice}".rstrip())


class BadInput(HarnessError):
    """A file, option, setting or model name that cannot be used as given."""


class NewerFormat(BadInput):
    """A document from a later release. It is not damaged, so it is refused and not a finding."""


class Mismatch(HarnessError):
    """Something differs from what was frozen or recorded."""

    exit_status = 1


class InfrastructureError(HarnessError):
    """The runtime, network or disk failed. It stops a run and is never graded."""

    exit_status = 3


@dataclass(frozen=True)
class Finding:
    """One thing that `check` or `verify` found wrong."""

    where: str
    problem: str
    expected: str | None = None
    observed: str | None = None
    severity: Literal["error", "warning", "note"] = "error"

    def __str__(self) -> str:
        values = [
            f"{name} {value}"
            for name, value in (("expected", self.expected), ("observed", self.observed))
            if value is not None
        ]
        return f"{self.where}: {self.problem}" + (f" ({'; '.join(values)})" if values else "")


def sentence_of(error: BaseException) -> str:
    """What went wrong, without the number that Python puts before the system's own words."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    # Every file that the harness writes is named, so one with no name is a temporary one.
    return f"{error.filename or tempfile.gettempdir()}: {error.strerror}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the optional dependencies that it needs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise BadInput(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f'Run: pip install "local-model-harness[{extra}]"'
        ) from error
