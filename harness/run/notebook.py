"""What a notebook shows of a result. `api.report` has the whole report."""

from collections.abc import Iterable, Sequence
from html import escape

from harness.kinds.figures import Count
from harness.kinds.headline import RATE, Headline

COLUMNS = ("value", "95% interval")


def share(count: Count) -> str:
    return f"{count.passed}/{count.total} ({count.rate:.1%})"


def cells(figure: Headline) -> list[str]:
    style = ".1%" if figure.unit == RATE else ".5g"
    value = share(figure.count) if figure.count else format(figure.value, style)
    return [value, " to ".join(format(end, style) for end in figure.interval or ())]


def html_table(caption: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Names come from a run that may be a stranger's, so all is escaped."""

    def line(tag: str, texts: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><caption>{escape(caption)}</caption>{line('th', columns)}{body}</table>"
