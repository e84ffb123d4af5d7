"""An author's whole way: a spreadsheet, a pilot, a correction, and all that an article needs."""

import csv
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import api
from tests.backends.llama.tiny import write_tiny
from tests.publish.material import rewrite_checksums, run_script
from tests.support.commands import read_lines
from tests.support.tables import workbook
from tests.support.versions import words_of

pytestmark = pytest.mark.slow

ROWS = [
    ["message", "label"],
    ["I was charged twice.", "billing"],
    ["Where is my parcel?", "delivery"],
    ["The invoice has the wrong address.", "billing"],
    ["The courier never rang.", "delivery"],
    ["Send the box to my office.", "delivery"],
    ["My card was declined.", "billing"],
]
WHY = "A declined card is a matter of billing."


def answers(run):
    return {row["case"]: row["generation"] for row in read_lines(run.folder / "records.jsonl")}


def test_a_spreadsheet_goes_from_a_pilot_through_a_correction_to_an_article(harness):
    Path("desk.xlsx").write_bytes(workbook([*ROWS[:-1], [ROWS[-1][0], "delivery"]]))
    harness("init", "desk", "--from", "desk.xlsx")
    toml = Path("desk/suite.toml")
    toml.write_text(toml.read_text().replace("context = 4096", "context = 512"))
    models = [write_tiny(Path("small.gguf")), write_tiny(Path("large.gguf"), layers=3)]
    harness("run", "desk", "-m", models[0], "-m", models[1], "--threads", 1)
    pilot = {run.info.identity.model: run for run in api.open_runs("results")}

    Path("desk/cases.xlsx").write_bytes(workbook(ROWS))
    assert 'add [[errata]] with case = "6"' in words_of(harness("check", "desk"))
    toml.write_text(f'version = 2\n{toml.read_text()}\n[[errata]]\ncase = 6\nreason = "{WHY}"\n')
    for model in models:
        model.unlink()  # so nothing can be generated
    assert "Version 2 is current" in words_of(harness("grade", "desk"))
    corrected = [run for run in api.open_runs("results") if run.manifest.version]
    assert sorted(run.info.identity.model for run in corrected) == ["large.gguf", "small.gguf"]
    scores = {}
    for run in corrected:
        first = pilot[run.info.identity.model]
        assert run.corrected and answers(run) == answers(first)
        gain = 1 if "billing" in answers(run)["6"]["text"] else -1
        assert run.totals.score.passed == first.totals.score.passed + gain
        scores[run.info.identity.model] = first.totals.score.passed, run.totals.score.passed

    names = "--name", "Small=small.gguf", "--name", "Large=large.gguf"
    for file in ("table.md", "table.csv", "table.tex", "figure.svg", "figure.png"):
        harness("report", "results", *names, "-o", file)
    table = Path("table.md").read_text("utf-8")
    assert WHY in table and "frozen first" not in table
    for name, model in (("Small", "small.gguf"), ("Large", "large.gguf")):
        [row] = [line for line in table.split("\n") if line.startswith(f"| {name} | ")]
        assert [int(cell[0]) for cell in row.split(" | ")[1:]] == list(scores[model])
        assert name in Path("table.tex").read_text("utf-8")
    with Path("table.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["version"] == "2"]
    assert sorted(int(row["passed"]) for row in rows) == sorted(now for _, now in scores.values())
    drawn = " ".join(ElementTree.parse("figure.svg").getroot().itertext())
    assert "Small" in drawn and "Large" in drawn and "version 2" in drawn
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")

    harness("publish", "results", *names, "-o", "site")
    readme = Path("site/README.md").read_text("utf-8")
    assert WHY in readme and "version 2, current" in readme and "frozen first" not in readme
    assert f"| Small | {scores['small.gguf'][0]}/6 " in readme
    harness("verify", "site")
    assert run_script("site").returncode == 0

    for number, files in enumerate(("README.md", "**/*.*")):
        site = shutil.copytree("site", Path(f"edited-{number}"))
        for path in filter(Path.is_file, site.glob(files)):
            path.write_bytes(path.read_bytes().replace(b"A declined card", b"Any card"))
        rewrite_checksums(site)
        assert "FAILED" in harness("verify", site, status=1).stdout
        assert "FAILED" in run_script(site).stdout
