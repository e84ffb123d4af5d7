"""Multiple choice, in the shapes in which it is published."""

import json

import pytest

from harness.api import load_suite
from tests.support.commands import grade_answers, read_json
from tests.support.published import TOOLS, asked, refusal, saved, started, warnings
from tests.support.tables import workbook

ABCD = "ABCD"


def keyed(names, options):
    return dict(zip(names, options, strict=True))


def numbered(stem, options, first=1):
    return {f"{stem}{n}": option for n, option in enumerate(options, first)}


def labelled(options, marks=ABCD):
    return [{"text": text, "label": mark} for text, mark in zip(options, marks, strict=True)]


# Each makes a row of a question, its options and the index of the right one.
SHAPES = {
    "no-header.csv": lambda q, o, n: [q, *o, ABCD[n]],
    "letters.csv": lambda q, o, n: {"question": q, **keyed(ABCD, o), "answer": ABCD[n]},
    "letters.xlsx": lambda q, o, n: {"Question": q, **keyed("abcd", o), "Key": f"({ABCD[n]})"},
    "index.jsonl": lambda q, o, n: {"question": q, "subject": "tools", "choices": o, "answer": n},
    "index.parquet": lambda q, o, n: {"question": q, "choices": o, "answer": n},
    "index.yaml": lambda q, o, n: {"question": q, "choices": o, "answer": n},
    "index.csv": lambda q, o, n: {"question": q, "choices": o, "answer": n},
    "python-list.csv": lambda q, o, n: {"question": q, "choices": str(o), "answer": n},
    "numpy-array.csv": lambda q, o, n: {"q": q, "options": str(o).replace(",", "\n"), "a": n},
    "one-cell.csv": lambda q, o, n: {"question": q, "options": " | ".join(o), "answer": o[n]},
    "endings.jsonl": lambda q, o, n: {
        **{"activity_label": f"Work {q[11:16]}", "ctx_a": q[:10], "ctx_b": q[11:], "ctx": q},
        **{"split": "val", "endings": o, "label": str(n)},
    },
    "from-one.jsonl": lambda q, o, n: {
        "sentence": q,
        **numbered("option", o),
        "answer": f"{n + 1}",
    },
    "solutions.jsonl": lambda q, o, n: {"goal": q, **numbered("sol", o), "label": n},
    "endings.csv": lambda q, o, n: {"sentence": q, **numbered("ending", o, 0), "label": n},
    "camel.jsonl": lambda q, o, n: {
        "question": q,
        **keyed([f"answer{mark}" for mark in ABCD], o),
        "label": str(n + 1),
    },
    "short.jsonl": lambda q, o, n: {
        "question": q,
        **keyed(["opa", "opb", "opc", "opd"], o),
        "cop": n,
    },
    "marks.jsonl": lambda q, o, n: {
        "question_stem": q,
        "choices": {"text": o, "label": list(marks := "1234" if n % 2 else ABCD)},
        "answerKey": marks[n],
    },
    "marks.csv": lambda q, o, n: {
        "question": q,
        "choices": json.dumps({"text": o, "label": list("WXYZ")}),
        "answerKey": "WXYZ"[n],
    },
    "stem.jsonl": lambda q, o, n: {
        "question": {"stem": q, "choices": labelled(o)},
        "answerKey": ABCD[n],
    },
    "keyed.parquet": lambda q, o, n: {
        "question": q,
        "answer": o[n],
        "options": keyed("ABCDE", [*o, None]),
        "answer_idx": ABCD[n],
    },
    "twice.jsonl": lambda q, o, n: {
        "question": q,
        "options": o,
        "answer": ABCD[n],
        "answer_index": n,
    },
    "own-letters.jsonl": lambda q, o, n: {
        "question": q,
        "options": [f"{mark}){text}" for mark, text in keyed(ABCD, o).items()],
        "rationale": f"It is the {o[n]}.",
        "correct": ABCD[n],
    },
    "listed.jsonl": lambda q, o, n: {"query": q, "choices": o, "gold": [n]},
    "flags.jsonl": lambda q, o, n: {
        "question": q,
        "mc1_targets": {"choices": o, "labels": [int(k == n) for k in range(4)]},
    },
    "scores.json": lambda q, o, n: {
        "input": q,
        "target_scores": {text: int(text == o[n]) for text in o},
    },
    "foreign.jsonl": lambda q, o, n: {"question": q, "werkzeuge": o, "answer": o[n]},
}


