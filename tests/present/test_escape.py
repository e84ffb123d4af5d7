"""Text from a model, a suite or a stranger's run stays text wherever it is shown."""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.present.blocks import Heading, Items, Note, Table, Verbatim
from harness.present.data import csv_text
from harness.present.escape import one_line
from harness.present.markdown import markdown
from tests.support.commands import grade_answers, write_suite

NASTY = "=1+1 \x1b]0;x\x07\x1b[2J\x9b\r\u202e [/bold][red]:smile: <img src=x> | *a* `b`\n# c ```"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
COMMANDS = [
    ("report", "one", "--by", "family", "--by", NASTY),
    ("report", "one", "two", "--by", "id"),
    ("show", "one"),
    ("show", "one", f"{NASTY}1"),
    ("compare", "one", "two"),
    ("report", "one", "two", "--labels"),
    ("report", "one", "two", "--card"),
    ("review", "one", "two"),
]
PIECES = [*"*_`[]()<>|#\\&~!-+=. \n", "1", "a", "amp;", "http://x.y", "\x1b"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@pytest.fixture
def runs(harness):
    about = {"pair": NASTY, "family": NASTY, "rationale": NASTY, "meta": {NASTY: NASTY}}
    cases = [
        {"id": f"{NASTY}{n}", "input": f"{NASTY}{n}", "expected": {NASTY: "x"}} | about
        for n in (1, 2)
    ]
    schema = {"type": "object", "properties": {NASTY: {"enum": ["x", NASTY]}}}
    suite = write_suite("suite", cases, schema, instructions=NASTY)
    grade_answers(suite, {f"{NASTY}1": NASTY, f"{NASTY}2": {NASTY: NASTY}}, "one", name=NASTY)
    grade_answers(suite, {case["id"]: {NASTY: "x"} for case in cases}, "two", name=f"@{NASTY}")


def tokens(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


@pytest.mark.parametrize("command", COMMANDS, ids=range(len(COMMANDS)))
def test_no_command_lets_text_act(harness, runs, command):
    table, page, sheet, data = (
        harness(*command, "--format", form).stdout for form in ("table", "markdown", "csv", "json")
    )
    assert not CONTROLS.search(table + page + sheet + data)
    assert "[/bold][red]:smile:" in table
    assert not any(line.startswith("# c") for line in table.splitlines())
    kinds = {token.type for token in tokens(page)}
    assert not kinds & {"html_inline", "html_block", "em_open", "code_inline", "link_open"}
    cells = [cell for row in csv.reader(io.StringIO(sheet)) for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(re.match(r"[=@+]|-\D", cell) for cell in cells)


@given(TEXTS)
def test_markdown_renders_any_text_as_itself(text):
    text = f"{text}z"
    blocks = [Heading(text), Note(text), Items("", [text]), Table("", [text], [[text]])]
    inlines = [token for token in tokens(markdown(blocks)) if token.type == "inline"]
    shown = [[(child.type, child.content) for child in token.children] for token in inlines]
    assert shown == [[("text", one_line(text).strip())]] * 5


@given(st.text("`~\n a", max_size=12))
def test_no_output_can_close_its_code_block(text):
    [fence] = tokens(markdown([Verbatim("", text)]))
    assert fence.content == f"{text}\n"


@pytest.mark.parametrize("text", ["=A1", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "\n=1", "＝1"])
def test_no_cell_or_heading_is_a_formula_and_numbers_stay_numbers(text):
    header, row = csv.reader(io.StringIO(csv_text([{text: text, "n": -1.5, "split": "a;=1"}])))
    assert header[0][0] == row[0][0] == "'"
    assert row[1:] == ["-1.5", "a;'=1"]
