"""`init` guesses how a file is laid out and writes that down. Loading then guesses nothing."""

import tomllib

import pytest

from harness.api import init_suite, load_suite
from harness.base.errors import BadInput
from harness.ingest import delimited, table
from harness.suite.manifest import freeze
from tests.support.tables import workbook

PRICES = "Export\n\nQuestion; Answer\nWas kostet die Tür für Jürgen?; 12,5\nÖl, süß?; 3,25\n"
LAYOUT = {
    "fallback_encoding",
    "delimiter",
    "spaced",
    "header",
    "header_row",
    "sheet",
    "decimal_mark",
}


@pytest.fixture
def started(tmp_path):
    def start(name, data):
        (tmp_path / name).write_bytes(data)
        init_suite(tmp_path / "suite", tmp_path / name)
        return tomllib.loads((tmp_path / "suite/suite.toml").read_text("utf-8"))["cases"]

    return start


def test_the_layout_of_a_csv_file_is_written_down_and_not_guessed_again(
    started, tmp_path, monkeypatch
):
    written = started("prices.csv", PRICES.encode("cp1252"))
    assert {key: written[key] for key in LAYOUT & written.keys()} == {
        "fallback_encoding": "cp1252",
        "delimiter": ";",
        "spaced": True,
        "header": True,
        "header_row": 3,
        "decimal_mark": ",",
    }
    monkeypatch.delattr(delimited, "find_delimiter")
    monkeypatch.delattr(delimited, "is_spaced")
    monkeypatch.delattr(table, "find_header")
    suite = load_suite(tmp_path / "suite")
    assert [case.expected["answer"] for case in suite.cases] == [12.5, 3.25]
    assert suite.encodings == {"cases.csv": "cp1252"}  # as written down


def test_a_suite_without_those_keys_has_the_same_digest(started, tmp_path):
    started("prices.csv", PRICES.encode("cp1252"))
    digest = freeze(load_suite(tmp_path / "suite")).digest
    lines = (toml := tmp_path / "suite/suite.toml").read_text("utf-8").splitlines()
    toml.write_text("\n".join(n for n in lines if n.split(" ")[0] not in LAYOUT), "utf-8")
    assert freeze(load_suite(tmp_path / "suite")).digest == digest


@pytest.mark.parametrize(("first", "then"), [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_a_table_may_be_saved_again_in_another_encoding(started, tmp_path, first, then):
    started("prices.csv", PRICES.encode(first))
    digest = freeze(load_suite(tmp_path / "suite")).digest
    next(tmp_path.glob("suite/*.csv")).write_bytes(PRICES.encode(then))
    assert freeze(load_suite(tmp_path / "suite")).digest == digest


def test_a_workbook_s_sheet_and_header_row_are_written_down(started):
    written = started("a.xlsx", workbook([["A title"], [], ["question", "answer"], ["q", "a"]]))
    assert (written["sheet"], written["header_row"]) == ("Sheet", 3)
    assert "encoding" not in written


@pytest.mark.parametrize("mark", [";", "|", ","])
def test_what_is_between_choices_is_written_down(started, mark):
    rows = "".join(f'Which tool is {n.lower()}pt?,"saw{mark} file{mark} awl",{n}\n' for n in "ABC")
    assert started("a.csv", f"question,choices,answer\n{rows}".encode())["separator"] == mark


@pytest.mark.parametrize("saved", [PRICES.replace(";", "\t"), PRICES.removeprefix("Export\n")])
def test_a_file_that_is_saved_in_another_layout_is_refused_with_the_keys(started, tmp_path, saved):
    started("prices.csv", PRICES.encode())
    (tmp_path / "suite/cases.csv").write_bytes(saved.encode())
    with pytest.raises(BadInput, match="correct or remove delimiter and header_row"):
        load_suite(tmp_path / "suite")


def test_another_file_of_cases_need_not_have_the_same_title(started, tmp_path):
    started("prices.csv", PRICES.encode())
    (other := tmp_path / "more.csv").write_bytes(b"Question;Answer\nTea?;2,5\n")
    assert [c.expected for c in load_suite(tmp_path / "suite", cases=other).cases] == [
        {"answer": 2.5}
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,250.5", 1250.5),
        ("1.250,5", 1250.5),
        ("1\u00a0250,5", 1250.5),
        ("555 123 456", "555 123 456"),
        ("192.168.100.200", "192.168.100.200"),
    ],
)
def test_grouped_digits_are_a_number_if_decimals_show_that(started, tmp_path, cell, value):
    started("a.csv", f'question,answer\nHow much?,"{cell}"\nHow many?,3\n'.encode())
    assert load_suite(tmp_path / "suite").cases["1"].expected == {"answer": value}