def rows(shape, tools=TOOLS):
    return [shape(*tool) for tool in tools]


def assert_lettered(suite):
    lines = (["", *map("{}. {}".format, ABCD, options)] for _, options, _ in TOOLS)
    assert asked(suite) == [
        "\n".join([tool[0], *rest]) for tool, rest in zip(TOOLS, lines, strict=True)
    ]
    assert [case.expected for case in suite.cases] == [{"answer": ABCD[n]} for *_, n in TOOLS]
    assert suite.schema["properties"]["answer"]["enum"] == list(ABCD)


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_question_its_lettered_options_and_a_letter(harness, name):
    suite, _ = started(harness, name, rows(SHAPES[name]))
    assert_lettered(suite)
    assert warnings() == []


def test_the_first_request_and_each_column_that_is_left_out_are_shown(harness):
    suite, output = started(harness, "t.jsonl", rows(SHAPES["endings.jsonl"]))
    shown = [line.partition("|")[2][1:] for line in output.splitlines() if line[12:13] == "|"]
    messages = suite.request(suite.cases["1"]).messages
    assert "\n".join(shown) == "\n".join(message.content for message in messages)
    assert 'The grader expects:\n  {"answer": "B"}\n' in output
    assert 'never shown to the model: the columns "activity_label", "split".' in output
    assert 'the column "ctx_b", since it is a part of the column "ctx"' in output


def test_a_letter_is_graded(harness):
    started(harness, "t.csv", rows(SHAPES["no-header.csv"]))
    run = grade_answers("new", {str(n): {"answer": "B"} for n in range(1, 9)}, "run")
    assert read_json(run / "summary.json")["score"]["passed"] == 2


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_options_that_are_also_names_of_columns_make_no_header(harness, kind):
    tools = [("Which is read?", ["text", "context", "saw", "awl"], 0), *TOOLS]
    table = rows(
        SHAPES["no-header.csv"], [*tools, ("Which is said?", ["label", "answer", "x", "y"], 1)]
    )
    suite, _ = started(harness, f"t.{kind}", workbook(table) if kind == "xlsx" else table)
    assert len(suite.cases) == 10


def test_the_number_of_choices_may_differ(harness):
    tools = [*TOOLS, ("Is a saw sharp?", ["yes", "no"], 0), ("Pick e", list("abcde"), 4)]
    suite, _ = started(harness, "t.jsonl", rows(SHAPES["index.jsonl"], tools))
    assert asked(suite)[8] == "Is a saw sharp?\n\nA. yes\nB. no"
    assert suite.schema["properties"]["answer"]["enum"] == list("ABCDE")


@pytest.mark.parametrize(("spelling", "letters"), [("index", "BCBC"), ("number", "ABAB")])
def test_positions_that_could_count_from_0_or_1_need_a_flag(harness, spelling, letters):
    table = rows(SHAPES["index.jsonl"], [tool for tool in TOOLS if tool[2] in (1, 2)])
    assert "--expected-as index or --expected-as number" in refusal(harness, "t.jsonl", table)
    suite, _ = started(harness, "t.jsonl", table, "--expected-as", spelling)
    assert "".join(case.expected["answer"] for case in suite.cases) == letters


def test_a_stray_answer_does_not_change_how_the_others_count(harness):
    table = rows(SHAPES["from-one.jsonl"], [*TOOLS, ("None fits", list("wxyz"), -1)])
    output = harness("init", "new", "--from", saved("t.jsonl", table)).stdout
    assert "a number from 1" in output
    assert "1 cannot be read. The first: t.jsonl, line 9" in output


