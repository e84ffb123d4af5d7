"""Set up .venv in a clone, with the engine beside the source, using only Python."""

import hashlib
import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder import ROOT, source, targets

FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

FOR_USE = "llama,parquet,png"
FOR_WORK = "llama,parquet,png,sign,cluster,dev"
# Downloads and converts the demonstration's weights. Only quantizing them needs the engine.
_FETCH = """
import logging
from dataclasses import replace
from harness.api.models import DEFAULT_MODEL
from harness.weights import resolve_weights
logging.basicConfig(format="%(message)s")
logging.getLogger("harness").setLevel("INFO")
resolve_weights(replace(DEFAULT_MODEL, level="F16"))
"""


def python(*arguments: str | Path, **variables: str) -> None:
    subprocess.run([PYTHON, *arguments], cwd=ROOT, env=os.environ | variables, check=True)


def set_up(extras: str, *, fetch_model: bool = False) -> None:
    """The downloads go on while the engine compiles. What is already done is not done again."""
    compiler = [targets.ZIG] if targets.needs_zig(targets.this_machine()) else []
    _install(*source.TO_DOWNLOAD, *compiler)

    def download() -> None:
        _install("--editable", f".[{extras}]")
        if fetch_model:
            python("-c", _FETCH)

    with ThreadPoolExecutor(1) as pool:
        downloads = pool.submit(download)
        python("-m", "builder", "engine")
        downloads.result()


def set_up_for_wheels() -> None:
    _install(*source.TO_DOWNLOAD, targets.ZIG, "hatchling")


def _install(*wanted: str) -> None:
    if not PYTHON.exists():
        venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
    pins = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    done = FOLDER / f"installed-{hashlib.sha256(repr([wanted, pins]).encode()).hexdigest()[:16]}"
    if not done.exists():
        print(f"Installing {' '.join(wanted)} into {FOLDER.name}.", file=sys.stderr)
        # Python compiles the few modules that are used, when they are.
        options = "--quiet", "--no-compile", "--constraint", "constraints.txt"
        python("-m", "pip", "install", *options, *wanted, HARNESS_BUILD="none")
        # Before 3.13, Python on Windows reads this in its code page, and an accent in the clone's
        # path would keep it from starting.
        for pointer in FOLDER.glob("Lib/site-packages/*local_model_harness*.pth"):
            pointer.write_text(os.path.relpath(ROOT, pointer.parent), "ascii")
        done.touch()
