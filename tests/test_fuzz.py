"""Damaged and hostile files give a clear error: no traceback, hang or runaway memory.

Each test makes its own files. HARNESS_FUZZ=20 runs twenty times as many seeded mutations.
"""

import io
import json
import os
import random
import shutil
import socket
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness import limits
from harness.api import check, freeze, load_suite
from harness.errors import BadInput, HarnessError
from harness.generation import Generation
from harness.grading.grader import Grader
from harness.store.checksums import file_digests, format_checksums
from tests.support.commands import CASES, SCHEMA, grade_answers, right_answers, write_suite
from tests.support.tables import FORMATS, encode, object_of, workbook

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


@pytest.mark.parametrize(
    "name", [*(f"cases.{kind}" for kind in FORMATS), "suite.toml", "schema.json", "prompt.j2"]
)
def test_a_damaged_suite_is_refused_or_else_runs_and_verifies(harness, name):
    folder = rich_suite("s", name.partition(".")[2] if name.startswith("cases") else "jsonl")
    refused = 0
    for seed in mutations(folder / name, 40):
        try:
            check(folder)
            freeze(folder, out="manifest.json")
        except HarnessError:
            refused += 1
        else:
            answers = right_answers(case.plain() for case in load_suite(folder).cases)
            harness("verify", grade_answers(folder, answers, f"run{seed}"))
    assert refused


@pytest.mark.parametrize("kind", FORMATS)
def test_init_on_a_damaged_table_ends_clearly(harness, kind):
    (table := Path(f"table.{kind}")).write_bytes(encode(RICH_CASES, kind))
    for seed in mutations(table, 15):
        status = harness("init", f"s{seed}", "--from", table, status=None).exit_code
        assert (status, Path(f"s{seed}").exists()) in ((0, True), (2, False))
        with suppress(HarnessError):
            check(f"s{seed}")


@pytest.mark.parametrize("free_text", [False, True])
def test_any_reply_gets_an_outcome(tmp_path, free_text):
    if free_text:
        toml = "[grading]\nextract = 'total.: (.*?),'\ncompare = 'number'"
        write_suite(tmp_path, [CASES[0] | {"expected": "4"}], None, toml)
    suite = load_suite(tmp_path if free_text else rich_suite(tmp_path))
    grader, outcomes = Grader(suite), set()
    for seed in range(1000 * SCALE):
        rng = random.Random(seed)
        reply = mutated(json.dumps(RICH_CASES[0]["expected"]).encode(), ".json", rng)
        finish = rng.choice(["stop", "stop", "length", "unknown"])
        generation = Generation(text=reply.decode(errors="replace"), finish=finish)
        outcomes.add(grader.grade(suite.cases["a1"], [generation]).outcome)
    assert outcomes == {"correct", "wrong", "malformed", "truncated"}


@pytest.mark.parametrize(
    "reply", ["[" * 10**6, '{"a":' * 10**5, "9" * 10**6, '"\\' * 10**6], ids=len
)
def test_a_huge_reply_is_malformed(tmp_path, reply):
    suite = load_suite(write_suite(tmp_path))
    grade = Grader(suite).grade(suite.cases["a1"], [Generation(text=reply, finish="stop")])
    assert grade.outcome == "malformed"


def test_damaged_responses_end_clearly(harness):
    grade_answers(write_suite("s"), right_answers(), "run")
    for seed in mutations(responses := Path("run.responses.jsonl"), 40):
        options = ("--responses", responses, "--name", "m", "--out", f"run{seed}")
        status = harness("grade", "s", *options, status=None).exit_code
        assert (status, Path(f"run{seed}").exists()) in ((0, True), (2, False), (3, True))


@pytest.mark.parametrize(
    "name",
    [
        *("run.json", "manifest.json", "records.jsonl", "summary.json", "SHA256SUMS"),
        *("suite/suite.toml", "suite/schema.json", "suite/cases.jsonl"),
    ],
)
def test_a_damaged_run_is_a_finding_or_an_error(harness, name):
    answers = right_answers(RICH_CASES) | {"c": "no"}
    run = grade_answers(rich_suite("s"), answers, "run")
    shutil.copytree(run, "intact")
    noticed = 0
    for seed in mutations(run / name, 20):
        if name != "SHA256SUMS":  # rewritten, so that the damage gets further
            (run / "SHA256SUMS").write_text(format_checksums(file_digests(run)), "utf-8")
        noticed += harness("verify", run, status=None).exit_code != 0
        command = [("report", run), ("show", run), ("compare", run, "intact")][seed % 3]
        assert harness(*command, status=None).exit_code in (0, 1, 2, 3)
    assert noticed


