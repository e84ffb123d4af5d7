"""A text is read as the model was trained to read one, and a level gains nothing by rounding."""

from dataclasses import replace
from pathlib import Path

import pytest

from harness import api
from harness.suite.manifest import freeze
from harness.sweep.check import with_extent
from harness.sweep.document import Sweep, read_sweep
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import read_json, write_lines, write_suite
from tests.support.grading import LIKELIHOOD

TEXTS = [f"a {word} walnut tree" for word in ("tall", "bent", "dead", "young", "wide", "lone")]
BYTES = sum(map(len, TEXTS))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("start")
    write_lines(home / "texts.jsonl", [{"text": text} for text in TEXTS])
    write_tiny(home / "started.gguf")
    write_tiny(home / "startless.gguf", change=lambda writer: writer.add_add_bos_token(False))
    return home


def texts(home, **shape):
    return api.load_suite("perplexity", cases=home / "texts.jsonl", **shape)


@pytest.fixture(scope="module")
def runs(home):
    return {
        (model, variant): api.run(
            texts(home, variant=variant),
            home / f"{model}.gguf",
            out=home / f"{model}-{variant}",
            threads=1,
        )
        for model in ("started", "startless")
        for variant in ("base", "lm-eval")
    }


def test_words_and_bytes_are_those_that_were_scored(runs, harness):
    own, theirs = (runs["startless", variant].totals.perplexity for variant in ("base", "lm-eval"))
    assert (theirs.words, theirs.bytes) == (24, BYTES)
    assert (own.tokens, own.words, own.bytes) == (theirs.tokens - 6, 18, BYTES - 6)
    (result,) = api.verify(runs["startless", "base"].folder, replay=True, threads=1)
    assert result.ok and result.replay["verdict"] == "identical"


def test_the_methods_agree_where_the_model_has_a_start_token(runs):
    assert runs["started", "base"].totals.perplexity == runs["started", "lm-eval"].totals.perplexity


def test_a_model_gains_nothing_from_the_tokens_that_it_leaves_unscored(home, tmp_path):
    """Both take one nat for each byte that they score."""

    def graded(name, unscored):
        rows = [
            {"logprob": unscored - len(text), "tokens": 4, "unscored": {"bytes": unscored}}
            for text in TEXTS
        ]
        ids = texts(home).cases.ids
        lines = [{"case": case, "choices": [row]} for case, row in zip(ids, rows, strict=True)]
        file = write_lines(tmp_path / f"{name}.jsonl", lines)
        return api.grade(texts(home), file, name=name, out=tmp_path / name)

    whole, part = graded("whole", 0), graded("part", 8)
    assert api.compare(whole, part).difference == pytest.approx(0, abs=1e-9)
    assert whole.headline.merit == pytest.approx(part.headline.merit)


@pytest.mark.parametrize("name", ["perplexity", "wikitext"])
def test_only_a_new_manifest_reads_texts_so_and_lm_evals_method_has_a_name(name, tmp_path):
    cases = write_lines(tmp_path / "pages.jsonl", [{"page": text} for text in TEXTS])
    new, named = (api.load_suite(name, cases=cases, variant=v) for v in (None, "lm-eval"))
    old = replace(new, frozen_version=3)
    assert [suite.settings.own_start for suite in (new, named, old)] == [True, False, False]
    assert not freeze(new).same_content(freeze(old).digest)


@pytest.mark.parametrize(("prompt", "expected"), [("Q", False), (" ", True)])
def test_choices_are_affected_only_where_a_prompt_is_empty(prompt, expected, tmp_path):
    cases = [
        {"id": f"c{n}", "input": text, "choices": ["a", "b"], "expected": n}
        for n, text in enumerate(("P", prompt))
    ]
    suite = api.load_suite(write_suite(tmp_path, cases, None, LIKELIHOOD))
    assert suite.settings.own_start == expected
    with pytest.raises(api.BadInput, match="own_start takes method"):
        api.load_suite("message-routing", settings={"own_start": True})


def test_a_manifest_of_texts_is_sealed_only_on_request(home, harness):
    Path("mine.txt").write_text("Private words.", "utf-8")
    harness("freeze", "perplexity", "--cases", "mine.txt", "-o", "open.json")
    assert not read_json("open.json").get("sealed") and not list(Path().glob("*.key"))
    assert "Private" not in Path("open.json").read_text("utf-8")
    harness("freeze", "perplexity", "--cases", "mine.txt", "--seal", "-o", "sealed.json")
    assert read_json("sealed.json")["sealed"]


def test_a_level_far_below_its_reference_is_never_better_or_taken(home, tmp_path):
    """Large random weights are sure of the wrong tokens, and small ones are unsure of all."""
    sure = write_tiny(tmp_path / "sure.gguf", scale=0.9, layers=3)
    unsure = write_tiny(tmp_path / "unsure.gguf", scale=0.1)
    folder = api.sweep(texts(home), [sure, unsure], out=tmp_path / "out", threads=1)
    stored = read_sweep(folder)
    assert stored.levels[1].comparison.interval[0] > 0.5
    assert (stored.levels[1].comparison.verdict, stored.smallest) == ("changed", None)
    card = api.report(folder, card=True)
    assert card.data()["levels"][1]["cells"][0]["standing"] == "beyond margin"
    assert "recommended" not in card.data() and "better" not in card.markdown()
    assert "That is no gain" in card.markdown()

    # As release 0.2.0 stored it.
    old = stored.with_level(1, comparison=stored.levels[1].comparison.but(verdict="better"))
    shown = with_extent(Sweep.parse(old.but(smallest=old.levels[1].name).as_of(2), ""), folder)
    assert (shown.levels[1].comparison.verdict, shown.smallest) == ("changed", None)
