"""Data sets with written answers: which columns `init` takes, and how it has them graded."""

import json
import sys

import pyarrow.parquet
import pytest

from harness import api
from harness.suite.manifest import freeze
from tests.support.commands import grade_answers, read_json, read_lines
from tests.support.published import FACTS, asked, refusal, saved, started, warnings

QUESTIONS = [question for question, *_ in FACTS]
BRIEFLY = "Reply with one word."


def passed(answers):
    run = grade_answers("new", {str(n): answer for n, answer in enumerate(answers, 1)}, "run")
    outcomes = [r["grade"]["outcome"] == "correct" for r in read_lines(run / "records.jsonl")]
    assert read_json(run / "summary.json")["score"]["passed"] == sum(outcomes)
    return outcomes


def say(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize("name", ["Best Answer", "gold_label", "groundTruth", "human answer"])
def test_a_column_named_as_an_answer_is_preferred_to_the_last(harness, name):
    rows = [
        {"Question": q, name: a, "Source": f"https://example.org/{len(q)}"} for q, a, _ in FACTS
    ]
    suite, output = started(harness, "t.csv", rows)
    assert suite.cases["1"].expected in ("Eight", {name: "Eight"})
    assert 'never shown to the model: the column "Source"' in output


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("t.jsonl", lambda a, b: {"answer": [a, b]}),
        ("t.jsonl", lambda a, b: {"ideal": [a, b], "url": "x"}),
        ("t.csv", lambda a, b: {"possible_answers": [a, b]}),
        ("t.csv", lambda a, b: {"answers": str([a, b])}),
        ("t.parquet", lambda a, b: {"answers": {"text": [a, b, a], "answer_start": [0, 4, 0]}}),
        ("t.jsonl", lambda a, b: {"answers": [{"text": t, "answer_start": 0} for t in (a, b)]}),
        ("t.jsonl", lambda a, b: {"answer": {"aliases": [b, a], "value": a, "type": "Entity"}}),
        ("t.jsonl", lambda a, b: {"answer": a, "answer_aliases": [b]}),
        ("t.csv", lambda a, b: {"Answer": a, "Correct Answers": f"{a}; {b}", "Wrong Answers": "7"}),
    ],
)
def test_any_of_several_answers_is_accepted(harness, name, shape):
    suite, output = started(harness, name, [{"question": q} | shape(a, b) for q, a, b in FACTS])
    assert asked(suite) == QUESTIONS
    assert '"Eight"\n  or "8"\n' in output
    replies = ["8", "ice", "April", "6", "Raw honey", "Venus"]
    assert passed(replies) == [True] * 5 + [False]


@pytest.mark.parametrize("name", ["labels", "answer"])
def test_a_list_of_tags_is_wanted_whole_and_in_any_order(harness, name):
    tags = [["red", "big"], ["big"], ["red"], ["old", "red"], ["old", "big"], ["old"]]
    suite, _ = started(harness, "t.jsonl", [{"text": f"T{n}", name: t} for n, t in enumerate(tags)])
    assert 'each item is one of "big", "old", "red"' in suite.instructions
    replies = [["big", "red"], ["big"], ["red"], ["old"], ["big"], ["old"]]
    assert passed({name: reply} for reply in replies) == [True, True, True, False, False, True]


@pytest.mark.parametrize(("name", "each"), [("category", 2), ("answer", 3)])
def test_a_closed_set_of_77_labels_is_an_enum_and_is_in_the_instructions(harness, name, each):
    labels = [f"intent_{n:02}" for n in range(77)]
    rows = [{"text": f"Message {n} here", name: label} for n, label in enumerate(labels * each)]
    suite, _ = started(harness, "t.csv", rows)
    assert suite.schema["properties"][name]["enum"] == labels
    assert all(f'"{label}"' in suite.instructions for label in labels)


