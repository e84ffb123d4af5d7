"""The suite that `init` writes tests what the table means, or `init` asks."""

import json
from pathlib import Path

import pytest

from harness import api
from harness.authoring.tables.names import plain
from harness.ingest.cells import as_labelled
from harness.schema.shape import Shape
from tests.support.commands import grade_answers, read_lines
from tests.support.published import FACTS, asked, refusal, saved, started


def passed(*answers):
    run = grade_answers("new", {str(n): answer for n, answer in enumerate(answers, 1)}, "run")
    records = sorted(read_lines(run / "records.jsonl"), key=lambda record: record["case"])
    return [record["grade"]["outcome"] == "correct" for record in records]


def column(*cells, delimiter=","):
    rows = (f'Question {n}?{delimiter}"{cell}"\n' for n, cell in enumerate(cells))
    return f"question{delimiter}answer\n" + "".join(rows)


@pytest.mark.parametrize(
    "shape",
    [
        lambda q, a: {"name": a, "parts": [{"text": q * 3, "qas": [{"q": q, "a": a}]}]},
        lambda q, a: {"question": q, "schemas": [{"name": a, "parameters": {}}]},
        lambda q, a: {"question": q, "url": f"https://example.org/{a}"},
    ],
)
def test_a_column_is_not_the_answer_merely_because_it_is_left(harness, shape):
    assert "--expected COLUMN" in refusal(harness, "t.jsonl", [shape(q, a) for q, a, _ in FACTS])


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["1,250.5", "12,000", "7.5"], ",", [1250.5, 12000, 7.5]),
        (["1,250", "75"], ",", [1250, 75]),
        (["1,250", "2,000,000"], ",", [1250, 2000000]),
        (["1.200", "3,5"], ";", [1200, 3.5]),
        (["12 000", "+4", "−3", ".5", "1.5E-03"], ",", [12000, 4, -3, 0.5, 0.0015]),
        (["$1,250.50", "($3.25)"], ",", [1250.5, -3.25]),
        (["$5", "€5"], ",", ["$5", "€5"]),
        (["01/02/2024", "31/01/2024"], ",", ["2024-02-01", "2024-01-31"]),
        (["1/2/2024", "1/31/2024"], ",", ["2024-01-02", "2024-01-31"]),
        (["yes ", "no", "yes", " no"], ",", ["yes", "no", "yes", "no"]),
    ],
)
def test_a_column_is_read_in_the_one_way_that_fits_all_of_it(harness, cells, delimiter, values):
    suite, _ = started(harness, "t.csv", column(*cells, delimiter=delimiter))
    assert [case.expected["answer"] for case in suite.cases] == values


def test_numbers_with_two_readings_are_asked_about(harness):
    table = column("1,250", "3,142")
    assert "could be 1250 or 1.250. Say which with --decimal-mark" in refusal(
        harness, "t.csv", table
    )
    suite, _ = started(harness, "t.csv", table, "--decimal-mark", ",")
    assert suite.cases["1"].expected == {"answer": 1.25}


def test_numbers_that_json_has_as_text_are_compared_as_numbers(harness):
    started(harness, "t.jsonl", [{"q": "One?", "answer": "1,250.5"}, {"q": "Two?", "answer": "7"}])
    assert passed({"answer": "1250.50"}, {"answer": "70"}) == [True, False]


def test_dates_that_json_has_as_text_are_compared_as_dates(harness):
    rows = [{"input": f"Q{n}", "expected": {"due": f"{n}/01/2024"}} for n in (30, 31)]
    started(harness, "t.jsonl", rows)
    assert passed({"due": "2024-01-30"}, {"due": "2024-01-30"}) == [True, False]


def test_a_row_of_totals_is_left_out_before_roles_are_given(harness):
    suite, output = started(harness, "t.csv", "id,question,answer\na,Tea?,2\nb,Milk?,3\n,Total,5\n")
    assert suite.cases.ids == ["a", "b"]
    assert "Left out: t.csv, line 4, since it is a row of totals" in output


def test_a_row_of_units_is_not_taken_for_a_case(harness):
    assert "units" in refusal(harness, "t.csv", "question,answer\n,kg\nTea?,2\nMilk?,3\n")


def test_a_test_must_meet_the_assertions_of_all_its_columns(harness):
    rows = [
        f"Q{n},icontains: goat,{second}\n" for n, second in enumerate(["contains: hen"] * 2 + [""])
    ]
    started(harness, "t.csv", "question,__expected1,__expected2\n" + "".join(rows))
    assert passed("A Goat and a hen.", "A goat.", "A goat.") == [True, False, True]


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("t.csv", "q,__expected,__threshold\nWho?,contains: a,0.5\n", "__threshold"),
        (
            "t.json",
            [
                {
                    "vars": {"q": "Who?"},
                    "assert": [{"type": "equals", "value": "a", "transform": "f"}],
                }
            ],
            "equals with a transform",
        ),
    ],
)
def test_what_changes_the_meaning_of_an_assertion_is_refused(harness, name, rows, cause):
    assert cause in refusal(harness, name, rows)


