"""The warnings and notes of `check`."""

import pytest

from harness.api import check
from tests.support.commands import CASES, SCHEMA, write_lines, write_suite
from tests.support.published import TOOLS
from tests.support.tables import object_of

CAPITALS = {
    "France": "Paris",
    "Spain": "Madrid",
    "Peru": "Lima",
    "Kenya": "Nairobi",
    "Japan": "Tokyo",
    "Italy": "Rome",
    "Norway": "Oslo",
}
QUIZ = [
    {"id": land, "input": f"What is the capital of {land}?", "expected": city}
    for land, city in CAPITALS.items()
]


def said(folder, severity, cases=QUIZ, schema=None, models=(), **parts):
    findings = check(write_suite(folder, cases, schema, **parts), models)
    return [str(finding) for finding in findings if finding.severity == severity]


@pytest.mark.parametrize(
    ("change", "instructions", "cause"),
    [
        ({"input": "Capital of France? The answer is Paris."}, "Answer.", "leaks the answer"),
        ({"input": "Paris lies on the Seine. Capital of France?"}, "Answer.", "is in its input"),
        ({"rationale": "the capital of France"}, "Answer.", "its rationale leaks"),
        ({}, "Name a city, such as Paris.", "is in the instructions"),
        ({}, "Example: What is the capital of France?", "also in the instructions"),
        ({"input": ""}, "Answer.", "its input is empty"),
        ({"expected": "5.00E+03"}, "Answer.", "what a spreadsheet makes"),
        ({"input": "1-Mar"}, "Answer.", "what a spreadsheet makes"),
        ({"input": "CafÃ© city?"}, "Answer.", "decoded wrongly"),
    ],
)
def test_one_slip_gives_one_warning(tmp_path, change, instructions, cause):
    cases = [QUIZ[0] | change, *QUIZ[1:]]
    [warning] = said(tmp_path, "warning", cases, instructions=instructions)
    assert warning.startswith("case France: ")
    assert cause in warning


def test_blanks_around_an_exact_answer_are_a_warning(tmp_path):
    cases = [QUIZ[0] | {"expected": " Paris"}, *QUIZ[1:]]
    [warning] = said(tmp_path, "warning", cases, {"type": "string"})
    assert 'is " Paris", and the blanks' in warning


def test_a_whole_answer_in_the_input_leaks(tmp_path):
    cases = [*CASES, {"id": "d", "input": '1+1 {"total":2,"even":true}', "expected": {}}]
    cases[-1]["expected"] = {"total": 2, "even": True}
    assert any(
        "case d: its expected answer leaks" in w for w in said(tmp_path, "warning", cases, SCHEMA)
    )


def test_an_answer_column_mapped_into_the_input_leaks(tmp_path):
    cases = [case | {"input": {"q": case["input"], "city": case["expected"]}} for case in QUIZ]
    [error] = said(tmp_path, "error", cases)
    assert error.startswith("input.city: it leaks the answer: it equals it in every case")


def test_answers_that_are_meant_to_be_copied_do_not_leak(tmp_path):
    cases = [case | {"input": f"She flew to {case['expected']} today."} for case in QUIZ]
    assert said(tmp_path, "warning", cases) == []


@pytest.mark.parametrize("schema", [None, {"enum": ["positive", "negative"]}])
def test_labels_that_the_instructions_name_do_not_leak(tmp_path, schema):
    texts = ["A positive joy", "Bad", "Fine", "Dull", "Great", "Awful", "Lovely", "Poor"]
    cases = [
        {"id": text, "input": text, "expected": ["positive", "negative"][n % 2]}
        for n, text in enumerate(texts)
    ]
    instructions = "The answer is positive or negative."
    assert said(tmp_path, "warning", cases, schema, instructions=instructions) == []


def test_notes_describe_pairs_twins_balance_and_baselines(tmp_path):
    notes = said(tmp_path, "note", [*CASES, CASES[-1] | {"id": "twin"}], SCHEMA)
    for note in [
        'pair b: the input changes "6" -> "5"; the answer changes total 1 -> 2, even false -> true',
        'cases ["c", "twin"]: they have the same input, so intervals count these 2 as one group',
        "even: the balance is 4 x true, 2 x false",
        "baseline of even: always answering true passes 4 of 6",
        'baseline of the score: always answering {"total": 0, "even": true} passes 2 of 6',
    ]:
        assert note in notes


def test_a_constant_that_nearly_always_passes_is_a_warning(tmp_path):
    cases = [QUIZ[0], *(case | {"expected": "no"} for case in QUIZ[1:])]
    assert said(tmp_path, "warning", cases) == [
        'baseline of the score: always answering "no" passes 6 of 7'
    ]


def test_the_size_says_what_can_be_detected(tmp_path):
    assert "can detect is 85.7 points" in said(tmp_path, "note")[-1]
    assert "no difference between two models" in said(tmp_path, "warning", QUIZ[:5])[-1]


