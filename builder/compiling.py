"""Compile and link libraries, on all cores, each file only once."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder import ROOT, BuildError
from builder.recipes import Library, Unit
from builder.targets import Target, compiler_for


class Workshop:
    """`folder` keeps what is made, under a digest of all that went into it."""

    def __init__(self, target: Target, folder: Path) -> None:
        self.compiler = compiler_for(target)
        self._target, self._folder = target, folder / "made"
        self._folder.mkdir(parents=True, exist_ok=True)
        caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(folder / "zig"))
        self._environment = os.environ | caches

    def make(self, libraries: Sequence[Library]) -> dict[str, Path]:
        """The file of each, by its name in the package."""
        units = {unit for library in libraries for unit in library.units}
        largest_first = sorted(units, key=lambda u: -sum(f.stat().st_size for f in u.files))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = dict(zip(largest_first, pool.map(self._compile, largest_first), strict=True))
        return {
            library.name + self._target.suffix: self._link(library, objects)
            for library in libraries
        }

    def _compile(self, unit: Unit) -> Path:
        language = self.compiler.c if unit.is_c else (*self.compiler.cxx, "-std=c++17")
        *others, last = unit.files
        included = [part for file in others for part in ("-include", str(file))]
        movable = [] if self._target.system == "win32" else ["-fPIC"]
        arguments = [*movable, *unit.flags, *included, "-c", str(last)]
        contents = [file.read_bytes() for file in (*unit.files, *unit.headers)]
        return self._once(language, arguments, f"{last.stem}.o", contents)

    def _link(self, library: Library, objects: dict[Unit, Path]) -> Path:
        name = Path(library.name).name + self._target.suffix
        only_c = all(unit.is_c for unit in library.units)
        flags = {
            "darwin": ["-dynamiclib", f"-Wl,-install_name,@rpath/{name}"],
            "win32": ["-shared"],
        }.get(self._target.system, ["-shared", "-Wl,-z,defs", "-pthread", "-ldl", "-lm"])
        arguments = ["-O2", "-s", *(str(objects[unit]) for unit in library.units), *flags]
        return self._once(self.compiler.c if only_c else self.compiler.cxx, arguments, name)

    def _once(
        self, program: Sequence[str], arguments: list[str], name: str, contents: object = None
    ) -> Path:
        # Not by the program's path, since pip installs zig in a new place for each build.
        # Nor by the checkout's, so that several can share a folder.
        anywhere = [argument.removeprefix(str(ROOT)) for argument in arguments]
        key = repr([self.compiler.version, program[1:], anywhere, contents]).encode()
        made = self._folder / f"{hashlib.sha256(key).hexdigest()[:16]}-{name}"
        if not made.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                command = [*program, *arguments, "-o", str(Path(scratch, name))]
                done = subprocess.run(command, env=self._environment, capture_output=True)
                if done.returncode:
                    said = done.stderr.decode(errors="replace")[-4000:]
                    raise BuildError(f"{said}\n{self.compiler.version} could not build {name}.")
                Path(scratch, name).replace(made)
        return made
