"""What a newcomer sees of one run: 28 lines of 80 columns, with a failed input among them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from harness import api
from harness.present import words
from harness.present.excerpts import shortened
from tests.support.calls import LOOK, TIMER, call, tagged, write_calls
from tests.support.commands import grade_answers, read_lines, write_lines, write_suite
from tests.support.scores import printed, printed_json, run_scorer, scored_run, sums
from tests.support.screens import follow_commands, height

NINE = range(9)
NAME = "hf:HuggingFaceTB/SmolLM2-360M-Instruct:Q8_0"
FIELDS = [f"a_field_with_a_long_name_{n}" for n in range(6)]
LIKELIHOOD = '[settings]\nmethod = "likelihood"\nchat = false\n[prompt]\ninstructions = false'
NO_COMMA = [{"name": "punctuation:no_comma", "arguments": {}}]

# What follows the first word of each input.
INPUTS = {
    "short": "",
    "long": " and so on, at length" * 300,
    "lines": "\nanother line\r\n\tand another" * 40,
    "wide": "長い質問です😀" * 100,
    "marks": " مَرْحَبًا" * 60,
    "control": " \x1b[2J\x07\u202e\x9b" * 30,
}


def fields(more):
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in FIELDS}}
    cases = [{"expected": dict.fromkeys(FIELDS, f"right{n}{more}")} for n in NINE]
    return {"schema": schema}, cases, json.dumps(dict.fromkeys(FIELDS, f"mine{more}")), "right0"


def prose_for_fields(more):
    return *fields(more)[:2], f"mine{more}", 'expected {"a_field'


def free_text(more):
    return (
        {"schema": None},
        [{"expected": f"right{n}{more}."} for n in NINE],
        f"mine{more}",
        "right0",
    )


def letters(more):
    cases = [{"choices": [f"mine{more}", f"right{n}{more}"], "expected": "B"} for n in NINE]
    return {"schema": None}, cases, "A", "B. right0"


def instructions(more):
    files = {"schema": None, "toml": '[grading]\ncompare = "instructions"'}
    ending = {"name": "startend:end_checker", "arguments": {"end_phrase": f"end{more[:200]}"}}
    quoted = {"name": "startend:quotation", "arguments": {}}
    return files, [{"expected": [ending, *NO_COMMA, quoted]}] * 9, f"mine, {more}", "no_comma"


def calls(more):
    cases = [{"expected": [call("sky.look", city=f"right{n}{more}")]} for n in NINE]
    return None, cases, tagged(call("sky.look", city=f"mine{more}")), "right0"


def no_call(more):
    return None, [{"expected": [TIMER, LOOK]}] * 9, f"mine{more}", "timer"


def assert_first_screen(output, *parts):
    assert height(output) <= 28, output
    assert output.replace("\n", "").isprintable()
    for part in ("95% interval", "harness ", *parts):
        assert part in " ".join(output.split()), output


@pytest.mark.parametrize(
    ("kind", "style"),
    [
        *((fields, style) for style in INPUTS),
        *((free_text, style) for style in ("short", "wide", "control")),
        *((kind, "long") for kind in (prose_for_fields, letters, instructions, calls, no_call)),
    ],
)
def test_every_kind_of_written_answer_fits_with_its_first_failure(harness, kind, style):
    more = INPUTS[style]
    files, cases, reply, expected = kind(more)
    cases = [c | {"id": f"case-{n}", "input": f"asked{n}{more}"} for n, c in enumerate(cases)]
    suite = write_suite("suite", cases, **files) if files else write_calls("suite", cases)
    write_lines("said.jsonl", [{"case": case["id"], "text": reply} for case in cases])
    made = harness("grade", suite, "--responses", "said.jsonl", "--name", NAME).stdout
    [run] = api.open_runs("results")
    for output in (made, harness("report", run.folder).stdout):
        assert_first_screen(output, "0/9", "case-0: asked0", expected, "mine", *words.caveats(run))


@pytest.mark.parametrize("style", ["short", "wide"])
def test_scored_choices_fit_and_are_spelled_out(harness, style):
    more = INPUTS[style]
    cases = [
        {"input": f"asked{n}{more}", "choices": [f"mine{more}", f"right{more}"], "expected": 1}
        for n in NINE
    ]
    suite = write_suite("suite", cases, None, LIKELIHOOD)
    run_scorer(suite, "run", lambda _: [(-1, 1), (-2, 1)])
    parts = "1: asked0", 'expected "right', 'got "mine', "The best constant answer gets 9/9"
    assert_first_screen(harness("report", "run").stdout, *parts)


def test_a_perplexity_fits_with_its_caveat(harness):
    texts = [{"input": f"text {n}{INPUTS['lines']}"} for n in NINE]
    suite = write_suite("suite", texts, None, '[settings]\nmethod = "perplexity"\nchat = false')
    run_scorer(suite, "run", lambda _: [(-20, 10)])
    assert_first_screen(harness("report", "run").stdout, "models that share a tokenizer")


def answer_all(request):
    return "I do not know."


@pytest.mark.parametrize("table", [(), ("--from", "tickets.csv")])
def test_the_suites_of_init_fit_and_end_in_commands_that_work(harness, table):
    rows = (f'"Ticket {n},\nwith two lines",{("billing", "bug", "other")[n % 3]}' for n in NINE)
    Path("tickets.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    harness("init", "mine", *table)
    output = harness("run", "mine", "-m", f"python:{__name__}:answer_all").stdout
    first = next(iter(api.load_suite("mine").cases))
    assert_first_screen(output, f"{first.id}: ", "I do not know.", "constant answer", "Saved")
    assert follow_commands(output)[0] == ["show", api.open_run("results").folder.as_posix()]


def answer_none(request):
    return "{}"


def test_several_new_runs_are_named_by_their_folder_in_commands_that_work(harness):
    models = [f"--model=python:{__name__}:{name}" for name in ("answer_all", "answer_none")]
    output = harness("run", write_suite("suite"), *models, "-o", "two").stdout
    names = "show", "compare", "review", "explore", "verify"
    assert follow_commands(output) == [[name, "two"] for name in names]


def test_a_long_report_gives_up_failures_and_never_a_caveat(harness):
    for attempt in range(7):
        scored_run(f"runs/{attempt}", "0" * 9, name="model")
    text = printed("report", "runs/0")
    assert "c0: 0 + 0" in text and "c1: " not in text
    for part in (*words.caveats(api.open_run("runs/0")), *(f"{n}: 0/9" for n in range(1, 7))):
        assert part in text


def test_long_answers_are_shown_from_where_they_part(harness):
    same = "The same opening words. " * 20
    suite = write_suite(
        "suite", [{"id": "a", "input": "?", "expected": f"{same}Yes.{same}."}], None
    )
    text = printed("report", grade_answers(suite, {"a": f"{same}No.{same}."}, "run"))
    assert "words. Yes.The" in text and "words. No.The" in text


def test_any_reply_can_be_shown(harness):
    values = ["1e999", "9" * 5000, "[" * 60 + "]" * 60, '"\\ud800"', "null"]
    replies = ["", *(f'{{"total": {value}, "even": true}}' for value in values)]
    suite = write_suite("suite", sums(1), {"type": "object"})
    for n, reply in enumerate(replies):
        run = grade_answers(suite, {"c0": reply}, f"{n}/run", name=f"model {n}")
        assert_first_screen(harness("report", run).stdout, "c0: 0 + 0", "expected ", "got ")


def test_a_conversation_is_known_by_its_last_question(harness):
    talk = [("user", "Hello."), ("assistant", "Hi."), ("user", "Five minutes, please.")]
    messages = [{"role": role, "content": content} for role, content in talk]
    suite = write_calls("suite", [{"id": "a", "input": messages, "expected": [TIMER]}])
    run = grade_answers(suite, {"a": "No."}, "run")
    assert "a: Five minutes, please. tool: expected" in printed("report", run)
    assert "input: Five minutes, please." in printed("show", run)
    assert printed_json("show", run)["records"][0]["input"] == messages


def test_a_failure_is_that_of_a_repeat_that_failed(harness):
    text = printed("report", scored_run("run", "11", "01", "11"))
    assert "1 of 2 cases failed in at least one repeat: 1 wrong. c0: 0 + 0" in text
    assert "total: expected 0, got 1000" in text


def test_details_are_on_request_and_in_every_file(harness):
    run, detail = scored_run("run", "110"), "Check Passed Rate"
    assert detail not in printed("report", run)
    assert detail in printed("report", run, "--details")
    assert detail in printed("grade", "run.suite", "--responses", run, "--details")
    assert detail in " ".join(repr(api.report(run, details=True)).split())
    for name in ("report.txt", "report.md"):
        harness("report", run, "-o", name)
        assert detail in " ".join(Path(name).read_text("utf-8").replace("|", " ").split())


def test_the_first_screen_shows_no_text_that_was_edited(harness):
    run = Path(scored_run("run", "01"))
    records = read_lines(run / "records.jsonl")
    records[0]["generation"]["text"] = "forged"
    write_lines(run / "records.jsonl", records)
    assert not harness("report", run, status=1).stdout


@given(st.text(st.sampled_from("a 長😀\u064e\x1b\n"), max_size=80), st.integers(9, 60))
def test_a_shortened_text_is_one_line_that_fits(text, width):
    line = shortened(text, width)
    assert max(len(line), cell_len(line)) <= width and line.isprintable()
