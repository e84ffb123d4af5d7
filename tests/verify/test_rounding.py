"""The audit, on real answers. In portable arithmetic, near-ties fall alike on any machine."""

import json
import shutil
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from harness import api
from harness.backends import open_backend
from harness.base.generation import RuntimeOptions
from harness.verify.rounding import TOKEN_GAP, Audit
from harness.weights import ModelSpec
from tests.support.commands import invoke, write_suite
from tests.support.forgery import forge, stop_after

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("kept_open")]


def story(model, out, max_tokens, cases=1, **options):
    rows = [{"id": f"c{n}", "input": "Tell me a story.", "expected": "x"} for n in range(cases)]
    suite = api.build_suite("story", "Be brief.", rows, settings={"max_tokens": max_tokens})
    return api.run(suite, model, out=out, threads=1, **options)


@pytest.fixture(scope="module")
def second_best(gguf, tmp_path_factory):
    """Makes a run whose last token is the second best, by a gap between `low` and `high`."""
    (record,) = story(gguf("Q8_0"), tmp_path_factory.mktemp("whole") / "run", 32).records()
    tokens, margins = record.generation.tokens, record.generation.margins
    spec = ModelSpec.parse(str(gguf("Q8_0")))
    with closing(open_backend(spec, RuntimeOptions(threads=1))) as backend:
        rivals = [int(np.argsort(row)[-2]) for row in backend.distributions(record.request, tokens)]
        piece = backend._vocabulary.piece
        texts = [
            b"".join(map(piece, [*tokens[:n], rival])).decode(errors="replace")
            for n, rival in enumerate(rivals)
        ]

    def make(low, high, cases=1):
        n = next(n for n, margin in enumerate(margins) if low < margin < high)
        run = story(gguf("Q8_0"), tmp_path_factory.mktemp("tie") / "run", n + 1, cases)
        changed = {"tokens": [*tokens[:n], rivals[n]], "text": texts[n]}
        return forge(run.folder, generation=lambda g, _: g.update(changed)), margins[n]

    return make


@pytest.fixture(scope="module")
def near_tie(second_best):
    return second_best(0.2, TOKEN_GAP)


@pytest.fixture
def tied(near_tie, tmp_path):
    return shutil.copytree(near_tie[0], tmp_path / "run")


def of_another_build(info):
    info["identity"]["build"] = {"cpu": "another"}


def as_release_1(info):
    del info["identity"]["build"]["arithmetic"]


def of_a_server(info):
    info["identity"].update(runtime="ollama", build={})


def text_only(generation, _):
    generation.update(tokens=None, logprobs=None, margins=None)


def replay(run, *options, status=1):
    output = invoke("verify", run, "--replay", "--json", *options, status=status)
    result = json.loads(output.stdout)["results"][0]
    return result, " ".join(finding["problem"] for finding in result["findings"])


def test_a_near_tie_that_fell_otherwise_in_another_build_is_consistent(tied, near_tie):
    result, _ = replay(forge(tied, of_another_build))
    assert (result["status"], result["replay"]["verdict"]) == ("partial", "consistent")
    assert result["replay"]["audit"]["largest_gap"] == near_tie[1]
    assert result["replay"]["audit"]["below_best"] == 1
    assert "generation.text" in result["trusted"]["records.jsonl"]
    result, _ = replay(tied, "--allow-rounding", status=0)
    assert (result["status"], result["replay"]["verdict"]) == ("verified", "consistent")


def test_portable_arithmetic_has_no_rounding_to_blame_in_any_environment(tied):
    forge(tied, lambda info: info["identity"].update(runtime_version="another"))
    result, _ = replay(tied, "--allow-rounding")
    assert result["replay"] == {"replayed": 1, "repeated": 0, "verdict": "failed"}


def test_a_token_far_below_the_best_fails(second_best):
    run, _ = second_best(3 * TOKEN_GAP, 100)
    result, problems = replay(forge(run, of_another_build), "--allow-rounding")
    assert result["replay"]["verdict"] == "failed"
    assert "below the best allowed one, and rounding explains up to" in problems


def test_gaps_that_each_pass_fail_together(second_best):
    run, _ = second_best(0.2, TOKEN_GAP, cases=24)
    _, problems = replay(forge(run, of_another_build), "--allow-rounding")
    assert "too many tokens lie below the best one" in problems
    assert "rounding explains up to" not in problems


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        ({"text": "x"}, "another text"),
        ({"finish": "stop"}, "another finish"),
        ({"prompt_tokens": 1}, "another prompt_tokens"),
        ({"logprobs": None}, "do not each have a log-probability"),
        ({"tokens": None, "logprobs": None, "margins": None}, "another text"),
    ],
)
def test_rounding_excuses_no_other_edit(tied, edit, found):
    forge(tied, of_another_build, lambda generation, _: generation.update(edit))
    assert found in replay(tied, "--allow-rounding")[1]


