"""How much of a terminal some output takes."""

from rich.cells import cell_len


def height(output, columns=80):
    """With the lines that the terminal wraps."""
    return sum(max(1, -(-cell_len(line) // columns)) for line in output.splitlines())
