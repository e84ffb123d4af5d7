"""A bundle's versions, for its data and for its page. Without any, they add no key to either."""

from typing import Any

from harness.present.versions import (
    history_blocks,
    history_document,
    history_lead,
    history_tables,
    history_title,
)
from harness.publish.publication import Publication


def versions_data(shown: Publication) -> dict[str, Any]:
    return {"versions": list(map(history_document, shown.histories))} if shown.histories else {}


def versions_wording(shown: Publication) -> dict[str, Any]:
    versions = [
        {
            "title": history_title(history),
            "lead": history_lead(history),
            "tables": [
                {"title": table.title, "columns": table.columns, "rows": table.rows}
                for table in history_tables(history, shown.names)
            ],
            "suite": history.suite,
            "runs": [[run and run.info.id for run in row] for row in history.scores],
        }
        for history in shown.histories
        if history_blocks(history)
    ]
    return {"versions": versions} if versions else {}