def test_log_probabilities_far_from_the_true_ones_fail(tied):
    def lowered(generation, _):
        generation["logprobs"] = [logprob - 2 for logprob in generation["logprobs"]]

    result, problems = replay(forge(tied, of_another_build, lowered), "--allow-rounding")
    assert "log-probabilities are not those of these weights" in problems
    assert result["replay"]["audit"]["drift"] > 1.5 > result["replay"]["audit"]["drift_tolerance"]


def test_a_servers_text_is_followed_without_its_tokens(tied, near_tie):
    result, _ = replay(forge(tied, of_a_server, text_only))
    assert result["replay"]["verdict"] == "consistent"
    assert result["replay"]["audit"]["largest_gap"] == near_tie[1]


def test_the_audit_does_not_pass_a_prompt_that_it_cannot_rebuild(tied):
    forge(tied, of_a_server, lambda generation, _: generation.update(prompt_digest=None))
    result, problems = replay(tied, "--allow-rounding")
    assert result["replay"]["verdict"] == "failed" and "cannot judge" in problems


def test_the_audit_does_not_pass_a_servers_sampling(gguf, tmp_path):
    suite = write_suite(tmp_path / "s", toml="[settings]\ntemperature = 0.8\nmax_tokens = 8")
    run = api.run(api.load_suite(suite, limit=1), gguf("Q8_0"), out=tmp_path / "run", threads=1)
    forge(run.folder, of_a_server, lambda generation, _: generation.update(text="{"))
    assert "sampling noise is unknown" in replay(run.folder, "--allow-rounding")[1]


def test_the_audit_does_not_pass_what_a_sampler_filtered(gguf, tmp_path):
    settings = "[settings]\ntemperature = 0.8\ntop_k = 5\nmax_tokens = 8"
    suite = api.load_suite(write_suite(tmp_path / "s", toml=settings), limit=1)
    run = api.run(suite, gguf("Q8_0"), out=tmp_path / "run", threads=1).folder
    assert replay(run, status=0)[0]["replay"]["verdict"] == "identical"
    forge(run, of_another_build, lambda generation, _: generation.update(text="{"))
    assert "what a sampler cuts off" in replay(run, "--allow-rounding")[1]


def test_a_run_in_the_arithmetic_of_llama_cpp_replays_in_it(gguf, tmp_path):
    run = story(gguf("Q8_0"), tmp_path / "run", 8, arithmetic="llama.cpp")
    result, _ = replay(run.folder, status=0)
    assert result["replay"] == {"replayed": 1, "repeated": 1, "verdict": "identical"}
    assert "generation.logprobs" not in result["trusted"]["records.jsonl"]
    forge(run.folder, as_release_1, lambda g, _: g.update(logprobs=[-0.001] * 8))
    assert "not its logprobs" in replay(run.folder)[1]


def test_a_run_of_release_1_resumes_in_its_own_arithmetic(gguf, tmp_path):
    folder = story(gguf("Q8_0"), tmp_path / "run", 4, cases=2, arithmetic="llama.cpp").folder

    stop_after(forge(folder, as_release_1), 1)
    run = story(gguf("Q8_0"), folder, 4, cases=2, resume=True)
    one, other = (record.generation.logprobs for record in run.records())
    assert one == other and run.info.identity.arithmetic == "llama.cpp"


def test_a_report_names_the_cases_that_hung_on_a_near_tie(tied):
    def report(margin):
        forge(
            tied, generation=lambda g, _: g.update(margins=[*[5.0] * len(g["tokens"][1:]), margin])
        )
        return " ".join(invoke("report", tied, "--details").stdout.split())

    assert "may choose otherwise: 1 not correct (c0)." in report(0.19)
    assert "No answer hung on a near-tie" in report(0.2)


@pytest.mark.parametrize(
    ("second", "tolerance", "passes"),
    [([3.1, -1.3], TOKEN_GAP, False), ([1.0, -1.3], 2.0, True), ([3.0, 0.1], 1.3, True)],
)
def test_weights_that_round_badly_get_the_tolerance_that_two_judges_show(
    tied, second, tolerance, passes
):
    """The judges are doubles, which inject the disagreement."""
    run = api.open_run(tied)
    audit = Audit(run.info.identity)
    for margins in ([3.0, -1.2], second):
        found = [record.generation.but(margins=margins) for record in run.records()]
        audit.hear(SimpleNamespace(retrace=lambda *_, found=found: found), run.records())
    assert audit.figures()["tolerance"] == tolerance
    assert (not list(audit.findings())) == passes
