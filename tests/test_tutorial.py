"""docs/tutorial.md, executed as it is written, on the real model."""

import re
import shlex
from pathlib import Path

from tests.support.commands import read_json

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial.md"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def test_the_tutorial_goes_from_a_spreadsheet_to_a_verified_run(harness):
    output = ""
    for language, file, body in BLOCK.findall(TUTORIAL.read_text("utf-8")):
        if file:
            Path(file).write_text(body, "utf-8")
        elif language == "sh":
            for program, *arguments in map(shlex.split, body.splitlines()):
                assert program == "harness"
                output = harness(*arguments).stdout
        else:
            assert language == "text"
            assert set(body.splitlines()) <= set(output.splitlines()), output
    assert output.startswith("verified")
    summary = read_json("results/first/summary.json")
    assert (summary["score"]["total"], summary["pairs"]["total"]) == (10, 4)
    assert summary["manifest"] == read_json("manifests/support.json")["digest"]
    assert not summary["outcomes"].get("malformed")
