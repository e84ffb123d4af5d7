"""Choices, other accepted answers, and tables with no header."""

import pytest

from harness.base.errors import Finding
from harness.ingest.assemble import Seen
from harness.suite.config import SuiteConfig
from harness.suite.rows import Rows
from tests.support.tables import FORMATS, encode, object_of, workbook

TOOLS = ["saw", "hammer", "file"]
MAPPED = {"input": "q", "expected": "a", "choices": "c"}


@pytest.fixture
def read(tmp_path):
    def read(data, kind="jsonl", schema=None, method="generate", seen=None, **cases):
        data = encode(data, kind) if isinstance(data, list) else data
        path = tmp_path / f"cases.{kind}"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        table = {"name": "s", "cases": cases, "settings": {"method": method}}
        rows = Rows(SuiteConfig.parse(table, "suite.toml"), schema, seen=seen or Seen()).read(
            [path]
        )
        return [row.problem if isinstance(row, Finding) else row for _, row in rows]

    return read


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("answer", [1, "hammer", "Hammer ", "B", "(b)"])
def test_an_answer_with_one_reading_needs_no_option_in_any_format(read, kind, answer):
    rows = [{"input": "Q", "choices": TOOLS, "expected": answer}]
    schema = object_of(answer={"enum": ["A", "B", "C"]})
    assert read(rows, kind, schema) == [{"id": "1", "input": "Q", "choices": TOOLS, "expected": 1}]


@pytest.mark.parametrize(
    ("choices", "cell", "readings"),
    [
        ("3;1;0;2", "2", {"text": 3, "index": 2, "number": 1}),
        ("B;O;A", "A", {"text": 2, "letter": 0}),
    ],
)
def test_a_cell_with_two_readings_is_refused_until_its_spelling_is_named(
    read, choices, cell, readings
):
    table = f"q,c,a\nQ,{choices},{cell}\n"
    [refusal] = read(table, "csv", **MAPPED)
    assert "could be a choice's text or" in refusal
    assert "expected_as" in refusal
    for spelling, index in readings.items():
        assert read(table, "csv", **MAPPED, expected_as=spelling)[0]["expected"] == index


def test_json_types_tell_an_index_from_a_text(read):
    rows = [{"input": "Q", "choices": ["2", "0", "1"], "expected": answer} for answer in (2, "2")]
    assert [case["expected"] for case in read(rows)] == [2, 0]


@pytest.mark.parametrize(
    ("answer", "options"),
    [(3, {}), (-1, {}), ("D", {}), ("", {}), (None, {}), (0, {"expected_as": "number"})],
)
def test_an_answer_outside_the_choices_is_refused(read, answer, options):
    [refusal] = read([{"q": "Q", "c": TOOLS, "a": answer}], **MAPPED, **options)
    assert refusal.startswith('column "a": ')
    assert "names none of the 3 choices" in refusal


def test_blank_last_columns_are_no_choices_and_a_gap_keeps_the_letters(read):
    options = MAPPED | {"choices": list("ABC"), "expected": "key"}
    cases = read("q,A,B,C,key\nQ,saw,awl,,B\nR,saw,,file,C\n", "csv", **options)
    assert [(case["choices"], case["expected"]) for case in cases] == [
        (["saw", "awl"], 1),
        (["saw", "", "file"], 2),
    ]


@pytest.mark.parametrize(
    ("choices", "answer", "options"),
    [
        ({"text": TOOLS, "label": ["1", "2", "3"]}, "2", {"choice_marks": "c.label"}),
        ([{"text": t, "label": t[0]} for t in TOOLS], "h", {"choice_marks": "c.label"}),
        (dict(zip("XYZ", TOOLS, strict=True)), "Y", {"choices": "c"}),
        ({"text": TOOLS}, [0, 1, 0], {"expected_as": "flags"}),
        ({"text": TOOLS}, "So it is (B).", {"expected_pattern": r"= (\w)|is (\S+)\."}),
    ],
)
def test_choices_as_data_sets_publish_them(read, choices, answer, options):
    options = MAPPED | {"choices": "c.text"} | options
    [case] = read([{"q": "Q", "c": choices, "a": answer}], **options)
    assert case == {"id": "1", "input": "Q", "choices": TOOLS, "expected": 1}


def test_scores_by_choice_give_the_expected_and_the_accepted_ones(read):
    rows = [{"q": "Q", "c": {"saw": 0, "hammer": 1, "file": 1}}]
    [case] = read(rows, **MAPPED | {"expected": "c"}, expected_as="flags")
    assert (case["choices"], case["expected"], case["accept"]) == (TOOLS, 1, [2])


def test_a_mapping_leaves_out_choices_and_accept_unless_likelihood_needs_them(read):
    rows, seen = [{"q": "Q", "choices": TOOLS, "accept": ["file"], "expected": "saw"}], Seen()
    assert read(rows, input="q", seen=seen) == [{"id": "1", "input": "Q", "expected": "saw"}]
    assert seen.unused == {"choices", "accept"}
    [case] = read(rows, method="likelihood", input="q")
    assert case == {"id": "1", "input": "Q", "choices": TOOLS, "expected": 0}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("accept", [[8, 9], [{"n": 8}, {"n": 9}]])
def test_accepted_answers_take_the_form_of_the_expected_one(read, kind, accept):
    rows = [{"input": "Q", "expected": {"n": 7}, "accept": accept}]
    assert read(rows, kind, object_of(n="integer"))[0]["accept"] == [{"n": 8}, {"n": 9}]


def test_a_separated_cell_is_typed_and_a_comma_alone_is_in_doubt(read):
    table = 'input,expected.n,accept\nQ,7,7; 8\nR,7,\nS,7,"8,9"\n'
    first, second, refusal = read(table, "csv", object_of(n="integer"))
    assert (first["accept"], "accept" in second) == ([{"n": 8}], False)
    assert "separator" in refusal
    [case] = read('input,expected,accept\nQ,a,"b, c; d"\n', "csv", separator=";")
    assert case["accept"] == ["b, c", "d"]


@pytest.mark.parametrize(("kind", "cell"), [("jsonl", ["Six", "6"]), ("csv", "Six|6")])
def test_one_list_can_give_the_expected_answer_and_the_others(read, kind, cell):
    rows = [{"q": "Q", "a": cell}, {"q": "R", "a": []}]
    case, refusal = read(rows, kind, input="q", expected={"answer": "a"}, accept="a")
    assert (case["expected"], case["accept"]) == ({"answer": "Six"}, [{"answer": "6"}])
    assert refusal == 'column "a": it lists no answer'


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_table_with_no_header_loses_no_row(read, kind):
    rows = [["1", "2"], ["input", "expected"]]
    data = workbook(rows) if kind == "xlsx" else "\n".join(map(",".join, rows))
    cases = [{"id": str(n), "input": q, "expected": a} for n, (q, a) in enumerate(rows, 1)]
    assert read(data, kind, header=False, input="1", expected="2") == cases
    assert read(data, kind, header=["q", "a"], input="q", expected="a") == cases
