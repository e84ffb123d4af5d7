"""The one table and the figure of several runs, in each form that an article takes."""

import csv
import io
import re
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import api
from harness.present import lettering
from harness.present.blocks import Footnote, Heading, Items, Note, Table, Verbatim
from harness.present.drawing import COLUMN, PAGE, Figure, Panel, Point, figure_svg
from harness.present.latex import latex
from harness.present.raster import png
from tests.support import versions
from tests.support.commands import grade_answers, never_started, write_suite
from tests.support.runtimes import missing
from tests.support.scores import printed, sums

SMALL, LARGE = "hf:org/Model-135M-Instruct:Q8_0", "hf:org/Model-3B-Instruct:Q4_K_M"
CASES = [case | {"family": "ab"[n >= 4]} for n, case in enumerate(sums(10))]
SWEEP = Path(__file__).parents[1] / "samples/release-2/sweeps/stop-early"
NASTY = r"""#$%&_{}~^\end{table}<>|"`[1]*--- é"""


def answered(out, model, right, *options, suite="suite", cases=CASES):
    answers = {case["id"]: case["expected"] if n < right else {} for n, case in enumerate(cases)}
    return grade_answers(suite, answers, f"runs/{out}", *options, name=model)


@pytest.fixture
def runs(harness):
    write_suite("suite", CASES)
    answered("small", SMALL, 3), answered("large", LARGE, 10)


def tables(*arguments, status=0):
    text = printed("report", "runs", *arguments, "--format", "markdown", status=status)
    return text, text.count("| --- | ---:") + text.count("| ---: | --- | ---:") // 2


def sheet(*columns, **given):
    rows = csv.DictReader(io.StringIO(api.report("runs", **given).csv()))
    return [tuple(row[name] for name in columns) for row in rows]


def texts(svg):
    return [each for each in ElementTree.fromstring(svg).iter() if each.tag.endswith("text")]


def drawn(*paths, **given):
    return " ".join(each.text for each in texts(api.report(paths or "runs", **given).svg()))


def test_one_suite_is_one_table_with_a_row_for_each_model(runs):
    text, count = tables()
    assert count == 1
    assert "| 1 | Model-3B Q4_K_M | 10/10 | 100% | 72.2% to 100% | | 2 | Model-135M Q8_0 |" in text
    assert "| Best constant answer | 1/10 | 10.0% |" in text
    assert f"In full: {LARGE}; {SMALL}." in text
    assert "Outcomes" not in printed("report", "runs")
    assert "Outcomes" in printed("report", "runs", "--details")


def test_families_by_models_are_one_table_with_their_sizes(runs):
    text, count = tables("--by", "family", "--name", f"S={SMALL}", "--name", "B=runs/large")
    assert count == 1
    assert "| family | Cases | B | S |" in text and f"B is {LARGE}; S is {SMALL}." in text
    assert "| a | 4 | 100% | 75.0% | | b | 6 | 100% | 0% | | All | 10 | 100% | 30.0% |" in text


def test_several_suites_are_models_by_suites_and_a_caveat_marks_only_its_cell(runs):
    answered("part", SMALL, 3, "--limit", 4, cases=CASES[:4])
    answered("again", SMALL, 10)
    text, count = tables()
    assert count == 1
    assert "| Model | sums | sums (subset) |" in text
    assert "| Model-3B Q4_K_M | 100% (72.2 to 100) | \\- |" in text
    assert "| Model-135M Q8_0 | 30.0% (10.8 to 60.3)ᵃ | 75.0% (30.1 to 95.4) |" in text
    assert "| Cases | 10 | 4 |" in text


def test_manifests_of_one_suite_are_headed_by_the_setting_that_differs(runs):
    answered("warm", SMALL, 5, "--set", "temperature=0.5")
    assert "| sums (temperature 0.0) | sums (temperature 0.5) |" in tables()[0]
    assert "are not ranked together" in printed("report", "runs")


def test_only_the_current_version_is_ranked_and_the_figure_says_that_there_was_another(runs):
    cases = [*CASES[:9], CASES[9] | {"expected": CASES[0]["expected"]}]
    write_suite("edited", cases)
    answered("later", SMALL, 9, suite="edited", cases=cases)
    text = tables()[0]
    assert (
        "| 1 | Model-135M Q8_0 | 9/10 |" in text
        and "| Model-3B Q4_K_M | 10/10 (100%) | \\- |" in text
    )
    assert "1 change has no erratum" in drawn() and "3B" not in drawn()
    assert sheet("passed", "version") == [("9", "1")]
    first, *others = sheet("rank", "passed", "in_table", details=True)
    assert first == ("1", "9", "true") and set(others) == {("", "3", "false"), ("", "10", "false")}


