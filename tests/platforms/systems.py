"""New environments on three systems, each installed from dist/ with no compiler in reach.

Windows is its own Python under Wine, and aarch64 is its own Python under qemu-user.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants

from builder import ROOT, engine
from builder.compiling import Workshop
from builder.recipes import Library, Unit
from builder.targets import WHEELS
from harness import __version__
from tests.backends.llama.arithmetic.builds import require
from tests.support.runtimes import missing

HOME = "Zoë Łukasiewicz"  # a blank, an accent of Windows' Western code page, and one outside it
_ONLY_WHEELS = ("--quiet", "--no-compile", "--only-binary", ":all:")
_WANTED = ("--constraint", ROOT / "constraints.txt", "--find-links", ROOT / "dist")
_WANTED += (f"local-model-harness[llama]=={__version__}",)

# Wine 8 lacks this library, from which wheels that are written in Rust take random numbers.
_RANDOM = """
int SystemFunction036(void *, unsigned long);
int ProcessPrng(void *to, unsigned long long size) { return SystemFunction036(to, size) & 255; }
"""


@dataclass
class System:
    python: list
    home: Path  # the working folder
    environment: dict
    drive: str = ""  # under which it sees this machine's files

    def start(self, *arguments):
        arguments = [f"{self.drive}{a}" if isinstance(a, Path) else str(a) for a in arguments]
        # Under Wine, Python starts only if all three are pipes.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self.python, *arguments]
        return subprocess.Popen(command, cwd=self.home, env=self.environment, **pipes)

    def call(self, *arguments, status=0):
        process = self.start(*arguments)
        out, errors = (said.decode(errors="replace") for said in process.communicate())
        assert process.returncode == status, out + errors
        return out

    def harness(self, *arguments, status=0):
        return self.call("-m", "harness", *arguments, status=status)

    def replay(self, run, *options):
        said = self.harness("verify", run, "--replay", "--json", *options)
        return json.loads(said)["results"][0]["replay"]


def wheel(name):
    path = ROOT / f"dist/local_model_harness-{__version__}-py3-none-{WHEELS[name].tag}.whl"
    if not path.exists():
        missing(f"dist/{path.name} is not built: `make wheels` builds it")
    return path


def _conda(name):
    if not (folder := ROOT / ".tools" / name).exists():
        missing(f"Python for {name} is not in .tools: `make test-all` gets it from conda-forge")
    return folder


def _bare(home):
    """With no program on PATH, and a cache of its own."""
    home.mkdir()
    kept = {k: v for k, v in os.environ.items() if k not in ("CC", "CXX", "HARNESS_KERNEL")}
    return kept | {"PATH": str(home), "HARNESS_CACHE": str(home / "cache")}


def linux(folder):
    wheel("linux-x86_64")
    home = folder / HOME
    environment = _bare(home)
    subprocess.run([sys.executable, "-m", "venv", home / "env"], check=True)
    system = System([home / "env/bin/python"], home, environment)
    system.call("-m", "pip", "install", *_ONLY_WHEELS, *_WANTED)
    return system


def aarch64(folder):
    wheel("linux-aarch64")
    require("qemu-aarch64", "aarch64-linux-gnu-gcc")  # which brings the C library
    home, prefix = folder / HOME, _conda("aarch64")
    environment = _bare(home) | {"PYTHONHOME": str(prefix), "PYTHONPATH": str(home / "site")}
    # A script, so that Python can start itself again on a system that cannot start its binary.
    python = home / "python"
    emulator = f"{shutil.which('qemu-aarch64')} -cpu cortex-a72 -L /usr/aarch64-linux-gnu"
    python.write_text(f'#!/bin/sh\nexec {emulator} -0 "$0" {prefix}/bin/python3.12 "$@"\n')
    python.chmod(0o755)
    # By this machine's pip, as the emulated one would take minutes.
    platforms = [f"--platform=manylinux{glibc}_aarch64" for glibc in ("_2_31", "_2_28", "2014")]
    into = "--python-version", "3.12", *platforms, "--target", home / "site"
    install = [sys.executable, "-m", "pip", "install", *_ONLY_WHEELS, *into, *_WANTED]
    subprocess.run(install, check=True)
    return System([python], home, environment)


@contextmanager
def windows(folder):
    wheel("windows-x86_64")
    require("wine")
    home = folder / HOME
    environment = _bare(home) | {
        "PATH": os.environ["PATH"],  # for Wine; its programs see only WINEPATH
        "HARNESS_CACHE": f"Z:{home}/cache",
        "HF_HOME": f"Z:{constants.HF_HOME}",
        "HF_HUB_ETAG_TIMEOUT": "300",  # this machine's own may be more than Windows can count
        "HF_HUB_DISABLE_SYMLINKS": "1",  # Wine 8 says that it has made one, and has not
        "WINEPATH": f"Z:{home}/python/Library/bin",
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",  # or Wine offers to download two
    }
    # micromamba puts pip into lib, which Windows would take for Lib.
    left_out = shutil.ignore_patterns("*.pdb", "lib")
    python = shutil.copytree(_conda("windows"), home / "python", ignore=left_out)
    (folder / "random.c").write_text(_RANDOM)
    workshop = Workshop(WHEELS["windows-x86_64"], engine.work_folder())
    library = Library("bcryptprimitives", (Unit((folder / "random.c",), ("-O2",)),))
    for name, made in workshop.make([library]).items():
        shutil.copy(made, python / name)
    # Wine's own programs keep the streams of whoever starts them, so that must be no pipe.
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    (folder / "wine").mkdir()
    subprocess.run(["wineserver", "--persistent"], env=environment, check=True, **silent)
    try:
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment, check=True, **silent)
        system = System(["wine", python / "python.exe"], home, environment, "Z:")
        system.call("-m", "ensurepip")
        system.call("-m", "pip", "install", *_ONLY_WHEELS, *_WANTED)
        yield system
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment, check=False)  # of this prefix
