"""How much of a terminal some output takes, and whether its advice works."""

import shlex

from rich.cells import cell_len

from tests.support.commands import invoke


def height(output, columns=80):
    """With the lines that the terminal wraps."""
    return sum(max(1, -(-cell_len(line) // columns)) for line in output.splitlines())


def follow_commands(output):
    """Run each command that `output` suggests, with no browser. Returns them."""
    lines = [line for line in output.splitlines() if line.startswith("  harness ")]
    commands = [shlex.split(line)[1:] for line in lines]
    for command in commands:
        invoke(*command, *(("--no-open", "-o", "page.html") if command[0] == "explore" else ()))
    return commands
