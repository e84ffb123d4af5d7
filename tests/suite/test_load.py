import pytest

from harness import api
from harness.base.errors import BadInput
from harness.suite.manifest import freeze
from harness.suite.snapshot import write_snapshot
from tests.support.commands import CASES, SCHEMA, write_suite

GENERATOR = """
LABELS = ("odd",)
BASELINE = "arithmetic"

def configure(params):
    return {"settings": {"max_tokens": 10 * max(params["sizes"])}}

def generate(params):
    for size in params["sizes"]:
        yield {"id": f"n{size}", "input": size, "meta": {"size": size}}

def vary(case, params):
    return case | {"input": case["input"] + params["shift"]}

def expected(case):
    return {"total": case["input"], "even": case["input"] % 2 == 0}
"""
PARAMS = "[params]\nsizes = [1, 2]\nshift = 100"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("temprature=0", "did you mean 'temperature'"),
        ("seed=-1", "greater than or equal to 0"),
        ("seed=4294967295", "less than or equal to 2147483647"),
        ("seed=1.5", "should be a valid integer"),
        ("max_tokens=0", "greater than or equal to 1"),
        ("temperature=nan", "temperature"),
        ("constrain=maybe", "constrain"),
    ],
)
def test_a_bad_setting_is_refused_on_the_command_line(harness, setting, message):
    assert message in harness("freeze", write_suite("s"), "--set", setting, status=2).stderr


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[settings]\ntemprature = 0.0", "did you mean 'temperature'"),
        ("[settings]\nseed = -1", "'settings.seed' is -1"),
        ("[settings]\ntemperature = '0'", "valid number"),
        ("[setings]\nseed = 1", "did you mean 'settings'"),
        ("[grading]\nextract = 'A: .*'", "needs a group"),
        ("[grading.fields]\ntotal = 'fuzzy'", "fuzzy"),
        ("[settings", "line 2"),
        ("[[prompt.steps]]\nprompt = 'x'\nfields = ['total']", "exactly once"),
    ],
)
def test_a_bad_suite_toml_is_refused(harness, toml, message):
    assert message in harness("freeze", write_suite("s", toml=toml), status=2).stderr


def test_nothing_but_the_input_reaches_a_request(tmp_path):
    secret = {key: f"SECRET-{key}" for key in ("id", "pair", "family", "rationale", "expected")}
    case = secret | {"input": {"q": "why"}, "meta": {"x": "SECRET"}}
    suite = api.load_suite(write_suite(tmp_path, [case], schema=None))
    request = suite.request(next(iter(suite.cases)))
    assert "SECRET" not in request.model_dump_json()
    assert request.messages[1].content == '{"q": "why"}'


def test_rules_generate_vary_configure_and_derive(tmp_path):
    write_suite(tmp_path, None, toml=PARAMS, rules=GENERATOR)
    suite = api.load_suite(tmp_path, params={"sizes": "3,4,5"}, where={"size": "4,5"})
    assert [case.expected["total"] for case in suite.cases] == [104, 105]
    assert suite.settings.max_tokens == 50
    assert suite.config.grading.baseline.passed == 2
    assert api.load_suite(tmp_path, settings={"max_tokens": 7}).settings.max_tokens == 7


def test_a_snapshot_has_the_digest_of_its_suite_and_applies_nothing_twice(tmp_path):
    folder = write_suite(
        tmp_path / "s", None, toml=PARAMS, rules=GENERATOR, prompt="{{ input }}?\n"
    )
    suite = api.load_suite(folder, params={"shift": 5}, limit=1)
    write_snapshot(suite, tmp_path / "copy")
    assert freeze(api.load_suite(tmp_path / "copy", trust_code=True)).digest == freeze(suite).digest


def test_repeats_get_distinct_seeds_and_the_first_is_the_given_one(tmp_path):
    suite = api.load_suite(write_suite(tmp_path), settings={"seed": 7})
    seeds = [suite.request(suite.cases["c"], repeat).seed for repeat in range(50)]
    assert seeds[0] == 7
    assert len(set(seeds)) == 50


def test_a_where_that_matches_nothing_lists_the_values(harness):
    assert "pair: a, b" in harness("freeze", write_suite("s"), "--where", "pair=z", status=2).stderr


def test_faulty_rows_are_reported_together(harness):
    write_suite("s", [{"id": "x", "input": "1"}, CASES[0], CASES[1] | {"expcted": 1}])
    message = harness("freeze", "s", status=2).stderr
    assert "line 1" in message
    assert "line 3" in message


@pytest.mark.parametrize("reference", ["http://127.0.0.1:9/schema.json", "other.json", "#/$defs/x"])
def test_a_reference_that_leaves_the_schema_is_refused(tmp_path, reference):
    schema = SCHEMA | {"properties": {"total": {"$ref": reference}}}
    with pytest.raises(BadInput, match="Nothing is fetched"):
        api.load_suite(write_suite(tmp_path, schema=schema))


def test_a_failure_in_rules_names_its_line(harness):
    write_suite("s", None, rules="def generate(params):\n    yield 1 / 0\n")
    assert "rules.py, line 2 failed in generate()" in harness("freeze", "s", status=2).stderr


def test_the_encoding_of_suite_toml_is_guessed_once(tmp_path, caplog):
    folder = write_suite(tmp_path / "suite")
    text = 'name = "sums"\ndescription = "Somas, à mão: não há exceções."\n[variants.v]\n'
    (folder / "suite.toml").write_text(text, "cp1252")
    api.load_suite(folder, variant="v")
    assert caplog.text.count("is not Unicode") == 1
