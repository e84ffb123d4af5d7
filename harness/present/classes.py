"""Fields with a closed set of labels: macro-F1, the confusion matrix, and each label's figures."""

from collections.abc import Iterator

from harness.present import words
from harness.present.blocks import Block, Note, Table
from harness.run.folder import Run
from harness.run.summary import Classes, Label

_NO_LABEL = "(no label)"
_RATES = ["Precision", "Recall", "F1"]
_MOST_FIELDS = 3
_MATRIX_LABELS = 8  # a larger matrix is mostly zeros, so its largest cells are listed
_MOST_LINES = 10
_FEW_CASES = 5


def class_blocks(run: Run, *, everything: bool = False, who: str = "") -> Iterator[Block]:
    """The worst fields and labels, or `everything`. `who` names the run in the titles."""
    classes = run.totals.classes
    if not classes:
        return
    rows = [[f, str(len(c.labels)), *words.rate_estimate(c.macro_f1)] for f, c in classes.items()]
    yield Table(who, ["Field", "Labels", "Macro-F1", "95% interval"], rows)
    worst = sorted(classes, key=lambda field: classes[field].macro_f1.value)
    orders = run.suite.label_sets
    for field in worst if everything else worst[:_MOST_FIELDS]:
        found = classes[field]
        labels = [
            k for k in dict.fromkeys([*orders.get(field, ()), *found.labels]) if k in found.labels
        ]
        if len(labels) <= _MATRIX_LABELS:
            yield from _matrix(field, found, labels)
        else:
            yield from _lists(field, found, None if everything else _MOST_LINES)
        few = sum(
            label.expected < _FEW_CASES * run.totals.repeats for label in found.labels.values()
        )
        if few and len(labels) > 2:
            yield Note(
                f"Of these {len(labels)} labels, {few} {'is' if few == 1 else 'are'} expected in "
                f"fewer than {_FEW_CASES} cases. Their figures are rough, and macro-F1 then tends "
                "to come out lower than it would on more cases."
            )
    if not everything and (
        len(worst) > _MOST_FIELDS or any(len(c.labels) > _MOST_LINES for c in classes.values())
    ):
        yield Note("`harness report --labels` lists every field, label and confusion.")


def _rates(label: Label) -> list[str]:
    rates = label.precision, label.recall, label.f1
    return [words.NONE if rate is None else words.percent(rate) for rate in rates]


def _matrix(field: str, found: Classes, labels: list[str]) -> Iterator[Table]:
    columns = ["Expected", *labels]
    rows = [
        [expected, *(str(found.confusion.get(expected, {}).get(label, 0)) for label in labels)]
        for expected in labels
        if found.labels[expected].expected
    ]
    if found.unanswered:
        columns.append(_NO_LABEL)
        rows = [[*row, str(found.unanswered.get(row[0], 0))] for row in rows]
    yield Table(f"{field}: what was answered for each expected label", columns, rows)
    yield _label_table("", field, found, labels)


def _label_table(title: str, corner: str, found: Classes, labels: list[str]) -> Table:
    figures = [(name, found.labels[name]) for name in labels]
    rows = [[name, str(f.expected), str(f.answered), *_rates(f)] for name, f in figures]
    return Table(title, [corner, "Expected", "Answered", *_RATES], rows)


def _lists(field: str, found: Classes, most: int | None) -> Iterator[Table]:
    labels = sorted(found.labels, key=lambda k: (found.labels[k].f1, -found.labels[k].expected))
    shown = labels[:most]
    part = f"the {len(shown)} worst of " if len(shown) < len(labels) else "all "
    yield _label_table(f"{field}: {part}{len(labels)} labels", "Label", found, shown)
    cells = [
        (expected, answered, count)
        for expected, row in found.confusion.items()
        for answered, count in row.items()
        if answered != expected
    ]
    cells += [(expected, _NO_LABEL, count) for expected, count in found.unanswered.items()]
    rows = [[a, b, str(n)] for a, b, n in sorted(cells, key=lambda cell: -cell[2])[:most]]
    if rows:
        part = f"the {len(rows)} commonest of " if len(rows) < len(cells) else ""
        title = f"{field}: {part}{words.count(len(cells), 'confusion')}"
        yield Table(title, ["Expected", "Answered", "Times"], rows, "llr")
