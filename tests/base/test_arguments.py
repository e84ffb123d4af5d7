import ast
import re
from pathlib import Path

import click
import pytest

import harness
from harness.base.arguments import FLAGS, as_flags
from harness.cli import main

PACKAGE = Path(harness.__file__).parent
COMMANDS = [main.get_command(click.Context(main), name) for name in main.list_commands(None)]
OFFERED = {
    flag
    for command in COMMANDS
    for option in command.params
    for flag in (*option.opts, *option.secondary_opts)
    if flag.startswith("-")
}


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Give `out=` a folder, or `resume=True`.", "Give --out a folder, or --resume."),
        ("`header=False`", "--no-header"),
        ("`sample=N`", "--sample N"),
        ("`inputs=[COLUMN]`", "--input COLUMN"),
        ("`model='openai:NAME', host=URL`", "-m openai:NAME --host URL"),
        ("`levels=['F16', 'Q4_K_M']`", "--quant F16,Q4_K_M"),
        ("`settings={'chat': False, 'top_k': None}`", "--set chat=false --set top_k=off"),
        (f"`reuse={'my runs/a'!r}`", "--reuse 'my runs/a'"),
    ],
)
def test_the_command_line_reads_its_own_spelling(python, shell):
    assert as_flags(python) == shell


@pytest.mark.parametrize(
    "text", ["`expected`", "`colour=1`", "`limit=(`", "`limit=f(x)`", "`limit=1)+g(`", "`out=\0`"]
)
def test_what_names_no_argument_stays(text):
    assert as_flags(text) == text


def test_each_flag_exists():
    assert set(FLAGS.values()) <= OFFERED


def messages(file):
    """Each string but the docstrings, with N for what an f-string puts in."""
    tree = ast.parse(file.read_bytes())
    skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            skipped |= set(node.values)
            parts = [part.value if isinstance(part, ast.Constant) else "N" for part in node.values]
            yield node.lineno, "".join(parts)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.lineno, node.value


def test_no_message_names_a_flag_to_a_python_caller():
    """A whole command, which starts with `harness` or `python`, is for a shell whoever reads it.

    A lone -m is an argument of Python itself. A bundle's own steps are all such commands.
    """
    found = []
    for file in sorted(PACKAGE.rglob("*.py")):
        name = file.relative_to(PACKAGE).as_posix()
        if name.startswith(("cli/", "native/built/", "base/arguments.py", "publish/checking.py")):
            continue
        for line, text in messages(file):
            prose = re.sub(r"`(harness|python) [^`]*`|^harness .*|^-m$", "", text)
            flags = OFFERED.intersection(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", prose))
            mentions = re.findall(r"`([a-z_]+)=[^`]*`", as_flags(prose))
            found += [f"{name}:{line} names {flag}" for flag in flags]
            found += [f"{name}:{line} `{each}=` becomes no flag" for each in mentions]
    assert not found, "\n" + "\n".join(found)
