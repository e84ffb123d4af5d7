"""What holds in every format."""

import copy
import tempfile

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from harness.api import load_suite
from harness.suite.manifest import freeze
from harness.suite.snapshot import write_snapshot
from tests.support.tables import FORMATS, Sheets, encode, object_of, workbook

TRICKY = ["00072", "4.700", "9007199254740993", "NA", "5E03", "", "no", "TRUE", " a  b ", "=1+1"]
SCHEMA = object_of(
    code="string",
    count="integer",
    price="number",
    ok="boolean",
    note=["string", "null"],
    tags={"type": "array", "items": {"type": "string"}},
    inner=object_of(deep="string"),
)

# A table has no way to hold a CR, and XML none to hold most control characters.
letters = st.sampled_from("ab07 .,;|\t\n\"'#:-[]{}\\é€\u2028\u00a0𝄞")
texts = st.sampled_from(TRICKY) | st.text(letters, max_size=8)
filled = texts.filter(str.strip)
names = filled.map(str.strip)
trimmed = texts.map(str.strip)  # the blanks around a cell are no part of an answer
answers = st.fixed_dictionaries(
    {
        "code": trimmed,
        "count": st.integers(-(10**20), 10**20),
        "price": st.floats(allow_nan=False, allow_infinity=False),
        "ok": st.booleans(),
        "note": st.none() | trimmed.filter(bool),
        "tags": st.lists(texts, max_size=3),
        "inner": st.fixed_dictionaries({"deep": trimmed}),
    }
)


@st.composite
def case_lists(draw):
    inputs = draw(st.sampled_from([texts, st.fixed_dictionaries({"b": texts, "a": texts})]))
    case = st.fixed_dictionaries(
        {"id": names, "input": inputs, "expected": answers},
        optional={
            "pair": names,
            "family": names,
            "rationale": filled,
            "meta": st.fixed_dictionaries({"size": filled}),
        },
    )
    cases = draw(st.lists(case, min_size=1, max_size=3))
    for case in cases:
        if isinstance(case["input"], dict):  # a table has one order of columns
            case["input"] = dict(sorted(case["input"].items()))
    return cases


@pytest.mark.parametrize("kind", FORMATS)
def test_awkward_text_survives_as_typed(sheets, kind):
    cases = [
        {"id": f"00{n}", "input": {"raw": text}, "expected": {"value": text.strip()}}
        for n, text in enumerate(TRICKY)
    ]
    assert sheets.cases(encode(cases, kind), kind, object_of(value="string")) == cases


@pytest.mark.parametrize("kind", FORMATS)
def test_awkward_text_survives_with_no_schema(sheets, kind):
    cases = [
        {"id": f"00{n}", "input": text, "expected": text.strip()} for n, text in enumerate(TRICKY)
    ]
    assert sheets.cases(encode(cases, kind), kind) == cases


@settings(max_examples=40)
@given(case_lists())
def test_the_same_cases_have_the_same_digest_in_every_format(cases):
    with tempfile.TemporaryDirectory() as root:
        sheets = Sheets(root)
        suites = [load_suite(sheets.folder(encode(cases, k), k, SCHEMA)) for k in FORMATS]
        assert [case.plain() for case in suites[0].cases] == cases
        digests = {kind: freeze(suite).digest for kind, suite in zip(FORMATS, suites, strict=True)}
    assert digests == dict.fromkeys(FORMATS, digests["jsonl"])


def _leaves(value):
    for key, item in value.items():
        yield from _leaves(item) if isinstance(item, dict) else [(value, key)]


@given(case_lists(), st.sampled_from(FORMATS), st.data())
def test_any_change_of_content_changes_the_digest(cases, kind, data):
    changed = copy.deepcopy(cases)
    parent, key = data.draw(st.sampled_from([leaf for c in changed for leaf in _leaves(c)]))
    old = parent[key]
    if isinstance(old, bool):
        parent[key] = not old
    elif isinstance(old, int | float):
        parent[key] = old + 1
    elif isinstance(old, list):
        parent[key] = [*old, ""]
    else:
        is_trimmed = key in ("id", "pair", "family", "code", "note", "deep")
        ends = "0x" if is_trimmed else "0 \n"
        parent[key] = (old or "") + data.draw(st.sampled_from(ends))
    assume(changed != cases)
    with tempfile.TemporaryDirectory() as root:
        sheets = Sheets(root)
        before, after = (sheets.digest(encode(c, kind), kind, SCHEMA) for c in (cases, changed))
    assert before != after


@given(st.text(), st.text(min_size=1))
def test_a_snapshot_loads_back_exactly(text, name):
    text = f" \u2028\r\0\ufeff\x85{text}\r\n"
    case = {"id": name, "pair": " p", "input": text, "expected": {"a": text}, "meta": {"k": ""}}
    with tempfile.TemporaryDirectory() as root:
        suite = load_suite(Sheets(root).folder(encode([case], "jsonl"), "jsonl"))
        write_snapshot(suite, suite.folder / "copy")
        again = load_suite(suite.folder / "copy")
        assert [case.plain() for case in again.cases] == [case]
        assert freeze(again).digest == freeze(suite).digest


