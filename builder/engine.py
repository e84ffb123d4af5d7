"""Assemble the folder that becomes harness/native/built."""

import ctypes
import hashlib
import json
import os
import shutil
from pathlib import Path

from builder import ROOT, recipes, source
from builder.compiling import Workshop
from builder.targets import Target

PLACE = "harness/native/built"


def work_folder() -> Path:
    folder = Path(os.environ.get("HARNESS_BUILD_FOLDER") or ROOT / "build").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def build(target: Target, out: Path) -> None:
    """A wheel has every instruction set. A build for this machine has those that it can run."""
    sources, workshop = source.fetch(work_folder()), Workshop(target, work_folder())
    print(f"Building the engine for {target.tag} with {workshop.compiler.version}.", flush=True)
    made = workshop.make([recipes.processor()])
    if target.zig:
        sets = list(target.instruction_sets)
        for_llama = [name for name in sets if name in recipes.LLAMA_SETS]
        for_llama += ["plain"] if target.machine == "x86_64" else []  # every 64-bit ARM has NEON
    else:
        sets = _runnable(*made.values())
        for_llama = [next((name for name in sets if name in recipes.LLAMA_SETS), "plain")]
    libraries = [recipes.llama(sources, target, name) for name in for_llama]
    libraries += [recipes.portable(sources, target, name) for name in sets]
    made |= workshop.make(libraries)

    files = made | {f"python/llama_cpp/{f.name}": f for f in (sources / "llama_cpp").iterdir()}
    files["licences/llama-cpp-python.txt"] = sources / "LICENSE.md"
    files["licences/llama.cpp.txt"] = sources / source.LLAMA / "LICENSE"
    files |= {f"licences/{name}.txt": file for name, file in workshop.compiler.licences.items()}
    if out.exists():
        shutil.rmtree(out)
    for name, file in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, out / name)
    digests = {n: f"sha256:{hashlib.sha256(f.read_bytes()).hexdigest()}" for n, f in made.items()}
    (out / "libraries.json").write_text(json.dumps(digests, indent=2) + "\n", "utf-8")


def _runnable(processor: Path) -> list[str]:
    find = ctypes.CDLL(str(processor)).instruction_sets
    find.restype = ctypes.c_char_p
    return str(find().decode()).split()