def test_the_csv_is_the_table_and_has_its_ranks(runs):
    for out in ("second", "third", "fourth"):  # ranked too, they would part no two models
        answered(out, SMALL, 5)
    assert api.report("runs").csv().startswith("rank,name,passed,total,rate,low,high,")
    table = [("1", "1", "Model-3B Q4_K_M", "10"), ("2", "2", "Model-135M Q8_0", "3")]
    assert sheet("rank", "tier", "name", "passed") == table
    assert sheet("rank", "tier", "name", "passed", details=True) == [
        *table,
        *[("", "", "Model-135M Q8_0", "5")] * 3,
    ]


def test_a_correction_is_one_note_and_a_figure_does_not_mention_reuse(harness):
    versions.pilot()
    harness("grade", versions.correct(), "--responses", "results/sums", "--out", "runs")
    text, figure = tables()[0], drawn()
    assert text.count("reused") == text.count("Corrected with errata") == 1
    assert not any(run.info.id in text for run in api.report("results").runs)
    assert "reused" not in figure and "[a]" not in figure and "Corrected" not in figure
    assert "made after models had answered" in figure


def test_a_columns_own_header_is_answered_with_the_word_for_it(runs, harness):
    for command in (
        ("report", "runs", "--by", "Catégorie"),
        ("check", "suite", "--where", "Catégorie=a"),
        ("check", "suite", "--sample", 2, "--stratify", "Catégorie"),
    ):
        assert 'holds "a", say family' in harness(*command, status=2).stderr


def test_an_unknown_ending_is_answered_with_those_that_work(runs, harness):
    said = harness("report", "runs", "-o", "t.pdf", status=2).stderr
    assert "cannot be saved as .pdf. Choose a name that ends in .txt, .md," in said


@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "csv", "svg"])
def test_every_form_has_the_first_attempt_and_all_its_caveats(harness, suffix):
    write_suite("suite", CASES)
    for out, right in (("first", 1), ("lucky", 4)):
        answered(out, SMALL, right, "--limit", 4, cases=CASES[:4])
    answered("large", LARGE, 2, "--limit", 4, cases=CASES[:4])
    for _ in range(2):
        file = api.report("runs", names={"Tiny": SMALL}).save(f"out.{suffix}")
    text = file.read_text("utf-8")
    if suffix == "svg":
        text = " ".join(each.text for each in texts(text))
    text = " ".join(text.replace(r"\allowbreak{}", "").replace(r"\_", "_").split())
    for said in ("Tiny", SMALL, "A subset", "produced elsewhere", "unconfirmed"):
        assert said in text
    assert "Attempt 1 of 2. The other: 4/4." in text
    assert ("0.25" if suffix == "csv" else "25.0") in text


def test_an_earlier_attempt_that_was_not_named_is_counted(runs):
    answered("lucky", SMALL, 10)
    assert "Attempt 2 of 2. The other: 3/10." in drawn("runs/lucky", "runs/large")


def test_a_model_without_a_score_keeps_its_row(runs, harness):
    never_started("suite", "absent.gguf", "runs/absent")
    assert re.search(r"absent\S* \| \| \| unavailable", tables(status=3)[0])
    assert "no score" in drawn()
    assert "No run has a score" in harness("report", "runs/absent", "-o", "f.svg", status=3).stderr


def test_a_spreadsheet_gets_numbers_and_text_that_excel_reads(runs, harness):
    harness("report", "runs", "--by", "family", "--name", f"-Größe={SMALL}", "-o", "table.csv")
    content = Path("table.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfrank,name,by,group,")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))[3:]
    wanted = "name", "group", "cases", "passed", "rate", "baseline"
    assert [[row[key] for key in wanted] for row in rows] == [
        ["'-Größe", "", "10", "3", "0.3", "0.1"],
        ["'-Größe", "a", "4", "3", "0.75", ""],
        ["'-Größe", "b", "6", "0", "0.0", ""],
    ]
    harness("report", "runs", "-o", "table.csv")
    assert Path("table.csv").read_bytes().startswith(b"rank,name,")


