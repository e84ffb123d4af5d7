"""Bombs, endless patterns and paths that lead away are refused, quickly and in little memory."""

import os
import socket
import zipfile
from pathlib import Path

import pytest

from harness.api import check, freeze, load_suite
from harness.base import limits
from harness.base.errors import BadInput
from harness.base.generation import Generation
from tests.support.commands import CASES, SCHEMA, grade_answers, right_answers, write_suite
from tests.support.damage import RICH_CASES, refused_in_little_memory, rich_suite, unzipped, zipped
from tests.support.tables import encode, object_of, workbook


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
    grade = suite.grader.grade(suite.cases["c"], [Generation(text=reply, finish="stop")])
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
    for path in [*Path("s").iterdir(), *run.rglob("[!.]*")]:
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
