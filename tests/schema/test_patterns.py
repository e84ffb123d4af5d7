"""A schema's patterns are ECMA-262 with Unicode. A JavaScript engine is the reference."""

import json
import re
import shutil
import subprocess

import pytest

from harness import api
from harness.base.errors import BadInput
from harness.core.assertions import unknown_keywords, valid
from harness.legacy.quirks import Quirks
from harness.schema.validation import AnswerSchema, usable_schema
from tests.support.commands import write_suite
from tests.support.grading import grade
from tests.support.runtimes import missing

PATTERNS = [
    *(r"^\p{L}+$", r"^[\p{L}\d -]+$", r"^\P{L}+$", r"^[^\p{L}]", r"^\p{Script=Greek}+$"),
    *(
        r"^\d+$",
        r"^\w+$",
        r"\W",
        r"[^\D]",
        r"\bd",
        r"\B",
        r"^\s$",
        r"^\S$",
        r"^[\s,]$",
        r"^[^\S\n]$",
    ),
    *(r"^a$", r"^.$", r"^[.$]$", r"^\$\.$", r"^[^]$", r"a[]", r"[[a]", r"[a&&b]", r"[a[]$"),
    *(r"^(?<one>.)\k<one>$", r"(?<=R)2", r"(?<!R)2", r"\cJ", r"^\u{1F600}$", r"\ud83d\ude00"),
    *(r"[\u0041-\u005A]", r"\u002e", r"^[a-z]+", r"\\d", "[$.]", r"a\.b|R"),
]
TEXTS = [
    "Łódź",
    "R2",
    "2",
    "αβ",
    "١٢",
    "a",
    "a\n",
    "aa",
    "\n",
    "\r",
    " ",
    "\u00a0",
    "\ufeff",
    "\x1c",
]
TEXTS += ["\x85", "\u2028", "😀", ".", "$.", "[", "&", "a-b c", "\\d", ""]
MATCH = """
const [patterns, texts] = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(patterns.map((p) => texts.map((t) => new RegExp(p, "u").test(t)))));
"""


@pytest.fixture(scope="module")
def javascript():
    if not shutil.which("node"):
        missing("node is not on PATH")
    asked = json.dumps([PATTERNS, TEXTS]).encode()
    answer = subprocess.run(["node", "-e", MATCH], input=asked, capture_output=True, check=True)
    return dict(zip(PATTERNS, json.loads(answer.stdout), strict=True))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_matches_what_it_matches_in_javascript(javascript, pattern):
    case = {"id": "a", "input": "", "expected": ""}
    suite = api.build_suite("s", "?", [case], answer={"pattern": pattern})
    schema, quirks = suite.schema, suite.quirks
    ours = AnswerSchema(schema, quirks)
    assert [not ours.violations(text) for text in TEXTS] == javascript[pattern]
    assert unknown_keywords(schema, quirks) == ({"pattern"} if "Script" in pattern else set())
    if "Script" not in pattern:
        assert [valid(text, schema, schema, quirks) for text in TEXTS] == javascript[pattern]


@pytest.mark.parametrize(("town", "outcome"), [("Łódź", "correct"), ("R2", "malformed")])
def test_an_answer_is_held_to_it(town, outcome):
    schema = {"properties": {"town": {"pattern": r"^\p{L}+$"}}}
    assert grade({"town": town}, {"town": "Łódź"}, schema).outcome == outcome


def test_so_are_the_names_of_fields():
    schema = {
        "patternProperties": {r"^\p{L}+$": {"type": "integer"}},
        "additionalProperties": False,
    }
    ours = AnswerSchema(usable_schema(schema, "schema.json"), Quirks())
    assert [not ours.violations(v) for v in ({"é": 1}, {"é": ""}, {"2": 1})] == [True, False, False]


def test_a_message_quotes_the_pattern_as_it_was_written(tmp_path):
    write_suite(tmp_path, [{"id": "a", "input": "?", "expected": "Łódź"}], {"pattern": r"^\w+$"})
    [error] = [found.problem for found in api.check(tmp_path) if found.severity == "error"]
    assert error.endswith(r"match '^\\w+$'. In a schema, \w is ASCII only; \p{L} is any letter")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(", "missing )"),
        pytest.param(r"\p{L}" * 1000, "too long", id="long"),
        (r"\p{Nothing}", "unknown property Nothing"),
        ("(?<=a+)b", "fixed-width"),
        (r"\u{110000}", "bad escape"),
        ("a{99999999999999999999}", "repeats too often"),
    ],
)
def test_a_pattern_that_cannot_be_read_is_refused_with_the_cause(pattern, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        usable_schema({"items": {"pattern": pattern}}, "schema.json")
