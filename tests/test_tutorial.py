"""The tutorial, executed as it is written, on the real model."""

from pathlib import Path

import pytest

from harness import api
from tests.support.commands import read_json
from tests.support.pages import ROOT, blocks, follow


@pytest.mark.slow
def test_the_tutorial_goes_from_a_spreadsheet_through_a_pilot_to_a_sealed_run(harness, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    page = blocks(ROOT / "docs/tutorial.md")
    assert "python" not in {block.language for block in page}
    follow(page)

    pilot = api.Run("results/pilot/SmolLM2-135M-Instruct-Q8_0")
    mended, base, reworded, final = (
        api.Run(Path("results", name))
        for name in ("mended", "wordings/base", "wordings/question", "final")
    )
    runs = pilot, mended, base, reworded, final
    assert [sum("reused" in row for row in run.rows()) for run in runs] == [4, 12, 12, 0, 0]
    assert [run.frozen_first for run in runs] == [True, False, False, True, True]
    assert final.totals.score.passed == mended.totals.score.passed == pilot.totals.score.passed + 1

    manifest = read_json("manifests/support.json")
    assert (manifest["sealed"], manifest["digest"]) == (True, final.info.manifest)
    harness("verify", "results")
