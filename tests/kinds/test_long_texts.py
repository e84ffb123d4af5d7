"""Perplexity of one long text: its interval, and llama-perplexity's method."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from scipy import stats

from harness import api
from tests.backends.llama.tiny import write_tiny
from tests.support.commands import read_lines, write_lines
from tests.support.forgery import reseal
from tests.support.servers import find_program, require_program
from tests.weights.test_importance import prose


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("texts") / "tiny.gguf")


@pytest.fixture(scope="module")
def runs(model):
    cases = write_lines(model.parent / "one.jsonl", [{"id": "one", "input": prose(2, 400)}])
    suite = api.load_suite("perplexity", cases=cases, settings={"context": 512})
    levels = "F32", "Q4_0"
    return [api.run(suite, f"{model}:{n}", out=model.parent / n, threads=1) for n in levels]


def nats_of_blocks(run):
    return [-block.logprob / block.tokens for block in next(run.records()).generation.blocks]


def test_one_long_text_has_an_interval_from_its_blocks(runs):
    nats = nats_of_blocks(runs[0])
    assert len(nats) == runs[0].totals.perplexity.tokens // 256 > 5
    ends = stats.ttest_1samp(nats, 0).confidence_interval()
    assert runs[0].headline.interval == pytest.approx([math.exp(end) for end in ends], rel=1e-3)
    assert "The interval comes from how blocks" in " ".join(repr(api.report(runs[0])).split())


def test_two_runs_on_it_are_paired_by_blocks(runs):
    found = api.compare(*runs)
    ends = stats.ttest_rel(*map(nats_of_blocks, runs)).confidence_interval()
    assert (found.cases, found.clusters) == (1, len(nats_of_blocks(runs[0])))
    assert found.interval == pytest.approx([1 - math.exp(-end) for end in ends], abs=1e-3)


@pytest.mark.parametrize("edit, ok", [(lambda blocks: None, True), (lambda b: b[::-1], False)])
def test_a_replay_checks_blocks_and_does_without_them(runs, model, tmp_path, edit, ok):
    folder = shutil.copytree(runs[0].folder, tmp_path / "run")
    (record,) = read_lines(folder / "records.jsonl")
    if blocks := edit(record["generation"].pop("blocks")):
        record["generation"]["blocks"] = blocks
    write_lines(folder / "records.jsonl", [record])
    reseal(folder)
    (result,) = api.verify(folder, replay=True, model=model, threads=1)
    assert result.ok == ok
    assert "generation.blocks" in result.trusted["records.jsonl"]


def by_halves(harness, model, text, status=0):
    Path("text.txt").write_text(text, "utf-8")
    options = "--variant", "llama-perplexity", "-m", model, "--threads", 1, "--out", "run"
    return harness("run", "perplexity", "--cases", "text.txt", *options, status=status)


def test_half_chunks_count_only_the_words_and_bytes_that_they_score(model, harness):
    by_halves(harness, model, "wxyz " * 1000)  # a token for each byte, and two more at the start
    found = api.open_run("run").totals.perplexity
    assert (found.tokens, found.bytes) == (9 * 255, 9 * 255)
    assert found.words == pytest.approx(9 * 255 / 5, abs=5)
    assert found.byte_perplexity == found.token_perplexity
    harness("publish", "run", "--out", "site")
    harness("verify", "site")


def test_half_chunks_are_refused_for_a_short_text_and_for_other_methods(model, harness):
    assert "whole chunks of 512" in by_halves(harness, model, "Short.", status=2).stderr
    said = harness("check", "message-routing", "--set", "half_chunks=true", status=2).stderr
    assert "takes method = perplexity" in said


@pytest.mark.slow
def test_half_chunks_give_the_figure_of_llama_perplexity(model, harness):
    require_program("llama-server")
    by_halves(harness, model, f" \n{prose(3, 500)}\n\n{prose(4, 500)}\n")
    program = Path(find_program("llama-server")).with_name("llama-perplexity")
    command = [program, "-m", model, "-f", "text.txt", "-t", "1"]
    # On a busy machine b9222 may exit before its log's thread has written the last lines.
    tries = (subprocess.check_output(command, stderr=subprocess.STDOUT) for _ in range(20))
    figures = (found for said in tries for found in re.findall(rb"PPL = ([\d.]+)", said))
    theirs = float(next(figures))
    assert api.open_run("run").headline.value == pytest.approx(theirs, rel=0.005)
