"""The one scan for home paths and keys in whatever is made to be shared. A net for accidents."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.base.errors import Finding, Mismatch

# Not in the middle of a word or an address; but `\n` in JSON text does end a word.
_START = r"(?:(?<![\w.~-])|(?<=\\[nrt]))"
_HOME = r"/(?:home|Users)/[\w.-]*\w|[A-Za-z]:[\\/]+Users[\\/]+[\w.-]*\w"
_KEY = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY|sk-[\w-]{20,}|hf_[A-Za-z0-9]{30,}|gh[opsu]_[A-Za-z0-9]{30,}"
    r"|github_pat_\w{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abp]-[\w-]{20,}"
)
_KEY_VARIABLES = ("OPENAI_API_KEY", "OLLAMA_API_KEY", "HF_TOKEN")  # the ones that a run may use
_SHORTEST_KEY = 12  # local servers are often given a word such as `none`
_SHOWN = 8  # characters of a key that a message may repeat


Allowed = str | Sequence[str]  # the starts of paths and keys that may be public


def require_public(files: Iterable[Path], allowed: Allowed) -> None:
    refuse_private(private_in(files, allowed))


def private_in(files: Iterable[Path], allowed: Allowed) -> list[Finding]:
    return [found for file in files for found in _in_file(file, allowed)]


def require_public_text(where: str, text: str, allowed: Allowed) -> None:
    refuse_private(list(_private(where, text.split("\n"), allowed)))


def refuse_private(
    findings: list[Finding], advice: str = "Take it out of the suite and run again. "
) -> None:
    if findings:
        raise Mismatch.over(
            findings,
            "Nothing was written, because this looks private",
            f"{advice}If it is meant to be public, pass its first characters to `allow=`.",
        )


def _in_file(path: Path, allowed: Allowed) -> Iterator[Finding]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        yield from _private(str(path), file, allowed)


def _private(where: str, lines: Iterable[str], allowed: Allowed) -> Iterator[Finding]:
    """Each home path and key, once."""
    starts = tuple(filter(None, [allowed] if isinstance(allowed, str) else allowed))
    pattern, seen = _pattern(), set()
    for number, line in enumerate(lines, 1):
        for match in pattern.finditer(line):
            if match[0] in seen or match[0].startswith(starts):
                continue
            seen.add(match[0])
            what = f"the home path {match[0]}"
            if match["key"]:
                what = f"a key that starts with {match[0][:_SHOWN]}"
            yield Finding(f"{where}, line {number}", f"it holds {what}")


def _pattern() -> re.Pattern[str]:
    keys = [os.environ.get(name, "").strip() for name in _KEY_VARIABLES]
    keys = [_KEY, *(re.escape(key) for key in keys if len(key) >= _SHORTEST_KEY)]
    homes = [_HOME]
    if Path.home().name:
        homes.append(re.escape(Path.home().as_posix()) + "(?=/)")
    return re.compile(f"{_START}(?:{'|'.join(homes)}|(?P<key>{'|'.join(keys)}))")
