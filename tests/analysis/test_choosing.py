"""Which level to take, from grids whose figures are given."""

from dataclasses import replace

import pytest

from harness.analysis import choosing
from harness.analysis.against import Change, Divergence
from harness.analysis.grid import Cell, Column, Grid, Row, joined
from harness.base.generation import IN_PROCESS, Identity
from harness.legacy.quirks import Quirks
from harness.present import cells
from harness.present.answers import answer
from harness.present.sweeps import conclusion
from harness.statistics.significance import decide
from harness.sweep.naming import level_names


def swept(suite, chance=None, **levels):
    """Each level is (size, low, high, KL). Allowing for the choice adds a point at each end."""
    column = Column(suite, suite, "generate", 100, None)
    found = [reference := Cell(Row("full", "full", bytes=100), column, "full", None, {})]
    for name, (size, low, high, kl) in levels.items():
        middle, p_value = (low + high) / 2, 0.5 if low <= 0 <= high else 0.01
        change = Change.model_construct(
            verdict=decide(middle, (low, high), p_value, 0.05)[0],
            difference=middle,
            interval=[low, high],
            within_margin=low >= -0.05 and high <= 0.05,
        )
        cell = Cell(Row(name, name, bytes=size), column, name, None, {}, against=reference)
        divergence = kl and Divergence.model_construct(kl_mean=kl)
        joint = [low - 0.01, high + 0.01]
        found.append(replace(cell, comparison=change, divergence=divergence, joint_interval=joint))
    return Grid([cell.row for cell in found], [column], found, chance=chance)


def card(*sweeps):
    return replace(joined(sweeps), sweeps=sweeps)


@pytest.mark.parametrize(
    ("low", "high", "word"),
    [
        (-0.03, 0.02, "within margin"),
        (-0.04, -0.01, "within margin"),
        (-0.059, -0.022, "not yet known"),
        (-0.2, 0.1, "not yet known"),
        (-0.3, -0.16, "beyond margin"),
        (0.02, 0.2, "better"),
    ],
)
def test_a_verdict_is_about_the_margin_whether_or_not_the_loss_is_real(low, high, word):
    assert cells.verdict(swept("a", level=(50, low, high, None)).cells[1]) == word


def test_the_recommendation_holds_on_every_suite_and_allows_for_the_choice():
    fine, marginal, poor = (-0.02, 0.01, None), (-0.045, 0.0, None), (-0.3, -0.2, None)
    one = swept("a", large=(60, *fine), middle=(50, *fine), small=(40, *marginal))
    other = swept("b", large=(60, *fine), middle=(50, *poor), small=(40, *fine))
    assert one.cells[-1].standing == "within margin"
    assert choosing.recommended(one).name == "middle"
    assert choosing.recommended(card(one, other)).name == "large"
    assert choosing.recommended(replace(one, chance=0.25)) is None


def test_of_two_files_of_one_size_the_nearer_is_taken_whichever_has_the_longer_header():
    fine = -0.02, 0.01
    grid = swept("a", matrix=(50.01, *fine, 0.1), plain=(50, *fine, 0.2))
    assert choosing.recommended(grid).name == "matrix"
    assert "Take matrix" in answer(grid)[0] and "it is nearest to full" in answer(grid)[0]
    rows = [replace(row, unlike=["template"] * (row.name == "matrix")) for row in grid.rows]
    assert choosing.recommended(replace(grid, rows=rows)).name == "plain"


def test_where_no_level_is_shown_to_do_the_next_best_is_one_that_was_not_seen_to_lose():
    one = swept("a", large=(60, -0.02, 0.01, None), small=(40, -0.3, -0.2, None))
    other = swept("b", large=(60, -0.4, 0.4, None), small=(40, -0.01, 0.01, None))
    keep, then = answer(card(one, other))
    assert keep.startswith("Keep full") and "try large" in then
    assert then.endswith("within the margin on a, and more cases would settle b.")
    doubtful = swept("b", large=(60, -0.4, 0.1, None), small=(40, -0.01, 0.01, None))
    assert answer(card(one, doubtful)) == [keep]


def test_a_smaller_level_beats_by_kl_unless_a_score_says_otherwise():
    def beaten(**levels):
        return {row.name: by.name for row, by in choosing.dominated(swept("a", **levels)).items()}

    assert beaten(a=(60, -0.1, 0.1, 0.3), b=(50, -0.12, 0.1, 0.1)) == {"a": "b"}
    assert beaten(a=(60, -0.1, 0.1, 0.3), b=(50, -0.4, -0.2, 0.1)) == {}
    assert beaten(a=(60, -0.1, 0.1, 0.3), b=(60, -0.1, 0.1, 0.1)) == {}
    assert beaten(a=(60, -0.2, 0.0, None), b=(50, -0.1, 0.1, None)) == {}
    assert beaten(a=(60, -0.4, -0.2, None), b=(50, -0.1, 0.1, None)) == {"a": "b"}


@pytest.mark.parametrize(("size", "name"), [(100, "full"), (70, "b"), (45, "c"), (39, None)])
def test_the_best_under_a_size_is_nearest_by_kl_among_those_not_beyond_the_margin(size, name):
    grid = swept("a", a=(60, -0.3, -0.2, 0.01), b=(50, -0.1, 0.1, 0.1), c=(40, -0.1, 0.2, 0.2))
    assert getattr(choosing.best(replace(grid, max_size=size)), "name", None) == name


@pytest.mark.parametrize(
    ("models", "names"),
    [
        ("hf:a/m:F16 hf:a/m:UD-Q4_K_XL", ["F16", "UD-Q4_K_XL"]),
        ("hf:a/m:F16 hf:a/m:Q4_0 hf:b/m:Q4_0", ["a F16", "a Q4_0", "b Q4_0"]),
        ("hf:a/m-GGUF:Q4_0 hf:a/m-i1-GGUF:Q4_0", ["GGUF Q4_0", "i1-GGUF Q4_0"]),
        ("m-1B-Q4_K_M.gguf m-1B-Q4_K_L.gguf", ["Q4_K_M", "Q4_K_L"]),
        ("m.gguf m.gguf", ["m 00000000", "m 11111111"]),
    ],
)
def test_levels_get_the_shortest_names_that_tell_them_apart(models, names):
    identities = [
        Identity(
            model=model,
            runtime=IN_PROCESS,
            quantization="Q4_K_M",
            weights=f"sha256:{n}" + str(n) * 63,
        )
        for n, model in enumerate(models.split())
    ]
    assert level_names(identities, [None] * len(names), Quirks()) == names


def test_a_level_that_passes_only_on_its_own_is_no_second_recommendation():
    grid = swept("a", large=(50, -0.01, 0.01, None), small=(20, -0.045, 0.01, None))
    assert conclusion(grid) == (
        "large is within 5 points of full. small is within the margin when tested alone, but not "
        "once the number of levels is allowed for."
    )
    assert answer(grid)[0].startswith("Take large")


def test_the_best_under_a_size_comes_with_its_standing_on_every_suite():
    large = 50, -0.01, 0.01, None
    one = swept("a", large=large, small=(20, -0.3, 0.1, None))
    other = swept("b", large=large, small=(20, -0.3, -0.1, None))
    assert answer(replace(card(one, other), max_size=30))[1].endswith(
        "is the only level that fits: it is beyond the margin on b (-20 points, -30 to -10); "
        "not yet known to be within the margin on a (-10 points, -30 to +10)."
    )
    assert "loses least: it is within the margin on a" in answer(replace(one, max_size=60))[1]
