"""One sweep of the real model on a likelihood suite and a perplexity suite."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from llama_cpp import Llama
from scipy import stats
from scipy.special import rel_entr, softmax

from harness import api
from harness.api import models
from harness.kinds.perplexity import Texts
from harness.sweep import divergence, openings
from harness.sweep.document import read_sweep
from tests.support.commands import invoke, write_lines
from tests.support.forgery import forge_sweep
from tests.support.weights import SMALL_MODEL

pytestmark = pytest.mark.slow

CHOICES = [" wet" * 12, " dry" * 12]
TEXTS = [
    "The ferry leaves at seven, and the bakery opens an hour before.",
    "Nobody in the village remembered who had planted the walnut tree.",
    "Add the flour slowly, or the sauce will turn lumpy.",
]
SUITES = {
    "likelihood": [
        {
            "id": thing,
            "input": f"{thing} is",
            "choices": [c.strip() for c in CHOICES],
            "expected": n,
        }
        for n, thing in enumerate(("Water", "Sand"))
    ],
    "perplexity": [{"id": f"t{n}", "input": text} for n, text in enumerate(TEXTS)],
}
OPTIONS = "-m", SMALL_MODEL, "--quant", "Q8_0,Q4_0", "--threads", 1


def suite(home, method, cases, context=512):
    (folder := Path(home, method)).mkdir()
    settings = f'method = "{method}"\nchat = false\ncontext = {context}'
    text = f'name = "{method}"\n[settings]\n{settings}\n[prompt]\ninstructions = false'
    (folder / "suite.toml").write_text(text)
    write_lines(folder / "cases.jsonl", cases)
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The sweep's folder, and the level of each backend that answered."""
    home, answering, real = tmp_path_factory.mktemp("methods"), {}, models.open_backend

    def watched(*arguments):
        backend = real(*arguments)
        prepare = backend.prepare

        def noted(samples):
            answering[backend] = backend.identity.quantization
            return prepare(samples)

        backend.prepare = noted
        return backend

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "open_backend", watched)
        suites = [suite(home, *each) for each in SUITES.items()]
        invoke("sweep", *suites, *OPTIONS, "--out", home / "out", "--stop-early")
    return home / "out", list(answering.values())


def test_each_level_is_loaded_once_and_only_choices_get_the_rule(finished):
    assert finished[1] == ["Q8_0", "Q4_0"]
    assert [bool(read_sweep(finished[0] / name).stopping) for name in SUITES] == [True, False]


def test_each_level_has_its_perplexity_and_memory(finished):
    folder = finished[0] / "perplexity"
    runs = [api.open_run(folder / name) for name in ("Q8_0", "Q4_0")]
    levels = read_sweep(folder).levels
    for level, run in zip(levels, runs, strict=True):
        assert level.score is None and level.bytes < level.peak_bytes == run.info.peak_bytes
        for figure in ("token_perplexity", "bits_per_byte"):
            assert level.plain()["perplexity"][figure] == run.summary["perplexity"][figure]
    fine, coarse = (level.perplexity.token_perplexity.value for level in levels)
    assert levels[1].comparison.difference == pytest.approx(1 - coarse / fine, abs=1e-4)
    suites = finished[0].parent / "perplexity", *OPTIONS, "--out", folder, "--resume"
    assert "cannot be continued" in invoke("sweep", *suites, status=1).stderr


def test_kl_on_text_and_its_interval_match_an_independent_computation(finished, gguf):
    def distributions(level):
        threads = {"n_threads": 1, "n_threads_batch": 1}
        with closing(Llama(str(gguf(level)), logits_all=True, verbose=False, **threads)) as model:
            for text in TEXTS:
                model.reset()
                model.eval(model.tokenize(text.encode())[:-1])
                yield softmax(model.scores[: model.n_tokens].astype(float), axis=1)

    pairs = zip(list(distributions("Q8_0")), distributions("Q4_0"), strict=True)
    nats, tokens = np.array([(rel_entr(p, q).sum(), len(p)) for p, q in pairs]).T
    mean = nats.sum() / tokens.sum()
    reach = stats.t.ppf(0.975, 2) * stats.sem(nats - mean * tokens) / tokens.mean()
    found = read_sweep(finished[0] / "perplexity").levels[1].divergence
    assert (found.tokens, found.cases) == (tokens.sum(), 3)
    # Other kernels round differently, which moves a 4-bit model's logits a little.
    assert found.kl_mean == pytest.approx(mean, rel=0.15)
    assert found.kl_interval == pytest.approx([max(0, mean - reach), mean + reach], abs=0.3 * mean)


def test_kl_takes_all_choices_that_fit_or_else_a_piece_of_each_case(finished, monkeypatch):
    found = read_sweep(finished[0] / "likelihood").levels[1].divergence
    run = api.open_run(finished[0] / "likelihood/Q8_0")
    scored = sum(each.tokens for record in run.records() for each in record.generation.choices)
    assert (found.tokens, found.cases) == (scored, 2) and found.kl_mean > 0
    assert sum(each.length for each in divergence.sample_stretches(run, 20)) == 20
    monkeypatch.setattr(Texts, "kl_coverage", (12, 5, 9))
    passages = openings.sample_stretches(api.open_run(finished[0] / "perplexity/Q8_0"))
    assert sorted(passage.length for passage in passages) == [2, 5, 5]


def test_a_replay_repeats_the_figures_and_finds_an_edited_interval(finished, harness):
    copy = shutil.copytree(finished[0], Path("copy"))
    forge_sweep(
        copy / "perplexity", lambda s: s["levels"][1]["divergence"].update(kl_interval=[0, 99])
    )
    choices, texts = (
        r for r in api.verify(copy, replay=True, sample=1, threads=1) if r.kind == "sweep"
    )
    assert choices.ok and "replay: KL repeated for 1 of 1 levels" in choices.notes
    assert "KL differs: kl_interval" in str(texts.findings[0])


def test_a_single_text_has_a_perplexity_but_no_verdict(harness):
    texts = suite(".", "perplexity", SUITES["perplexity"][:1])
    printed = " ".join(harness("sweep", texts, *OPTIONS, "--out", "out").stdout.split())
    assert "Bits per byte" in printed and "Change from Q8_0, in percent" in printed
    assert "too little text, 13 tokens, to tell whether Q4_0 is within 5% of Q8_0." in printed
    assert "An interval takes at least 512 tokens in one text" in printed
    assert "-100" not in printed + Path("out/sweep.svg").read_text("utf-8")
    assert "Perplexity" in Path("out/sweep.svg").read_text("utf-8")
    harness("verify", "out")


def test_a_later_suite_that_does_not_fit_is_refused_before_the_first_runs(harness):
    suites = [suite(".", method, SUITES[method], context=16) for method in sorted(SUITES)[::-1]]
    long = [case | {"input": "It " * 40 + case["input"]} for case in SUITES["likelihood"]]
    write_lines("likelihood/cases.jsonl", long)
    assert "likelihood: " in harness("sweep", *suites, *OPTIONS, "--out", "out", status=2).stderr
    assert not Path("out").exists()
