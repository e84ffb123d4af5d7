"""One run on one screen: its score, what that proves, its first failures, and what to do next.

Failures and commands are left out for room, down to one of each. A caveat never is.
"""

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from harness.analysis.views import failed_cases, record_views
from harness.present import words
from harness.present.blocks import Block, Items, Note
from harness.present.failures import failure_lines
from harness.present.next_steps import next_step
from harness.present.single import ADVICE, score_blocks
from harness.present.terminal import terminal_text
from harness.run.folder import Run

LINES, COLUMNS = 28, 80

# How many failures and commands are shown: the first of these that fits.
_LAYOUTS = [(5, 5), (4, 5), (3, 5), (3, 4), (3, 3), (3, 2), (2, 2), (1, 2), (1, 1)]
_MOST_LABELS = 3


def first_screen(run: Run, remarks: Sequence[Block], *, just_made: bool) -> list[Block]:
    """`remarks` tell of what lies beside the run: other attempts, versions and chosen models."""
    top, caveats = list(score_blocks(run)), " ".join(words.caveats(run))
    about = [*([Note(caveats, "About this run:")] if caveats else []), *remarks]
    failed = failed_cases(run)
    views = [
        next(view for view in repeats if view["outcome"] != "correct")
        for repeats in record_views(run, failed[: _LAYOUTS[0][0]]).values()
    ]
    title = _how_it_failed(run, len(failed)) if failed else ""

    def screen(failures: int, commands: int, *, tight: bool = False) -> list[Block]:
        lines = [
            line for view in views[:failures] for line in failure_lines(run, view, tight=tight)
        ]
        listed = [Items(title, lines)] if failed else []
        return [*top, *listed, *about, *next_step(run, commands, just_made=just_made)]

    fitting = (blocks for layout in _LAYOUTS if _height(blocks := screen(*layout)) <= LINES)
    return next(fitting, None) or screen(1, 1, tight=True)


def _how_it_failed(run: Run, failed: int) -> str:
    totals = run.totals
    repeated = " in at least one repeat" if totals.repeats > 1 else ""
    outcomes = [f"{n:,} {name}" for name, n in totals.outcomes.items() if name != "correct"]
    text = f"{failed:,} of {words.count(len(run.graded), 'case')} failed{repeated}: "
    text += f"{', '.join(outcomes)}."
    # First those that a change of settings may cure.
    labels = sorted((+Counter(totals.labels)).most_common(), key=lambda each: each[0] not in ADVICE)
    named = [
        f"{amount:,} {label}" + (f" ({ADVICE[label]})" if label in ADVICE else "")
        for label, amount in labels
    ]
    return f"{text} Labels: {words.some(named, _MOST_LABELS)}." if named else text


def _height(blocks: list[Block]) -> int:
    """With the lines that the terminal itself wraps, such as a command with a long path."""
    lines = terminal_text(blocks).splitlines()
    return sum(max(1, -(-cell_len(line) // COLUMNS)) for line in lines)
