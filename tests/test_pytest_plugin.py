import pytest

from harness import api
from tests.support.commands import grade_answers, right_answers, write_suite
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


def test_a_score_below_a_stored_run_fails_and_an_equal_one_passes(evaluate, suite, gguf):
    perfect = grade_answers(suite, right_answers(), "perfect")
    with pytest.raises(pytest.fail.Exception, match="below the stored run's 5"):
        evaluate(suite, gguf("Q4_0"), baseline=perfect, threads=1)
    silent = grade_answers(suite, dict.fromkeys(right_answers(), ""), "silent")
    assert evaluate(suite, gguf("Q4_0"), baseline=silent, threads=1).summary["status"] == "complete"


def test_a_baseline_of_another_manifest_is_refused(evaluate, suite):
    other = grade_answers(suite, right_answers(), "other", "--set", "seed=1")
    with pytest.raises(api.Mismatch):
        evaluate(suite, "never-opened.gguf", baseline=other)


def test_a_dead_server_is_not_a_low_score(evaluate, suite):
    with pytest.raises(api.InfrastructureError):
        evaluate(suite, "ollama:x", min_score=0.5, host=f"http://127.0.0.1:{free_port()}")
