"""Write a new suite: an example, or one around a table."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.base.errors import BadInput
from harness.ingest.source import Spelling

_FOUND_BY_NAME = (
    "suite.toml",
    "instructions.md",
    "schema.json",
    "prompt.j2",
    "rules.py",
    "tools.json",
)


def init_suite(
    folder: str | Path,
    table: str | Path | None = None,
    *,
    inputs: str | Sequence[str] = (),
    expected: str | Sequence[str] = (),
    choices: str | Sequence[str] = (),
    expected_as: Spelling | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal_mark: str | None = None,
) -> tuple[list[str], list[str]]:
    """Write a new suite. Returns the names of its files, and what was assumed about `table`.

    The other arguments settle what the table leaves in doubt.
    """
    folder, table = Path(folder), None if table is None else Path(table)
    if folder.is_file():
        new = table if table and not table.exists() else folder.stem
        raise BadInput(
            f"{folder} is a file. Name the new suite's folder, such as {new}, and add "
            f"`table={str(folder)!r}`."
        )
    name = folder.resolve().name
    copy, assumptions = None, []
    if table is None:
        told = (inputs, expected, choices, expected_as, sheet, encoding, decimal_mark)
        if any(told) or header is not None:
            raise BadInput("Columns are those of a table, and none is given. Add `table=FILE`.")
        from harness.authoring.starter import example_files

        files = example_files(name)
    else:
        from harness.authoring.tables.logs import is_tool_log, tool_suite
        from harness.authoring.tables.propose import propose
        from harness.authoring.tables.roles import Roles
        from harness.authoring.tables.survey import Survey

        survey = Survey(table, header, sheet, encoding=encoding, decimal_mark=decimal_mark)
        if not (inputs or expected or choices) and is_tool_log(survey):
            files = tool_suite(survey, name)
        else:
            at_home = table.resolve().parent == folder.resolve()
            copy = None if at_home else f"cases{table.suffix.lower()}"
            roles = Roles(survey, inputs, expected, choices)
            files = propose(roles, expected_as, name, copy or table.resolve().name)
        assumptions = survey.said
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