def test_a_slip_in_the_schema_is_named(tmp_path):
    field = {"type": "string", "maxLenght": 9, "x-mine": 1, "pattern": "(?=[A-Z])"}
    cases = [case | {"expected": {"city": case["expected"]}} for case in QUIZ]
    schema = object_of(city=field)
    [warning] = said(tmp_path, "warning", cases, schema)
    assert "'maxLenght' is no keyword, so it checks nothing (did you mean 'maxLength'?)" in warning
    unenforced = [note for note in said(tmp_path, "note", cases, schema) if "not enforced" in note]
    assert [note.endswith(": pattern") for note in unenforced] == [True, True]


def test_an_unconstrained_model_must_be_told_the_fields(tmp_path):
    warnings = said(tmp_path, "warning", CASES, SCHEMA, toml="[settings]\nconstrain = false")
    assert "nothing here names total" in warnings[0]


def test_an_assumed_encoding_is_noted(sheets):
    findings = check(sheets.folder("input,expected\nAção,não\n".encode("cp1252")))
    assert "cases.csv: it is not Unicode, and was read as cp1252" in map(str, findings)


def test_warnings_alone_exit_with_0_and_cannot_drive_the_terminal(harness):
    write_suite("s", [{"id": "a\x1b[2J\nerror", "input": "", "expected": "x"}, *QUIZ], None)
    output = harness("check", "s", "--limit", "2").stdout
    assert "case a\\u001b[2J\\nerror: its input is empty" in output
    assert output.endswith("No errors, 2 warnings.\n")


def test_a_model_s_token_counts_are_held_against_context_and_cap(harness, gguf):
    long = {"id": "long", "input": "word " * 200, "expected": "one two three four five six " * 3}
    write_suite("s", [*QUIZ, long | {"expected": long["expected"].strip()}], None)
    command = ("check", "s", "-m", gguf("Q8_0"))
    assert "(case long) has about 18 tokens\n" in harness(*command).stdout
    output = harness(*command, "--set", "context=128", "--set", "max_tokens=8", status=1).stdout
    assert "1 of 8 cases do not fit in 128 tokens" in output
    assert "max_tokens leaves room for 8" in output


def dated(*inputs):
    days = [f"2024-{n:02}-1{n}" for n in range(1, 10)]
    texts = [*inputs, *(f"Arrives 1{n}.{n}.2024" for n in range(len(inputs) + 1, 10))]
    return [
        {"input": text.format(day), "expected": day, "id": day}
        for text, day in zip(texts, days, strict=True)
    ]


@pytest.mark.parametrize(
    "inputs",
    [["Arrives {}"], ["Arrives {}", "Delivery expected: {}"], ["Shipping label: {}"]],
)
def test_an_input_that_is_already_in_the_answer_s_form_does_not_leak(tmp_path, inputs):
    assert said(tmp_path, "warning", dated(*inputs)) == []


@pytest.mark.parametrize("text", ["Arrives soon.\nExpected: {}", "Soon. The expected answer is {}"])
def test_an_announced_answer_leaks_unless_the_suite_says_that_it_is_copied(tmp_path, text):
    [warning] = said(tmp_path, "warning", dated(text))
    assert "its input leaks the answer" in warning
    assert said(tmp_path, "warning", dated(text), toml="[cases]\ncopied = true") == []


def test_only_the_fields_that_are_named_as_copied_are_excused(tmp_path):
    cases = [case | {"expected": {"city": case["expected"], "n": 1}} for case in QUIZ]
    cases[0]["input"] = "Paris is in which land?"
    schema = object_of(city="string", n="integer")
    for copied, count in (("n", 1), ("city", 0), ("cty", 2)):
        toml = f'[cases]\ncopied = ["{copied}"]'
        assert len(said(tmp_path, "warning", cases, schema, toml=toml)) == count


@pytest.mark.parametrize(
    "listing",
    [
        lambda options: {"text": options, "label": list("ABCD")},
        lambda options: [{"label": m, "text": t} for m, t in zip("ABCD", options, strict=True)],
    ],
)
def test_marks_that_an_input_lists_under_label_do_not_leak(tmp_path, listing):
    cases = [
        {"id": q, "input": {"question": q, "choices": listing(o)}, "expected": "ABCD"[n]}
        for q, o, n in TOOLS
    ]
    assert said(tmp_path, "warning", cases) == []


def test_an_input_that_announces_its_answer_is_one_error(tmp_path):
    cases = [case | {"input": f"{case['input']}\nAnswer: {case['expected']}"} for case in QUIZ]
    assert not said(tmp_path, "warning", cases)
    [error] = said(tmp_path, "error", cases)
    assert error.startswith("input: it leaks the answer: it ends in it in every case")


def test_an_input_that_always_ends_in_the_commonest_label_does_not_leak(tmp_path):
    cases = [
        {"id": str(n), "input": f"Is {n} big, yes or no?", "expected": "no" if n else "yes"}
        for n in range(9)
    ]
    assert not any("leak" in warning for warning in said(tmp_path, "warning", cases))


METHODS = ['[settings]\nmethod = "generate"\n', '[settings]\nmethod = "likelihood"\n']
CHOSEN = [
    {"id": str(n), "input": question, "choices": options, "expected": right}
    for n, (question, options, right) in enumerate(TOOLS)
]


