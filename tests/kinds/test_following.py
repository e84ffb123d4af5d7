"""Suites whose cases list instructions: a user's own, and IFEval on invented rows."""

import json
from pathlib import Path

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.core.following import follows
from harness.core.instructions import INSTRUCTIONS
from harness.kinds.instruction_cases import standard_instructions
from harness.kinds.instruction_findings import difference
from harness.suite.bundled import bundled_suites
from harness.suite.configure import written_config
from tests.backends.llama.tiny import write_tiny
from tests.kinds.test_tool_calls import bare_check
from tests.support.commands import grade_answers, read_json, read_lines, write_lines, write_suite
from tests.support.forgery import checksum, write_json
from tests.support.language_tables import tiny_tables
from tests.support.scores import printed

RULE = '[grading]\ncompare = "instructions"\n'
COMMA, WORDS = "punctuation:no_comma", "length_constraints:number_words"
SHORT = {"relation": "less than", "num_words": 5}
STORED = [{"name": COMMA, "arguments": {}}, {"name": WORDS, "arguments": SHORT}]
ASKED = {
    7: ("Greet me in under 5 words, with no comma.", [COMMA, WORDS], [{"num_words": None}, SHORT]),
    19: ("Name a fruit, in double quotes.", ["startend:quotation"], [{}]),
    23: ("Name a river, with no comma.", [COMMA], [{}]),
    40: ("Describe rain in under 5 words.", [WORDS], [SHORT]),
    52: ("Name a hill, with no comma.", [COMMA], [{}]),
}
ROWS = [
    {"key": key, "prompt": prompt, "instruction_id_list": names, "kwargs": arguments}
    for key, (prompt, names, arguments) in ASKED.items()
]
RESPONSES = [
    {"case": "7", "text": "Good day to you my friend"},
    {"case": "19", "text": 'Sure:\n"Fig"'},
    {"case": "23", "text": "<think>Hm, well.</think>The Nile and", "finish": "length"},
    {"case": "40", "text": " "},
    {"case": "52", "text": "I cannot name one."},
]


def own(expected, toml="", folder="own"):
    cases = [{"id": "a", "input": "Greet me.", "expected": expected}]
    return write_suite(folder, cases, None, RULE + toml)


@pytest.fixture(autouse=True)
def _tables(tmp_path_factory, monkeypatch):
    tiny_tables(tmp_path_factory.mktemp("tables"), monkeypatch)


@pytest.fixture
def run(harness):
    rows, responses = write_lines("rows.jsonl", ROWS), write_lines("said.jsonl", RESPONSES)
    harness(
        "grade", "ifeval", "--cases", rows, "--responses", responses, "--name", "m", "--out", "run"
    )
    return Path("run")


def test_the_four_figures_count_prompts_and_instructions(run):
    summary = read_json(run / "summary.json")
    assert {name: tuple(count.values()) for name, count in summary["checks"].items()} == {
        "prompt_strict": (2, 5),
        "prompt_loose": (3, 5),
        "instruction_strict": (3, 6),
        "instruction_loose": (4, 6),
    }
    assert summary["score"]["passed"] == 2
    assert summary["labels"] == {"empty": 1, "number_words": 1, "quotation": 1}
    assert api.verify(run)[0].ok


def test_reports_say_which_instructions_failed(run):
    assert "number_words 1" in printed("report", run, "--details")
    assert 'number_words: expected "less than 5", got 6' in printed("show", run)
    assert 'expected "double quotes around it all", got "starts with' in printed("show", run, "19")


