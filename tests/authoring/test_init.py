from datetime import date
from pathlib import Path

import pytest

from harness.api import check, load_suite
from tests.support.commands import grade_answers, read_json
from tests.support.published import started
from tests.support.tables import FORMATS, encode, workbook


def test_the_example_has_no_warning_and_its_own_answers_score_fully(harness):
    harness("init", "my suite (1)")
    assert [str(f) for f in check("my suite (1)") if f.severity != "note"] == []
    answers = {case.id: case.expected for case in load_suite("my suite (1)").cases}
    assert answers["broken-1"] == {"order": "00417", "wants_refund": True}
    score = read_json(grade_answers("my suite (1)", answers, "run") / "summary.json")["score"]
    assert score["passed"] == score["total"] == 9


@pytest.mark.parametrize("kind", FORMATS)
def test_two_columns_with_any_names_become_a_suite_with_an_enum(harness, kind):
    rows = [{"Frase": f"Texto número {n}", "Tom": ["bom", "mau"][n % 2]} for n in range(6)]
    suite, output = started(harness, f"folha.{kind}", encode(rows, kind))
    assert suite.schema["properties"] == {"tom": {"type": "string", "enum": ["bom", "mau"]}}
    assert suite.cases["2"].plain() == {
        "id": "2",
        "input": "Texto número 1",
        "expected": {"tom": "mau"},
    }
    assert 'The input is in the column "Frase"' in output
    assert '"tom": one of "bom", "mau"' in suite.instructions


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["00072", "15"], ["00072", "15"]),
        (["4.700", "1.5"], [4.7, 1.5]),
        (["1.234", "1.5"], [1.234, 1.5]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["5E03", "NA"], ["5E03", "NA"]),
        (["12", "-3"], [12, -3]),
        (["1,5", "2"], [1.5, 2]),
        (["TRUE", "false", ""], [True, False, None]),
        (["[1]", "[]"], [[1], []]),
    ],
)
def test_a_proposed_type_loses_nothing(harness, cells, values):
    rows = "".join(f"q{n};{cell}\n" for n, cell in enumerate(cells))
    suite, _ = started(harness, "t.csv", f"My title\n\nquestion;answer\n{rows}")
    assert [case.expected["answer"] for case in suite.cases] == values


def test_roles_come_from_names_and_other_columns_stay_out_of_the_prompt(harness):
    table = ",ID,Context,Question,Label,Category,Explanation,Grader\n0,x,c,q,a,f,why,secret\n"
    suite, output = started(harness, "t.csv", table)
    assert suite.cases["x"].plain() == {
        "id": "x",
        "input": {"context": "c", "question": "q"},
        "expected": {"label": "a"},
        "family": "f",
        "rationale": "why",
    }
    assert '"Grader"' in output.partition("never shown to the model")[2]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_table_in_the_standard_columns_keeps_its_cases(harness, kind):
    cases = [
        {
            "id": f"c{n}",
            "input": {"userId": f"u{n}"},
            "expected": {"n": n, "at": {"code": f"0{n}"}},
            "pair": "p",
            "meta": {"size": "s"},
        }
        for n in range(2)
    ]
    suite, _ = started(harness, f"t.{kind}", encode(cases, kind))
    assert [case.plain() for case in suite.cases] == cases


def test_worked_solutions_are_graded_by_their_final_number(harness):
    rows = [{"question": f"Q{n}", "answer": f"Think.\n#### {n},250"} for n in (1, 2)]
    suite, _ = started(harness, "test.jsonl", encode(rows, "jsonl"))
    assert [case.expected for case in suite.cases] == ["1,250", "2,250"]
    run = grade_answers("new", {"1": "So.\nAnswer: 1250", "2": "Answer: 250"}, "run")
    assert read_json(run / "summary.json")["score"]["passed"] == 1


def test_a_workbook_s_sheet_and_dates_are_stated(harness):
    rows = [["text", "due"], ["by Friday", (date(2024, 1, 5), "mm-dd-yy")]]
    data = workbook(rows, lambda book: book.create_sheet("Notes").append(["hello"]))
    suite, output = started(harness, "t.xlsx", data)
    assert suite.cases["1"].expected == {"due": "2024-01-05"}
    assert 'on the sheet "Sheet"' in output


def test_proposed_dates_survive_a_later_save_from_a_spreadsheet(harness):
    started(harness, "t.csv", "text,due\nsoon,2024-01-31\n")
    Path("new/cases.csv").write_text("text,due\nsoon,1/31/2024\n", "utf-8")
    assert load_suite("new").cases["1"].expected == {"due": "2024-01-31"}


def test_a_faulty_row_is_mentioned_and_left_to_check(harness):
    Path("t.csv").write_text("question,answer\nwho,me\nyou, or me,me\n", "utf-8")
    assert "1 cannot be read" in harness("init", "new", "--from", "t.csv").stdout
    assert "line 3: it has 3 cells" in harness("check", "new", status=1).stdout


def test_a_table_already_in_the_folder_is_used_where_it_is(harness):
    Path("t.csv").write_text("q,a\nwho,me\n", "utf-8")
    harness("init", ".", "--from", "t.csv")
    assert load_suite(".").cases["1"].input == "who"
    assert not Path("cases.csv").exists()


@pytest.mark.parametrize("name", ["schema.json", "cases.csv", "rules.py"])
def test_nothing_is_overwritten_or_adopted(harness, tmp_path, name):
    Path(name).write_text("mine", "utf-8")
    assert name in harness("init", ".", status=2).stderr
    assert [(path.name, path.read_text("utf-8")) for path in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize("text", ["", "question,answer\n", "question\nwho\n"])
def test_an_unusable_table_leaves_nothing_behind(harness, text):
    Path("t.csv").write_text(text, "utf-8")
    assert "t.csv" in harness("init", "new", "--from", "t.csv", status=2).stderr
    assert not Path("new").exists()
