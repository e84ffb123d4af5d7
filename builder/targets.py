"""The systems that get a wheel, their instruction sets, and the compiler for each."""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from builder import ROOT, BuildError

ZIG = "ziglang==0.17.1"  # Clang, with the C and C++ libraries of every system

_AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mbmi2", "-mpopcnt"]
_AVX512 = [*_AVX2, "-mavx512f", "-mavx512cd", "-mavx512vl", "-mavx512dq", "-mavx512bw"]
_AVX512 += ["-mprefer-vector-width=512"]
# harness/native/processor.c says which of them a processor has.
INSTRUCTION_SETS: dict[str, dict[str, list[str]]] = {
    "x86_64": {
        "avx512-vnni": [*_AVX512, "-mavx512vnni"],
        "avx512": _AVX512,
        "avx2-vnni": [*_AVX2, "-mavxvnni"],
        "avx2": _AVX2,
        "plain": [],
    },
    "aarch64": {"neon": [], "plain": []},
}
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


@dataclass(frozen=True)
class Target:
    system: str  # as sys.platform has it
    machine: str
    tag: str  # of the wheel
    zig: str | None  # its name for the target; None is this machine

    @property
    def suffix(self) -> str:
        return {"win32": ".dll", "darwin": ".dylib"}.get(self.system, ".so")

    @property
    def instruction_sets(self) -> dict[str, list[str]]:
        return INSTRUCTION_SETS.get(self.machine, {"plain": []})


WHEELS = {
    "linux-x86_64": Target("linux", "x86_64", "manylinux_2_28_x86_64", "x86_64-linux-gnu.2.28"),
    "linux-aarch64": Target("linux", "aarch64", "manylinux_2_28_aarch64", "aarch64-linux-gnu.2.28"),
    "windows-x86_64": Target("win32", "x86_64", "win_amd64", "x86_64-windows-gnu"),
    "macos-aarch64": Target("darwin", "aarch64", "macosx_13_0_arm64", "aarch64-macos.13.0"),
}


def this_machine() -> Target:
    tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    # Python for x64 also runs on Windows for ARM, and loads only libraries like itself.
    machine = tag.removeprefix("win_") if sys.platform == "win32" else platform.machine()
    return Target(sys.platform, _MACHINES.get(machine, machine), tag, None)


def wheel_for_this_machine() -> str:
    here = this_machine()
    for name, target in WHEELS.items():
        if (target.system, target.machine) == (here.system, here.machine):
            return name
    raise BuildError(f"No wheel is released for {here.tag}. `pip wheel .` builds one for it.")


@dataclass(frozen=True)
class Compiler:
    c: tuple[str, ...]
    cxx: tuple[str, ...]
    version: str
    licences: dict[str, Path] = field(default_factory=dict)  # of what it links in


def needs_zig(target: Target) -> bool:
    return bool(target.zig) or not _system_compiler()


def compiler_for(target: Target) -> Compiler:
    if not target.zig and (own := _system_compiler()):
        return own
    if not ((spec := find_spec("ziglang")) and spec.origin):
        raise BuildError(f"This build needs a compiler. Run: pip install {ZIG}")
    zig = str(Path(spec.origin).with_name("zig"))
    # Left to itself, zig would build all for this very processor, and with debugging information.
    name = target.zig or (f"{target.machine}-windows-gnu" if target.system == "win32" else "native")
    flags = "-target", name, "-mcpu=baseline", "-g0"
    version = subprocess.check_output([zig, "version"], text=True).strip()
    linked = {"zig": "LICENSE", "libc++": "lib/libcxx/LICENSE.TXT"}
    linked |= {"mingw-w64": "lib/libc/mingw/COPYING"} if target.system == "win32" else {}
    licences = {part: Path(zig).parent / file for part, file in linked.items()}
    return Compiler((zig, "cc", *flags), (zig, "c++", *flags), f"zig {version}", licences)


@cache
def _system_compiler() -> Compiler | None:
    """GCC or Clang, as cc and c++ or as CC and CXX name them, if it is new enough for all."""
    if sys.platform == "win32":  # MSVC lacks their vectors, and MinGW's GCC misaligns them
        return None
    c, cxx = (shlex.split(os.environ.get(n) or d) for n, d in (("CC", "cc"), ("CXX", "c++")))
    flags = [flag for flags in this_machine().instruction_sets.values() for flag in flags]
    probes = [
        # With no developer tools, a Mac's cc opens a dialog that offers them.
        *([["xcode-select", "--print-path"]] if sys.platform == "darwin" else []),
        [*c, *flags, "-fsyntax-only", str(ROOT / "harness/native/processor.c")],
        [*cxx, "-std=c++17", "-include", "filesystem", "-E", "-x", "c++", os.devnull],
        [*c, "--version"],
    ]
    try:
        said = [subprocess.run(probe, capture_output=True, check=True).stdout for probe in probes]
    except (OSError, subprocess.CalledProcessError):
        return None
    return Compiler(tuple(c), tuple(cxx), said[-1].decode(errors="replace").partition("\n")[0])
