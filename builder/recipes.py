"""What each library is made of. Nothing is compiled here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from builder import ROOT
from builder.source import LLAMA
from builder.targets import Target

KERNELS = ROOT / "harness/backends/llama/arithmetic/kernels"
STRICT = ("-Wall", "-Wextra", "-Werror")
# Only the multiply-adds that the source fuses are fused.
EXACT = ("-fno-fast-math", "-ffp-contract=off")
# These change no result. They keep libm's square root out, and let loops become vectors.
_HARMLESS = ("-fno-math-errno", "-fno-trapping-math", "-fomit-frame-pointer")
PORTABLE = ("-std=gnu11", "-O3", *EXACT, "-fno-strict-aliasing", *_HARMLESS)

# llama.cpp's own kernels serve only its arithmetic, so it is built for fewer instruction sets.
LLAMA_SETS = ("avx512-vnni", "avx2", "neon")
# Alone, each of llama.cpp's files would mostly parse the same headers again. In larger groups, some
# of their names clash.
_AT_ONCE = 48
# The parts of llama.cpp that work on every token. The rest run once or never, and optimizing them
# would take most of the build's time.
_BUSY = re.compile(r"unicode|llama-(vocab|batch|context|graph|hparams|kv-cache(-iswa)?|memory.*)")
_UNOPTIMIZED = ("-O0", "-fno-sanitize=undefined")  # zig would take -O0 for debugging


@dataclass(frozen=True)
class Unit:
    """One call of the compiler, on these files as if they were one."""

    files: tuple[Path, ...]
    flags: tuple[str, ...]
    headers: tuple[Path, ...] = ()  # ours, after whose edit it is compiled again

    @property
    def is_c(self) -> bool:
        return self.files[-1].suffix == ".c"


@dataclass(frozen=True)
class Library:
    name: str  # its path in the package, less the suffix
    units: tuple[Unit, ...]


def processor() -> Library:
    file = ROOT / "harness/native/processor.c"
    return Library("processor", (Unit((file,), ("-O2", *STRICT)),))


def portable(source: Path, target: Target, instructions: str) -> Library:
    vectors = ["-DPLAIN"] if instructions == "plain" else target.instruction_sets[instructions]
    flags = (*PORTABLE, *vectors, *STRICT, "-isystem", str(source / LLAMA / "ggml/include"))
    headers = tuple(_files(KERNELS, "*.h"))
    units = (Unit((file,), flags, headers) for file in _files(KERNELS, "*.c"))
    return Library(f"{instructions}/portable", tuple(units))


def llama(source: Path, target: Target, instructions: str) -> Library:
    """llama.cpp and all of ggml as one library, for the CPU, with no Metal, BLAS or OpenMP."""
    top = source / LLAMA
    ggml, cpu = top / "ggml/src", top / "ggml/src/ggml-cpu"
    folders = top / "include", top / "src", top / "ggml/include", ggml, cpu
    common = ["-w", "-DNDEBUG", f"-ffile-prefix-map={top}=.", *(f"-I{path}" for path in folders)]
    common += ["-DLLAMA_SHARED", "-DLLAMA_BUILD", "-DGGML_SHARED", "-DGGML_BUILD"]
    common += ["-DGGML_BACKEND_SHARED", "-DGGML_BACKEND_BUILD", "-DGGML_SCHED_MAX_COPIES=4"]
    common += ["-DGGML_USE_CPU", "-DGGML_USE_CPU_REPACK", "-DGGML_USE_LLAMAFILE"]
    common += ["-D_DARWIN_C_SOURCE" if target.system == "darwin" else "-D_GNU_SOURCE"]
    common += ["-fvisibility=hidden"]

    def each(files: Iterable[Path], *flags: str) -> list[Unit]:
        return [Unit((file,), (*common, *flags)) for file in files]

    def together(files: Sequence[Path], *flags: str) -> list[Unit]:
        starts = range(0, len(files), _AT_ONCE)
        return [Unit(tuple(files[n : n + _AT_ONCE]), (*common, *flags)) for n in starts]

    family = {"x86_64": "x86", "aarch64": "arm"}.get(target.machine)
    vectors = [*target.instruction_sets[instructions], *([] if family else ["-DGGML_CPU_GENERIC"])]
    kernels = _files(cpu, "*.c", "*.cpp", "llamafile/*.cpp", "tiled/*.cpp", "amx/*.cpp")
    kernels += _files(cpu, f"arch/{family}/quants.c", f"arch/{family}/repack.cpp")
    kernels.remove(operations := cpu / "ops.cpp")  # a third of the time at -O2
    base, allocating = _files(ggml, "*.c", "*.cpp"), []
    if target.system == "linux":
        base.remove(core := ggml / "ggml.c")
        allocating = each([core], "-O2", *EXACT, "-Dposix_memalign=in_large_pages")
        allocating.append(Unit((ROOT / "harness/native/large_pages.c",), ("-O2", *STRICT)))
    parts = _files(top, "src/*.cpp")
    busy = [file for file in parts if _BUSY.fullmatch(file.stem)]
    # Of an inline function the linker keeps the first copy, so the least optimized come last.
    # EXACT makes quantizing, and the constants of a graph, the same on every processor.
    units = [
        *each(base, "-O2", *EXACT),
        *allocating,
        *each(kernels, "-O3", *vectors),
        *each([operations], "-O2", *vectors),
        *together(busy, "-O2", *EXACT),
        *together([file for file in parts if file not in busy], *_UNOPTIMIZED, *EXACT),
        *together(_files(top, "src/models/*.cpp"), *_UNOPTIMIZED, *EXACT),
    ]
    return Library(f"{instructions}/libllama", tuple(units))


def _files(folder: Path, *patterns: str) -> list[Path]:
    # By name, since paths sort in another order on Windows.
    return [file for glob in patterns for file in sorted(folder.glob(glob), key=lambda f: f.name)]
