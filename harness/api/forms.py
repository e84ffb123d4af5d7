"""A report, and each of the forms that it can take."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.present.blocks import Block
from harness.present.markdown import markdown
from harness.present.saving import FORMS, PICTURES, SIGNATURE, form_of, save
from harness.run.folder import Run


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as a table, and a notebook draws it. A form is worked out only when asked for."""

    runs: Sequence[Run]
    blocks: Callable[[bool], Iterable[Block]]  # given whether they must fit a terminal
    csv: Callable[[], str]
    data: Callable[[], dict[str, Any]]  # what the command prints as JSON
    attempts: dict[Run, list[Run]] = field(default_factory=dict)  # the others, beside each run
    failures: Sequence[str] = ()  # why the gates that were asked for fail
    drawing: Callable[[], str] | None = None

    def markdown(self) -> str:
        return markdown(self.blocks(False))

    def latex(self) -> str:
        """Tables and text to `\\input` in a document that uses booktabs."""
        from harness.present.latex import latex

        return latex(self.blocks(False))

    def svg(self) -> str:
        """The scores with their intervals and baselines, drawn for print; or a sweep's chart."""
        if self.drawing is None:
            raise BadInput(
                f"This output has no figure. End its name in {' or '.join(FORMS)}, or draw the "
                "scores with `harness report`."
            )
        return f"<!-- {SIGNATURE} -->\n{self.drawing()}"

    def png(self) -> bytes:
        """The same figure at 300 dpi. It needs the `png` extra."""
        from harness.present.raster import png

        return png(self.svg())

    def save(self, file: str | Path) -> Path:
        """Write the form that the suffix says: .txt, .md, .tex, .csv, .json, .svg or .png."""
        forms: dict[str, Callable[[], str | bytes]] = {
            "table": self.__repr__,
            "json": lambda: json.dumps(self.data(), indent=2) + "\n",
            **{form: getattr(self, form) for form in ("markdown", "latex", "csv", "svg", "png")},
        }
        save(file := Path(file), forms[form_of(file, None, FORMS | PICTURES)]())
        return file

    def __repr__(self) -> str:
        from harness.present.terminal import terminal_text

        return terminal_text(self.blocks(True))

    def _repr_markdown_(self) -> str:
        return self.markdown()
