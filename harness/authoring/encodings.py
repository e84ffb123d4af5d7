"""A file that is not Unicode is read as Windows-1252. Where that gives nonsense, it is refused."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.base.documents import brief
from harness.base.errors import Finding
from harness.base.files import OTHER_ENCODING, WESTERN, encoding_of, read_lines
from harness.suite.load import cases_file
from harness.suite.model import Suite
from harness.suite.readers import is_text

# What Cyrillic, Greek or Asian text turns into; pasted UTF-8; and DOS, Mac or Polish letters.
_NONSENSE = re.compile(
    "[¡-ª¬-º¼-ÿ‚ƒ„†‡ˆ‰Š‹ŒŽ]{4,}|Ã[\u00a0-¿]|â€|[a-z]{2}[‚ƒˆŽ]|[a-z][¡-¥³¹¿][a-z]"
)


def guessed_files(suite: Suite) -> list[Path]:
    if suite.folder is None:
        return []
    told = suite.config.prompt.instructions
    paths = [suite.folder / told] if told else []
    cases = cases_file(suite.folder, suite.config, suite.selection, suite.rules)
    if cases and not suite.config.cases.encoding and is_text(cases):
        paths.append(cases)
    return [path for path in paths if path.is_file() and encoding_of(path) == WESTERN]


def misread(path: Path) -> Iterator[Finding]:
    for number, line in enumerate(read_lines(path, WESTERN), 1):
        if found := _NONSENSE.search(line):
            problem = f"as Windows-1252 it reads {brief(found[0], 40)}. {OTHER_ENCODING}"
            yield Finding(f"{path.name}, line {number}", problem)
            return
