"""KL along any number of tokens, on tiny models."""

import io
import shutil
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax, rel_entr
from scipy.stats import ttest_1samp

from harness import api
from harness.legacy.quirks import Quirks
from harness.sweep import divergence, kept
from harness.sweep.distributions import DRAWS, Sketch
from harness.sweep.document import read_sweep
from harness.sweep.openings import kl_divergence
from tests.backends.llama.tiny import opened, write_tiny
from tests.support.commands import CASES, write_lines, write_suite
from tests.weights.test_importance import prose


def rows(noise, count=60, size=20_000):
    """Pairs of distributions with Zipf's long tail, from flat to peaked."""
    rng = np.random.default_rng(0)
    for steepness in np.linspace(0.8, 3, count):
        logits = -steepness * np.log(rng.permutation(size) + 1.0)
        other = logits + noise * rng.standard_normal(size)
        yield log_softmax(logits).astype(np.float32), log_softmax(other).astype(np.float32)


@pytest.mark.parametrize("noise", [0.01, 0.1, 1, 2])
def test_a_sketch_gives_the_kl_of_the_whole_distribution(noise):
    pairs = list(rows(noise))
    exact = np.array([kl_divergence(p, q) for p, q in pairs])
    found = np.array([Sketch.of(p, 0, 0, n).divergence(q) for n, (p, q) in enumerate(pairs)])
    assert found.mean() == pytest.approx(exact.mean(), rel=0.02)
    np.testing.assert_allclose(found, exact, rtol=0.25, atol=1e-6)


def test_a_sketch_sees_mass_that_moves_to_a_token_that_it_lacks():
    p, _ = next(rows(0))
    q = np.exp(p.astype(float))
    q[p.argmin()] += 1
    assert Sketch.of(p, 0, 0, 0).divergence(np.log(q / 2)) == pytest.approx(np.log(2), rel=0.01)


@pytest.mark.parametrize(
    "logits", [np.zeros(1024), np.zeros(50_000), [0, -np.inf, -200], [0, -30, -30], [0]]
)
def test_a_sketch_is_bounded_survives_its_file_and_is_no_distance_from_itself(logits):
    row, file = log_softmax(np.array(logits, np.float32)), io.BytesIO()
    Sketch.of(row, 7, 3, 0).write(file)
    assert file.tell() <= 20 + 8 * (1024 + DRAWS)
    file.seek(0)
    again = Sketch.read(file)
    assert (again.position, again.token, Sketch.read(file)) == (7, 3, None)
    assert again.divergence(row) == pytest.approx(0, abs=1e-9)


def test_kept_files_are_reused_while_intact_and_the_oldest_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MOST_BYTES", 25)
    written = []

    def use(key, size=10):
        with kept.kept_file(
            tmp_path, key, lambda f: written.append(key) or f.write(b"x" * size)
        ) as f:
            return f.read()

    for key in "abacab":
        assert use(key) == b"x" * 10
    assert written == list("abcb")
    next(tmp_path.glob("*/b-*")).write_bytes(b"damaged")
    assert use("b") == b"x" * 10
    assert use("d", 100) == b"x" * 100
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 25


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("kl") / "tiny.gguf")


@pytest.fixture(scope="module")
def levels(model):
    with closing(opened(model)) as reference, closing(opened(f"{model}:Q4_0")) as level:
        yield reference, level


@pytest.fixture(scope="module")
def long_text(model):
    """A run on one text of three contexts."""
    cases = write_lines(model.parent / "one.jsonl", [{"id": "one", "input": prose(1, 450)}])
    suite = api.load_suite("perplexity", cases=cases, settings={"context": 1024})
    return api.run(suite, model, out=model.parent / "long", threads=1)


def measured(run, levels, cache, tokens):
    with divergence.reference_of(run, cache, Quirks(), tokens) as reference:
        reference.record(levels[0])
        return reference.divergence(levels[1])


