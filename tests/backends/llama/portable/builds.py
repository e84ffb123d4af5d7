"""The portable kernels as each compiler builds them, for this processor and for emulated ones."""

import platform
import shutil
from pathlib import Path
from typing import NamedTuple

from harness.backends.llama.portable import kernels
from tests.support.runtimes import missing

STRICT = ["-Wall", "-Wextra", "-Werror"]
_NEEDS = {"avx2": {"avx2", "fma", "f16c"}, "avx512": {"avx512bw"}}
_X86 = {"plain": ["-DPLAIN"], "avx2": ["-march=haswell"], "avx512": ["-march=native"]}


class Build(NamedTuple):
    kernel: str
    compiler: tuple[str, ...]
    runner: tuple[str, ...] = ()

    def __str__(self):
        return "-".join([Path(self.compiler[0]).name, self.kernel, *self.runner[:1]])


CLANG_NEON = Build("neon", ("clang", "--target=aarch64-linux-gnu"), ("qemu-aarch64",))


def native_kernels():
    """Those that this processor can run, the best one last."""
    if platform.machine() in ("aarch64", "arm64"):
        return ["plain", "neon"]
    listing = Path("/proc/cpuinfo")
    features = set(listing.read_text("utf-8").split()) if listing.exists() else set()
    return ["plain", *(name for name, needs in _NEEDS.items() if needs <= features)]


def all_builds():
    best = native_kernels()[-1]
    builds = [
        Build(kernel, (compiler, *_X86.get(kernel, [])))
        for compiler in ("gcc", "clang")
        for kernel in native_kernels()
    ]
    if platform.system() == "Linux" and platform.machine() == "x86_64":
        windows = ("x86_64-w64-mingw32-gcc", *_X86[best], kernels.UNALIGNED_STACK)
        builds += [
            Build("neon", ("aarch64-linux-gnu-gcc",), ("qemu-aarch64",)),
            CLANG_NEON,
            Build(best, windows, ("wine",)),
        ]
    return builds


def with_vnni():
    processors = {"avx512": "-march=cascadelake", "avx2": "-march=alderlake"}
    x86 = processors.items() if platform.machine() == "x86_64" else ()
    return [Build(kernel, (name, flag)) for name in ("gcc", "clang") for kernel, flag in x86]


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def choose_kernel(monkeypatch, name):
    """Make the engine run on this kernel."""
    monkeypatch.setenv("HARNESS_KERNEL", "" if name == native_kernels()[-1] else name)
