import random

import pytest
from scipy.stats import ttest_1samp

from harness.statistics.ratios import ratio, ratio_p_value


def test_texts_of_one_length_get_students_test():
    values = [0.3, -0.1, 0.8, 0.5, 0.2]
    expected, parts = ttest_1samp(values, 0), [(10 * value, 10) for value in values]
    assert ratio_p_value(parts) == pytest.approx(expected.pvalue)
    assert ratio(parts)[1] == pytest.approx(tuple(expected.confidence_interval()))


def test_one_text_has_no_interval_and_proves_nothing():
    assert (ratio([(6, 3)]), ratio_p_value([(6, 3)])) == ((2, None), 1)


@pytest.mark.parametrize("texts", [12, 200])
def test_the_interval_of_a_ratio_covers(texts):
    rng, covered = random.Random(texts), 0
    for _ in range(600):
        lengths = [rng.randint(100, 1000) for _ in range(texts)]
        low, high = ratio([(n * rng.gammavariate(30, 0.1), n) for n in lengths])[1]
        covered += low <= 3 <= high
    print(f"covered {covered / 600:.3f}")
    assert covered / 600 >= 0.92
