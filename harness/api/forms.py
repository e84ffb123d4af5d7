"""A report, and each of the forms that it can take."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.base.errors import BadInput
from harness.base.privacy import Allowed, require_public_text
from harness.present.blocks import Block, texts_of
from harness.present.markdown import markdown
from harness.present.saving import FORMS, PICTURES, SIGNATURE, endings, form_of, save
from harness.run.folder import Run


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as a table, and a notebook draws it. A form is worked out only when asked for.

    Its Markdown, LaTeX, CSV and figure are made to be shared, so they are scanned for home paths
    and keys that do not start as in `allow`. That is None for `show` and `review`, which are not.
    """

    runs: Sequence[Run]
    blocks: Callable[[bool], Iterable[Block]]  # given whether they must fit a terminal
    sheet: Callable[[], str]  # the CSV, before its scan
    data: Callable[[], dict[str, Any]]  # what the command prints as JSON
    attempts: dict[Run, list[Run]] = field(default_factory=dict)  # the others, beside each run
    failures: Sequence[str] = ()  # why the gates that were asked for fail
    drawing: Callable[[], tuple[str, str]] | None = None  # the SVG, and its words unfolded
    allow: Allowed | None = ()
    asides: Callable[[], Iterable[str]] = tuple  # for whoever ran the command, and in no form

    def shared_blocks(self) -> list[Block]:
        """What its Markdown and LaTeX are made of."""
        blocks = list(self.blocks(False))
        self._scan("the report", "\n".join(texts_of(blocks)))
        return blocks

    def markdown(self) -> str:
        return markdown(self.shared_blocks())

    def csv(self) -> str:
        self._scan("the CSV", text := self.sheet())
        return text

    def latex(self) -> str:
        """Tables and text to `\\input` in a document that uses booktabs."""
        from harness.present.latex import latex

        return latex(self.shared_blocks())

    def svg(self) -> str:
        """The scores with their intervals and baselines, drawn for print; or a sweep's chart."""
        if self.drawing is None:
            raise BadInput(
                "Only `harness report` draws a figure. "
                f"Choose a name that ends in {endings(FORMS)}."
            )
        svg, said = self.drawing()
        self._scan("the figure", said)
        return f"<!-- {SIGNATURE} -->\n{svg}"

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

    def _scan(self, what: str, text: str) -> None:
        if self.allow is not None:
            require_public_text(what, text, self.allow)

    def __repr__(self) -> str:
        from harness.present.terminal import terminal_text

        return terminal_text(self.blocks(True))

    def _repr_markdown_(self) -> str:
        return markdown(self.blocks(False))  # a notebook is a screen, like the terminal
