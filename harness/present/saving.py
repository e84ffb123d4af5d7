"""Write a report to a file that is what its suffix says, and never over anything else."""

import re
from collections.abc import Iterable
from pathlib import Path

from harness.base.errors import BadInput
from harness.base.files import drafted, write_atomically
from harness.base.places import results_around

FORMS = {".txt": "table", ".md": "markdown", ".csv": "csv", ".json": "json", ".tex": "latex"}
PICTURES = {".svg": "svg", ".png": "png"}
PAGE = {".html": "html", ".htm": "html"}
SIGNATURE = "Written by harness"  # near the start of a picture or of LaTeX

_SUITE_PARTS = ("cases", "shots", "schema", "instructions")
_HEAD = 4096  # characters of a file by which an earlier report is known
_OPENING = 100
_A_REPORTS_HEADING = re.compile(
    r"(; manifest [0-9a-f]{12}|\d models? on \d+ \w+)$|\A\ufeff?rank,name,.*,in_table,",
    re.MULTILINE,
)


def form_of(file: Path, asked: str | None, forms: dict[str, str] = FORMS) -> str:
    """A name with no suffix holds whatever was `asked` for, or else the first of the `forms`."""
    if not (suffix := file.suffix.lower()):
        return asked or next(iter(forms.values()))
    fitting = [name for name, form in forms.items() if asked in (None, form)]
    if suffix not in fitting:
        what = f"The format {asked}" if asked else "This"
        raise BadInput(
            f"{what} cannot be saved as {suffix}. Choose a name that ends in {endings(fitting)}."
        )
    return forms[suffix]


def endings(suffixes: Iterable[str]) -> str:
    *others, last = suffixes
    return f"{', '.join(others)} or {last}" if others else last


def save(file: Path, content: str | bytes) -> None:
    """It replaces nothing but an earlier report of the same kind."""
    place, advice = file.resolve(), "Choose another name."
    if results := results_around(place):
        raise BadInput(f"{file} is inside {results}, which must not change. {advice}")
    if place.with_name("suite.toml").exists() and place.stem.lower() in _SUITE_PARTS:
        raise BadInput(f"The suite in {place.parent} would read {place.name} as its own. {advice}")
    if place.exists():
        if not place.is_file():
            raise BadInput(f"{file} is not a file. {advice}")
        if not _is_earlier(place, content):
            raise BadInput(
                f"{file} already exists and does not look like an earlier output of this kind, "
                f"so it was not overwritten. {advice}"
            )
    if isinstance(content, bytes):
        with drafted(place) as draft:
            draft.write_bytes(content)
        return
    if place.suffix.lower() == ".csv" and not content.isascii():
        content = f"\ufeff{content}"  # without it, Excel takes the file for its system's code page
    write_atomically(place, content)


def _is_earlier(file: Path, content: str | bytes) -> bool:
    with file.open(encoding="utf-8", errors="replace") as opened:
        head = opened.read(_HEAD)
    if not head.strip():
        return True
    if isinstance(content, bytes) or file.suffix.lower() in (".tex", *PICTURES):
        return SIGNATURE in head[:_OPENING]  # all drawings start alike, whoever made them
    if _A_REPORTS_HEADING.search(head):
        return True
    old, new = (re.findall(r"[^\W\d]+", each)[:3] for each in (head, content[:_HEAD]))
    return old == new
