"""What the page shows beside the evidence: marks, and wording that the terminal has too.

All of it follows from the evidence alone. Like the page's code, it may change between releases.
"""

from typing import Any

from harness.present import cells
from harness.present.card import card_blocks, card_notes, card_table
from harness.present.markdown import markdown
from harness.present.sweeps import conclusion
from harness.publish.evidence import Evidence
from harness.publish.marks import pair_marks
from harness.sweep.document import FILE, Sweep
from harness.sweep.grids import sweep_grid, sweeps_card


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
    grid = sweep_grid(sweep)
    return {
        "conclusion": conclusion(grid),
        "sizes": [cells.size(cell) if cell.row.bytes else "" for cell in grid.cells],
        "verdicts": list(map(cells.verdict, grid.cells)),
    }
