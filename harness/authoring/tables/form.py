"""What `init` proposes for the answers of a table."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Form:
    """What the answers decide of a suite. The tables are those of suite.toml."""

    instructions: str | None
    cases: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None  # None is free text
    grading: dict[str, Any] = field(default_factory=dict)
    prompt: dict[str, Any] = field(default_factory=dict)
