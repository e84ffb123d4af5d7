"""Join a module and all that it imports of the harness into the text of one file.

Each goes in whole and as it is, but for those imports, so a reader can compare it with the source.
"""

import importlib
import inspect
import re

_IMPORT = re.compile(r"^from (harness[\w.]+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)


def joined(module: str) -> str:
    """Each module comes after those that it uses, so `module` is the last."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        source = inspect.getsource(importlib.import_module(name))
        for used in _IMPORT.findall(source):
            if used not in sources:
                add(used)
        sources[name] = _IMPORT.sub("", source)

    add(module)
    return "\n\n".join(
        f"# ---- {name.replace('.', '/')}.py ----\n{source}" for name, source in sources.items()
    )
