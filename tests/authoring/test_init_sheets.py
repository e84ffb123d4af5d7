"""What `init` makes of sheets as people keep them: sums, row numbers, encodings and checks."""

from pathlib import Path

import pytest

from harness.kinds.instruction_cases import standard_instructions
from tests.support.published import started

BILLS = "question;answer\nWhat do 5 chairs cost?;1.250,5\nAnd 12 desks?;24.000\nAnd 2 lamps?;98\n"


@pytest.mark.parametrize("label", ["Genel Toplam", "Celkem Kč", "Součet", "Kokku", ""])
def test_a_last_row_with_the_sum_of_its_column_is_left_out_in_any_language(harness, label):
    suite, output = started(harness, "t.csv", f"{BILLS}{label};25.348,5\n")
    assert len(suite.cases) == 3
    assert "line 5, since it is a row of totals" in output


@pytest.mark.parametrize(("last", "said"), [("Jam,5", True), ("Jam?,5", False), ("Jam,6", False)])
def test_a_sum_that_may_be_chance_stays_a_case(harness, last, said):
    suite, output = started(harness, "t.csv", f"question,answer\nTea,2\nMilk,3\n{last}\n")
    assert len(suite.cases) == 3
    assert ("it has the sum of the rows above" in output) == said


def test_a_column_of_instruction_checks_is_graded_as_such(harness):
    rows = [["input", "answer"], ["Toast", "number_words: less than 8\nno_comma"], ["Hi", "title"]]
    suite, output = started(harness, "t.csv", rows)
    assert (suite.grading.compare, len(suite.cases["1"].expected)) == ("instructions", 2)
    said = output + Path("new/suite.toml").read_text("utf-8")
    assert "schema.json" not in said
    assert "instructions.md" not in said


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("existence: 1,000", ["1,000"]),
        ("forbidden_words: tea,$1,250.50, 2,5 kg", ["tea", "$1,250.50", "2,5 kg"]),
        ("existence: 1,2,3", ["1", "2", "3"]),
        ("existence: 1990,2000", ["1990", "2000"]),
        ("number_words: less than 1,000", 1000),
        ("frequency: 1,000, at least 2", "1,000"),
    ],
)
def test_a_comma_within_a_number_parts_no_arguments(cell, value):
    assert value in standard_instructions(cell)[0]["arguments"].values()


def test_the_encoding_is_guessed_once_and_a_count_of_rows_is_the_id(harness):
    table = "Número;question;answer\n1;Capital da nação?;Brasília\n2;Maior cidade?;São Paulo\n"
    Path("t.csv").write_bytes(table.encode("cp1252"))
    said = harness("init", "new", "--from", "t.csv")
    assert (said.stdout + said.stderr).count("not Unicode") == 1
    assert 'The id is in the column "Número"' in said.stdout
    assert 'fallback_encoding = "cp1252"' in Path("new/suite.toml").read_text("utf-8")
    assert "Unicode" not in harness("freeze", "new").stderr
