"""Quantize with llama.cpp, in a child process.

The call cannot be interrupted, logs to a global callback, and aborts the process on some damaged
files. A child keeps all three away from the run. It takes the carried llama.cpp even beside a
user's own, whose compiler may have fused multiply-adds: that changes a few weights.
"""

import ctypes
import logging
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput, InfrastructureError, import_extra
from harness.core.digest import digest_file
from harness.core.strict_json import brief
from harness.native import carried
from harness.weights.cache import Weights
from harness.weights.header import read_header
from harness.weights.importance import read_matrix
from harness.weights.levels import file_types

log = logging.getLogger(__name__)

_CHILD = """
import ctypes, os, sys
from harness.native import llama
llama_cpp = llama.load_carried().bindings
params = llama_cpp.llama_model_quantize_default_params()
params.ftype, params.only_copy = int(sys.argv[3]), sys.argv[4] == "True"
if sys.argv[5]:
    from harness.weights.quantize import use_matrix
    held = use_matrix(llama_cpp.llama_cpp, params, sys.argv[5])
# On Windows llama.cpp writes only to paths in the system's code page, so the target is named alone.
source, (folder, target) = os.fsencode(os.path.abspath(sys.argv[1])), os.path.split(sys.argv[2])
os.chdir(folder or ".")
sys.exit(llama_cpp.llama_model_quantize(source, os.fsencode(target), ctypes.byref(params)))
"""


def quantize(source: Weights, target: Path, level: str, matrix: Path | None = None) -> Path:
    """The same file on every processor."""
    if matrix:
        names = set(read_matrix(matrix).means)
        if strangers := sorted(names - read_header(source.path).tensors):
            raise _misfit(f"the model has no tensor {brief(strangers[0])}")
    log.info(f"Quantizing {source.name} to {level}{', with the matrix' if matrix else ''}.")
    return _rewrite(source.path, target, file_types()[level], only_copy=False, matrix=matrix)


def use_matrix(bindings: Any, params: Any, path: str) -> object:
    """In the child. Gives what `params` then points to, which must outlive the quantizing."""
    chunks, means = read_matrix(Path(path))
    floats = {name.encode(): (ctypes.c_float * len(v)).from_buffer(v) for name, v in means.items()}
    entries = [(name, values, len(values)) for name, values in floats.items()]
    params.imatrix = (bindings.llama_model_imatrix_data * (len(entries) + 1))(*entries)
    # llama-quantize's keys. Where it has the matrix's path, the file gets its digest.
    stated = {"file": digest_file(Path(path)), "entries_count": len(means), "chunks_count": chunks}
    params.kv_overrides = keys = (bindings.llama_model_kv_override * (len(stated) + 1))()
    for key, (name, value) in zip(keys, stated.items(), strict=False):
        key.key = f"quantize.imatrix.{name}".encode()
        if isinstance(value, str):
            key.tag, key.value.val_str = bindings.LLAMA_KV_OVERRIDE_TYPE_STR, value.encode()
        else:
            key.tag, key.value.val_i64 = bindings.LLAMA_KV_OVERRIDE_TYPE_INT, value
    return floats, keys


def join_parts(first: Path, target: Path) -> Path:
    """Copy a split GGUF into one file, so that one digest covers all of the weights."""
    file_type = read_header(first).metadata.get("general.file_type")
    if not isinstance(file_type, int):
        raise BadInput(f"{first} does not state its level. Join its parts with llama-gguf-split.")
    log.info(f"Joining the parts of {first.name} into one file.")
    return _rewrite(first, target, file_type, only_copy=True)


def _misfit(reason: str) -> BadInput:
    return BadInput(
        f"The importance matrix does not fit this model ({reason}). Give `imatrix=` one that was "
        "made for it, or a text to compute one from."
    )


def _rewrite(
    source: Path, target: Path, file_type: int, *, only_copy: bool, matrix: Path | None = None
) -> Path:
    import_extra("diskcache", "llama")
    carried.llama()  # so that a broken engine is named as such
    arguments = map(str, (source, target, file_type, only_copy, matrix or ""))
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
    if matrix and "matrix" in reason:
        raise _misfit(reason)
    raise BadInput(f"llama.cpp cannot convert {source}: {reason}. Try a ready-made GGUF.")
