import codecs

import pytest

from harness import limits
from harness.api import load_suite
from harness.errors import BadInput
from harness.manifest import freeze
from harness.suite.text import read_json_lines, read_lines, read_text
from tests.support.commands import CASES, read_json, right_answers, write_lines, write_suite

TEXT = "Ação, café – “naïve” Größe: 5 €… « voilà »\nl’été, 1ª vez\n"
SAVED = {
    "utf-8-sig": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("saved", SAVED)
def test_encoding_and_line_ends_do_not_change_the_text(tmp_path, saved, end):
    (path := tmp_path / "a").write_bytes(SAVED[saved](TEXT.replace("\n", end)))
    assert read_text(path) == "".join(read_lines(path)) == TEXT


@pytest.mark.parametrize("saved", SAVED)
def test_a_whole_suite_and_its_responses_saved_on_windows_give_the_same_run(harness, saved):
    folder = write_suite("s", instructions=TEXT, toml='description = "café"')
    digest = freeze(load_suite(folder)).digest
    rows = [{"case": case, "text": "não"} for case in right_answers()]
    responses = write_lines("r.jsonl", rows)
    for path in [*folder.iterdir(), responses]:
        text = path.read_text("utf-8").replace("\\u00e3", "ã").replace("\n", "\r\n")
        path.write_bytes(SAVED[saved](text))
    assert [row for _, row in read_json_lines(responses)] == rows
    harness("grade", folder, "--responses", responses, "--name", "m", "--out", "run")
    summary = read_json("run/summary.json")
    assert (summary["manifest"], summary["cases"]["answered"]) == (digest, len(CASES))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, мир", "cp1251"),
        ("こんにちは世界", "shift_jis"),
        ("你好世界", "gbk"),
        ("안녕하세요", "cp949"),
        ("un café noir", "mac_roman"),
        ("un café noir", "cp850"),
        ("była tam", "cp1250"),
    ],
)
def test_another_legacy_encoding_is_refused_until_it_is_named(sheets, text, encoding):
    data = f'input,expected\n"{text}",x\n'.encode(encoding)
    assert "line 2" in (refusal := sheets.refusal(data))
    assert "encoding" in refusal
    assert sheets.cases(data, options=f'encoding = "{encoding}"')[0]["input"] == text


def test_a_file_in_two_encodings_is_refused(tmp_path):
    (path := tmp_path / "a").write_bytes("café\n".encode() + "café\n".encode("cp1252"))
    with pytest.raises(BadInput, match="line 2"):
        read_text(path)


def test_cut_off_utf_16_is_refused(tmp_path):
    (path := tmp_path / "a").write_bytes("one\ntwo".encode("utf-16")[:-1])
    with pytest.raises(BadInput, match="line 2 is not utf-16"):
        read_text(path)


def test_a_workbook_under_another_name_is_recognised(sheets):
    assert "zip archive" in sheets.refusal(b"PK\x03\x04 and so on")


def test_only_cr_and_lf_end_a_line(tmp_path):
    (path := tmp_path / "a").write_bytes('"a\u2028b\x85c"\n\n\ufeff"d"'.encode())
    assert list(read_json_lines(path)) == [("a, line 1", "a\u2028b\x85c"), ("a, line 3", "d")]


def test_a_long_line_is_refused_with_its_number(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    (path := tmp_path / "a").write_bytes(b"1\n" + b"2" * 200)
    with pytest.raises(BadInput, match="line 2 is longer than the limit"):
        list(read_json_lines(path))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "object",}', "comma"),
        ('// mine\n{"type": "object"}', "comments"),
        ('```json\n{"type": "object"}\n```', "code fence"),
        ("{“type”: “object”}", "plain double quotes"),
        ("", "empty"),
    ],
)
def test_broken_json_is_explained_in_the_author_s_terms(tmp_path, text, cause):
    (write_suite(tmp_path) / "schema.json").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=cause):
        load_suite(tmp_path)
