import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from harness.api import open_run, report
from harness.present import words
from harness.present.blocks import Table, Verbatim
from harness.present.terminal import terminal_text
from tests.support.scores import scored_run


@pytest.fixture
def results(harness):
    names = [
        f"hf:some-organisation/A-Model-With-A-Long-Name-{n}B-Instruct:Q4_K_M" for n in range(3)
    ]
    runs = [scored_run(f"r{n}", ("1" * 4 * n).ljust(9, "0"), name=m) for n, m in enumerate(names)]
    return [open_run(run) for run in runs]


def test_a_report_fits_eighty_columns_and_keeps_long_names_whole(results):
    for shown in (results, results[:1]):
        text = terminal_text(report(shown, by="id", details=True).blocks(True))
        assert max(map(cell_len, text.splitlines())) <= 80
        assert all(result.info.identity.model in text for result in shown)
        assert "●" in text


def test_a_console_without_unicode_gets_ascii(results):
    console = Console(file=io.TextIOWrapper(io.BytesIO(), encoding="cp1252"), width=80)
    blocks = [*report(results).blocks(True), Verbatim("Raw output", "text")]
    assert terminal_text(blocks, console).isascii()


def test_a_wide_table_is_split_and_loses_no_cell():
    cells = [f"{n}0000/50000" for n in range(20)]
    text = terminal_text([Table("", ["Passed", *cells], [["name", *cells]])])
    assert max(map(len, text.splitlines())) <= 80
    assert all(text.split().count(cell) == 2 for cell in cells)


def test_a_long_table_says_what_it_left_out():
    text = terminal_text([Table("", ["id"], [[str(n)] for n in range(203)])])
    assert text.endswith("and 3 more rows; --format csv gives them all\n")


def test_only_all_is_a_hundred_percent_and_only_none_is_zero():
    shown = [words.percent(rate) for rate in (0, 1 / 50_000, 49_999 / 50_000, 1)]
    assert shown == ["0%", "0.1%", "99.9%", "100%"]