def test_answers_of_which_only_some_recur_are_no_labels(harness):
    answers = [f"Town {n}" for n in range(20)] + ["Paris"] * 30
    suite, _ = started(harness, "t.csv", [{"q": f"Q{n}?", "a": a} for n, a in enumerate(answers)])
    assert suite.schema is None


def test_labels_with_two_spellings_are_told_once_and_pass_in_either(harness):
    rows = [
        {"text": f"T{n}", "label": label} for n, label in enumerate(["Spam", "spam", "ham"] * 2)
    ]
    assert started(harness, "t.csv", rows)[0].instructions.endswith('one of "Spam", "ham"')
    assert passed([{"label": "Spam"}] * 6) == [True, True, False] * 2


def test_a_label_s_name_is_preferred_to_its_number(harness):
    rows = [
        {"text": f"T{n}.", "label": n % 2, "label_text": ["bad", "good"][n % 2]} for n in range(6)
    ]
    suite, _ = started(harness, "t.jsonl", rows)
    assert (suite.cases["2"].input, suite.cases["2"].expected) == ("T1.", {"label_text": "good"})


def test_parquet_s_names_for_numbered_labels_are_told_and_an_image_is_left_out(harness):
    rows = [{"text": f"T{n}", "label": n % 2, "image": b"\x89"} for n in range(6)]
    stored = json.dumps({"info": {"features": {"label": {"names": ["bad", "good"]}}}})
    table = pyarrow.Table.from_pylist(rows).replace_schema_metadata({"huggingface": stored})
    pyarrow.parquet.write_table(table, data := pyarrow.BufferOutputStream())
    suite, output = started(harness, "t.parquet", data.getvalue().to_pybytes())
    assert '"label": one of 0 for "bad", 1 for "good"' in suite.instructions
    assert '"image", since it holds binary' in output


def test_parquet_gives_the_suite_of_its_twin_in_json_lines(harness, tmp_path, monkeypatch):
    digests = set()
    for kind in ("parquet", "jsonl"):
        (tmp_path / kind).mkdir()
        monkeypatch.chdir(tmp_path / kind)
        suite, _ = started(
            harness, f"t.{kind}", [{"question": q, "answer": a} for q, a, _ in FACTS]
        )
        digests.add(freeze(suite).digest)
    assert len(digests) == 1


def test_parquet_without_its_extra_names_the_install_command(harness, monkeypatch):
    saved("t.parquet", [{"question": "q", "answer": "a"}])
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    said = harness("init", "new", "--from", "t.parquet", status=2).stderr
    assert "pip install" in said
    assert "[parquet]" in said


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("t.jsonl", lambda q, a: {"input": [say("system", BRIEFLY), say("user", q)], "ideal": a}),
        ("t.jsonl", lambda q, a: {"input": [say("system", BRIEFLY), say("user", q)], "ideal": [a]}),
        (
            "t.csv",
            lambda q, a: {"prompt": [say("Developer ", BRIEFLY), say("user", q)], "answer": a},
        ),
        (
            "t.parquet",
            lambda q, a: {
                "prompt": [say("system", BRIEFLY), say("user", q)],
                "reward_model": {"style": "rule", "ground_truth": a},
            },
        ),
        (
            "t.yaml",
            lambda q, a: {
                "messages": [
                    say("system", BRIEFLY),
                    say("user", [{"type": "text", "text": q}]),
                    say("assistant", a),
                ]
            },
        ),
        (
            "t.json",
            lambda q, a: {
                "conversations": [
                    {"from": who, "value": text}
                    for who, text in (("system", BRIEFLY), ("human", q), ("gpt", a))
                ]
            },
        ),
    ],
)
def test_messages_are_a_conversation_whose_system_message_is_the_instructions(harness, name, shape):
    suite, _ = started(harness, name, [shape(q, a) for q, a, _ in FACTS])
    assert (suite.config.prompt.conversation, suite.instructions) == (True, BRIEFLY)
    sent = [[message.plain() for message in suite.messages(case)] for case in suite.cases]
    assert sent == [[say("system", BRIEFLY), say("user", q)] for q in QUESTIONS]
    assert passed(["eight", "Ice", "May", "Six", "Honey", "Mercury"]).count(True) == 5


