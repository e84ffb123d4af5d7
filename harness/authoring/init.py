"""Write a new suite: an example, or one around a table."""

import shutil
from pathlib import Path

from harness.authoring.starter import example_files
from harness.errors import BadInput

_FOUND_BY_NAME = ("suite.toml", "instructions.md", "schema.json", "prompt.j2", "rules.py")


def init_suite(folder: Path, table: Path | None = None) -> tuple[list[str], list[str]]:
    """Write a new suite. Returns the names of its files, and what was assumed about `table`."""
    name = folder.resolve().name
    copy, assumptions = None, []
    if table is None:
        files = example_files(name)
    else:
        from harness.authoring.propose import propose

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
