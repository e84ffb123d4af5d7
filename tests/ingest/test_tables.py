"""CSV and XLSX as spreadsheets and people save them."""

from datetime import date, datetime

import pytest

from harness.base.errors import BadInput
from tests.support.tables import object_of, workbook

SCHEMA = object_of(amount="number", ok="boolean")
CLEAN = 'id,input,expected.amount,expected.ok\na,"one, two\nthree",1250.5,true\nb, café ,3,false\n'
SEMICOLONS = 'id;input;expected.amount;expected.ok\na;"one, two\nthree";{};true\nb; café ;3;false\n'
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "CRLF, also inside a cell": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Excel's Unicode text": SEMICOLONS.format(1250.5).replace(";", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "semicolons": SEMICOLONS.format(1250.5),
    "a decimal comma": SEMICOLONS.format("1250,50"),
    "thousands points": SEMICOLONS.format("1.250,5"),
    "thousands spaces": SEMICOLONS.format("1\u00a0250,5"),
    "a sep line": "\ufeffsep=;\n" + SEMICOLONS.format(1250.5),
    "a title": "Cases; second draft,,,\nExported by,me\n\n" + CLEAN,
    "empty rows": f"\n{HEADER}\n,,,\n  \n{BODY},,,\n\n",
    "header case and spaces": f" ID , Input , EXPECTED.AMOUNT , Expected.Ok \n{BODY}",
    "capital truth values": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "a last empty column": CLEAN.replace("ok\n", "ok,\n").replace("ue\n", "ue,\n")[:-1] + ",",
    "a space after each comma but before a quote": (
        f'{HEADER.replace(",", ", ")}\na,"one, two\nthree", 1250.5, true\n b," café ", 3, false'
    ),
    "a space after each comma": (
        f'{HEADER.replace(",", ", ")}\na, "one, two\nthree", 1250.5, true\nb, " café ", 3, false'
    ),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it_has_the_clean_file_s_digest(sheets, saved):
    assert sheets.digest(SAVED[saved], schema=SCHEMA) == sheets.digest(CLEAN, schema=SCHEMA)


def test_spaces_inside_a_text_cell_are_data(sheets):
    assert sheets.cases(CLEAN, schema=SCHEMA)[1]["input"] == " café "


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c,one, two,3,true", "it has 5 cells"),
        ("c,one,3,true,", "it has 5 cells"),
        ("c,one,3", "3 of the header's 4 cells"),
        ('c,"one,3,true\nd,two,4,true', "does not end with one"),
        (HEADER, "repeats the header"),
        ("Total,,1253.5,true", "totals"),
        (",one,3,true", "the id is empty"),
        ("c,one,n/a,true", 'column "expected.amount": it holds "n/a"'),
        ("c,one,3,", 'column "expected.ok": it is empty'),
    ],
)
def test_a_faulty_row_fails_with_its_line_number(sheets, row, cause):
    refusal = sheets.refusal(f"{CLEAN}{row}\n", schema=SCHEMA)
    assert "cases.csv, line 5: " in refusal
    assert cause in refusal


def test_quotes_can_be_declared_ordinary(sheets):
    table = 'input\texpected\n"Hi," he said\t"a"\n'
    assert "quotes = false" in sheets.refusal(table, "tsv")
    [case] = sheets.cases(table, "tsv", options="quotes = false")
    assert (case["input"], case["expected"]) == ('"Hi," he said', '"a"')


def read(sheets, field, *cells, options="", separator=","):
    table = "".join(f'q{separator}"{cell.replace(chr(34), chr(34) * 2)}"\n' for cell in cells)
    table = f"input{separator}expected.x\n{table}"
    cases = sheets.cases(table, schema=object_of(x=field), options=options)
    return [case["expected"]["x"] for case in cases]


WORDS = {"type": "array", "items": {"type": "string"}}
DATE = {"type": "string", "format": "date"}


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ("integer", "9007199254740993", 9007199254740993),
        ("integer", " 00072 ", 72),
        ("integer", "12.0", 12),
        ("integer", "1,250,000", 1250000),
        ("number", "4.700", 4.7),
        ("number", "5E03", 5000),
        ("number", "−０,５", -0.5),
        ("boolean", "No", False),
        (["integer", "null"], "", None),
        (["string", "null"], "", None),
        (["string", "null"], "null", "null"),
        (["string", "number"], "007", "007"),
        ({"enum": [1, 2, "many"]}, "2", 2),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "2", 2),
        (WORDS, "007; b", ["007", "b"]),
        (WORDS, '["a, b", ""]', ["a, b", ""]),
        (WORDS, "", []),
        ({"type": "array", "items": {"type": "integer"}}, "1,2, 3", [1, 2, 3]),
        ("object", '{"a": 1}', {"a": 1}),
        ("string", "31/01/2024", "31/01/2024"),
        (DATE, "31/01/2024", "2024-01-31"),
        (DATE, "1/31/2024", "2024-01-31"),
        (DATE, "2 Jan 2024", "2024-01-02"),
        (DATE, "January 2nd, 2024", "2024-01-02"),
        (DATE, "2 janvier 2024", "2024-01-02"),
        ("number", "1’250.5", 1250.5),
        (DATE, "2024/01/02 00:00:00", "2024-01-02"),
    ],
)
def test_the_schema_types_a_cell(sheets, field, cell, value):
    [found] = read(sheets, field, cell)
    assert (found, type(found)) == (value, type(value))


