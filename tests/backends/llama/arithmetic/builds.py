"""The portable kernels as other compilers build them, for this processor and an emulated one."""

import platform
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from builder import engine, recipes, source
from builder.compiling import Workshop
from builder.targets import INSTRUCTION_SETS, this_machine
from harness.native import carried
from tests.support.runtimes import missing

NATIVE = carried.instruction_sets()[::-1]  # those that this processor can run, the best one last


class Build(NamedTuple):
    kernel: str
    compiler: tuple[str, ...]
    runner: tuple[str, ...] = ()

    def __str__(self):
        return "-".join([Path(self.compiler[0]).name, self.kernel, *self.runner[:1]])


GCC_NEON = Build("neon", ("aarch64-linux-gnu-gcc",), ("qemu-aarch64",))
CLANG_NEON = Build("neon", ("clang", "--target=aarch64-linux-gnu"), ("qemu-aarch64",))


def other_builds():
    """Beside those that the engine has loaded, and the wheels'."""
    flags = INSTRUCTION_SETS["x86_64"] | {"plain": ["-DPLAIN"]}
    builds = [Build(name, ("clang", *flags.get(name, []))) for name in NATIVE]
    if platform.system() == "Linux" and platform.machine() == "x86_64":
        builds += [Build("plain", ("gcc", "-DPLAIN")), GCC_NEON, CLANG_NEON]
    return builds


def ggml_headers():
    return source.fetch(engine.work_folder()) / source.LLAMA / "ggml/include"


def miscompiled(folder, macro):
    """The file of the plain kernels, with `macro` in force after its headers."""
    header = folder / "fault.h"
    weights = (recipes.KERNELS / "weights.h").as_posix()
    header.write_text(f'#include "{weights}"\n{macro}\n', "utf-8")
    library = recipes.portable(source.fetch(engine.work_folder()), this_machine(), "plain")
    units = tuple(replace(unit, files=(header, *unit.files)) for unit in library.units)
    workshop = Workshop(this_machine(), engine.work_folder())
    (made,) = workshop.make([replace(library, units=units)]).values()
    return made


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")
