"""Invented rows in the shapes in which data sets are published."""

import csv
import io
from pathlib import Path

from harness.api import check, load_suite
from tests.support.tables import encode

TOOLS = [
    ("Which tool drives a nail?", ["saw", "hammer", "file", "clamp"], 1),
    ("Which tool cuts a plank in two?", ["saw", "level", "brush", "vice"], 0),
    ("Which tool shows that a shelf is flat?", ["drill", "chisel", "level", "rasp"], 2),
    ("Which tool spreads paint on a wall?", ["pliers", "mallet", "awl", "roller"], 3),
    ("Which tool makes a round hole?", ["drill", "plane", "trowel", "square"], 0),
    ("Which tool turns a hex nut?", ["sander", "spanner", "ruler", "knife"], 1),
    ("Which tool lays mortar?", ["punch", "scriber", "trowel", "gouge"], 2),
    ("Which tool measures a room?", ["anvil", "lathe", "router", "tape"], 3),
]
FACTS = [
    ("How many legs has a spider?", "Eight", "8"),
    ("What is frozen water called?", "Ice", "Solid water"),
    ("Which month follows March?", "April", "The fourth month"),
    ("How many sides has a hexagon?", "Six", "6"),
    ("What do bees make from nectar?", "Honey", "Raw honey"),
    ("Which planet is nearest the sun?", "Mercury", "The innermost one"),
]


def saved(name, rows):
    """Writes objects as the suffix says, lists as rows of CSV, and text or bytes as they are."""
    if isinstance(rows, list) and name.endswith(".parquet"):
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), name)
        return name
    if isinstance(rows, list) and isinstance(rows[0], list):
        csv.writer(text := io.StringIO()).writerows(rows)
        rows = text.getvalue()
    data = encode(rows, name.rpartition(".")[2]) if isinstance(rows, list) else rows
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def started(harness, name, rows, *flags):
    """The suite that init proposes, which must have no error, and what init said."""
    output = harness("init", "new", "--from", saved(name, rows), *flags).stdout
    assert [str(f) for f in check("new") if f.severity == "error"] == []
    return load_suite("new"), output


def refusal(harness, name, rows, *flags):
    """What init says when it writes nothing."""
    said = harness("init", "new", "--from", saved(name, rows), *flags, status=2).stderr
    assert not Path("new").exists()
    return said


def asked(suite):
    """The last message of each request."""
    return [suite.request(case).messages[-1].content for case in suite.cases]


def warnings(folder="new"):
    return [str(f) for f in check(folder) if f.severity == "warning"]
