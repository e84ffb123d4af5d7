"""Two rules that the import layers cannot see. `make lint` runs this.

Only kinds/, backends/ and legacy/ may ask which kind a suite is, and only legacy/ and the
declarations of stored fields may test a version.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "harness"
KNOW_KINDS = ("kinds/", "backends/", "legacy/")
KNOW_VERSIONS = ("legacy/", "base/stored.py")

_METHODS = {"generate", "likelihood", "perplexity"}
_KINDS = {"json_answer", "text_answer", "choice", "perplexity", "tool_calls"}
_OF_A_KIND = re.compile(r"(.*\.)?(method|kind\.name)|(.*\.)?_?suite\.schema")
_A_VERSION = re.compile(r"(?i)(.*[._\['])?(format|version|edition|diagnostics)('\])?")


def _conditions(tree: ast.AST) -> Iterator[ast.expr]:
    """Each value that decides a branch, or is compared."""
    for node in ast.walk(tree):
        match node:
            case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.Match(test):
                yield test
            case ast.UnaryOp(ast.Not(), operand):
                yield operand
            case ast.BoolOp(_, values):
                yield from values[:-1]
            case ast.Compare(left, _, others):
                yield from (left, *others)


def kind_tests(tree: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    for value in _conditions(tree):
        parts = value.elts if isinstance(value, ast.Tuple | ast.Set | ast.List) else [value]
        named = any(isinstance(part, ast.Constant) and part.value in _METHODS for part in parts)
        if named or _OF_A_KIND.fullmatch(ast.unparse(value)):
            yield value
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("harness.kinds"):
            names = {*(node.module or "").split("."), *(alias.name for alias in node.names)}
            if names & _KINDS:
                yield node


def version_tests(tree: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            ordered = any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops)
            numbered = any(isinstance(s, ast.Constant) and type(s.value) is int for s in sides)
            if (ordered or numbered) and any(_A_VERSION.fullmatch(ast.unparse(s)) for s in sides):
                yield node


def breaches(package: Path) -> Iterator[str]:
    rules = (
        (kind_tests, KNOW_KINDS, "asks which kind a suite is"),
        (version_tests, KNOW_VERSIONS, "tests a version"),
    )
    for file in sorted(package.rglob("*.py")):
        name = file.relative_to(package).as_posix()
        if name.startswith("native/built/"):
            continue
        tree = ast.parse(file.read_bytes())
        for find, exempt, fault in rules:
            if not name.startswith(exempt):
                for line in sorted({node.lineno for node in find(tree)}):
                    yield f"{package.name}/{name}:{line} {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(PACKAGE)) or 0)