def test_system_messages_that_differ_are_kept_in_the_user_s_message(harness):
    rows = [
        {"input": [say("system", f"Be {n}."), say("user", "Who?")], "ideal": f"N{n}"} for n in "ab"
    ]
    suite, _ = started(
        harness, "t.jsonl", [*rows, {"input": [say("system", "Only")], "ideal": "x"}]
    )
    assert asked(suite) == ["Be a.\n\nWho?", "Be b.\n\nWho?", "Only"]
    assert suite.instructions == ""


def test_a_system_message_is_never_dropped_unless_it_is_the_shared_one(harness):
    rows = [{"input": [say("system", BRIEFLY), say("user", q)], "ideal": a} for q, a, _ in FACTS]
    started(harness, "t.jsonl", rows)
    saved(
        "new/cases.jsonl", [*rows, {"input": [say("system", "No"), say("user", "Q")], "ideal": "a"}]
    )
    assert 'line 7: column "input": its system message' in harness("check", "new", status=1).stdout


def test_earlier_turns_and_named_examples_stay_turns(harness):
    example = [
        say("system", "2+2") | {"name": "example_user"},
        say("system", "4") | {"name": "example_assistant"},
    ]
    suite, _ = started(
        harness, "t.jsonl", [{"input": [*example, say("user", "1+2")], "ideal": "3"}]
    )
    sent = [message.plain() for message in suite.messages(suite.cases["1"])]
    assert sent == [say("user", "2+2"), say("assistant", "4"), say("user", "1+2")]


ASSERTIONS = [
    ("icontains: katze", "Die Katze schläft", "Der Kater"),
    ("contains: Hund", "Der\nHund bellt", "der hund"),
    ("equals: Danke", "Danke", "Danke sehr"),
    ("Gracias (1+1)", "Gracias (1+1)", "Muchas Gracias (1+1)"),
    ("Note: none", "Note: none", "none"),
    ("starts-with: Ja", "Ja, gern", "Na Ja"),
    (r"regex: \d{3}$|none", "Call 555", "Call 555 now"),
    ("contains-any: rot, blau", "hellblau", "grün"),
    ("icontains-all: rot,blau", "BLAU und Rot", "rot"),
    ("not-contains: sorry", "Gern", "So\nsorry"),
]


@pytest.mark.parametrize("right", [True, False])
def test_assertions_are_graded_as_they_say_and_all_other_columns_are_input(harness, right):
    rows = [
        {"language": f"L{n}", "body": "Same", "__expected": cell, "__description": "secret"}
        for n, (cell, *_) in enumerate(ASSERTIONS)
    ]
    suite, _ = started(harness, "t.csv", rows)
    assert suite.cases["1"].input == {"language": "L0", "body": "Same"}
    assert warnings() == []
    assert passed(replies[not right] for _, *replies in ASSERTIONS) == [right] * len(ASSERTIONS)


def test_all_of_a_test_s_assertions_must_pass(harness):
    both = [{"type": "icontains", "value": "cat"}, {"type": "not-contains-any", "value": ["dog"]}]
    suite, _ = started(harness, "t.yaml", [{"vars": {"n": n}, "assert": both} for n in range(3)])
    assert suite.cases["1"].input == {"n": 0}
    assert passed(["A Cat", "cat, dog", "bird"]) == [True, False, False]


def test_bare_and_equal_assertions_are_plain_answers(harness):
    suite, _ = started(harness, "t.csv", "BODY,__EXPECTED\nThanks,equals: Danke\nYes,Ja\n")
    assert [case.expected for case in suite.cases] == ["Danke", "Ja"]


