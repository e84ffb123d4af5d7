"""A bundle's verify.py: checker.py, with the standalone graders in place of their import."""

import inspect
import re

from harness.grading import standalone
from harness.publish import checker

FILE = "verify.py"

_IMPORT = re.compile(r"^(?:import|from) [\w.]+(?: import [\w, ]+)?\n", re.MULTILINE)


def verify_script() -> str:
    """The checks come first, since they are what a reader has come to audit."""
    checks, graders = inspect.getsource(checker), inspect.getsource(standalone)
    # Where both import from one module, the graders' line names all that the checks need.
    lines = (line for line in _IMPORT.findall(checks + graders) if "harness" not in line)
    imports = {line.split()[1]: line for line in lines}.values()
    docstring, *_, body = _IMPORT.split(checks)
    body, guard, ending = body.partition("if __name__ ==")
    graders = _IMPORT.split(graders)[-1].strip()
    return "".join(
        [
            docstring,
            "from __future__ import annotations\n\n",
            *sorted(imports, key=lambda line: (line.startswith("from"), line)),
            f"{body}# The built-in graders.\n\n{graders}\n\n\n{guard}{ending}",
        ]
    )
