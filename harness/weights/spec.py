"""A model's name as a user spells it, taken apart once."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from harness.base.errors import BadInput
from harness.base.plugins import BACKENDS
from harness.weights.levels import CALIBRATED, IGNORE_A_MATRIX, NEED_A_MATRIX

_LEVELLED = {"hf": re.compile(r"([^:]+):(.*)"), None: re.compile(r"(?i)(.+):(\w+(?:\+imatrix)?)")}


@dataclass(frozen=True)
class ModelSpec:
    """A model's name, in its parts."""

    scheme: str | None  # None: a file or a folder
    name: str  # a repository, a path, or what a server or Ollama's store calls it
    level: str = ""  # the quantization that is asked of a repository, file or folder
    commit: str | None = None  # of a repository, as an earlier run recorded it; no part of the name
    digest: str | None = None  # of the weights that a replay seeks
    function: Callable[..., Any] | None = None  # if it was given itself, and not by its name
    imatrix: Path | None = None  # an importance matrix or a calibration text, if `is_calibrated`

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        inner = function.func if isinstance(function, partial) else function
        named = inner if hasattr(inner, "__qualname__") else type(inner)
        name = f"{named.__module__}:{named.__qualname__.rpartition('<locals>.')[2]}"
        return cls("python", name, function=function)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Any text is a name. Whoever opens it says whether there is such a model."""
        prefix, colon, rest = text.partition(":")
        scheme, name = (prefix, rest) if colon and prefix in BACKENDS else (None, text)
        split = _LEVELLED[scheme].fullmatch(name) if scheme in _LEVELLED else None
        if not split or (scheme is None and os.path.exists(os.path.expanduser(name))):
            return cls(scheme, name)
        return cls(scheme, split[1], split[2])

    def __str__(self) -> str:
        return (
            (f"{self.scheme}:" if self.scheme else "")
            + self.name
            + (self.level and f":{self.level}")
        )

    @property
    def shown(self) -> str:
        """Without its folder, which a published run must not reveal."""
        return str(self if self.scheme else replace(self, name=Path(self.name).name or "."))

    @property
    def is_served(self) -> bool:
        """Whether another runtime than the engine in this process has it."""
        return self.scheme not in (None, "hf", "ollama-store")

    @property
    def is_source(self) -> bool:
        """Whether other levels can be made of it here."""
        return self.scheme in _LEVELLED

    @property
    def is_calibrated(self) -> bool:
        """Whether its level is to be made with an importance matrix."""
        return self.level.lower().endswith(CALIBRATED)

    @property
    def bare_level(self) -> str:
        return self.level.upper().removesuffix(CALIBRATED.upper())


def with_imatrix(specs: Sequence[ModelSpec], given: str | Path | None) -> list[ModelSpec]:
    """It goes to every level that can use it. If some ask for it, to those that ask or must."""
    if given is None:
        return list(specs)
    some_ask = any(spec.is_calibrated for spec in specs)

    def takes(spec: ModelSpec) -> bool:
        if spec.is_calibrated or spec.bare_level in NEED_A_MATRIX:
            return True
        return not some_ask and spec.bare_level not in ("", *IGNORE_A_MATRIX)

    if not any(map(takes, specs)):
        raise BadInput(
            "`imatrix=` is for levels below Q8_0 that are quantized here, and none is named. "
            "Name one, as in model-f16.gguf:Q4_K_M, or leave `imatrix=` out."
        )
    file = Path(given).expanduser().absolute()
    if not file.is_file():
        raise BadInput(f"{given} is missing or is not a file. `imatrix=` takes a matrix or a text.")
    return [
        replace(spec, level=spec.bare_level + CALIBRATED, imatrix=file) if takes(spec) else spec
        for spec in specs
    ]
