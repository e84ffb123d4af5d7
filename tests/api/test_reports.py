import json

import pytest

from harness import api
from tests.support.commands import grade_answers, right_answers, write_suite


@pytest.fixture(autouse=True)
def runs(harness, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    write_suite("sums")
    grade_answers("sums", right_answers(), "runs/right", name="right")
    grade_answers("sums", right_answers() | {"c": "<b>no</b>"}, "runs/wrong", name="<i>wrong</i>")


@pytest.mark.parametrize(
    ("call", "command"),
    [
        (lambda: api.report("runs/wrong", by="pair"), "report runs/wrong --by pair"),
        (lambda: api.report("runs"), "report runs"),
        (lambda: api.report("runs", card=True), "report runs --card"),
        (lambda: api.show("runs/wrong"), "show runs/wrong"),
        (lambda: api.show("runs/wrong", everything=True), "show runs/wrong --all"),
        (lambda: api.show("runs/wrong", "c"), "show runs/wrong c"),
        (lambda: api.compare_report("runs/right", "runs/wrong"), "compare runs/right runs/wrong"),
        (lambda: api.review_report("runs", everything=True), "review runs --all"),
    ],
)
def test_a_report_has_each_form_that_the_command_prints(harness, call, command):
    def printed(form):
        return harness(*command.split(), "--format", form).stdout

    report = call()
    assert (str(report), report.markdown()) == (printed("table"), printed("markdown"))
    assert (report.csv(), report.data()) == (printed("csv"), json.loads(printed("json")))


def test_a_notebook_gets_a_table_in_which_a_name_is_no_markup():
    drawn = api.report("runs")._repr_markdown_()
    assert "| --- |" in drawn and "wrong" in drawn and "<i>" not in drawn