def test_yaml_aliases_cannot_multiply(sheets):
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with refused_in_little_memory("aliases written out"):
        load_suite(sheets.folder("\n".join(["l0: &l0 lol", *levels]), "yaml"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.jsonl", '{"input": ' + "[" * 10**5),
        ("cases.json", "[" * 100 + "]" * 100),
        ("cases.yaml", "[" * 10**5),
        ("cases.yaml", "- " * 10**5),
        ("cases.yaml", "- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(99))),
        ("cases.csv", "input" + ".a" * 10**4 + ",expected\nq,a"),
        ("cases.csv", "input,expected.tags\nq," + "[" * 10**5),
        ("schema.json", '{"not":' * 10**4),
        ("suite.toml", 'name = "s"\nparams.a = ' + "[" * 10**4),
        ("suite.toml", 'name = "s"\nparams' + ".a" * 5000 + " = 1"),
        ("prompt.j2", "{{" + "(" * 10**4),
    ],
    ids=lambda value: value[:12],
)
def test_deep_nesting_is_refused(tmp_path, name, text):
    rich_suite(tmp_path, name.partition(".")[2] if name.startswith("cases") else "jsonl")
    (tmp_path / name).write_text(text, "utf-8")
    with refused_in_little_memory("nested|deep|recursion"):
        freeze(tmp_path, out=tmp_path / "manifest.json")


def bomb(kind):
    parts = unzipped(workbook([["input", "expected"], ["q", "a"]]))
    name = "xl/worksheets/sheet1.xml"

    def with_rows(rows):
        return parts | {name: parts[name].replace(b"</sheetData>", rows + b"</sheetData>")}

    if kind == "padding":
        return zipped(with_rows(b" " * 20 * limits.MIB))
    if kind == "entities":
        return zipped(parts | {name: b'<!DOCTYPE a [<!ENTITY b "c">]>' + parts[name]})
    if kind == "last row":
        return zipped(with_rows(b'<row r="2000000000"><c r="A1"><v>1</v></c></row>'))
    if kind == "last column":
        rows = (b'<row r="%d"><c r="XFD%d"/></row>' % (n, n) for n in range(3, 9000))
        return zipped(with_rows(b"".join(rows)))
    return zipped(parts, zipfile.ZIP_BZIP2)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("padding", "100 times its size"),
        ("entities", "XML entities"),
        ("last column", "more than the limit"),
        ("bzip2", "no spreadsheet uses"),
    ],
)
def test_a_workbook_bomb_is_refused(sheets, monkeypatch, kind, cause):
    folder = sheets.folder(bomb(kind), "xlsx")
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 2 * limits.MIB)
    with refused_in_little_memory(cause):
        load_suite(folder)


def test_a_row_far_beyond_a_sheet_s_last_is_not_counted_up_to(sheets):
    assert "more than the limit" in sheets.refusal(bomb("last row"), "xlsx")


@pytest.mark.parametrize("parts", ["~".join("x" * 9), "+".join("x" * 9), "[x,x,x,x,x,x,x,x,x]"])
def test_a_template_cannot_multiply_a_value(tmp_path, monkeypatch, parts):
    monkeypatch.setattr(limits, "PROMPT_CHARS", limits.MIB)
    loops = "{% for x in [input] %}" + f"{{% for x in [{parts}] %}}" * 9
    write_suite(tmp_path, CASES[-1:], prompt=loops + "{{ x }}" + "{% endfor %}" * 10)
    with refused_in_little_memory("exceeds the limit"):
        freeze(tmp_path, out=tmp_path / "manifest.json")


