"""Join modules that need only the standard library into the text of one file.

A reader has to audit that file, so it gets only what its suites use. A line that ends in
`# for NAME` stays, with the block under it, only if they use NAME. Then whatever nothing refers
to any longer is left out too.
"""

import ast
import inspect
import re
from collections.abc import Collection, Iterable
from types import ModuleType

from harness.grading import assertions, standalone, values
from harness.schema import patterns
from harness.schema.drafts import translated_from
from harness.schema.validation import patterns_in
from harness.suite.model import Suite

_GRADERS = (patterns, values, assertions, standalone)  # each after those that it uses
_OPTIONAL = re.compile(r"^( *)(\S.*?)  # for ([\w, ]+)\n((?:\1 .*\n)*)", re.MULTILINE)


def features(suite: Suite) -> set[str]:
    """What it uses, as the marks name it."""
    grading, schema, method = suite.config.grading, suite.schema or {}, suite.settings.method
    rules = [grading, *grading.fields.values()]
    uses = {
        "absent": any(rule.absent for rule in rules),
        "blank": grading.blank,
        "steps": suite.config.prompt.steps,
        "free text": suite.schema is None and method == "generate",
        "patterns": any(patterns_in(schema)),
        "draft 4": translated_from(schema) == 4,
    }
    return {method, *filter(uses.get, uses), *(rule.compare for rule in rules)}


def one_file(main: ModuleType, used: Collection[str]) -> tuple[str, str, str]:
    """The imports, the code of `main`, and the graders' that it needs."""
    imports: list[ast.Import | ast.ImportFrom] = []
    modules: list[list[tuple[ast.stmt, str]]] = []
    for module in (main, *_GRADERS):
        text = _without_unused(inspect.getsource(module), used)
        lines, start = text.splitlines(keepends=True), 0
        modules.append([])
        for node in ast.parse(text).body:
            code, start = "".join(lines[start : node.end_lineno]), node.end_lineno or 0
            if isinstance(node, ast.Import | ast.ImportFrom):
                imports.append(node)
            elif not isinstance(node, ast.Expr):
                modules[-1].append((node, code))
    everything = [node for module in modules for node, _ in module]
    roots = [node for node, _ in modules[0] if not (_name(node) or "").startswith("_")]
    needed = _reached(roots, everything)
    kept = [
        "".join(code for node, code in module if node in roots or _name(node) in needed).strip()
        for module in modules
    ]
    return _import_lines(imports, needed), kept[0], "\n\n\n".join(filter(None, kept[1:]))


def _without_unused(text: str, used: Collection[str]) -> str:
    def choose(match: re.Match[str]) -> str:
        indent, line, names, block = match.groups()
        wanted = any(name in used for name in names.split(", "))
        return f"{indent}{line}\n{_without_unused(block, used)}" if wanted else ""

    return _OPTIONAL.sub(choose, text)


def _name(node: ast.stmt) -> str | None:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
    return getattr(target, "id", None) or getattr(target, "name", None)


def _reached(roots: Iterable[ast.stmt], everything: list[ast.stmt]) -> set[str]:
    defined, pending, names = {_name(node): node for node in everything}, list(roots), set[str]()
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Name) and node.id not in names:
                names.add(node.id)
                pending += [defined[node.id]] if node.id in defined else []
    return names


def _import_lines(imports: list[ast.Import | ast.ImportFrom], needed: set[str]) -> str:
    plain, members = set(), dict[str, set[str]]()
    for node in imports:
        names = {alias.name for alias in node.names} & needed
        if isinstance(node, ast.Import):
            plain |= names
        elif names and not (node.module or "").startswith("harness"):
            members.setdefault(node.module or "", set()).update(names)
    lines = [f"import {name}" for name in sorted(plain)]
    lines += [f"from {name} import {', '.join(sorted(members[name]))}" for name in sorted(members)]
    return "\n".join(lines)
