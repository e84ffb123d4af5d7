"""Edit stored results as a careful forger would: all that follows from an edit is made to agree."""

import json
from contextlib import suppress
from pathlib import Path

from harness.base.errors import HarnessError
from harness.present.chart import sweep_chart
from harness.run.checksums import file_digests, format_checksums
from harness.run.counting import summarize
from harness.run.folder import Run
from harness.run.rows import graded_rows
from harness.sweep.assess import assess
from harness.sweep.check import level_runs
from harness.sweep.document import read_sweep
from tests.support.commands import read_json, read_lines, write_lines


def write_json(path, document):
    Path(path).write_text(json.dumps(document), "utf-8")


def checksum(folder):
    Path(folder, "SHA256SUMS").write_text(format_checksums(file_digests(Path(folder))), "utf-8")


def reseal(folder, but=None):
    """Make a run's id, grades, digests, summary and checksums again, `but` for the one named."""
    with suppress(HarnessError, KeyError):  # what cannot be read cannot be made to agree
        run = Run(folder)
        if but != "id":
            write_json(folder / "run.json", run.info.plain() | {"id": run.info.content_id()})
        run, records = Run(folder), []
        for record in run.records():
            grade = run.suite.grader.grade(run.suite.cases[record.case], record.generations)
            due = {"run": run.info.id, "grade": grade}
            record = record.model_copy(update={k: v for k, v in due.items() if k != but})
            digest = record.digest if but == "digest" else record.content_digest()
            records.append(record.model_copy(update={"digest": digest}))
        write_lines(folder / "records.jsonl", [record.plain() for record in records])
        if but != "summary":
            totals = summarize(run.suite, run.info, graded_rows(run.suite, records))
            write_json(folder / "summary.json", totals.plain())
    checksum(folder)


def forge(folder, info=lambda document: None, generation=lambda document, case: None):
    """Change a run's run.json and each last generation in place, and reseal it."""
    folder = Path(folder)
    document, rows = read_json(folder / "run.json"), read_lines(folder / "records.jsonl")
    info(document)
    for row in rows:
        generation(row["generation"], Run(folder).suite.cases[row["case"]])
    write_json(folder / "run.json", document)
    write_lines(folder / "records.jsonl", rows)
    reseal(folder)
    return folder


def stop_after(folder, records):
    """Leave a complete run as a kill after so many records would have."""
    folder = Path(folder)
    info = read_json(folder / "run.json") | {"status": "running", "finished": None}
    write_json(folder / "run.json", info)
    write_lines(folder / "records.jsonl", read_lines(folder / "records.jsonl")[:records])
    for name in ("summary.json", "SHA256SUMS"):
        (folder / name).unlink()


def forge_sweep(folder, change=lambda document: None):
    """Change sweep.json in place, and work its verdicts and chart out again."""
    document = read_json(folder / "sweep.json")
    change(document)
    write_json(folder / "sweep.json", document)
    sweep = assess(read_sweep(folder), level_runs(read_sweep(folder), folder))
    write_json(folder / "sweep.json", sweep.plain())
    (folder / "sweep.svg").write_text(sweep_chart(sweep), "utf-8")
    checksum(folder)
    return sweep
