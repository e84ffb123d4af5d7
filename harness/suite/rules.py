"""A suite's rules.py: run exactly the text that the manifest hashes, and contain its failures."""

import copy
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from types import ModuleType
from typing import Any

from harness.base.errors import BadInput
from harness.core.digest import digest_text
from harness.core.strict_json import JsonError, check_value

FILE = "rules.py"

# One hook at a time: a suite's code may keep state, and sys.stdout belongs to the whole process.
_RUNNING = threading.RLock()


class RulesError(BadInput):
    """rules.py raised, or returned something that cannot be used."""


class Rules:
    """A suite's `rules.py` may define any of these. The functions are called in this order.

    | name | is or returns |
    |---|---|
    | `configure(params)` | tables to merge into `suite.toml`. A `ValueError` refuses a param |
    | `generate(params)` | the cases, unless `[cases]` or `--cases` names a file |
    | `read_row(row)` | the case in a table's row, or a sentence that says why it is refused |
    | `vary(case, params)` | the changed case. Remove its `expected` to have that derived again |
    | `expected(case)` | the answer, or `NotImplemented`. A written one is checked against it |
    | `assess(case, answer)` | any of `checks` (name to bool), `labels` and `measures` |
    | `CHECKS` | the names of all the checks that `assess` returns |
    | `LABELS` | labels that a report lists even when their count is 0 |
    | `SCORE` | the checks, yours or the fields', that a correct answer must pass |
    | `BASELINE` | a name under which a report shows `expected` as a baseline |

    Cases, params and answers are plain JSON data, and each call gets its own copy. `assess` is
    called only on an answer that parses and fits the schema. If it raises, the run stops and keeps
    its answers.

    The manifest hashes the file's text, so keep it one file on the standard library. Make it
    deterministic, and draw from `hashlib`, since `random` may change between versions of Python.
    """

    def __init__(self, source: str) -> None:
        # It has no __file__: whatever it read beside itself would be outside the manifest.
        self._module = ModuleType("harness_rules_" + digest_text(source)[-12:])
        sys.modules[self._module.__name__] = self._module  # dataclasses look their module up
        with _contained("when loaded"):
            exec(compile(source, FILE, "exec", dont_inherit=True), vars(self._module))

    def get(self, name: str) -> Any:
        return getattr(self._module, name, None)

    def call(self, hook: str, subject: str, *arguments: Any) -> Any:
        """JSON data from a hook, or NotImplemented. It gets copies, so it can change nothing."""
        with _contained(f"in {hook}() on {subject}"):
            value = self.get(hook)(*copy.deepcopy(arguments))
            if value is not NotImplemented:
                check_value(value)
            return value

    def generate(self, params: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        with _contained("in generate()"):
            cases = enumerate(self.get("generate")(copy.deepcopy(params)), 1)
        while True:
            with _contained("in generate()"):
                number, case = next(cases, (0, None))
                check_value(case)
            if not number:
                return
            yield f"{FILE}, generated case {number}", case


@contextmanager
def _contained(doing: str) -> Iterator[None]:
    try:
        # A stray print must not end up inside --json output.
        with _RUNNING, redirect_stdout(sys.stderr):
            yield
    except JsonError as error:
        raise RulesError(f"{FILE} {doing} returned something unusable: {error}.") from None
    except (Exception, SystemExit) as error:
        if "configure()" in doing and isinstance(error, ValueError):  # how it refuses a param
            raise RulesError(f"{FILE} refuses the params: {error}") from None
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == FILE]
        place = f"{FILE}, line {lines[-1]}" if lines else FILE
        raise RulesError(f"{place} failed {doing}: {type(error).__name__}: {error}") from error
