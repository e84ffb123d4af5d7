"""A compiled suite under the standard file names, so that a run carries all it needs.

Reading one back guesses nothing, fetches nothing and needs none of its code.
"""

from pathlib import Path
from typing import Any

import tomli_w

from harness.base.cases import CaseList
from harness.base.documents import read_json_lines
from harness.base.errors import BadInput
from harness.base.files import inside, write_atomically
from harness.core.strict_json import dumps
from harness.suite import rules, shots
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
    config = suite.config.model_dump(exclude_defaults=True, exclude=left)
    if not suite.instructions:
        config["prompt"] = config.get("prompt", {}) | {"instructions": False}
    config |= {"resolved": True, "settings": suite.settings.plain()}

    texts = {
        "suite.toml": tomli_w.dumps({key: value for key, value in config.items() if value != {}}),
        "instructions.md": suite.instructions + "\n" if suite.instructions else None,
        "schema.json": None if suite.schema is None else dumps(suite.schema, indent=2) + "\n",
        "prompt.j2": suite.template,
        rules.FILE: suite.rules_source,
    }
    for name, text in texts.items():
        if text is not None:
            write_atomically(folder / name, text)
    for name, cases in ((_CASES, suite.cases), (shots.FILE, suite.shots)):
        if cases is not None:
            write_atomically(folder / name, (dumps(case.plain()) + "\n" for case in cases))


def read_snapshot(folder: Path, selection: Selection | None = None, *, trust_code: bool) -> Suite:
    """Of a `selection`, only the settings are applied."""
    parts, selection = Parts(folder), selection or Selection()
    rules_source, code = parts.rules(trust_code=trust_code)
    config = read_config(parts, selection, None)
    rows = Rows(config, parts.schema(config, as_stored=True))
    cases, shown = _stored(rows, inside(folder, _CASES)), None
    if count := config.settings.shots:
        pool = _stored(rows, inside(folder, shots.FILE))
        shown = shots.shown_shots(cases, pool, count, config.shots)
    return Suite(
        config=config,
        instructions=parts.instructions(config),
        schema=rows.schema,
        cases=cases,
        template=parts.template(config),
        rules_source=rules_source,
        rules=code,
        folder=folder,
        selection=selection,
        shots=shown,
    )


def _stored(rows: Rows, path: Path) -> CaseList:
    cases, faults = rows.sorted_out(read_json_lines(path), stored=True)
    if faults:
        raise BadInput.over(faults, "Some cases cannot be read")
    if not cases:
        raise BadInput(f"{path} has no cases.")
    return cases
