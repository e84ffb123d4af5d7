"""A figure says what it is, and which way is better."""

import pytest

from harness import api
from harness.core.standalone import FORM_GRADERS, GRADERS
from harness.kinds import KINDS, kind_of
from tests.support.grading import PERPLEXITY, TEXTS, scored_run


def test_the_bare_verifier_picks_the_grader_of_each_kind():
    picked = {key: kind_of(key[0], {} if key[1] else None) for key in GRADERS}
    picked |= {form: kind_of("generate", None, form) for form in FORM_GRADERS}
    assert {key: kind.grader for key, kind in picked.items()} == GRADERS | FORM_GRADERS
    assert set(picked.values()) == set(KINDS)


def test_a_score_is_a_rate_that_should_rise(tmp_path):
    run = scored_run(tmp_path)
    found = run.headline
    assert (found.title, found.direction, found.value) == ("score", 1, pytest.approx(1 / 3))
    assert found.interval == run.summary["score"]["interval"]
    assert found.figures == (found.comparable,) == (found,)
    assert found.change(0.1, [-0.2, 0.3]) == (0.1, [-0.2, 0.3])


def test_a_perplexity_should_fall_and_models_are_compared_in_bits_per_byte(tmp_path):
    run = scored_run(tmp_path, TEXTS, PERPLEXITY)
    found, stored = run.headline, run.summary["perplexity"]
    assert (found.title, found.direction, found.count) == ("perplexity per token", -1, None)
    assert found.value == stored["token_perplexity"]["value"]
    assert found.comparable.title == "bits per byte"
    assert found.comparable.interval == stored["bits_per_byte"]["interval"]
    assert found.sizes == {"token": 8, "word": 6, "byte": 26}
    assert found.change(0.1, [-0.2, 0.3]) == (-0.1, [-0.3, 0.2])


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ({"method": "likelihood", "temperature": 0.5}, "takes no temperature"),
        ({"method": "likelihood", "top_k": 5}, "takes no top_k"),
        ({"method": "perplexity", "chat": False, "repeats": 2}, "takes no repeats"),
        ({"method": "perplexity"}, "needs chat = false"),
    ],
)
def test_a_kind_refuses_a_setting_that_it_would_ignore(settings, refusal):
    with pytest.raises(api.BadInput, match=refusal):
        api.build_suite("s", None, TEXTS, settings=settings)
