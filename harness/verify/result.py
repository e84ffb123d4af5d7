"""What verifying one manifest, run, sweep or bundle came to."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.base.errors import BadInput, Finding, Mismatch, NewerFormat

UNTRUSTED = "rules.py is not a bundled one and was not run. Read it, then pass `trust_code=True`."


@dataclass
class Verification:
    """What was found about one manifest, run, sweep or bundle. `status` and `ok` sum it up."""

    path: Path
    kind: Literal["manifest", "run", "sweep", "bundle"]
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    complete: bool = True
    replay: dict[str, Any] | None = None  # records `replayed` and `repeated`, `verdict`, `audit`
    trusted: dict[str, list[str]] = field(default_factory=dict)  # by file, what nothing has shown
    extent: str = ""  # the note that says how much there was to check
    _routine: list[str] = field(default_factory=list, repr=False)  # notes that a pass can spare

    @property
    def status(self) -> Literal["failed", "partial", "incomplete", "verified"]:
        if self.findings:
            return "failed"
        if self.unchecked:
            return "partial"
        return "verified" if self.complete else "incomplete"

    @property
    def ok(self) -> bool:
        return self.status == "verified"

    def plain(self) -> dict[str, Any]:
        fields = {k: v for k, v in asdict(self).items() if k not in ("extent", "_routine")}
        return fields | {"path": str(self.path), "status": self.status}

    @property
    def remarks(self) -> list[str]:
        """The notes that a reader should see even if it passed."""
        return [note for note in self.notes if note not in (self.extent, *self._routine)]

    def covers(self, extent: str) -> None:
        self.extent = extent
        self.notes.append(extent)

    def mention(self, notes: Iterable[str]) -> None:
        """Add notes that are no caveat: they only explain a finding, or repeat `replay`."""
        added = list(notes)
        self.notes += added
        self._routine += added

    def trust(self, fields: dict[str, list[str]]) -> None:
        """Note what was neither recomputed nor, so far, replayed."""
        self.trusted |= {file: names for file, names in fields.items() if names}

    def confirm(self, file: str, shown: Collection[str]) -> None:
        """A replay gave these fields again."""
        self.trust({file: [name for name in self.trusted.pop(file, []) if name not in shown]})

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        """A file that cannot be read is one more finding, and the other checks go on."""
        try:
            yield
        except NewerFormat:
            raise
        except (BadInput, Mismatch, OSError) as error:
            self.findings.append(Finding(where, str(error).rstrip(".")))
