"""Figures, tables and plots in the form in which the page draws them."""

from harness.analysis.grid import Grid, Row
from harness.kinds.headline import RATE, Headline
from harness.present import frontier, words
from harness.present.blocks import Table
from harness.publish.evidence import Json


def figures(headline: Headline | None) -> list[Json]:
    # A text so short that its interval reaches down to no loss at all has none worth showing.
    ends = headline.comparable.interval if headline and headline.unit != RATE else None
    boundless = ends and ends[0] == 0
    return [
        {
            "title": each.title.capitalize(),
            "value": words.value(each),
            "interval": words.interval(each) if each.interval and not boundless else None,
            "count": each.count and words.fraction(each.count),
            "bar": list(words.bar(each) or ()) or None,
        }
        for each in (headline.figures if headline else ())
    ]


def plots(grid: Grid, column: int, names: dict[Row, str] | None = None) -> list[Json]:
    """Size against loss, for a desk and for a phone. Neither, without two sizes to show."""
    return [
        {"width": width, "height": frontier.HEIGHT, "shapes": list(map(list, shapes))}
        for width in (frontier.WIDTH, frontier.NARROW)
        if (shapes := frontier.frontier_shapes(grid, column, names, width))
    ]


def table(found: Table) -> Json:
    rows = [[name, *map(known, others)] for name, *others in found.rows]
    return {"columns": found.columns, "rows": rows}


def known(text: str) -> str | None:
    return None if text in ("", words.NONE) else text
