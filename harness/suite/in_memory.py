"""Cases that a program gives: mappings, or the rows of a data frame."""

from functools import partial
from itertools import chain, islice
from typing import Any

from harness.base.errors import Finding
from harness.ingest import messages
from harness.ingest.assemble import Seen, Wanted, assemble
from harness.ingest.cells import Unreadable
from harness.ingest.source import Located
from harness.suite.config import SuiteConfig
from harness.suite.tools import Offer


def as_table(rows: Located, config: SuiteConfig, schema: dict[str, Any] | None) -> Located:
    """Read as a file's rows are: with dotted columns, and numbered if they have no id."""
    wanted = Wanted(schema, needs_choices=config.kind(schema).needs_choices)
    return Offer(config).beside(
        rows, partial(assemble, source=config.cases, wanted=wanted, seen=Seen())
    )


def with_turns(rows: Located) -> tuple[bool, Located]:
    """Whether the first input is a list of messages; and the rows, with those in standard form."""
    rest = iter(rows)
    first = list(islice(rest, 1))
    if not any(_has_messages(row) for _, row in first):
        return False, chain(first, rest)
    return True, ((place, _standard(row, place)) for place, row in chain(first, rest))


def _has_messages(row: Any) -> bool:
    return isinstance(row, dict) and messages.is_chat(row.get("input"))


def _standard(row: Any, place: str) -> Any:
    try:
        return (
            row | {"input": list(map(messages.standard, row["input"]))}
            if _has_messages(row)
            else row
        )
    except Unreadable as error:
        return Finding(place, str(error))