@pytest.mark.parametrize("name", ["turns", "questions"])
def test_a_reference_for_each_turn_is_no_list_of_alternatives(harness, name):
    rows = [{name: [q, "And twice that?"], "reference": [a, b]} for q, a, b in FACTS]
    flags = f"--input {name}.0 and --expected reference.0"
    assert flags in refusal(harness, "t.jsonl", rows)
    suite, _ = started(harness, "t.jsonl", rows, *flags.replace(" and", "").split())
    assert (asked(suite)[0], suite.cases["1"].right_answers) == (FACTS[0][0], ["Eight"])


def test_every_row_that_lacks_its_answer_is_counted(harness):
    rows = [{"question": q} | ({"answer": a} if n < 2 else {}) for n, (q, a, _) in enumerate(FACTS)]
    said = harness("init", "new", "--from", saved("t.jsonl", rows)).stdout
    assert "Of the rows, 4 cannot be read" in said


def test_the_encoding_can_be_named_to_init(harness):
    data = "question,answer\nWhat to drink?,un café noir\n".encode("mac_roman")
    assert "--encoding NAME" in refusal(harness, "t.csv", data, "--encoding", "utf-8")
    suite, _ = started(harness, "t.csv", data, "--encoding", "mac_roman")
    assert suite.cases["1"].expected == "un café noir"


def test_a_quiz_is_answered_in_the_model_s_own_words(harness):
    started(harness, "t.csv", "Capital of France?,Paris\nCapital of Italy?,Rome\n")
    assert passed("The capital of France is Paris.", "Italy") == [True, False]


def test_a_reply_cannot_pass_by_repeating_a_question_that_has_the_answer(harness):
    started(harness, "t.csv", "question,answer\nParis or Lyon?,Paris\nMilan or Rome?,Rome\n")
    assert passed({"answer": "paris"}, {"answer": "Milan or Rome?"}) == [True, False]


@pytest.mark.parametrize("written", ["{}", "So it is $\\boxed{{{}}}$."])
def test_a_column_of_formulas_is_compared_as_formulas(harness, written):
    answers = [written.format(answer) for answer in (r"\frac{1}{2}", r"2\sqrt{3}", "7")]
    started(harness, "t.csv", column(*answers))
    replies = [r"\boxed{\dfrac12}", r"\boxed{3\sqrt{2}}", r"So \boxed{ 7 }."]
    assert passed(*replies) == [True, False, True]


def say(role, content, **more):
    return {"role": role, "content": content, **more}


TIMER = {"type": "function", "function": {"name": "timer", "parameters": {"type": "object"}}}
CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "timer", "arguments": '{"minutes": 5}'},
}
CALLED = [
    say("system", "Help."),
    say("user", "Five minutes."),
    say("assistant", None, tool_calls=[CALL]),
]
CALL_TEXT = '<tool_call>{"name": "timer", "arguments": {"minutes": 5}}</tool_call>'
THANKED = [*CALLED, say("tool", "set", tool_call_id="c1"), say("assistant", "Done.")]


def test_a_history_with_calls_in_openai_s_shape_is_a_conversation(harness):
    suite, _ = started(harness, "t.jsonl", [{"messages": THANKED}])
    sent = suite.messages(suite.cases["1"])
    assert [message.role for message in sent] == ["system", "user", "assistant", "tool"]
    assert (sent[2].tool_calls[0].arguments, suite.cases["1"].expected) == ({"minutes": 5}, "Done.")


def test_calls_without_the_tools_that_were_offered_are_refused(harness):
    assert "line 1: it has no `tools`" in refusal(harness, "t.jsonl", [{"messages": CALLED}])


def test_a_log_with_tools_is_a_suite_of_calls(harness):
    *asking, reply = CALLED
    rows = [
        {"messages": THANKED, "tools": [TIMER]},
        {
            "request": {"messages": asking, "tools": [TIMER]},
            "response": {"choices": [{"message": reply}]},
        },
        {"messages": asking, "tools": [TIMER]},
    ]
    suite, output = started(harness, "t.jsonl", rows)
    assert (suite.instructions, json.loads(Path("new/tools.json").read_text("utf-8"))) == (
        "Help.",
        [TIMER],
    )
    assert "line 3: it does not end in the assistant's reply" in " ".join(output.split())
    lines = [{"case": "1", "text": "It is set."}, {"case": "2", "text": CALL_TEXT}]
    harness("grade", "new", "--responses", saved("r.jsonl", lines), "--name", "m", "--out", "run")
    assert [r["grade"]["outcome"] for r in read_lines("run/records.jsonl")] == ["correct"] * 2


