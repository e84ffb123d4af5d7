"""What the page shows beside the evidence: marks, and wording that the terminal has too.

All of it follows from the evidence alone. Like the page's code, it may change between releases.
"""

from typing import Any

from harness.present.markdown import markdown
from harness.publish.evidence import Evidence
from harness.publish.marks import pair_marks
from harness.sweep.card import sweeps_card
from harness.sweep.card_table import card_blocks, card_notes, card_table
from harness.sweep.document import FILE, Sweep
from harness.sweep.tables import conclusion, size, verdict


def derive(evidence: Evidence) -> dict[str, Any]:
    groups = evidence["groups"]
    sweeps = [[Sweep.parse(sweep, FILE) for sweep in group["sweeps"]] for group in groups]
    every = [sweep for own in sweeps for sweep in own]
    return {
        "card": _card(every) if every else None,
        "groups": [
            {"marks": pair_marks(group["cases"]), "sweeps": list(map(_words, own))}
            for group, own in zip(groups, sweeps, strict=True)
        ],
    }


def _card(sweeps: list[Sweep]) -> dict[str, Any]:
    card = sweeps_card(sweeps)
    table = card_table(card)
    return {
        "columns": table.columns,
        "rows": table.rows,
        "notes": card_notes(card),
        "markdown": markdown(card_blocks(card)),
    }


def _words(sweep: Sweep) -> dict[str, Any]:
    return {
        "conclusion": conclusion(sweep),
        "sizes": [size(level) if level.bytes else "" for level in sweep.levels],
        "verdicts": [
            verdict(level.comparison) if level.comparison else "" for level in sweep.levels
        ],
    }
