"""The one table behind rankings, variants, sweeps and cards."""

from dataclasses import replace
from pathlib import Path

import pytest

from harness import api
from harness.analysis.grid import joined, rankings
from harness.present import words
from harness.present.chart import sweep_chart
from harness.present.markdown import markdown
from harness.present.sweeps import sweep_blocks
from harness.sweep.document import CHART, read_sweep
from harness.sweep.grids import sweep_grid
from tests.support.scores import scored_run

SWEEPS = Path(__file__).parents[1] / "samples/release-2/bundle/sweeps"


def swept(name):
    return sweep_grid(read_sweep(SWEEPS / name))


def test_a_ranking_has_a_row_for_each_run_best_first(harness):
    poor, good = api.open_runs([scored_run("poor", "0" * 12), scored_run("good", "1" * 12)])
    [grid] = rankings([poor, good])
    assert {run: cell.rank for run, cell in grid.runs.items()} == {good: 1, poor: 2}
    assert [cell.headline.value for cell in grid.down(grid.columns[0])] == [1, 0]


def test_joined_grids_share_their_rows_and_keep_the_first_of_two_runs():
    notes, tone = swept("notes/notes"), swept("tone/kl")
    again = replace(tone, cells=[replace(tone.cells[1], run="another")])
    card = joined([notes, tone, again, tone])
    assert [row.name for row in card.rows] == ["Q8_0", "Q4_0"]
    assert card.across(card.rows[1]) == [notes.cells[1], tone.cells[1]]
    assert [cell.run for cell in card.left_out] == ["another"]


def test_a_perplexity_that_is_worse_has_gone_up():
    grid = swept("notes/notes")
    reference, level = grid.cells
    rise, (low, high) = level.change
    assert level.against is reference and level.comparison.difference < 0 < rise
    assert rise == pytest.approx(level.headline.value / reference.headline.value - 1, abs=1e-4)
    assert low < rise < high
    assert f"| Q4_0 | \\{words.points(rise, '+')} |" in markdown(sweep_blocks(grid))


@pytest.mark.parametrize("name", ["notes/notes", "tone/kl", "tools/tools", "counting/stop-early"])
def test_a_stored_chart_is_drawn_again_with_all_its_marks(name):
    def marks(chart):
        return {line for line in chart.splitlines() if line.startswith(("<circle", "<rect"))}

    stored = marks((SWEEPS / name / CHART).read_text("utf-8"))
    assert stored and stored <= marks(sweep_chart(read_sweep(SWEEPS / name)))
