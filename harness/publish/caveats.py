"""What goes with a run's figure in every view: marks beside it, and sentences under its table."""

from collections.abc import Container, Iterable, Iterator, Mapping

from harness.analysis.attempts import LeftOut
from harness.present import words
from harness.present.blocks import Items
from harness.present.tables import caveat_blocks
from harness.publish.evidence import Json
from harness.publish.publication import Tab
from harness.run.folder import Run


def marks(tab: Tab, run: Run) -> Iterator[Json]:
    """Each also in `brief`, for the head of a narrow column."""
    info = run.info
    if info.origin == "elsewhere":
        yield _mark("produced elsewhere, settings unconfirmed", "elsewhere")
    elif unconfirmed := info.preflight.unconfirmed:
        yield _mark(f"unconfirmed: {', '.join(unconfirmed)}", "unconfirmed")
    if run.edit_mark:
        yield _mark(run.edit_mark)
    if run.never_thought:
        yield _mark("never thought")
    if info.status == "stopped":
        yield _mark("stopped early", "stopped")
    if hidden := sum(each.model == info.identity.model for each in tab.left_out if each.started):
        yield _mark(f"{words.count(hidden, 'attempt')} left out")


def caveats(named: Mapping[Run, str], everyone: str) -> list[Items]:
    """`everyone` names them all at once."""
    return caveat_blocks(((name, run) for run, name in named.items()), everyone)


def left_out(tabs: Iterable[Tab], *, placed: bool, of: Container[str] | None = None) -> list[str]:
    """With `placed`, each says which tab it belongs to. `of` keeps to some models."""
    return [
        f"Left out{f' of {tab.title}' if placed else ''}: {_left_out(each)}."
        for tab in tabs
        for each in tab.left_out
        if of is None or each.model in of
    ]


def drawn_caveats(blocks: Iterable[Items], absent: list[str]) -> Json:
    return {"left_out": absent, "about": [[block.title, block.lines] for block in blocks]}


def _mark(text: str, brief: str = "") -> Json:
    return {"text": text, "brief": brief or text}


def _left_out(attempt: LeftOut) -> str:
    if not attempt.started:
        return f"{attempt.model}, {attempt.status}"
    result = f"scored {words.fraction(attempt.score)}" if attempt.score else attempt.status
    started = f"{attempt.started[:10]} {attempt.started[11:16]} UTC"
    return f"another attempt by {attempt.model}, started {started}, {result}"
