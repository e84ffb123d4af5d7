"""Quantize with llama.cpp, in a child process.

The call cannot be interrupted, logs to a global callback, and aborts the process on some damaged
files. A child keeps all three away from the run. It takes the carried llama.cpp even beside a
user's own, whose compiler may have fused multiply-adds: that changes a few weights.
"""

import logging
import subprocess
import sys
from pathlib import Path

from harness.base.errors import BadInput, InfrastructureError, import_extra
from harness.native import carried
from harness.weights.cache import Weights
from harness.weights.header import read_header
from harness.weights.levels import file_types

log = logging.getLogger(__name__)

_CHILD = """
import ctypes, os, sys
from harness.native import llama
llama_cpp = llama.load_carried().bindings
params = llama_cpp.llama_model_quantize_default_params()
params.ftype, params.only_copy = int(sys.argv[3]), sys.argv[4] == "True"
# On Windows llama.cpp writes only to paths in the system's code page, so the target is named alone.
source, (folder, target) = os.fsencode(os.path.abspath(sys.argv[1])), os.path.split(sys.argv[2])
os.chdir(folder or ".")
sys.exit(llama_cpp.llama_model_quantize(source, os.fsencode(target), ctypes.byref(params)))
"""


def quantize(source: Weights, target: Path, level: str) -> Path:
    """The same file on every processor."""
    log.info(f"Quantizing {source.name} to {level}.")
    return _rewrite(source.path, target, file_types()[level], only_copy=False)


def join_parts(first: Path, target: Path) -> Path:
    """Copy a split GGUF into one file, so that one digest covers all of the weights."""
    file_type = read_header(first).metadata.get("general.file_type")
    if not isinstance(file_type, int):
        raise BadInput(f"{first} does not state its level. Join its parts with llama-gguf-split.")
    log.info(f"Joining the parts of {first.name} into one file.")
    return _rewrite(first, target, file_type, only_copy=True)


def _rewrite(source: Path, target: Path, file_type: int, *, only_copy: bool) -> Path:
    import_extra("diskcache", "llama")
    carried.llama()  # so that a broken engine is named as such
    arguments = map(str, (source, target, file_type, only_copy))
    child = subprocess.run([sys.executable, "-P", "-c", _CHILD, *arguments], capture_output=True)
    if child.returncode == 0:
        return target
    said = child.stderr.decode(errors="replace").strip().splitlines()
    reason = said[-1].rpartition("failed to quantize: ")[2][-300:] if said else "no reason given"
    # A failed write surfaces as a C++ stream error, and the out-of-memory killer as SIGKILL.
    if "iostream" in reason or child.returncode == -9:
        raise InfrastructureError(
            f"llama.cpp ran out of disk space or memory while writing {target.name} ({reason}). "
            "Free some, or set HARNESS_CACHE to another folder."
        )
    raise BadInput(f"llama.cpp cannot convert {source}: {reason}. Try a ready-made GGUF.")
