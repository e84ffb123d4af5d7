import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks import results
from tests.support.commands import grade_answers, read_json, write_lines, write_suite
from tests.support.weights import SMALL_MODEL

RESULTS = Path(__file__).parents[2] / "results"


def untracked():
    """The files of runs that a reader has made in their own clone."""
    if not shutil.which("git"):
        return set()
    listing = ["git", "ls-files", "--others", "-z"]
    names = subprocess.run(listing, cwd=RESULTS, capture_output=True, text=True).stdout
    return {RESULTS / name for name in names.split("\0")}


def test_the_page_is_what_the_published_runs_give():
    stored, local = (RESULTS / results.PAGE).read_text("utf-8"), untracked()

    def ours(folder, document):
        return folder / document not in local or f"({folder.relative_to(RESULTS)}" in stored

    sweeps, runs = results.published(RESULTS)
    sweeps = [folder for folder in sweeps if ours(folder, "sweep.json")]
    runs = [folder for folder in runs if ours(folder, "run.json")]
    assert stored == results.page(RESULTS, sweeps, runs), "Run `python -m benchmarks.results`."
    assert all(f"({folder.relative_to(RESULTS).as_posix()})" in stored for folder in runs)


def test_every_attempt_is_listed_and_placed_by_its_whole_interval(harness):
    cases = [
        {"id": str(n), "input": f"{n} + 0", "expected": {"total": n % 2, "even": n % 2 == 0}}
        for n in range(40)
    ]
    suite = write_suite("sums", cases)
    for name, right in (("good", 36), ("lucky", 23), ("bad", 3), ("demo-1", 40)):
        wrong = {"total": 9, "even": True}
        answers = {c["id"]: c["expected"] if n < right else wrong for n, c in enumerate(cases)}
        grade_answers(suite, answers, f"results/sums/{name}", name=f"{name}-1b")
    grade_answers(suite, {"0": "{}"}, "results/sums/cut", name="cut-1b", status=3)

    assert CliRunner().invoke(results.main, catch_exceptions=False).exit_code == 0
    overview, table = Path("results/README.md").read_text("utf-8").split("## sums")
    rows = [line.strip("|").split(" | ") for line in table.splitlines() if "](sums/" in line]
    assert [(row[1], row[2], row[4], row[5]) for row in rows] == [
        ("good", "36/40 (90.0%)", "50.0%", "above"),
        ("lucky", "23/40 (57.5%)", "50.0%", "overlaps"),
        ("bad", "3/40 (7.5%)", "50.0%", "below"),
        ("cut", "-", "-", "-"),
    ]
    assert rows[-1][-1].startswith("incomplete, 1 of 40 cases")
    assert "good-1b" in overview and "lucky-1b" not in overview
    harness("verify", "results", status=3)  # the page is no finding; the cut run is incomplete


def test_a_sweep_on_text_shows_its_perplexities_its_verdict_and_its_chart(harness):
    texts = ["The kettle was on.", "It rained all day.", "She took the early train."]
    write_lines("texts.jsonl", [{"id": str(n), "input": text} for n, text in enumerate(texts)])
    levels = ("-m", SMALL_MODEL, "--quant", "Q8_0,Q4_0", "--threads", 1)
    harness("sweep", "perplexity", "--cases", "texts.jsonl", *levels, "--out", "results/text")

    assert CliRunner().invoke(results.main, catch_exceptions=False).exit_code == 0
    runs, sweep = Path("results/README.md").read_text("utf-8").split("### Sweep")
    for level in read_json("results/text/sweep.json")["levels"]:
        figures, link = level["perplexity"], f"(text/{level['folder']})"
        (row,) = [line for line in sweep.splitlines() if link in line]
        assert f"| {figures['token_perplexity']['value']:#.5g} |" in row
        assert row.endswith("| not yet known |" if "comparison" in level else "| reference |")
        assert f"{link} | SmolLM2 | {figures['bits_per_byte']['value']:#.5g} |" in runs
    assert "(text/sweep.svg)" in sweep and "harness verify results/text --replay" in sweep


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("hf:HuggingFaceTB/SmolLM2-1.7B-Instruct:Q4_K_M", "SmolLM2"),
        ("hf:HuggingFaceTB/SmolLM3-3B:Q4_K_M", "SmolLM3"),
        ("hf:ibm-granite/granite-4.0-350m:Q8_0", "granite-4.0"),
        ("ollama:qwen3:4b", "qwen3"),
        ("ollama:mistral:latest", "mistral"),
    ],
)
def test_a_family_is_the_name_up_to_its_size(model, family):
    assert results.family(model) == family