FOUND = [
    ("existence: oak, elm, ash", "An Oak.", "lacks elm, ash"),
    ("frequency: oak, at least, 3", "Oak, oak.", 2),
    ("forbidden_words: oak, elm", "A cloak of elm.", "has elm"),
    ("letter_frequency: a, less than, 2", "Banana", 3),
    ("response_language: de", "Hello", "fr"),
    ("number_sentences: at least 3", "It is. So it is.", 2),
    ("number_words: at least 3", "Two words", 2),
    ("number_paragraphs: 3", "One *** two", "2 parts between ***"),
    ("number_paragraphs: 2", "One *** *** two", "nothing between two ***"),
    (
        "nth_paragraph_first_word: 2, 2, so",
        "A\n\nBut, b",
        "2 paragraphs, and number 2 starts with But",
    ),
    ("nth_paragraph_first_word: 2, 2, so", "A", "1 paragraph, and number 2 is not there"),
    ("number_placeholders: 2", "Dear [name]", 1),
    ("postscript: P.S.", "PS hello", "no P.S."),
    ("number_bullet_lists: 3", "- a\n* b", 2),
    ("constrained_response", "Yes.", "Yes."),
    ("number_highlighted_sections: 2", "*a* b", 1),
    ("multiple_sections: Part, 2", "Part 1 and part 2", 1),
    ("json_format", '{"a": 1} I hope that helps', "no JSON from: I hope that helps"),
    ("json_format", '{"a": 1', "JSON that is not closed"),
    ("json_format", "[" * 5000, "JSON that is nested too deeply"),
    ("title", "# Oaks", "starts with # Oaks"),
    ("two_responses", "A ****** A", "2 equal parts between ******"),
    ("repeat_prompt: Name a tree", "Name a bush", "after Name a comes bush"),
    ("end_checker: Bye", "x" * 40 + " Bye now", "ends with …" + "x" * 22 + " Bye now"),
    ("quotation", '"Hi" I said', 'starts with " and ends with d'),
    ("capital_word_frequency: less than 1", "OK then", 1),
    ("english_capital", "ALL BUT One", "has One"),
    ("english_lowercase", "all but I", "has I"),
    ("english_lowercase", "tout va bien", "taken for fr"),
    ("no_comma", "Well, no, sir", "2 of them, the first in Well,"),
]


def test_each_broken_instruction_says_what_the_reply_has_instead():
    seen = set()
    for asked, reply, found in FOUND:
        [instruction] = standard_instructions([asked])
        assert not follows(reply, instruction, lambda _: ["fr"])
        shown = difference(instruction, reply, lambda _: ["fr"])
        assert shown["expected"] and shown["observed"] == found
        seen.add(instruction["name"])
    assert seen == set(INSTRUCTIONS)


def test_the_rows_are_fetched_and_each_prompt_is_the_only_message(
    hub, harness, tmp_path, monkeypatch
):
    monkeypatch.setattr("harness.suite.datasets.cache_folder", lambda: tmp_path / "cache")
    dataset = written_config(bundled_suites()["ifeval"]).dataset
    hub.kind, hub.name, hub.commit = "datasets", dataset.hub, dataset.revision
    hub.root.mkdir(exist_ok=True)
    write_lines(hub.root / "ifeval_input_data.jsonl", ROWS)
    harness("freeze", "ifeval", "--out", "m.json")
    suite = api.load_suite("ifeval")
    request = suite.request(suite.cases["7"])
    assert [each.plain() for each in request.messages] == [{"role": "user", "content": ASKED[7][0]}]
    assert (request.max_tokens, request.temperature, suite.cases["7"].expected) == (1280, 0, STORED)
    assert [each for each in api.check(suite) if each.severity != "note"] == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("cases.csv", 'input,expected\r\nHi,"no_comma\r\nNumber_words: Less than 5 "\r\n'),
        ("cases.tsv", f"input\texpected\nHi\t{json.dumps(STORED)}\n"),
        ("cases.yaml", "- input: Hi\n  expected:\n  - no_comma:\n  - number_words: less than 5\n"),
        ("cases.yaml", f"- input: Hi\n  expected: [no_comma, number_words: {SHORT}]\n"),
        ("cases.jsonl", json.dumps({"input": "Hi", "expected": [COMMA, f"{WORDS}: less than, 5"]})),
    ],
)
def test_each_way_to_write_instructions_is_the_same_case(tmp_path, file, text):
    write_suite(tmp_path, None, None, RULE)
    (tmp_path / file).write_bytes(text.encode())
    assert [case.expected for case in api.load_suite(tmp_path).cases] == [STORED]