def test_an_assertion_with_no_rule_is_refused_by_name(harness):
    table = "body,__expected\na,llm-rubric: is polite\nb,similar(0.8): Hi\nc,is-json\nd,Hi\n"
    assert "llm-rubric (1), similar (1), is-json (1)" in refusal(harness, "t.csv", table)


RESULTS = {
    "Answer: 1250": True,
    "Answer: $1,250.00": True,
    "Answer: 1250.": True,
    "**Answer:** 1250": True,
    "**Answer: 1250**": True,
    "**Final answer**: **1,250** dollars.": True,
    "Answer: 7\nNo, wait.\nAnswer:\n1250\nI hope that helps.": True,
    "Answer: 1250/2": False,
    "Answer: 1250 or 1251": False,
    "Answer: 1250 million": False,
    "Answer: -1250": False,
    "Answer: 1250\nAnswer: unknown": False,
}


@pytest.mark.parametrize("ending", ["\n#### 1,250", " The answer is: 1250."])
def test_a_result_is_read_as_models_write_it(harness, ending):
    rows = [{"question": f"Q{n}", "answer": f"Think.{ending}"} for n in range(len(RESULTS))]
    started(harness, "t.jsonl", rows)
    assert passed(f"Multiply.\n{reply}" for reply in RESULTS) == list(RESULTS.values())


def test_a_boxed_result_keeps_its_braces(harness):
    rows = [{"problem": f"Q{n}", "solution": rf"So $\boxed{{\frac{{1}}{{{n}}}}}$."} for n in (2, 3)]
    suite, _ = started(harness, "t.jsonl", rows)
    assert suite.cases["1"].expected == r"\frac{1}{2}"
    assert passed([r"It is \boxed{\frac{1}{2}}"] * 2) == [True, False]


@pytest.mark.parametrize(
    "joined",
    [
        "Task: {q}\nReply: {a}",
        "<s>[INST] {q} [/INST] {a} </s>",
        "### Question\n{q}\n### Reply\n{a}\n### End of the example",
        "The answer is {a}, as any book will say.",
        "{a}",
    ],
)
def test_a_column_that_gives_the_answer_away_is_left_out_and_check_names_it(harness, joined):
    rows = [{"instruction": q, "output": a, "text": joined.format(q=q, a=a)} for q, a, _ in FACTS]
    suite, output = started(harness, "t.jsonl", rows)
    assert asked(suite) == QUESTIONS
    assert 'Left out: the column "text", since it ' in output
    flags = ("--input", "instruction", "--input", "text")
    assert "Beware: the model sees" in harness("init", "mapped", "--from", "t.jsonl", *flags).stdout
    [found] = [
        str(each)
        for each in api.check("mapped")
        if each.severity != "note" and "leaks" in str(each)
    ]
    assert found.startswith("input.text: it leaks the answer: it ")


def test_a_passage_that_holds_the_answer_is_input(harness):
    rows = [
        {"context": f"Some say {a}, and so it is.", "question": q, "answer": a} for q, a, _ in FACTS
    ]
    suite, _ = started(harness, "t.jsonl", rows)
    assert list(suite.cases["1"].input) == ["context", "question"]
    assert warnings() == []


def test_an_answer_within_the_input_s_object_is_taken_out_of_it(harness):
    rows = [{"input": {"q": q, "hint": a, "lang": "en"}, "target": a} for q, a, _ in FACTS]
    suite, output = started(harness, "t.jsonl", rows)
    assert suite.cases["1"].input == {"q": QUESTIONS[0], "lang": "en"}
    assert '"input.hint", since it equals the answer' in output


