from pathlib import Path

import pytest

from harness import api
from tests.support.commands import CASES, write_suite
from tests.support.servers import always, free_port, scripted_server


@pytest.fixture
def suite(harness):
    """No model can finish an answer in two tokens."""
    return write_suite("suite", toml="[settings]\nmax_tokens = 2")


def test_a_score_below_the_gate_fails_the_test(evaluate, suite, gguf):
    with pytest.raises(pytest.fail.Exception, match=r"0/5 \(0%\), which is below 0\.5"):
        evaluate(suite, gguf("Q4_0"), min_score=0.5, threads=1)


def test_gates_can_name_checks_and_macro_f1(evaluate, suite):
    suite = api.load_suite(suite, settings={"constrain": False, "max_tokens": 50})
    with scripted_server(always('{"total": 4, "even": true}')) as url:
        evaluate(suite, "openai:m", min_score={"score": 0.2, "even": 0.6}, host=url)
        with pytest.raises(pytest.fail.Exception, match=r"scored 37\.5% in macro_f1, which is"):
            evaluate(suite, "openai:m", min_score={"even": 0.6, "macro_f1": 0.5}, host=url)
    with pytest.raises(api.BadInput, match="from 0 to 1"):
        evaluate(suite, "never-opened.gguf", min_score=80)


FOUR, FIVE = '{"total": 4, "even": true}', '{"total": 5, "even": false}'


@pytest.fixture
def gate(evaluate, harness, monkeypatch):
    monkeypatch.delenv("CI", raising=False)

    def gate(answer, cases=CASES, instructions="Add.", **options):
        write_suite("suite", cases, toml="[settings]\nconstrain = false", instructions=instructions)
        with scripted_server(always(answer)) as url:
            return evaluate("suite", "openai:m", baseline="kept/good", host=url, **options)

    return gate


def test_the_first_run_becomes_the_baseline_and_a_broken_case_then_fails(gate):
    with pytest.warns(match="this run is now kept"):
        first = gate(FOUR)
    assert api.verify("kept/good")[0].ok
    more = [{"id": "d", "input": "3 + 3", "expected": {"total": 6, "even": True}}, *CASES]
    assert gate(FOUR, more, "Add these up.").rate == 1 / 6
    with pytest.raises(pytest.fail.Exception, match=r'case a1 \(wrong\)\s+input: +"2 \+ 2"'):
        gate(FIVE, more, "Add these up.")  # the same score, since a2 heals
    assert api.open_run("kept/good").info.id == first.info.id


def test_a_run_that_fails_or_could_gate_nothing_is_not_recorded(gate):
    with pytest.raises(pytest.fail.Exception, match="which is below"):
        gate(FOUR, min_score=0.5)
    with pytest.raises(api.BadInput, match="could never fail"):
        gate("Sorry.")
    assert not Path("kept/good").exists()


def test_in_ci_a_missing_baseline_fails(gate, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(pytest.fail.Exception, match="Commit that folder"):
        gate(FOUR)
    gate(FOUR)


def test_a_baseline_of_other_cases_is_refused(gate):
    with pytest.warns():
        gate(FOUR, CASES[:2])
    with pytest.raises(api.BadInput, match="share no case"):
        gate(FOUR, CASES[2:])


def test_a_dead_server_is_not_a_low_score(evaluate, suite):
    with pytest.raises(api.InfrastructureError):
        evaluate(suite, "ollama:x", min_score=0.5, host=f"http://127.0.0.1:{free_port()}")