@pytest.mark.parametrize(
    ("shape", "doubt", "flags"),
    [
        (
            lambda q, o, n: {"question": q, "werkzeuge": o, "answer": n},
            'there may be choices in the column "werkzeuge". Say which with --choices',
            "--choices werkzeuge",
        ),
        *(
            (
                lambda q, o, n, a=answer: {"question": q, **keyed("wxyz", o), "answer": a(o, n)},
                "the answers seem to name choices",
                "--choices w --choices x --choices y --choices z",
            )
            for answer in (lambda o, n: ABCD[n], lambda o, n: o[n])
        ),
        (
            lambda q, o, n: {"Frage": q, **keyed(["w", "x", "y", "z"], o), "Richtig": ABCD[n]},
            "Say which with --expected",
            "--input frage --expected richtig --choices w --choices x --choices y --choices z",
        ),
        (
            lambda q, o, n: (
                SHAPES["flags.jsonl"](q, o, n)
                | {"mc2_targets": {"choices": o, "labels": [1, 1, 1, 0]}}
            ),
            "mc2_targets.labels",
            "--choices mc1_targets",
        ),
    ],
)
def test_choices_in_doubt_are_asked_for(harness, shape, doubt, flags):
    assert doubt in refusal(harness, "t.jsonl", rows(shape))
    assert_lettered(started(harness, "t.jsonl", rows(shape), *flags.split())[0])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("", "is empty, so no answer is known"), (-1, "too few answers"), ("AC", "too few answers")],
)
def test_answers_that_are_withheld_or_name_several_choices_are_refused(harness, answer, cause):
    table = [row | {"label": answer} for row in rows(SHAPES["endings.jsonl"])]
    assert cause in refusal(harness, "t.jsonl", table)


def test_a_label_for_two_sentences_is_no_position_among_them(harness):
    table = [{"sentence1": q, "sentence2": o[0], "label": n % 2} for q, o, n in TOOLS]
    suite, output = started(harness, "t.jsonl", table)
    assert suite.cases["1"].plain() == {
        "id": "1",
        "input": {"sentence1": TOOLS[0][0], "sentence2": "saw"},
        "expected": {"label": 1},
    }
    assert "the file does not say what they mean" in output


def test_a_right_answer_with_a_column_of_its_own_is_no_choice(harness):
    table = [
        {"Question": q, "Correct Answer": o[n], **numbered("Incorrect Answer ", o[:n] + o[n + 1 :])}
        for q, o, n in TOOLS
    ]
    flags = ("--choices", "Correct Answer", "--choices", "Incorrect Answer 1")
    assert "right one in every case" in refusal(
        harness, "t.csv", table, *flags, "--expected", flags[1]
    )
    suite, output = started(harness, "t.csv", table)
    assert asked(suite) == [question for question, *_ in TOOLS]
    assert '"Incorrect Answer 3", since it is named as a wrong answer' in output


def test_the_same_suite_can_be_scored_by_likelihood(harness):
    started(harness, "t.jsonl", rows(SHAPES["marks.jsonl"]))
    suite = load_suite("new", settings={"method": "likelihood"})
    assert [(case.choices, case.expected) for case in suite.cases] == [t[1:] for t in TOOLS]


@pytest.mark.parametrize("title", [["Tools"], ["Tools", "", "", "", "", ""]])
def test_a_title_above_a_table_with_no_header_costs_no_case(harness, title):
    saved("t.csv", [title, *rows(SHAPES["no-header.csv"])])
    output = harness("init", "new", "--from", "t.csv").stdout
    assert "There are 8 cases, and the first is at t.csv, line 2." in output
    assert "1 cannot be read. The first: t.csv, line 1" in output


def test_a_row_without_choices_is_named_and_full_width_marks_are_read(harness):
    table = rows(SHAPES["letters.csv"])
    table[0]["answer"] = "（Ｂ）"
    started(harness, "t.csv", table)
    saved("new/cases.csv", [*table, {"question": "Which?", "answer": "8"}])
    assert "line 10: it has no choices" in harness("check", "new", status=1).stdout


def test_several_sheets_that_could_hold_the_cases_need_a_flag(harness):
    table = rows(SHAPES["no-header.csv"])
    data = workbook(table[:2], lambda b: list(map(b.create_sheet("Test").append, table)))
    assert '["Sheet", "Test"]. Say which with --sheet' in refusal(harness, "t.xlsx", data)
    assert_lettered(started(harness, "t.xlsx", data, "--sheet", "test")[0])
