import json
import re
import shutil

import pytest

from harness import api
from harness.run.record import Record
from tests.support.commands import invoke, read_lines, write_lines, write_suite
from tests.support.forgery import forge
from tests.support.servers import always, scripted_server

pytestmark = pytest.mark.usefixtures("kept_open")


@pytest.fixture(scope="module")
def real_run(gguf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    suite = write_suite(folder / "suite", toml="[settings]\ntemperature = 0.8\nmax_tokens = 24")
    invoke("run", suite, "--limit", 2, "-m", gguf("Q8_0"), "--threads", 1, "--out", folder / "run")
    return folder / "run"


def replay(run, *options, status=0):
    output = invoke("verify", run, "--replay", "--threads", 1, "--json", *options, status=status)
    return json.loads(output.stdout)["results"][0]


def test_a_sampled_run_replays_exactly_from_a_sample_of_its_records(real_run):
    assert replay(real_run, "--sample", 1)["replay"] == {
        "replayed": 1,
        "repeated": 1,
        "verdict": "identical",
    }


def test_a_forged_output_is_traced_to_its_first_token(real_run, tmp_path):
    run = shutil.copytree(real_run, tmp_path / "run")
    rows = read_lines(run / "records.jsonl")
    rows[0]["generation"]["text"] += " "
    rows[0]["generation"]["tokens"][3] += 1
    rows[0]["digest"] = Record.parse(rows[0], "").content_digest()
    write_lines(run / "records.jsonl", rows)

    result = replay(run, status=1)
    assert result["replay"] == {"replayed": 2, "repeated": 1, "verdict": "failed"}
    assert "first differing token is number 3" in result["findings"][-1]["problem"]
    assert "ahead of the next choice by" in result["findings"][-1]["problem"]
    assert "environment" in result["notes"][-2]


def test_other_weights_cannot_replay_a_run(real_run, gguf):
    (finding,) = replay(real_run, "-m", gguf("Q4_0"), status=1)["findings"]
    assert "does not have the run's weights" in finding["problem"]


def capitals(gguf, out, extract, max_tokens, **options):
    towns = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo"}
    suite = api.build_suite(
        "capitals",
        "You are a helpful assistant.",
        [
            {"id": k, "input": f"What is the capital of {k}?", "expected": v}
            for k, v in towns.items()
        ],
        settings={"max_tokens": max_tokens},
        grading={"extract": extract},
    )
    return api.run(suite, gguf("Q8_0"), out=out, threads=1, **options)


def into_thinking(generation, case):
    start = generation["text"].index(case.expected)
    generation.update(thinking=generation["text"][:start], text=generation["text"][start:])


@pytest.mark.parametrize(
    ("extract", "max_tokens", "edit", "found"),
    [
        (r"^(\w+)", 40, into_thinking, "the thinking differs"),
        (r"is (\w+)", 6, lambda generation, _: generation.update(finish="unknown"), "its finish"),
    ],
)
@pytest.mark.parametrize("runtime", ["llama.cpp", "ollama"])
def test_a_score_cannot_be_raised_by_an_edit_that_keeps_the_tokens(
    gguf, tmp_path, extract, max_tokens, edit, found, runtime
):
    run = capitals(gguf, tmp_path / "run", extract, max_tokens)
    forge(run.folder, lambda info: info["identity"].update(runtime=runtime), edit)
    assert (run.rate, api.open_run(run.folder).rate) == (0, 1)
    assert api.verify(run.folder)[0].ok
    result = replay(run.folder, status=1)
    assert result["replay"].items() >= {"replayed": 3, "repeated": 0, "verdict": "failed"}.items()
    assert sum(found in finding["problem"] for finding in result["findings"]) == 3


@pytest.fixture
def copy(real_run, tmp_path):
    return shutil.copytree(real_run, tmp_path / "run")


def problems(result):
    return " ".join(finding["problem"] for finding in result["findings"])


def flatter(generation, _):
    generation["logprobs"] = [-0.001] * len(generation["tokens"])


def test_the_weights_give_their_true_size_and_level(copy):
    forge(copy, lambda info: info["identity"].update(quantization="Q2_K", weights_bytes=1000))
    found = problems(replay(copy, status=1))
    assert "identity.quantization" in found and "identity.weights_bytes" in found


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (lambda g, _: g.update(prompt_tokens=1), "not its prompt_tokens"),
        (lambda g, _: g.update(output_tokens=9999), "not its output_tokens"),
        (lambda g, _: g.update(tokens=None, logprobs=None, margins=None), "not its tokens"),
        (flatter, "not its logprobs"),
    ],
)
def test_a_replay_gives_the_true_counts_tokens_and_probabilities(copy, edit, found):
    assert found in problems(replay(forge(copy, generation=edit), status=1))


