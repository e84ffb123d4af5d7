import codecs
from pathlib import Path

import pytest

from harness.api import load_suite
from harness.base import limits
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput
from harness.base.files import Encodings, encoding_of, read_lines, read_text
from harness.suite.manifest import freeze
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
    assert Encodings().read(path) == "".join(read_lines(path, encoding_of(path))) == TEXT


@pytest.mark.parametrize("saved", SAVED)
def test_a_whole_suite_and_its_responses_saved_on_windows_give_the_same_run(harness, saved):
    folder = write_suite("s", instructions=TEXT, toml='description = "café"')
    digest = freeze(load_suite(folder)).digest
    rows = [{"case": case, "text": "não"} for case in right_answers()]
    responses = write_lines("r.jsonl", rows)
    for path in [*folder.iterdir(), responses]:
        text = path.read_text("utf-8").replace("\\u00e3", "ã").replace("\n", "\r\n")
        path.write_bytes(SAVED[saved](text))
    assert [row for _, row in read_json_lines(responses, encoding_of(responses))] == rows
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
        ("It costs 5 €", "cp1252"),
        ("don’t do it", "cp1252"),
        ("the “best” one – so far…", "cp1252"),
        ("Eskişehir, Muğla, Aydın", "cp1254"),
        ("Plzeň, Třebíč, Děčín", "cp1250"),
        ("Šiauliai, Panevėžys, Klaipėda", "cp1257"),
        ("była tam", "cp1250"),
    ],
)
def test_another_legacy_encoding_is_told_from_the_file_or_named(sheets, text, encoding):
    data = f'input,expected\n"{text}",x\n'.encode(encoding)
    assert sheets.cases(data)[0]["input"] == text
    assert sheets.cases(data, options=f'encoding = "{encoding}"')[0]["input"] == text


def test_a_named_encoding_outweighs_the_guess(sheets):
    data = "input,expected\nПривет,x\n".encode("cp1251")
    assert sheets.cases(data, options='encoding = "cp1252"')[0]["input"] == "Ïðèâåò"
    assert "line 2 is not utf-8" in sheets.refusal(data, options='encoding = "utf-8"')
    assert "line 1 is not utf-16" in sheets.refusal(data, options='encoding = "utf-16"')


@pytest.mark.parametrize(
    "text",
    ["1+AGEAYgBj-", "~{<:Ky2;S{#,NpJ)l6HK!#~}", "\x1b[1mé\x1b[0m", "<meta charset=latin-1>é", ""],
)
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    (path := tmp_path / "a").write_bytes(text.encode())
    assert encoding_of(path) == "utf-8"


@pytest.mark.parametrize("around", ["What is 3 {} 4?", "the caf{} is open", "{}lan vital"])
def test_an_encoding_that_stands_in_for_the_guess_holds_for_every_character(tmp_path, around):
    for letter in bytes(range(128, 256)).decode("cp1252", "ignore"):
        text = f"input,expected\n{around.format(letter)},x\n"
        (path := tmp_path / "a").write_bytes(text.encode("cp1252"))
        assert Encodings(otherwise="cp1252").read(path) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_at_the_end_of_a_long_file(tmp_path, encoding):
    text = "plain,words\n" * 100_000 + "café,x\n"
    (path := tmp_path / "a").write_bytes(text.encode(encoding))
    assert Encodings().read(path) == text


QUIZ = "What is the capital of France?,Paris\nHow many legs has a spider?,eight\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Plzeň, Třebíč, Děčín", "cp1250"),
        ("Eskişehir, Muğla, Aydın", "cp1254"),
        ("Столица России", "cp1251"),
        ("Столица России", "koi8-r"),
        ("日本の首都はどこですか", "shift_jis"),
        ("中国的首都在哪里", "gbk"),
        ("臺灣最高的山是哪一座", "big5"),
        ("한국의 수도는 어디입니까", "euc_kr"),
        *(("あいうえおかきくけこ" * 4, name) for name in ("utf-16", "utf-16-le", "utf-16-be")),
        *((text, "cp1252") for text in ("£5", "1½ hours", "32°F", "€5", "It’s", "20 µg", "3 × 4")),
    ],
)
def test_english_rows_around_the_telling_one_do_not_mislead_the_guess(tmp_path, text, encoding):
    for rows in (2, 1000):
        table = f"input,expected\n{QUIZ * rows}{text},yes\n{QUIZ}"
        (path := tmp_path / "a").write_bytes(table.encode(encoding))
        assert Encodings().read(path) == table


def test_a_wrong_guess_shows_though_it_reads_the_first_words_right(tmp_path, caplog):
    (path := tmp_path / "a").write_bytes("Dobrý, malý, velký Třebíč".encode("cp1250"))
    Encodings(otherwise="cp1252").of(path)
    assert 'as in "Dobrý", "Tøebíè". If it has another encoding' in caplog.text


def test_the_guess_that_init_wrote_down_is_shown_once_and_is_in_the_manifest(harness):
    Path("t.csv").write_bytes(f"question,answer\n{QUIZ}What is £5 in pence?,500\n".encode("cp1252"))
    assert 'as in "£5"' in harness("init", "new", "--from", "t.csv").stderr
    assert "Unicode" not in harness("freeze", "new", "-o", "m.json").stderr
    assert read_json("m.json")["encodings"] == {"cases.csv": "cp1252"}
    harness("verify", "m.json")


def test_a_file_that_is_not_unicode_says_how_it_was_read_unless_that_was_named(harness, sheets):
    data = "input,expected\nAção,não\n".encode("cp1252")
    said = harness("freeze", sheets.folder(data)).stderr
    assert said.count("cases.csv is not Unicode, so it is read as cp1252") == 1
    assert 'as in "Ação"' in said
    assert "[cases] encoding = " in said
    named = harness(
        "freeze", sheets.folder(data, options='encoding = "cp1252"'), "--no-seal"
    ).stderr
    assert (
        named
        == harness("freeze", sheets.folder(data.decode("cp1252").encode()), "--no-seal").stderr
    )
    assert "Unicode" not in named


def test_a_byte_order_mark_outweighs_a_named_encoding(sheets):
    data = "input,expected\ncafé,x\n".encode("utf-8-sig")
    assert sheets.cases(data, options='encoding = "cp1252"')[0]["input"] == "café"


def test_cut_off_utf_16_is_refused(tmp_path):
    (path := tmp_path / "a").write_bytes("one\ntwo".encode("utf-16")[:-1])
    with pytest.raises(BadInput, match="line 2 is not utf-16"):
        read_text(path, encoding=encoding_of(path))


def test_our_own_files_are_utf_8_and_nothing_is_guessed(tmp_path):
    (path := tmp_path / "run.json").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(BadInput, match="line 1 is not utf-8"):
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
