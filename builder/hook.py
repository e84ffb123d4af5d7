"""Hatchling's build hook, which puts the engine into a wheel or beside an editable install.

HARNESS_BUILD chooses what for: a name in `WHEELS`, `none` for no engine, or else this machine.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # Hatchling loads this file alone

from builder import ROOT, BuildError, engine, source, targets


class EngineHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        if not (target := _chosen()):
            return []
        return [*source.TO_DOWNLOAD, *([targets.ZIG] if targets.needs_zig(target) else [])]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (target := _chosen()):
            return
        if version == "editable":
            engine.build(target, ROOT / engine.PLACE)
            return
        self._scratch = tempfile.TemporaryDirectory()  # goes when the build ends
        engine.build(target, Path(self._scratch.name))
        build_data["force_include"][self._scratch.name] = engine.PLACE
        # ctypes needs nothing of Python's ABI, so one wheel serves every Python.
        build_data |= {"pure_python": False, "tag": f"py3-none-{target.tag}"}


def _chosen() -> targets.Target | None:
    name = os.environ.get("HARNESS_BUILD")
    choices = {**targets.WHEELS, "none": None}
    if name and name not in choices:
        raise BuildError(f"HARNESS_BUILD is {name!r}. Unset it, or use {', '.join(choices)}.")
    return choices[name] if name else targets.this_machine()
