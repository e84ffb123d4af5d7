"""The pinned source of llama-cpp-python, which holds llama.cpp's. No commit has any of it."""

import hashlib
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from builder import BuildError
from harness.native.pin import VERSION

SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
# pip reads an archive's metadata before it keeps it, and this is the archive's build backend.
TO_DOWNLOAD = ["pip", "scikit-build-core"]
LLAMA = "vendor/llama.cpp"

_USED = re.compile(
    rf"LICENSE\.md|llama_cpp/(\w+\.py|py\.typed)|{LLAMA}/(LICENSE|(src|include|ggml/include)/.+"
    r"|ggml/src/([^/]+|ggml-cpu/.+))"
)

# Without OpenMP, a thread at ggml's barrier spins until the last one arrives. If another program
# has that one's core, each of a step's hundreds of barriers would cost a whole time slice.
_BARRIER = f"{LLAMA}/ggml/src/ggml-cpu/ggml-cpu.c"
_SPINS = re.compile(r"while \((.*n_barrier_passed.* == n_passed)\) \{")
_YIELDS = r"for (unsigned spins = 0; \1; spins++) { if (spins >= 256) sched_yield();"
# What llama.cpp's own build would write into its version headers.
_FILLED = {"VERSION": "1.0.0", "VERSION_MAJOR": "1", "VERSION_MINOR": "0", "VERSION_PATCH": "0"}
_FILLED["BUILD_COMMIT"] = f"llama-cpp-python {VERSION}"


def fetch(folder: Path) -> Path:
    """The parts that we build, in a folder under `folder`. Downloaded once."""
    recipe = hashlib.sha256(repr([SHA256, _USED, _SPINS, _YIELDS, _FILLED]).encode()).hexdigest()
    source = folder / f"source-{recipe[:12]}"
    if not source.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, "source")
            _unpack(download(folder), draft)
            _patch(draft)
            draft.rename(source)
    return source


def download(folder: Path) -> Path:
    """Through pip, which knows the user's index, proxy and certificates."""
    archive = folder / f"llama_cpp_python-{VERSION}.tar.gz"
    if not archive.exists():
        print(f"Downloading the source of llama-cpp-python {VERSION} (79 MB).", flush=True)
        wanted = folder / "source.txt"
        wanted.write_text(f"llama-cpp-python=={VERSION} --hash=sha256:{SHA256}\n", "utf-8")
        only_source = "--no-deps", "--no-binary", "llama-cpp-python", "--no-build-isolation"
        command = [sys.executable, "-m", "pip", "download", *only_source, "-r", str(wanted)]
        command += ["--quiet", "--dest", str(folder)]
        without_cmake = os.environ | {"SKBUILD_WHEEL_CMAKE": "false"}  # which that backend seeks
        done = subprocess.run(command, env=without_cmake, capture_output=True)
        if done.returncode:
            raise BuildError(
                f"{done.stderr.decode(errors='replace')}\npip could not download {archive.name}. "
                f"With no network, put that file in {folder}."
            )
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        raise BuildError(f"{archive} is not the pinned source. Delete it, and build again.")
    return archive


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive, "r|gz") as members:
        for member in members:
            name = member.name.partition("/")[2]
            if _USED.fullmatch(name) and member.isfile() and (file := members.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(file.read())


def _patch(source: Path) -> None:
    text, places = _SPINS.subn(_YIELDS, (source / _BARRIER).read_text("utf-8"))
    if places != 1:
        raise BuildError(f"The barrier in {_BARRIER} has changed. Adapt {Path(__file__).name}.")
    (source / _BARRIER).write_text(text, "utf-8")

    for template in (source / LLAMA).rglob("*-version.h.in"):
        text = re.sub(r"@[A-Z]+_(\w+)@", lambda n: _FILLED[n[1]], template.read_text("utf-8"))
        template.with_suffix("").write_text(text, "utf-8")