def test_each_case_of_a_log_keeps_its_own_tools(harness):
    other = {"name": "alarm", "parameters": {"type": "object"}}
    rows = [{"messages": CALLED, "tools": [TIMER]}, {"messages": THANKED, "tools": [TIMER, other]}]
    suite, _ = started(harness, "t.jsonl", rows)
    assert [len(suite.request(case).tools) for case in suite.cases] == [1, 2]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
def test_a_table_with_tools_and_expected_calls_is_a_suite_of_calls(harness, name):
    rows = [
        {
            "question": f"Wait {n}",
            "tools": [TIMER],
            "answer": [{"name": "timer", "arguments": {"minutes": n}}],
        }
        for n in (5, 6)
    ]
    suite, output = started(harness, name, rows)
    assert (len(suite.request(suite.cases["1"]).tools), "Beware" in output) == (1, False)
    assert passed(CALL_TEXT, CALL_TEXT) == [True, False]


def suite_from(harness, *rows):
    Path("t.csv").write_text("".join(";".join(row) + "\n" for row in rows), "utf-8")
    harness("init", "new", "--from", "t.csv")
    return list(api.load_suite("new").cases)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("soru", "cevap"),
        ("SORU", "DOĞRU YANIT"),
        ("Frage", "Richtige Antwort"),
        ("Question", "Reponse attendue"),
        ("pregunta", "respuesta_correcta"),
        ("Вопрос", "Ответ"),
        ("ΕΡΩΤΗΣΗ", "ΑΠΑΝΤΗΣΗ"),
        ("Câu hỏi", "Đáp án"),
        ("问题", "正确答案"),
        ("질문", "정답"),
        ("प्रश्न", "उत्तर"),
    ],
)
def test_a_header_in_another_language_names_its_columns(harness, question, answer):
    pairs = [("Peru?", "Lima"), ("Mali?", "Bamako"), ("Japonya?", "Tokyo")]
    cases = suite_from(harness, (answer, question), *(pair[::-1] for pair in pairs))
    assert [(case.input, case.expected) for case in cases] == pairs


def test_in_any_language_the_right_answer_is_preferred_and_options_are_found(harness):
    header = "Soru", "Cevap A", "Cevap B", "Cevap C", "Doğru cevap"
    rows = [(f"{n} + 1?", str(n), str(n + 1), str(n + 2), "B") for n in (10, 20, 30)]
    first, *_ = suite_from(harness, header, *rows)
    assert (first.input, first.choices) == ("10 + 1?", ["10", "11", "12"])


@pytest.mark.parametrize("name", ["sorun", "svara", "fragen an uns", "texted", "a", "12"])
def test_a_name_that_only_holds_a_foreign_word_is_not_translated(name):
    assert plain(name) == name


AISLES = ["bakery", "produce", "dairy"] * 4


@pytest.mark.parametrize("header", ["Notes", "comment", "Reason", "Remarks", "TODO"])
@pytest.mark.parametrize("item", ["question", "Item"])
def test_an_authors_notes_reach_no_run_and_no_bundle(harness, header, item):
    rows = [{item: f"Thing {n}", "answer": a, header: ""} for n, a in enumerate(AISLES)]
    rows[3][header] = "PRIVATE ask Renée"
    told = ("--input", item) if header in ("Remarks", "TODO") else ()
    _, said = started(harness, "t.csv", rows, *told)
    assert f'anyone can read the columns "{item}", "answer". The rest' in said
    assert bool(told) != (f'set rationale = "{header}"' in said)
    passed(*({"answer": aisle} for aisle in AISLES))
    if (header, item) == ("Notes", "Item"):
        harness("publish", "run", "-o", "site")
    files = [f for folder in ("run", "site") for f in Path(folder).rglob("*") if f.is_file()]
    assert files and not any(b"PRIVATE ask" in file.read_bytes() for file in files)


def test_an_explanation_is_kept_and_said_to_become_public(harness):
    rows = [
        {"question": f"Thing {n}", "answer": a, "Notes": "x", "Explanation": "So.", "meta.by": "Z"}
        for n, a in enumerate(AISLES)
    ]
    suite, said = started(harness, "t.csv", rows)
    assert {case.rationale for case in suite.cases} == {"So."}
    assert 'read the columns "question", "answer", "meta.by", "Explanation".' in said


@pytest.mark.parametrize("file", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize("slip", ["Bakery", "BAKERY ", " bakery"])
def test_labels_that_differ_in_case_or_blanks_are_one(harness, file, slip):
    rows = [{"question": f"Thing {n}", "answer": a} for n, a in enumerate([slip, *AISLES[1:]])]
    suite, _ = started(harness, file, rows)
    assert suite.label_sets == {"answer": ["bakery", "dairy", "produce"]}
    assert all(passed(*({"answer": aisle} for aisle in AISLES)))


def test_labels_that_a_schema_tells_apart_stay_apart():
    shape = Shape({"items": {"enum": ["mW", "MW", "kW"]}})
    assert as_labelled(["mW", "MW", "mw", "KW "], shape) == ["mW", "MW", "mw", "kW"]
