"""Seeded damage to files, and a suite that has something of everything to damage."""

import io
import json
import os
import random
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.base import limits
from harness.base.errors import HarnessError
from tests.support.commands import CASES, write_suite
from tests.support.tables import encode, object_of

SCALE = int(os.environ.get("HARNESS_FUZZ", "1"))
SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',;:\t\n\r\0\\[]{}<>&*!|#%-.=?\xff\x81"),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"\\ud800", b"1e999", b"NaN", b"9" * 5000, b"[" * 2000),
    *(b"&a ", b"*a", b"<<: ", b"!!binary ", b"---\n", b"sep=\n", b"expected.", b"../", b"null"),
    *(b"{{", b"{%", b"%}", "٣²".encode(), b"1E+400", b"-1", b"0"),
]
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 10**30, 10**400, "", " ", "x", "\0", "../..", "#", "(", "%"),
    *([], [[]], [None], ["x", "x"], {}, {"": {}}, {"$ref": "#"}, {"type": "array"}, "\x1b[2J"),
]
RICH_SCHEMA = object_of(
    total={"$ref": "#/$defs/count"},
    even="boolean",
    day={"type": "string", "format": "date", "pattern": "^2"},
    tags={"type": "array", "items": {"anyOf": [{"enum": ["a", "b"]}, {"type": "number"}]}},
) | {"$defs": {"count": {"type": "integer", "minimum": 0, "multipleOf": 0.5}}}
RICH_CASES = [
    case
    | {"expected": case["expected"] | {"day": "2024-01-31", "tags": ["a", 1.5]}}
    | {"input": {"sum": case["input"]}, "meta": {"size": "s"}}
    for case in CASES
]
RICH_TOML = """
[settings]
seed = 1
[grading.fields]
tags = "set"
total = { compare = "number", tolerance = 0.1 }
[cases]
date_format = "%d/%m/%Y"
ignore = ["notes"]
"""


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        span = slice(at, at + rng.choice([0, 0, 1, 3, 20]))
        copied = data[rng.randrange(len(data) + 1) :][:30]
        data[span] = rng.choice([b"", rng.randbytes(1), copied, *rng.sample(SPLINTERS, 5)])
    return bytes(data)


def reshaped(value, rng):
    """Still JSON, with one value replaced or dropped, so that it gets past the parser."""
    if not (isinstance(value, dict | list) and value and rng.random() < 0.85):
        return rng.choice(ODD_VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = reshaped(value[key], rng)
    return value


def mutated(data, suffix, rng):
    if suffix == ".xlsx" and rng.random() < 0.9:
        parts = unzipped(data)
        name = rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * 12])
        return zipped(parts | {name: damaged(parts[name], rng)})
    if suffix == ".json" and rng.random() < 0.7:
        return json.dumps(reshaped(json.loads(data), rng)).encode()
    if suffix == ".jsonl" and rng.random() < 0.7:
        rows = reshaped([json.loads(line) for line in data.splitlines()], rng)
        return encode(rows if isinstance(rows, list) else [rows], "jsonl")
    return damaged(data, rng)


def mutations(path, count):
    """Puts each seeded mutation in the file's place in turn."""
    original = path.read_bytes()
    for seed in range(count * SCALE):
        path.write_bytes(mutated(original, path.suffix, random.Random(f"{path.name} {seed}")))
        yield seed
    path.write_bytes(original)


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return data.getvalue()


@contextmanager
def refused_in_little_memory(cause):
    tracemalloc.start()
    try:
        with pytest.raises(HarnessError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < 64 * limits.MIB
    finally:
        tracemalloc.stop()


def rich_suite(folder, kind="jsonl"):
    write_suite(folder, None, RICH_SCHEMA, RICH_TOML, prompt="{% if sum %}{{ sum }}{% endif %}")
    (Path(folder) / f"cases.{kind}").write_bytes(encode(RICH_CASES, kind))
    return Path(folder)
