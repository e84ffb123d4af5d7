from datetime import date

import pytest
from pydantic import BaseModel

from harness import api
from harness.manifest import freeze
from tests.support.commands import CASES, SCHEMA, write_lines, write_suite


class Due(BaseModel):
    day: date


def test_a_suite_built_in_memory_has_the_digest_of_the_same_suite_in_files(tmp_path):
    built = api.build_suite("sums", "One.\r\nTwo.", CASES, answer=SCHEMA)
    stored = api.load_suite(write_suite(tmp_path, instructions="One.\nTwo.\n"))
    assert freeze(built).digest == freeze(stored).digest


def test_a_pydantic_model_gives_the_schema_and_the_expected_answers(tmp_path):
    cases = [{"id": n, "input": n, "expected": Due(day=date(2024, 2, 29))} for n in "ab"]
    suite = api.build_suite("due", "When?", cases, answer=Due)
    texts = {"a": '{"day": "2024-02-29"}', "b": '{"day": "2024-02-30"}'}
    responses = write_lines(tmp_path / "r", [{"case": c, "text": t} for c, t in texts.items()])
    run = api.grade(suite, responses, "model", out=tmp_path / "run")
    assert run.summary["outcomes"] == {"correct": 1, "malformed": 1}
    assert api.verify(run.folder)[0].ok


@pytest.mark.parametrize("value", [float("nan"), object()])
def test_a_case_that_is_not_json_data_is_named(value):
    with pytest.raises(api.BadInput, match=r"cases\[0\]"):
        api.build_suite("s", "Answer.", [{"id": "x", "input": value, "expected": "y"}])