@pytest.mark.parametrize(
    ("shape", "doubt", "flags"),
    [
        (lambda q, a, b: {"question": q, "x": a, "y": b}, "--expected", "--expected x"),
        (
            lambda q, a, b: {"question": q, "answer": a, "label": b},
            "--expected",
            "--expected answer",
        ),
        (lambda q, a, b: {"Eintrag": q, "Autor": b, "answer": a}, "--input", "--input Eintrag"),
        (
            lambda q, a, b: {"en": q, "de": f"{a}, as it is known to all"},
            "--no-header",
            "--expected de",
        ),
        (
            lambda q, a, b: {
                "question": q,
                "abstract": f"{b} is what the old book on it has",
                "answer": a,
            },
            'may need the column "abstract", which holds sentences',
            "--input question",
        ),
    ],
)
def test_a_doubt_is_a_question_that_a_flag_settles(harness, shape, doubt, flags):
    rows = [shape(*fact) for fact in FACTS]
    said = refusal(harness, "t.csv", rows)
    assert doubt in said
    assert f'"{QUESTIONS[0]}"' in said
    suite, _ = started(harness, "t.csv", rows, *flags.split())
    assert asked(suite) == QUESTIONS
    assert "Eight" in str(suite.cases["1"].expected)


def test_a_column_without_which_cases_contradict_each_other_is_asked_about(harness):
    table = "text,into,answer\nCat,de,Katze\nCat,es,gato\nDog,de,Hund\nDog,es,perro\n"
    assert 'the column "into", which tells apart' in refusal(harness, "t.csv", table)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--input answer --expected answer", "the model would see the expected answer"),
        ("--expected anser", "did you mean 'answer'?"),
        ("--expected-as index", "is for choices"),
        ("--no-header", "is for CSV, TSV and XLSX"),
    ],
)
def test_flags_that_cannot_be_met_are_refused(harness, flags, cause):
    rows = [{"question": q, "answer": a} for q, a, _ in FACTS]
    assert cause in refusal(harness, "t.jsonl", rows, *flags.split())


@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        (lambda q, n: [q, ["ham", "spam"][n % 2]], ""),
        (lambda q, n: [n % 2, q], ""),
        (lambda q, n: [q, f"word{n}"], ""),
        (lambda q, n: [f"a{n}", f"b{n}"], "--no-header --input 1 --expected 2"),
    ],
)
def test_two_columns_with_no_header_lose_no_row(harness, shape, flags):
    rows = [shape(question, n) for n, question in enumerate(QUESTIONS)]
    suite, _ = started(harness, "t.csv", rows, *flags.split())
    assert asked(suite) == (QUESTIONS if not flags else [row[0] for row in rows])


def test_long_answers_are_said_to_need_a_rule(harness):
    rows = [{"article": f"Text {n}", "summary": f"word{n} " * 20 + "end"} for n in range(3)]
    assert "add --expected summary" in refusal(harness, "t.jsonl", rows)
    assert (
        "A typical answer has 21 words"
        in started(harness, "t.jsonl", rows, "--expected", "summary")[1]
    )


def test_messages_that_end_in_a_reply_are_not_sent_beside_another_answer(harness):
    rows = [
        {"problem": q, "answer": a, "messages": [say("user", q), say("assistant", b)]}
        for q, a, b in FACTS
    ]
    assert "must not see" in refusal(harness, "t.jsonl", rows, "--input", "messages")
    suite, output = started(harness, "t.jsonl", rows)
    assert asked(suite) == QUESTIONS
    assert '"messages", since it ends in the assistant\'s reply' in output


def test_responses_are_read_as_pandas_writes_them(harness):
    started(harness, "t.jsonl", [{"question": q, "answer": a} for q, a, _ in FACTS[:2]])
    rows = [
        {"case": 1, "text": '{"answer": "Eight"}', "finish": "stop", "output_tokens": 3.0},
        {"case": 2, "text": '{"answer": "Ice"}', "finish": None, "output_tokens": None},
    ]
    harness("grade", "new", "--responses", saved("r.jsonl", rows), "--name", "x", "--out", "run")
    made = [record["generation"] for record in read_lines("run/records.jsonl")]
    assert [(g["finish"], g.get("output_tokens")) for g in made] == [("stop", 3), ("unknown", None)]