def test_a_numeric_id_and_an_empty_pair_are_the_same_in_every_format(sheets):
    files = {
        "csv": "id,pair,input,expected\n1,,q,a\n",
        "jsonl": '{"id": 1, "pair": "", "input": "q", "expected": "a"}',
        "json": '{"cases": [{"id": "1", "pair": null, "input": "q", "expected": "a"}]}',
        "yaml": "- {id: 1, pair: null, input: q, expected: a}",
        "yml": "input: q\nexpected: a\npair:\n",
        "xlsx": workbook([["id", "pair", "input", "expected"], [1, None, "q", "a"]]),
        "CSV": "input,expected\nq,a",
    }
    for kind, data in files.items():
        assert sheets.cases(data, kind) == [{"id": "1", "input": "q", "expected": "a"}], kind


@pytest.mark.parametrize("kind", FORMATS)
def test_a_public_data_set_loads_unchanged_through_a_mapping(sheets, kind):
    rows = [
        {"Question": "Two and two?", "answer": "2+2=4\n#### 4", "topic": "sums", "hint": "four"},
        {"Question": "A lot?", "answer": "#### no\n#### 1,250", "topic": "", "hint": "many"},
    ]
    options = """
        input = "question"
        expected = "answer"
        expected_pattern = '####(.*)'
        family = "topic"
    """
    assert sheets.cases(encode(rows, kind), kind, options=options) == [
        {"id": "1", "input": "Two and two?", "expected": "4", "family": "sums"},
        {"id": "2", "input": "A lot?", "expected": "1,250"},
    ]


def test_a_mapping_reaches_into_json_and_joins_columns(sheets):
    row = {"id": "x", "context": "c", "question": "q", "answers": {"text": ["a", "b"]}, "n": 3}
    options = 'input = ["question", "context"]\nexpected.span = "answers.text.0"\nmeta = ["n"]'
    [case] = sheets.cases(encode([row], "jsonl"), "jsonl", options=options)
    assert list(case.pop("input").items()) == [("question", "q"), ("context", "c")]
    assert case == {"id": "x", "expected": {"span": "a"}, "meta": {"n": 3}}


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        ("input,expected,pairs", "", "did you mean 'pair'"),
        ("question,answer,x", "", '[cases] input = "question"'),
        ("question,answer,x", 'input = "questoin"', "did you mean 'question'"),
        ("input,expected,topic", 'family = "subject"', "no case has the column 'subject'"),
        ("input,expected,expected.a", "", "both give expected"),
        ("input,expected,Expected", "", "2 columns are called"),
    ],
)
def test_a_column_is_never_dropped_or_doubled_silently(sheets, header, options, cause):
    assert cause in sheets.refusal(f"{header}\na,b,c\n", options=options)


def test_an_ignored_id_column_gives_way_to_row_numbers(sheets):
    cases = sheets.cases(
        "id,input,expected,x\n7,a,b,c\n\n7,d,e,f\n", options='ignore = ["id", "x"]'
    )
    assert [case["id"] for case in cases] == ["1", "2"]


def test_a_column_can_hold_json(sheets):
    table = 'input,expected,meta.size\n"{""n"": [1]}",a,100\n'
    [case] = sheets.cases(table, options='json_columns = ["input", "meta.size"]')
    assert (case["input"], case["meta"]) == ({"n": [1]}, {"size": 100})


def test_json_and_json_lines_are_read_under_either_suffix(sheets):
    cases = [{"id": n, "input": n, "expected": n} for n in "ab"]
    assert sheets.cases(encode(cases, "json"), "jsonl") == cases
    assert sheets.cases(encode(cases, "jsonl"), "json") == cases


def test_yaml_types_a_plain_scalar_by_the_schema(sheets):
    text = """
    - id: 007
      input: {country: no, code: 007, price: 4.700, size: 5E03, day: 2024-01-02, n: 3, on: true}
      expected: &answer {text: 9007199254740993, count: 007, ok: no, none: ~, NA: NA}
    - {id: 1.10, input: 12, expected: {<<: *answer, text: no, none: "~"}}
    """
    schema = object_of(text="string", count="integer", ok="boolean", none=["string", "null"])
    first, second = sheets.cases(text, "yaml", schema)
    answer = {"text": "9007199254740993", "count": 7, "ok": False, "none": None, "NA": "NA"}
    typed = {"country": "no", "code": "007", "price": "4.700", "size": "5E03", "day": "2024-01-02"}
    assert first == {"id": "007", "input": typed | {"n": 3, "on": True}, "expected": answer}
    assert second == {"id": "1.10", "input": "12", "expected": answer | {"text": "no", "none": "~"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- input: a\n  expected: b\n  input: c\n", 'line 1: the key "input" appears twice'),
        ("- input: !!python/name:os.getcwd ''\n", "is not JSON data"),
        ("- input: a\n\texpected: b\n", "indent with spaces"),
        ("- input: a: b\n", "line 1, column 11"),
        ("- &a [*a]", "names nothing complete"),
        ("```yaml\n- input: a\n```", "code fence"),
    ],
)
def test_faulty_yaml_names_its_line_and_cause(sheets, text, cause):
    assert cause in sheets.refusal(text, "yaml")


def test_yaml_tags_and_aliases_keep_their_meaning(sheets):
    text = "- {input: {a: !!str 3, b: !!int '3', c: &n 3, d: *n}, expected: x}"
    assert sheets.cases(text, "yaml")[0]["input"] == {"a": "3", "b": 3, "c": 3, "d": 3}
    assert "Rename one" in sheets.refusal("- &a {input: q}\n- &a {input: r}", "yaml")