@pytest.mark.parametrize(
    ("expected", "said"),
    [
        ("no_commas", "did you mean 'no_comma'"),
        ("no_comma: 3", "takes no argument"),
        ([{"no_comma": False}], "takes no argument"),
        ("number_words: 50", "one of: at least, less than"),
        ("number_words: at most 50", "one of: at least, less than"),
        ("number_words: at least many", "needs a bound"),
        ("number_words: at least 2.5", "a whole number from 1"),
        ("frequency: at least 2", "lacks keyword"),
        ([{"number_words": {"num_word": 5}}], "did you mean 'num_words'"),
        ("existence", "lacks keywords"),
        ([{"existence": ["a", " "]}], "should be some text"),
        ("response_language: German", "one of: ar, bg"),
        ("letter_frequency: ab, at least 1", "one character"),
        ([], "should list instructions"),
        ({"no_comma": {}}, "should list instructions"),
        ([3], "is not one instruction"),
    ],
)
def test_a_wrong_name_or_argument_is_refused_with_its_line(tmp_path, expected, said):
    with pytest.raises(BadInput, match=rf"(?s)cases\.jsonl.*1.*({said})"):
        api.load_suite(own(expected, folder=tmp_path))


@pytest.mark.parametrize(
    ("expected", "toml", "said"),
    [
        ("title", "partial_credit = true", "partial_credit has no use"),
        ("title", 'calls = "any_order"', "calls has no use"),
        ("title", 'score = ["instruction_strict"]', "no check of a whole reply"),
        ("title", '[settings]\nmethod = "likelihood"', "needs method = generate"),
        ("nth_paragraph_first_word: 2, 3, So", "", "no reply can follow"),
    ],
)
def test_what_would_be_ignored_or_could_never_pass_is_refused(harness, expected, toml, said):
    assert said in " ".join(harness("freeze", own(expected, toml), status=2).stderr.split())


def test_the_score_can_be_the_loose_check(harness):
    suite = own("quotation", 'score = ["prompt_loose"]')
    run = grade_answers(suite, {"a": 'Sure:\n"Hi"'}, "run")
    assert read_lines(run / "records.jsonl")[0]["grade"]["outcome"] == "correct"


def test_a_reply_that_was_cut_off_follows_nothing_unless_the_suite_says_so(harness):
    responses = write_lines("r.jsonl", [{"case": "a", "text": "Hello", "finish": "length"}])
    summary = api.grade(own(STORED), responses, "m", out="run").summary
    assert summary["outcomes"] == {"truncated": 1}
    assert summary["checks"]["instruction_loose"] == {"passed": 0, "total": 2}


@pytest.mark.slow
def test_a_bundle_regrades_and_recounts_with_no_library(harness, run):
    harness("publish", run, "-o", "site")
    harness("verify", "site")
    assert bare_check("site").returncode == 0
    [path] = Path("site").rglob("summary.json")
    summary = read_json(path)
    summary["checks"]["instruction_loose"]["total"] -= 1
    write_json(path, summary)
    checksum(path.parent)
    assert "the check instruction_loose" in bare_check("site").stdout


@pytest.mark.slow
def test_a_sweep_stops_early_and_replays(harness):
    rows = [ROWS[n % 5] | {"key": n, "prompt": f"Say {n}."} for n in range(40)]
    model = write_tiny(Path("tiny.gguf"))
    shape = "--cases", write_lines("rows.jsonl", rows), "--set", "max_tokens=3"
    levels = "-m", model, "-m", write_tiny(Path("other.gguf"), scale=0.31), "--threads", 1
    harness("sweep", "ifeval", *shape, *levels, "--stop-early", "--margin", 0.5, "--out", "out")
    first, second = read_json("out/sweep.json")["levels"]
    assert first["score"]["total"] == 40 and second["stopped_after"] == 32
    harness("verify", "out")
    for name in ("tiny", "other"):
        replay = "--replay", "-m", f"{name}.gguf", "--threads", 1, "--sample", 4
        assert "verdict: identical" in harness("verify", f"out/{name}", *replay).stdout
