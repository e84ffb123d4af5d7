"""Write a loaded suite out under the standard names, so that a run carries all it needs."""

from pathlib import Path
from typing import Any

import tomli_w

from harness.base.documents import dumps
from harness.base.files import write_atomically
from harness.suite import rules, shots
from harness.suite.model import Suite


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
    for name, cases in (("cases.jsonl", suite.cases), (shots.FILE, suite.shots)):
        if cases is not None:
            write_atomically(folder / name, (dumps(case.plain()) + "\n" for case in cases))