def test_portable_log_probabilities_must_repeat_in_any_environment(copy):
    forge(copy, lambda info: info["identity"].update(runtime_version="another"), flatter)
    assert "not its logprobs" in problems(replay(copy, status=1))


def with_other_libraries(info):
    info["harness"] = "0.2.0"
    info["identity"]["runtime_version"] = "llama-cpp-python 0.2.90"
    info["identity"]["build"] |= {"llguidance": "0.7.1", "since-forgotten": "1"}


def test_a_run_that_records_other_libraries_still_replays_as_identical(copy):
    result = replay(forge(copy, with_other_libraries))
    assert result["replay"]["verdict"] == "identical"
    assert not any("may explain" in note for note in result["notes"])


def other_margin(generation, _):
    generation["margins"][0] += 1


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (other_margin, ["the harness", "the runtime", "llguidance"]),
        (flatter, ["the harness", "the runtime"]),  # they are taken before the grammar
        (lambda g, _: g.update(prompt_digest="sha256:" + "0" * 64), ["the harness"]),
    ],
)
def test_a_difference_fails_and_names_only_the_libraries_that_had_a_say(copy, edit, named):
    result = replay(forge(copy, with_other_libraries, edit), status=1)
    assert result["replay"]["verdict"] == "failed"
    assert re.findall("may explain it: (.*?),", "\n".join(result["notes"])) == named


@pytest.mark.parametrize(
    ("identity", "status"),
    [
        ({"runtime": "llama-server", "quantization": "Q2_K"}, "failed"),
        ({"runtime": "ollama", "weights_bytes": 1000}, "failed"),
        ({"runtime": "ollama", "weights_bytes": 10**11}, "partial"),
        ({"runtime": "openai", "quantization": "2 bits"}, "partial"),
        ({"build": {"arithmetic": "portable 99"}}, "partial"),
    ],
)
def test_no_word_on_its_runtime_gets_a_false_label_verified(copy, identity, status):
    forge(copy, lambda info: info["identity"].update(identity))
    assert replay(copy, "--allow-rounding", status=1)["status"] == status


def test_a_models_answers_keep_its_name(real_run, tmp_path):
    with pytest.raises(api.BadInput, match="keep that name"):
        api.grade(real_run / "suite", real_run, "Llama-70B", out=tmp_path / "named")
    assert not (tmp_path / "named").exists()


def test_in_another_environment_log_probabilities_that_differ_leave_it_partial(gguf, tmp_path):
    run = capitals(gguf, tmp_path / "run", "(.*)", 6, arithmetic="llama.cpp").folder
    forge(run, lambda info: info["identity"]["build"].update(numpy="2"), flatter)
    assert replay(run, status=1)["status"] == "partial"
    result = replay(run, "--allow-rounding")
    notes = " ".join(result["notes"])
    assert "build.numpy" in notes and "did not repeat: logprobs" in notes
    assert "generation.logprobs" in result["trusted"]["records.jsonl"]
    assert "identity.build" in result["trusted"]["run.json"]


@pytest.mark.parametrize("tokens", [[-1], None])
def test_tokens_that_disagree_with_their_counts_fail_without_a_replay(copy, tokens):
    (result,) = api.verify(forge(copy, generation=lambda g, _: g.update(tokens=tokens)))
    assert "disagree in number" in result.findings[0].problem


def test_text_from_elsewhere_replays_though_nobody_recorded_why_it_ended(harness):
    suite = api.build_suite("s", "Say yes.", [{"id": "a", "input": "one", "expected": "yes"}])
    run = api.grade(suite, write_lines("r.jsonl", [{"case": "a", "text": "yes"}]), "m").folder
    with scripted_server(always("yes")) as url:
        result = replay(run, "-m", "openai:m", "--host", url)
    assert result["replay"] == {"replayed": 1, "repeated": 1, "verdict": "identical"}
    assert "generation.finish" in result["trusted"]["records.jsonl"]
