"""Start a suite, and check one."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.api.models import open_model
from harness.api.suites import load_suite
from harness.errors import BadInput, Finding
from harness.generation import RuntimeOptions
from harness.runner.attempt import Observer
from harness.suite.load import FaultyRows
from harness.suite.model import Suite
from harness.suite.starter import example_files

_ORDER = ("error", "warning", "note")
_FOUND_BY_NAME = ("suite.toml", "instructions.md", "schema.json", "prompt.j2", "rules.py")


def init_suite(folder: Path, table: Path | None = None) -> tuple[list[str], list[str]]:
    """Write a new suite. Returns the names of its files, and what was assumed about `table`."""
    name = folder.resolve().name
    copy, assumptions = None, []
    if table is None:
        files = example_files(name)
    else:
        from harness.suite.propose import propose

        at_home = table.resolve().parent == folder.resolve()
        copy = None if at_home else f"cases{table.suffix.lower()}"
        proposal = propose(table, name, copy or table.resolve().name)
        files, assumptions = proposal.files, proposal.assumptions
    written = [*files, *([copy] if copy else [])]
    paths = [folder / file for file in dict.fromkeys([*written, *_FOUND_BY_NAME])]
    if taken := [path.name for path in paths if path.exists() or path.is_symlink()]:
        raise BadInput(
            f"{folder} already has {', '.join(taken)}, and nothing is overwritten. "
            "Choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    if table and copy:
        shutil.copyfile(table, folder / copy)
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8", newline="\n")
    return written, assumptions


def check(
    suite: Suite | str | Path,
    models: Sequence[str] = (),
    *,
    host: str | None = None,
    observer: Observer | None = None,
) -> list[Finding]:
    """Errors, then warnings, then notes. With `models`, also how the suite fits their contexts."""
    return check_loading(
        lambda: suite if isinstance(suite, Suite) else load_suite(suite), models, host, observer
    )


def check_loading(
    load: Callable[[], Suite], models: Sequence[str], host: str | None, observer: Observer | None
) -> list[Finding]:
    """Rows that cannot be loaded are findings too, and the other rows are still checked."""
    from harness.verify.check import suite_findings
    from harness.verify.fitness import token_findings

    suite: Suite | None
    try:
        suite, findings = load(), []
    except FaultyRows as faulty:
        suite, findings = faulty.rest, list(faulty.faults)
    if suite is not None and suite.cases:
        findings += suite_findings(suite)
        notify = (observer or Observer()).notify
        for model in models:
            with open_model(model, RuntimeOptions(host=host), notify) as backend:
                findings += token_findings(suite, backend)
    return sorted(findings, key=lambda finding: _ORDER.index(finding.severity))
