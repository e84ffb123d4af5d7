import json

from tests.support.servers import free_port
from tests.support.weights import SMALL_MODEL


def test_list_shows_suites_and_the_models_of_both_runtimes(harness, gguf, ollama):
    listed = json.loads(harness("list", "--host", ollama.url, "--json").stdout)
    suites = {suite["name"]: (suite["cases"], suite["licence"]) for suite in listed["suites"]}
    assert (
        suites.items()
        >= {
            "field-normalization": (28, None),
            "payment-verification": (24, None),
            "ticket-conservation": (9, None),
            "perplexity": (None, None),
            "mmlu": (14042, "MIT"),
        }.items()
    )
    assert {f"{SMALL_MODEL}:Q8_0", "ollama:smol:latest"} <= {m["model"] for m in listed["models"]}
    assert "ollama:smol" in harness("list", "--host", ollama.url).stdout


def test_doctor_tells_a_live_server_from_a_dead_one(harness, ollama):
    def healthy(host):
        parts = json.loads(harness("doctor", "--host", host, "--json").stdout)["parts"]
        return {part["name"] for part in parts if part["ok"]}

    assert healthy(ollama.url) - healthy(f"http://127.0.0.1:{free_port()}") == {"Ollama"}
    assert "llama-cpp-python" in harness("doctor", "--host", ollama.url).stdout


def test_doctor_fails_for_a_model_that_cannot_run_and_not_for_an_absent_server(harness):
    closed = "--host", f"127.0.0.1:{free_port()}"
    harness("doctor", *closed)
    assert "!!  absent.gguf" in harness("doctor", "-m", "absent.gguf", *closed, status=1).stdout


def test_list_says_that_a_server_which_was_named_is_dead(harness, monkeypatch):
    monkeypatch.setattr("harness.api.list_suites", list)
    monkeypatch.setenv("OLLAMA_HOST", closed := f"127.0.0.1:{free_port()}")
    assert "does not answer" in harness("list", "--host", closed, status=3).stderr
    assert "models are not listed" in harness("list").stderr
