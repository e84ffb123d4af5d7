"""What a report draws."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.present.chart import sweep_chart
from harness.present.drawing import figure_svg
from harness.present.figure import score_figure
from harness.present.overview import Overview
from harness.present.tables import caveat_blocks
from harness.sweep.check import level_runs, shown_sweep
from harness.sweep.document import FILE

log = logging.getLogger(__name__)


def figure_of(shown: Overview, places: Sequence[Path]) -> tuple[str, str]:
    """The chart, if `places` is one complete sweep, or else the scores; and all that it says."""
    is_sweep = len(places) == 1 and (places[0] / FILE).exists()
    if is_sweep and (sweep := shown_sweep(places[0])).status == "complete":
        named = zip(
            (level.name for level in sweep.levels), level_runs(sweep, places[0]), strict=True
        )
        about = caveat_blocks(named, "all levels", shared=True)
        caveats = [f"{each.title}: {' '.join(each.lines)}" for each in about]
        chart = sweep_chart(sweep, caveats)
        return chart, chart
    if inner := [file.parent for place in places for file in sorted(place.glob(f"*/{FILE}"))]:
        log.info(f"This draws the scores. For a sweep's chart, name its folder, as {inner[0]}.")
    figure = score_figure(shown.board, shown.footnotes(shown.board, drawn=True), shown.by)
    titles = (panel.title for panel in figure.panels)
    said = [figure.title, figure.detail, *titles, *figure.rows, *figure.notes]
    return figure_svg(figure), "\n".join(said)