def test_a_comparison_takes_names_and_says_what_they_mean(runs):
    text = printed("compare", "runs/small", "runs/large", "--name", "Tiny=runs/small")
    assert "A: Tiny (elsewhere)" in text and f"Tiny is {SMALL};" in text


@pytest.mark.parametrize("name", ["mine.svg", "mine.png", "mine.tex"])
def test_a_drawing_or_paper_of_the_authors_own_is_not_replaced(runs, harness, name):
    Path(name).write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    assert "not overwritten" in harness("report", "runs", "-o", name, status=2).stderr
    Path(name).unlink()
    for by in ((), ("--by", "family")):
        harness("report", "runs", *by, "-o", name)


@pytest.mark.parametrize("name", ["t.md", "t.tex", "t.csv", "f.svg"])
@pytest.mark.parametrize("home", ["/home/someone", "C:\\Users\\someone"])
def test_what_is_made_to_be_shared_is_scanned(runs, harness, name, home):
    private = answered("private", f"{home}/model", 1)
    commands = [("report", "runs"), ("report", private), ("compare", "runs/small", private)]
    for command in commands[: 2 if name == "f.svg" else 3]:
        assert "looks private" in harness(*command, "-o", name, status=1).stderr
        assert not Path(name).exists()
        harness(*command, "-o", name, "--allow", home[:3])
        Path(name).unlink()


def test_a_cases_own_text_is_scanned_but_not_on_a_screen_or_in_json(harness):
    cases = [case | {"family": "/home/someone"} for case in CASES]
    write_suite("suite", cases)
    report = api.report(answered("small", SMALL, 3), by="family")
    for form in (report.markdown, report.latex, report.csv, report.svg):
        with pytest.raises(api.Mismatch, match="/home/someone"):
            form()
    for text in (repr(report), report._repr_markdown_(), str(report.data())):
        assert "/home/someone" in text


@pytest.mark.parametrize("form", ["markdown", "latex", "csv"])
def test_a_report_from_a_home_folder_is_written_and_has_no_path(runs, harness, monkeypatch, form):
    monkeypatch.setattr(Path, "home", Path.cwd)
    answered("again", SMALL, 4)
    folder = Path("runs").absolute()
    for command in (
        ("report", folder, "--details"),
        ("report", folder, "--labels"),
        ("report", folder / "small"),
        ("compare", folder / "small", folder / "large"),
    ):
        assert Path.cwd().name not in harness(*command, "--format", form).stdout.replace("\\", "")


def test_why_a_run_stopped_is_only_for_its_owner(harness):
    never_started(write_suite("suite"), "absent.gguf", "run")
    assert "no such model" in printed("report", "run", status=3)
    assert "no such model" not in printed("report", "run", "--format", "markdown", status=3)


def test_a_folder_in_the_csv_starts_at_the_one_that_was_named(runs):
    def folders(*named):
        return [row["folder"] for row in csv.DictReader(io.StringIO(api.report(named).csv()))]

    runs = Path("runs").absolute()
    assert folders(runs) == folders(runs / "small", runs / "large") == ["large", "small"]
    assert folders("runs/small") == [str(Path("runs/small"))]
    assert api.report(runs).data()["runs"][0]["folder"] == str(runs / "large")


def test_a_point_stands_at_its_score_and_the_line_at_the_baseline(runs):
    svg = api.report("runs").svg()
    ticks = {
        each.text: float(each.get("x"))
        for each in texts(svg)
        if each.get("text-anchor") == "middle"
    }
    places = [
        *re.findall(r'<circle cx="([\d.]+)', svg)[:2],
        re.search(r"M([\d.]+) [^>]*dasharray", svg)[1],
    ]
    shares = [(float(x) - ticks["0"]) / (ticks["100"] - ticks["0"]) for x in places]
    assert shares == pytest.approx([1, 0.3, 0.1], abs=0.002)