@pytest.mark.parametrize("toml", METHODS)
def test_choices_after_the_word_answer_do_not_leak_and_have_baselines(tmp_path, toml):
    cases = [*CHOSEN, CHOSEN[1] | {"id": "x", "input": "The answer is a tool: saw, or vice?"}]
    parts = {"toml": toml, "prompt": "{{ input }}\nAnswer:"}
    assert said(tmp_path, "warning", cases[:8], **parts) == []
    assert said(tmp_path, "warning", cases, toml=toml, prompt="{{ input }}") == []
    notes = said(tmp_path, "note", CHOSEN, **parts)
    assert "baseline of the score: guessing passes about 2 of 8" in notes
    assert any(note.endswith("passes 2 of 8") for note in notes)


@pytest.mark.parametrize("toml", METHODS)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"input": "Which drives a nail? Answer: B"}, "its input leaks the answer"),
        ({"input": "Which drives a nail? The answer is hammer."}, "its input leaks the answer"),
        ({"choices": ["1-Mar", "hammer"]}, "what a spreadsheet makes"),
    ],
)
def test_one_slip_in_a_case_with_choices_gives_one_warning(tmp_path, toml, change, cause):
    [warning] = said(tmp_path, "warning", [CHOSEN[0] | change, *CHOSEN[1:]], toml=toml)
    assert warning.startswith("case 0: ")
    assert cause in warning


def test_a_right_choice_that_is_always_the_longest_is_a_warning(tmp_path):
    cases = [
        case
        | {
            "choices": [
                c + " in steel" * (n == case["expected"]) for n, c in enumerate(case["choices"])
            ]
        }
        for case in CHOSEN
    ]
    assert said(tmp_path, "warning", cases) == [
        "baseline of the score: always taking the longest choice passes about 8 of 8"
    ]


@pytest.mark.parametrize("toml", METHODS)
def test_shots_are_checked_too_and_are_no_leak(tmp_path, toml):
    shots = [CHOSEN[0] | {"id": f"s{n}", "input": f"Tool {n}?"} for n in range(3)]
    write_lines(tmp_path / "shots.jsonl", [*shots[:2], shots[2] | {"input": "#N/A"}])
    odd, alike = said(tmp_path, "warning", CHOSEN, toml=f"{toml}shots = 3")
    assert odd.startswith("shot s2: it has a spreadsheet's error value")
    assert alike.startswith("shots: all have the answer")


@pytest.mark.parametrize(("count", "warned"), [(2, True), (8, False)])
def test_texts_for_perplexity_get_their_size_and_nothing_about_answers(tmp_path, count, warned):
    texts = [{"id": str(n), "input": f"The answer is {n} words."} for n in range(count)]
    folder = write_suite(tmp_path, texts, None, '[settings]\nmethod = "perplexity"\nchat = false')
    [finding] = check(folder)
    assert finding.where == f"{5 * count} words in {count} texts"
    assert (finding.severity == "warning") == warned


def test_token_counts_of_choices_leave_out_the_cap(tmp_path, gguf):
    notes = said(tmp_path, "note", CHOSEN, models=[str(gguf("Q8_0"))], toml=METHODS[1])
    assert "the longest prompt with its longest choice" in notes[-1]
    assert not any("cap" in note for note in notes)


def test_thousands_of_like_warnings_are_cut_short(tmp_path):
    cases = [{"id": str(n), "input": f"CafÃ© {n}?", "expected": f"x{n}"} for n in range(200)]
    warnings = said(tmp_path, "warning", cases)
    assert (len(warnings), warnings[-1]) == (
        51,
        "cases: there are 150 more warnings about their text",
    )


@pytest.mark.parametrize(
    ("instructions", "warned"),
    [
        ('Reply with a JSON object whose "answer" is the city.', True),
        ('Reply as {"answer": "..."}', True),
        ('Reply with a JSON object that has:\n- "answer": the city', True),
        ('Reply with a JSON object whose "city" is the "answer": no more.', False),
        ('Name the city.\n- "Paris": in France', False),
        ('The field "land" has a country. Name its capital.', False),
        ("Answer with the capital.", False),
    ],
)
def test_instructions_that_name_a_field_which_the_schema_lacks(tmp_path, instructions, warned):
    cases = [{"input": {"land": k}, "expected": {"city": v}} for k, v in CAPITALS.items()]
    cases = [case | {"id": str(n)} for n, case in enumerate(cases)]
    schema = {"type": "object", "properties": {"city": {"enum": list(CAPITALS.values())}}}
    found = said(tmp_path, "warning", cases, schema, instructions=instructions)
    assert any("names a field" in each for each in found) == warned


@pytest.mark.parametrize(
    ("instructions", "warned"),
    [("Reply with a JSON object.", True), ("Do not reply in JSON.", False)],
)
def test_instructions_that_ask_for_json_where_text_is_graded(tmp_path, instructions, warned):
    found = said(tmp_path, "warning", instructions=instructions)
    assert any("asks for JSON" in each for each in found) == warned
