"""Sweeps of the real model, where the engine can show its distributions."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from llama_cpp import Llama
from scipy.special import log_softmax, rel_entr, softmax

from harness.backends.llama.backend import LlamaBackend
from harness.base.generation import RuntimeOptions
from harness.kinds.kind import Kind
from harness.legacy.quirks import Quirks
from harness.run.folder import Run
from harness.sweep import divergence, openings
from harness.sweep.document import read_sweep
from harness.weights import ModelSpec, resolve_weights
from tests.support.commands import invoke, write_suite
from tests.support.forgery import forge_sweep
from tests.support.weights import SMALL_MODEL

pytestmark = pytest.mark.slow

CASES = [
    {"id": country, "input": f"Capital of {country}?", "expected": city}
    for country, city in (("France", "Paris"), ("Peru", "Lima"), ("Kenya", "Nairobi"))
]
TOML = "[settings]\nmax_tokens = 8\ncontext = 256\n[grading]\nextract = 'is (\\w+)'"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite"), CASES, None, TOML, instructions="Answer.")


def sweep(suite, *options, levels="Q4_0,F16,Q8_0", status=0):
    arguments = ("-m", SMALL_MODEL, "--quant", levels, "--threads", 1, *options)
    return invoke("sweep", suite, *arguments, status=status)


@pytest.fixture(scope="module")
def finished(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert "Same top token" in sweep(suite, "--out", folder).stdout
    return folder


def test_levels_go_by_size_and_a_coarser_one_diverges_more(finished, gguf):
    levels = read_sweep(finished).levels
    assert [(level.folder, level.bytes) for level in levels] == [
        (name, gguf(name).stat().st_size) for name in ("F16", "Q8_0", "Q4_0")
    ]
    reference, fine, coarse = levels
    assert reference.divergence is None
    assert fine.divergence.tokens == coarse.divergence.tokens == reference.output_tokens
    assert 0 < 10 * fine.divergence.kl_mean < coarse.divergence.kl_mean
    invoke("verify", finished)


def test_the_figures_match_an_independent_computation(finished, gguf):
    def logits(level):
        threads = {"n_threads": 1, "n_threads_batch": 1}
        with closing(Llama(str(gguf(level)), logits_all=True, verbose=False, **threads)) as model:
            for record in Run(finished / "F16").records():
                turns = (
                    f"<|im_start|>{m.role}\n{m.content}<|im_end|>\n"
                    for m in record.request.messages
                )
                text = "".join(turns) + "<|im_start|>assistant\n"
                prompt = model.tokenize(text.encode(), special=True)
                model.reset()
                model.eval(prompt + record.generation.tokens[:-1])
                yield from model.scores[len(prompt) - 1 : model.n_tokens].astype(float)

    p, q = (softmax(list(logits(level)), axis=1) for level in ("F16", "Q4_0"))
    found = read_sweep(finished).levels[2].divergence
    # Other kernels round differently, which moves a 4-bit model's logits a little.
    assert found.kl_mean == pytest.approx(rel_entr(p, q).sum(1).mean(), rel=0.15)
    assert found.top_token_agreement == pytest.approx((p.argmax(1) == q.argmax(1)).mean(), abs=0.09)


def test_kl_goes_from_the_reference_to_the_level():
    p, q = np.log([0.5, 0.5]), np.log([0.9, 0.1])
    assert openings.kl_divergence(p, q) == pytest.approx(0.510826)
    assert openings.kl_divergence(np.array([0, -np.inf]), log_softmax([0, 0])) == np.log(2)


def test_a_model_is_no_distance_from_itself_and_the_sample_is_bounded(
    finished, tmp_path, monkeypatch
):
    monkeypatch.setattr(Kind, "kl_coverage", (11, 11, 11))
    weights = resolve_weights(ModelSpec.parse(f"{SMALL_MODEL}:Q8_0"))
    with (
        closing(LlamaBackend(weights, RuntimeOptions(threads=1))) as backend,
        divergence.reference_of(Run(finished / "Q8_0"), tmp_path, Quirks()) as reference,
    ):
        reference.record(backend)
        assert reference.file.tell() == 11 * 49152 * 4
        found = reference.divergence(backend)
        assert (found.tokens, found.kl_max, found.top_token_agreement) == (11, 0, 1)
        reference.template = "another"
        assert reference.divergence(backend) is None
    assert not list(tmp_path.iterdir())


def test_an_interrupted_sweep_resumes_to_the_same_figures(suite, finished, harness, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(divergence.Sketch, "divergence", interrupt)
        sweep(suite, "--out", "out", levels="F16,Q4_0", status=3)
    records = Path("out/Q4_0/records.jsonl").read_bytes()
    sweep(suite, "--out", "out", "--resume", levels="F16,Q4_0")
    resumed, unbroken = read_sweep(Path("out")).levels[-1], read_sweep(finished).levels[-1]
    assert (resumed.divergence, resumed.comparison) == (unbroken.divergence, unbroken.comparison)
    assert Path("out/Q4_0/records.jsonl").read_bytes() == records


def test_a_sweep_resumes_in_the_arithmetic_that_it_began_in(suite, harness, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(divergence.Sketches, "record", interrupt)
        sweep(suite, "--out", "out", "--arithmetic", "llama.cpp", levels="Q8_0,Q4_0", status=3)
    assert not Path("out/Q4_0").exists()
    sweep(suite, "--out", "out", "--resume", levels="Q8_0,Q4_0")
    assert Run(Path("out/Q4_0")).info.identity.arithmetic == "llama.cpp"


def test_a_mistyped_level_or_a_prompt_that_does_not_fit_leaves_nothing(suite, harness):
    assert "Q4_K_M" in sweep(suite, "--out", "out", levels="F16,Q4_KM", status=2).stderr
    assert "at least two" in sweep(suite, "--out", "out", levels="F16", status=2).stderr
    assert "do not fit" in sweep(suite, "--out", "out", "--set", "context=16", status=2).stderr
    assert not Path("out").exists()


def test_ollama_tags_are_swept_by_size_without_divergence(suite, harness, ollama, gguf):
    small = ollama.create("smol:q4", gguf("Q4_0"), parameters={"num_thread": 1})
    models = ("-m", f"ollama:{small}", "-m", "ollama:smol")
    harness("sweep", suite, *models, "--host", ollama.url, "--limit", 1, "--out", "out")
    levels = read_sweep(Path("out")).levels
    assert [(level.name, level.divergence) for level in levels] == [("Q8_0", None), ("Q4_0", None)]
    assert levels[1].comparison.verdict == "inconclusive"


def test_a_replay_measures_the_figures_again(finished, harness):
    copy = shutil.copytree(finished, Path("copy"))
    forge_sweep(copy, lambda sweep: sweep["levels"][2]["divergence"].update(kl_max=99))
    assert "levels.divergence.kl_mean" in harness("verify", copy, "--details").stdout
    output = harness("verify", copy, "--replay", "--sample", 1, "--threads", 1, status=1).stdout
    assert "replay, Q4_0: KL differs: kl_max" in output
    assert "KL repeated for 1 of 2 levels" in output