@pytest.mark.parametrize(("models", "panels"), [(1, 1), (40, 1), (3, 3), (5, 16), (40, 2)])
@pytest.mark.parametrize("stem", ["m", "A-Model-With_A_Very_Long_Name/" * 3, "W" * 60, "模型" * 20])
def test_no_label_is_clipped_or_overlaps_another(models, panels, stem):
    rows = [f"{stem} {n}" for n in range(models)]
    points = {row: Point("1,234.5", n, (n / 2, n + 0.3), " [a,b]") for n, row in enumerate(rows)}
    panel = Panel(stem, "1,000 cases", points, "bits per byte; lower is better", (0, models))
    svg = figure_svg(Figure(stem, stem, rows, [panel] * panels, [stem] * 3, [stem * 3]))
    _, _, across, down = map(float, ElementTree.fromstring(svg).get("viewBox").split())
    assert across in (COLUMN, PAGE) and f'width="{across:g}pt"' in svg
    assert re.findall(r'font-size="(\d+)"', svg) == ["8"]
    boxes = []
    for text in texts(svg):
        wide = lettering.width(text.text, bold="font-weight" in text.attrib)
        left = float(text.get("x")) - wide * {"middle": 0.5, "end": 1}.get(
            text.get("text-anchor"), 0
        )
        boxes.append((float(text.get("y")), left, left + wide))
        assert left >= 0 and left + wide <= across and 6 <= boxes[-1][0] <= down - 2
    boxes.sort()
    for n, (y, left, right) in enumerate(boxes):
        assert not any(b[0] - y < 8 and b[1] < right and left < b[2] for b in boxes[n + 1 : n + 30])


def test_a_png_is_300_dpi_and_has_its_text_without_system_fonts(runs):
    image = api.report("runs").png()
    assert int.from_bytes(image[16:20]) == COLUMN * 300 / 72
    assert b"pHYs" + 2 * (11811).to_bytes(4) + b"\x01" in image[:60]
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><text y="9">{}</text></svg>'
    images = [png(svg.format(text)) for text in ("", "a", "b", "Ж", "λ", "ש")]
    assert all(one != other for one, other in combinations(images, 2))


def test_a_png_that_would_show_boxes_is_refused(runs, harness):
    name = "\U0010fff0"  # for private use, so no font has it
    said = harness("report", "runs", "--name", f"{name}={SMALL}", "-o", "f.png", status=2).stderr
    assert f"No font on this machine has {name}" in said and not Path("f.png").exists()


def test_a_missing_extra_gives_its_install_command(runs, harness, monkeypatch):
    monkeypatch.setitem(sys.modules, "resvg_py", None)
    assert "local-model-harness[png]" in harness("report", "runs", "-o", "f.png", status=2).stderr
    harness("report", "runs", "-o", "f.svg")


def test_the_picture_of_a_sweep_is_its_chart(harness):
    harness("report", SWEEP, "-o", "chart.png")
    svg = api.report(SWEEP).svg()
    assert "No score. A sweep stopped it" in svg
    assert "the margin is shaded" in svg and svg == api.sweep_report(SWEEP).svg()
    across = int(re.search(r'width="(\d+)"', svg)[1])
    assert int.from_bytes(Path("chart.png").read_bytes()[16:20]) == pytest.approx(
        across * 300 / 96, abs=2
    )


@pytest.mark.slow
def test_latex_compiles_within_the_page_and_prints_any_text_as_itself(runs, harness):
    for program in ("pdflatex", "pdftotext"):
        if not shutil.which(program):
            missing(f"{program} is not installed")
    names = [f"A-Long-Model-Name-{n} Q4_K_M" for n in range(8)]
    wide = [[f"family {n}", *["100% (72.2 to 100)"] * 8] for n in range(45)]
    blocks = [
        Heading(NASTY, NASTY),
        Table("", [NASTY, "b"], [["[x]", "1"], ["*", NASTY]], marks={(1, 0): "a"}),
        Table("Wide", ["family", *names], wide, notes=[Footnote(NASTY, "a")], footer=1),
        *(Note(NASTY, NASTY), Items(NASTY, ["[x]", NASTY]), Items("", [])),
        Verbatim(NASTY, f"  {NASTY}\n\n\\end{{quote}}"),
    ]
    parts = [
        latex(blocks),
        api.report("runs", by="family", details=True).latex(),
        api.report(SWEEP, card=True).latex(),
        harness("compare", "runs/small", "runs/large", "--format", "latex").stdout,
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text("\n".join([preamble, *parts, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=batchmode", "paper"]
    status = subprocess.run(command, capture_output=True, check=False).returncode
    log = Path("paper.log").read_text("latin-1")
    assert status == 0, log[-1500:]
    assert not re.findall(r"Overfull .*|Float too large.*", log)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], encoding="utf-8")
    assert "\\end{table}<>|" in text and "[1]*---" in text and "family 44" in text
