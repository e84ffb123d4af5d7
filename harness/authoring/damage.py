"""Text that a spreadsheet or a wrong decoding has spoilt."""

import re
from collections.abc import Iterator
from contextlib import suppress

from harness.authoring.exposure import texts_in
from harness.base.cases import Case
from harness.core.strict_json import brief, dumps
from harness.suite.model import Suite

_ERROR_VALUE = re.compile(r"#(?:N/A|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!|NAME\?)")
# The first byte of a character of the common scripts, as Windows-1252 shows it.
_MISREAD = re.compile(r"[ÂÃÄÅÎÏÐÑØÙ][^\x00-\x7f]|[àâ-íð][^\x00-\x7f]{2}")


def spoilt_answers(suite: Suite, case: Case) -> Iterator[str]:
    """Why no model could be right by reading the case."""
    asked = [("its input", case.input)] if isinstance(case.input, str) else []
    for field, text in [*asked, *texts_in(case.right_answers)]:
        # One that the suite names as a label is meant.
        if _ERROR_VALUE.fullmatch(text.strip()) and text not in dumps(suite.schema):
            yield f"{field or 'its answer'} is a spreadsheet's error value, {text.strip()}"
    for field, text in texts_in([case.right_answers, case.choices]):
        if meant := misread(text):
            what = field or ("a choice" if case.choices else "its answer")
            yield f"{what} was decoded wrongly: {brief(text, 60)} {meant}"


def misread(text: str) -> str | None:
    """What shows that `text` was read in the wrong encoding, if anything does."""
    if text.isascii():
        return None
    if "\ufffd" in text:
        return "has lost a character"
    if _MISREAD.search(text):
        with suppress(UnicodeError):
            stored = b"".join(c.encode("latin-1" if c <= "\xff" else "cp1252") for c in text)
            return f"stands for {brief(stored.decode(), 60)}"
    return None