def test_a_type_is_found_through_a_reference(sheets):
    schema = object_of(x={"$ref": "#/$defs/n"}) | {"$defs": {"n": object_of(y="integer")}}
    assert sheets.cases("input,Expected.X.Y\nq,3\n", schema=schema)[0]["expected"] == {
        "x": {"y": 3}
    }


@pytest.mark.parametrize(
    ("field", "cells", "separator", "cause", "option", "values"),
    [
        ("number", ["1,250"], ",", "1250 or 1.250", 'decimal_mark = "."', [1250]),
        ("number", ["4.700"], ";", "4.700 or 4700", 'decimal_mark = ","', [4700]),
        ("number", ["4.700", "2,5"], ",", "differ in", 'decimal_mark = ","', [4700, 2.5]),
        (DATE, ["01/02/2024"], ",", "2024-01-02 or", 'date_format = "%d/%m/%Y"', ["2024-02-01"]),
    ],
)
def test_a_cell_with_two_readings_is_refused_until_an_option_settles_it(
    sheets, field, cells, separator, cause, option, values
):
    with pytest.raises(BadInput, match=rf'line \d: column "expected.x": .*{cause}'):
        read(sheets, field, *cells, separator=separator)
    assert read(sheets, field, *cells, separator=separator, options=option) == values


@pytest.mark.parametrize(
    ("field", "cell", "cause"),
    [
        ("integer", "9.0072E+15", "rounds a long number"),
        ("number", "0.12345678901234567890123", "cannot be kept exactly"),
        ("number", "NaN", "wants number"),
        ("number", "5'", "wants number"),
        ("number", "10²", "wants number"),
        (WORDS, "a, b; c", "unclear where"),
        (WORDS, "['a']", "not valid JSON"),
        (DATE, "45322", "is not a date"),
    ],
)
def test_a_cell_that_would_lose_something_is_refused(sheets, field, cell, cause):
    with pytest.raises(BadInput, match=cause):
        read(sheets, field, cell)


def sheet(cell):
    return workbook([["A title"], [], ["input", "expected.x"], ["q", cell]])


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ("string", 72, "72"),
        ("string", (72, "00000"), "00072"),
        ("string", (4.7, "0.000"), "4.700"),
        ("string", (0.15, "0%"), "15%"),
        ("string", True, "TRUE"),
        ("string", "a_x000D_\nb", "a\nb"),
        ("string", date(2024, 1, 2), "2024-01-02"),
        (DATE, (datetime(2024, 1, 2), "mm-dd-yy"), "2024-01-02"),
        ("number", (0.1 + 0.2, "$#,##0.00"), 0.3),
        ("integer", "00072", 72),
        ("boolean", True, True),
        ("boolean", 0, False),
    ],
)
def test_a_workbook_s_cell_is_read_as_it_is_shown(sheets, field, cell, value):
    [case] = sheets.cases(sheet(cell), "xlsx", object_of(x=field))
    assert (case["expected"]["x"], type(case["expected"]["x"])) == (value, type(value))


@pytest.mark.parametrize(
    ("field", "cell", "cause"),
    [
        ("string", (5000, "0.00E+00"), "what was typed is lost"),
        ("string", (4.705, "0.00"), "what was typed is lost"),
        ("string", 9007199254740993, "only 15 digits"),
        ("integer", 9007199254740993, "only 15 digits"),
        ("string", (datetime(2024, 3, 1), "d-mmm"), "date or time 2024-03-01"),
        ("number", datetime(2024, 5, 1), "date or time 2024-05-01"),
    ],
)
def test_a_cell_that_the_spreadsheet_retyped_is_refused(sheets, field, cell, cause):
    refusal = sheets.refusal(sheet(cell), "xlsx", object_of(x=field))
    assert 'cases.xlsx, row 4: column "expected.x"' in refusal
    assert cause in refusal


def test_date_format_spells_a_retyped_date_as_it_was_typed(sheets):
    data = sheet((datetime(2024, 1, 2), "mm-dd-yy"))
    [case] = sheets.cases(data, "xlsx", object_of(x="string"), 'date_format = "%d/%m/%Y"')
    assert case["expected"] == {"x": "02/01/2024"}


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [("B2", "=1+1", "never computed"), ("B2", "#N/A", "error #N/A"), ("D2", "x", "column 4")],
)
def test_a_workbook_s_cell_with_no_value_or_no_column_is_refused(sheets, place, value, cause):
    def change(book):
        book.active[place] = value

    refusal = sheets.refusal(workbook([["input", "expected"], ["q", "a"]], change), "xlsx")
    assert "row 2" in refusal
    assert cause in refusal


def test_a_merged_cell_belongs_to_each_of_its_rows(sheets):
    rows = [["input", "expected", "pair"], ["a", "x", "p"], ["b", "y"], ["c", "z"]]
    data = workbook(rows, lambda book: book.active.merge_cells("C2:C3"))
    assert [case.get("pair") for case in sheets.cases(data, "xlsx")] == ["p", "p", None]


def test_one_of_several_sheets_must_be_named(sheets):
    def change(book):
        book.create_sheet("Read me").append(["Ask before editing."])
        other = book.create_sheet("Final")
        other.append(["input", "expected"])
        other.append(["final", "b"])

    data = workbook([["input", "expected"], ["draft", "a"]], change)
    assert "the sheets Sheet, Final" in sheets.refusal(data, "xlsx")
    assert sheets.cases(data, "xlsx", options='sheet = "final"')[0]["input"] == "final"


def test_totals_amid_the_cases_are_refused(sheets):
    assert "totals" in sheets.refusal("id,input.a,input.b,expected\nx,1,2,3\nTotal,,,3\ny,2,2,4\n")