def test_kl_runs_along_all_of_one_long_text_and_has_an_interval(long_text, levels, tmp_path):
    found, request = measured(long_text, levels, tmp_path, 10**9), next(long_text.records()).request
    p, q = (np.exp(list(each.scored_distributions(request, 10**9)), dtype=float) for each in levels)
    nats = rel_entr(p, q).sum(1)
    assert found.tokens == len(nats) == long_text.totals.perplexity.tokens > 2048
    assert found.kl_mean == pytest.approx(nats.mean(), rel=0.002)
    assert found.kl_p99 == pytest.approx(np.quantile(nats, 0.99), rel=0.03)
    assert found.top_token_agreement == pytest.approx((p.argmax(1) == q.argmax(1)).mean(), abs=1e-6)
    blocks = [block.mean() for block in np.array_split(nats, len(nats) // 256)]
    assert found.kl_interval == pytest.approx(
        ttest_1samp(blocks, 0).confidence_interval(), rel=0.01
    )
    assert [span.name for span in found.by_position] == [
        "0-255",
        "256-511",
        "512-1023",
        "1024-2047",
    ]
    first = np.concatenate([nats[:255], nats[1024:1278]])  # a later window has two tokens before
    assert found.by_position[0].tokens == len(first)
    assert found.by_position[0].kl_mean == pytest.approx(first.mean(), rel=0.005)


def test_kl_covers_as_many_tokens_as_asked_in_memory_that_does_not_grow(
    long_text, levels, tmp_path
):
    peaks = []
    for tokens in (200, 1500):
        tracemalloc.start()
        assert measured(long_text, levels, tmp_path, tokens).tokens == tokens
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 200_000  # the 1,300 further distributions have 1.4 MB


def test_kept_distributions_serve_only_their_own_weights(long_text, levels, tmp_path, monkeypatch):
    first = measured(long_text, levels, tmp_path, 50)
    assert measured(long_text, (levels[1], levels[1]), tmp_path, 50).kl_max == 0
    monkeypatch.setattr(
        levels[0], "sampled_distributions", lambda *_: pytest.fail("computed again")
    )
    assert measured(long_text, levels, tmp_path, 50) == first


def test_a_level_that_reads_other_tokens_gets_no_figure(long_text, levels, tmp_path, monkeypatch):
    real = levels[1].sampled_distributions

    def shifted(*arguments):
        return ((position, token + 1, row) for position, token, row in real(*arguments))

    monkeypatch.setattr(levels[1], "sampled_distributions", shifted)
    assert measured(long_text, levels, tmp_path, 50) is None


def test_answers_are_counted_by_family_and_where_they_stand(model, levels, tmp_path):
    cases = [case | {"family": "long" if n < 2 else "short"} for n, case in enumerate(CASES)]
    cases = [c | {"input": c["input"] + " ." * 150} if c["family"] == "long" else c for c in cases]
    suite = write_suite(tmp_path / "suite", cases, toml="[settings]\ncontext = 512\nmax_tokens = 4")
    found = measured(api.run(suite, model, out=tmp_path / "run", threads=1), levels, tmp_path, 4096)
    assert [(each.name, each.tokens) for each in found.by_family] == [("long", 8), ("short", 12)]
    assert [each.kl_mean for each in found.by_position[::-1]] == [
        e.kl_mean for e in found.by_family
    ]
    assert [each.name for each in found.by_position] == ["0-255", "256-511"]


@pytest.mark.slow
def test_a_sweep_with_and_without_a_matrix_grows_and_replays_from_an_empty_cache(
    model, harness, monkeypatch
):
    monkeypatch.setenv("HARNESS_CACHE", "cache")
    Path("calibration.txt").write_text(prose(0), "utf-8")
    Path("test.txt").write_text("Nothing here is in the other text. " * 30, "utf-8")
    common = "sweep", "perplexity", "--cases", "test.txt", "-m", model, "--threads", 1
    levels = "--quant", "F32,Q4_0,Q4_0+imatrix", "--imatrix", "calibration.txt"
    said = harness(*common, *levels, "--kl-tokens", 600, "--out", "out").stdout
    assert "Mean KL by position in the context" in said and "512-1023" in said
    found = {level.name: level for level in read_sweep(Path("out")).levels[1:]}
    assert {name: (each.imatrix, each.divergence.tokens) for name, each in found.items()} == {
        "Q4_0": (False, 600),
        "Q4_0+imatrix": (True, 600),
    }
    again = "--kl-tokens", 700, "--out", "out", "--resume"
    assert "--reuse out" in harness(*common, *levels, *again, status=2).stderr
    harness(*common, *levels, "--kl-tokens", 700, "--reuse", "out", "--out", "more")
    assert [level.divergence.tokens for level in read_sweep(Path("more")).levels[1:]] == [700, 700]

    harness("publish", "out", "--out", "site")
    shutil.rmtree("cache")
    Path("calibration.txt").unlink()
    replay = harness("verify", "site", "--replay", "-m", model, "--threads", 1, "--details").stdout
    assert "KL repeated for 2 of 2 levels" in replay and replay.count("verdict: identical") == 3
