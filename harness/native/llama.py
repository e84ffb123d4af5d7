"""Import `llama_cpp`: the user's own build if one is installed, and else the one that we carry."""

import importlib
import os
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.base.errors import import_extra
from harness.core.strict_json import brief
from harness.native import carried
from harness.native.carried import Library, Unusable
from harness.native.pin import VERSION

ELSEWHERE = "LLAMA_CPP_LIB_PATH"  # the folder in which llama-cpp-python looks for libllama

_REMEDY = "`pip uninstall llama-cpp-python` to use the one that the harness carries"


@dataclass(frozen=True)
class Llama:
    bindings: ModuleType
    carried: Library | None  # None: the user's own
    is_pinned: bool  # whether its llama.cpp is known to be the one that our kernels were built for

    def ggml(self, name: str) -> Any:
        """A function of ggml, from the copy that llama.cpp has loaded."""
        llama = self.bindings.llama_cpp._lib
        # Only on Windows does a library not also answer for those that it depends on.
        beneath = (carried.load(path) for path in Path(llama._name).parent.glob("*ggml*.dll"))
        for library in chain([llama], beneath):
            if hasattr(library, name):
                return library[name]
        raise Unusable(f"Your llama.cpp lacks the function {name}; {_REMEDY}.")


@cache
def load() -> Llama:
    """After this, `import llama_cpp` gives the same bindings to everyone, such as llguidance."""
    import_extra("diskcache", "llama")  # which the bindings import
    elsewhere = os.environ.get(ELSEWHERE)
    if (own := find_spec("llama_cpp")) and own.origin:
        # conda-forge's has no `lib`: it loads a llama.cpp that is packaged apart.
        return Llama(_own(), None, not elsewhere and Path(own.origin).with_name("lib").is_dir())
    if elsewhere:
        return Llama(_carried(Path(elsewhere)), None, is_pinned=False)
    return load_carried()


def load_carried() -> Llama:
    """For a process that has not imported `llama_cpp` yet."""
    library = carried.llama()
    return Llama(_carried(library.path.parent), library, is_pinned=True)


def _own() -> ModuleType:
    # By its metadata first, since another version may crash as it is imported.
    found = next((d.version for d in metadata.distributions(name="llama-cpp-python")), VERSION)
    try:
        if found == VERSION:
            bindings = importlib.import_module("llama_cpp")
            found = bindings.__version__
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        reason = brief(str(error), 200)
        raise Unusable(f"Your llama-cpp-python does not load ({reason}); {_REMEDY}.") from None
    if found != VERSION:
        raise Unusable(
            f"Your llama-cpp-python is {found}, and the engine can use only {VERSION}; "
            f"install that, or {_REMEDY}."
        )
    return bindings


def _carried(libraries: Path) -> ModuleType:
    package, before = str(carried.FOLDER / "python"), os.environ.get(ELSEWHERE)
    sys.path.insert(0, package)
    os.environ[ELSEWHERE] = str(libraries)
    try:
        return importlib.import_module("llama_cpp")
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        remedy = f"unset {ELSEWHERE}" if before == str(libraries) else carried.REINSTALL
        raise Unusable(f"llama.cpp does not load ({brief(str(error), 200)}); {remedy}.") from None
    finally:
        # A child process must choose for itself.
        sys.path.remove(package)
        if not before:
            del os.environ[ELSEWHERE]