@pytest.mark.parametrize(
    ("reply", "outcome"), [("19.99", "correct"), ("9" * 400, "wrong"), ("0.001", "malformed")]
)
def test_multiple_of_is_exact(tmp_path, reply, outcome):
    suite = load_suite(
        write_suite(tmp_path, [CASES[-1] | {"expected": 19.99}], {"multipleOf": 0.01})
    )
    grade = Grader(suite).grade(suite.cases["c"], [Generation(text=reply, finish="stop")])
    assert grade.outcome == outcome


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef", "$schema", "$id"])
def test_an_address_in_a_schema_is_never_fetched(harness, keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        total = {keyword: address, "allOf": [{"$ref": "#"}] if keyword == "$id" else [{}]}
        write_suite("s", schema=object_of(total=total, even="boolean"))
        result = harness("check", "s", status=None)
        assert ("Nothing is fetched" in result.stderr) == keyword.lower().endswith("ref")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pattern_or_schema_that_would_run_for_ever_is_stopped(harness, monkeypatch):
    monkeypatch.setattr(limits, "MATCH_SECONDS", 0.2)
    text = "a" * 60 + "!"
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    for schema in ({"pattern": "(a+)+$"}, {"$ref": "#/$defs/d0", "$defs": doubling | {"d60": {}}}):
        write_suite("s", [CASES[-1] | {"expected": text}], schema)
        assert "took more than the limit" in harness("check", "s", status=2).stderr
    write_suite("t", [CASES[-1] | {"expected": "a"}], None, "[grading]\nextract = '(a+)+$'")
    grade_answers("t", {"c": text}, "run", status=3)
    assert "aaa!" in Path("run/records.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    "toml",
    [
        '[cases]\nfile = "../private.jsonl"',
        "[cases]\nfile = '{private}'",
        '[prompt]\ninstructions = "../private.jsonl"',
        '[prompt]\ntemplate = "../private.jsonl"',
    ],
)
def test_a_path_cannot_leave_the_suite(tmp_path, toml):
    (private := tmp_path / "private.jsonl").write_bytes(encode(CASES, "jsonl"))
    with pytest.raises(BadInput, match="leads outside"):
        load_suite(write_suite(tmp_path / "s", toml=toml.format(private=private)))


def test_a_link_cannot_leave_a_suite_or_a_run(harness):
    run = grade_answers(rich_suite("s"), right_answers(RICH_CASES), "run")
    for path in [*Path("s").iterdir(), *run.rglob("*")]:
        path.rename("outside")
        path.symlink_to(Path("outside").absolute())
        command, status = (("check", "s"), 2) if path.parts[0] == "s" else (("verify", run), 1)
        output = harness(*command, status=status).output
        assert "leads outside" in output or "is a link" in output, path
        path.unlink()
        Path("outside").rename(path)


@pytest.mark.parametrize("name", ["instructions.md", "cases.jsonl"])
def test_a_pipe_is_refused_and_not_waited_for(tmp_path, name):
    (write_suite(tmp_path) / name).unlink()
    os.mkfifo(tmp_path / name)
    with pytest.raises(BadInput, match="not a file"):
        load_suite(tmp_path)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("instructions.md", limits.TEXT_FILE_BYTES),
        ("cases.csv", limits.TABLE_FILE_BYTES),
        ("cases.jsonl", limits.TABLE_FILE_BYTES),
        ("cases.yaml", limits.DOCUMENT_BYTES),
        ("cases.xlsx", limits.DOCUMENT_BYTES),
    ],
)
def test_a_file_over_its_limit_is_refused_unread(tmp_path, name, size):
    rich_suite(tmp_path, name.partition(".")[2] if name.startswith("cases") else "jsonl")
    os.truncate(tmp_path / name, size + 1)
    with refused_in_little_memory("larger than the limit"):
        load_suite(tmp_path)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("CASES", "at most 2 cases"),
        ("CASE_BYTES", "the case is larger"),
        ("COLUMNS", "limit of 2 columns"),
    ],
)
def test_too_much_in_a_table_is_refused(sheets, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    assert cause in sheets.refusal(encode(CASES, "csv"), schema=SCHEMA)


def test_reading_stops_after_many_faulty_rows(sheets):
    findings = check(sheets.folder("input,expected\n" + "a,b,c\n" * 5000))
    assert len(findings) == limits.FAULTY_ROWS + 1
