"""What spreadsheets and logs add to a table is no part of its cases."""

import pytest

from harness.suite.load import load_suite
from harness.suite.manifest import freeze
from tests.support.tables import encode, object_of, workbook

TALK = [
    {"role": "user", "content": "Set a timer."},
    {"role": "assistant", "content": "How long?"},
    {"role": "user", "content": "Ten minutes."},
]


def as_released(folder):
    """The suite as a manifest of grading version 3 reads it."""
    return load_suite(folder, frozen=freeze(load_suite(folder)).but(grading_version=3))


@pytest.mark.parametrize("last", ["Total,,5", ",TOTAL:,5", "c,Grand total,$5.00", "Summe,,"])
def test_a_last_row_of_totals_is_left_out_and_said(sheets, caplog, last):
    cases = sheets.cases(f"id,input,expected\na,Tea?,2\nb,Milk?,3\n{last}\n")
    assert [case["id"] for case in cases] == ["a", "b"]
    assert "line 4 is a row of totals" in caplog.text


def test_a_total_that_is_a_formula_is_left_out(sheets):
    data = workbook(
        [["input", "expected"], ["Tea?", 2], ["Total"]],
        lambda book: book.active.cell(3, 2, "=SUM(B2:B2)"),
    )
    assert len(sheets.cases(data, "xlsx")) == 1


@pytest.mark.parametrize(
    ("rows", "options"),
    [("Tea,Tee\nTotal,Gesamt", ""), ("Total,5\nTea,3", ""), ("Tea,3\nTotal,5", "totals = false")],
)
def test_the_word_total_may_be_a_case(sheets, rows, options):
    assert len(sheets.cases(f"input,expected\n{rows}\n", options=options)) == 2


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_blanks_around_a_cell_are_no_part_of_the_answer(sheets, kind):
    data = encode([{"input": " a ", "expected": {"city": " São  Paulo\u00a0\n"}}], kind)
    [case] = sheets.cases(data, kind, object_of(city="string"))
    assert (case["input"], case["expected"]) == (" a ", {"city": "São  Paulo"})
    assert sheets.cases("input,expected\na,Lima \n")[0]["expected"] == "Lima"


def test_an_old_manifest_keeps_its_blanks_and_its_totals(sheets):
    suite = as_released(sheets.folder("input,expected\nTea?,2 \nTotal,2\n"))
    assert [case.expected for case in suite.cases] == ["2 ", "2"]


@pytest.mark.parametrize(
    ("cell", "number"),
    [("$1,250.50", 1250.5), ("3.5 €", 3.5), ("(7.75)", -7.75), ("7.75-", -7.75), ("1,200", 1200)],
)
def test_a_number_is_read_as_a_ledger_has_it(sheets, cell, number):
    table = f'input,expected.n\na,0.5\nb,"{cell}"\n'
    assert sheets.cases(table, schema=object_of(n="number"))[1]["expected"] == {"n": number}


@pytest.mark.parametrize("kind", ["jsonl", "yaml"])
def test_messages_are_sent_as_turns_unless_the_suite_says_otherwise(sheets, kind):
    def roles(suite):
        return [message.role for message in suite.own_messages(suite.cases["1"])]

    data = encode([{"input": TALK, "expected": "done"}], kind)
    assert roles(load_suite(sheets.folder(data, kind))) == ["user", "assistant", "user"]
    assert roles(as_released(sheets.folder(data, kind))) == ["user"]
    assert roles(load_suite(sheets.folder(data, kind, toml="prompt.conversation = false"))) == [
        "user"
    ]
