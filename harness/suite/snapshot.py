"""A compiled suite under the standard file names, so that a run carries all it needs.

Reading one back guesses nothing, fetches nothing and needs none of its code.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from harness.base.cases import CaseList
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput
from harness.base.files import inside, write_atomically
from harness.core.ngrams import LANGUAGE_TABLES
from harness.core.strict_json import dumps
from harness.suite import rules, seal, shots
from harness.suite.config import Selection
from harness.suite.configure import read_config
from harness.suite.model import Suite
from harness.suite.parts import Parts
from harness.suite.rows import Rows

_CASES = "cases.jsonl"


def write_snapshot(suite: Suite, folder: Path) -> None:
    # What has a standard name here, or is already applied.
    left: Any = dict.fromkeys(("cases", "shots", "dataset", "variants"), True)
    left["prompt"] = {"instructions", "template"}
    config = seal.with_own_reasons(suite).model_dump(exclude_defaults=True, exclude=left)
    if not suite.instructions:
        config["prompt"] = config.get("prompt", {}) | {"instructions": False}
    config |= {"resolved": True, "settings": suite.settings.plain()}

    files: dict[str, tuple[Any, Callable[[Any], str]]] = {
        "suite.toml": ({key: part for key, part in config.items() if part != {}}, tomli_w.dumps),
        "instructions.md": (suite.instructions or None, lambda text: text + "\n"),
        "schema.json": (suite.schema, lambda schema: dumps(schema, indent=2) + "\n"),
        "prompt.j2": (suite.template, str),
        LANGUAGE_TABLES: (suite.language_tables, lambda tables: dumps(tables) + "\n"),
        rules.FILE: (suite.rules_source, str),
    }
    for name, (content, as_text) in files.items():
        if content is not None:
            write_atomically(folder / name, as_text(content))
    for name, cases in ((_CASES, suite.cases), (shots.FILE, suite.shots)):
        if cases is not None:
            write_atomically(folder / name, (dumps(case.plain()) + "\n" for case in cases))


def read_snapshot(folder: Path, selection: Selection | None = None, *, trust_code: bool) -> Suite:
    """Of a `selection`, only the settings are applied."""
    parts, selection = Parts(folder, trust_code=trust_code), selection or Selection()
    config = read_config(parts, selection)
    rows = Rows(config, parts.schema(config, as_stored=True))
    cases, shown = _stored(rows, inside(folder, _CASES)), None
    if count := config.settings.shots:
        pool = _stored(rows, inside(folder, shots.FILE))
        shown = shots.shown_shots(cases, pool, count, config.shots)
    return parts.suite(config, schema=rows.schema, cases=cases, selection=selection, shots=shown)


def _stored(rows: Rows, path: Path) -> CaseList:
    cases, faults = rows.sorted_out(read_json_lines(path), stored=True)
    if faults:
        raise BadInput.over(faults, "Some cases cannot be read")
    if not cases:
        raise BadInput(f"{path} has no cases.")
    return cases
