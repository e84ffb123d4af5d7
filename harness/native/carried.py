"""The libraries in `built/`: the best of each kind that this processor can run, and undamaged."""

import ctypes
import json
import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.base.errors import BadInput
from harness.core.digest import digest_file

FOLDER = Path(__file__).with_name("built")
REINSTALL = (
    "install local-model-harness again with `pip install --force-reinstall`, "
    "or in a clone with `python -m builder engine`"
)

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


class Unusable(BadInput):
    """The engine cannot run any model as it is installed."""


class Library(NamedTuple):
    path: Path
    instructions: str  # the instruction set that it was compiled for
    digest: str


def instruction_sets() -> list[str]:
    """Those that may be used here, the best first."""
    sets, limit = _of_the_processor(), os.environ.get("HARNESS_KERNEL")
    if limit and limit not in sets:
        raise BadInput(f"HARNESS_KERNEL is {limit!r}. Unset it, or use one of {', '.join(sets)}.")
    return sets[sets.index(limit) :] if limit else sets


def kernels() -> Library:
    return _best("portable", instruction_sets())


def llama() -> Library:
    return _best("libllama", _of_the_processor())


def load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise Unusable(f"The engine cannot load {path} ({error}); {REINSTALL}.") from None


def _best(name: str, sets: list[str]) -> Library:
    for instructions in sets:
        if (file := f"{instructions}/{name}{_SUFFIX}") in _digests():
            return Library(_intact(file), instructions, _digests()[file])
    raise Unusable(f"This engine was built for another processor; {REINSTALL}.")


@cache
def _of_the_processor() -> list[str]:
    if (file := f"processor{_SUFFIX}") not in _digests():
        raise Unusable(f"This engine was built for another system; {REINSTALL}.")
    find = load(_intact(file)).instruction_sets
    find.restype = ctypes.c_char_p
    return str(find().decode()).split()


@cache
def _intact(file: str) -> Path:
    """Loading a damaged library would kill the process."""
    path = FOLDER / file
    if not (path.is_file() and digest_file(path) == _digests()[file]):
        raise Unusable(f"The engine's library {path} is missing or damaged; {REINSTALL}.")
    return path


@cache
def _digests() -> dict[str, str]:
    try:
        return dict(json.loads((FOLDER / "libraries.json").read_bytes()))
    except (OSError, ValueError):
        raise Unusable(
            f"This install has no in-process engine; unset HARNESS_BUILD and {REINSTALL}."
        ) from None
